// Checks tables of GLSL expressions, each of which gives one word for each invocation, against JavaScript.
import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import type { AmdOptions } from "../../src/amd/options.ts";
import type { Job, JobDraw, RunResult } from "../../src/job/job.ts";
import { compileGlsl, required, tools } from "../support/oracles.ts";
import { runOnBoth } from "./engines.ts";
import { GLSL_HEADER } from "./scalar-table.ts";

/** Statements may come before the expression, which may use `id`. The answer is `undefined` where it is left open. */
export type LaneRow = [glsl: string, answer: (id: number) => number | bigint | boolean | undefined];

export interface LaneTable {
  /** Without the `GL_` prefix. */
  extensions?: string[];
  /** Set 0, binding 0 is taken by the results. */
  declarations?: string;
  size?: number;
  groups?: number;
  job?: Job;
  options?: AmdOptions;
  rows: LaneRow[];
  /** Matches the rows that a740 has no hardware for. They get a shader of their own, so that it still runs the others. */
  apart?: RegExp;
}

function inTwoShaders({ apart, ...table }: LaneTable, check: (table: LaneTable) => RunResult[]): RunResult[] {
  return [false, true].flatMap((matches) =>
    check({ ...table, rows: table.rows.filter(([glsl]) => apart.test(glsl) === matches) }),
  );
}

export const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

/** One word that depends on both halves of 64 bits, in GLSL and here. */
export const FOLD = "uint fold(uint64_t x) { return uint(x) + 3u * uint(x >> 32); }";
export const fold = (x: bigint): bigint => x + 3n * (x >> 32n);

export function glslHeader(extensions: string[] = []): string {
  return GLSL_HEADER + extensions.map((name) => `#extension GL_${name} : require\n`).join("");
}

/** Stores each row's word in `results`, where invocations lie side by side. */
export function rowStatements(rows: LaneRow[]): string {
  const statements = rows.map(([glsl], index) => {
    const end = Math.max(glsl.lastIndexOf(";"), glsl.lastIndexOf("}")) + 1;
    return `{ ${glsl.slice(0, end)} results[id * ${rows.length}u + ${index}u] = uint(${glsl.slice(end)}); }`;
  });
  return statements.join("\n");
}

/** Runs a job whose shaders hold `rowStatements`, and lists the first wrong word of each row if any is. */
export function expectLaneResults(job: Job, rows: LaneRow[], lanes: number, options?: AmdOptions): RunResult[] {
  const results = { set: 0, binding: 0, size: 4 * lanes * rows.length };
  const runs = runOnBoth({ ...job, buffers: { ...job.buffers, results } }, options);
  const wrong = runs.flatMap(([engine, { buffers }]) =>
    rows.flatMap(([glsl, answer], index) => {
      for (let id = 0; id < lanes; id++) {
        const found = buffers.results.u32[id * rows.length + index];
        const expected = Number(BigInt.asUintN(32, BigInt(answer(id) ?? found)));
        if (found !== expected) return [`${engine}: ${glsl} is ${found} for id ${id}, not ${expected}`];
      }
      return [];
    }),
  );
  expect(wrong).toEqual([]);
  return runs.map(([, result]) => result);
}

export function expectLanes(table: LaneTable): RunResult[] {
  if (table.apart) return inTwoShaders(table, expectLanes);
  const { extensions, declarations = "", size = 64, groups = 1, job, options, rows } = table;
  const source = `${glslHeader(extensions)}
    layout(local_size_x = ${size}) in;
    layout(binding = 0) buffer Results { uint results[]; };
    ${declarations}
    void main() { uint id = gl_GlobalInvocationID.x; ${rowStatements(rows)} }`;
  return expectLaneResults(
    { ...job, shader: compileGlsl(source, "comp"), groups: [groups] },
    rows,
    size * groups,
    options,
  );
}

/** For what GLSL cannot say. */
export function assembleSpirv(text: string): Uint8Array {
  const target = ["--target-env", "vulkan1.3"];
  const module = execFileSync(required(tools.spirvAs, "spirv-as"), [...target, "-", "-o", "-"], { input: text });
  execFileSync(required(tools.spirvVal, "spirv-val"), [...target, "-"], { input: module });
  return new Uint8Array(module);
}

export const SIDE = 8;
/** In a vertex shader: a corner of one triangle that covers the target, in clip space. */
export const CORNER = "vec2(gl_VertexIndex % 3 == 1 ? 3 : -1, gl_VertexIndex % 3 == 2 ? 3 : -1)";

export function vertexShader(declarations = "", statements = "", extensions?: string[]): Uint8Array {
  const source = `${glslHeader(extensions)}${declarations}\nvoid main() { gl_Position = vec4(${CORNER}, 0.5, 1); ${statements} }`;
  return compileGlsl(source, "vert");
}

/** Runs the rows in a fragment shader over a square target, where `id` counts pixels and `x` and `y` name them. */
export function expectPixels(table: LaneTable, draw: Partial<JobDraw> = {}): RunResult[] {
  if (table.apart) return inTwoShaders(table, (part) => expectPixels(part, draw));
  const { extensions, declarations = "", job, options, rows } = table;
  const source = `${glslHeader(extensions)}
    layout(binding = 0) buffer Results { uint results[]; };
    ${declarations}
    void main() { uint x = uint(gl_FragCoord.x), y = uint(gl_FragCoord.y), id = x + ${SIDE}u * y; ${rowStatements(rows)} }`;
  const fragment = compileGlsl(source, "frag");
  const draws = [{ fragment, count: 3, colors: ["target"], ...draw, vertex: draw.vertex ?? vertexShader() }];
  const images = { target: { width: SIDE, height: SIDE }, ...job?.images };
  return expectLaneResults({ ...job, images, draws }, rows, SIDE * SIDE, options);
}
