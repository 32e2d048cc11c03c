/**
 * Builds the range index on the host. Addresses are cut into granules of one size, and each granule's slot holds a
 * window of the range that lies there. Where ranges share a slot, one wins and the others are found in the table.
 */
import { checkedWord, viewOfBuffer } from "../host/check.ts";
import {
  Permission,
  RANGE,
  RANGE_INDEX_HEADER,
  RANGE_TABLE_HEADER,
  RANGE_TABLE_VERSION,
  RANGE_WINDOW,
  WINDOW_BYTES_LIMIT,
} from "../layout.ts";

const FEWEST_SLOTS = 1 << 12;
const MOST_SLOTS = 1 << 18;
const SLOTS_PER_RANGE = 64;
/** A window then holds its whole granule. */
const LARGEST_SHIFT = 30;

interface Range {
  begin: bigint;
  end: bigint;
  permissions: number;
}

function slotLimit(rangeCount: number): number {
  return Math.min(MOST_SLOTS, Math.max(FEWEST_SLOTS, powerOfTwo(rangeCount * SLOTS_PER_RANGE)));
}

/** The most that `buildRangeIndex` gives for this many ranges. */
export function rangeIndexBytes(rangeCount: number): number {
  return RANGE_INDEX_HEADER.size + RANGE_WINDOW.size * slotLimit(checkedWord(rangeCount, "the number of ranges"));
}

/** The index for a range table. That of a damaged table is empty, so the shader reports the damage. */
export function buildRangeIndex(table: Uint8Array): Uint8Array {
  const ranges = readRanges(viewOfBuffer(table, "the range table"));
  const limit = slotLimit(ranges.length);
  let shift = separatingShift(ranges);
  while (shift < LARGEST_SHIFT && granulesOf(ranges, shift) > limit) shift++;
  let slots = Math.min(limit, powerOfTwo(granulesOf(ranges, shift)));
  while (slots < limit && wrapsOntoItself(ranges, shift, slots)) slots *= 2;
  const index = new DataView(new ArrayBuffer(RANGE_INDEX_HEADER.size + RANGE_WINDOW.size * slots));
  index.setUint32(RANGE_INDEX_HEADER.fields.shift.offset, shift, true);
  index.setUint32(RANGE_INDEX_HEADER.fields.mask.offset, slots - 1, true);
  // The last to write a slot wins: larger ranges, and above all a range's start, where most pointers point.
  ranges.sort((p, q) => Number(p.end - p.begin - (q.end - q.begin)));
  for (const range of ranges) fill(index, range, shift, slots, Math.min(slots, granulesOf([range], shift)));
  for (const range of ranges) fill(index, range, shift, slots, 1);
  return new Uint8Array(index.buffer);
}

function powerOfTwo(atLeast: number): number {
  return 2 ** Math.ceil(Math.log2(Math.max(1, atLeast)));
}

function readRanges(table: DataView): Range[] {
  const header = RANGE_TABLE_HEADER.fields;
  const { fields } = RANGE;
  if (table.byteLength < RANGE_TABLE_HEADER.size) return [];
  const word = (offset: number): number => table.getUint32(offset, true);
  const isValid =
    word(header.version.offset) === RANGE_TABLE_VERSION &&
    word(header.entrySize.offset) === RANGE.size &&
    word(header.zero.offset) === 0 &&
    table.byteLength === RANGE_TABLE_HEADER.size + RANGE.size * word(header.count.offset);
  const ranges: Range[] = [];
  for (let at = RANGE_TABLE_HEADER.size; isValid && at < table.byteLength; at += RANGE.size) {
    const [begin, end, device] = [fields.begin, fields.end, fields.device].map((field) =>
      table.getBigUint64(at + field.offset, true),
    );
    const follows = begin >= (ranges.at(-1)?.end ?? 0n);
    if (!follows || begin >= end || device === 0n || device !== begin || word(at + fields.zero.offset) !== 0) return [];
    ranges.push({ begin, end, permissions: word(at + fields.permissions.offset) });
  }
  return ranges;
}

/** The largest shift at which no two of the sorted ranges share a granule. */
function separatingShift(ranges: readonly Range[]): number {
  let shift = LARGEST_SHIFT;
  for (let i = 1; i < ranges.length; i++) {
    shift = Math.min(shift, ((ranges[i - 1].end - 1n) ^ ranges[i].begin).toString(2).length - 1);
  }
  return shift;
}

function granulesOf(ranges: readonly Range[], shift: number): number {
  const by = BigInt(shift);
  return ranges.reduce((sum, { begin, end }) => sum + Number(((end - 1n) >> by) - (begin >> by)) + 1, 0);
}

/** Whether two different granules in use get one slot. */
function wrapsOntoItself(ranges: readonly Range[], shift: number, slots: number): boolean {
  const taken = new Uint8Array(slots);
  let previous = -1n;
  for (const range of ranges) {
    const first = range.begin >> BigInt(shift);
    const start = Number(first % BigInt(slots));
    const count = granulesOf([range], shift);
    for (let i = first === previous ? 1 : 0; i < count; i++) if (taken[(start + i) % slots]++ > 0) return true;
    previous = first + BigInt(count - 1);
  }
  return false;
}

function fill(index: DataView, range: Range, shift: number, slots: number, count: number): void {
  const { begin, readable, writable } = RANGE_WINDOW.fields;
  const first = range.begin >> BigInt(shift);
  const start = Number(first % BigInt(slots));
  const isHuge = range.end - range.begin > WINDOW_BYTES_LIMIT;
  for (let i = 0; i < count; i++) {
    const at = RANGE_INDEX_HEADER.size + RANGE_WINDOW.size * ((start + i) % slots);
    const from = isHuge && i > 0 ? (first + BigInt(i)) << BigInt(shift) : range.begin;
    const size = Math.min(Number(range.end - from), WINDOW_BYTES_LIMIT);
    index.setBigUint64(at + begin.offset, from, true);
    index.setUint32(at + readable.offset, range.permissions & Permission.Read ? size : 0, true);
    index.setUint32(at + writable.offset, range.permissions & Permission.Write ? size : 0, true);
  }
}
