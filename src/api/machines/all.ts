import { ADRENO } from "./adreno.ts";
import { amdMachine } from "./amd.ts";
import type { Machine, MachineCode } from "./machine.ts";

export function machineOf(target: string): Machine {
  return target === "a740" ? ADRENO : amdMachine(target);
}

/** Text that assembles to exactly the stage's code: with LLVM for AMD, and with Mesa for Adreno. */
export function listing(stage: MachineCode): string {
  return machineOf(stage.target).listing(stage);
}
