// Texels to and from what shaders see: red to alpha as the bits of 32-bit floats, or of integers for an integer format.
// A 64-bit channel takes two words, the low one first, so such formats need room for up to eight.
import { type Format, isIntegerFormat } from "../pipeline/formats.ts";
import { floatBits, halfBits, roundEven, toFloat, toHalf } from "../semantics/bits.ts";
import { binaryExponent, clamp, saturate } from "../semantics/float.ts";

const FLOAT_ONE = 0x3f800000;
const SHARED_EXPONENT_BIAS = 24;
const SHARED_EXPONENT_SHIFT = 27;

/** The bits that an absent alpha reads as. */
export function oneBits(format: Format): number {
  return isIntegerFormat(format) ? 1 : FLOAT_ONE;
}

/** The same layout without the sRGB curve, for moving stored values as they are. */
export function storedValues(format: Format): Format {
  return format.kind === "srgb" ? { ...format, kind: "unorm" } : format;
}

/** Components that the format lacks read as 0, 0, 0, 1. */
export function decodeTexel(format: Format, data: DataView, offset: number, out: Int32Array): void {
  const { widths, components } = format;
  out[0] = 0;
  out[1] = 0;
  out[2] = 0;
  out[3] = oneBits(format);
  if (widths[0] === 64) {
    out[3] = 0;
    for (let word = 0; word < widths.length * 2; word++) out[word] = data.getInt32(offset + word * 4, true);
    return;
  }
  let bit = 0;
  for (let channel = 0; channel < widths.length; channel++) {
    const width = widths[channel];
    const field = readField(format, data, offset, bit, width);
    out[components[channel]] = format.sharedExponent
      ? floatBits(field * 2 ** ((data.getInt32(offset, true) >>> SHARED_EXPONENT_SHIFT) - SHARED_EXPONENT_BIAS))
      : decodeChannel(format, field, width, components[channel]);
    bit += width;
  }
}

/** Floats are rounded to the nearest value that the format holds. Integers too wide for it are clamped. */
export function encodeTexel(format: Format, data: DataView, offset: number, texel: Int32Array): void {
  const { widths, components } = format;
  if (widths[0] === 64) {
    for (let word = 0; word < widths.length * 2; word++) data.setInt32(offset + word * 4, texel[word], true);
    return;
  }
  if (format.sharedExponent) {
    data.setInt32(offset, encodeSharedExponent(texel), true);
    return;
  }
  let packed = 0;
  let bit = 0;
  for (let channel = 0; channel < widths.length; channel++) {
    const width = widths[channel];
    const field = encodeChannel(format, texel[components[channel]], width, components[channel]);
    if (isPacked(format)) packed |= (field & ~(-1 << width)) << bit;
    else writeBytes(data, offset + (bit >> 3), width >> 3, field);
    bit += width;
  }
  if (isPacked(format)) writeBytes(data, offset, format.bytes, packed);
}

/** Whether channels share bytes, so that the texel is read as one integer. */
function isPacked(format: Format): boolean {
  const width = format.widths[0];
  return width !== 8 && width !== 16 && width !== 32;
}

function readField(format: Format, data: DataView, offset: number, bit: number, width: number): number {
  if (isPacked(format)) return (readBytes(data, offset, format.bytes) >>> bit) & ~(-1 << width);
  return readBytes(data, offset + (bit >> 3), width >> 3);
}

/** An unsigned integer of 1 or 2 bytes, or the bits of one of 4. */
export function readBytes(data: DataView, offset: number, count: number): number {
  if (count === 4) return data.getInt32(offset, true);
  return count === 1 ? data.getUint8(offset) : data.getUint16(offset, true);
}

export function writeBytes(data: DataView, offset: number, count: number, value: number): void {
  if (count === 4) data.setInt32(offset, value, true);
  else if (count === 1) data.setUint8(offset, value);
  else data.setUint16(offset, value, true);
}

function decodeChannel(format: Format, field: number, width: number, component: number): number {
  const largest = -1 >>> (32 - width);
  const signed = (field << (32 - width)) >> (32 - width);
  switch (format.kind) {
    case "unorm":
      return floatBits((field >>> 0) / largest);
    case "srgb":
      return floatBits(component === 3 ? field / largest : srgbToLinear(field / largest));
    case "snorm":
      return floatBits(Math.max(signed / (largest >>> 1), -1));
    case "uscaled":
      return floatBits(field >>> 0);
    case "sscaled":
      return floatBits(signed);
    case "uint":
      return field;
    case "sint":
      return signed;
    default:
      // The 10- and 11-bit floats are halves without a sign and with fewer fraction bits.
      return width === 32 ? field : floatBits(toHalf(width === 16 ? field : field << (15 - width)));
  }
}

function encodeChannel(format: Format, bits: number, width: number, component: number): number {
  const largest = -1 >>> (32 - width);
  const largestSigned = largest >>> 1;
  const value = toFloat(bits);
  switch (format.kind) {
    case "unorm":
      return roundEven(saturate(value) * largest);
    case "srgb":
      return roundEven((component === 3 ? saturate(value) : linearToSrgb(saturate(value))) * largest);
    case "snorm":
      return roundEven(clamp(value, -1, 1) * largestSigned) | 0;
    case "uscaled":
      return clamp(value, 0, largest) | 0;
    case "sscaled":
      return clamp(value, -largestSigned - 1, largestSigned) | 0;
    case "uint":
      return Math.min(bits >>> 0, largest) | 0;
    case "sint":
      return clamp(bits, -largestSigned - 1, largestSigned);
    default:
      if (width === 32) return bits;
      return width === 16 ? halfBits(value) : halfBits(Math.max(value, 0), true) >> (15 - width);
  }
}

function encodeSharedExponent(texel: Int32Array): number {
  const channels = [0, 1, 2].map((component) => clamp(toFloat(texel[component]), 0, 511 * 2 ** 7) || 0);
  const largest = Math.max(...channels);
  let exponent = largest === 0 ? 0 : Math.max(binaryExponent(largest) + 15, 0);
  if (Math.round(largest * 2 ** (SHARED_EXPONENT_BIAS - exponent)) === 512) exponent++;
  const [red, green, blue] = channels.map((value) => Math.round(value * 2 ** (SHARED_EXPONENT_BIAS - exponent)));
  return red | (green << 9) | (blue << 18) | (exponent << SHARED_EXPONENT_SHIFT);
}

function srgbToLinear(value: number): number {
  return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
}

function linearToSrgb(value: number): number {
  return value <= 0.0031308 ? value * 12.92 : 1.055 * value ** (1 / 2.4) - 0.055;
}

/** Fills `bytes` with copies of their first `size`. */
export function repeatFirst(bytes: Uint8Array, size: number): void {
  for (let done = size; done < bytes.length; done *= 2) bytes.copyWithin(done, 0, done);
}
