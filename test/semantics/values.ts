// Inputs that lean toward the edges, and exact arithmetic to compare with.
import fc from "fast-check";
import { floatBits, toFloat } from "../../src/semantics/bits.ts";

const nearPowerOfTwo = fc
  .tuple(fc.nat(32), fc.integer({ min: -2, max: 2 }), fc.constantFrom(1, -1))
  .map(([power, offset, sign]) => (sign * 2 ** power + offset) | 0);

export const words = fc.oneof(fc.noBias(fc.integer()), fc.integer({ min: -3, max: 66 }), nearPowerOfTwo);

const special = fc.constantFrom(0, -0, 1, -1, 0.5, -0.5, 2, Infinity, -Infinity, NaN);
const quarters = fc.integer({ min: -40, max: 40 }).map((n) => n / 4);

export const floats = fc.oneof(special, quarters, fc.float(), words.map(toFloat), words.map(Math.fround));
export const floatWords = floats.map(floatBits);
export const doubles = fc.oneof(
  floats,
  fc.double(),
  fc.tuple(fc.noBias(fc.maxSafeInteger()), fc.integer({ min: -56, max: 2 })).map(([n, power]) => n * 2 ** power),
);

/** Numbers are counted in units of 2 ** -SCALE, which makes whole numbers even of the products of doubles. */
export const SCALE = 2200n;

export function exact(value: number): bigint {
  let shift = SCALE;
  let whole = value;
  for (; !Number.isInteger(whole); whole *= 2) shift--;
  return BigInt(whole) << shift;
}

export interface FloatFormat {
  precision: number;
  /** The least positive number is 2 ** this. */
  leastExponent: number;
  greatest: number;
}

export const HALF: FloatFormat = { precision: 11, leastExponent: -24, greatest: 65504 };
export const SINGLE: FloatFormat = { precision: 24, leastExponent: -149, greatest: toFloat(0x7f7fffff) };
export const DOUBLE: FloatFormat = { precision: 53, leastExponent: -1074, greatest: Number.MAX_VALUE };

/** To the nearest, ties to even, or toward zero. */
export function rounded(units: bigint, format: FloatFormat, towardZero = false): number {
  if (units < 0n) return -rounded(-units, format, towardZero);
  const exponent = Math.max(units.toString(2).length - Number(SCALE) - format.precision, format.leastExponent);
  const shift = BigInt(exponent) + SCALE;
  const nudge = towardZero ? 0n : (1n << (shift - 1n)) - 1n + ((units >> shift) & 1n);
  const value = Number((units + nudge) >> shift) * 2 ** exponent;
  return value <= format.greatest ? value : towardZero ? format.greatest : Infinity;
}
