import { ShaderError } from "../base/errors.ts";
import { DEFAULT_STEP_LIMIT } from "./limits.ts";

/** All subgroups together may run this many times the limit of one. */
const SUBGROUPS_AT_THE_LIMIT = 5;
/** Each that starts adds a share of that limit, so that a large job of modest shaders ends, but not without bound. */
const SHARES_IN_THE_LIMIT = 40;
const MOST_SHARES = 4000;
/** A simulator takes a few tenths of a second for this many instructions. */
const LONG_SIMULATION = 100_000;
const BYTES_CLEARED_IN_A_STEP = 2048;
const PIXELS_SCANNED_IN_A_STEP = 64;

export const LONG_JOB_HINT = "Make the job smaller, or raise its stepLimit.";

/** What the jobs of a script have run so far. */
export interface StepTally {
  steps: number;
  subgroups: number;
}

/** Counts the instructions that a job runs, so that one which would not end, or not soon, is stopped. */
export class StepBudget {
  total = 0;
  used = 0;
  private subgroups = 0;
  /** Called once, when a simulation has grown long. It may throw. */
  whenLong: (() => void) | undefined;
  /** No limit is passed below this count. */
  private quietUntil: number;

  constructor(readonly perSubgroup: number) {
    this.countSubgroups(0);
    this.quietUntil = Math.min(perSubgroup, LONG_SIMULATION);
  }

  /** Takes over the count of the jobs that ran before, as part of the same script. */
  continueFrom({ steps, subgroups }: StepTally): void {
    this.used = steps;
    this.countSubgroups(subgroups);
    this.quietUntil = Math.min(this.quietUntil + steps, this.total);
  }

  get tally(): StepTally {
    return { steps: this.used, subgroups: this.subgroups };
  }

  countSubgroups(started: number): void {
    const { perSubgroup } = this;
    this.subgroups += started;
    const added = Math.min(this.subgroups, MOST_SHARES) * Math.floor(perSubgroup / SHARES_IN_THE_LIMIT);
    this.total = SUBGROUPS_AT_THE_LIMIT * Math.max(perSubgroup, DEFAULT_STEP_LIMIT) + added;
  }

  countClearing(bytes: number): void {
    this.used += Math.floor(bytes / BYTES_CLEARED_IN_A_STEP);
  }

  /** Pixels that are hidden, or outside a thin triangle, cost time though no shader runs for them. */
  countScanning(pixels: number): void {
    this.used += Math.floor(pixels / PIXELS_SCANNED_IN_A_STEP);
    if (this.used <= this.total) return;
    const message = `a draw is still being rasterized after ${this.total} steps in all`;
    throw new ShaderError({ code: "run/step-limit", message, hint: LONG_JOB_HINT });
  }

  /** Counts a simulated instruction, which is its wave's `nth`. Says why the wave must stop, if it must. */
  count(nth: number): string | undefined {
    if (nth === 1) this.countSubgroups(1);
    if (++this.used <= this.quietUntil && nth <= this.perSubgroup) return undefined;
    this.quietUntil = this.total;
    const { whenLong } = this;
    this.whenLong = undefined;
    whenLong?.();
    if (nth > this.perSubgroup) return `is still running after ${this.perSubgroup} instructions`;
    return this.used > this.total ? `is still running after ${this.total} instructions in all waves` : undefined;
  }
}
