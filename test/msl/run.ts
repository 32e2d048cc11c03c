/** Runs jobs through their Metal source, built as C++. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compile } from "../../src/api/compile.ts";
import { guardJob } from "../../src/api/guard-job.ts";
import { draw } from "../../src/job/draw.ts";
import type { Job, RunResult } from "../../src/job/job.ts";
import { collectResult, type JobShader, type LoadedJob, loadJob } from "../../src/job/load.ts";
import { Memory } from "../../src/job/memory.ts";
import type { MslOptions } from "../../src/msl/options.ts";
import type { MslProgram } from "../../src/msl/program.ts";
import type { Specialization } from "../../src/pipeline/state.ts";
import { required, tools } from "../support/oracles.ts";
import {
  asCpp,
  cachedBuild,
  checkMetal,
  execute,
  isolated,
  type MetalSource,
  onAllCores,
  shaderFlags,
} from "./clang.ts";
import { dispatch, drawEngine, NotModelled, type Shader } from "./engines.ts";
import { harness } from "./harness.ts";
import { Host } from "./host.ts";

const OVERFLOW_TRAPS = ["-fsanitize=signed-integer-overflow", "-fsanitize-trap=signed-integer-overflow"];

export interface MetalRunOptions {
  msl?: MslOptions;
  /** Under AddressSanitizer, where device addresses do not work, and with traps on signed overflow. */
  sanitize?: boolean;
  /** Guards the shaders first. */
  guard?: boolean;
  /** Function constants, by id. */
  constants?: Record<number, number>;
  /** Swaps a translation for another. */
  replace?: (program: MslProgram, module: Uint8Array) => MslProgram;
}

const JOBS_IN_A_BUILD = 40;
const WITHOUT_A_BODY =
  /\b(simd|quad)_(?!is_helper)\w+\(|simdgroup_barrier|interpolant<|calculate_\w+_lod|get_sample_position|atomic_ulong/;

/** The result of each job, or why it has none. */
export async function runAsMetal(jobs: readonly Job[], options: MetalRunOptions = {}): Promise<(RunResult | Error)[]> {
  const batches = Array.from({ length: Math.ceil(jobs.length / JOBS_IN_A_BUILD) }, (_, index) =>
    jobs.slice(index * JOBS_IN_A_BUILD, (index + 1) * JOBS_IN_A_BUILD),
  );
  const results = await onAllCores(batches, async (batch) => {
    const folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
    try {
      return await runBatch(batch, folder, options);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  });
  return results.flat();
}

function attempt<T>(action: () => T): T | Error {
  try {
    return action();
  } catch (error) {
    return error as Error;
  }
}

async function runBatch(jobs: Job[], folder: string, options: MetalRunOptions): Promise<(RunResult | Error)[]> {
  const shaders = new Map<string, Shader>();
  const translate = ({ bytes, entry, stage }: JobShader, specialization: Specialization): Shader => {
    const { stages, errors } = compile(bytes, { target: "msl", entry, msl: { specialization, ...options.msl } });
    const found = stages.find((program) => program.stage === stage);
    if (!found) throw new Error(errors?.[0].message);
    const program = options.replace?.(found, bytes) ?? found;
    const lacking = program.code.match(WITHOUT_A_BODY);
    if (lacking) throw new NotModelled(lacking[0]);
    const shader = { index: shaders.size, ...shaders.get(program.code), ...harness(program), program };
    shaders.set(program.code, shader);
    return shader;
  };
  const prepared = jobs.map((job) =>
    attempt(() => {
      const loaded = loadJob(job);
      const guarded = options.guard ? guardJob(loaded) : undefined;
      const compute = loaded.dispatch ? [translate(loaded.dispatch.shader, loaded.dispatch.specialization)] : [];
      const drawing = loaded.draws.flatMap(({ vertex, fragment, specialization }) =>
        [vertex, fragment].map((stage) => translate(stage, specialization)),
      );
      return { loaded, guarded, stages: [...compute, ...drawing] };
    }),
  );
  const all = [...shaders.values()];
  const faults = await checkMetal(all.map(({ program }) => program));
  const program = join(folder, "shaders");
  await build(
    all.filter(({ index }) => !faults[index]),
    program,
    options,
  );
  return prepared.map((job) => {
    if (job instanceof Error) return job;
    const fault = job.stages.map(({ index }) => faults[index]).find(Boolean);
    return fault
      ? new Error(fault)
      : attempt(() => ({ ...runJob(program, folder, job.loaded, job.stages), faults: job.guarded?.faults() ?? [] }));
  });
}

async function build(
  shaders: { program: MetalSource; text: string; index: number }[],
  output: string,
  { msl, sanitize, constants }: MetalRunOptions,
): Promise<void> {
  const clang = required(tools.clang, "clang-22");
  const more = sanitize ? ["-fsanitize=address"] : [];
  const bodies = shaders.map(({ program, text, index }) =>
    isolated(asCpp(`${program.code}\n${text}`, constants), index),
  );
  const calls = shaders.map(({ index }) => `if (shader == ${index}) shader${index}::invoke_entry();\n`);
  const source = `${bodies.join("")}void model::host_invoke(unsigned shader) {\n${calls.join("")}}\n`;
  const host = cachedBuild("host.cpp", ["-O1", "-fno-exceptions", "-nostdinc++", ...more]);
  for (const flags of [
    [...shaderFlags(msl?.version, sanitize ? [...more, ...OVERFLOW_TRAPS] : more), "-c", "-", "-o", `${output}.o`],
    [...more, `${output}.o`, host, "-lm", "-lpthread", "-o", output],
  ]) {
    const step = await execute(clang, flags, source);
    if (!step.ok) throw new Error(step.output.slice(0, 3000));
  }
}

function runJob(program: string, folder: string, loaded: LoadedJob, stages: Shader[]): RunResult {
  const host = new Host(program, folder, (loaded.dispatch ?? loaded.draws[0]).environment.memory);
  const next = (): Shader => stages.shift() as Shader;
  try {
    for (const region of loaded.buffers.values()) host.map(region);
    if (loaded.dispatch) {
      host.bind(stages[0].program, loaded.dispatch.environment);
      dispatch(host, next(), loaded.dispatch.groups);
    }
    for (const call of loaded.draws) draw(call, drawEngine(host, next(), next(), call.environment));
    host.collect();
    return collectResult(loaded);
  } finally {
    host.close();
  }
}

/** What `spvImage2DAtomicCoord` of this source gives for a 2D array that is too large to allocate. */
export async function addressInArray(
  code: string,
  size: number[],
  place: number[],
  alignment?: number,
): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
  const text = `void invoke_entry() {
    model::image shape = {0, ${size[0]}, ${size[1]}, 1, ${size[2]}, 1};
    texture2d_array<uint, access::read_write> texture = {&shape};
    ulong word = spvImage2DAtomicCoord(uint3(${place}), texture);
    model::host_give(word), model::host_give(word >> 32);
  }`;
  try {
    const program = join(folder, "shaders");
    const constants: Record<number, number> = alignment ? { 65535: alignment } : {};
    await build([{ program: { code }, text, index: 0 }], program, { sanitize: true, constants });
    const host = new Host(program, folder, new Memory());
    const [[, low, high]] = host.run(0, [[0]], 2, false);
    host.close();
    return (low >>> 0) + high * 2 ** 32;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
