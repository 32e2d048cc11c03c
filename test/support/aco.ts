// RADV's compiler ACO as a peer: its statistics, its speed, and its code as programs that our simulator can run.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Chip, type ChipName, GFX600 } from "../../src/amd/isa/chip.ts";
import type { AmdProgram, AmdStats } from "../../src/amd/program.ts";
import { type AcoReport, unpackPrograms } from "./aco-cache.ts";
import { buildDriver, canBuildDrivers, radvIcd, required, vulkanEnvironment, withTemporaryFolder } from "./oracles.ts";

/** A compute module, or a vertex and a fragment module. */
export type AcoPipeline = Uint8Array[];

export interface AcoOptions {
  /** Compile for RGBA32 colour targets, and not for RGBA8. */
  wideTargets?: boolean;
  dynamicUniforms?: boolean;
  /** gfx600 by default. */
  chip?: Chip;
}

const FAMILIES: Record<ChipName, string> = {
  gfx600: "tahiti",
  gfx900: "vega10",
  gfx1030: "navi21",
  gfx1100: "gfx1100",
};

/** Like us, ACO is to use the classic vertex stage where there is one, and never to cull primitives in the shader. */
function environmentFor(chip: Chip): Record<string, string> {
  return {
    RADV_FORCE_FAMILY: FAMILIES[chip.name],
    RADV_DEBUG: chip.name === "gfx1030" ? "nongg" : "nonggc",
    RADV_PERFTEST: chip.waveSize === 32 ? "cswave32,pswave32,gewave32" : "",
  };
}

export const hasAco: boolean = canBuildDrivers && radvIcd !== undefined;

/** Writes the modules into the folder, and gives the driver's input. */
export function writePipelines(folder: string, pipelines: AcoPipeline[]): string {
  const lines = pipelines.map((modules, index) => {
    const paths = modules.map((_, stage) => join(folder, `${index}.${stage}.spv`));
    paths.forEach((path, stage) => {
      writeFileSync(path, modules[stage]);
    });
    return `${paths.join("\t")}\n`;
  });
  return lines.join("");
}

/** Runs the driver in a folder that holds the modules, and parses its lines of JSON. */
function drive<Line>(folder: string, pipelines: AcoPipeline[], flags: string[], chip: Chip): Line[] {
  const output = execFileSync(buildDriver("test/support/aco.c"), flags, {
    input: writePipelines(folder, pipelines),
    env: vulkanEnvironment(required(radvIcd, "RADV"), environmentFor(chip)),
    cwd: folder,
    stdio: ["pipe", "pipe", "ignore"],
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  return output.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
}

function mapReports<Result>(
  pipelines: AcoPipeline[],
  flags: string[],
  chip: Chip,
  use: (report: AcoReport, folder: string) => Result,
): (Result | undefined)[] {
  return withTemporaryFolder((folder) => {
    const results: (Result | undefined)[] = pipelines.map(() => undefined);
    for (const report of drive<AcoReport>(folder, pipelines, flags, chip)) results[report.index] = use(report, folder);
    return results;
  });
}

function statsOf(chip: Chip, stage: Record<string, number>): AmdStats {
  // From GFX10 RADV counts each wave of 64 as two, and lets waves of 32 pass the number of slots.
  const waves = (stage["Subgroups per SIMD"] * chip.simdLanes) / chip.waveSize;
  return {
    instructions: stage.Instructions,
    codeBytes: stage["Code size"],
    sgprs: stage.SGPRs,
    vgprs: stage.VGPRs,
    spilledSgprs: stage["Spilled SGPRs"],
    spilledVgprs: stage["Spilled VGPRs"],
    scratchBytesPerWave: stage["Scratch size"],
    ldsBytes: stage["LDS size"],
    wavesPerSimd: Math.min(waves, chip.maxWavesPerSimd),
  };
}

/** Milliseconds of CPU time by round, then by pipeline, with caches off. Every pipeline must compile. */
export function acoTimes(pipelines: AcoPipeline[], rounds: number, chip: Chip = GFX600): number[][] {
  return withTemporaryFolder((folder) => drive<number[]>(folder, pipelines, ["-r", `${rounds}`], chip));
}

/** The stages of each pipeline; undefined where RADV fails. Attributes lie in binding 0, packed in order of location. */
export function acoPrograms(pipelines: AcoPipeline[], options: AcoOptions = {}): (AmdProgram[] | undefined)[] {
  const flags = ["-d", ".", ...(options.wideTargets ? ["-f"] : []), ...(options.dynamicUniforms ? ["-y"] : [])];
  const { chip = GFX600 } = options;
  return mapReports(pipelines, flags, chip, (report, folder) => {
    const read = (suffix: string): Buffer => readFileSync(join(folder, `${report.index}.${suffix}`));
    const stages = report.stages.map((stage, index) => ({
      stats: statsOf(chip, stage),
      nir: read(`${index}.nir`).toString(),
    }));
    return unpackPrograms(chip, report, read("cache"), stages);
  });
}
