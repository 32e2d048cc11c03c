/**
 * Metal's precise exponentials and logarithms of 32-bit floats. SPIR-V's own allow thousands of ulps where Metal
 * allows four, and leave the edges undefined. These need each rounding kept, and no fused operation. A denormal
 * operand counts as zero, as Metal allows.
 */
import { Glsl } from "../../spirv/enums.generated.ts";
import type { Num } from "../num.ts";

const MIN_NORMAL = 2 ** -126;

/** A constant as a head of 12 bits, whose products with small integers are exact, and the rest. */
function split(value: number): [head: number, tail: number] {
  const unit = 2 ** (Math.floor(Math.log2(value)) - 11);
  const head = Math.floor(value / unit) * unit;
  return [head, value - head];
}

/** The upper 12 bits of the significand. The product of two heads is exact. */
function head(x: Num): Num {
  return x.bits().and(0xfffff000).asFloat();
}

export function withSignOf(magnitude: Num, sign: Num): Num {
  return magnitude.llvm("copysign", sign);
}

export function signBit(x: Num): Num {
  return x.bits().lt(0, true);
}

/** x times two to the signed integer `n`, which is within 252 of zero. */
function scale(x: Num, n: Num): Num {
  const half = n.shr(1, true);
  const power = (exponent: Num): Num => exponent.add(127).shl(23).asFloat();
  return x.mul(power(half)).mul(power(n.sub(half)));
}

/** e^r - 1, for r within ln(2) / 2 of zero. */
function smallExpm1(r: Num): Num {
  return r.add(r.mul(r).mul(r.polynomial([1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720, 1 / 5040, 1 / 40320])));
}

/** base^x as 2^n * (1 + rest). */
function reduceExponent(x: Num, base: number): { n: Num; rest: Num } {
  const perUnit = Math.log2(base);
  const bounded = x.clamp(-160 / perUnit, 160 / perUnit);
  const n = bounded.mul(perUnit).glsl(Glsl.RoundEven);
  const [high, low] = split(1 / perUnit);
  const r = bounded.sub(n.mul(high)).sub(n.mul(low));
  return { n: n.toInt(true), rest: smallExpm1(base === Math.E ? r : r.mul(Math.log(base))) };
}

/** base^x * 2^shift. */
export function exponential(x: Num, base: number, shift = 0): Num {
  const { n, rest } = reduceExponent(x, base);
  return scale(rest.add(1), n.add(shift)).unless(x.isNan(), x);
}

export function expm1(x: Num): Num {
  const { n, rest } = reduceExponent(x, Math.E);
  const near = scale(rest, n).add(scale(x.like(1), n).sub(1));
  return near.unless(x.gt(20), scale(rest.add(1), n)).unless(x.isNan().or(x.eq(0)), x);
}

/** x as 2^exponent * significand, with the significand between the roots of 1/2 and 2. */
function reduceLogarithm(x: Num): { exponent: Num; significand: Num } {
  const exponent = x.bits().sub(0x3f3504f3).shr(23, true);
  return { exponent: exponent.toFloat(true), significand: x.bits().sub(exponent.shl(23)).asFloat() };
}

/** atanh(s) / s - 1. The logarithm of m is twice the atanh of (m - 1) / (m + 1). */
function atanhExcess(s: Num): Num {
  const square = s.mul(s);
  return square.mul(square.polynomial([1 / 3, 1 / 5, 1 / 7, 1 / 9, 1 / 11]));
}

function withLogarithmEdges(result: Num, x: Num): Num {
  return result
    .unless(x.isNan().or(x.isInf()), x)
    .unless(x.lt(0), Number.NaN)
    .unless(x.abs().lt(MIN_NORMAL), -Infinity);
}

export function logarithm(x: Num, base: number): Num {
  const { exponent, significand } = reduceLogarithm(x);
  const f = significand.sub(1);
  const s = f.div(f.add(2));
  // 2s is f - sf, which keeps the division's error out of the leading term.
  const natural = f.sub(s.mul(f.sub(atanhExcess(s).mul(2))));
  const [high, low] = split(1 / Math.log2(base));
  const fraction = base === Math.E ? natural : natural.mul(1 / Math.log(base));
  return withLogarithmEdges(exponent.mul(high).add(fraction.add(exponent.mul(low))), x);
}

