// Floating-point operations that JS lacks or defines otherwise than a GPU. They take and give numbers.
import { doubleBits, floatBits, toDouble } from "./bits.ts";

/** Ignores one NaN, and orders -0 below +0. */
export function minNumber(a: number, b: number): number {
  if (Number.isNaN(a)) return b;
  return Number.isNaN(b) ? a : Math.min(a, b);
}

export function maxNumber(a: number, b: number): number {
  return -minNumber(-a, -b);
}

/** Clamps to [0, 1]; NaN gives 0. */
export function saturate(a: number): number {
  return a > 0 ? Math.min(a, 1) : 0;
}

/** Stays below 1 in 32 bits, where a tiny negative input would round up to it. */
export function fraction32(a: number): number {
  return Math.min(a - Math.floor(a), 1 - 2 ** -24);
}

/** Truncates and saturates; NaN gives 0. */
export function toInt32(a: number): number {
  return Math.max(-0x80000000, Math.min(0x7fffffff, a)) | 0;
}

/** Truncates and saturates; NaN gives 0. Returns int32 bits. */
export function toUint32(a: number): number {
  return Math.max(0, Math.min(0xffffffff, a)) | 0;
}

/** `a * 2 ** exponent`, rounded once. */
export function scaleByPowerOfTwo(a: number, exponent: number): number {
  if (a === 0 || !Number.isFinite(a)) return a;
  const total = binaryExponent(a) + exponent;
  if (total < -1074) return a * 0;
  return total > 0 ? significand(a) * 2 * 2 ** (total - 1) : significand(a) * 2 ** total;
}

/** The exponent of C's `frexp`; 0 for zero, infinity and NaN. */
export function binaryExponent(a: number): number {
  if (a === 0 || !Number.isFinite(a)) return 0;
  const biased = Number((doubleBits(a) >> 52n) & 0x7ffn);
  return biased === 0 ? binaryExponent(a * 2 ** 64) - 64 : biased - 1022;
}

/** The significand of C's `frexp`, of magnitude in [0.5, 1); zero, infinity and NaN pass through. */
export function significand(a: number): number {
  const exponent = binaryExponent(a);
  const half = exponent >> 1;
  return a * 2 ** -half * 2 ** (half - exponent);
}

/** `a * b + c` on 32-bit floats, rounded once. Returns bits. */
export function fusedMultiplyAdd32(a: number, b: number, c: number): number {
  const product = a * b;
  const sum = product + c;
  const fromC = sum - product;
  const error = product - (sum - fromC) + (c - fromC);
  if (error === 0 || !Number.isFinite(sum)) return floatBits(sum);
  // Rounding the double to odd keeps the second rounding from seeing a false tie.
  const bits = doubleBits(sum);
  if (bits & 1n) return floatBits(sum);
  return floatBits(toDouble(error > 0 === sum > 0 ? bits + 1n : bits - 1n));
}

/** `a * b + c` on doubles, rounded once. */
export function fusedMultiplyAdd64(a: number, b: number, c: number): number {
  if (a === 0 || b === 0 || !Number.isFinite(a) || !Number.isFinite(b)) return a * b + c;
  if (!Number.isFinite(c)) return c;
  const productScale = binaryExponent(a) + binaryExponent(b) - 106;
  const addendScale = binaryExponent(c) - 53;
  const scale = Math.min(productScale, addendScale);
  const product = (integerSignificand(a) * integerSignificand(b)) << BigInt(productScale - scale);
  const sum = product + (integerSignificand(c) << BigInt(addendScale - scale));
  return sum < 0n ? -roundScaled(-sum, scale) : roundScaled(sum, scale);
}

function integerSignificand(a: number): bigint {
  return BigInt(significand(a) * 2 ** 53);
}

/** The double nearest to `magnitude * 2 ** scale`. */
function roundScaled(magnitude: bigint, scale: number): number {
  const dropped = Math.max(magnitude.toString(2).length - 53, -1074 - scale, 0);
  const unit = 1n << BigInt(dropped);
  const twiceRest = (magnitude % unit) * 2n;
  const kept = magnitude / unit;
  const roundsUp = twiceRest > unit || (twiceRest === unit && (kept & 1n) === 1n);
  return scaleByPowerOfTwo(Number(roundsUp ? kept + 1n : kept), scale + dropped);
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

export const SMALLEST_NORMAL_32 = 2 ** -126;

/** Gives a zero of the same sign for a magnitude under `smallest`. */
export function flush(value: number, smallest: number): number {
  return Math.abs(value) < smallest ? value * 0 : value;
}
