import type { Value } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { Func } from "../program/blocks.ts";
import type { Program } from "../program/program.ts";

/** Each function that `fn` calls or passes on, once for each time. */
export function calleesOf(p: Program, fn: Func): Func[] {
  const { code } = p;
  const callees: Func[] = [];
  const note = (operand: Value): void => {
    const callee = operand > 0 && code.opcode(operand) === Op.Function ? p.functions.get(operand) : undefined;
    if (callee !== undefined) callees.push(callee);
  };
  for (const { body } of fn.blocks) {
    for (let i = 0; i < body.length; i++) {
      const opcode = code.opcode(body[i]);
      if (opcode === Op.FunctionCall) note(code.operand(body[i], 0));
      else if (opcode > Op.TerminateInvocation) p.operands(body[i]).forEach(note);
    }
  }
  return callees;
}

/** The functions that `roots` reach, each before those that it calls, with how often each is called. */
export function callersFirst(p: Program, roots: readonly Func[]): Map<Func, number> {
  const calls = new Map<Func, number>();
  const finished = new Set<Func>();
  const stack: { fn: Func | undefined; callees: Func[] }[] = [{ fn: undefined, callees: [...roots] }];
  while (stack.length > 0) {
    const { fn, callees } = stack[stack.length - 1];
    const callee = callees.pop();
    if (callee === undefined) {
      if (fn !== undefined) finished.add(fn);
      stack.pop();
      continue;
    }
    const count = calls.get(callee);
    if (count === undefined) stack.push({ fn: callee, callees: calleesOf(p, callee) });
    else if (!finished.has(callee)) p.fail("invalid/recursion", "the function calls itself", callee.start);
    calls.set(callee, (count ?? 0) + 1);
  }
  return new Map([...finished].reverse().map((fn) => [fn, calls.get(fn) ?? 0]));
}
