// Operations that a machine lacks, built from ones that it has. Its capabilities choose which.
import { NONE, type Value } from "../ir/code.ts";
import { SIGN_BIT } from "../semantics/bits.ts";
import type { LaneBuilder } from "./builder.ts";
import { binaryExponent, fusedMultiplyAdd, scaleByPowerOfTwo, significand } from "./expand-floats.ts";
import { addPairs, comparePairs, multiplyHigh, shiftPair } from "./expand-integers.ts";
import { LaneOp, Type } from "./ops.ts";
import { significantBits } from "./range.ts";
import { Angles } from "./shader.ts";

/** NONE if the machine has the operation. */
export function expand(b: LaneBuilder, op: LaneOp, x: Value, y: Value, z: Value): Value {
  const { can } = b;
  switch (op) {
    case LaneOp.IAdd:
    case LaneOp.ISub:
      return can.wideIntegers || !b.isWide(x) ? NONE : addPairs(b, op, x, y);
    case LaneOp.Shl:
    case LaneOp.UShr:
    case LaneOp.SShr:
      return can.wideIntegers || !b.isWide(x) ? NONE : shiftPair(b, op, x, y);
    case LaneOp.IEq:
    case LaneOp.SLt:
    case LaneOp.ULt:
      return can.wideIntegers || !b.isWide(x) ? NONE : comparePairs(b, op, x, y);
    case LaneOp.UMulHigh:
    case LaneOp.SMulHigh:
      return can.wideIntegers ? NONE : multiplyHigh(b, x, y, op === LaneOp.SMulHigh);
    case LaneOp.FFma:
      return can.fusedMultiplyAdd || b.isWide(x) ? NONE : b.exactly(() => fusedMultiplyAdd(b, x, y, z));
    case LaneOp.FLdexp:
      return can.exponents || b.isWide(x) ? NONE : scaleByPowerOfTwo(b, x, y);
    case LaneOp.FSignificand:
      return can.exponents || b.isWide(x) ? NONE : significand(b, x);
    case LaneOp.FExponent:
      return can.exponents || b.isWide(x) ? NONE : binaryExponent(b, x);
    case LaneOp.UDiv:
    case LaneOp.URem:
      return can.integerDivide ? NONE : divide(b, x, y, op === LaneOp.URem);
    case LaneOp.FDiv:
      if (can.floatDivide) return NONE;
      return b.isWide(x) ? b.exactly(() => divideDoubles(b, x, y)) : b.fmul(x, b.unary(LaneOp.FRcp, y));
    case LaneOp.FSin:
    case LaneOp.FCos:
      return can.angles === Angles.Any ? NONE : reduceAngle(b, op, x);
    case LaneOp.FRcp:
    case LaneOp.FSqrt:
    case LaneOp.FRsq:
    case LaneOp.FExp2:
    case LaneOp.FLog2:
      if (b.isWide(x)) return can.preciseDoubleRoots ? NONE : b.exactly(() => refineRoot(b, op, x));
      return b.keepsDenormals && !can.denormalTranscendentals ? b.exactly(() => aroundDenormals(b, op, x)) : NONE;
    case LaneOp.FFloor:
    case LaneOp.FCeil:
    case LaneOp.FTrunc:
    case LaneOp.FRoundEven:
    case LaneOp.FFract:
      return can.roundDoubles || !b.isWide(x) ? NONE : b.exactly(() => roundDouble(b, op, x));
    default:
      return NONE;
  }
}

function reduceAngle(b: LaneBuilder, op: LaneOp, x: Value): Value {
  const turns = b.fmul(x, b.float(0.5 / Math.PI));
  if (b.can.angles === Angles.Turns)
    return b.unary(op === LaneOp.FSin ? LaneOp.FSinTurns : LaneOp.FCosTurns, b.unary(LaneOp.FFract, turns));
  return b.pure(op, Type.Word, 0, 0, b.fmul(b.fsub(turns, b.unary(LaneOp.FRoundEven, turns)), b.float(2 * Math.PI)));
}

