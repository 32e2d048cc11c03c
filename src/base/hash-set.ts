/** A set of 64-bit hashes that takes 11 to 22 bytes for each, where a `Set` of their spellings takes about 100. */
export class HashSet {
  /** Pairs of halves, by open addressing. A pair of zeros is a free slot. */
  private slots = new Int32Array(64);
  private count = 0;
  private hasZero = false;

  /** `hash` is 16 hexadecimal digits. Returns false if it was there already. */
  add(hash: string): boolean {
    const high = Number.parseInt(hash.slice(0, 8), 16) | 0;
    const low = Number.parseInt(hash.slice(8), 16) | 0;
    if ((high | low) === 0) {
      const isNew = !this.hasZero;
      this.hasZero = true;
      return isNew;
    }
    if (!insert(this.slots, high, low)) return false;
    if (++this.count * 8 > this.slots.length * 3) this.grow();
    return true;
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(old.length * 2);
    for (let at = 0; at < old.length; at += 2) {
      if ((old[at] | old[at + 1]) !== 0) insert(this.slots, old[at], old[at + 1]);
    }
  }
}

function insert(slots: Int32Array, high: number, low: number): boolean {
  const mask = slots.length - 2;
  const mixed = Math.imul(Math.imul(high, 0x2c1b3c6d) ^ low, 0x9e3779b1);
  for (let at = (mixed >>> Math.clz32(mask)) & mask; ; at = (at + 2) & mask) {
    if (slots[at] === high && slots[at + 1] === low) return false;
    if ((slots[at] | slots[at + 1]) !== 0) continue;
    slots[at] = high;
    slots[at + 1] = low;
    return true;
  }
}
