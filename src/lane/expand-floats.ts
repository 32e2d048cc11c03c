// Operations on the fields of a 32-bit float, for machines that lack them. Denormals count as zero.
import type { Value } from "../ir/code.ts";
import { SIGN_BIT } from "../semantics/bits.ts";
import type { LaneBuilder } from "./builder.ts";
import { LaneOp } from "./ops.ts";

const FRACTION_BITS = 23;
const FRACTION = (1 << FRACTION_BITS) - 1;
const BIAS = 127;
const SPECIAL = 255;

function exponentField(b: LaneBuilder, x: Value): Value {
  return b.withConstant(LaneOp.And, b.withConstant(LaneOp.UShr, x, FRACTION_BITS), SPECIAL);
}

function isNormal(b: LaneBuilder, field: Value): Value {
  return b.withConstant(LaneOp.ULt, b.withConstant(LaneOp.IAdd, field, -1), SPECIAL - 1);
}

/** Keeps the bits of `x` that `kept` names. */
function withField(b: LaneBuilder, x: Value, field: Value, kept = b.constant(SIGN_BIT | FRACTION)): Value {
  return b.binary(LaneOp.Or, b.binary(LaneOp.And, x, kept), b.withConstant(LaneOp.Shl, field, FRACTION_BITS));
}

function clamp(b: LaneBuilder, x: Value, least: number, most: number): Value {
  return b.withConstant(LaneOp.SMin, b.withConstant(LaneOp.SMax, x, least), most);
}

/** What is left of a float that is not normal. */
function flushed(b: LaneBuilder, x: Value, field: Value): Value {
  return b.select(b.withConstant(LaneOp.IEq, field, 0), b.withConstant(LaneOp.And, x, SIGN_BIT), x);
}

export function binaryExponent(b: LaneBuilder, x: Value): Value {
  const field = exponentField(b, x);
  return b.select(isNormal(b, field), b.withConstant(LaneOp.IAdd, field, 1 - BIAS), b.constant(0));
}

export function significand(b: LaneBuilder, x: Value): Value {
  const field = exponentField(b, x);
  return b.select(isNormal(b, field), withField(b, x, b.constant(BIAS - 1)), flushed(b, x, field));
}

/** `x` is normal, and the sum of its exponent and `shift` does not wrap. */
function scaleNormal(b: LaneBuilder, x: Value, shift: Value): Value {
  const field = clamp(b, b.binary(LaneOp.IAdd, exponentField(b, x), shift), 0, SPECIAL);
  return withField(b, x, field, b.select(isNormal(b, field), b.constant(SIGN_BIT | FRACTION), b.constant(SIGN_BIT)));
}

export function scaleByPowerOfTwo(b: LaneBuilder, x: Value, shift: Value): Value {
  const field = exponentField(b, x);
  const scaled = scaleNormal(b, x, b.withConstant(LaneOp.SMin, shift, SPECIAL));
  return b.select(isNormal(b, field), scaled, flushed(b, x, field));
}

/** The rounded sum, and exactly what it lacks (Knuth). */
function exactSum(b: LaneBuilder, x: Value, y: Value): [Value, Value] {
  const sum = b.fadd(x, y);
  const fromY = b.fsub(sum, x);
  return [sum, b.fadd(b.fsub(x, b.fsub(sum, fromY)), b.fsub(y, fromY))];
}

/** The rounded product, and exactly what it lacks (Dekker): products of 12-bit parts need no rounding. */
function exactProduct(b: LaneBuilder, x: Value, y: Value): [Value, Value] {
  const [xHigh, yHigh] = [x, y].map((value) => b.withConstant(LaneOp.And, value, ~0xfff));
  const xLow = b.fsub(x, xHigh);
  const yLow = b.fsub(y, yHigh);
  const product = b.fmul(x, y);
  let error = b.fsub(b.fmul(xHigh, yHigh), product);
  error = b.fadd(b.fmul(xHigh, yLow), error);
  error = b.fadd(b.fmul(xLow, yHigh), error);
  return [product, b.fadd(b.fmul(xLow, yLow), error)];
}

/** Whether a product with `x` is one of its other factor's values 0, x or -x, for any other factor. */
function isUnitOrZero(b: LaneBuilder, x: Value): boolean {
  const { code } = b;
  const holds = (value: Value): boolean =>
    b.isConstant(value) && [0, BIAS << FRACTION_BITS].includes(code.immediate(value) & ~SIGN_BIT);
  return code.opcode(x) === LaneOp.Select ? holds(code.operand(x, 1)) && holds(code.operand(x, 2)) : holds(x);
}

function isHalf(b: LaneBuilder, x: Value): boolean {
  const op = b.code.opcode(x);
  if (op === LaneOp.FNeg || op === LaneOp.FAbs) return b.code.opcode(b.code.operand(x, 0)) === LaneOp.HalfToFloat;
  return op === LaneOp.HalfToFloat;
}

/** With the factors scaled to [1, 2), an addend of this exponent or more is not changed by their product. */
const DOMINANT = 27;
/** An addend below this exponent only breaks ties, so it may be raised to it. */
const NEGLIGIBLE = -60;

/**
 * x * y + z with one rounding, from exact sums and products. Rounding the small terms to odd keeps the last addition
 * from seeing a false tie (Boldo and Melquiond). The operands are scaled first, so that no step leaves the normal range.
 * Call it under `exactly`.
 */
export function fusedMultiplyAdd(b: LaneBuilder, x: Value, y: Value, z: Value): Value {
  const unfused = b.fadd(b.fmul(x, y), z);
  if (isUnitOrZero(b, x) || isUnitOrZero(b, y) || (isHalf(b, x) && isHalf(b, y))) return unfused;
  const [xField, yField, zField] = [x, y, z].map((value) => exponentField(b, value));
  const shift = b.withConstant(LaneOp.IAdd, b.binary(LaneOp.IAdd, xField, yField), -2 * BIAS);
  const addendField = b.binary(LaneOp.ISub, zField, shift);
  const addend = withField(b, z, b.withConstant(LaneOp.SMax, addendField, BIAS + NEGLIGIBLE));
  const one = b.constant(BIAS);
  const [product, productError] = exactProduct(b, withField(b, x, one), withField(b, y, one));
  const [sum, sumError] = exactSum(b, addend, product);
  const [rest, lost] = exactSum(b, sumError, productError);
  const truncated = b.binary(LaneOp.IAdd, rest, b.withConstant(LaneOp.SShr, b.binary(LaneOp.Xor, rest, lost), 31));
  const odd = b.select(b.withConstant(LaneOp.FEq, lost, 0), rest, b.withConstant(LaneOp.Or, truncated, 1));
  const total = b.fadd(sum, odd);
  const result = b.select(b.withConstant(LaneOp.FEq, total, 0), total, scaleNormal(b, total, shift));

  const isAbsorbed = b.binary(
    LaneOp.Or,
    b.binary(LaneOp.SLt, b.constant(BIAS + DOMINANT - 1), addendField),
    b.withConstant(LaneOp.IEq, zField, SPECIAL),
  );
  const factorsAreNormal = b.binary(LaneOp.And, isNormal(b, xField), isNormal(b, yField));
  const fused = b.select(b.withConstant(LaneOp.IEq, zField, 0), b.fmul(x, y), b.select(isAbsorbed, z, result));
  return b.select(factorsAreNormal, fused, unfused);
}
