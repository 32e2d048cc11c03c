import type { Chip } from "../../src/amd/isa/chip.ts";
import { profileCode } from "../../src/amd/simulator/cycles.ts";
import { type CycleEstimate, totalCycles } from "../../src/machine/profile.ts";

/** The static estimate for AMD instructions. */
export function estimateCycles(chip: Chip, code: Uint8Array): CycleEstimate {
  return totalCycles(profileCode(chip, code));
}
