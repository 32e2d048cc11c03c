// The shader's side of the descriptor tables: the check of one index, and the report of a fault.
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { MemorySemantics, Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import type { Fault } from "../log.ts";
import type { FirstRecord, Share } from "../notes.ts";
import { isBelow, isZero } from "../origin/integers.ts";
import {
  BINDING_TABLE,
  BINDING_TABLE_ENTRY,
  BINDING_TABLE_HEADER,
  DESCRIPTOR_FAULTS,
  DESCRIPTOR_GLOBAL,
  DESCRIPTOR_HEAP,
  DESCRIPTOR_MASKS,
  DESCRIPTOR_SLOT,
  DESCRIPTOR_TYPES,
  DescriptorDetail,
} from "./layout.ts";

/** The declared length of a runtime array. */
export const UNSIZED = 0;

/** One index into one array, as words. `row` is the array's place in the directory, and `length` its declared one. */
export type Request = [index: Id, wanted: Id, row: Id, length: Id];

/** What the tables say of a request. Cookie, timestamp and mask mean nothing unless it is in range and tracked. */
interface Slot {
  count: Id;
  heapId: Id;
  isInRange: Id;
  isTracked: Id;
  cookie: Id;
  timestamp: Id;
  mask: Id;
}

export function usesHeapLayout(cx: GuardContext): boolean {
  return cx.options.descriptors?.layout === "heap";
}

/** The fault bits of a request, with nothing recorded. It has no branch, and reads nothing outside the tables. */
export function probe(cx: GuardContext, b: Builder, request: Request): Id {
  return cx.call(b, "probeDescriptor", b.types.u32, request, (b, index, wanted, row, length) => {
    const { isInRange, isTracked, cookie, timestamp, mask } = lookUp(cx, b, [index, wanted, row, length]);
    const is = (value: Id, constant: number): Id => b.test(Op.IEqual, value, b.word(constant));
    const hasType = b.test(Op.IEqual, b.binary(Op.BitwiseAnd, mask, wanted), wanted);
    // A null descriptor's mask lacks the sampler bit, and yet it may stand for a combined image sampler.
    const isNull = b.and(is(mask, DESCRIPTOR_MASKS.null), b.not(is(wanted, DESCRIPTOR_TYPES.sampler)));
    const fits = b.or(b.and(hasType, b.not(is(mask, DESCRIPTOR_MASKS.neverWritten))), isNull);
    const submitted = b.load(cx.element(b, hostState(cx), b.word(DESCRIPTOR_GLOBAL.timestamp)));
    const bits = [
      b.select(fits, b.word(0), b.word(DESCRIPTOR_FAULTS.type)),
      b.select(isAlive(cx, b, cookie), b.word(0), b.word(DESCRIPTOR_FAULTS.destroyed)),
      b.select(isBelow(b, submitted, timestamp), b.word(DESCRIPTOR_FAULTS.tooNew), b.word(0)),
    ].reduce((all, bit) => b.binary(Op.BitwiseOr, all, bit));
    return b.select(isInRange, b.select(isTracked, bits, b.word(0)), b.word(DESCRIPTOR_FAULTS.range));
  });
}

/** A fault's facts before the tables are asked: the declared length stands for the count, and the slot is left out. */
function factsOf(b: Builder, [index, wanted, row, length]: Request): Id[] {
  return [index, length, wanted, b.word(0), b.word(0), b.word(0), row];
}

const RECORD: FirstRecord = {
  name: "firstDescriptorFault",
  offer(cx, b, fault, share) {
    const { facts } = fault;
    if (share.isOwn === undefined) return { ...fault, facts: record(cx, b, fault, share) };
    // lavapipe runs a loop's body once though no invocation enters it, but it does skip this branch and its loads.
    const isWanted = b.and(share.isOwn, b.not(isZero(b, fault.count)));
    const types = facts.map(() => b.types.u32);
    const completed = b.choose(
      isWanted,
      types,
      () => record(cx, b, fault, share),
      () => [...facts],
    );
    return { ...fault, facts: completed };
  },
};

/** Gives a fault's facts with those of its slot, and fills in the compatible record if it is the first on the device. */
function record(cx: GuardContext, b: Builder, fault: Fault, { isFirst, total = fault.count }: Share): Id[] {
  const { site, reason, facts } = fault;
  const [index, length, wanted] = facts;
  const row = facts[DescriptorDetail.DirectoryRow];
  const slot = lookUp(cx, b, [index, wanted, row, length]);
  const [slotMask, cookie, timestamp] = [slot.mask, slot.cookie, slot.timestamp].map((word) =>
    b.select(slot.isInRange, word, b.word(0)),
  );
  const count = (): void => {
    const before = cx.atomic(b, Op.AtomicIAdd, globalWord(cx, b, DESCRIPTOR_GLOBAL.counter), total);
    b.ifThen(isZero(b, before), () => {
      const [hashLow, hashHigh] = shaderHash(cx).map((word) => b.word(word));
      const words = { hashLow, hashHigh, index, heapId: slot.heapId, cookie, site, wantedMask: wanted, slotMask };
      for (const [name, value] of Object.entries(words)) {
        cx.publish(b, globalWord(cx, b, DESCRIPTOR_GLOBAL[name as keyof typeof words]), value);
      }
      // The host takes fault bits to mean that the rest is complete.
      const release = b.word(MemorySemantics.Release | MemorySemantics.UniformMemory);
      b.emit(Op.AtomicStore, globalWord(cx, b, DESCRIPTOR_GLOBAL.faultBits), cx.scope, release, reason);
    });
  };
  if (isFirst) b.ifThen(isFirst, count);
  else count();
  return [index, slot.count, wanted, slotMask, cookie, timestamp, row];
}

/** Notes a fault for later, unless its bits are zero. */
export function noteFault(cx: GuardContext, b: Builder, site: number, faultBits: Id, request: Request): void {
  cx.notes.add(b, site, b.not(isZero(b, faultBits)), [faultBits, ...factsOf(b, request)], RECORD);
}

/** The heap layout's check: the index if it is good, and otherwise that of the null descriptor after the heap. */
export function checkedHeapIndex(cx: GuardContext, b: Builder, site: Id, request: Request): Id {
  return cx.call(b, "checkDescriptor", b.types.u32, [site, ...request], (b, site, index, wanted, row, length) => {
    const faultBits = probe(cx, b, [index, wanted, row, length]);
    return b.valueIf(b.not(isZero(b, faultBits)), index, () => {
      const facts = factsOf(b, [index, wanted, row, length]);
      cx.log.report(b, RECORD.offer(cx, b, { site, count: b.word(1), reason: faultBits, facts }, {}));
      return b.load(cx.element(b, heapBuffer(cx), b.word(DESCRIPTOR_HEAP.count)));
    });
  });
}

function globalBuffer(cx: GuardContext): Id {
  return cx.buffer("descriptorGlobal", { width: 1, readOnly: false });
}

/** The words of the global buffer that only the host writes. Declared apart, they may be cached and read early. */
function hostState(cx: GuardContext): Id {
  return cx.buffer("descriptorGlobal", { width: 1, readOnly: true });
}

function heapBuffer(cx: GuardContext): Id {
  return cx.buffer("descriptorHeap", { width: usesHeapLayout(cx) ? 1 : BINDING_TABLE.rowWords, readOnly: true });
}

function globalWord(cx: GuardContext, b: Builder, word: number): Id {
  return cx.element(b, globalBuffer(cx), b.word(word));
}

/** The element, or the first one where the condition fails. */
function readIf(cx: GuardContext, b: Builder, condition: Id, buffer: Id, index: Id): Id {
  return b.load(cx.element(b, buffer, b.select(condition, index, b.word(0))));
}

function isAlive(cx: GuardContext, b: Builder, cookie: Id): Id {
  const global = hostState(cx);
  const word = b.binary(Op.IAdd, b.binary(Op.ShiftRightLogical, cookie, b.word(5)), b.word(DESCRIPTOR_GLOBAL.liveness));
  const isListed = isBelow(b, word, cx.length(b, global));
  const bit = b.binary(Op.ShiftLeftLogical, b.word(1), b.binary(Op.BitwiseAnd, cookie, b.word(31)));
  return b.and(isListed, b.not(isZero(b, b.binary(Op.BitwiseAnd, readIf(cx, b, isListed, global, word), bit))));
}

function lookUp(cx: GuardContext, b: Builder, request: Request): Slot {
  return usesHeapLayout(cx) ? lookUpInHeap(cx, b, request[0]) : lookUpByBinding(cx, b, request);
}

function lookUpInHeap(cx: GuardContext, b: Builder, index: Id): Slot {
  const heap = heapBuffer(cx);
  const { slots, slotWords } = DESCRIPTOR_HEAP;
  const count = b.load(cx.element(b, heap, b.word(DESCRIPTOR_HEAP.count)));
  const bound = b.binary(Op.UDiv, b.binary(Op.ISub, cx.length(b, heap), b.word(slots)), b.word(slotWords));
  const isInRange = b.and(isBelow(b, index, count), isBelow(b, index, bound));
  const start = b.binary(Op.IMul, index, b.word(slotWords));
  const field = (word: number): Id => readIf(cx, b, isInRange, heap, b.binary(Op.IAdd, start, b.word(slots + word)));
  return {
    count,
    heapId: b.load(cx.element(b, heap, b.word(DESCRIPTOR_HEAP.heapId))),
    isInRange,
    isTracked: b.types.boolean(true),
    cookie: field(DESCRIPTOR_SLOT.cookie),
    timestamp: field(DESCRIPTOR_SLOT.timestamp),
    mask: field(DESCRIPTOR_SLOT.mask),
  };
}

/** A table of another version has no index in range. A slot that the table lacks was never written. */
function lookUpByBinding(cx: GuardContext, b: Builder, [index, , row, length]: Request): Slot {
  const table = heapBuffer(cx);
  const zero = b.word(0);
  const rows = cx.length(b, table);
  const header = b.load(cx.element(b, table, zero));
  const isKnown = b.test(Op.IEqual, b.component(header, BINDING_TABLE_HEADER.version), b.word(BINDING_TABLE.version));
  const isListed = b.and(
    b.test(Op.ULessThanEqual, row, b.component(header, BINDING_TABLE_HEADER.directoryRows)),
    isBelow(b, row, rows),
  );
  const entry = readIf(cx, b, isListed, table, row);
  const [first, listed, heapId] = [
    BINDING_TABLE_ENTRY.firstSlotRow,
    BINDING_TABLE_ENTRY.count,
    BINDING_TABLE_ENTRY.heapId,
  ].map((word) => b.select(isListed, b.component(entry, word), zero));
  const count = b.select(isKnown, b.select(b.test(Op.IEqual, length, b.word(UNSIZED)), listed, length), zero);
  const slotRow = b.binary(Op.IAdd, first, index);
  const hasSlot = b.and(isBelow(b, index, listed), isBelow(b, slotRow, rows));
  const slot = readIf(cx, b, hasSlot, table, slotRow);
  const field = (word: number, absent: number): Id => b.select(hasSlot, b.component(slot, word), b.word(absent));
  return {
    count,
    heapId,
    isInRange: isBelow(b, index, count),
    isTracked: b.not(isZero(b, first)),
    cookie: field(DESCRIPTOR_SLOT.cookie, 0),
    timestamp: field(DESCRIPTOR_SLOT.timestamp, 0),
    mask: field(DESCRIPTOR_SLOT.mask, DESCRIPTOR_MASKS.neverWritten),
  };
}

/** FNV-1 multiplies by 2^40 + 0x1b3, here in two halves. */
function shaderHash(cx: GuardContext): readonly [low: number, high: number] {
  const { options, editor } = cx;
  const given = options.descriptors?.hash;
  if (given !== undefined) return [Number(given & 0xffffffffn), Number(given >> 32n)];
  if (!usesHeapLayout(cx)) return cx.log.hash;
  const words = editor.module.originalWords;
  const bytes = new Uint8Array(words.buffer, words.byteOffset, words.byteLength);
  let low = 0x84222325 | 0;
  let high = 0xcbf29ce4 | 0;
  for (let i = 0; i < bytes.length; i++) {
    const carry = ((low >>> 16) * 0x1b3 + (((low & 0xffff) * 0x1b3) >>> 16)) >>> 16;
    high = (Math.imul(high, 0x1b3) + (low << 8) + carry) | 0;
    low = Math.imul(low, 0x1b3) ^ bytes[i];
  }
  return [low >>> 0, high >>> 0];
}
