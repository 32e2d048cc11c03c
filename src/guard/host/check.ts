// Checks on the plain data that a host hands to the table builders and the decoders.
import leven from "leven";
import { ShaderError, show } from "../../base/errors.ts";

export function hostError(cause: string, message: string, hint?: string): ShaderError {
  return new ShaderError({ code: `guard/${cause}`, message, hint });
}

export function checkedWord(value: unknown, what: string, max = 0xffffffff): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= max) return value;
  throw hostError("bad-value", `${what} must be a whole number from 0 to ${max}, not ${show(value)}`);
}

/** Text is taken too, since JSON cannot hold every 64-bit number. */
export function checkedAddress(value: unknown, what: string): bigint {
  const isWhole =
    typeof value === "bigint" ||
    Number.isSafeInteger(value) ||
    (typeof value === "string" && /^(\d{1,20}|0x[\da-f]{1,17})$/i.test(value));
  const address = isWhole ? BigInt(value as bigint | number | string) : -1n;
  if (address >= 0n && address >> 64n === 0n) return address;
  throw hostError("bad-value", `${what} must be a whole number from 0 to 2^64 - 1, not ${show(value)}`);
}

export function checkedList<T>(value: readonly T[], what: string): readonly T[] {
  if (Array.isArray(value)) return value;
  throw hostError("bad-value", `${what} must be a list`);
}

function isMisspelling(given: string, key: string): boolean {
  const slips = key.length < 4 ? 0 : key.length < 6 ? 1 : 2;
  return leven(given.toLowerCase(), key.toLowerCase()) <= slips;
}

/** A host's records may have fields of its own. A misspelt key is refused, since its default would hide faults. */
export function checkedFields<T>(value: T, what: string, keys: readonly (keyof T & string)[]): T {
  if (value === null || typeof value !== "object" || Array.isArray(value)) {
    throw hostError("bad-value", `${what} must be an object`);
  }
  for (const given of Object.keys(value)) {
    if (keys.includes(given as keyof T & string)) continue;
    const meant = keys.find((key) => !(key in value) && isMisspelling(given, key));
    if (meant) throw hostError("bad-value", `${what} has the unknown key ${show(given)}`, `Did you mean ${meant}?`);
  }
  return value;
}

export function viewOfBuffer(buffer: Uint8Array | Uint32Array, what: string, leastWords = 0): DataView {
  if (!ArrayBuffer.isView(buffer)) throw hostError("bad-value", `${what} must be a Uint8Array or a Uint32Array`);
  if (buffer.byteLength < leastWords * 4) {
    const message = `${what} is too short: it has ${buffer.byteLength} bytes, and needs ${leastWords * 4}`;
    throw hostError("short-buffer", message);
  }
  return new DataView(buffer.buffer, buffer.byteOffset, buffer.byteLength);
}

/** The little-endian words of a buffer that was read back from the device, wherever its bytes start. */
export function wordsOfBuffer(buffer: Uint8Array | Uint32Array, what: string, leastWords: number): Uint32Array {
  const { byteOffset, byteLength } = viewOfBuffer(buffer, what, leastWords);
  return new Uint32Array(buffer.buffer.slice(byteOffset, byteOffset + (byteLength & ~3)));
}

export function hex(value: bigint | number): string {
  return `0x${value.toString(16)}`;
}
