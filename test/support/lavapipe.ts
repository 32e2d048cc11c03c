/** Runs jobs on lavapipe. The order of the words written here is the order in which lavapipe.c reads them. */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import {
  BLEND_FACTORS,
  BLEND_OPERATIONS,
  type ColorTarget,
  CULL_MODES,
  FRONT_FACES,
  TOPOLOGIES,
} from "../../src/job/draw-state.ts";
import { type Environment, resourcesAt } from "../../src/job/engine.ts";
import type { Job, ReadFile, RunResult } from "../../src/job/job.ts";
import { collectResult, type JobShader, type LoadedDraw, type LoadedJob, loadJob } from "../../src/job/load.ts";
import { BORDERS, COMPARISONS, FILTERS, IMAGE_TYPES, type Resource, WRAPS } from "../../src/job/resources.ts";
import { imageBytes, type Texture } from "../../src/job/texture.ts";
import { type Format, isIntegerFormat } from "../../src/pipeline/formats.ts";
import { DESCRIPTOR_TYPES, type Specialization } from "../../src/pipeline/state.ts";
import { floatBits } from "../../src/semantics/bits.ts";
import { Decoration, Op } from "../../src/spirv/enums.generated.ts";
import { ModuleFacts, pipelineResources } from "./module-facts.ts";
import { buildDriver, canBuildDrivers, lavapipeIcd, required, vulkanEnvironment } from "./oracles.ts";

export const hasLavapipe: boolean = canBuildDrivers && lavapipeIcd !== undefined;

const ABSENT = -1;
/** The driver frees nothing, so a process takes no more than this. */
const JOBS_PER_PROCESS = 100;

let vulkanHeader: string | undefined;

function formatNumber(name: string): number {
  vulkanHeader ??= readFileSync("/usr/include/vulkan/vulkan_core.h", "utf8");
  return Number(required(vulkanHeader.match(`VK_FORMAT_${name.toUpperCase()} = (\\d+)`)?.[1], `the format ${name}`));
}

class JobWriter {
  readonly chunks: Uint8Array[] = [];
  private readonly regions;
  private readonly textures;
  private readonly hasDepthImage: boolean;

  constructor(
    private readonly job: Job,
    private readonly loaded: LoadedJob,
  ) {
    const { dispatch, draws } = loaded;
    this.regions = [...loaded.buffers.values()];
    this.textures = [...loaded.images.values()];
    this.hasDepthImage = this.textures.some(({ view }) => view.format.aspect === "depth");
    this.words(this.regions.length, this.textures.length);
    for (const [name, { bytes }] of loaded.buffers) {
      const format = job.buffers?.[name].format;
      this.words(format ? formatNumber(format) : 0).blob(bytes);
    }
    for (const name of loaded.buffers.keys()) this.addresses(name);
    for (const texture of this.textures) this.image(texture);
    this.words(dispatch ? 1 : 0);
    if (dispatch) this.pipeline([dispatch.shader], dispatch).words(...dispatch.groups);
    this.words(draws.length);
    for (const draw of draws) this.draw(draw);
  }

  private words(...values: (number | boolean)[]): this {
    this.chunks.push(new Uint8Array(Int32Array.from(values, Number).buffer));
    return this;
  }

  private blob(data: ArrayBufferView | number[]): this {
    const { buffer, byteOffset, byteLength } = Array.isArray(data) ? Int32Array.from(data) : data;
    this.words(byteLength).chunks.push(new Uint8Array(buffer, byteOffset, byteLength), new Uint8Array(-byteLength & 3));
    return this;
  }

  private list(structures: number[][]): this {
    return this.words(structures.length).blob(structures.flat());
  }

  private addresses(holder: string | undefined): void {
    const entries = (this.job.addresses ?? []).filter((entry) => entry.in === holder);
    const names = [...this.loaded.buffers.keys()];
    this.words(entries.length, ...entries.flatMap((entry) => [entry.offset, names.indexOf(entry.of)]));
  }

