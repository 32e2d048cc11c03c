/**
 * The guards' buffers, as data. The shader code, the host functions and the C header are all derived from this file.
 * Everything is little-endian, and offsets and sizes are in bytes.
 */

export interface Field {
  readonly offset: number;
  readonly type: "u32" | "u64";
  /** The length, if the field is an array. */
  readonly count?: number;
  readonly about: string;
}

export interface Layout {
  readonly about: string;
  readonly size: number;
  /** In order of offset, with no gaps. */
  readonly fields: Readonly<Record<string, Field>>;
}

/** A field's offset in 32-bit words. */
export function wordOf(field: Field): number {
  return field.offset >> 2;
}

export const RANGE_TABLE_VERSION = 1;

export const RANGE_TABLE_HEADER = {
  about: "Starts the range table, which is bound with exactly its size. Ranges follow, sorted and not overlapping.",
  size: 16,
  fields: {
    version: { offset: 0, type: "u32", about: "The range table's version" },
    count: { offset: 4, type: "u32", about: "How many ranges follow" },
    entrySize: { offset: 8, type: "u32", about: "The size of a range" },
    zero: { offset: 12, type: "u32", about: "Must be 0" },
  },
} as const satisfies Layout;

export const RANGE = {
  about: "Addresses that the shader may use.",
  size: 32,
  fields: {
    begin: { offset: 0, type: "u64", about: "The first guest address" },
    end: { offset: 8, type: "u64", about: "Just past the last guest address" },
    device: { offset: 16, type: "u64", about: "The device address of begin; in the bounds profile, begin itself" },
    permissions: { offset: 24, type: "u32", about: "1 read, 2 write" },
    zero: { offset: 28, type: "u32", about: "Must be 0" },
  },
} as const satisfies Layout;

export enum Permission {
  Read = 1,
  Write = 2,
}

export const RANGE_INDEX_HEADER = {
  about:
    "Starts the range index, a cache of the range table that the bounds profile trusts. The window for an address is " +
    "number (address >> shift) & mask. An index of 32 zero bytes is valid, and leaves every lookup to the table.",
  size: 16,
  fields: {
    shift: { offset: 0, type: "u32", about: "Below 64" },
    mask: { offset: 4, type: "u32", about: "One less than the number of windows, which is a power of two" },
    zero: { offset: 8, type: "u64", about: "Must be 0" },
  },
} as const satisfies Layout;

export const WINDOW_BYTES_LIMIT = 2 ** 31;

export const RANGE_WINDOW = {
  about: "Up to 2 GiB of one range, or all zero.",
  size: 16,
  fields: {
    begin: { offset: 0, type: "u64", about: "The first address" },
    readable: { offset: 8, type: "u32", about: "How many bytes from there may be read" },
    writable: { offset: 12, type: "u32", about: "How many bytes from there may be written" },
  },
} as const satisfies Layout;

export const FAULT_RECORD = {
  about: "The first address fault. Starts the fault buffer, which the host zeroes before use.",
  size: 32,
  fields: {
    state: { offset: 0, type: "u32", about: "0 empty, 1 being written, 2 ready" },
    reason: { offset: 4, type: "u32", about: "Why the access was bad" },
    address: { offset: 8, type: "u64", about: "The guest address" },
    bytes: { offset: 16, type: "u32", about: "The size of the access" },
    stage: { offset: 20, type: "u32", about: "The shader stage" },
    site: { offset: 24, type: "u32", about: "The site's id" },
    zero: { offset: 28, type: "u32", about: "Written as 0" },
  },
} as const satisfies Layout;

export enum FaultState {
  Empty = 0,
  Writing = 1,
  Ready = 2,
}

export enum AddressFault {
  Unmapped = 1,
  Permission = 2,
  Overflow = 3,
  InvalidTable = 4,
  Unaligned = 7,
}

/** The fault record's stage numbers, which are not SPIR-V's. */
export enum FaultStage {
  Unknown = 0,
  Vertex = 1,
  Fragment = 2,
  VertexFetch = 3,
  Compute = 4,
  Mesh = 5,
  Local = 6,
  TessellationControl = 7,
  TessellationEvaluation = 8,
}

export const PAGE_SHIFT = 12;
/** A page number is stored in two parts, the low one of this many bits. */
export const PAGE_LOW_BITS = 26;

export const PAGE_SET_HEADER = {
  about: "Follows the fault record when pages are tracked. Page slots fill the rest of the fault buffer.",
  size: 8,
  fields: {
    overflowed: {
      offset: 0,
      type: "u32",
      about: "Not 0 if a page found no slot: treat all writable ranges as written",
    },
    zero: { offset: 4, type: "u32", about: "Unused" },
  },
} as const satisfies Layout;

export const PAGE_SLOT = {
  about: "A 4 KiB guest page that was written, or all zero.",
  size: 8,
  fields: {
    low: { offset: 0, type: "u32", about: "1 + the low 26 bits of the page number" },
    high: { offset: 4, type: "u32", about: "1 + the other bits" },
  },
} as const satisfies Layout;

export const LOG_VERSION = 1;

export const LOG_HEADER = {
  about:
    "Starts the fault log, which the host zeroes before use. It stays zero until a fault. An entry per site follows.",
  size: 16,
  fields: {
    version: { offset: 0, type: "u32", about: "The log's version" },
    siteCount: { offset: 4, type: "u32", about: "How many entries follow" },
    shader: { offset: 8, type: "u64", about: "The site map's hash" },
  },
} as const satisfies Layout;

export const LOG_ENTRY = {
  about: "What happened at one site. Site 1 has the first entry. From reason on, it tells of the site's first fault.",
  size: 64,
  fields: {
    count: { offset: 0, type: "u64", about: "How many times the site faulted" },
    flags: { offset: 8, type: "u32", about: "1: a loop was cut short after a fault here" },
    zero: { offset: 12, type: "u32", about: "Unused" },
    reason: { offset: 16, type: "u32", about: "Why the access was bad, in the terms of the site's kind" },
    invocation: { offset: 20, type: "u32", count: 3, about: "The stage's built-ins that identify an invocation" },
    entryPoint: { offset: 32, type: "u32", about: "An index into the site map's entry points" },
    details: { offset: 36, type: "u32", count: 7, about: "By kind. Address: the address (2), the size, the root (2)" },
  },
} as const satisfies Layout;

export enum LogFlag {
  LoopCut = 1,
}

/** Where an address site's facts are among a log entry's details. The root is 0 in the translate profile. */
export enum AddressDetail {
  AddressLow,
  AddressHigh,
  Bytes,
  RootLow,
  RootHigh,
}

export function logBytes(siteCount: number): number {
  return LOG_HEADER.size + LOG_ENTRY.size * siteCount;
}