function divide(b: LaneBuilder, x: Value, y: Value, wantsRemainder: boolean): Value {
  if (b.isConstant(y) && !b.holds(y, 0)) {
    const quotient = divideByConstant(b, x, b.code.immediate(y) >>> 0);
    return wantsRemainder ? b.binary(LaneOp.ISub, x, b.binary(LaneOp.IMul, quotient, y)) : quotient;
  }
  // A float reciprocal scaled to just under 2^32, then a Newton step, leaves the quotient at most 2 too low.
  const scaled = b.exactly(() => b.fmul(b.unary(LaneOp.FRcp, b.unary(LaneOp.UToF, y)), b.float(2 ** 32 - 2048)));
  const estimate = b.unary(LaneOp.FToU, scaled);
  const error = b.binary(LaneOp.IMul, b.binary(LaneOp.ISub, b.constant(0), y), estimate);
  const inverse = b.binary(LaneOp.IAdd, estimate, b.binary(LaneOp.UMulHigh, estimate, error));
  let quotient = b.binary(LaneOp.UMulHigh, x, inverse);
  let remainder = b.binary(LaneOp.ISub, x, b.binary(LaneOp.IMul, quotient, y));
  for (let step = 0; step < 2; step++) {
    quotient = b.select(b.binary(LaneOp.ULt, remainder, y), quotient, b.withConstant(LaneOp.IAdd, quotient, 1));
    remainder = b.binary(LaneOp.UMin, remainder, b.binary(LaneOp.ISub, remainder, y));
  }
  return wantsRemainder ? remainder : quotient;
}

/** Multiplies by a rounded-up reciprocal (Granlund and Montgomery), with 33 bits where 32 are too few. */
function divideByConstant(b: LaneBuilder, x: Value, divisor: number): Value {
  const bits = BigInt(significantBits(b.code, x));
  const d = BigInt(divisor);
  const log = 32 - Math.clz32(divisor - 1);
  for (let shift = 0; shift < log; shift++) {
    const power = 1n << BigInt(32 + shift);
    const factor = power / d + 1n;
    if ((factor * d - power) << bits > power) continue;
    return b.withConstant(LaneOp.UShr, b.withConstant(LaneOp.UMulHigh, x, Number(factor) | 0), shift);
  }
  const factor = (1n << BigInt(32 + log)) / d + 1n;
  const high = b.withConstant(LaneOp.UMulHigh, x, Number(BigInt.asIntN(32, factor)));
  const half = b.withConstant(LaneOp.UShr, b.binary(LaneOp.ISub, x, high), 1);
  return b.withConstant(LaneOp.UShr, b.binary(LaneOp.IAdd, half, high), log - 1);
}

/** Moves the operand to where neither it nor the result is denormal, and moves the result back. */
function aroundDenormals(b: LaneBuilder, op: LaneOp, x: Value): Value {
  const apply = (operand: Value): Value => b.pure(op, Type.Word, 0, 0, operand);
  const where = (condition: Value, shift: number): Value => b.select(condition, b.constant(shift), b.constant(0));
  const scaled = (value: Value, shift: Value): Value => b.binary(LaneOp.FLdexp, value, shift);
  if (op === LaneOp.FExp2) {
    const shift = where(b.binary(LaneOp.FLt, x, b.float(-126)), -32);
    return scaled(apply(b.fsub(x, b.unary(LaneOp.SToF, shift))), shift);
  }
  const isTiny = b.binary(LaneOp.FLt, b.fabs(x), b.float(2 ** -126));
  if (op === LaneOp.FRcp) {
    const shift = b.select(isTiny, b.constant(32), where(b.binary(LaneOp.FLt, b.float(2 ** 126), b.fabs(x)), -32));
    return scaled(apply(scaled(x, shift)), shift);
  }
  const result = apply(scaled(x, where(isTiny, 32)));
  if (op === LaneOp.FLog2) return b.fsub(result, b.select(isTiny, b.float(32), b.float(0)));
  return scaled(result, where(isTiny, op === LaneOp.FSqrt ? -16 : 16));
}

function fma(b: LaneBuilder, x: Value, y: Value, z: Value): Value {
  return b.ternary(LaneOp.FFma, x, y, z);
}

