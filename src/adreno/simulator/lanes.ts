export const ALL_LANES = -1n;

/** A set of a wave's lanes, in rising order. */
export class Lanes {
  private mask: bigint | undefined;

  constructor(readonly list: readonly number[]) {}

  static first(count: number): Lanes {
    return new Lanes(Array.from({ length: count }, (_, lane) => lane));
  }

  get isEmpty(): boolean {
    return this.list.length === 0;
  }

  get bits(): bigint {
    this.mask ??= this.words().reduceRight((mask, word) => (mask << 32n) | BigInt(word >>> 0), 0n);
    return this.mask;
  }

  /** A bit for each of 128 lanes. */
  words(): number[] {
    const words = [0, 0, 0, 0];
    for (const lane of this.list) words[lane >> 5] |= 1 << lane;
    return words;
  }

  where(holds: (lane: number) => boolean): Lanes {
    const list = this.list.filter(holds);
    return list.length === this.list.length ? this : new Lanes(list);
  }

  with(other: Lanes | undefined): Lanes {
    return other ? new Lanes([...this.list, ...other.list].sort((a, b) => a - b)) : this;
  }
}
