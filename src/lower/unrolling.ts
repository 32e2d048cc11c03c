// Which loops to unroll. The first lowering counts the trips of each; if any is worth it, lowering starts over and
// walks the blocks of that loop once for each round, so that its counter folds and its arrays need no run-time index.
import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { countTrips, type Trips } from "../lane/trips.ts";

/** In instructions: for one loop with those inside it, and for all the loops of a shader. */
const MAX_LOOP_SIZE = 1024;
const MAX_TOTAL_SIZE = 8192;
/** For a loop that indexes an array. Many of the selects that count here go once the index is known. */
const MAX_INDEXING_SIZE = 3072;
/** The unrolled loops within an outer one give the scheduler enough to overlap, so many copies of them add only size. */
const MAX_NEST_SIZE = 256;
const FEW_ROUNDS = 5;
/** Loops may stay in a shader this many times their size, unless it has arrays that they could take out of memory. */
const NEGLIGIBLE = 128;
/** A small shader is always worth it, even for loops that fold away. */
const MIN_WEIGHT = 32;
/** A loop that indexes an array or asks to be unrolled may grow this many times more than another. */
const WANTED_GROWTH = 16;

export class Unrolling {
  /** Word offsets of the calls being inlined. A function's loop may have other bounds at each call. */
  readonly calls: number[] = [];
  private readonly rounds = new Map<string, number>();
  private readonly tripsByRow = new Map<Value, Trips>();
  private size = 0;

  constructor(private isPlanning: boolean) {}

  get hasPlan(): boolean {
    return this.rounds.size > 0;
  }

  /** Notes the loop that has just been closed. `header` is the word offset of its first block. */
  consider(b: LaneBuilder, header: number, row: Value, isAsked: boolean): void {
    if (!this.isPlanning) return;
    const trips = countTrips(b, row, this.tripsByRow, Math.min(MAX_INDEXING_SIZE, MAX_TOTAL_SIZE - this.size));
    if (!trips || (trips.size > MAX_LOOP_SIZE && !trips.indexes)) return;
    const isLongNest = trips.hasLoop && trips.rounds > FEW_ROUNDS && trips.size > MAX_NEST_SIZE;
    const growth = trips.size - trips.size / trips.rounds;
    const isWanted = trips.indexes || isAsked;
    if (isWanted ? growth > WANTED_GROWTH * b.can.unrollingGrowth : isLongNest || growth > b.can.unrollingGrowth)
      return;
    this.size += trips.size;
    this.tripsByRow.set(row, trips);
    this.rounds.set(this.keyOf(header), trips.rounds);
  }

  /** Returns whether a plan has just been made that is worth lowering all these rows again. */
  endPlanning(rows: number, usesScratch: boolean): boolean {
    if (this.isPlanning && !usesScratch && Math.max(this.size, MIN_WEIGHT) * NEGLIGIBLE < rows) this.rounds.clear();
    const isNew = this.isPlanning && this.hasPlan;
    this.isPlanning = false;
    return isNew;
  }

  /** 0 for a loop that stays. */
  roundsOf(header: number): number {
    return this.isPlanning || !this.hasPlan ? 0 : (this.rounds.get(this.keyOf(header)) ?? 0);
  }

  private keyOf(header: number): string {
    return `${this.calls.join()} ${header}`;
  }
}
