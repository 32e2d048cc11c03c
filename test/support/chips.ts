// Suites that would run on six chips take them in turn, unless SHADERWRIGHT_CORPUS=all.

import { CHIPS, type Chip, type ChipName, GFX600, type WaveSize } from "../../src/amd/isa/chip.ts";
import { type RunOptions, run } from "../../src/api/run.ts";
import { takesAll } from "./corpus.ts";
import { turns } from "./turns.ts";

const LATER_CHIPS = CHIPS.filter((chip) => chip !== GFX600);

export function labelOf({ name, waveSize }: Chip): string {
  return waveSize === 64 ? name : `${name} in waves of ${waveSize}`;
}

export function targetOf({ name, waveSize }: Chip): { target: ChipName; waveSize: WaveSize } {
  return { target: name, waveSize };
}

/** One of the chips after GFX6, by `turn`, or all of them. `waveSize` is for tests whose results depend on it. */
export function laterChips(turn: number, waveSize?: WaveSize): Chip[] {
  const chips = LATER_CHIPS.filter((chip) => chip.waveSize === (waveSize ?? chip.waveSize));
  return takesAll ? chips : [chips[turn % chips.length]];
}

export interface TestEngine {
  name: string;
  run: typeof run;
}

function engine(name: string, choose: () => RunOptions): TestEngine {
  return { name, run: (job, options) => run(job, { ...options, ...choose() }) };
}

const optionsOf = ({ name, waveSize }: Chip): RunOptions => ({ on: name, waveSize });
const engineOf = (chip: Chip): TestEngine => engine(labelOf(chip), () => optionsOf(chip));
const [CPU, ADRENO] = (["cpu", "a740"] as const).map((on) => engine(on, () => ({ on })));

export const ALL_ENGINES: TestEngine[] = [CPU, ...CHIPS.map(engineOf), ADRENO];

/** One of these stands for all the chips after GFX6, and takes the next for each job. */
export const ENGINES_IN_TURN: TestEngine[] = takesAll
  ? ALL_ENGINES
  : [CPU, engineOf(GFX600), engine("a later AMD chip", () => optionsOf(laterChips(turns.taken++)[0])), ADRENO];
