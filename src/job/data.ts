import { type Field, INT32_MAX, UINT32_MAX } from "./field.ts";
import type { ReadFile } from "./job.ts";
import { JOB_LIMITS } from "./limits.ts";

const LISTS = {
  u8: { array: Uint8Array, range: [0, 0xff] },
  u16: { array: Uint16Array, range: [0, 0xffff] },
  u32: { array: Uint32Array, range: [0, UINT32_MAX] },
  i32: { array: Int32Array, range: [-INT32_MAX - 1, INT32_MAX] },
  f32: { array: Float32Array, range: undefined },
} as const;

export const CONTENT_KEYS = ["u8", "u16", "u32", "i32", "f32", "file", "parts"] as const;
export const DATA_KEYS = [...CONTENT_KEYS, "size", "fill"] as const;
export type DataFields = Record<(typeof DATA_KEYS)[number], Field>;

/** Which of `keys` is given, if any. Two of them are an error. */
export function soleKey<Key extends string>(fields: Record<Key, Field>, keys: readonly Key[]): Key | undefined {
  const [first, second] = keys.filter((key) => fields[key].given);
  if (second) throw fields[second].error("conflict", `cannot be given together with ${first}`);
  return first;
}

/** The bytes of a `JobData`, of which there may be `most`. They may be the caller's own: copy before writing. */
export function readData(fields: DataFields, most: number, readFile: ReadFile | undefined, depth = 0): Uint8Array {
  const contents = readContents(fields, most, readFile, depth);
  const size = fields.size.or(contents.length).integer(contents.length, most);
  const fill = fields.fill.or(0).integer(0, UINT32_MAX);
  if (size === contents.length) return contents;
  const bytes = new Uint8Array(new Uint32Array(Math.ceil(size / 4)).fill(fill).buffer, 0, size);
  bytes.set(contents);
  return bytes;
}

function readContents(fields: DataFields, most: number, readFile: ReadFile | undefined, depth: number): Uint8Array {
  const key = soleKey(fields, CONTENT_KEYS);
  if (key === undefined) return new Uint8Array();
  const field = fields[key];
  if (key === "parts") return joinParts(field, most, readFile, depth);
  const bytes =
    key === "file"
      ? field.file(readFile)
      : new Uint8Array(new LISTS[key].array(field.numbers(LISTS[key].range)).buffer);
  if (bytes.length > most)
    throw field.error("too-large", `takes ${bytes.length} bytes, where there is room for ${most}`);
  return bytes;
}

function joinParts(field: Field, most: number, readFile: ReadFile | undefined, depth: number): Uint8Array {
  if (depth === JOB_LIMITS.partsDepth) throw field.error("too-large", `is nested more than ${depth} deep`);
  let size = 0;
  const parts = field.items().map((item) => {
    const start = size;
    const bytes = readData(item.members(DATA_KEYS), most - size, readFile, depth + 1);
    size += bytes.length;
    return { start, bytes };
  });
  const joined = new Uint8Array(size);
  for (const { start, bytes } of parts) joined.set(bytes, start);
  return joined;
}
