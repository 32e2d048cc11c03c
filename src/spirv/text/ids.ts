import { grown, Scratch } from "../../base/scratch.ts";
import type { Lexer } from "./lexer.ts";

/** An id's record: where its name first appears, the name's hash, and the word offset of its definition so far. */
enum Field {
  Start,
  End,
  Hash,
  Definition,
  Count,
}

/** Texts spend about this many bytes on each id. */
const BYTES_PER_ID = 64;
const borrowedSlots = new Scratch();
const borrowedRecords = new Scratch();

/** Numbers the `%names` of a text in order of appearance. Names are compared where they lie, to spare a string each. */
export class IdTable {
  bound = 1;
  private readonly lexer: Lexer;
  private records: Int32Array;
  /** Open addressing, at most half full. Holds ids, or 0. */
  private slots: Int32Array;
  private shift: number;

  constructor(lexer: Lexer) {
    const expected = 16 + Math.floor(lexer.length / BYTES_PER_ID);
    this.lexer = lexer;
    this.shift = Math.clz32(expected * 2);
    this.slots = borrowedSlots.take(2 ** (32 - this.shift));
    this.records = borrowedRecords.take(expected * Field.Count);
  }

  /** The id of the name that spans `start` to `end`, with its `%`. `hash` is the lexer's. */
  find(start: number, end: number, hash: number): number {
    const { slots, records, shift } = this;
    const { bytes } = this.lexer;
    for (let slot = firstSlot(hash, shift); ; slot = nextSlot(slot, shift)) {
      const id = slots[slot];
      if (id === 0) return this.add(slot, hash, start, end);
      const record = id * Field.Count;
      const distance = records[record + Field.Start] - start;
      if (records[record + Field.Hash] !== hash || records[record + Field.End] - end !== distance) continue;
      let at = start + 1;
      while (at < end && bytes[at] === bytes[at + distance]) at++;
      if (at === end) return id;
    }
  }

  /** The word offset of its definition so far, or 0. */
  definitionOf(id: number): number {
    return id < this.bound ? this.records[id * Field.Count + Field.Definition] : 0;
  }

  define(id: number, at: number): void {
    this.records[id * Field.Count + Field.Definition] = at;
  }

  /** By id: its name if that is a number, or else the lowest number that is left. */
  preservedNumbers(): Uint32Array {
    const numbers = new Uint32Array(this.bound);
    // Names get numbers below the bound, so only those can be in their way.
    const isTaken = new Uint8Array(this.bound);
    for (let id = 1; id < this.bound; id++) {
      numbers[id] = this.writtenNumber(id);
      if (numbers[id] < this.bound) isTaken[numbers[id]] = 1;
    }
    for (let id = 1, free = 1; id < this.bound; id++) {
      if (numbers[id] !== 0) continue;
      while (isTaken[free] === 1) free++;
      numbers[id] = free++;
    }
    return numbers;
  }

  /** 0 if the name is no plain number. */
  private writtenNumber(id: number): number {
    const { bytes } = this.lexer;
    let number = 0;
    for (let at = this.records[id * Field.Count] + 1; at < this.records[id * Field.Count + Field.End]; at++) {
      if (bytes[at] > 0x39) return 0;
      number = number * 10 + bytes[at] - 0x30;
      if (number === 0 || number >= 0xffffffff) return 0;
    }
    return number;
  }

  private add(slot: number, hash: number, start: number, end: number): number {
    if (!isName(this.lexer.bytes, start + 1, end)) {
      throw this.lexer.error("id", 'an id is "%" and then letters, digits and underscores', start);
    }
    const id = this.bound++;
    const record = id * Field.Count;
    if (record + Field.Count > this.records.length) this.records = grown(this.records, record + Field.Count);
    const { records } = this;
    records[record + Field.Start] = start;
    records[record + Field.End] = end;
    records[record + Field.Hash] = hash;
    records[record + Field.Definition] = 0;
    this.slots[slot] = id;
    if (id * 2 > -1 >>> this.shift) this.grow();
    return id;
  }

  private grow(): void {
    this.shift -= 2;
    const { shift } = this;
    const slots = borrowedSlots.take(2 ** (32 - shift));
    for (let id = 1; id < this.bound; id++) {
      let slot = firstSlot(this.records[id * Field.Count + Field.Hash], shift);
      while (slots[slot] !== 0) slot = nextSlot(slot, shift);
      slots[slot] = id;
    }
    this.slots = slots;
  }
}

/** Names that differ only in their last character, as numbered ones do, lie side by side and so share a line of the cache. */
function firstSlot(hash: number, shift: number): number {
  return (Math.imul(hash >>> 4, 0x9e3779b1) >>> shift) ^ (hash & 15);
}

/** Steps over the neighbours. Being odd, the step reaches every slot. */
function nextSlot(slot: number, shift: number): number {
  return (slot + 17) & (-1 >>> shift);
}

function isName(bytes: Uint8Array, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    const char = bytes[at];
    const isLetter = (char | 0x20) >= 0x61 && (char | 0x20) <= 0x7a;
    if (!isLetter && char !== 0x5f && (char < 0x30 || char > 0x39)) return false;
  }
  return start < end;
}
