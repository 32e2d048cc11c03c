/** Runs jobs on each engine. The driver runs without robust access, so that only the guards can have suppressed. */
import { expect } from "vitest";
import { type GuardOptions, guard } from "../../src/api/guard.ts";
import type { FaultReport } from "../../src/api/guard-host.ts";
import type { Job, RunResult } from "../../src/job/job.ts";
import { ENGINES_IN_TURN } from "../support/chips.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { hasVulkan, runOnVulkan } from "../support/vulkan.ts";

/** The name of one of `ENGINES_IN_TURN`, or `vulkan`. */
export type Engine = string;
export const EVERY_ENGINE: Engine[] = [...ENGINES_IN_TURN.map(({ name }) => name), ...(hasVulkan ? ["vulkan"] : [])];
export const lacksTools: boolean = !tools.glslang || !tools.spirvVal || !tools.spirvOpt;

/** Without `options`, the jobs' shaders run as they are. */
export function runAll(engine: Engine, jobs: Job[], options?: GuardOptions): RunResult<FaultReport>[] {
  if (engine === "vulkan") return runOnVulkan(jobs, { guard: options, robust: false }) as RunResult<FaultReport>[];
  const [{ run }] = ENGINES_IN_TURN.filter(({ name }) => name === engine);
  return jobs.map((job) => run(job, { guard: options }));
}

const shaders = new Map<string, Uint8Array>();

/** With line numbers, which count from the text's first line. The guarded form is checked too. */
export function glsl(text: string, stage = "comp", flags: string[] = ["-g"]): Uint8Array {
  const key = [text, stage, ...flags].join("\n");
  let bytes = shaders.get(key);
  if (bytes === undefined) {
    const extensions = ["EXT_nonuniform_qualifier", "EXT_buffer_reference", "EXT_shader_explicit_arithmetic_types"];
    const head = extensions.map((name) => `#extension GL_${name} : require\n`).join("");
    bytes = compileGlsl(`#version 460\n${head}#line 1\n${text}`, stage, flags);
    expect(validationErrors(guard(bytes).code)).toBe("");
    shaders.set(key, bytes);
  }
  return bytes;
}

/** By line, how many faults there were. */
export function countsByLine(faults: readonly FaultReport[]): Record<number, number> {
  const counts: Record<number, number> = {};
  for (const { line = 0, count } of faults) counts[line] = (counts[line] ?? 0) + count;
  return counts;
}

export function wordsOf(bytes: Uint8Array): number[] {
  return Array.from(new Uint32Array(bytes.slice().buffer));
}
