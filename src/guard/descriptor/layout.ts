// The descriptor guard's buffers, as word offsets. The shader code, the table builders and the C header all read these.

/** Of descriptor QA, whose global and heap buffers these are. */
export const DESCRIPTOR_INTERFACE_VERSION = 2;

/** What a slot holds, and what an access wants of it. */
export const DESCRIPTOR_TYPES = {
  sampledImage: 0x01,
  storageImage: 0x02,
  uniformBuffer: 0x04,
  storageBuffer: 0x08,
  uniformTexelBuffer: 0x10,
  storageTexelBuffer: 0x20,
  accelerationStructure: 0x40,
  sampler: 0x80,
  rawAddress: 0x100,
} as const;

export const DESCRIPTOR_MASKS = { null: 0x17f, neverWritten: 0xffffffff } as const;

/** A fault is the OR of these. */
export const DESCRIPTOR_FAULTS = { range: 1, type: 2, destroyed: 4, tooNew: 8 } as const;

/** One for each device. Cookie `c` is alive if bit `c & 31` of word `liveness + (c >> 5)` is set. */
export const DESCRIPTOR_GLOBAL = {
  hashLow: 0,
  hashHigh: 1,
  index: 2,
  heapId: 3,
  cookie: 4,
  counter: 5,
  site: 6,
  wantedMask: 7,
  slotMask: 8,
  faultBits: 9,
  timestamp: 10,
  liveness: 11,
} as const;

export const DESCRIPTOR_SLOT = { cookie: 0, timestamp: 1, mask: 2 } as const;

/** The heap layout: one heap, which every descriptor array aliases. */
export const DESCRIPTOR_HEAP = { count: 0, heapId: 1, slots: 2, slotWords: 3 } as const;

/**
 * The per-binding layout: rows of four words, so that a shader reads each with one load. Row 0 is the header.
 * The directory follows, with the row of a binding at `1 + binding * sets + set`, and then the slots.
 * The table depends on what is bound and not on any shader, so the stages of a pipeline share it.
 */
export const BINDING_TABLE = { version: 1, rowWords: 4, sets: 32, maxBinding: 0xffff, maxSlots: 0xffffff } as const;
export const BINDING_TABLE_HEADER = { version: 0, directoryRows: 1 } as const;
/** A row of zeros says that the host does not track the binding. */
export const BINDING_TABLE_ENTRY = { firstSlotRow: 0, count: 1, heapId: 2 } as const;

export function directoryRow(set: number, binding: number): number {
  return 1 + binding * BINDING_TABLE.sets + set;
}

/** What a descriptor site writes to the fault log. Its reason is the fault bits. */
export enum DescriptorDetail {
  Index,
  Count,
  WantedMask,
  SlotMask,
  Cookie,
  SlotTimestamp,
  /** Where the array is bound, as its row in the binding table's directory. */
  DirectoryRow,
}
