/** Runs a list of accesses through a guarded shader, with tables that the test writes byte by byte. */
import { type GuardOptions, type GuardResult, guard } from "../../src/api/guard.ts";
import type { Job, JobBuffer, RunResult } from "../../src/job/job.ts";
import { ENGINES_IN_TURN } from "../support/chips.ts";
import { compileGlsl } from "../support/oracles.ts";
import { hasVulkan, runOnVulkan } from "../support/vulkan.ts";

/** For each shape: the block that the root points to, and the access. `v` is the step's value and `i` its index. */
export const SHAPES = {
  read8: ["uint8_t at[];", "v.x = uint(p.at[i]);"],
  read16: ["uint16_t at[];", "v.x = uint(p.at[i]);"],
  read32: ["uint at[];", "v.x = p.at[i];"],
  read64: ["uint64_t at[];", "v.xy = unpackUint2x32(p.at[i]);"],
  read64At12: ["uint before[3]; uvec2 at;", "v.xy = p.at;"],
  read128: ["uvec4 at[];", "v = p.at[i];"],
  readFirstHalf: ["uvec4 at[];", "v.xy = p.at[i].xy;"],
  readCoherent: ["coherent uvec2 at[];", "v.xy = p.at[i];"],
  readWideIndex: ["uint at[];", "v.x = p.at[int64_t(packUint2x32(v.zw))];"],
  write8: ["uint8_t at[];", "p.at[i] = uint8_t(v.x);"],
  write16: ["uint16_t at[];", "p.at[i] = uint16_t(v.x);"],
  write32: ["uint at[];", "p.at[i] = v.x;"],
  write64: ["uvec2 at[];", "p.at[i] = v.xy;"],
  write96: ["uvec3 at[];", "p.at[i] = v.xyz;"],
  write128: ["uvec4 at[];", "p.at[i] = v;"],
  add32: ["uint at[];", "v.x = atomicAdd(p.at[i], v.x);"],
  add64: ["uint64_t at[];", "v.xy = unpackUint2x32(atomicAdd(p.at[i], packUint2x32(v.xy)));"],
  /** Three accesses that one check serves. */
  shift: ["uint at[];", "v.x = p.at[i]; int next = i + 1; p.at[next] = v.y; v.z = p.at[2];"],
} as const;
export type Shape = keyof typeof SHAPES;

/** A number, or an offset into the device's memory. */
export type Address = bigint | { device: number };

export interface Range {
  begin: Address;
  end: Address;
  device: Address;
  permissions: number;
}

export interface Step {
  shape: Shape;
  root: Address;
  index?: number;
  value?: number[];
}

export interface Scenario {
  ranges: Range[];
  steps: Step[];
  options: GuardOptions;
  /** The shapes that the shader has, if more than those of the steps. */
  shapes?: Shape[];
  version?: number;
  spareBytes?: number;
  /** The range that fills the index's only window. */
  window?: { begin: Address; readable: number; writable: number };
  pageSlots?: number;
}

export interface Outcome {
  /** Of each step that finished. */
  values: number[][];
  /** By offset, the bytes of device memory that changed. */
  changes: Record<number, number>;
  /** The fault buffer's first eight words. */
  record: number[];
  /** The sum of all sites' counts. */
  faults: number;
  pages: bigint[];
  pagesOverflowed: boolean;
  /** Where the device's memory starts. */
  base: bigint;
}

export const MEMORY_BYTES = 0x5100;
const STEP_WORDS = 8;
const FIRST_STEP = 4;

function source(shapes: readonly Shape[]): string {
  const blocks = shapes.map(
    (shape) => `layout(buffer_reference, scalar, buffer_reference_align = 4) buffer P${shape} { ${SHAPES[shape][0]} };`,
  );
  const cases = shapes.map((shape, n) => `if (kind == ${n}) { P${shape} p = P${shape}(root); ${SHAPES[shape][1]} }`);
  return `#version 460
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_64bit_indexing : require
${blocks.join("\n")}
struct Step { uint kind; int index; uvec2 root; uvec4 value; };
layout(binding = 0) buffer Io { uvec2 base; uint count; uint done; Step steps[]; };
void main() {
  for (uint n = 0; n < count; n++) {
    uint kind = steps[n].kind;
    int i = steps[n].index;
    uvec2 root = steps[n].root;
    uvec4 v = steps[n].value;
    ${cases.join("\n")}
    steps[n].value = v;
    done = n + 1;
  }
}`;
}

