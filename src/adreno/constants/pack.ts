// Fills a stage's constant image from the buffers that a draw binds. runtime/air_constants.c is the same in C.
import { ShaderError } from "../../base/errors.ts";
import { type Ir3Record, MAX_BINDINGS, type SourceRead, type UploadRange } from "../program.ts";

export const MAX_RANGES = 32;
const MAX_READS = 4096;
const MAX_BYTES = 16384;
const UPLOAD_ALIGNMENTS = [16, 32, 64, 128, 256];

export enum PackStatus {
  OK,
  ARGUMENT,
  CAPACITY,
  LAYOUT,
  BINDING,
  READ,
  ALIAS,
}

export type ConstantRange = Pick<UploadRange, "binding" | "source_begin" | "source_end" | "destination_begin">;

/** `air_constant_layout`. A count that is left out is the length of its array, which may be the C structs' words. */
export interface ConstantLayout {
  constant_bytes: number;
  upload_alignment: number;
  ubo_begin: number;
  ubo_bytes: number;
  ranges: readonly ConstantRange[] | Uint32Array | null;
  range_count?: number;
  reads: readonly SourceRead[] | Uint32Array | null;
  read_count?: number;
  immediate_begin: number;
  immediate_words?: number;
  immediates: ArrayLike<number> | null;
}

/** `air_constant_binding`. `bytes` is the length of `data` unless it is given and less. */
export interface ConstantBinding {
  data: Uint8Array | null;
  bytes?: number;
  /** From the interface record. */
  minimum_bytes: number;
}

export type ConstantBindings = readonly (ConstantBinding | null | undefined)[];

export interface PackResult {
  status: PackStatus;
  written_bytes: number;
  padded_bytes: number;
}

/** A layout with its counts applied. */
interface Lists {
  ranges: readonly ConstantRange[];
  reads: readonly SourceRead[];
  poolWords: number;
}

function isRecord(record: Ir3Record): boolean {
  return Array.isArray(record?.allocations) && record.allocations.every(Boolean) && Boolean(record.immediates);
}

/** What the packer needs of an `.ir3.json`. */
export function constantLayoutOf(record: Ir3Record): ConstantLayout {
  if (!isRecord(record)) throw new ShaderError({ code: "options/record", message: "this is not a stage's ir3 record" });
  const window = record.allocations.find(({ name }) => name === "ubo_ranges");
  return {
    constant_bytes: record.constant_bytes,
    upload_alignment: record.upload_alignment_bytes,
    ubo_begin: window?.begin ?? 0,
    ubo_bytes: window?.bytes ?? 0,
    ranges: record.ubo_ranges,
    reads: record.source_reads,
    immediate_begin: record.immediates.destination_begin,
    immediate_words: record.immediates.padded_words,
    immediates: record.immediates.values,
  };
}

/** Copies the upload ranges and the literal pool into `destination`. A refusal changes none of its bytes. */
export function packConstants(
  given: ConstantLayout | Ir3Record,
  bindings: ConstantBindings,
  destination: Uint8Array,
): PackResult {
  if (!given || !Array.isArray(bindings) || !(destination instanceof Uint8Array)) return refusal(PackStatus.ARGUMENT);
  if (typeof given !== "object" || ("allocations" in given && !isRecord(given))) return refusal(PackStatus.ARGUMENT);
  const layout = "allocations" in given ? constantLayoutOf(given) : given;
  const lists = listsOf(layout);
  if (!lists) return refusal(PackStatus.ARGUMENT);
  if (destination.length < layout.constant_bytes) return refusal(PackStatus.CAPACITY);
  const image = destination.subarray(0, layout.constant_bytes);
  const status =
    checkLayout(layout, lists, image) || checkRanges(layout, lists, bindings, image) || checkReads(lists, bindings);
  return status === PackStatus.OK ? store(layout, lists, bindings, image) : refusal(status);
}

function refusal(status: PackStatus): PackResult {
  return { status, written_bytes: 0, padded_bytes: 0 };
}

/** Also false for what C's unsigned types cannot hold. */
function isMultiple(value: number, of: number): boolean {
  return value >>> 0 === value && value % of === 0;
}

function isBelow(value: number, end: number): boolean {
  return value >>> 0 === value && value < end;
}

function overlap(a: number, aBytes: number, b: number, bBytes: number): boolean {
  return aBytes > 0 && bBytes > 0 && a < b + bBytes && b < a + aBytes;
}

function aliases(image: Uint8Array, view: unknown, bytes: number): boolean {
  if (!ArrayBuffer.isView(view) || view.buffer !== image.buffer) return false;
  return overlap(image.byteOffset, image.length, view.byteOffset, bytes);
}

function structsOf<Key extends string>(
  list: readonly Record<Key, number>[] | Uint32Array | null,
  keys: readonly Key[],
): readonly Record<Key, number>[] {
  if (!(list instanceof Uint32Array)) return list ?? [];
  return Array.from({ length: list.length / keys.length }, (_, n) => {
    return Object.fromEntries(keys.map((key, i) => [key, list[n * keys.length + i]])) as Record<Key, number>;
  });
}

