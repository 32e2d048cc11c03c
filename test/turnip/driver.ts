// Mesa's Turnip as a peer, on a shim that stands in for the Adreno 740. It compiles, and runs nothing.
import { spawnSync } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { assembleText } from "../../src/spirv/text/assemble.ts";
import { type AcoPipeline, writePipelines } from "../support/aco.ts";
import type { AcoReport } from "../support/aco-cache.ts";
import { buildDriver, canBuildDrivers, vulkanEnvironment, withTemporaryFolder } from "../support/oracles.ts";
import { turnipRoot } from "./packages.ts";

export const hasTurnip: boolean = canBuildDrivers && existsSync(turnipRoot);

export interface TurnipPipeline {
  report: AcoReport;
  /** By stage, with the comments that tell of inputs, outputs and constants. */
  listings: string[];
  /** The pipeline cache, which holds the code as it is. */
  cache: Buffer;
}

/** Gives what the client and the driver print, in the order that they do. */
function drive(folder: string, pipelines: AcoPipeline[], flags: string[], settings: Record<string, string>): string {
  const libraries = join(turnipRoot, "usr/lib/x86_64-linux-gnu");
  const loader = ["--library-path", libraries, "--preload", join(libraries, "libfreedreno_noop_drm_shim.so")];
  const icd = join(turnipRoot, "usr/share/vulkan/icd.d/freedreno_icd.json");
  const log = openSync(join(folder, "log"), "w");
  // The machine's own C library may be too old for these libraries, so their loader starts the client.
  const { status } = spawnSync(
    join(libraries, "ld-linux-x86-64.so.2"),
    [...loader, buildDriver("test/support/aco.c"), ...flags],
    {
      input: writePipelines(folder, pipelines),
      env: vulkanEnvironment(icd, { FD_GPU_ID: "740", ...settings }),
      cwd: folder,
      stdio: ["pipe", log, log],
    },
  );
  closeSync(log);
  const output = readFileSync(join(folder, "log"), "utf8").replace(/^MESA: info: /gm, "");
  if (status !== 0) throw new Error(`Turnip's client failed: ${output.slice(-500)}`);
  return output;
}

const NO_CACHE = { VK_ENABLE_PIPELINE_CACHE: "false" };

const jsonLines = (output: string): string[] => output.match(/^[[{]["\d].*/gm) ?? [];

/** The statistics of each stage of each pipeline; undefined where Turnip fails. */
export function turnipStats(pipelines: AcoPipeline[]): (Record<string, number>[] | undefined)[] {
  const stats: (Record<string, number>[] | undefined)[] = pipelines.map(() => undefined);
  for (const line of jsonLines(withTemporaryFolder((folder) => drive(folder, pipelines, [], NO_CACHE)))) {
    const { index, stages }: AcoReport = JSON.parse(line);
    stats[index] = stages;
  }
  return stats;
}

/** Milliseconds of CPU time by round, then by pipeline, with caches off. Every pipeline must compile. */
export function turnipTimes(pipelines: AcoPipeline[], rounds: number): number[][] {
  const output = withTemporaryFolder((folder) => drive(folder, pipelines, ["-r", `${rounds}`], NO_CACHE));
  return jsonLines(output).map((line) => JSON.parse(line));
}

/** The last listing of a stage, without the NIR around it. */
function listingOf(output: string, stage: string): string[] {
  const listings = output.match(new RegExp(`^Native code for \\S+ ${stage} shader[^]*?\\n\\n`, "gm"));
  return listings?.slice(-1) ?? [];
}

/** Undefined if Turnip fails. */
export function turnipCompile(pipeline: AcoPipeline): TurnipPipeline | undefined {
  return withTemporaryFolder((folder) => {
    const output = drive(folder, [pipeline], ["-f", "-d", "."], { IR3_SHADER_DEBUG: "disasm" });
    const [report] = jsonLines(output);
    if (!report) return undefined;
    const listings = ["CL", "VERT", "FRAG"].flatMap((stage) => listingOf(output, stage));
    return { report: JSON.parse(report), listings, cache: readFileSync(join(folder, "0.cache")) };
  });
}

const EMPTY_KERNEL = assembleText(`OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%type = OpTypeFunction %void
%main = OpFunction %void None %type
%start = OpLabel
OpReturn
OpFunctionEnd`);

/** Mesa's text for each instruction, got by putting the words in the place of a shader's own. Branches show distances. */
export function turnipReads(words: Uint32Array): string[] {
  const raw = Array.from(
    new BigUint64Array(words.slice().buffer),
    (word) => `raw 0x${word.toString(16).padStart(16, "0")}\n`,
  );
  return withTemporaryFolder((folder) => {
    const compile = (): string =>
      drive(folder, [[EMPTY_KERNEL]], [], { IR3_SHADER_DEBUG: "disasm", IR3_SHADER_OVERRIDE_PATH: folder });
    const hash = /with blake3 (\w+)/.exec(compile())?.[1];
    writeFileSync(join(folder, `${hash}.asm`), `${raw.join("")}end\n`);
    const lines =
      compile()
        .split(/^Native code.*\n/m)
        .at(-1)
        ?.split("\n") ?? [];
    const instructions = lines.filter((line) => !/^([;@]|$)|:$/.test(line)).slice(0, raw.length);
    return instructions.map((line, index) => line.replace(/#l(\d+)/, (_, target) => `#${target - index}`));
  });
}
