// Integer operations on Words and Pairs alike. Lane IR has only addition, shifts and comparisons of Pairs.
import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { LaneOp } from "../lane/ops.ts";
import { significantBits } from "../lane/range.ts";
import type { Lowering } from "./context.ts";
import { boolToWord, widen } from "./numbers.ts";

/** A small constant as wide as `like`. */
export function integerLike(b: LaneBuilder, like: Value, value: number): Value {
  return b.isWide(like) ? widen(b, b.constant(value), true) : b.constant(value);
}

/** Any of IAdd, ISub, IMul, the minima and maxima, And, Or and Xor. */
export function integerOp(b: LaneBuilder, op: LaneOp, x: Value, y: Value): Value {
  if (!b.isWide(x) || op === LaneOp.IAdd || op === LaneOp.ISub) return b.binary(op, x, y);
  if (op === LaneOp.IMul) return multiplyPairs(b, x, y);
  if (op >= LaneOp.And) {
    return b.pair(b.binary(op, b.extract(x, 0), b.extract(y, 0)), b.binary(op, b.extract(x, 1), b.extract(y, 1)));
  }
  const less = b.binary(op <= LaneOp.SMax ? LaneOp.SLt : LaneOp.ULt, x, y);
  return op === LaneOp.SMin || op === LaneOp.UMin ? b.select(less, x, y) : b.select(less, y, x);
}

export function complement(b: LaneBuilder, x: Value): Value {
  return integerOp(b, LaneOp.Xor, x, integerLike(b, x, -1));
}

export function negate(b: LaneBuilder, x: Value): Value {
  return b.binary(LaneOp.ISub, integerLike(b, x, 0), x);
}

export function absolute(b: LaneBuilder, x: Value): Value {
  return isSurelyPositive(b, x) ? x : integerOp(b, LaneOp.SMax, x, negate(b, x));
}

function isSurelyPositive(b: LaneBuilder, x: Value): boolean {
  return !b.isWide(x) && significantBits(b.code, x) < 32;
}

/** All ones for a negative value, else zero. */
export function signMask(b: LaneBuilder, x: Value): Value {
  return b.withConstant(LaneOp.SShr, x, b.isWide(x) ? 63 : 31);
}

/** Negates `x` where `mask` is all ones. */
export function applySign(b: LaneBuilder, x: Value, mask: Value): Value {
  return b.binary(LaneOp.ISub, integerOp(b, LaneOp.Xor, x, mask), mask);
}

function multiplyPairs(b: LaneBuilder, x: Value, y: Value): Value {
  const xLow = b.extract(x, 0);
  const yLow = b.extract(y, 0);
  const factor = b.wideBits(y);
  if (factor !== undefined && factor !== 0n && (factor & (factor - 1n)) === 0n) {
    return b.withConstant(LaneOp.Shl, x, factor.toString(2).length - 1);
  }
  const crossed = b.binary(
    LaneOp.IAdd,
    b.binary(LaneOp.IMul, xLow, b.extract(y, 1)),
    b.binary(LaneOp.IMul, b.extract(x, 1), yLow),
  );
  return b.pair(
    b.binary(LaneOp.IMul, xLow, yLow),
    b.binary(LaneOp.IAdd, b.binary(LaneOp.UMulHigh, xLow, yLow), crossed),
  );
}

/** The upper half of the full product. */
export function multiplyHigh(b: LaneBuilder, x: Value, y: Value, signed: boolean): Value {
  if (!b.isWide(x)) return b.binary(signed ? LaneOp.SMulHigh : LaneOp.UMulHigh, x, y);
  const word = (value: Value, index: number): Value => widen(b, b.extract(value, index), false);
  const product = (i: number, j: number): Value => multiplyPairs(b, word(x, i), word(y, j));
  const add = (p: Value, q: Value): Value => b.binary(LaneOp.IAdd, p, q);
  const first = add(product(1, 0), word(product(0, 0), 1));
  const second = add(product(0, 1), word(first, 0));
  const high = add(add(product(1, 1), word(first, 1)), word(second, 1));
  if (!signed) return high;
  const excess = add(integerOp(b, LaneOp.And, signMask(b, x), y), integerOp(b, LaneOp.And, signMask(b, y), x));
  return b.binary(LaneOp.ISub, high, excess);
}

