// Integer operations on int32 bits. Where SPIR-V leaves a result undefined, it is what AMD hardware gives.

export function mulHighUnsigned(a: number, b: number): number {
  const aLow = a & 0xffff;
  const aHigh = a >>> 16;
  const bLow = b & 0xffff;
  const bHigh = b >>> 16;
  const middle = aHigh * bLow + aLow * bHigh + ((aLow * bLow) >>> 16);
  return (aHigh * bHigh + Math.floor(middle / 0x10000)) | 0;
}

export function mulHighSigned(a: number, b: number): number {
  return (mulHighUnsigned(a, b) - (a < 0 ? b : 0) - (b < 0 ? a : 0)) | 0;
}

export function divideUnsigned(a: number, b: number): number {
  return b === 0 ? -1 : ((a >>> 0) / (b >>> 0)) | 0;
}

export function remainderUnsigned(a: number, b: number): number {
  return b === 0 ? a : ((a >>> 0) % (b >>> 0)) | 0;
}

export function minUnsigned(a: number, b: number): number {
  return a >>> 0 < b >>> 0 ? a : b;
}

export function maxUnsigned(a: number, b: number): number {
  return a >>> 0 > b >>> 0 ? a : b;
}

export function countBits(a: number): number {
  const pairs = a - ((a >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

export function reverseBits(a: number): number {
  let reversed = 0;
  for (let bit = 0; bit < 32; bit++) reversed = (reversed << 1) | ((a >>> bit) & 1);
  return reversed;
}

/** -1 for zero. */
export function trailingZeros(a: number): number {
  return 31 - Math.clz32(a & -a);
}

/** -1 for zero. */
export function leadingZeros(a: number): number {
  return a === 0 ? -1 : Math.clz32(a);
}

/** Reads five bits each of `offset` and `count`. */
export function extractUnsigned(a: number, offset: number, count: number): number {
  return (a >>> offset) & ~(-1 << count);
}

/** Reads five bits each of `offset` and `count`. */
export function extractSigned(a: number, offset: number, count: number): number {
  return (count & 31) === 0 ? 0 : ((a >> offset) << -count) >> -count;
}

/** Takes the bits of `a` where `mask` is set, and of `b` elsewhere. */
export function selectBits(mask: number, a: number, b: number): number {
  return (mask & a) | (~mask & b);
}

export function alignUp(value: number, alignment: number): number {
  return Math.ceil(value / alignment) * alignment;
}

export function signed16(a: number): number {
  return (a << 16) >> 16;
}

export function signed24(a: number): number {
  return (a << 8) >> 8;
}

export function unsigned24(a: number): number {
  return a & 0xffffff;
}
