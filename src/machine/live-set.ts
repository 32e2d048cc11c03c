// A set of units as bits, and copies of it. A copy lists only the words that have a bit set, so that making one or
// adding one costs a step for each 32 neighbouring units, and otherwise follows what changes.
import { grown, Scratch } from "../base/scratch.ts";
import { type File, followsLanes } from "./program.ts";

/** Where a copy starts in the pool: its length, then pairs of a word's index and its bits. */
export type SavedSet = number;
export const EMPTY_SET: SavedSet = 0;

/** Which units of a copy count. */
export enum Graph {
  Lanes = 1,
  Wave = 2,
  Both = Lanes | Wave,
}

type Visitor = (unit: number) => void;

/** What is kept for each 32 units. */
enum Word {
  Members,
  OfLanes,
  Marked,
  IsListed,
}
const WORD_SHIFT = 2;

const wordSpace = new Scratch();
const listSpace = new Scratch();
const poolSpace = new Scratch();

/** Valid until the next one is made. */
export class LiveSet {
  size = 0;
  /** Entries that all copies take. */
  poolLength = 1;
  private pool: Int32Array;
  private readonly words: Int32Array;
  /** The words that have members, and some that have lost theirs. */
  private readonly listed: Int32Array;
  private listLength = 0;

  constructor(files: readonly File[]) {
    const count = (files.length >> 5) + 1;
    const words = wordSpace.take(count << WORD_SHIFT);
    for (let unit = 0; unit < files.length; unit++)
      if (followsLanes(files[unit])) words[((unit >> 5) << WORD_SHIFT) + Word.OfLanes] |= 1 << unit;
    this.words = words;
    this.listed = listSpace.take(count);
    this.pool = poolSpace.take(count);
  }

  has(unit: number): boolean {
    return (this.words[(unit >> 5) << WORD_SHIFT] & (1 << unit)) !== 0;
  }

  /** The unit must not be a member. */
  add(unit: number): void {
    const { words } = this;
    const at = (unit >> 5) << WORD_SHIFT;
    words[at] |= 1 << unit;
    this.size++;
    if (words[at + Word.IsListed] !== 0) return;
    words[at + Word.IsListed] = 1;
    this.listed[this.listLength++] = at;
  }

  /** The unit must be a member. */
  delete(unit: number): void {
    this.words[(unit >> 5) << WORD_SHIFT] &= ~(1 << unit);
    this.size--;
  }

  save(): SavedSet {
    this.dropEmptyWords();
    const saved = this.poolLength;
    this.poolLength += 1 + 2 * this.listLength;
    if (this.poolLength > this.pool.length) this.pool = grown(this.pool, this.poolLength);
    const { pool, words, listed } = this;
    pool[saved] = 2 * this.listLength;
    for (let n = 0, to = saved + 1; n < this.listLength; n++) {
      pool[to++] = listed[n];
      pool[to++] = words[listed[n]];
    }
    return saved;
  }

  /** Visits the units of a copy that are not members. */
  visitMissing(saved: SavedSet, graph: Graph, visitor: Visitor): void {
    const { pool, words } = this;
    for (let n = saved + 1, end = n + pool[saved]; n < end; n += 2)
      visitBits(pool[n], pool[n + 1] & this.maskOf(pool[n], graph) & ~words[pool[n]], visitor);
  }

  /** Keeps the members that a copy has out of the next `visitUnmarked`. */
  mark(saved: SavedSet, graph: Graph): void {
    const { pool, words } = this;
    for (let n = saved + 1, end = n + pool[saved]; n < end; n += 2)
      words[pool[n] + Word.Marked] |= pool[n + 1] & this.maskOf(pool[n], graph) & words[pool[n]];
  }

  /** The visitor may delete the member that it is given. */
  visitUnmarked(visitor: Visitor): void {
    this.dropEmptyWords();
    const { words, listed } = this;
    for (let n = 0; n < this.listLength; n++) {
      visitBits(listed[n], words[listed[n]] & ~words[listed[n] + Word.Marked], visitor);
      words[listed[n] + Word.Marked] = 0;
    }
  }

  visitSaved(saved: SavedSet, visitor: Visitor): void {
    const { pool } = this;
    for (let n = saved + 1, end = n + pool[saved]; n < end; n += 2) visitBits(pool[n], pool[n + 1], visitor);
  }

  private maskOf(at: number, graph: Graph): number {
    if (graph === Graph.Both) return -1;
    return graph === Graph.Lanes ? this.words[at + Word.OfLanes] : ~this.words[at + Word.OfLanes];
  }

  private dropEmptyWords(): void {
    const { words, listed } = this;
    let length = 0;
    for (let n = 0; n < this.listLength; n++) {
      if (words[listed[n]] !== 0) listed[length++] = listed[n];
      else words[listed[n] + Word.IsListed] = 0;
    }
    this.listLength = length;
  }
}

function visitBits(at: number, bits: number, visitor: Visitor): void {
  for (let left = bits; left !== 0; left &= left - 1)
    visitor(((at >> WORD_SHIFT) << 5) + 31 - Math.clz32(left & -left));
}
