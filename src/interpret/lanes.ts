import { LANES } from "../job/engine.ts";
import { Type } from "../lane/ops.ts";
import type { Register } from "./program.ts";

/** Some of a subgroup's lanes. A list makes an operation cost only as much as the lanes that run it. */
export class LaneList {
  readonly lanes = new Uint8Array(LANES);
  count = 0;

  add(lane: number): void {
    this.lanes[this.count++] = lane;
  }

  has(lane: number): boolean {
    // Where no lane before it is missing, a lane is at its own index.
    if (lane < this.count && this.lanes[lane] === lane) return true;
    const index = this.lanes.indexOf(lane);
    return index >= 0 && index < this.count;
  }

  /** The first `count` lanes. */
  setFirst(count: number): void {
    this.count = 0;
    while (this.count < count) this.add(this.count);
  }
}

/** Two views of the same registers. Only float operations use `floats`, so other values keep their bits. */
export interface RegisterFile {
  readonly words: Int32Array;
  readonly floats: Float32Array;
}

export function copyLanes(words: Int32Array, { lanes, count }: LaneList, target: Register, source: Register): void {
  if (count === LANES) words.copyWithin(target, source, source + LANES);
  else for (let i = 0; i < count; i++) words[target + lanes[i]] = words[source + lanes[i]];
}

export function fillLanes(words: Int32Array, { lanes, count }: LaneList, target: Register, bits: number): void {
  for (let i = 0; i < count; i++) words[target + lanes[i]] = bits;
}

export function wordsOf(type: Type): number {
  return type === Type.Bool ? 1 : type;
}
