// Metal's precise trigonometric functions of 32-bit floats, for operands of any size. They need each rounding kept.
import { Glsl } from "../../spirv/enums.generated.ts";
import type { Num } from "../num.ts";
import { signBit, withSignOf } from "./exponential.ts";
import { mulHigh } from "./integers.ts";

/** The bits of 2 / pi, after one word of zeros. */
const TWO_OVER_PI = [0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab];

/** A number of right angles, of which the last two bits count, and a rest of at most half of one, in radians. */
export interface Angle {
  quadrant: Num;
  rest: Num;
}

/** Multiplies the significand by the 96 bits of 2 / pi that matter at its exponent. Earlier bits give whole turns. */
export function fromRadians(x: Num): Angle {
  const bits = x.abs().bits();
  const significand = bits.and(0x7fffff).or(0x800000);
  const position = bits.shr(23).max(120).sub(120);
  const index = position.shr(5);
  const shift = position.and(31);
  const tests = [1, 2, 3, 4].map((value) => index.eq(value));
  const words = [0, 1, 2, 3].map((word) =>
    tests.reduce((chosen, test, n) => chosen.unless(test, TWO_OVER_PI[word + n + 1]), bits.like(TWO_OVER_PI[word])),
  );
  const [first, second, third] = [0, 1, 2].map((n) => words[n].shl(shift).or(words[n + 1].shr(1).shr(shift.from(31))));
  const middle = significand.mul(second);
  const low = middle.add(mulHigh(significand, third, false));
  const high = significand
    .mul(first)
    .add(mulHigh(significand, second, false))
    .add(low.lt(middle).resize(32));
  const quadrant = high.add(1 << 29).shr(30);
  const upper = high.sub(quadrant.shl(30)).add(low.shr(31));
  const rest = upper
    .toFloat(true)
    .add(low.toFloat(true).mul(2 ** -32))
    .mul(Math.PI * 2 ** -31);
  const isSmall = x.abs().lt(Math.PI / 4);
  const isNegative = signBit(x);
  return {
    quadrant: quadrant.unless(isNegative, quadrant.neg()).unless(isSmall, 0),
    rest: rest.unless(isNegative, rest.neg()).unless(isSmall, x).unless(bits.gt(0x7f7fffff), Number.NaN),
  };
}

export function fromHalfTurns(x: Num): Angle {
  const withinTurn = x.sub(x.mul(0.5).glsl(Glsl.Trunc).mul(2));
  const quadrant = withinTurn.mul(2).glsl(Glsl.RoundEven);
  return { quadrant: quadrant.toInt(true), rest: withinTurn.sub(quadrant.mul(0.5)).mul(Math.PI) };
}

function smallSineAndCosine(r: Num): [sine: Num, cosine: Num] {
  const square = r.mul(r);
  const sine = r.add(r.mul(square).mul(square.polynomial([-1 / 6, 1 / 120, -1 / 5040, 1 / 362880])));
  return [sine.unless(r.eq(0), r), square.polynomial([1, -1 / 2, 1 / 24, -1 / 720, 1 / 40320, -1 / 3628800])];
}

export function sine({ quadrant, rest }: Angle): Num {
  const [near, far] = smallSineAndCosine(rest);
  const size = near.unless(quadrant.and(1).ne(0), far);
  return size.unless(quadrant.and(2).ne(0), size.from(0));
}

export function cosine({ quadrant, rest }: Angle): Num {
  return sine({ quadrant: quadrant.add(1), rest });
}

export function tangent({ quadrant, rest }: Angle): Num {
  const [near, far] = smallSineAndCosine(rest);
  const isOdd = quadrant.and(1).ne(0);
  return near.unless(isOdd, far).div(far.unless(isOdd, near.neg()));
}

function series(count: number, term: (n: number) => number): number[] {
  return Array.from({ length: count }, (_, index) => term(index + 1));
}

/** For |x| up to 1/2, and beyond that for the sine of half the complement. */
function reducedArcsine(x: Num): { angle: Num; isLarge: Num } {
  const central = (n: number): number =>
    series(n, (k) => (2 * k - 1) / (2 * k)).reduce((product, ratio) => product * ratio);
  const size = x.abs();
  const isLarge = size.gt(0.5);
  const square = size.mul(size).unless(isLarge, size.from(1).mul(0.5));
  const root = size.unless(isLarge, square.glsl(Glsl.Sqrt));
  return {
    angle: root.add(root.mul(square).mul(square.polynomial(series(10, (n) => central(n) / (2 * n + 1))))),
    isLarge,
  };
}

export function asin(x: Num): Num {
  const { angle, isLarge } = reducedArcsine(x);
  return withSignOf(angle.unless(isLarge, angle.mul(2).from(Math.PI / 2)), x);
}

export function acos(x: Num): Num {
  const { angle, isLarge } = reducedArcsine(x);
  const twice = angle.mul(2);
  return withSignOf(angle, x)
    .from(Math.PI / 2)
    .unless(isLarge, twice.unless(x.lt(0), twice.from(Math.PI)));
}

export function atan2(y: Num, x: Num): Num {
  const rise = y.abs();
  const run = x.abs();
  // SPIR-V's division is defined only for divisors up to 2^126.
  const factor = x.like(1).unless(rise.max(run).gt(2 ** 100), 2 ** -8);
  const larger = rise.max(run).mul(factor);
  const smaller = rise.min(run).mul(factor);
  const isSteep = smaller.gt(larger.mul(Math.SQRT2 - 1));
  const isDiagonal = rise.eq(run).and(run.gt(0));
  const quotient = smaller.unless(isSteep, smaller.sub(larger)).div(larger.unless(isSteep, smaller.add(larger)));
  const ratio = quotient.unless(smaller.eq(0).or(larger.isInf()), 0);
  const square = ratio.mul(ratio);
  const near = ratio.add(ratio.mul(square).mul(square.polynomial(series(9, (n) => (-1) ** n / (2 * n + 1)))));
  const octant = near.unless(isSteep, near.add(Math.PI / 4)).unless(isDiagonal, Math.PI / 4);
  const quadrant = octant.unless(run.lt(rise), octant.from(Math.PI / 2));
  return withSignOf(quadrant.unless(signBit(x), quadrant.from(Math.PI)), y).unless(x.isNan().or(y.isNan()), Number.NaN);
}
