// The drivers whose compilers we are measured against.
import { decode } from "../src/adreno/isa/decode.ts";
import type { AdrenoProgram } from "../src/adreno/program.ts";
import { type Chip, wavesPerSimd } from "../src/amd/isa/chip.ts";
import type { AmdProgram } from "../src/amd/program.ts";
import type { CompileOptions } from "../src/api/compile-options.ts";
import { alignUp } from "../src/semantics/integer.ts";
import { acoPrograms, acoTimes } from "../test/support/aco.ts";
import { estimateCycles } from "../test/support/cycles.ts";
import { turnipStats, turnipTimes } from "../test/turnip/driver.ts";

/** Of one stage's code, by label. */
export type Measures = Record<string, number>;

export interface Peer {
  name: string;
  /** Ours, for the same chip. */
  options: CompileOptions;
  /** Of a stage that we compiled. */
  measure(program: never): Measures;
  /** By pipeline, then stage; undefined where the driver fails. */
  measures(pipelines: Uint8Array[][]): (Measures[] | undefined)[];
  /** Milliseconds of CPU time by round, then by pipeline. */
  times(pipelines: Uint8Array[][], rounds: number): number[][];
}

/** One formula serves both sides. VGPRs are rounded up as the hardware allocates them, which is how ACO reports them. */
function amdMeasures(chip: Chip, { stats, code, registers }: AmdProgram): Measures {
  const { COMPUTE_NUM_THREAD_X = 1, COMPUTE_NUM_THREAD_Y = 1, COMPUTE_NUM_THREAD_Z = 1 } = registers;
  const wavesPerGroup = Math.ceil((COMPUTE_NUM_THREAD_X * COMPUTE_NUM_THREAD_Y * COMPUTE_NUM_THREAD_Z) / chip.waveSize);
  const groupLdsBytes = registers.COMPUTE_NUM_THREAD_X === undefined ? 0 : stats.ldsBytes;
  return {
    bytes: stats.codeBytes,
    instructions: stats.instructions,
    VGPRs: alignUp(stats.vgprs, chip.vgprGranule),
    spills: stats.spilledSgprs + stats.spilledVgprs,
    waves: wavesPerSimd(chip, stats.sgprs, stats.vgprs, groupLdsBytes, wavesPerGroup),
    cycles: estimateCycles(chip, code.subarray(0, stats.codeBytes)).cycles,
  };
}

export function acoPeer(chip: Chip): Peer {
  const measure = (program: AmdProgram): Measures => amdMeasures(chip, program);
  return {
    name: "ACO",
    options: chip.waveSize === 64 ? { target: chip.name } : { target: chip.name, waveSize: chip.waveSize },
    measure,
    measures: (pipelines) => acoPrograms(pipelines, { chip }).map((stages) => stages?.map(measure)),
    times: (pipelines, rounds) => acoTimes(pipelines, rounds, chip),
  };
}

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

/** Its counters have 16 bits, and the total wraps in large shaders, so this adds up those of the eight categories. */
function turnipInstructions(stats: Record<string, number>): number {
  let count = stats["Preamble Instruction Count"];
  for (let category = 0; category < 8; category++) count += stats[`cat${category} instructions`];
  return count;
}

export const TURNIP: Peer = {
  name: "Turnip",
  options: { target: "a740" },
  measure: (program: AdrenoProgram) => ({
    instructions: issuedInstructions(program),
    registers: Math.max(program.ir3.max_full_register, program.ir3.max_half_register >> 1, 0) + 1,
  }),
  measures: (pipelines) =>
    turnipStats(pipelines).map((stages) =>
      stages?.map((stats) => ({
        instructions: turnipInstructions(stats),
        registers: Math.max(stats["Registers used"], Math.ceil(stats["Half-registers used"] / 2), 1),
      })),
    ),
  times: turnipTimes,
};
