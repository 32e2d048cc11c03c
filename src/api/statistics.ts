import { ShaderError } from "../base/errors.ts";
import { withSource } from "../machine/annotate.ts";
import { checkStage, machineOf } from "./machines/all.ts";
import type { MachineCode, Statistics } from "./machines/machine.ts";

export type { AdrenoStatistics } from "../adreno/statistics.ts";
export type { AmdStatistics } from "../amd/statistics.ts";
export type { LiveRegisters, MappedInstruction, MappedLine, SourceMap } from "../machine/source-map.ts";
export type { Statistics };

/** The stage's `stats`, and what only decoding it tells: its instructions by class and its estimated cycles. */
export function statistics<Stage extends MachineCode>(stage: Stage): Statistics<Stage> {
  checkStage(stage);
  return machineOf(stage.target).statistics(stage) as Statistics<Stage>;
}

/** As `listing`, with the source lines, the live registers and the SPIR-V instructions in comments. */
export function sourceListing(stage: MachineCode): string {
  checkStage(stage);
  if (stage.sourceMap) return machineOf(stage.target).listing(stage, withSource(stage.sourceMap));
  const hint = "Compile it with sourceMap: true.";
  throw new ShaderError({ code: "options/stage", message: "the stage has no source map", hint });
}
