/** Float literals, spelled and read as SPIRV-Tools does. Values travel as bits, so NaNs keep their payloads. */
import { FPEncoding } from "../enums.generated.ts";

export interface FloatFormat {
  readonly width: number;
  readonly fractionBits: number;
  /** As in spirv-dis's names for types. */
  readonly name: string;
  /** Whether the top exponent holds numbers too, and only its last fraction is a NaN. */
  readonly lacksInfinity?: boolean;
}

export const FLOAT32: FloatFormat = { width: 32, fractionBits: 23, name: "float" };
export const FLOAT64: FloatFormat = { width: 64, fractionBits: 52, name: "double" };
const IEEE_FORMATS: FloatFormat[] = [{ width: 16, fractionBits: 10, name: "half" }, FLOAT32, FLOAT64];
const OTHER_FORMATS: Record<number, FloatFormat> = {
  [FPEncoding.BFloat16KHR]: { width: 16, fractionBits: 7, name: "bfloat16" },
  [FPEncoding.Float8E4M3EXT]: { width: 8, fractionBits: 3, name: "fp8e4m3", lacksInfinity: true },
  [FPEncoding.Float8E5M2EXT]: { width: 8, fractionBits: 2, name: "fp8e5m2" },
};

/** The format that the OpTypeFloat at `at` declares, if it is one that we know. */
export function floatFormatAt(words: Uint32Array, at: number): FloatFormat | undefined {
  const width = words[at + 2];
  if (words[at] >>> 16 === 3) return IEEE_FORMATS.find((format) => format.width === width);
  const format: FloatFormat | undefined = OTHER_FORMATS[words[at + 3]];
  return format?.width === width ? format : undefined;
}

const scratch = new DataView(new ArrayBuffer(8));

const biasOf = (format: FloatFormat): number => 2 ** (format.width - format.fractionBits - 2) - 1;

/** Zeros and normal numbers of 32 and 64 bits are decimal, with enough digits to read back. The rest are hex. */
export function spellFloat(low: number, high: number, format: FloatFormat): string {
  if (format === FLOAT32) {
    scratch.setUint32(0, low);
    const value = scratch.getFloat32(0);
    if (value === 0 || (Number.isFinite(value) && Math.abs(value) >= 2 ** -126)) return spellDecimal(value, 9);
  } else if (format === FLOAT64) {
    scratch.setUint32(0, high);
    scratch.setUint32(4, low);
    const value = scratch.getFloat64(0);
    if (value === 0 || (Number.isFinite(value) && Math.abs(value) >= 2 ** -1022)) return spellDecimal(value, 17);
  }
  return spellHex(BigInt.asUintN(format.width, (BigInt(high) << 32n) | BigInt(low)), format);
}

/** C's `%.{precision}g`. */
function spellDecimal(value: number, precision: number): string {
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  // Small multiples of 1/16 are most constants, and have few enough digits to need no rounding.
  if (Number.isInteger(value * 16) && Math.abs(value) < 1e5) return String(value);
  const sign = value < 0 ? "-" : "";
  const [mantissa, power] = roundHalfEven(Math.abs(value), precision).split("e");
  const digits = mantissa.replace(".", "").replace(/0+$/, "");
  const exponent = Number(power);
  if (exponent < -4 || exponent >= precision) {
    const fraction = digits.length > 1 ? `.${digits.slice(1)}` : "";
    return `${sign}${digits[0]}${fraction}e${power[0]}${power.slice(1).padStart(2, "0")}`;
  }
  if (exponent < 0) return `${sign}0.${"0".repeat(-exponent - 1)}${digits}`;
  if (digits.length <= exponent + 1) return sign + digits.padEnd(exponent + 1, "0");
  return `${sign}${digits.slice(0, exponent + 1)}.${digits.slice(exponent + 1)}`;
}

/** `toExponential` rounds an exact tie upwards, and C rounds it to even. */
function roundHalfEven(value: number, precision: number): string {
  const longer = value.toExponential(precision);
  const tieAfterEven = /[02468]5e/.test(longer) && value.toExponential(100).replace(/0+e/, "e") === longer;
  return tieAfterEven ? longer.replace("5e", "e") : value.toExponential(precision - 1);
}

