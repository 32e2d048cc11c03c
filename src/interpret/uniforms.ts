// Loop counters and much else are the same in every lane, so they are computed in the first alone. This is found out
// while running, and not from the compilers' analysis of divergence, whose mistakes the interpreter has to expose.
import { LANES } from "../job/engine.ts";
import { copyLanes, type LaneList, wordsOf } from "./lanes.ts";
import type { Register, Step } from "./program.ts";

enum Holding {
  ByLane,
  /** One value, in every lane. */
  Everywhere,
  /** One value, which only the first lane has so far. */
  InFirst,
}

const LANE_BITS = Math.log2(LANES);

/** Knows which registers hold one value for all lanes. */
export class Uniforms {
  /** By register. */
  private readonly holdings: Uint8Array;
  /** How many lanes the subgroup started with, or -1 if each is to compute its own values. */
  private started = -1;
  /** Past the last of them. */
  private end = LANES;

  constructor(private readonly words: Int32Array) {
    this.holdings = new Uint8Array(words.length >> LANE_BITS);
  }

  start({ lanes, count }: LaneList): void {
    this.started = count;
    this.end = count === 0 ? 0 : lanes[count - 1] + 1;
  }

  has(register: Register): boolean {
    return this.holdings[register >> LANE_BITS] !== Holding.ByLane;
  }

  /** For words that every lane has been given alike. */
  add(register: Register, words: number): void {
    this.holdings.fill(Holding.Everywhere, register >> LANE_BITS, (register >> LANE_BITS) + words);
  }

  /** Readies the registers for a step of one word. Returns whether the first lane can run it for all. */
  prepareNarrow({ operands, result }: Step, active: LaneList): boolean {
    // A lane that waits elsewhere must keep the value that it has.
    if (active.count === this.started && this.has(operands[0]) && this.has(operands[1]) && this.has(operands[2])) {
      this.holdings[result >> LANE_BITS] = Holding.InFirst;
      return true;
    }
    this.spread(operands[0]);
    this.spread(operands[1]);
    this.spread(operands[2]);
    this.overwrite(result, active);
    return false;
  }

  /** Readies the registers for a step that each active lane runs. */
  prepare({ operands, operandWords, result, type }: Step, active: LaneList): void {
    for (let n = 0; n < operands.length; n++) {
      for (let word = 0; word < operandWords[n]; word++) this.spread(operands[n] + word * LANES);
    }
    for (let word = 0; word < wordsOf(type); word++) this.overwrite(result + word * LANES, active);
  }

  copy(lanes: LaneList, target: Register, source: Register): void {
    if (lanes.count === this.started && this.has(source)) {
      this.words[target] = this.words[source];
      this.holdings[target >> LANE_BITS] = Holding.InFirst;
      return;
    }
    this.spread(source);
    this.overwrite(target, lanes);
    copyLanes(this.words, lanes, target, source);
  }

  /** Makes the register readable in every lane. */
  spread(register: Register): void {
    if (this.holdings[register >> LANE_BITS] !== Holding.InFirst) return;
    this.holdings[register >> LANE_BITS] = Holding.Everywhere;
    const { words, end } = this;
    const value = words[register];
    for (let lane = 1; lane < end; lane++) words[register + lane] = value;
  }

  private overwrite(register: Register, lanes: LaneList): void {
    if (lanes.count !== this.started) this.spread(register);
    this.holdings[register >> LANE_BITS] = Holding.ByLane;
  }
}
