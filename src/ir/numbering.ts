import { Scratch } from "../base/scratch.ts";
import { type Code, NONE, type Value } from "./code.ts";
import type { DominatorTree } from "./dominators.ts";

const INITIAL_SIZE = 512;

/** Numberings that are in use at the same time need one each. */
export class NumberingSpace {
  readonly table = new Scratch();
  readonly firstUsers = new Scratch();
}

const sharedSpace = new NumberingSpace();

/**
 * Value numbering while code is built: finds an earlier, equal row that dominates the current block.
 *
 * Equal rows have the same newest operand, and most rows are the only one whose newest operand it is. Those are kept
 * by that operand, which needs no hash and stays in the cache however long the code grows.
 */
export class ValueNumbering {
  private size = INITIAL_SIZE;
  /** Pairs of a row and its hash. */
  private table: Int32Array;
  private used = 0;
  private firstUsers: Int32Array;
  /** The entries of `firstUsers` from here on are left from an earlier use. */
  private cleared = INITIAL_SIZE;
  /** The lowest operand that has been met which is no row, but a literal. */
  private hashedFrom = 0x3fffffff;

  constructor(
    private readonly code: Code,
    private readonly dominators: DominatorTree,
    private readonly space = sharedSpace,
  ) {
    this.table = space.table.take(2 * INITIAL_SIZE);
    this.firstUsers = space.firstUsers.take(INITIAL_SIZE);
  }

  /** Takes the last row of the code. Returns it, or drops it and returns its equal. */
  number(inst: Value): Value {
    const found = this.find(inst);
    if (found !== inst) this.code.removeLast();
    return found;
  }

  /** Takes any row. Returns its equal, or else remembers it and returns it. */
  find(inst: Value): Value {
    const { code } = this;
    const newest = code.highestOperand(inst);
    if (newest >= code.length && newest < this.hashedFrom) this.hashedFrom = newest;
    if (newest === NONE || newest >= this.hashedFrom) return this.findByHash(inst);
    if (newest >= this.cleared) this.makeRoom(2 * newest);
    const first = this.firstUsers[newest];
    return first === NONE || code.equal(inst, first)
      ? this.settle(this.firstUsers, newest, inst)
      : this.findByHash(inst);
  }

  private findByHash(inst: Value): Value {
    const { code, table } = this;
    const hash = code.hash(inst);
    const mask = 2 * this.size - 1;
    let at = (2 * hash) & mask;
    for (; table[at] !== NONE; at = (at + 2) & mask)
      if (table[at + 1] === hash && code.equal(inst, table[at])) return this.settle(table, at, inst);
    table[at] = inst;
    table[at + 1] = hash;
    if (++this.used * 2 > this.size) this.grow();
    return inst;
  }

  /** The entry is empty, or has an equal row. The new row takes its place unless that one can stand for it. */
  private settle(entries: Int32Array, at: number, inst: Value): Value {
    if (entries[at] === NONE || !this.dominators.offersValues(this.code.block(entries[at]))) entries[at] = inst;
    return entries[at];
  }

  private makeRoom(length: number): void {
    const known = this.firstUsers.slice(0, this.cleared);
    this.firstUsers = this.space.firstUsers.take(length);
    this.firstUsers.set(known);
    this.cleared = length;
  }

  private grow(): void {
    const old = this.table.slice(0, 2 * this.size);
    this.size *= 4;
    const table = this.space.table.take(2 * this.size);
    const mask = 2 * this.size - 1;
    for (let i = 0; i < old.length; i += 2) {
      if (old[i] === NONE) continue;
      let at = (2 * old[i + 1]) & mask;
      while (table[at] !== NONE) at = (at + 2) & mask;
      table[at] = old[i];
      table[at + 1] = old[i + 1];
    }
    this.table = table;
  }
}