function listsOf(layout: ConstantLayout): Lists | undefined {
  const ranges = structsOf(layout.ranges, ["binding", "source_begin", "source_end", "destination_begin"]);
  const reads = structsOf(layout.reads, ["binding", "offset", "bytes"]);
  const words = layout.immediates?.length ?? 0;
  const { range_count = ranges.length, read_count = reads.length, immediate_words = words, constant_bytes } = layout;
  const fits =
    isMultiple(constant_bytes, 16) &&
    constant_bytes > 0 &&
    constant_bytes <= MAX_BYTES &&
    isBelow(range_count, Math.min(MAX_RANGES, ranges.length) + 1) &&
    isBelow(read_count, Math.min(MAX_READS, reads.length) + 1) &&
    isBelow(immediate_words, Math.min(MAX_BYTES / 4, words) + 1);
  if (!fits) return undefined;
  return { ranges: ranges.slice(0, range_count), reads: reads.slice(0, read_count), poolWords: immediate_words };
}

function checkLayout(layout: ConstantLayout, { ranges, reads, poolWords }: Lists, image: Uint8Array): PackStatus {
  const { ubo_begin, ubo_bytes, immediate_begin } = layout;
  const isSound =
    UPLOAD_ALIGNMENTS.includes(layout.upload_alignment) &&
    isMultiple(ubo_begin, 16) &&
    isMultiple(ubo_bytes, 16) &&
    ubo_begin + ubo_bytes <= image.length &&
    isMultiple(immediate_begin, poolWords > 0 ? 16 : 1) &&
    poolWords % 4 === 0 &&
    immediate_begin + 4 * poolWords <= image.length &&
    !overlap(ubo_begin, ubo_bytes, immediate_begin, 4 * poolWords);
  if (!isSound) return PackStatus.LAYOUT;
  const isAliased =
    aliases(image, layout.ranges, 16 * ranges.length) ||
    aliases(image, layout.reads, 12 * reads.length) ||
    aliases(image, layout.immediates, 4 * poolWords);
  return isAliased ? PackStatus.ALIAS : PackStatus.OK;
}

/** The bytes that a binding really has, or -1 if it is absent or below its minimum. */
function bytesOf(binding: ConstantBindings[number]): number {
  if (!(binding?.data instanceof Uint8Array)) return -1;
  const bytes = Math.min(binding.data.length, Math.floor(binding.bytes ?? Number.POSITIVE_INFINITY));
  return bytes >= Math.max(binding.minimum_bytes, 0) ? bytes : -1;
}

function holds(range: ConstantRange, { binding, offset, bytes }: SourceRead): boolean {
  return binding === range.binding && offset >= range.source_begin && offset + bytes <= range.source_end;
}

function checkRanges(
  { upload_alignment, ubo_begin, ubo_bytes }: ConstantLayout,
  { ranges, reads }: Lists,
  bindings: ConstantBindings,
  image: Uint8Array,
): PackStatus {
  for (let i = 0; i < ranges.length; i++) {
    const range = ranges[i];
    const { source_begin, source_end, destination_begin } = range;
    const length = source_end - source_begin;
    const isSound =
      isBelow(range.binding, MAX_BINDINGS) &&
      length > 0 &&
      isMultiple(source_begin, upload_alignment) &&
      isMultiple(source_end, upload_alignment) &&
      isMultiple(destination_begin, upload_alignment) &&
      destination_begin >= ubo_begin &&
      destination_begin + length <= ubo_begin + ubo_bytes;
    if (!isSound) return PackStatus.LAYOUT;
    for (let earlier = 0; earlier < i; earlier++) {
      const other = ranges[earlier];
      if (overlap(destination_begin, length, other.destination_begin, other.source_end - other.source_begin)) {
        return PackStatus.LAYOUT;
      }
    }
    const binding = bindings[range.binding];
    const bytes = bytesOf(binding);
    if (!binding?.data || bytes < 0 || !(binding.minimum_bytes > 0)) return PackStatus.BINDING;
    if (aliases(image, binding.data, bytes)) return PackStatus.ALIAS;
    if (!reads.some((read) => holds(range, read))) return PackStatus.READ;
  }
  return PackStatus.OK;
}

function checkReads({ ranges, reads }: Lists, bindings: ConstantBindings): PackStatus {
  for (const read of reads) {
    const { binding, offset, bytes } = read;
    const isSound =
      isBelow(binding, MAX_BINDINGS) &&
      bytes > 0 &&
      isMultiple(bytes, 4) &&
      isMultiple(offset, 4) &&
      offset + bytes <= bytesOf(bindings[binding]) &&
      ranges.some((range) => holds(range, read));
    if (!isSound) return PackStatus.READ;
  }
  return PackStatus.OK;
}

function store(layout: ConstantLayout, lists: Lists, bindings: ConstantBindings, image: Uint8Array): PackResult {
  let written_bytes = 4 * lists.poolWords;
  let padded_bytes = 0;
  for (const { binding, source_begin, source_end, destination_begin } of lists.ranges) {
    const data = bindings[binding]?.data as Uint8Array;
    const present = data.subarray(source_begin, Math.min(source_end, bytesOf(bindings[binding])));
    const length = source_end - source_begin;
    image.set(present, destination_begin);
    image.fill(0, destination_begin + present.length, destination_begin + length);
    written_bytes += length;
    padded_bytes += length - present.length;
  }
  const view = new DataView(image.buffer, image.byteOffset, image.length);
  const pool = layout.immediates ?? [];
  for (let i = 0; i < lists.poolWords; i++) view.setUint32(layout.immediate_begin + 4 * i, pool[i], true);
  return { status: PackStatus.OK, written_bytes, padded_bytes };
}
