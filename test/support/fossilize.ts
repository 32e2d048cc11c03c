/** Writes Fossilize archives, whole or damaged. */
import { crc32, deflateSync } from "node:zlib";

export const ARCHIVE_HEADER: Buffer = Buffer.from("\x81FOSSILIZEDB\0\0\0\x06", "latin1");

export interface EntryOptions {
  tag?: number;
  /** 1 for raw, or 2 for zlib, which is the default. */
  format?: number;
  /** These replace the right values. */
  storedSize?: number;
  checksum?: number;
  decodedSize?: number;
}

export const hashName = (hash: number): string => hash.toString(16).padStart(16, "0");

export function modulePayload(hash: number, module: Uint8Array, fields: object = {}): Buffer {
  const varints: number[] = [];
  for (let word of new Uint32Array(new Uint8Array(module).buffer)) {
    for (; word >= 0x80; word >>>= 7) varints.push((word & 0x7f) | 0x80);
    varints.push(word);
  }
  const record = { varintOffset: 0, varintSize: varints.length, codeSize: module.length, flags: 0, ...fields };
  const json = JSON.stringify({ version: 6, shaderModules: { [hashName(hash)]: record } });
  return Buffer.concat([Buffer.from(`${json}\0`), Buffer.from(varints)]);
}

export function archiveEntry(hash: number, payload: Uint8Array, options: EntryOptions = {}): Buffer {
  const { tag = 4, format = 2 } = options;
  const stored = format === 1 ? payload : deflateSync(payload);
  const { storedSize = stored.length, checksum = crc32(stored), decodedSize = payload.length } = options;
  const name = Buffer.from(tag.toString(16).padStart(24, "0") + hashName(hash));
  return Buffer.concat([
    name,
    new Uint8Array(Uint32Array.of(storedSize, format, checksum, decodedSize).buffer),
    stored,
  ]);
}

export function moduleEntry(hash: number, module: Uint8Array, options?: EntryOptions): Buffer {
  return archiveEntry(hash, modulePayload(hash, module), options);
}
