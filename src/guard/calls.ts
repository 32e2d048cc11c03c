/** Which functions an entry point runs. */
import type { Editor, Id, Inst } from "../spirv/edit/editor.ts";
import type { Func } from "../spirv/edit/functions.ts";
import { Op } from "../spirv/enums.generated.ts";

/** Covers the functions and calls that the module came with. */
export class CallGraph {
  private readonly functions = new Map<Id, Func>();
  private readonly calls = new Map<Func, Inst[]>();
  private readonly callers = new Map<Func, Func[]>();

  constructor(private readonly editor: Editor) {
    for (const fn of editor.functions) {
      this.functions.set(fn.id, fn);
      this.callers.set(fn, []);
    }
    for (const fn of editor.functions) {
      const calls: Inst[] = [];
      for (const { code } of fn.blocks) {
        for (let i = 1; i < code.length; i++) if (editor.opcode(code[i]) === Op.FunctionCall) calls.push(code[i]);
      }
      this.calls.set(fn, calls);
      for (const call of calls) this.callers.get(this.callee(call))?.push(fn);
    }
  }

  /** The function that an instruction names in this word. */
  named(inst: Inst, word: number): Func {
    const fn = this.functions.get(this.editor.word(inst, word));
    if (fn !== undefined && fn.blocks.length > 0) return fn;
    throw this.editor.error(inst, "guard/missing-function", "the function has no body in this module");
  }

  callee(call: Inst): Func {
    return this.named(call, 3);
  }

  /** The OpFunctionCall instructions of a function. */
  callsIn(fn: Func): readonly Inst[] {
    return this.calls.get(fn) ?? [];
  }

  /** These functions and all that they call, directly or not. */
  withCallees(functions: Iterable<Func>): Set<Func> {
    const reached = new Set(functions);
    for (const fn of reached) for (const call of this.callsIn(fn)) reached.add(this.callee(call));
    return reached;
  }

  /** As `withCallees`, with each function after those that it calls. */
  calleesFirst(functions: Iterable<Func>): Func[] {
    const order: Func[] = [];
    const seen = new Set<Func>();
    const stack = [...functions].map((fn) => ({ fn, isLeaving: false }));
    for (let top = stack.pop(); top; top = stack.pop()) {
      const { fn, isLeaving } = top;
      if (isLeaving) order.push(fn);
      if (seen.has(fn)) continue;
      seen.add(fn);
      stack.push({ fn, isLeaving: true });
      for (const call of this.callsIn(fn)) stack.push({ fn: this.callee(call), isLeaving: false });
    }
    return order;
  }

  /** These functions and all that call them, directly or not. */
  withCallers(functions: Iterable<Func>): Set<Func> {
    const reached = new Set(functions);
    for (const fn of reached) for (const caller of this.callers.get(fn) ?? []) reached.add(caller);
    return reached;
  }
}
