import type { Value } from "../ir/code.ts";
import { type Divergence, Spread } from "../lane/divergence.ts";
import { isControl, LaneOp, Type } from "../lane/ops.ts";
import type { LaneShader } from "../lane/shader.ts";
import { isParameter } from "./interface/exports.ts";

/** Rows from the end that are looked at: a few matrix products, and the parameters among them. */
const REACH = 128;
const POSITION_WORDS = 4;

/**
 * GFX11 may export the position only once the parameters are in memory. So their stores go first, and the last sums and
 * products of the position fill the wait, as far as their sources take no more VGPRs than their results.
 */
export function delayPosition(shader: LaneShader, divergence: Divergence): void {
  const { code, order } = shader;
  if (order.length === 0 || !isParameter(code, order[order.length - 1])) return;
  /** From the last to the first. */
  const delayed: Value[] = [];
  const neededEarly = new Set<Value>();
  const held = new Set<Value>();
  let mostHeld = 0;
  let count = 0;
  let start = order.length;
  for (let i = order.length - 1; i >= 0 && i >= order.length - REACH; i--) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (isControl(op)) break;
    const isPosition = op === LaneOp.Export && !isParameter(code, inst);
    const isArithmetic = op >= LaneOp.FAdd && op <= LaneOp.FNeg && code.type(inst) === Type.Word;
    const isLate = isPosition || (isArithmetic && !neededEarly.has(inst));
    for (let n = code.operandCount(inst) - 1; n >= 0; n--) {
      const operand = code.operand(inst, n);
      if (!isLate) neededEarly.add(operand);
      else if (code.opcode(operand) > LaneOp.Undef && divergence.spreadOf(operand) !== Spread.Scalar) held.add(operand);
    }
    if (!isLate) continue;
    delayed.push(inst);
    held.delete(inst);
    if (isPosition) mostHeld = Math.max(POSITION_WORDS, held.size);
    if (held.size > mostHeld) continue;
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
