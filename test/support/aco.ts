// RADV's compiler ACO as a peer: its statistics, its speed, and its GFX6 code as programs that our simulator can run.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { AmdProgram, AmdStats } from "../../src/amd/program.ts";
import { type AcoReport, unpackPrograms } from "./aco-cache.ts";
import { buildDriver, canBuildDrivers, radvIcd, required, vulkanEnvironment, withTemporaryFolder } from "./oracles.ts";

/** A compute module, or a vertex and a fragment module. */
export type AcoPipeline = Uint8Array[];

export interface AcoOptions {
  /** Compile for RGBA32 colour targets, and not for RGBA8. */
  wideTargets?: boolean;
  dynamicUniforms?: boolean;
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
function drive<Line>(folder: string, pipelines: AcoPipeline[], flags: string[]): Line[] {
  const output = execFileSync(buildDriver("test/support/aco.c"), flags, {
    input: writePipelines(folder, pipelines),
    env: vulkanEnvironment(required(radvIcd, "RADV"), { RADV_FORCE_FAMILY: "tahiti" }),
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
  use: (report: AcoReport, folder: string) => Result,
): (Result | undefined)[] {
  return withTemporaryFolder((folder) => {
    const results: (Result | undefined)[] = pipelines.map(() => undefined);
    for (const report of drive<AcoReport>(folder, pipelines, flags)) results[report.index] = use(report, folder);
    return results;
  });
}

function statsOf(stage: Record<string, number>): AmdStats {
  return {
    instructions: stage.Instructions,
    codeBytes: stage["Code size"],
    sgprs: stage.SGPRs,
    vgprs: stage.VGPRs,
    spilledSgprs: stage["Spilled SGPRs"],
    spilledVgprs: stage["Spilled VGPRs"],
    scratchBytesPerWave: stage["Scratch size"],
    ldsBytes: stage["LDS size"],
    wavesPerSimd: stage["Subgroups per SIMD"],
  };
}

/** The statistics of each stage of each pipeline; undefined where RADV fails. Register counts are rounded up. */
export function acoStats(pipelines: AcoPipeline[]): (AmdStats[] | undefined)[] {
  return mapReports(pipelines, [], (report) => report.stages.map(statsOf));
}

/** Milliseconds of CPU time by round, then by pipeline, with caches off. Every pipeline must compile. */
export function acoTimes(pipelines: AcoPipeline[], rounds: number): number[][] {
  return withTemporaryFolder((folder) => drive<number[]>(folder, pipelines, ["-r", `${rounds}`]));
}

/** The stages of each pipeline; undefined where RADV fails. Attributes lie in binding 0, packed in order of location. */
export function acoPrograms(pipelines: AcoPipeline[], options: AcoOptions = {}): (AmdProgram[] | undefined)[] {
  const flags = ["-d", ".", ...(options.wideTargets ? ["-f"] : []), ...(options.dynamicUniforms ? ["-y"] : [])];
  return mapReports(pipelines, flags, (report, folder) => {
    const read = (suffix: string): Buffer => readFileSync(join(folder, `${report.index}.${suffix}`));
    const stages = report.stages.map((stage, index) => ({
      stats: statsOf(stage),
      nir: read(`${index}.nir`).toString(),
    }));
    return unpackPrograms(report, read("cache"), stages);
  });
}
