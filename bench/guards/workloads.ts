// What the guard benchmark dispatches: kernels that stress each guard, and corpus shaders with inputs made for them.
// Every workload stays in bounds. The z axis of a dispatch repeats it, until it takes long enough to time.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Job, JobBuffer } from "../../src/job/job.ts";
import type { LoadedJob } from "../../src/job/load.ts";
import type { Memory, Region } from "../../src/job/memory.ts";
import { corpusFolder, hasCorpus } from "../../test/support/corpus.ts";
import { compileGlsl } from "../../test/support/oracles.ts";

export interface Workload {
  name: string;
  /** Whether it is there to miss a GPU's cache, which a CPU driver is too slow to show. */
  isLarge?: boolean;
  shader(): Uint8Array;
  /** `invocations` is what one repeat should have. */
  job(invocations: number): Job;
  /** Writes the pointers, once the buffers have addresses. */
  link?(job: LoadedJob, memory: Memory): void;
}

const MIB = 1 << 20;
const GROUP = 256;
/** The chase and the gather write their results over this many words. */
const RESULTS = 1 << 20;
const CHASE_STEPS = 64;
const NODE_BYTES = 16;

/** No invocation has the index `NEVER`. Each use of a kernel sets another, so that no cache knows its code. */
const kernel = (declarations: string, body: string): string => `#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = ${GROUP}) in;
layout(constant_id = 0) const uint NEVER = 0;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
${declarations}
void main() {
  uint i = gl_GlobalInvocationID.x + gl_WorkGroupID.z * gl_NumWorkGroups.x * ${GROUP};
  if (i == NEVER) return;
  ${body}
}`;

const POINTERS = "layout(push_constant) uniform Pointers { Words source; Words target; uint mask; };";
const COPY = kernel(POINTERS, "target.at[i & mask] = source.at[i & mask];");
const LOADS = kernel(
  POINTERS,
  `uint sum = 0;
  ${Array.from({ length: 50 }, (_, site) => `sum = sum * 3 + source.at[(i + ${site * 1024}) & mask];`).join("\n")}
  target.at[i & mask] = sum;`,
);
const CHASE = kernel(
  `layout(buffer_reference) buffer Node;
  layout(buffer_reference, buffer_reference_align = 16) buffer Node { Node next; uint value; };
  layout(push_constant) uniform Length { uint steps; };
  layout(binding = 0) readonly buffer Starts { Node starts[]; };
  layout(binding = 1) writeonly buffer Results { uint results[]; };`,
  `Node node = starts[i % ${RESULTS}];
  for (uint step = 0; step < steps; step++) node = node.next;
  results[i % ${RESULTS}] = node.value;`,
);
const GATHER = kernel(
  `layout(binding = 0) readonly buffer Source { uint at[]; } sources[];
  layout(binding = 1) writeonly buffer Results { uint results[]; };`,
  `uint slot = i % ${RESULTS};
  results[slot] = sources[nonuniformEXT((slot * 2654435761u) >> 24)].at[slot & 1023];`,
);

const bound = (binding: number, contents: JobBuffer): JobBuffer => ({ set: 0, binding, ...contents });
const numbered = (count: number, buffer: (index: number) => JobBuffer): Record<string, JobBuffer> =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`buffer${index}`, buffer(index)]));
const regionOf = ({ buffers }: LoadedJob, name: string): Region => buffers.get(name) as Region;

function betweenBuffers(name: string, source: string, bytes: number, others = 0): Workload {
  return {
    name,
    isLarge: bytes > 16 * MIB,
    shader: () => compileGlsl(source, "comp"),
    job: (invocations) => ({
      groups: [invocations / GROUP],
      buffers: { ...numbered(others, () => ({ size: 256 })), source: { size: bytes }, target: { size: bytes } },
      pushConstants: { u32: [0, 0, 0, 0, bytes / 4 - 1] },
    }),
    link(job, memory) {
      // Buffers get addresses in the order of asking, so the other buffers lie below the two.
      const addresses = [...job.buffers.values()].map((region) => memory.deviceAddress(region));
      job.dispatch?.environment.pushConstants.set(new Uint8Array(BigUint64Array.from(addresses.slice(-2)).buffer));
      const { words } = regionOf(job, "source");
      for (let index = 0; index < words.length; index++) words[index] = index;
    },
  };
}

