// Suites that would run on six chips take them in turn, unless SHADERWRIGHT_CORPUS=all.
import { CHIPS, type Chip, type ChipName, GFX600, type WaveSize } from "../../src/amd/isa/chip.ts";

const LATER_CHIPS = CHIPS.filter((chip) => chip !== GFX600);
export const takesAllChips: boolean = process.env.SHADERWRIGHT_CORPUS === "all";

export function labelOf({ name, waveSize }: Chip): string {
  return waveSize === 64 ? name : `${name} in waves of ${waveSize}`;
}

export function targetOf({ name, waveSize }: Chip): { target: ChipName; waveSize: WaveSize } {
  return { target: name, waveSize };
}

/** One of the chips after GFX6, by `turn`, or all of them. `waveSize` is for tests whose results depend on it. */
export function laterChips(turn: number, waveSize?: WaveSize): Chip[] {
  const chips = LATER_CHIPS.filter((chip) => chip.waveSize === (waveSize ?? chip.waveSize));
  return takesAllChips ? chips : [chips[turn % chips.length]];
}