  private image({ view, region }: Texture): void {
    if (view.samples > 1) throw new Error("a multisampled image cannot be copied to");
    const isDepth = view.format.aspect === "depth";
    const dimensions = view.type === "3d" ? 2 : view.type.startsWith("1d") ? 0 : 1;
    const cubeCompatible = view.type.startsWith("cube") ? 0x10 : 0;
    this.words(
      dimensions,
      IMAGE_TYPES.indexOf(view.type),
      cubeCompatible,
      isDepth ? 0xa7 : 0x9f,
      formatNumber(view.format.name),
    );
    this.words(view.width, view.height, view.depth, view.levels, view.layers);
    this.words(...view.swizzle.map((source) => [3, 4, 5, 6, 1, 2][source]), isDepth ? 2 : 1);
    for (let level = 0; level < view.levels; level++) this.words(imageBytes(view, level));
    this.words(0).blob(region.bytes);
  }

  private bufferAt(address: number | undefined): number {
    return this.regions.findLastIndex((region) => address !== undefined && region.address <= address);
  }

  private descriptor({ buffer, image, sampler }: Resource): void {
    this.words(
      this.bufferAt(buffer?.address),
      this.textures.findIndex(({ view }) => view === image),
      sampler !== undefined,
    );
    if (!sampler) return;
    const format: Format | undefined = image?.format;
    this.words(...[sampler.magFilter, sampler.minFilter, sampler.mipFilter].map((filter) => FILTERS.indexOf(filter)));
    this.words(
      ...sampler.wrap.map((wrap) => WRAPS.indexOf(wrap)),
      ...[sampler.lodBias, sampler.minLod, sampler.maxLod].map(floatBits),
    );
    // Vulkan has samplers that compare and ones that do not, where a job leaves it to the instruction.
    const compares =
      this.hasDepthImage && Object.values(this.job.samplers ?? {}).some(({ compare }) => compare === sampler.compare);
    const border = BORDERS.indexOf(sampler.border) * 2 + Number(format !== undefined && isIntegerFormat(format));
    this.words(compares, COMPARISONS.indexOf(sampler.compare), border, sampler.unnormalized);
  }

  private pipeline(
    shaders: JobShader[],
    { environment, specialization }: { environment: Environment; specialization: Specialization },
  ): this {
    const stages = shaders.map(({ bytes, stage, entry }) => new ModuleFacts(bytes, stage, entry));
    const resources = pipelineResources(stages);
    const setCount = Math.max(-1, ...resources.map(({ set }) => set)) + 1;
    this.words(setCount);
    for (let set = 0; set < setCount; set++) {
      const bindings = resources.filter((resource) => resource.set === set);
      const elements = bindings.map(({ binding }) => resourcesAt(environment, set, binding));
      this.words(
        bindings.length,
        ...bindings.flatMap(({ binding, type }, i) => [binding, DESCRIPTOR_TYPES.indexOf(type), elements[i].length]),
      );
      for (const list of elements) for (const element of list) this.descriptor(element ?? {});
    }
    this.blob(environment.pushConstants).addresses("pushConstants");
    for (const facts of stages)
      this.blob(facts.bytes).blob(Buffer.from(facts.entry.name)).specialization(facts, specialization);
    return this;
  }

  private specialization(facts: ModuleFacts, values: Specialization): void {
    const constants = facts.globals.flatMap(({ op, operands }) => {
      const id =
        op >= Op.SpecConstantTrue && op <= Op.SpecConstant
          ? facts.decoration(operands[1], Decoration.SpecId)
          : undefined;
      if (id === undefined || !(id in values)) return [];
      const type = facts.definition(operands[0]);
      const bytes = type.op === Op.TypeBool ? 4 : type.operands[1] / 8;
      const data = Buffer.alloc(8);
      if (type.op !== Op.TypeFloat) data.writeBigUInt64LE(BigInt.asUintN(64, BigInt(values[id])));
      else if (bytes === 8) data.writeDoubleLE(Number(values[id]));
      else data.writeFloatLE(Number(values[id]));
      return [{ id, bytes, data }];
    });
    this.words(constants.length, ...constants.flatMap(({ id, bytes }) => [id, bytes]));
    this.blob(Buffer.concat(constants.map(({ data }) => data)));
  }

