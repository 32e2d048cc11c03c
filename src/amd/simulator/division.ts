// The helpers of a correctly rounded division. They move operands away from the ends of the exponent range, and back.
import { toFloat } from "../../semantics/bits.ts";
import { binaryExponent, fusedMultiplyAdd32, fusedMultiplyAdd64, SMALLEST_NORMAL_32 } from "../../semantics/float.ts";

export interface DivisionRange {
  smallestNormal: number;
  /** The difference of exponents from which a quotient counts as huge. */
  hugeGap: number;
  /** A numerator under this would lose bits in the remainder. */
  tinyNumerator: number;
  scale: number;
  fma(a: number, b: number, c: number): number;
}

export const SINGLE_DIVISION: DivisionRange = {
  smallestNormal: SMALLEST_NORMAL_32,
  hugeGap: 96,
  tinyNumerator: 2 ** -103,
  scale: 2 ** 64,
  fma: (a, b, c) => toFloat(fusedMultiplyAdd32(a, b, c)),
};

export const DOUBLE_DIVISION: DivisionRange = {
  smallestNormal: 2 ** -1022,
  hugeGap: 768,
  tinyNumerator: 2 ** -969,
  scale: 2 ** 128,
  fma: fusedMultiplyAdd64,
};

/** Scales `value`, which is one of the other two, and tells whether the quotient changes by it. */
export function divisionScale(
  range: DivisionRange,
  value: number,
  denominator: number,
  numerator: number,
): [number, boolean] {
  const { smallestNormal, scale } = range;
  if (numerator === 0 || denominator === 0) return [Number.NaN, false];
  if (binaryExponent(numerator) - binaryExponent(denominator) >= range.hugeGap) {
    return [value === denominator ? value * scale : value, true];
  }
  if (Math.abs(denominator) < smallestNormal) return [value * scale, false];
  const hasTinyReciprocal = Math.abs(1 / denominator) < smallestNormal;
  const hasTinyQuotient = Math.abs(numerator / denominator) < smallestNormal;
  if (hasTinyReciprocal && hasTinyQuotient) return [value === denominator ? value / scale : value, true];
  if (hasTinyReciprocal) return [value / scale, false];
  if (hasTinyQuotient) return [value === numerator ? value * scale : value, true];
  return [Math.abs(numerator) < range.tinyNumerator ? value * scale : value, false];
}

/** The last refinement of the quotient `c`. Its size shows which way it was scaled. */
export function divisionFma(range: DivisionRange, a: number, b: number, c: number, isRescaled: boolean): number {
  const quotient = range.fma(a, b, c);
  if (!isRescaled) return quotient;
  return Math.abs(c) >= 1 ? quotient * range.scale : quotient / range.scale;
}
