import { MIN_REGISTERS } from "../../src/adreno/capabilities.ts";
import { GFX600 } from "../../src/amd/isa/chip.ts";
import { type AmdOptions, MIN_SGPRS, MIN_VGPRS } from "../../src/amd/options.ts";
import { type Job, type RunResult, run, runOn } from "../../src/api/run.ts";
import { adrenoSimulator, simulator } from "../../src/api/simulators.ts";
import { lacksOnAdreno } from "../support/adreno-limits.ts";
import { labelOf, laterChips, targetOf } from "../support/chips.ts";
import { turns } from "../support/turns.ts";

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

/**
 * Runs a job on the interpreter, on a740, on gfx600 and on a later AMD chip in turn. A shader that shows the subgroup
 * size names it in `options.waveSize`. Only the chips with waves of 32 run one for that size.
 */
export function runOnBoth(job: Job, { waveSize, ...options }: AmdOptions = {}): Runs {
  const onChips = [...(waveSize === 32 ? [] : [GFX600]), ...laterChips(turns.taken++, waveSize)].flatMap(
    (chip): Runs => {
      const usual = { ...options, ...targetOf(chip) };
      return [
        [labelOf(chip), runOn(simulator(usual), job)],
        [
          `${labelOf(chip)} with few registers`,
          runOn(simulator({ ...usual, maxVgprs: MIN_VGPRS, maxSgprs: MIN_SGPRS }), job),
        ],
      ];
    },
  );
  return waveSize === 32 ? onChips : [["cpu", run(job)], ...onChips, ...runOnAdreno(job, options)];
}
