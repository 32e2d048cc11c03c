import { Scratch } from "../base/scratch.ts";
import type { Value } from "../ir/code.ts";
import { type Divergence, Spread } from "../lane/divergence.ts";
import { isControl, LaneOp, Type } from "../lane/ops.ts";
import type { LaneShader } from "../lane/shader.ts";
import { isParameter } from "./interface/exports.ts";

/** Rows from the end that are looked at: a few matrix products, and the parameters among them. */
const REACH = 128;
const POSITION_WORDS = 4;

/** Whether a value is read before the stores, and after them. */
enum Reader {
  Early = 1,
  Late = 2,
}

const readerSpace = new Scratch();

/**
 * GFX11 may export the position only once the parameters are in memory. So their stores go first, and the last sums and
 * products of the position fill the wait, as far as their sources take no more VGPRs than their results.
 */
export function delayPosition(shader: LaneShader, divergence: Divergence): void {
  const { code, order } = shader;
  if (order.length === 0 || !isParameter(code, order[order.length - 1])) return;
  const takesVgpr = (value: Value): boolean =>
    code.opcode(value) > LaneOp.Undef && divergence.spreadOf(value) !== Spread.Scalar;
  /** From the last to the first. */
  const delayed: Value[] = [];
  const readers = readerSpace.take(code.length);
  /** The VGPRs that the delayed rows read and do not make. */
  let held = 0;
  let mostHeld = 0;
  let count = 0;
  let start = order.length;
  for (let i = order.length - 1; i >= 0 && i >= order.length - REACH; i--) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (isControl(op)) break;
    const isPosition = op === LaneOp.Export && !isParameter(code, inst);
    const isArithmetic = op >= LaneOp.FAdd && op <= LaneOp.FNeg && code.type(inst) === Type.Word;
    const isLate = isPosition || (isArithmetic && !(readers[inst] & Reader.Early));
    for (let n = code.operandCount(inst) - 1; n >= 0; n--) {
      const operand = code.operand(inst, n);
      if (isLate && !(readers[operand] & Reader.Late) && takesVgpr(operand)) held++;
      readers[operand] |= isLate ? Reader.Late : Reader.Early;
    }
    if (!isLate) continue;
    delayed.push(inst);
    if (readers[inst] & Reader.Late && takesVgpr(inst)) held--;
    if (isPosition) mostHeld = Math.max(POSITION_WORDS, held);
    if (held > mostHeld) continue;
    count = delayed.length;
    start = i;
  }
  let placed = start;
  for (let i = start, next = count - 1; i < order.length; i++) {
    if (order[i] === delayed[next]) next--;
    else order[placed++] = order[i];
  }
  while (count > 0) order[placed++] = delayed[--count];
}
