import { type CycleEstimate, countClasses, totalCycles } from "../machine/profile.ts";
import { alignUp } from "../semantics/integer.ts";
import { REGISTERS_PER_PAIR, SHARED_BYTES } from "./capabilities.ts";
import { ADRENO_CLASSES, type AdrenoClass, profileCode } from "./profile.ts";
import type { AdrenoProgram, AdrenoStats, Ir3Record } from "./program.ts";

export interface AdrenoStatistics extends AdrenoStats, CycleEstimate, Record<AdrenoClass, number> {
  /** The workgroup's shared memory. */
  ldsBytes: number;
  /** What Mesa calls the waves per core. */
  wavesPerSimd: number;
}

/** What one core has. Waves are launched in pairs. */
const MAX_WAVES = 16;
const BRANCH_STACK_ENTRIES = 256;
const SHARED_GRANULE = 1024;

export function adrenoStatistics({ code, stats, ir3 }: AdrenoProgram): AdrenoStatistics {
  const profile = profileCode(code.subarray(0, stats.codeBytes));
  return {
    ...stats,
    ldsBytes: ir3.shared_bytes ?? 0,
    wavesPerSimd: wavesPerCore(ir3),
    ...totalCycles(profile),
    ...countClasses(ADRENO_CLASSES, profile),
  };
}

/** The waves that one core holds at once. Half registers lie within the full ones. */
function wavesPerCore(ir3: Ir3Record): number {
  const { max_full_register, double_threadsize, subgroup_size, shared_bytes = 0, workgroup_size = [1, 1, 1] } = ir3;
  const registers = (max_full_register + 1) * (double_threadsize ? 2 : 1);
  const groupWaves = 2 * Math.ceil((workgroup_size[0] * workgroup_size[1] * workgroup_size[2]) / (2 * subgroup_size));
  // A stage that takes none of something divides by zero, and so has no limit from it.
  return Math.min(
    MAX_WAVES,
    2 * Math.floor(REGISTERS_PER_PAIR / registers),
    Math.floor(BRANCH_STACK_ENTRIES / ir3.binding_state.branch_stack_hw),
    groupWaves * Math.floor(SHARED_BYTES / alignUp(shared_bytes, SHARED_GRANULE)),
  );
}
