// Turns Turnip's listings into programs with our records, so that our simulator can launch its code.
import { attributeLocation, ResultSlot, VaryingSlot, varyingSlot } from "../../src/adreno/interface/slots.ts";
import { assembleListing } from "../../src/adreno/isa/listing.ts";
import { parseOperand } from "../../src/adreno/isa/operand-fields.ts";
import type { AdrenoProgram, BindlessBinding, DriverParameter, Ir3Input, Ir3Output } from "../../src/adreno/program.ts";
import { simulateCompute, simulateDraw } from "../../src/adreno/simulator/engine.ts";
import { type Backend, runOn } from "../../src/api/run.ts";
import { Program } from "../../src/interpret/program.ts";
import type { Job, RunResult } from "../../src/job/job.ts";
import { Slot } from "../../src/lane/ops.ts";
import type { LaneShader } from "../../src/lane/shader.ts";
import { DESCRIPTOR_TYPES } from "../../src/pipeline/state.ts";
import { alignUp } from "../../src/semantics/integer.ts";
import { type TurnipPipeline, turnipCompile } from "./driver.ts";

/** Turnip does not compile the job, or asks for what our records cannot say. */
export class NotForTurnip extends Error {}

const DRIVER_PARAMETERS: Record<string, DriverParameter[]> = {
  compute: ["group_count_x", "group_count_y", "group_count_z"],
  vertex: ["draw_index", "base_vertex", "base_instance"],
};
const BUILT_IN_SLOTS: Record<string, number> = {
  POS: VaryingSlot.Position,
  CLIP_DIST: VaryingSlot.ClipDistance,
  VAR: VaryingSlot.FirstLocation,
  DEPTH: ResultSlot.Depth,
  SAMPLE_MASK: ResultSlot.SampleMask,
  DATA: ResultSlot.FirstColor,
};
const RESULT_SLOTS: Record<number, number> = {
  [Slot.Depth]: ResultSlot.Depth,
  [Slot.SampleMask]: ResultSlot.SampleMask,
};

function descriptorsOf({ report }: TurnipPipeline): BindlessBinding[] {
  const ends: number[] = [];
  return report.bindings
    .toSorted((a, b) => a.binding - b.binding)
    .map(({ set, binding, count, type: number }) => {
      const type = DESCRIPTOR_TYPES[number];
      const stride = type === "combinedImageSampler" || type === "storageBuffer" ? 2 : 1;
      const index = ends[set] ?? 0;
      ends[set] = index + count * stride;
      return { set, binding, type, count, base: set, index, stride };
    });
}