/** The nodes form one ring, in an order that hops between buffers and cache lines. */
function chase(buffers: number, bytes: number): Workload {
  const nodes = bytes / NODE_BYTES;
  const each = Math.ceil(nodes / buffers);
  return {
    name: `Chase, ${buffers} buffer${buffers > 1 ? "s" : ""}, ${bytes / MIB} MiB`,
    isLarge: bytes > 16 * MIB,
    shader: () => compileGlsl(CHASE, "comp"),
    job: (invocations) => ({
      groups: [invocations / GROUP],
      buffers: { starts: bound(0, { size: 8 * RESULTS }), results: bound(1, { size: 4 * RESULTS }) },
      pushConstants: { u32: [CHASE_STEPS] },
    }),
    link(job, memory) {
      // These are added here because one may be larger than a job's buffer can be.
      const regions = Array.from({ length: buffers }, (_, index) =>
        memory.allocate(`nodes${index}`, each * NODE_BYTES),
      );
      for (const region of regions) job.buffers.set(region.name, region);
      const bases = regions.map((region) => memory.deviceAddress(region));
      const addressOf = (node: number): bigint => bases[Math.floor(node / each)] + BigInt((node % each) * NODE_BYTES);
      const after = (node: number): number => (Math.imul(node, 1664525) + 1013904223) & (nodes - 1);
      for (let node = 0; node < nodes; node++) {
        const { view } = regions[Math.floor(node / each)];
        view.setBigUint64((node % each) * NODE_BYTES, addressOf(after(node)), true);
        view.setUint32((node % each) * NODE_BYTES + 8, node, true);
      }
      // Invocations that shared a start would share cache lines too, and slow code would gain most from that.
      const starts = regionOf(job, "starts").view;
      for (let index = 0; index < RESULTS; index++) {
        const mixed = Math.imul(index, 0x9e3779b1);
        starts.setBigUint64(
          8 * index,
          addressOf((Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 8) & (nodes - 1)),
          true,
        );
      }
    },
  };
}

const KERNELS: Workload[] = [
  betweenBuffers("Copy, 2 MiB", COPY, MIB),
  betweenBuffers("Copy, 128 MiB", COPY, 64 * MIB),
  betweenBuffers("Copy, 256 other buffers", COPY, MIB, 256),
  betweenBuffers("Copy, 1200 other buffers", COPY, MIB, 1200),
  ...[1, 16, 256, 1200].flatMap((buffers) => [chase(buffers, MIB), chase(buffers, 128 * MIB)]),
  {
    name: "Bindless gather",
    shader: () => compileGlsl(GATHER, "comp"),
    job: (invocations) => ({
      groups: [invocations / GROUP],
      buffers: {
        ...numbered(256, (element) => bound(0, { element, size: 4096, fill: element })),
        results: bound(1, { size: 4 * RESULTS }),
      },
    }),
  },
  betweenBuffers("50 loads", LOADS, MIB),
];

function fromCorpus(name: string, path: string, job: Workload["job"]): Workload {
  return { name, shader: () => new Uint8Array(readFileSync(join(corpusFolder, path))), job };
}

const CORPUS: Workload[] = [
  fromCorpus("Corpus: particles", "sascha-willems/glsl/computeparticles/particle.comp.spv", (count) => ({
    groups: [count / 256],
    buffers: {
      before: bound(0, { size: 32 * count }),
      after: bound(1, { size: 32 * count }),
      settings: bound(2, { parts: [{ f32: [0, 0.5, 0.5] }, { u32: [count] }] }),
    },
  })),
  fromCorpus("Corpus: n-body", "vulkan-samples/compute_nbody/glsl/particle_calculate.comp.spv", (invocations) => {
    const count = Math.max(invocations / 64, 256);
    return {
      groups: [count / 256],
      specialization: { 0: 256, 1: 256 },
      buffers: { bodies: bound(0, { size: 32 * count }), settings: bound(1, { u32: [0, count] }) },
    };
  }),
  fromCorpus("Corpus: culling", "vulkan-samples/multi_draw_indirect/cull_address.comp.spv", (count) => ({
    groups: [count / 64],
    buffers: {
      models: bound(0, { size: 32 * count }),
      settings: bound(2, { parts: [{ f32: new Array(48).fill(1) }, { u32: [count] }] }),
      pointer: bound(4, { size: 8 }),
      commands: { size: 20 * count },
    },
    addresses: [{ in: "pointer", offset: 0, of: "commands" }],
  })),
  fromCorpus("Corpus: prefix sum", "vello/tests/shader/gen/prefix_scan.spv", (count) => ({
    groups: [count / 512],
    buffers: { values: bound(0, { size: 32 * count }), sums: bound(1, { size: count / 128 }) },
  })),
];

export const WORKLOADS: Workload[] = hasCorpus ? [...KERNELS, ...CORPUS] : KERNELS;
