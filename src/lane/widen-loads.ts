import { type Code, NONE, type Value } from "../ir/code.ts";
import type { Divergence } from "./divergence.ts";
import { Access, isControl, LaneOp, Type } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

/** What a machine can load at once through the same base and offset as `load`. */
export interface LoadLimits {
  /** A power of two, in words. 1 leaves the load alone. */
  widest(load: Value): number;
  /** Whether it can be three words too. */
  takesThree?(load: Value): boolean;
  /** The byte offset up to which unneeded words may be read beyond the last needed one. */
  readableEnd(load: Value): number;
}

/** Loads further apart than this stay apart, since a wide load holds all its registers from the first use on. */
const REACH = 160;
const OPEN_GROUPS = 12;

interface Group {
  start: number;
  loads: Value[];
}

/** Joins the one-word loads of a block that differ only in their fixed offset. Each becomes an Extract. */
export function widenLoads(shader: LaneShader, divergence: Divergence, limits: LoadLimits): void {
  const { code, order } = shader;
  const groups: Group[] = [];
  let firstOpen = 0;
  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (isControl(op)) firstOpen = groups.length;
    if (op !== LaneOp.Load || code.type(inst) !== Type.Word) continue;
    if (code.flags(inst) & (Access.Byte | Access.Short | Access.Coherent) || limits.widest(inst) === 1) continue;
    while (
      firstOpen < groups.length &&
      (i - groups[firstOpen].start > REACH || groups.length - firstOpen > OPEN_GROUPS)
    )
      firstOpen++;
    let at = groups.length - 1;
    while (at >= firstOpen && !sameAddress(code, groups[at].loads[0], inst)) at--;
    if (at >= firstOpen) groups[at].loads.push(inst);
    else groups.push({ start: i, loads: [inst] });
  }

  const firstWide = code.length;
  for (const { loads } of groups) if (loads.length > 1) widenGroup(code, divergence, limits, loads);
  if (code.length > firstWide) shader.order = withWideLoads(code, order, firstWide);
}

function sameAddress(code: Code, a: Value, b: Value): boolean {
  const sameOperands = code.operand(a, 0) === code.operand(b, 0) && code.operand(a, 1) === code.operand(b, 1);
  return sameOperands && code.flags(a) === code.flags(b) && ((code.immediate(a) ^ code.immediate(b)) & 3) === 0;
}

function widenGroup(code: Code, divergence: Divergence, limits: LoadLimits, loads: Value[]): void {
  const widest = limits.widest(loads[0]);
  const readableEnd = limits.readableEnd(loads[0]);
  const takesThree = limits.takesThree?.(loads[0]) ?? false;
  if (!isAscending(code, loads)) loads.sort((a, b) => code.immediate(a) - code.immediate(b));
  const end = Math.max(readableEnd, code.immediate(loads[loads.length - 1]) + 4);
  for (let first = 0; first < loads.length; ) {
    const start = code.immediate(loads[first]);
    // The widest load that is more than half used, or exactly half if that saves an instruction.
    let words = 1;
    let count = 1;
    for (
      let size = 2, covered = 1;
      size <= widest && start + 4 * size <= end;
      size += takesThree && size < 4 ? 1 : size
    ) {
      while (first + covered < loads.length && code.immediate(loads[first + covered]) < start + 4 * size) covered++;
      if (covered > count && covered * 2 >= size) {
        words = size;
        count = covered;
      }
    }
    if (count > 1) replace(code, divergence, loads, first, first + count, words);
    first += count;
  }
}

function isAscending(code: Code, loads: readonly Value[]): boolean {
  for (let i = 1; i < loads.length; i++) if (code.immediate(loads[i - 1]) > code.immediate(loads[i])) return false;
  return true;
}

function replace(
  code: Code,
  divergence: Divergence,
  loads: readonly Value[],
  from: number,
  end: number,
  words: number,
): void {
  const first = loads[from];
  const start = code.immediate(first);
  const wide = code.append(LaneOp.Load, words, start, code.flags(first), code.origin(first), code.block(first));
  code.addOperand(code.operand(first, 0));
  code.addOperand(code.operand(first, 1));
  divergence.setSpread(wide, divergence.spreadOf(first));
  for (let n = from; n < end; n++)
    code.rewrite(loads[n], LaneOp.Extract, (code.immediate(loads[n]) - start) >> 2, wide);
}

/** Puts each wide load before the first of its parts. */
function withWideLoads(code: Code, order: readonly Value[], firstWide: Value): Value[] {
  const placed = new Array<boolean>(code.length - firstWide).fill(false);
  const result: Value[] = new Array(order.length + placed.length);
  for (let i = 0, at = 0; i < order.length; i++) {
    const inst = order[i];
    const wide = code.opcode(inst) === LaneOp.Extract ? code.operand(inst, 0) : NONE;
    if (wide >= firstWide && !placed[wide - firstWide]) {
      placed[wide - firstWide] = true;
      result[at++] = wide;
    }
    result[at++] = inst;
  }
  return result;
}
