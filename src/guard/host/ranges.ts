// Builds and reads the address guard's range table.

import { Permission, RANGE, RANGE_TABLE_HEADER, RANGE_TABLE_VERSION } from "../layout.ts";
import { checkedAddress, checkedFields, checkedList, checkedWord, hex, hostError, viewOfBuffer } from "./check.ts";

/** A bigint, a safe integer, or decimal or `0x` digits. */
export type Address = bigint | number | string;

export interface AddressRange {
  /** For reports. */
  name?: string;
  begin: Address;
  /** Give one of these two. The end is exclusive. */
  size?: Address;
  end?: Address;
  /** Where `begin` is on the device, for the translate profile. By default, `begin` itself. */
  device?: Address;
  /** 1 read, 2 write; both by default. */
  permissions?: number;
}

export interface CheckedRange {
  name?: string;
  begin: bigint;
  end: bigint;
  device: bigint;
  permissions: number;
}

const ADDRESS_SPACE = 1n << 64n;
const RANGE_KEYS = ["name", "begin", "size", "end", "device", "permissions"] as const;

export function describeRange({ name, begin, end }: CheckedRange): string {
  return name === undefined ? `the range [${hex(begin)}, ${hex(end)})` : `\`${name}\``;
}

/** Sorted by their beginnings. They may still overlap. */
export function checkRanges(ranges: readonly AddressRange[]): CheckedRange[] {
  return checkedList(ranges, "the ranges")
    .map(checkRange)
    .sort((p, q) => Number(p.begin - q.begin));
}

function checkRange(range: AddressRange, index: number): CheckedRange {
  const { name } = checkedFields(range, `range ${index}`, RANGE_KEYS);
  if (name !== undefined && typeof name !== "string")
    throw hostError("bad-range", `the name of range ${index} must be text`);
  const what = name === undefined ? `range ${index}` : `range \`${name}\``;
  const begin = checkedAddress(range.begin, `the begin of ${what}`);
  if ((range.size === undefined) === (range.end === undefined)) {
    throw hostError("bad-range", `${what} needs either a size or an end`);
  }
  const end =
    range.end === undefined
      ? begin + checkedAddress(range.size, `the size of ${what}`)
      : checkedAddress(range.end, `the end of ${what}`);
  const device = checkedAddress(range.device ?? begin, `the device address of ${what}`);
  if (end === begin) throw hostError("bad-range", `${what} is empty`);
  if (end < begin || end >= ADDRESS_SPACE || device + end - begin >= ADDRESS_SPACE) {
    throw hostError("bad-range", `${what} wraps around the end of the address space`);
  }
  if (device === 0n) throw hostError("bad-range", `${what} is at device address 0, which is null`);
  const permissions = checkedWord(
    range.permissions ?? Permission.Read | Permission.Write,
    `the permissions of ${what}`,
    3,
  );
  return { name, begin, end, device, permissions };
}

/**
 * The table, to be bound with exactly its size. The shader would see only the inner one of two nested ranges, so
 * ranges must not overlap, unless they are buffers that alias the same memory. Those are merged.
 */
export function buildRangeTable(ranges: readonly AddressRange[]): Uint8Array {
  const merged: CheckedRange[] = [];
  let farthest: CheckedRange | undefined;
  for (const range of checkRanges(ranges)) {
    if (farthest === undefined || range.begin >= farthest.end) merged.push({ ...range });
    else checkAliased(farthest, range);
    if (farthest === undefined || range.end > farthest.end) farthest = range;
    merged[merged.length - 1].end = farthest.end;
  }
  const table = new DataView(new ArrayBuffer(RANGE_TABLE_HEADER.size + RANGE.size * merged.length));
  const header = RANGE_TABLE_HEADER.fields;
  table.setUint32(header.version.offset, RANGE_TABLE_VERSION, true);
  table.setUint32(header.count.offset, merged.length, true);
  table.setUint32(header.entrySize.offset, RANGE.size, true);
  merged.forEach((range, index) => {
    const at = RANGE_TABLE_HEADER.size + RANGE.size * index;
    for (const key of ["begin", "end", "device"] as const)
      table.setBigUint64(at + RANGE.fields[key].offset, range[key], true);
    table.setUint32(at + RANGE.fields.permissions.offset, range.permissions, true);
  });
  return new Uint8Array(table.buffer);
}

function checkAliased(first: CheckedRange, second: CheckedRange): void {
  const isIdentity = first.device === first.begin && second.device === second.begin;
  if (isIdentity && first.permissions === second.permissions) return;
  const message = `${describeRange(first)} and ${describeRange(second)} overlap, from ${hex(second.begin)} on`;
  const hint = isIdentity
    ? "Aliased buffers are merged only if their permissions are equal."
    : "Split or trim one of them.";
  throw hostError("overlapping-ranges", message, hint);
}

/** The ranges of a table, such as one that a host dumped. */
export function readRangeTable(bytes: Uint8Array): AddressRange[] {
  const table = viewOfBuffer(bytes, "the range table");
  const word = (offset: number): number => (offset + 4 <= table.byteLength ? table.getUint32(offset, true) : 0);
  const header = RANGE_TABLE_HEADER.fields;
  if (word(header.version.offset) !== RANGE_TABLE_VERSION || word(header.entrySize.offset) !== RANGE.size) {
    throw hostError("bad-table", `this is not a range table of version ${RANGE_TABLE_VERSION}`);
  }
  const count = word(header.count.offset);
  const size = RANGE_TABLE_HEADER.size + RANGE.size * count;
  if (table.byteLength !== size) {
    throw hostError("bad-table", `a table of ${count} ranges has ${size} bytes, and this one has ${table.byteLength}`);
  }
  return Array.from({ length: count }, (_, index) => {
    const at = RANGE_TABLE_HEADER.size + RANGE.size * index;
    const [begin, end, device] = (["begin", "end", "device"] as const).map((key) =>
      table.getBigUint64(at + RANGE.fields[key].offset, true),
    );
    return { begin, end, device, permissions: word(at + RANGE.fields.permissions.offset) & 3 };
  });
}
