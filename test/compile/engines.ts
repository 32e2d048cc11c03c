import { MIN_REGISTERS } from "../../src/adreno/capabilities.ts";
import { type AmdOptions, MIN_SGPRS, MIN_VGPRS } from "../../src/amd/options.ts";
import { type Job, type RunResult, run, runOn } from "../../src/api/run.ts";
import { adrenoSimulator, simulator } from "../../src/api/simulators.ts";
import { lacksOnAdreno } from "../support/adreno-limits.ts";

type Runs = [engine: string, result: RunResult][];

function runOnAdreno(job: Job, options?: AmdOptions): Runs {
  try {
    return [
      ["a740", runOn(adrenoSimulator(options), job)],
      ["a740 with few registers", runOn(adrenoSimulator({ ...options, maxRegisters: MIN_REGISTERS }), job)],
    ];
  } catch (error) {
    if (lacksOnAdreno(error)) return [];
    throw error;
  }
}

export function runOnBoth(job: Job, options?: AmdOptions): Runs {
  return [
    ["cpu", run(job)],
    ["gfx600", runOn(simulator(options), job)],
    ["gfx600 with few registers", runOn(simulator({ ...options, maxVgprs: MIN_VGPRS, maxSgprs: MIN_SGPRS }), job)],
    ...runOnAdreno(job, options),
  ];
}
