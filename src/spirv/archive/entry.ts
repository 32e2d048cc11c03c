/** One shader module of a Fossilize archive: from its stored bytes to SPIR-V. */

import crc32 from "crc/calculators/crc32";
import { type Diagnostic, ShaderError } from "../../base/errors.ts";
import { MAX_ENTRY_BYTES } from "../../base/limits.ts";
import { checkModuleSize } from "../binary.ts";

export enum EntryFormat {
  Raw = 1,
  Zlib = 2,
}

/** Plain data, so that one thread can find entries and others unpack them. */
export interface ArchiveEntry {
  /** The module's hash in 16 hexadecimal digits, or `byte-N` for a damaged stretch that has none. */
  name: string;
  format: number;
  /** CRC-32 of `stored`, or 0 for unchecked. */
  checksum: number;
  decodedSize: number;
  stored: Uint8Array;
  /** Damage that the archive's layout shows. */
  problem?: Diagnostic;
}

/** The host's zlib. It must throw at a damaged stream, and as soon as the result would pass `maxLength` bytes. */
export type Inflate = (stored: Uint8Array, maxLength: number) => Uint8Array;

export function entryDamage(cause: string): Diagnostic {
  return { code: "archive/damaged", message: `the archive's entry is damaged: ${cause}` };
}

export function entryTooLarge(size: number): Diagnostic {
  return {
    code: "archive/too-large",
    message: `the archive's entry is too large: it takes ${size} bytes, and the limit is ${MAX_ENTRY_BYTES}`,
  };
}

const damaged = (cause: string): ShaderError => new ShaderError(entryDamage(cause));

export function failsChecksum({ checksum, stored }: ArchiveEntry): boolean {
  return checksum !== 0 && checksum !== crc32(stored) >>> 0;
}

function payloadOf(entry: ArchiveEntry, inflate: Inflate): Uint8Array {
  const { format, decodedSize, stored, problem } = entry;
  if (problem !== undefined) throw new ShaderError(problem);
  if (format !== EntryFormat.Raw && format !== EntryFormat.Zlib) throw damaged(`its format is ${format}, not 1 or 2`);
  if (decodedSize > MAX_ENTRY_BYTES) throw new ShaderError(entryTooLarge(decodedSize));
  if (failsChecksum(entry)) throw damaged("its CRC-32 checksum is wrong");
  let payload = stored;
  try {
    if (format === EntryFormat.Zlib) payload = inflate(stored, decodedSize);
  } catch {
    throw damaged(`it does not inflate to its stated size of ${decodedSize} bytes`);
  }
  if (payload.length !== decodedSize)
    throw damaged(`it has ${payload.length} bytes, and its stated size is ${decodedSize}`);
  return payload;
}

interface ModuleRecord {
  varintOffset?: unknown;
  varintSize?: unknown;
  codeSize?: unknown;
  code?: unknown;
}

function recordOf(json: Uint8Array, hash: string): ModuleRecord {
  let modules: Record<string, ModuleRecord | null>;
  try {
    modules = JSON.parse(new TextDecoder().decode(json)).shaderModules ?? {};
  } catch {
    throw damaged("it does not start with a JSON object");
  }
  const records = Object.values(modules);
  const record = records.length === 1 ? records[0] : modules[hash];
  if (!record) throw damaged("its JSON does not describe the shader module");
  return record;
}

const isCount = (value: unknown): value is number => Number.isInteger(value) && (value as number) >= 0;

/** Unsigned LEB128. The words must use up the bytes exactly. */
function decodeVarints(bytes: Uint8Array, count: number): Uint8Array {
  const mismatch = (): ShaderError => damaged(`its ${bytes.length} bytes of code do not spell ${count} words`);
  if (count > bytes.length) throw mismatch();
  const words = new Uint32Array(count);
  let at = 0;
  for (let index = 0; index < count; index++) {
    let word = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      if (at === bytes.length) throw mismatch();
      byte = bytes[at++];
      if (shift === 28 && byte > 0xf) throw damaged(`word ${index} of its code has more than 32 bits`);
      word |= (byte & 0x7f) << shift;
    }
    words[index] = word;
  }
  if (at !== bytes.length) throw mismatch();
  return new Uint8Array(words.buffer);
}

function decodeBase64(code: unknown, size: number): Uint8Array {
  if (typeof code !== "string") throw damaged("it holds no code");
  let text: string;
  try {
    text = atob(code);
  } catch {
    throw damaged("its code is not base64");
  }
  if (text.length !== size) throw damaged(`its code has ${text.length} bytes, and its stated size is ${size}`);
  const bytes = new Uint8Array(size);
  for (let at = 0; at < size; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

/** The payload is JSON, and then a NUL and the words as varints. Older entries hold base64 in the JSON instead. */
export function unpackModule(entry: ArchiveEntry, inflate: Inflate): Uint8Array {
  const payload = payloadOf(entry, inflate);
  const nul = payload.indexOf(0);
  const jsonEnd = nul < 0 ? payload.length : nul;
  const { varintOffset, varintSize, codeSize, code } = recordOf(payload.subarray(0, jsonEnd), entry.name);
  if (!isCount(codeSize) || codeSize % 4 !== 0) throw damaged("its codeSize is not a whole number of words");
  checkModuleSize(codeSize);
  if (varintOffset === undefined && varintSize === undefined) return decodeBase64(code, codeSize);
  const varints = payload.subarray(jsonEnd + 1);
  if (!isCount(varintOffset) || !isCount(varintSize) || varintOffset + varintSize > varints.length) {
    throw damaged("its code lies outside it");
  }
  return decodeVarints(varints.subarray(varintOffset, varintOffset + varintSize), codeSize / 4);
}
