import { ShaderError } from "../../base/errors.ts";
import { ADRENO } from "./adreno.ts";
import { amdMachine } from "./amd.ts";
import type { Machine, MachineCode } from "./machine.ts";

export function machineOf(target: string): Machine {
  return target === "a740" ? ADRENO : amdMachine(target);
}

export function checkStage(stage: MachineCode): void {
  if (stage?.code instanceof Uint8Array && "assumed" in stage) return;
  throw new ShaderError({ code: "options/stage", message: "the stage must be one of AMD or Adreno code" });
}

/** Text that assembles to exactly the stage's code: with LLVM for AMD, and with Mesa for Adreno. */
export function listing(stage: MachineCode): string {
  checkStage(stage);
  return machineOf(stage.target).listing(stage);
}
