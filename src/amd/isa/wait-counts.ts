// The immediates of `s_waitcnt` and `s_waitcnt_depctr`.
import { type Chip, Generation } from "./chip.ts";

export const MAX_EXPCNT = 7;
export const MAX_VSCNT = 63;

/** A count at or above its maximum means no wait. */
export function waitImmediate(chip: Chip, vmcnt: number, expcnt: number, lgkmcnt: number): number {
  const vm = Math.min(vmcnt, chip.maxVmcnt);
  const exp = Math.min(expcnt, MAX_EXPCNT);
  const lgkm = Math.min(lgkmcnt, chip.maxLgkmcnt);
  if (chip.generation === Generation.Gfx11) return (vm << 10) | (lgkm << 4) | exp;
  return ((vm >> 4) << 14) | (lgkm << 8) | (exp << 4) | (vm & 15);
}

export function waitCounts(chip: Chip, immediate: number): [vm: number, exp: number, lgkm: number] {
  if (chip.generation === Generation.Gfx11) return [immediate >> 10, immediate & 7, (immediate >> 4) & 63];
  const vm = ((immediate >> 14) << 4) | (immediate & 15);
  return [vm & chip.maxVmcnt, (immediate >> 4) & 7, (immediate >> 8) & chip.maxLgkmcnt];
}

/** Fields of `s_waitcnt_depctr`. It waits for those that are zero, so its immediate is the complement of a set. */
export enum Dependency {
  ScalarWrites = 0x0001,
  /** Vector memory and LDS instructions have read their VGPRs. */
  MemoryReads = 0x001c,
  VectorWrites = 0xf000,
}

/** In `wait_vdst` of `lds_param_load`. */
export const NO_VECTOR_WAIT = 15;
