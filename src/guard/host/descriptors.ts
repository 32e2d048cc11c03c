// Builds the descriptor guard's tables, and reads its compatible fault record.

import { joinWords } from "../../semantics/bits.ts";
import {
  BINDING_TABLE,
  BINDING_TABLE_ENTRY,
  BINDING_TABLE_HEADER,
  DESCRIPTOR_GLOBAL,
  DESCRIPTOR_HEAP,
  DESCRIPTOR_MASKS,
  DESCRIPTOR_SLOT,
  directoryRow,
} from "../descriptor/layout.ts";
import { checkedFields, checkedList, checkedWord, hostError, viewOfBuffer, wordsOfBuffer } from "./check.ts";

export interface DescriptorSlot {
  /** Bits of `DESCRIPTOR_TYPES`. */
  mask: number;
  /** The resource's serial number. The default, 0, is always alive. */
  cookie?: number;
  /** The clock's value when the resource was made; 0 by default. */
  timestamp?: number;
}

export interface DescriptorHeap {
  /** A gap is a slot that was never written. */
  slots: readonly (DescriptorSlot | undefined)[];
  /** Any number, for the fault record; 0 by default. */
  id?: number;
}

export interface BindingHeap extends DescriptorHeap {
  set: number;
  binding: number;
}

export interface DescriptorState {
  /** The clock's value at this submission; 0 by default. */
  timestamp?: number;
  /** The cookies of the resources that exist. */
  live?: readonly number[];
  /** Makes room for the cookies up to this one. */
  maxCookie?: number;
}

/** The first descriptor fault on the device, and how many there were. */
export interface DescriptorRecord {
  hash: bigint;
  index: number;
  heapId: number;
  cookie: number;
  count: number;
  site: number;
  wantedMask: number;
  slotMask: number;
  faultBits: number;
}

const SLOT_KEYS = ["mask", "cookie", "timestamp"] as const;

/** The heap buffer of the heap layout. The heap itself needs one more descriptor, a null one, after these. */
export function buildDescriptorHeap(heap: DescriptorHeap): Uint32Array {
  const { slots, id = 0 } = checkedFields(heap, "the heap", ["slots", "id"]);
  const count = slotCount(slots, "the heap");
  const words = new Uint32Array(DESCRIPTOR_HEAP.slots + count * DESCRIPTOR_HEAP.slotWords);
  words[DESCRIPTOR_HEAP.count] = count;
  words[DESCRIPTOR_HEAP.heapId] = checkedWord(id, "the heap's id");
  writeSlots(words, DESCRIPTOR_HEAP.slots, DESCRIPTOR_HEAP.slotWords, slots);
  return words;
}

/** The heap buffer of the per-binding layout. Of an array that is left out, only the declared length is checked. */
export function buildBindingTable(heaps: readonly BindingHeap[]): Uint32Array {
  const { rowWords, sets, maxBinding } = BINDING_TABLE;
  let directoryRows = 0;
  let slotRows = 0;
  for (const heap of checkedList(heaps, "the bindings")) {
    const { set, binding, slots } = checkedFields(heap, "a binding", ["set", "binding", "slots", "id"]);
    const row = directoryRow(checkedWord(set, "a set", sets - 1), checkedWord(binding, "a binding", maxBinding));
    directoryRows = Math.max(directoryRows, row);
    slotRows += slotCount(slots, `set ${set}, binding ${binding}`);
  }
  const words = new Uint32Array((1 + directoryRows + slotRows) * rowWords);
  words[BINDING_TABLE_HEADER.version] = BINDING_TABLE.version;
  words[BINDING_TABLE_HEADER.directoryRows] = directoryRows;
  let nextRow = 1 + directoryRows;
  for (const { set, binding, slots, id = 0 } of heaps) {
    const entry = directoryRow(set, binding) * rowWords;
    if (words[entry + BINDING_TABLE_ENTRY.firstSlotRow] !== 0) {
      throw hostError("duplicate-binding", `set ${set}, binding ${binding} is listed twice`);
    }
    words[entry + BINDING_TABLE_ENTRY.firstSlotRow] = nextRow;
    words[entry + BINDING_TABLE_ENTRY.count] = slots.length;
    words[entry + BINDING_TABLE_ENTRY.heapId] = checkedWord(id, "a heap's id");
    writeSlots(words, nextRow * rowWords, rowWords, slots);
    nextRow += slots.length;
  }
  return words;
}

/** The global buffer of either layout, with no fault in it. */
export function buildDescriptorGlobal(state: DescriptorState = {}): Uint32Array {
  checkedFields(state, "the state", ["timestamp", "live", "maxCookie"]);
  const { timestamp = 0, live = [], maxCookie = 0 } = state;
  let last = checkedWord(maxCookie, "maxCookie");
  for (const cookie of checkedList(live, "the live cookies")) last = Math.max(last, checkedWord(cookie, "a cookie"));
  const words = new Uint32Array(DESCRIPTOR_GLOBAL.liveness + (last >>> 5) + 1);
  words[DESCRIPTOR_GLOBAL.timestamp] = checkedWord(timestamp, "the timestamp");
  words[DESCRIPTOR_GLOBAL.liveness] = 1;
  for (const cookie of live) words[DESCRIPTOR_GLOBAL.liveness + (cookie >>> 5)] |= 1 << (cookie & 31);
  return words;
}

export function decodeDescriptorRecord(global: Uint8Array | Uint32Array): DescriptorRecord | undefined {
  const at = DESCRIPTOR_GLOBAL;
  const words = wordsOfBuffer(global, "the global descriptor buffer", at.liveness);
  if (words[at.faultBits] === 0) return undefined;
  return {
    hash: joinWords(words[at.hashLow], words[at.hashHigh]),
    index: words[at.index],
    heapId: words[at.heapId],
    cookie: words[at.cookie],
    count: words[at.counter],
    site: words[at.site],
    wantedMask: words[at.wantedMask],
    slotMask: words[at.slotMask],
    faultBits: words[at.faultBits],
  };
}

/** Makes the global buffer ready to record another fault. */
export function resetDescriptorRecord(global: Uint8Array | Uint32Array): void {
  const { faultBits, counter, liveness } = DESCRIPTOR_GLOBAL;
  const view = viewOfBuffer(global, "the global descriptor buffer", liveness);
  for (const word of [faultBits, counter]) view.setUint32(4 * word, 0);
}

function slotCount(slots: DescriptorHeap["slots"], owner: string): number {
  const { length } = checkedList(slots, `the slots of ${owner}`);
  return checkedWord(length, `the number of slots of ${owner}`, BINDING_TABLE.maxSlots);
}

function writeSlots(words: Uint32Array, start: number, stride: number, slots: DescriptorHeap["slots"]): void {
  for (let i = 0, at = start; i < slots.length; i++, at += stride) {
    const slot = slots[i];
    if (slot) checkedFields(slot, "a slot", SLOT_KEYS);
    words[at + DESCRIPTOR_SLOT.mask] = slot ? checkedWord(slot.mask, "a slot's mask") : DESCRIPTOR_MASKS.neverWritten;
    words[at + DESCRIPTOR_SLOT.cookie] = checkedWord(slot?.cookie ?? 0, "a slot's cookie");
    words[at + DESCRIPTOR_SLOT.timestamp] = checkedWord(slot?.timestamp ?? 0, "a slot's timestamp");
  }
}