function inputsOf(listing: string): Ir3Input[] {
  const line = /inputs:(.*)/.exec(listing)?.[1] ?? "";
  return [...line.matchAll(/(\S+) \((\w+) slot=(\d+) cm=(\w+),il=(\d+)/g)].map(
    ([, register, name, slot, mask, inloc]) => {
      if (name.startsWith("VERT_ATTRIB") && attributeLocation(+slot) < 0 && mask !== "0") throw new NotForTurnip(name);
      return {
        slot: +slot,
        register_id: parseOperand(register),
        component_mask: Number.parseInt(mask, 16),
        inloc: +inloc,
        system_value: name.startsWith("SYSTEM"),
        half: /FRONT_FACE|SAMPLE_ID/.test(name),
      };
    },
  );
}

/** The listing does not say which components are written, so the shader's own outputs and the next stage's inputs do. */
function outputsOf(listing: string, shader: LaneShader, consumer: Ir3Input[]): Ir3Output[] {
  const masks: number[] = [];
  for (const word of new Program(shader).outputs.keys()) {
    const own = word >> 2;
    const slot = shader.stage === "vertex" ? varyingSlot(own) : (RESULT_SLOTS[own] ?? ResultSlot.FirstColor + own);
    if (slot < VaryingSlot.FirstLocation) masks[slot] |= 1 << (word & 3);
  }
  if (masks[VaryingSlot.CullDistance]) throw new NotForTurnip("cull distances, which share slots with clip distances");
  for (const input of consumer)
    if (!input.system_value && input.slot >= VaryingSlot.FirstLocation) masks[input.slot] = input.component_mask;
  const line = /outputs:(.*)/.exec(listing)?.[1] ?? "";
  return [...line.matchAll(/(\S+) \((?:VARYING_SLOT|FRAG_RESULT)_(\D+?)(\d*)\)/g)].flatMap(
    ([, register, name, number]) => {
      const slot = BUILT_IN_SLOTS[name] + +number;
      const register_id = parseOperand(register);
      if (!masks[slot] || register === "r63.x") return [];
      return [
        {
          slot,
          register_id,
          view: 0,
          aliased_components: 0,
          half: register.startsWith("h"),
          component_mask: masks[slot],
        },
      ];
    },
  );
}

/** The samples that the hardware would start before the wave, as instructions that do the same. */
function prefetches(listing: string, descriptors: BindlessBinding[]): string {
  const found = listing.matchAll(
    /^@tex\((\S+)\)\s+src=(\d+), bindless=1, samp=(\d+), tex=(\d+), wrmask=0x(\w), opc=sam$/gm,
  );
  return Array.from(found, ([, dst, inloc, sampler, texture, mask], i) => {
    const bases = descriptors.filter(
      ({ type, index, count, stride }) => /Image/.test(type) && +texture >= index && +texture < index + count * stride,
    );
    if (bases.length !== 1) throw new NotForTurnip("a prefetch whose descriptor set the listing does not tell");
    const { base } = bases[0];
    const channels = [..."xyzw"].filter((_, channel) => (Number.parseInt(mask, 16) >> channel) & 1).join("");
    return `(rpt1)bary.f r${44 + i}.x, (r)${inloc}, r0.x
      (ss)mova1 a1.x, ${8 * +sampler + base}
      (rpt5)nop
      sam.base${base} (${dst.startsWith("h") ? "f16" : "f32"})(${channels})${dst}, r${44 + i}.x, t#${texture}, a1.x
      (ss)nop\n`;
  }).join("");
}

/** All that the processor uploads, as one literal pool. */
function constantsOf(
  listing: string,
  shader: LaneShader,
  waveSize: number,
): { values: number[]; parametersAt: number } {
  const values = new Array(4 * Number(/(\d+) constlen/.exec(listing)?.[1])).fill(0);
  const parametersAt = 4 * Number(/driver_params\s+c(\d+)/.exec(listing)?.[1] ?? -1);
  const put = (first: number, words: number[]): void => {
    for (const [i, word] of words.entries()) if (first + i < values.length) values[first + i] = word;
  };
  if (parametersAt >= 0 && shader.stage === "compute") {
    const length = 4 * Number(/driver_params.*\((\d+) vec4/.exec(listing)?.[1]);
    put(parametersAt, [0, 0, 0, 3, 0, 0, 0, waveSize, ...shader.workgroupSize, Math.log2(waveSize)].slice(0, length));
  }
  for (const [, vec4, words] of listing.matchAll(/^@const\(c(\d+)\.x\)\s+(.*)/gm))
    put(4 * +vec4, words.split(", ").map(Number));
  return { values, parametersAt };
}

function programOf(
  pipeline: TurnipPipeline,
  index: number,
  shader: LaneShader,
  consumer: Ir3Input[] = [],
): AdrenoProgram {
  const listing = pipeline.listings[index];
  if (listing.includes(".rck")) throw new NotForTurnip("sparse residency");
  if (pipeline.report.bindings.some(({ type }) => DESCRIPTOR_TYPES[type] === "inputAttachment"))
    throw new NotForTurnip("an input attachment, which it binds to a texture slot");
  const { stage } = shader;
  const own = Buffer.from(assembleListing(listing.replace(/^Native.*/, "")).buffer);
  const at = pipeline.cache.indexOf(own);
  if (at < 0) throw new Error("our assembler does not give Turnip's words for its listing");
  const descriptors = descriptorsOf(pipeline);
  const instructions = Buffer.concat([Buffer.from(assembleListing(prefetches(listing, descriptors)).buffer), own]);
  const data = pipeline.cache.subarray(at + alignUp(own.length, 64));
  const waveSize = listing.includes("1 double_threadsize") ? 128 : 64;
  const { values, parametersAt } = constantsOf(listing, shader, waveSize);
  const ir3 = {
    stage,
    code_dwords: instructions.length / 4,
    constant_bytes: 4 * values.length,
    upload_alignment_bytes: 64,
    max_full_register: 47,
    max_half_register: 47,
    branch_stack: 64,
    subgroup_size: waveSize,
    private_bytes_per_fiber: 4096,
    early_preamble: listing.includes("1 early-preamble"),
    constant_data_offset: instructions.length,
    constant_data_bytes: data.length,
    binding_state: { need_full_quad: true, need_pixel_lod: true },
    allocations: [{ name: "driver_params", begin: 4 * Math.max(parametersAt, 0) }],
    ubo_ranges: [],
    source_reads: [],
    immediates: { destination_begin: 0, padded_words: values.length, values },
    inputs: inputsOf(listing),
    outputs: outputsOf(listing, shader, consumer),
    driver_parameters: parametersAt < 0 ? [] : (DRIVER_PARAMETERS[stage] ?? []),
    // Turnip binds nothing else to a slot.
    buffer_slots: [0, 1, 2].map((slot) => ({ slot, loaded: true, minimum_bytes: 0, kind: "constant_data" })),
    descriptors,
    writes_memory: /\b(stib|stg|atomic)\./.test(listing),
    workgroup_size: shader.workgroupSize,
    shared_bytes: 32768,
    fragment: { early_fragment_tests: shader.earlyFragmentTests },
  };
  // The simulator reads no more of the records than this.
  return { code: Buffer.concat([instructions, data]), ir3 } as unknown as AdrenoProgram;
}

/** Runs a job on Turnip's code for its shaders, which must be given as bytes. `edit` may change each program. */
export function runTurnipCode(job: Job, edit = (program: AdrenoProgram): AdrenoProgram => program): RunResult {
  const compile = (...modules: unknown[]): TurnipPipeline => {
    const pipeline = turnipCompile(modules as Uint8Array[]);
    if (!pipeline) throw new NotForTurnip("a shader that it does not compile");
    return pipeline;
  };
  const draws = [...(job.draws ?? [])];
  const backend: Backend = {
    compute: ({ shader }, { environment }) =>
      simulateCompute(edit(programOf(compile(job.shader), 0, shader)), environment),
    draw(vertex, fragment, { environment }) {
      const call = draws.shift();
      const pipeline = compile(call?.vertex, call?.fragment);
      const last = programOf(pipeline, 1, fragment.shader);
      const engine = simulateDraw(
        edit(programOf(pipeline, 0, vertex.shader, last.ir3.inputs)),
        edit(last),
        environment,
      );
      // Turnip has the hardware add the first instance to the id, where our code adds it.
      const shadeVertices: typeof engine.shadeVertices = (batch) =>
        engine.shadeVertices({ ...batch, instanceId: batch.instanceId + batch.baseInstance, baseInstance: 0 });
      return { ...engine, shadeVertices };
    },
  };
  return runOn(backend, job);
}
