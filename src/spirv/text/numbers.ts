/** Number literals of a declared type. */
import { Op } from "../enums.generated.ts";
import { type FloatFormat, floatFormatAt, parseFloatBits, spellFloat } from "./floats.ts";

export interface IntegerFormat {
  readonly width: number;
  readonly signed: boolean;
}

export type NumberFormat = IntegerFormat | FloatFormat;

export const UINT32: IntegerFormat = { width: 32, signed: false };
export const INT32: IntegerFormat = { width: 32, signed: true };

/** The format of literals of the type declared at `at`, if it can have any. */
export function numberFormatAt(words: Uint32Array, at: number): NumberFormat | undefined {
  const opcode = words[at] & 0xffff;
  if (opcode === Op.TypeFloat) return floatFormatAt(words, at);
  const width = words[at + 2];
  return opcode === Op.TypeInt && width > 0 && width <= 64 ? { width, signed: words[at + 3] !== 0 } : undefined;
}

export function describeFormat(format: NumberFormat): string {
  const kind = "signed" in format ? `${format.signed ? "signed" : "unsigned"} integer` : "float";
  return `${format.width}-bit ${kind}`;
}

/** The literal whose first word is at `at`. */
export function spellNumber(words: Uint32Array, at: number, format: NumberFormat): string {
  const low = words[at];
  const high = format.width > 32 ? words[at + 1] : 0;
  if (!("signed" in format)) return spellFloat(low, high, format);
  if (format.width <= 32) return String(format.signed ? low | 0 : low);
  const bits = (BigInt(high) << 32n) | BigInt(low);
  return String(format.signed ? BigInt.asIntN(64, bits) : bits);
}

const INTEGER = /^([+-]?)(?:(0[xX][\da-fA-F]+)|0([0-7]+)|(0|[1-9]\d*))$/;

/**
 * The value of a literal, whose low 32 or 64 bits are its words, or undefined if it does not fit the format.
 * Integers are written as in C. Hex may set the sign bit of a signed type.
 */
export function parseNumber(text: string, format: NumberFormat): bigint | undefined {
  if (!("signed" in format)) return parseFloatBits(text, format);
  const match = INTEGER.exec(text);
  if (match === null) return undefined;
  const [, sign, hex, octal, decimal] = match;
  const value = BigInt(hex ?? decimal ?? `0o${octal}`) * (sign === "-" ? -1n : 1n);
  const signedValue = BigInt.asIntN(format.width, value);
  const fitsUnsigned = BigInt.asUintN(format.width, value) === value;
  if (!format.signed) return fitsUnsigned ? value : undefined;
  return signedValue === value || (hex !== undefined && fitsUnsigned) ? signedValue : undefined;
}