export function log1p(x: Num): Num {
  const sum = x.add(1);
  const lost = x.sub(sum.sub(1)).div(sum);
  return logarithm(sum, Math.E)
    .add(x.like(0).unless(sum.gt(0).and(sum.lt(2 ** 24)), lost))
    .unless(x.eq(0), x);
}

/** x^y for x from zero up. The logarithm is carried as a head and a tail, since y magnifies its error. */
export function powr(x: Num, y: Num): Num {
  const { exponent, significand } = reduceLogarithm(x);
  const f = significand.sub(1);
  const divisor = significand.add(1);
  const s = f.div(divisor);
  const sHead = head(s);
  const divisorHead = head(divisor);
  const sTail = f
    .sub(sHead.mul(divisorHead))
    .sub(sHead.mul(significand.sub(divisorHead.sub(1))))
    .div(divisor);
  const [high, low] = split(2 * Math.LOG2E);
  const large = sHead.mul(high);
  const small = sHead.mul(low).add(sTail.add(s.mul(atanhExcess(s))).mul(2 * Math.LOG2E));
  const log = exponent.add(large.add(small));
  const logHead = head(log);
  const logTail = small.sub(logHead.sub(exponent).sub(large));
  const estimate = y.mul(withLogarithmEdges(log, x));
  const n = estimate.clamp(-200, 200).glsl(Glsl.RoundEven);
  const yHead = head(y);
  const r = yHead
    .mul(logHead)
    .sub(n)
    .add(y.sub(yHead).mul(logHead).add(y.mul(logTail)));
  const significant = smallExpm1(r.like(0).unless(estimate.abs().lt(200), r).mul(Math.LN2)).add(1);
  return scale(significant, n.toInt(true)).unless(estimate.isNan(), estimate);
}

/** Gives a power of |x| the sign and the special cases that C has for x^y. */
export function withPowerEdges(magnitude: Num, x: Num, y: Num): Num {
  const isWhole = y.glsl(Glsl.Trunc).eq(y);
  const isOdd = isWhole.and(y.mul(0.5).glsl(Glsl.Trunc).mul(2).ne(y));
  const isOne = y.eq(0).or(x.eq(1)).or(x.eq(-1).and(y.isInf()));
  return magnitude
    .unless(signBit(x).and(isOdd), magnitude.neg())
    .unless(x.lt(0).and(x.isInf().or(isWhole).not()), Number.NaN)
    .unless(isOne, 1);
}

export function sinh(x: Num): Num {
  const size = x.abs();
  const grown = expm1(size);
  const near = grown.add(grown.div(grown.add(1))).mul(0.5);
  return withSignOf(near.unless(size.gt(20), exponential(size, Math.E, -1)), x);
}

export function cosh(x: Num): Num {
  const half = exponential(x.abs(), Math.E, -1);
  return half.add(half.min(2 ** 64).into(0.25));
}

export function tanh(x: Num): Num {
  const grown = expm1(x.abs().min(10).mul(2));
  return withSignOf(grown.div(grown.add(2)).unless(x.abs().gt(9.1), 1), x).unless(x.isNan(), x);
}

/** Past this, x + sqrt(x^2 + 1) and x + sqrt(x^2 - 1) both round to 2x. */
const LARGE = 2 ** 13;

function logOfTwiceOr(x: Num, excess: Num): Num {
  const isLarge = x.gt(LARGE);
  return log1p(excess.unless(isLarge, x.sub(1))).add(x.like(0).unless(isLarge, Math.LN2));
}

export function asinh(x: Num): Num {
  const size = x.abs();
  const square = size.mul(size);
  return withSignOf(logOfTwiceOr(size, size.add(square.div(square.add(1).glsl(Glsl.Sqrt).add(1)))), x);
}

export function acosh(x: Num): Num {
  const excess = x.sub(1);
  return logOfTwiceOr(x, excess.add(excess.mul(x.add(1)).glsl(Glsl.Sqrt))).unless(x.lt(1), Number.NaN);
}

export function atanh(x: Num): Num {
  const size = x.abs();
  const twice = size.mul(2);
  const rest = size.from(1);
  const excess = twice.div(rest).unless(size.lt(0.5), twice.add(twice.mul(size).div(rest)));
  return withSignOf(log1p(excess).mul(0.5).unless(size.eq(1), Infinity), x).unless(size.gt(1), Number.NaN);
}
