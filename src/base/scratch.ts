const SMALLEST = 1024;
/** A workspace above this many entries is let go as soon as a much smaller one would do. */
const OUTSIZED = 1 << 18;
/** One above this many is never kept, so that the passes over a huge module do not all hold theirs at once. */
const HUGE = 1 << 20;

/** An integer array that is borrowed again and again, since allocating a typed array costs more than a small pass. */
export class Scratch {
  private array = new Int32Array(SMALLEST);

  /** At least `length` entries, the first `length` of them set to `fill`. Valid until the next call. */
  take(length: number, fill = 0): Int32Array {
    if (length > HUGE) return fill === 0 ? new Int32Array(length) : new Int32Array(length).fill(fill);
    const capacity = this.array.length;
    if (length > capacity || (capacity > OUTSIZED && length * 8 < capacity)) {
      this.array = new Int32Array(Math.max(SMALLEST, length + (length >> 1)));
    }
    return this.array.fill(fill, 0, length);
  }
}

/** A copy of `array` with room for `length` entries and more. */
export function grown(array: Int32Array, length: number): Int32Array {
  const larger = new Int32Array(Math.max(length, array.length * 2));
  larger.set(array);
  return larger;
}
