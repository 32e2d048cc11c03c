// The drivers whose compilers we are measured against.
import { decode } from "../src/adreno/isa/decode.ts";
import type { AdrenoProgram } from "../src/adreno/program.ts";
import type { AmdProgram, AmdStats } from "../src/amd/program.ts";
import { alignUp } from "../src/semantics/integer.ts";
import { acoStats, acoTimes } from "../test/support/aco.ts";
import { turnipStats, turnipTimes } from "../test/turnip/driver.ts";
import { TARGET } from "./product.ts";

/** Of one stage's code, by label. */
export type Measures = Record<string, number>;

export interface Peer {
  name: string;
  /** Ours, for the same chip. */
  target: string;
  /** Of a stage that we compiled. */
  measure(program: never): Measures;
  /** By pipeline, then stage; undefined where the driver fails. */
  measures(pipelines: Uint8Array[][]): (Measures[] | undefined)[];
  /** Milliseconds of CPU time by round, then by pipeline. */
  times(pipelines: Uint8Array[][], rounds: number): number[][];
}

/** The hardware allocates VGPRs in fours, and ACO reports them so. */
const VGPR_GRANULE = 4;

function amdMeasures({ codeBytes, instructions, vgprs }: AmdStats): Measures {
  return { bytes: codeBytes, instructions, VGPRs: alignUp(vgprs, VGPR_GRANULE) };
}

export const ACO: Peer = {
  name: "ACO",
  target: TARGET,
  measure: ({ stats }: AmdProgram) => amdMeasures(stats),
  measures: (pipelines) => acoStats(pipelines).map((stages) => stages?.map(amdMeasures)),
  times: acoTimes,
};

/** As Turnip counts them: each repeat and each delay slot is an instruction. */
function issuedInstructions({ code, ir3 }: AdrenoProgram): number {
  const words = new Uint32Array(code.slice(0, 4 * ir3.code_dwords).buffer);
  let count = 0;
  for (let at = 0; at < words.length; at += 2) {
    const inst = decode(words[at], words[at + 1]);
    count += 1 + (inst ? inst.repeat + inst.nops : 0);
  }
  return count;
}

export const TURNIP: Peer = {
  name: "Turnip",
  target: "a740",
  measure: (program: AdrenoProgram) => ({
    instructions: issuedInstructions(program),
    registers: Math.max(program.ir3.max_full_register, program.ir3.max_half_register >> 1, 0) + 1,
  }),
  measures: (pipelines) =>
    turnipStats(pipelines).map((stages) =>
      stages?.map((stats) => ({
        instructions: stats["Instruction Count"] + stats["Preamble Instruction Count"],
        registers: Math.max(stats["Registers used"], Math.ceil(stats["Half-registers used"] / 2), 1),
      })),
    ),
  times: turnipTimes,
};