  private draw(draw: LoadedDraw): void {
    const { state, environment } = draw;
    const { bindings, attributes } = environment.vertexInput;
    const { x, y, width, height, minDepth, maxDepth } = state.viewport;
    const indexOf = (target?: { texture: Texture }): number =>
      target ? this.textures.indexOf(target.texture) : ABSENT;
    this.pipeline([draw.vertex, draw.fragment], draw);
    this.list(bindings.filter(({ rate }) => rate === "instance").map(({ binding, divisor = 1 }) => [binding, divisor]));
    this.list(
      attributes.map(({ location, binding, format, offset }) => [location, binding, formatNumber(format), offset]),
    );
    this.list(bindings.map(({ binding, stride, rate }) => [binding, stride, Number(rate === "instance")]));
    for (const { address } of environment.vertexBuffers.values()) {
      this.words(this.bufferAt(address), address - this.regions[this.bufferAt(address)].address);
    }
    this.words(3 + TOPOLOGIES.indexOf(state.topology), state.width, state.height);
    this.blob(Float32Array.of(x, y, width, height, minDepth, maxDepth));
    this.words(CULL_MODES.indexOf(state.cull), FRONT_FACES.indexOf(state.frontFace));
    this.words(state.colors.length, ...state.colors.map(indexOf)).blob(state.colors.flatMap(blendState));
    this.words(...state.blendConstants.map(floatBits), indexOf(state.depth));
    this.words(COMPARISONS.indexOf(state.depth?.compare ?? "always"), state.depth?.write ?? false);
    this.words(state.count, state.instances, state.baseVertex, state.baseInstance, state.indices !== undefined);
    if (state.indices) this.words(0).blob(Uint32Array.from(state.indices));
  }
}

function blendState(target: ColorTarget | undefined): number[] {
  const equations = [target?.blend?.color, target?.blend?.alpha].flatMap((equation) =>
    equation
      ? [
          BLEND_FACTORS.indexOf(equation.src),
          BLEND_FACTORS.indexOf(equation.dst),
          BLEND_OPERATIONS.indexOf(equation.op),
        ]
      : [0, 0, 0],
  );
  return [Number(target?.blend !== undefined), ...equations, target?.writeMask ?? 0];
}

/** What each job gives, or why it crashed or hung. The jobs after such a one go on in a new process. */
export function runOnLavapipe(
  jobs: readonly Job[],
  { readFile, seconds = 20 }: { readFile?: ReadFile; seconds?: number } = {},
): (RunResult | Error)[] {
  const driver = buildDriver("test/support/lavapipe.c");
  // Workgroups run in order on one thread. The other settings trade speed for precision in sampling.
  const settings = {
    LP_NUM_THREADS: "0",
    GALLIVM_PERF: "no_aos_sampling,no_rho_approx",
    MESA_SHADER_CACHE_DISABLE: "true",
  };
  const env = vulkanEnvironment(required(lavapipeIcd, "lavapipe"), settings);
  const results: (RunResult | Error)[] = [];
  while (results.length < jobs.length) {
    const batch = jobs
      .slice(results.length, results.length + JOBS_PER_PROCESS)
      .map((job) => ({ job, loaded: loadJob(job, readFile) }));
    const input = Buffer.concat(batch.flatMap(({ job, loaded }) => new JobWriter(job, loaded).chunks));
    const { stdout, stderr, signal } = spawnSync(driver, [`${seconds}`], { input, env, maxBuffer: 2 ** 30 });
    let offset = 0;
    for (const { job, loaded } of batch) {
      const regions = [...loaded.buffers.values(), ...[...loaded.images.values()].map(({ region }) => region)];
      if (offset + regions.reduce((sum, { bytes }) => sum + bytes.length, 1) > stdout.length) {
        results.push(new Error(`lavapipe stopped (${signal ?? "error"}): ${`${stderr}`.trim().slice(-200)}`));
        break;
      }
      for (const { bytes } of regions) offset += stdout.copy(bytes, 0, offset, offset + bytes.length);
      offset++;
      // The driver's addresses are not ours.
      for (const address of job.addresses ?? []) {
        loaded.buffers
          .get(address.in)
          ?.view.setBigUint64(address.offset, BigInt(loaded.buffers.get(address.of)?.address ?? 0), true);
      }
      results.push(collectResult(loaded));
    }
  }
  return results;
}