/** A refinement gives NaN for zeros and infinities, where the estimate is already right. */
function unlessNaN(b: LaneBuilder, refined: Value, estimate: Value): Value {
  return b.select(b.binary(LaneOp.FEq, refined, refined), refined, estimate);
}

function divideDoubles(b: LaneBuilder, x: Value, y: Value): Value {
  const inverse = b.unary(LaneOp.FRcp, y);
  const quotient = b.fmul(x, inverse);
  const refined = fma(b, fma(b, b.fneg(y), quotient, x), inverse, quotient);
  // Refining would lose the sign of a zero, and turn an infinity into NaN.
  return b.select(b.binary(LaneOp.FLessOrGreater, refined, b.float(0, x)), refined, quotient);
}

/** Two Newton steps take an estimate of single precision to double precision. */
function refineRoot(b: LaneBuilder, op: LaneOp, x: Value): Value {
  const half = b.float(0.5, x);
  if (op === LaneOp.FSqrt) {
    const inverse = b.unary(LaneOp.FRsq, x);
    const root = b.fmul(x, inverse);
    const refined = fma(b, fma(b, b.fneg(root), root, x), b.fmul(inverse, half), root);
    return unlessNaN(b, refined, b.select(b.binary(LaneOp.FLt, x, b.float(0, x)), refined, x));
  }
  const estimate = b.pure(op, Type.Pair, 0, 0, x);
  let y = estimate;
  for (let step = 0; step < 2; step++) {
    const error = fma(b, b.fneg(op === LaneOp.FRcp ? x : b.fmul(x, y)), y, b.float(1, x));
    y = fma(b, op === LaneOp.FRcp ? y : b.fmul(y, half), error, y);
  }
  return unlessNaN(b, y, estimate);
}

function roundDouble(b: LaneBuilder, op: LaneOp, x: Value): Value {
  if (op === LaneOp.FCeil) return b.fneg(b.unary(LaneOp.FFloor, b.fneg(x)));
  if (op === LaneOp.FFract) return b.fsub(x, b.unary(LaneOp.FFloor, x));
  if (op === LaneOp.FTrunc) return truncateDouble(b, x);
  const whole = b.unary(LaneOp.FTrunc, x);
  const one = b.float(1, x);
  if (op === LaneOp.FFloor) return b.select(b.binary(LaneOp.FLt, x, whole), b.fsub(whole, one), whole);
  // Every step is exact, so that the result does not depend on the rounding mode.
  const half = b.float(0.5, x);
  const rest = b.fabs(b.fsub(x, whole));
  const halved = b.fmul(whole, half);
  const isOdd = b.binary(LaneOp.FLessOrGreater, halved, b.unary(LaneOp.FTrunc, halved));
  const tieGoesUp = b.binary(LaneOp.And, b.binary(LaneOp.FEq, rest, half), isOdd);
  const goesUp = b.binary(LaneOp.Or, b.binary(LaneOp.FLt, half, rest), tieGoesUp);
  const step = b.select(b.binary(LaneOp.FLt, x, whole), b.fneg(one), one);
  return b.select(goesUp, b.fadd(whole, step), whole);
}

/** Clears the fraction bits that lie below the binary point. */
function truncateDouble(b: LaneBuilder, x: Value): Value {
  const high = b.extract(x, 1);
  const exponent = b.withConstant(LaneOp.IAdd, b.ternary(LaneOp.UExtract, high, b.constant(20), b.constant(11)), -1023);
  const below = b.binary(LaneOp.UShr, b.wideConstant((1n << 52n) - 1n), b.withConstant(LaneOp.SMin, exponent, 52));
  const kept = b.pair(
    b.binary(LaneOp.And, b.extract(x, 0), b.not(b.extract(below, 0))),
    b.binary(LaneOp.And, high, b.not(b.extract(below, 1))),
  );
  const zero = b.pair(b.constant(0), b.withConstant(LaneOp.And, high, SIGN_BIT));
  return b.select(b.withConstant(LaneOp.SLt, exponent, 0), zero, kept);
}
