/** How large functions are once every call is inlined, found without inlining any. */
import { Op } from "./enums.generated.ts";
import type { Module } from "./module.ts";

interface Body {
  instructions: number;
  /** Those that are not counted in yet, once for each call. */
  callees: number[];
  isStarted: boolean;
}

/** Gives the count of instructions by function id. Recursion and missing functions are for the caller to refuse. */
export function inlinedSizes(module: Module): (id: number) => number {
  const bodies = readBodies(module);
  return (id) => {
    const root = bodies.get(id);
    if (!root) return 0;
    root.isStarted = true;
    for (const path = [root]; path.length > 0; ) {
      const caller = path[path.length - 1];
      const callee = bodies.get(caller.callees.at(-1) ?? 0);
      if (callee && !callee.isStarted) {
        callee.isStarted = true;
        path.push(callee);
      } else if (caller.callees.pop() === undefined) path.pop();
      else caller.instructions += callee?.instructions ?? 0;
    }
    return root.instructions;
  };
}

function readBodies({ words, firstFunction }: Module): Map<number, Body> {
  const bodies = new Map<number, Body>();
  let body!: Body;
  for (let at = firstFunction; at < words.length; at += words[at] >>> 16) {
    const opcode: Op = words[at] & 0xffff;
    if (opcode === Op.Function) {
      body = { instructions: 0, callees: [], isStarted: false };
      bodies.set(words[at + 2], body);
    }
    body.instructions++;
    if (opcode === Op.FunctionCall) body.callees.push(words[at + 3]);
  }
  return bodies;
}
