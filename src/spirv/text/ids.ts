import type { Lexer } from "./lexer.ts";

/** Numbers the `%names` of a text in order of appearance. Names are hashed where they lie, to spare a string each. */
export class IdTable {
  /** By id: the word offset of its definition so far, or 0. */
  readonly definitions: number[] = [0];
  private readonly lexer: Lexer;
  /** By id: where its name first appears, and the name's hash. */
  private readonly starts: number[] = [0];
  private readonly ends: number[] = [0];
  private readonly hashes: number[] = [0];
  /** Open addressing, at most half full. Holds ids, or 0. */
  private slots: number[] = new Array(512).fill(0);

  constructor(lexer: Lexer) {
    this.lexer = lexer;
  }

  /** The id of the name that spans `start` to `end`, with its `%`. */
  find(start: number, end: number): number {
    const { text } = this.lexer;
    const { slots } = this;
    let hash = 0;
    for (let at = start + 1; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x2c1b3c6d);
    hash = (hash ^ (hash >>> 15)) & 0x3fffffff;
    for (let slot = hash & (slots.length - 1); ; slot = (slot + 1) & (slots.length - 1)) {
      const id = slots[slot];
      if (id === 0) return this.add(slot, hash, start, end);
      if (this.hashes[id] === hash && this.isNamed(id, start, end)) return id;
    }
  }

  /** By id: its name if that is a number, or else the lowest number that is left. */
  preservedNumbers(): number[] {
    const written = this.starts.map((start, id) => {
      const name = this.lexer.text.slice(start + 1, this.ends[id]);
      return /^[1-9]\d{0,9}$/.test(name) && Number(name) < 0xffffffff ? Number(name) : 0;
    });
    const taken = new Set(written);
    let free = 0;
    return written.map((number, id) => {
      if (number !== 0 || id === 0) return number;
      do free++;
      while (taken.has(free));
      return free;
    });
  }

  private isNamed(id: number, start: number, end: number): boolean {
    const { text } = this.lexer;
    const shift = this.starts[id] - start;
    if (this.ends[id] - end !== shift) return false;
    for (let at = start + 1; at < end; at++) if (text.charCodeAt(at) !== text.charCodeAt(at + shift)) return false;
    return true;
  }

  private add(slot: number, hash: number, start: number, end: number): number {
    if (!isName(this.lexer.text, start + 1, end)) {
      throw this.lexer.error("id", 'an id is "%" and then letters, digits and underscores', start);
    }
    const id = this.definitions.push(0) - 1;
    this.starts.push(start);
    this.ends.push(end);
    this.hashes.push(hash);
    this.slots[slot] = id;
    if (id * 2 > this.slots.length) this.grow();
    return id;
  }

  private grow(): void {
    const slots: number[] = new Array(this.slots.length * 4).fill(0);
    for (let id = 1; id < this.hashes.length; id++) {
      let slot = this.hashes[id] & (slots.length - 1);
      while (slots[slot] !== 0) slot = (slot + 1) & (slots.length - 1);
      slots[slot] = id;
    }
    this.slots = slots;
  }
}

function isName(text: string, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    const char = text.charCodeAt(at);
    const isLetter = (char | 0x20) >= 0x61 && (char | 0x20) <= 0x7a;
    if (!isLetter && char !== 0x5f && (char < 0x30 || char > 0x39)) return false;
  }
  return start < end;
}