const compiled = new Map<string, Uint8Array>();

export function guardedFor({ shapes, steps, options }: Scenario): GuardResult & { shapes: Shape[] } {
  const used = shapes ?? [...new Set(steps.map(({ shape }) => shape))];
  const text = source(used);
  if (!compiled.has(text)) compiled.set(text, compileGlsl(text, "comp"));
  return { ...guard(compiled.get(text) as Uint8Array, { kinds: ["address"], ...options }), shapes: used };
}

export function jobFor(scenario: Scenario): Job {
  const { ranges, steps, window } = scenario;
  const { code, shapes, bindings, logBytes } = guardedFor(scenario);
  const addresses: NonNullable<Job["addresses"]> = [];
  const pack = (name: string, fields: (number | Address)[]): number[] => {
    const words: number[] = [];
    for (const field of fields) {
      if (typeof field === "object")
        addresses.push({ in: name, offset: 4 * words.length, of: "memory", plus: field.device });
      if (typeof field === "number") words.push(field >>> 0);
      else words.push(...(typeof field === "bigint" ? new Uint32Array(BigUint64Array.of(field).buffer) : [0, 0]));
    }
    return words;
  };
  const stepFields = steps.flatMap(({ shape, root, index = 0, value = [] }) => [
    ...[shapes.indexOf(shape), index, root],
    ...[0, 1, 2, 3].map((i) => value[i] ?? 0),
  ]);
  const rangeFields = ranges.flatMap(({ begin, end, device, permissions }) => [begin, end, device, permissions, 0]);
  const table = pack("ranges", [scenario.version ?? 1, ranges.length, 32, 0, ...rangeFields]);
  const buffers: Record<string, JobBuffer> = {
    io: { set: 0, binding: 0, u32: pack("io", [{ device: 0 }, steps.length, 0, ...stepFields]) },
    memory: { u8: Uint8Array.from({ length: MEMORY_BYTES }, (_, i) => i) },
    ranges: { ...bindings.ranges, u32: table, size: 4 * table.length + (scenario.spareBytes ?? 0) },
    fault: { ...bindings.fault, size: 40 + 8 * (scenario.pageSlots ?? 64) },
    log: { ...bindings.log, size: logBytes },
  };
  if (bindings.rangeIndex) {
    const fields = window ? [window.begin, window.readable, window.writable] : [0n, 0n];
    buffers.index = { ...bindings.rangeIndex, u32: pack("index", [0n, 0n, ...fields]) };
  }
  return { shader: code, groups: [1], buffers, addresses };
}

export function outcomeOf({ buffers }: RunResult): Outcome {
  const io = buffers.io.u32;
  const fault = buffers.fault.u32;
  const bytes = new Uint8Array(Uint32Array.from(buffers.memory.u32).buffer);
  const changes: Record<number, number> = {};
  for (let i = 0; i < bytes.length; i++) if (bytes[i] !== (i & 0xff)) changes[i] = bytes[i];
  const pages: bigint[] = [];
  for (let i = 10; i < fault.length; i += 2) {
    if (fault[i] !== 0) pages.push(BigInt(fault[i] - 1) + (BigInt(fault[i + 1] - 1) << 26n));
  }
  const valueOfStep = (n: number): number[] =>
    io.slice(FIRST_STEP + STEP_WORDS * n + 4, FIRST_STEP + STEP_WORDS * (n + 1));
  return {
    values: Array.from({ length: io[3] }, (_, n) => valueOfStep(n)),
    changes,
    record: fault.slice(0, 8),
    faults: buffers.log.u32.reduce((sum, word, i) => (i % 16 === 4 ? sum + word : sum), 0),
    pages: pages.sort((p, q) => Number(p - q)),
    pagesOverflowed: fault[8] !== 0,
    base: BigInt(io[0]) + (BigInt(io[1]) << 32n),
  };
}

export interface Engine {
  name: string;
  isPresent: boolean;
  runAll(jobs: Job[]): RunResult[];
}

/** Without robust access on the driver, so that only the guard can have suppressed anything. */
export const ENGINES: Engine[] = [
  ...ENGINES_IN_TURN.map(({ name, run }) => ({
    name,
    isPresent: true,
    runAll: (jobs: Job[]) => jobs.map((job) => run(job)),
  })),
  { name: "Vulkan", isPresent: hasVulkan, runAll: (jobs) => runOnVulkan(jobs, { robust: false }) },
];
