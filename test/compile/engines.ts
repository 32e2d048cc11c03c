import { type AmdOptions, MIN_SGPRS, MIN_VGPRS } from "../../src/amd/options.ts";
import { type Job, type RunResult, run, runOn } from "../../src/api/run.ts";
import { simulator } from "../../src/api/simulators.ts";

export function runOnBoth(job: Job, options?: AmdOptions): [engine: string, result: RunResult][] {
  return [
    ["cpu", run(job)],
    ["gfx600", runOn(simulator(options), job)],
    ["gfx600 with few registers", runOn(simulator({ ...options, maxVgprs: MIN_VGPRS, maxSgprs: MIN_SGPRS }), job)],
  ];
}
