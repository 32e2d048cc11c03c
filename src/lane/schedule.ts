// Orders the instructions within each block. Front ends read whole vectors and structs long before they use them,
// so values that are cheap to delay first sink to their first use. Loads then rise again in bounded clusters.
import { Scratch } from "../base/scratch.ts";
import type { Code, Value } from "../ir/code.ts";
import { hasEffect } from "./dead-code.ts";
import { Access, ImageFlag, isControl, LaneOp } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

const stateSpace = new Scratch();
/** Keeps the recursion that places a value's operands shallow. */
const MAX_SINK_CHAIN = 8;

/** Whether delaying the instruction frees more registers than it holds. */
function sinks(code: Code, inst: Value): boolean {
  const op = code.opcode(inst);
  if (op === LaneOp.Load) return (code.flags(inst) & Access.Constant) !== 0;
  if (op >= LaneOp.IEq && op <= LaneOp.FLessOrGreater) return true;
  if (op >= LaneOp.System && op <= LaneOp.FlatInput) return true;
  return (
    op === LaneOp.Extract ||
    op === LaneOp.Not ||
    op === LaneOp.FNeg ||
    op === LaneOp.FAbs ||
    op === LaneOp.Handle ||
    op === LaneOp.Descriptor
  );
}

export function sinkToUses(shader: LaneShader): void {
  const { code, order } = shader;
  /** For a value that is held back: the length of its chain of held operands. */
  const held = stateSpace.take(code.length);
  // Nothing is placed before it has been read, so the list is rewritten in place.
  let placed = 0;
  const waiting: Value[] = [];
  const place = (inst: Value): void => {
    held[inst] = 0;
    for (let n = 0, count = code.operandCount(inst); n < count; n++) {
      if (held[code.operand(inst, n)] !== 0) place(code.operand(inst, n));
    }
    order[placed++] = inst;
  };
  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (sinks(code, inst)) {
      let chain = 1;
      for (let n = code.operandCount(inst) - 1; n >= 0; n--) chain = Math.max(chain, held[code.operand(inst, n)] + 1);
      if (chain <= MAX_SINK_CHAIN) {
        held[inst] = chain;
        waiting.push(inst);
        continue;
      }
    } else if (isControl(op)) {
      for (let n = 0; n < waiting.length; n++) if (held[waiting[n]] !== 0) place(waiting[n]);
      if (waiting.length > 0) waiting.length = 0;
    }
    place(inst);
  }
  order.length = placed;
}

/** One kind of load, and how much of it may be in flight. */
export interface Cluster {
  /** Registers that the instruction's result takes if it is such a load; otherwise 0. */
  sizeOf(inst: Value): number;
  registers: number;
  /** Instructions that a load may rise above. */
  reach: number;
}

enum Role {
  Outside,
  /** Stays behind the cluster, unless a load turns out to need it. */
  Free,
  /** Must stay behind: it depends on a load of the cluster, or on the order of memory accesses. */
  Tied,
  Ahead,
  Load,
}

/** Gathers independent loads, so that their latencies overlap. What they need moves ahead of them. */
export function clusterLoads(shader: LaneShader, cluster: Cluster): void {
  const { code, order } = shader;
  const roles = stateSpace.take(code.length);
  const window: Value[] = [];
  const needed: Value[] = [];
  /** Of the window. */
  let length = 0;
  let done = 0;
  let registers = 0;
  let loads = 0;
  let memoryChanged = false;

  const flush = (): void => {
    if (loads > 1) {
      for (let n = 0; n < length; n++) if (roles[window[n]] === Role.Ahead) order[done++] = window[n];
      for (let n = 0; n < length; n++) if (roles[window[n]] === Role.Load) order[done++] = window[n];
      for (let n = 0; n < length; n++) if (roles[window[n]] < Role.Ahead) order[done++] = window[n];
    }
    for (let n = 0; n < length; n++) roles[window[n]] = Role.Outside;
    length = registers = loads = 0;
    memoryChanged = false;
  };

  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const size = cluster.sizeOf(inst);
    if (size === 0 && loads === 0) continue;
    if (isControl(code.opcode(inst)) || (size === 0 && length >= cluster.reach)) {
      flush();
      continue;
    }
    const isEffect = code.opcode(inst) >= LaneOp.Output && hasEffect(code, inst);
    let isTied = isEffect || isCoherent(code, inst) || (memoryChanged && readsChangingMemory(code, inst));
    for (let n = code.operandCount(inst) - 1; n >= 0 && !isTied; n--) {
      const role = roles[code.operand(inst, n)];
      isTied = role === Role.Tied || role === Role.Load;
    }
    if (size === 0) {
      roles[inst] = isTied ? Role.Tied : Role.Free;
      memoryChanged ||= isEffect;
    } else {
      if (isTied || registers + size > cluster.registers) flush();
      if (loads++ === 0) done = i;
      registers += size;
      roles[inst] = Role.Load;
      for (let user: Value | undefined = inst; user !== undefined; user = needed.pop()) {
        for (let n = code.operandCount(user) - 1; n >= 0; n--) {
          const operand = code.operand(user, n);
          if (roles[operand] !== Role.Free) continue;
          roles[operand] = Role.Ahead;
          needed.push(operand);
        }
      }
    }
    window[length++] = inst;
  }
  flush();
}

function isCoherent(code: Code, inst: Value): boolean {
  const op = code.opcode(inst);
  return (
    (op === LaneOp.Load || op === LaneOp.Image) &&
    (code.flags(inst) & (op === LaneOp.Load ? Access.Coherent : ImageFlag.Coherent)) !== 0
  );
}

function readsChangingMemory(code: Code, inst: Value): boolean {
  const op = code.opcode(inst);
  if (op === LaneOp.Load) return !(code.flags(inst) & Access.Constant);
  return op === LaneOp.Image && (code.flags(inst) & ImageFlag.Storage) !== 0;
}
