import type { AmdOptions } from "../../src/amd/options.ts";
import { type Job, type RunResult, run, runOn, simulator } from "../../src/api/run.ts";

export function runOnBoth(job: Job, options?: AmdOptions): [engine: string, result: RunResult][] {
  return [
    ["cpu", run(job)],
    ["gfx600", runOn(simulator(options), job)],
  ];
}