function spellHex(bits: bigint, format: FloatFormat): string {
  const { width, fractionBits } = format;
  const sign = bits >> BigInt(width - 1) ? "-" : "";
  const magnitude = BigInt.asUintN(width - 1, bits);
  if (magnitude === 0n) return `${sign}0x0p+0`;
  const biased = Number(magnitude >> BigInt(fractionBits));
  const binary = BigInt.asUintN(fractionBits, bits).toString(2);
  // A subnormal is shifted until its first set bit is the implicit one.
  const fraction = biased === 0 ? binary.slice(1) : binary.padStart(fractionBits, "0");
  const exponent = (biased === 0 ? binary.length - fractionBits : biased) - biasOf(format);
  const nibbles = BigInt(`0b1${fraction.padEnd(52, "0")}`)
    .toString(16)
    .slice(1)
    .replace(/0+$/, "");
  return `${sign}0x1${nibbles ? "." : ""}${nibbles}p${exponent < 0 ? "" : "+"}${exponent}`;
}

const DECIMAL = /^[+-]?(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;
const HEX = /^(-?)0[xX]([\da-fA-F]*)(?:\.([\da-fA-F]*))?[pP]([+-]?\d+)$/;

/** The bits of a short decimal as a 32-bit float, with no bigint made. Undefined for any other literal. */
export function plainFloatBits(text: string): number | undefined {
  if (!/^-?\d{1,20}(\.\d{1,20})?$/.test(text)) return undefined;
  scratch.setFloat32(0, nearestFloat32(text));
  return scratch.getInt32(0);
}

/**
 * The bits of a literal, or undefined if it is malformed or too large. A decimal rounds to the nearest 32- or 64-bit
 * value. Hex digits that do not fit are cut off, as are the bits of a decimal that a narrower format lacks.
 */
export function parseFloatBits(text: string, format: FloatFormat): bigint | undefined {
  if (!DECIMAL.test(text)) {
    const [, sign, whole, fraction = "", power] = HEX.exec(text) ?? [];
    if (power === undefined || whole + fraction === "") return undefined;
    return pack(sign === "-", BigInt(`0x${whole}${fraction}`), Number(power) - 4 * fraction.length, format);
  }
  const value = format === FLOAT64 ? Number(text) : nearestFloat32(text);
  if (!Number.isFinite(value)) return undefined;
  if (format === FLOAT32) {
    scratch.setFloat32(0, value);
    return BigInt(scratch.getUint32(0));
  }
  if (format === FLOAT64) {
    scratch.setFloat64(0, value);
    return scratch.getBigUint64(0);
  }
  const bits = pack(text[0] === "-", BigInt(Math.abs(value) * 2 ** 149), -149, format);
  const ones = 2 ** (format.width - 1) - 1;
  const firstNonFinite = format.lacksInfinity ? ones : ones + 1 - 2 ** format.fractionBits;
  return bits !== undefined && Number(BigInt.asUintN(format.width - 1, bits)) < firstNonFinite ? bits : undefined;
}

/** Rounding to a double first goes wrong only when that lands midway between two floats. Then the digits decide. */
function nearestFloat32(text: string): number {
  const double = Number(text);
  const inner = Math.fround(double * (1 - 2 ** -52));
  const outer = Math.fround(double * (1 + 2 ** -52));
  if (inner === outer) return inner;
  const [, whole, fraction = "", power = "0"] = DECIMAL.exec(text) ?? [];
  const exponent = Number(power) - fraction.length;
  const middle = (Math.abs(inner) + Math.min(Math.abs(outer), 2 ** 128)) / 2;
  const written = (BigInt(whole + fraction) * 10n ** BigInt(Math.max(exponent, 0))) << 150n;
  const midway = BigInt(middle * 2 ** 150) * 10n ** BigInt(Math.max(-exponent, 0));
  return written === midway ? Math.fround(double) : written < midway ? inner : outer;
}

/** Encodes `mantissa * 2 ** exponent`, rounding towards zero. The top exponent gives infinities and NaNs. */
function pack(negative: boolean, mantissa: bigint, exponent: number, format: FloatFormat): bigint | undefined {
  const { width, fractionBits } = format;
  const sign = negative ? 1n << BigInt(width - 1) : 0n;
  const bias = biasOf(format);
  const length = mantissa.toString(2).length;
  const biased = exponent + length - 1 + bias;
  if (mantissa === 0n || biased < -fractionBits) return sign;
  if (biased > 2 * bias + 1) return undefined;
  const significand = mantissa << BigInt(fractionBits + 1 - length + Math.min(biased - 1, 0));
  // The implicit bit of a normal number carries into the exponent field.
  return sign | ((BigInt(Math.max(biased - 1, 0)) << BigInt(fractionBits)) + significand);
}
