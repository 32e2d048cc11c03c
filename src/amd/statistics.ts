import { type CycleEstimate, countClasses, totalCycles } from "../machine/profile.ts";
import { AMD_CLASSES, type AmdClass } from "./classes.ts";
import { type AmdProgram, type AmdStats, chipOf } from "./program.ts";
import { profileCode } from "./simulator/cycles.ts";

export interface AmdStatistics extends AmdStats, CycleEstimate, Record<AmdClass, number> {}

export function amdStatistics(program: AmdProgram): AmdStatistics {
  const { code, stats } = program;
  const profile = profileCode(chipOf(program), code.subarray(0, stats.codeBytes));
  return { ...stats, ...totalCycles(profile), ...countClasses(AMD_CLASSES, profile) };
}
