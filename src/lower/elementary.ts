// Elementary functions of floats, from the few that hardware has. Each meets Vulkan's precision for it.
import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { LaneOp } from "../lane/ops.ts";
import { SIGN_BIT, toFloat } from "../semantics/bits.ts";

/** Hastings' approximations: atan(x) / x in x^2 on [0, 1], and acos(x) / sqrt(1 - x) in x on [0, 1]. */
const ARCTANGENT = [0.99997726, -0.33262347, 0.19354346, -0.11643287, 0.05265332, -0.0117212];
const ARCCOSINE = [1.5707288, -0.2121144, 0.074261, -0.0187293];
/** The series of asin(x) / x in x^2, its last term raised to cover the rest on [0, 0.5]. */
const ARCSINE = [1, 1 / 6, 3 / 40, 0.055];

function polynomial(b: LaneBuilder, x: Value, coefficients: readonly number[]): Value {
  return coefficients.map((c) => b.float(c)).reduceRight((sum, c) => b.fadd(b.fmul(sum, x), c));
}

function copySign(b: LaneBuilder, magnitude: Value, sign: Value): Value {
  return b.ternary(LaneOp.SelectBits, b.constant(~SIGN_BIT), magnitude, sign);
}

export function exp(b: LaneBuilder, x: Value): Value {
  return b.unary(LaneOp.FExp2, b.fmul(x, b.float(Math.LOG2E)));
}

export function log(b: LaneBuilder, x: Value): Value {
  return b.fmul(b.unary(LaneOp.FLog2, x), b.float(Math.LN2));
}

export function pow(b: LaneBuilder, x: Value, y: Value): Value {
  const exponent = b.isConstant(y) ? toFloat(b.code.immediate(y)) : undefined;
  if (exponent === 0) return b.float(1);
  if (exponent === 1) return x;
  if (exponent === 0.5) return b.unary(LaneOp.FSqrt, x);
  if (exponent === 2 || exponent === 3 || exponent === 4) {
    const square = b.fmul(x, x);
    return exponent === 2 ? square : b.fmul(square, exponent === 3 ? x : square);
  }
  return b.unary(LaneOp.FExp2, b.fmul(b.unary(LaneOp.FLog2, x), y));
}

export function tan(b: LaneBuilder, x: Value): Value {
  return b.fdiv(b.unary(LaneOp.FSin, x), b.unary(LaneOp.FCos, x));
}

function acosOfMagnitude(b: LaneBuilder, x: Value): Value {
  const magnitude = b.fabs(x);
  return b.fmul(b.unary(LaneOp.FSqrt, b.fsub(b.float(1), magnitude)), polynomial(b, magnitude, ARCCOSINE));
}

export function acos(b: LaneBuilder, x: Value): Value {
  const angle = acosOfMagnitude(b, x);
  return b.select(b.binary(LaneOp.FLt, x, b.float(0)), b.fsub(b.float(Math.PI), angle), angle);
}

export function asin(b: LaneBuilder, x: Value): Value {
  const near = b.fmul(x, polynomial(b, b.fmul(x, x), ARCSINE));
  const far = copySign(b, b.fsub(b.float(Math.PI / 2), acosOfMagnitude(b, x)), x);
  return b.select(b.binary(LaneOp.FLt, b.fabs(x), b.float(0.5)), near, far);
}

export function atan2(b: LaneBuilder, y: Value, x: Value): Value {
  const rise = b.fabs(y);
  const run = b.fabs(x);
  const larger = b.binary(LaneOp.FMax, rise, run);
  // Saturating turns the NaN of 0 / 0 into 0.
  const ratio = b.unary(LaneOp.FSaturate, b.fdiv(b.binary(LaneOp.FMin, rise, run), larger));
  const octant = b.fmul(ratio, polynomial(b, b.fmul(ratio, ratio), ARCTANGENT));
  const quadrant = b.select(b.binary(LaneOp.FLt, run, rise), b.fsub(b.float(Math.PI / 2), octant), octant);
  const half = b.select(b.binary(LaneOp.FLt, x, b.float(0)), b.fsub(b.float(Math.PI), quadrant), quadrant);
  return copySign(b, half, y);
}

export function sinh(b: LaneBuilder, x: Value): Value {
  return b.fmul(b.fsub(exp(b, x), exp(b, b.fneg(x))), b.float(0.5));
}

export function cosh(b: LaneBuilder, x: Value): Value {
  return b.fmul(b.fadd(exp(b, x), exp(b, b.fneg(x))), b.float(0.5));
}

export function tanh(b: LaneBuilder, x: Value): Value {
  // With the exponent never positive, nothing overflows.
  const decay = exp(b, b.fmul(b.fabs(x), b.float(-2)));
  return copySign(b, b.fdiv(b.fsub(b.float(1), decay), b.fadd(b.float(1), decay)), x);
}

export function asinh(b: LaneBuilder, x: Value): Value {
  const root = b.unary(LaneOp.FSqrt, b.fadd(b.fmul(x, x), b.float(1)));
  return copySign(b, log(b, b.fadd(b.fabs(x), root)), x);
}

export function acosh(b: LaneBuilder, x: Value): Value {
  return log(b, b.fadd(x, b.unary(LaneOp.FSqrt, b.fsub(b.fmul(x, x), b.float(1)))));
}

export function atanh(b: LaneBuilder, x: Value): Value {
  return b.fmul(log(b, b.fdiv(b.fadd(b.float(1), x), b.fsub(b.float(1), x))), b.float(0.5));
}