export function divideUnsigned(cx: Lowering, x: Value, y: Value, wantsRemainder: boolean): Value {
  const { b } = cx;
  if (!b.isWide(x)) return b.binary(wantsRemainder ? LaneOp.URem : LaneOp.UDiv, x, y);
  const dividend = b.wideBits(x);
  const divisor = b.wideBits(y);
  if (dividend !== undefined && divisor !== undefined) {
    if (divisor === 0n) return wantsRemainder ? x : integerLike(b, x, -1);
    return b.wideConstant(wantsRemainder ? dividend % divisor : dividend / divisor);
  }
  if (divisor && (divisor & (divisor - 1n)) === 0n) {
    if (wantsRemainder) return integerOp(b, LaneOp.And, x, b.wideConstant(divisor - 1n));
    return b.withConstant(LaneOp.UShr, x, divisor.toString(2).length - 1);
  }
  return longDivision(cx, x, y, wantsRemainder);
}

/** One bit a round: the dividend moves up into the remainder as the quotient's bits come in below it. */
function longDivision(cx: Lowering, x: Value, y: Value, wantsRemainder: boolean): Value {
  const { b } = cx;
  const zero = b.constant(0);
  const shiftIn = (pair: Value, bit: Value): Value => {
    const shifted = b.withConstant(LaneOp.Shl, pair, 1);
    return b.pair(b.binary(LaneOp.Or, b.extract(shifted, 0), bit), b.extract(shifted, 1));
  };
  const initial = [b.extract(x, 0), b.extract(x, 1), zero, zero, b.constant(64)];
  const result = cx.flow.repeat(initial, ([low, high, restLow, restHigh, rounds]) => {
    // The remainder never exceeds the bits taken so far, so this shift loses nothing.
    const rest = shiftIn(b.pair(restLow, restHigh), b.withConstant(LaneOp.UShr, high, 31));
    const fits = b.not(b.binary(LaneOp.ULt, rest, y));
    const quotient = shiftIn(b.pair(low, high), boolToWord(b, fits));
    const remainder = b.select(fits, b.binary(LaneOp.ISub, rest, y), rest);
    const left = b.withConstant(LaneOp.IAdd, rounds, -1);
    const words = [quotient, remainder].flatMap((pair) => [b.extract(pair, 0), b.extract(pair, 1)]);
    return { done: b.withConstant(LaneOp.IEq, left, 0), next: [...words, left] };
  });
  return wantsRemainder ? b.pair(result[2], result[3]) : b.pair(result[0], result[1]);
}

/** Truncates toward zero, so the remainder has the dividend's sign. */
export function divideSigned(cx: Lowering, x: Value, y: Value, wantsRemainder: boolean): Value {
  const { b } = cx;
  const divisor = b.isConstant(y) ? b.code.immediate(y) : 0;
  if (divisor > 1 && !isSurelyPositive(b, x)) {
    const quotient = divideByPositiveConstant(b, x, divisor);
    return wantsRemainder ? b.binary(LaneOp.ISub, x, b.binary(LaneOp.IMul, quotient, y)) : quotient;
  }
  const magnitude = divideUnsigned(cx, absolute(b, x), absolute(b, y), wantsRemainder);
  return applySign(b, magnitude, signMask(b, wantsRemainder ? x : integerOp(b, LaneOp.Xor, x, y)));
}

function divideByPositiveConstant(b: LaneBuilder, x: Value, divisor: number): Value {
  const log = 32 - Math.clz32(divisor - 1);
  if (divisor === 2 ** log) {
    const bias = b.withConstant(LaneOp.UShr, log === 1 ? x : signMask(b, x), 32 - log);
    return b.withConstant(LaneOp.SShr, b.binary(LaneOp.IAdd, x, bias), log);
  }
  // The least shift at which a rounded-up reciprocal errs by less than one part in 2^31.
  const d = BigInt(divisor);
  let shift = 0;
  while (d - ((1n << BigInt(32 + shift)) % d) > 1n << BigInt(shift + 1)) shift++;
  const factor = Number((1n << BigInt(32 + shift)) / d + 1n) | 0;
  const high = b.withConstant(LaneOp.SMulHigh, x, factor);
  const floor = b.withConstant(LaneOp.SShr, factor < 0 ? b.binary(LaneOp.IAdd, high, x) : high, shift);
  return b.binary(LaneOp.ISub, floor, signMask(b, x));
}

