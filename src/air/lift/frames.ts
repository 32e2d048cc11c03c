/** A function once for each call of it, since calls are inlined. */
import { type Instruction, type LlvmFunction, Opcode, ValueKind } from "../bitcode/module.ts";
import { sameType } from "../bitcode/types.ts";
import { checkFunction } from "./check.ts";
import type { Lifting } from "./context.ts";
import type { Fact } from "./facts.ts";
import { type Node, reducibleGraph } from "./loops.ts";
import { type Construct, structure } from "./structure.ts";
import type { Region } from "./values.ts";

const MAX_CALL_DEPTH = 128;
export const MAX_INLINED_INSTRUCTIONS = 1 << 20;
const MAX_CALLEE_CASTS = 8;

/** What all calls of a function share. */
export interface Shape {
  order: readonly Node[];
  root: Construct;
}

export class Frame {
  readonly depth: number;
  readonly shape: Shape;
  /** By slot, and then that of the result. */
  readonly facts: (Fact | undefined)[];
  /** By the slot of a call. */
  readonly callees: Frame[] = [];
  /** By the slot of an alloca, of a `byval` argument, or of a call that gives a handle. */
  readonly regions: Region[] = [];

  constructor(
    cx: Lifting,
    readonly fn: LlvmFunction,
    readonly caller: Frame | undefined,
  ) {
    for (let outer = caller; outer; outer = outer.caller) {
      if (outer.fn === fn) cx.fail("air/recursion", `${fn.name} calls itself, which shaders may not`);
    }
    this.depth = (caller?.depth ?? 0) + 1;
    if (this.depth > MAX_CALL_DEPTH) cx.fail("limit/nesting", `calls nest more than ${MAX_CALL_DEPTH} deep`);
    this.facts = new Array(fn.slotCount + 1).fill(undefined);
    const { frame, instruction } = cx;
    cx.frame = this;
    this.shape = cx.shapes.get(fn) ?? shapeOf(cx, fn);
    cx.frame = frame;
    cx.instruction = instruction;
  }
}

function shapeOf(cx: Lifting, fn: LlvmFunction): Shape {
  checkFunction(cx, fn);
  cx.instruction = undefined;
  const order = reducibleGraph(fn) ?? cx.fail("limit/nesting", "its loops nest too deeply");
  const shape = { order, root: structure(order) };
  cx.shapes.set(fn, shape);
  return shape;
}

/** What is known of each function's size with its calls inlined. It lasts as long as the function's module. */
const inlinedSizes = new WeakMap<LlvmFunction, number>();

/** In instructions and parameters. It is counted first, since the work that it stands for may be exponential. */
export function inlinedSize(root: LlvmFunction): number {
  const stack: { fn: LlvmFunction; callees: LlvmFunction[]; size: number }[] = [];
  const enter = (fn: LlvmFunction): void => {
    const callees: LlvmFunction[] = [];
    for (const block of fn.blocks) {
      for (const instruction of block) {
        const callee = instruction.opcode === Opcode.Call ? namedCallee(instruction) : undefined;
        if (callee && callee.blocks.length > 0) callees.push(callee);
      }
    }
    // Recursion counts as nothing here, and is refused when its frame is made.
    inlinedSizes.set(fn, 0);
    stack.push({ fn, callees, size: fn.slotCount });
  };
  if (!inlinedSizes.has(root)) enter(root);
  while (stack.length > 0) {
    const top = stack[stack.length - 1];
    const callee = top.callees.at(-1);
    if (!callee) {
      inlinedSizes.set(top.fn, top.size);
      stack.pop();
    } else if (inlinedSizes.has(callee)) {
      top.size += inlinedSizes.get(callee) as number;
      top.callees.pop();
    } else {
      enter(callee);
    }
  }
  return inlinedSizes.get(root) as number;
}

/** The function that a call names, perhaps through casts. */
export function namedCallee({ operands }: Instruction): LlvmFunction | undefined {
  let callee = operands[operands.length - 1];
  for (let casts = 0; casts < MAX_CALLEE_CASTS && callee.kind === ValueKind.Constant; casts++) {
    if (callee.expression?.opcode === Opcode.BitCast) callee = callee.expression.operands[0];
  }
  return callee.kind === ValueKind.Function ? callee : undefined;
}

export function calleeOf(cx: Lifting, call: Instruction): LlvmFunction {
  const callee = namedCallee(call) ?? cx.fail("air/unsupported", "calls through a pointer are not supported");
  const { parameters, returnType } = callee;
  const fits = parameters.every(
    ({ type }, i) => type.name === "metadata" || sameType(type, call.operands[i]?.type ?? returnType),
  );
  if (parameters.length !== call.operands.length - 1 || !fits || !sameType(returnType, call.type)) {
    cx.invalid("the call does not fit the function's type");
  }
  return callee;
}
