/** A seeded source of choices (Mulberry32). */
export class Random {
  constructor(private state: number) {}

  word(): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return (mixed ^ (mixed >>> 14)) >>> 0;
  }

  words(count: number): number[] {
    return Array.from({ length: count }, () => this.word());
  }

  below(limit: number): number {
    return this.word() % limit;
  }

  between(low: number, high: number): number {
    return low + (this.word() / 2 ** 32) * (high - low);
  }

  chance(probability: number): boolean {
    return this.between(0, 1) < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }
}
