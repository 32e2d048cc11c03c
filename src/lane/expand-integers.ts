// 64-bit integer operations and high products, for machines that work on single words.
import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "./builder.ts";
import { LaneOp } from "./ops.ts";

/** IAdd or ISub. */
export function addPairs(b: LaneBuilder, op: LaneOp, x: Value, y: Value): Value {
  const xLow = b.extract(x, 0);
  const yLow = b.extract(y, 0);
  const low = b.binary(op, xLow, yLow);
  const carries = op === LaneOp.IAdd ? b.binary(LaneOp.ULt, low, yLow) : b.binary(LaneOp.ULt, xLow, yLow);
  const high = b.binary(op, b.extract(x, 1), b.extract(y, 1));
  return b.pair(low, b.binary(op, high, b.select(carries, b.constant(1), b.constant(0))));
}

export function shiftPair(b: LaneBuilder, op: LaneOp, x: Value, count: Value): Value {
  const isLeft = op === LaneOp.Shl;
  // Bits leave the source word and enter the other.
  const source = b.extract(x, isLeft ? 0 : 1);
  const other = b.extract(x, isLeft ? 1 : 0);
  const back = isLeft ? LaneOp.UShr : LaneOp.Shl;
  // In two steps, since a shift by 32 would be none.
  const crossing = b.binary(back, b.withConstant(back, source, 1), b.not(count));
  const entered = b.binary(LaneOp.Or, b.binary(isLeft ? op : LaneOp.UShr, other, count), crossing);
  const shifted = b.binary(op, source, count);
  const fill = op === LaneOp.SShr ? b.withConstant(op, source, 31) : b.constant(0);
  const isShort = b.withConstant(LaneOp.IEq, b.withConstant(LaneOp.And, count, 32), 0);
  const newSource = b.select(isShort, shifted, fill);
  const newOther = b.select(isShort, entered, shifted);
  return isLeft ? b.pair(newSource, newOther) : b.pair(newOther, newSource);
}

export function comparePairs(b: LaneBuilder, op: LaneOp, x: Value, y: Value): Value {
  const apply = (wordOp: LaneOp, word: number): Value => b.binary(wordOp, b.extract(x, word), b.extract(y, word));
  if (op === LaneOp.IEq) return b.withConstant(op, b.binary(LaneOp.Or, apply(LaneOp.Xor, 0), apply(LaneOp.Xor, 1)), 0);
  return b.binary(LaneOp.Or, apply(op, 1), b.binary(LaneOp.And, apply(LaneOp.IEq, 1), apply(LaneOp.ULt, 0)));
}

/** From the four products of 16-bit halves. */
export function multiplyHigh(b: LaneBuilder, x: Value, y: Value, signed: boolean): Value {
  const shift = signed ? LaneOp.SShr : LaneOp.UShr;
  const low = (value: Value): Value => b.withConstant(LaneOp.And, value, 0xffff);
  const high = (value: Value): Value => b.withConstant(shift, value, 16);
  const plusProduct = (sum: Value, p: Value, q: Value): Value =>
    b.binary(LaneOp.IAdd, b.binary(LaneOp.IMul, p, q), sum);
  const carry = b.withConstant(LaneOp.UShr, b.binary(LaneOp.IMul, low(x), low(y)), 16);
  const first = plusProduct(carry, high(x), low(y));
  const second = plusProduct(low(first), low(x), high(y));
  return b.binary(LaneOp.IAdd, plusProduct(high(first), high(x), high(y)), high(second));
}
