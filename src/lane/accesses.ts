// Where loads and stores go, and which of them are not needed because of others in their block.
import { type Code, NONE, type Value } from "../ir/code.ts";
import { Access, isControl, LaneOp, Space, spaceOf } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

/** Accesses that a pass keeps in mind at once, which keeps it linear. */
export const REMEMBERED = 24;

/** Spaces that can alias share a number. */
export function memoryOf(access: number): number {
  const space = spaceOf(access);
  if (space === Space.Shared) return 1;
  return space === Space.Scratch ? 2 : 0;
}

function bytesOf(code: Code, access: Value): number {
  const flags = code.flags(access);
  if (flags & (Access.Byte | Access.Short)) return flags & Access.Byte ? 1 : 2;
  return 4 * code.type(code.opcode(access) === LaneOp.Store ? code.operand(access, 2) : access);
}

/** Whether two accesses differ at most in their fixed offsets. */
export function sameBase(code: Code, a: Value, b: Value): boolean {
  const sameOperands = code.operand(a, 0) === code.operand(b, 0) && code.operand(a, 1) === code.operand(b, 1);
  return sameOperands && spaceOf(code.flags(a)) === spaceOf(code.flags(b));
}

/** Different bindings may be the same buffer, so only fixed offsets from one base tell accesses apart. */
function mayOverlap(code: Code, a: Value, b: Value): boolean {
  if (memoryOf(code.flags(a)) !== memoryOf(code.flags(b))) return false;
  if (!sameBase(code, a, b)) return true;
  const distance = code.immediate(b) - code.immediate(a);
  return distance < bytesOf(code, a) && -distance < bytesOf(code, b);
}

/** Whether no access to changing memory may move across the instruction. */
export function ordersMemory(code: Code, inst: Value): boolean {
  const op = code.opcode(inst);
  if (op === LaneOp.Load || op === LaneOp.Store) return (code.flags(inst) & Access.Coherent) !== 0;
  return (op > LaneOp.Store && op <= LaneOp.Barrier) || isControl(op);
}

export function forgetOverlapping(code: Code, accesses: Value[], other: Value): void {
  let kept = 0;
  for (let n = 0; n < accesses.length; n++) if (!mayOverlap(code, accesses[n], other)) accesses[kept++] = accesses[n];
  if (kept < accesses.length) accesses.length = kept;
}

function remember(accesses: Value[], access: Value): void {
  if (accesses.push(access) > REMEMBERED) accesses.shift();
}

/** Drops repeated loads and overwritten stores. Returns whether it found any; dead-code removal must then follow. */
export function removeNeedlessAccesses({ code, order }: LaneShader): boolean {
  const accesses: Value[] = [];
  let stores = 0;
  let changed = false;
  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (op < LaneOp.Load || (op === LaneOp.Load && code.flags(inst) & Access.Constant)) continue;
    if (ordersMemory(code, inst)) {
      accesses.length = 0;
    } else if (op === LaneOp.Store) {
      stores++;
      forgetOverlapping(code, accesses, inst);
    } else if (op === LaneOp.Load) {
      const earlier = stores > 0 ? equalLoad(code, accesses, inst) : NONE;
      if (earlier === NONE) remember(accesses, inst);
      else code.rewrite(inst, LaneOp.Copy, 0, earlier);
      changed ||= earlier !== NONE;
    }
  }
  return (stores > 1 && removeOverwrittenStores(code, order)) || changed;
}

function equalLoad(code: Code, loads: readonly Value[], load: Value): Value {
  for (const other of loads) {
    const samePlace = code.immediate(other) === code.immediate(load) && sameBase(code, other, load);
    if (samePlace && bytesOf(code, other) === bytesOf(code, load)) return other;
  }
  return NONE;
}

function removeOverwrittenStores(code: Code, order: readonly Value[]): boolean {
  const later: Value[] = [];
  let changed = false;
  for (let i = order.length - 1; i >= 0; i--) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (op < LaneOp.Load || (op === LaneOp.Load && code.flags(inst) & Access.Constant)) continue;
    if (ordersMemory(code, inst)) {
      later.length = 0;
    } else if (op === LaneOp.Load) {
      forgetOverlapping(code, later, inst);
    } else if (op === LaneOp.Store) {
      const isDead = isOverwritten(code, inst, later);
      if (isDead) code.setOpcode(inst, LaneOp.Nop);
      else remember(later, inst);
      changed ||= isDead;
    }
  }
  return changed;
}

function isOverwritten(code: Code, store: Value, later: readonly Value[]): boolean {
  let bytes = (1 << bytesOf(code, store)) - 1;
  for (const other of later) {
    if (!sameBase(code, store, other) || !mayOverlap(code, store, other)) continue;
    const distance = code.immediate(other) - code.immediate(store);
    const covered = (1 << bytesOf(code, other)) - 1;
    bytes &= ~(distance >= 0 ? covered << distance : covered >> -distance);
  }
  return bytes === 0;
}
