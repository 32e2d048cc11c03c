// Values travel as bits between operations, since a trip through a JS number changes a signalling NaN.
// A 32-bit value is a signed int32; a 64-bit value is an unsigned bigint.

const scratch = new ArrayBuffer(8);
const asInt32 = new Int32Array(scratch);
const asFloat32 = new Float32Array(scratch);
const asFloat64 = new Float64Array(scratch);
const asUint64 = new BigUint64Array(scratch);

export const SIGN_BIT = -0x80000000;

export function toFloat(bits: number): number {
  asInt32[0] = bits;
  return asFloat32[0];
}

/** Rounds to the nearest 32-bit float. */
export function floatBits(value: number): number {
  asFloat32[0] = value;
  return asInt32[0];
}

export function toDouble(bits: bigint): number {
  asUint64[0] = bits;
  return asFloat64[0];
}

export function doubleBits(value: number): bigint {
  asFloat64[0] = value;
  return asUint64[0];
}

export function joinWords(low: number, high: number): bigint {
  return (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
}

export function lowWord(value: bigint): number {
  return Number(BigInt.asIntN(32, value));
}

export function highWord(value: bigint): number {
  return Number(BigInt.asIntN(32, value >> 32n));
}

export function roundEven(value: number): number {
  const nearest = Math.round(value);
  const isOddTie = nearest - value === 0.5 && nearest % 2 !== 0;
  return isOddTie ? nearest - 1 : nearest;
}

/** The value of the half float in the low 16 bits. */
export function toHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  let magnitude: number;
  if (exponent === 31) magnitude = fraction ? Number.NaN : Number.POSITIVE_INFINITY;
  else if (exponent === 0) magnitude = fraction * 2 ** -24;
  else magnitude = (1024 + fraction) * 2 ** (exponent - 25);
  return bits & 0x8000 ? -magnitude : magnitude;
}

/** Rounds to a half float: to the nearest, ties to even, or toward zero. */
export function halfBits(value: number, towardZero = false): number {
  if (Number.isNaN(value)) return 0x7e00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const magnitude = Math.abs(value);
  if (magnitude === Number.POSITIVE_INFINITY) return sign | 0x7c00;
  asFloat64[0] = magnitude;
  const exponent = Math.max((asInt32[1] >> 20) - 1023, -14);
  const scaled = magnitude * 2 ** (10 - exponent);
  // A significand that rounds up to 2048 carries into the exponent by itself.
  const bits = ((exponent + 14) << 10) + (towardZero ? Math.trunc(scaled) : roundEven(scaled));
  return sign | Math.min(bits, towardZero ? 0x7bff : 0x7c00);
}
