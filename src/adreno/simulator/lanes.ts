const WORDS = 4;
const picked = [0, 0, 0, 0];

/** A set of the up to 128 lanes of a wave. An operation that changes nothing gives the same object. */
export class Lanes {
  static readonly NONE = new Lanes([0, 0, 0, 0]);
  static readonly ALL = new Lanes([-1, -1, -1, -1]);
  /** In rising order. */
  readonly list: readonly number[];

  /** @param words A bit for each lane. */
  private constructor(readonly words: readonly number[]) {
    const list: number[] = [];
    for (let word = 0; word < WORDS; word++) {
      for (let bits = words[word]; bits !== 0; bits &= bits - 1) list.push(32 * word + 31 - Math.clz32(bits & -bits));
    }
    this.list = list;
  }

  static first(count: number): Lanes {
    for (let word = 0; word < WORDS; word++) {
      const bits = count - 32 * word;
      picked[word] = bits >= 32 ? -1 : ~(-1 << Math.max(bits, 0));
    }
    return Lanes.NONE.orPicked();
  }

  get isEmpty(): boolean {
    return this.list.length === 0;
  }

  overlaps({ words: other }: Lanes): boolean {
    const { words } = this;
    return ((words[0] & other[0]) | (words[1] & other[1]) | (words[2] & other[2]) | (words[3] & other[3])) !== 0;
  }

  where(holds: (lane: number) => boolean): Lanes {
    const { list } = this;
    picked[0] = picked[1] = picked[2] = picked[3] = 0;
    for (let i = 0; i < list.length; i++) if (holds(list[i])) picked[list[i] >> 5] |= 1 << list[i];
    return this.orPicked();
  }

  /** Those whose value is not zero, or with `isSet` false, the others. */
  whereSet(values: Int32Array, isSet: boolean): Lanes {
    const { list } = this;
    picked[0] = picked[1] = picked[2] = picked[3] = 0;
    for (let i = 0; i < list.length; i++) if ((values[list[i]] !== 0) === isSet) picked[list[i] >> 5] |= 1 << list[i];
    return this.orPicked();
  }

  with(other: Lanes): Lanes {
    for (let word = 0; word < WORDS; word++) picked[word] = this.words[word] | other.words[word];
    return this.orPicked();
  }

  within(other: Lanes): Lanes {
    for (let word = 0; word < WORDS; word++) picked[word] = this.words[word] & other.words[word];
    return this.orPicked();
  }

  without(other: Lanes): Lanes {
    for (let word = 0; word < WORDS; word++) picked[word] = this.words[word] & ~other.words[word];
    return this.orPicked();
  }

  private orPicked(): Lanes {
    const { words } = this;
    if (words[0] === picked[0] && words[1] === picked[1] && words[2] === picked[2] && words[3] === picked[3])
      return this;
    return (picked[0] | picked[1] | picked[2] | picked[3]) === 0 ? Lanes.NONE : new Lanes(picked.slice());
  }
}