/** The remainder with the divisor's sign. */
export function modulo(cx: Lowering, x: Value, y: Value): Value {
  const { b } = cx;
  const divisor = b.isConstant(y) ? b.code.immediate(y) : 0;
  if (divisor > 0 && (divisor & (divisor - 1)) === 0) return b.withConstant(LaneOp.And, x, divisor - 1);
  const zero = integerLike(b, x, 0);
  const rest = divideSigned(cx, x, y, true);
  const differs = b.binary(LaneOp.SLt, divisor > 0 ? rest : integerOp(b, LaneOp.Xor, rest, y), zero);
  const adjusts = divisor > 0 ? differs : b.binary(LaneOp.And, differs, b.not(b.binary(LaneOp.IEq, rest, zero)));
  return b.select(adjusts, b.binary(LaneOp.IAdd, rest, y), rest);
}

export function countBits(b: LaneBuilder, x: Value): Value {
  if (!b.isWide(x)) return b.unary(LaneOp.BitCount, x);
  return b.binary(LaneOp.IAdd, countBits(b, b.extract(x, 0)), countBits(b, b.extract(x, 1)));
}

/** TrailingZeros or LeadingZeros, as a Word; -1 for zero. */
export function countZeros(b: LaneBuilder, op: LaneOp, x: Value): Value {
  if (!b.isWide(x)) return b.unary(op, x);
  const near = op === LaneOp.TrailingZeros ? 0 : 1;
  const far = b.withConstant(LaneOp.Or, b.unary(op, b.extract(x, 1 - near)), 32);
  return b.binary(LaneOp.UMin, b.unary(op, b.extract(x, near)), far);
}

/** As a Word; -1 for zero. */
export function highestBit(b: LaneBuilder, x: Value): Value {
  const zeros = countZeros(b, LaneOp.LeadingZeros, x);
  const index = b.binary(LaneOp.ISub, b.constant(b.isWide(x) ? 63 : 31), zeros);
  return b.select(b.withConstant(LaneOp.IEq, zeros, -1), zeros, index);
}

export function reverseBits(b: LaneBuilder, x: Value, width: number): Value {
  if (width === 64) return b.pair(reverseBits(b, b.extract(x, 1), 32), reverseBits(b, b.extract(x, 0), 32));
  return b.withConstant(LaneOp.UShr, b.unary(LaneOp.BitReverse, x), 32 - width);
}

/** `count` may be 0 or the full width, which a shift would take for the same. */
export function extractField(b: LaneBuilder, x: Value, offset: Value, count: Value, signed: boolean): Value {
  if (!b.isWide(x)) {
    const field = b.ternary(signed ? LaneOp.SExtract : LaneOp.UExtract, x, offset, count);
    return b.select(b.withConstant(LaneOp.ULt, count, 32), field, x);
  }
  const unused = b.binary(LaneOp.ISub, b.constant(64), count);
  const atTop = b.binary(LaneOp.Shl, x, b.binary(LaneOp.ISub, unused, offset));
  const field = b.binary(signed ? LaneOp.SShr : LaneOp.UShr, atTop, unused);
  return b.select(b.withConstant(LaneOp.IEq, count, 0), integerLike(b, x, 0), field);
}

export function insertField(b: LaneBuilder, x: Value, field: Value, offset: Value, count: Value): Value {
  const all = integerLike(b, x, -1);
  const low = complement(b, b.binary(LaneOp.Shl, all, count));
  const ones = b.select(b.withConstant(LaneOp.ULt, count, b.isWide(x) ? 64 : 32), low, all);
  const mask = b.binary(LaneOp.Shl, ones, offset);
  const shifted = b.binary(LaneOp.Shl, field, offset);
  const word = (i: number): Value =>
    b.ternary(LaneOp.SelectBits, b.extract(mask, i), b.extract(shifted, i), b.extract(x, i));
  return b.isWide(x) ? b.pair(word(0), word(1)) : word(0);
}
