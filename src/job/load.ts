// Checks a job strictly and puts its resources in a fresh address space. The job itself is only read.

import { ShaderError } from "../base/errors.ts";
import type { MetalFunction } from "../pipeline/metal-function.ts";
import type { Specialization, Stage } from "../pipeline/state.ts";
import { alignUp } from "../semantics/integer.ts";
import { CONTENT_KEYS, DATA_KEYS, readData, soleKey } from "./data.ts";
import type { DrawState } from "./draw-state.ts";
import type { DrawEnvironment, Environment } from "./engine.ts";
import { Field, jobError, UINT32_MAX } from "./field.ts";
import type { ImageContents, ReadFile, RunResult } from "./job.ts";
import { DEFAULT_STEP_LIMIT, JOB_LIMITS } from "./limits.ts";
import { DRAW_STATE_KEYS, readDrawState, readVertexInput } from "./load-draw.ts";
import { IMAGE_KEYS, loadImage, readSampler, SAMPLER_KEYS } from "./load-image.ts";
import { Memory, type Region } from "./memory.ts";
import type { BoundResources, Resource, Sampler } from "./resources.ts";
import { StepBudget } from "./steps.ts";
import type { Texture } from "./texture.ts";

export interface JobShader {
  stage: Stage;
  bytes: Uint8Array;
  entry?: string;
  /** Once a Metal library has been replaced by the module of one function. */
  metal?: MetalFunction;
  /** Its place in the job, for messages. */
  path: string;
}

export interface LoadedDispatch {
  shader: JobShader;
  groups: [number, number, number];
  workgroupSize?: number[];
  threadgroupMemory?: number[];
  specialization: Specialization;
  environment: Environment;
}

export interface LoadedDraw {
  path: string;
  vertex: JobShader;
  fragment: JobShader;
  state: DrawState;
  specialization: Specialization;
  environment: DrawEnvironment;
}

export interface LoadedJob {
  dispatch?: LoadedDispatch;
  draws: LoadedDraw[];
  buffers: Map<string, Region>;
  images: Map<string, Texture>;
  output?: string;
  steps: StepBudget;
}

/** That of the widest vector. A real device may ask for more. */
const VIEW_ALIGNMENT = 16;
/** Metal's own limits for a threadgroup. */
const MAX_THREADS = 1024;
const MAX_THREADGROUP_ARGUMENTS = 31;
const MAX_THREADGROUP_BYTES = 65536;
const BINDING_KEYS = ["set", "binding", "element"] as const;
const CONSTANT_KEYS = ["pushConstants", "specialization"] as const;
const RESOURCE_KEYS = ["buffers", "images", "samplers", "addresses"] as const;
const JOB_KEYS = [
  "about",
  "shader",
  "entry",
  "groups",
  "workgroupSize",
  "threadgroupMemory",
  "draws",
  ...RESOURCE_KEYS,
  ...CONSTANT_KEYS,
  "output",
  "stepLimit",
] as const;
const DRAW_KEYS = ["vertex", "fragment", "vertexEntry", "fragmentEntry", ...DRAW_STATE_KEYS, ...CONSTANT_KEYS] as const;

export function loadJob(job: unknown, readFile?: ReadFile, memory = new Memory()): LoadedJob {
  const root = new Field(job, "job");
  const fields = root.members(JOB_KEYS);
  fields.about.optionalString();
  const resources = new JobResources(memory, fields, readFile);
  const { bindings, buffers, images } = resources;
  const steps = new StepBudget(fields.stepLimit.or(DEFAULT_STEP_LIMIT).integer(1, Number.MAX_SAFE_INTEGER));
  const pushConstants = readPushConstants(fields.pushConstants, readFile);
  for (const field of fields.addresses.items()) writeAddress(field, resources, pushConstants);
  const specialization = readSpecialization(fields.specialization);
  const environment = { memory, bindings, pushConstants, steps };
  const readShader = (stage: Stage, source: Field, entry: Field): JobShader => {
    return { stage, bytes: source.file(readFile), entry: entry.optionalString(), path: source.path };
  };

  const draws = fields.draws.items().map((item): LoadedDraw => {
    const draw = item.members(DRAW_KEYS);
    return {
      path: item.path,
      vertex: readShader("vertex", draw.vertex, draw.vertexEntry),
      fragment: readShader("fragment", draw.fragment, draw.fragmentEntry),
      state: readDrawState(draw, buffers, images),
      specialization: draw.specialization.given ? readSpecialization(draw.specialization) : specialization,
      environment: {
        ...environment,
        ...readVertexInput(draw, buffers),
        pushConstants: draw.pushConstants.given ? readPushConstants(draw.pushConstants, readFile) : pushConstants,
      },
    };
  });
  const dispatches = [fields.shader, fields.groups, fields.entry, fields.workgroupSize, fields.threadgroupMemory].some(
    ({ given }) => given,
  );
  if (!dispatches && draws.length === 0) throw root.error("missing-field", "has neither a shader nor draws");
  const dispatch = dispatches
    ? {
        shader: readShader("compute", fields.shader, fields.entry),
        groups: readGroups(fields.groups),
        workgroupSize: fields.workgroupSize.given ? readWorkgroupSize(fields.workgroupSize) : undefined,
        threadgroupMemory: fields.threadgroupMemory.given ? readThreadgroupMemory(fields.threadgroupMemory) : undefined,
        specialization,
        environment,
      }
    : undefined;

  const lastTarget = draws.at(-1)?.state.colors.find((target) => target !== undefined)?.texture;
  const picture = fields.output.given ? fields.output.lookUp(images, "images") : lastTarget;
  const output = [...images].find(([, texture]) => texture === picture || images.size === 1)?.[0];
  return { dispatch, draws, buffers, images, output, steps };
}

/** Of the entry points that have the shader's stage: the only one, or the one that the job names. */
export function pickEntry<Entry extends { name: string }>(given: JobShader, ofStage: readonly Entry[]): Entry {
  const matches = ofStage.filter(({ name }) => name === (given.entry ?? name));
  if (matches.length === 1) return matches[0];
  const names = ofStage.map(({ name }) => JSON.stringify(name)).join(", ");
  const key = given.stage === "compute" ? "entry" : `${given.stage}Entry`;
  const named = given.entry === undefined ? "" : ` named ${JSON.stringify(given.entry)}`;
  const problem = `has ${matches.length > 1 ? "several" : "no"} ${given.stage} entry points${named}`;
  throw jobError("entry-point", given.path, problem, names ? `Set ${key} to one of ${names}.` : undefined);
}

/** Says in a refusal which of the job's shaders it is about. */
export function naming<Result>({ path }: JobShader, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof ShaderError)) throw error;
    throw new ShaderError({ ...error.diagnostic, message: `${path}: ${error.diagnostic.message}` });
  }
}

/** What the job's memory holds now. */
export function collectResult({ buffers, images, output }: LoadedJob): RunResult {
  const contents = ({ view, region }: Texture): ImageContents => {
    const { type, format, width, height, depth, layers, levels, samples } = view;
    return { type, format: format.name, width, height, depth, layers, levels, samples, bytes: region.bytes };
  };
  return {
    buffers: Object.fromEntries(
      [...buffers].map(([name, { words }]) => [name, { u32: Array.from(new Uint32Array(words.buffer)) }]),
    ),
    images: Object.fromEntries([...images].map(([name, texture]) => [name, contents(texture)])),
    ...(output === undefined ? {} : { output }),
    faults: [],
  };
}

/** The buffers, images and samplers of a job, placed in memory and at their bindings. */
class JobResources {
  readonly bindings: BoundResources[] = [];
  readonly buffers = new Map<string, Region>();
  readonly images = new Map<string, Texture>();
  private readonly samplers = new Map<string, Sampler>();
  /** By set and binding: what is bound, and the path of each element's entry. */
  private readonly occupied = new Map<
    number,
    { elements: BoundResources["elements"]; paths: string[]; kind: string }
  >();
  private totalBytes = 0;

  constructor(
    readonly memory: Memory,
    fields: Record<(typeof RESOURCE_KEYS)[number], Field>,
    readFile: ReadFile | undefined,
  ) {
    for (const [name, field] of fields.buffers.entries()) this.addBuffer(name, field, readFile);
    for (const [name, field] of fields.samplers.entries()) this.addSampler(name, field);
    for (const [name, field] of fields.images.entries()) this.addImage(name, field, readFile);
  }

  private addBuffer(name: string, field: Field, readFile: ReadFile | undefined): void {
    const fields = field.members([...BINDING_KEYS, ...DATA_KEYS, "format", "of", "offset"]);
    const format = fields.format.given ? fields.format.format() : undefined;
    if (fields.of.given || fields.offset.given) {
      soleKey(fields, ["of", "fill", ...CONTENT_KEYS]);
      const { address, bytes } = fields.of.lookUp(this.buffers, "buffers");
      const offset = fields.offset.or(0).integer(0, bytes.length - 1);
      if (offset % VIEW_ALIGNMENT !== 0) throw fields.offset.expected(`a multiple of ${VIEW_ALIGNMENT}`);
      const size = fields.size.or(bytes.length - offset).integer(1, bytes.length - offset);
      this.bind(field, fields, { buffer: { address: address + offset, size, format } });
      return;
    }
    const bytes = readData(fields, JOB_LIMITS.bufferBytes, readFile);
    if (bytes.length === 0) throw field.error("wrong-size", "is empty", "Give its contents, such as u32, or a size.");
    const region = this.allocate(field, bytes.length);
    region.bytes.set(bytes);
    this.buffers.set(name, region);
    this.bind(field, fields, { buffer: { address: region.address, size: bytes.length, format } });
  }

  private addSampler(name: string, field: Field): void {
    const fields = field.members([...BINDING_KEYS, ...SAMPLER_KEYS]);
    const sampler = readSampler(fields);
    this.samplers.set(name, sampler);
    this.bind(field, fields, { sampler });
  }

  private addImage(name: string, field: Field, readFile: ReadFile | undefined): void {
    const fields = field.members([...BINDING_KEYS, ...IMAGE_KEYS]);
    const texture = loadImage(fields, this.memory, (size) => this.allocate(field, size), readFile);
    this.images.set(name, texture);
    const sampler = fields.sampler.given ? fields.sampler.lookUp(this.samplers, "samplers") : undefined;
    this.bind(field, fields, { image: texture.view, sampler });
  }

  private allocate(field: Field, size: number): Region {
    this.totalBytes += size;
    if (this.totalBytes > JOB_LIMITS.totalBytes) {
      throw field.error(
        "too-large",
        `brings the job to ${this.totalBytes} bytes, past the limit of ${JOB_LIMITS.totalBytes}`,
      );
    }
    return this.memory.allocate(field.path, size);
  }

  private bind(field: Field, fields: Record<(typeof BINDING_KEYS)[number], Field>, resource: Resource): void {
    if (BINDING_KEYS.every((key) => !fields[key].given)) return;
    const set = fields.set.integer(0, JOB_LIMITS.sets - 1);
    const binding = fields.binding.integer(0, JOB_LIMITS.bindings - 1);
    const element = fields.element.or(0).integer(0, JOB_LIMITS.elements - 1);
    const kind = describeResource(resource);
    const key = set * JOB_LIMITS.bindings + binding;
    let place = this.occupied.get(key);
    if (!place) {
      place = { elements: [], paths: [], kind };
      this.occupied.set(key, place);
      this.bindings.push({ set, binding, elements: place.elements });
    }
    const where = `set ${set}, binding ${binding}`;
    if (place.paths[element])
      throw field.error("overlap", `is at ${where}, element ${element}, as ${place.paths[element]} is`);
    if (kind !== place.kind) throw field.error("overlap", `is ${kind}, but ${where} already holds ${place.kind}`);
    place.elements[element] = resource;
    place.paths[element] = field.path;
  }
}

export function describeResource({ buffer, image, sampler }: Resource): string {
  if (buffer) return buffer.format ? "a buffer with a format" : "a buffer";
  if (image) return sampler ? "an image with a sampler" : "an image";
  return "a sampler";
}

function writeAddress(field: Field, { buffers, memory }: JobResources, pushConstants: Uint8Array): void {
  const fields = field.members(["in", "offset", "of", "plus"]);
  const isPushed = fields.in.value === "pushConstants" && !buffers.has("pushConstants");
  const holder = isPushed ? pushConstants : fields.in.lookUp(buffers, "buffers").bytes;
  if (holder.length < 8) throw fields.in.error("wrong-size", "has no room for an address, which takes 8 bytes");
  const offset = fields.offset.integer(0, holder.length - 8);
  const address = memory.deviceAddress(fields.of.lookUp(buffers, "buffers"));
  const plus = fields.plus.or(0).integer(-Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);
  new DataView(holder.buffer, holder.byteOffset).setBigUint64(offset, address + BigInt(plus), true);
}

function readGroups(field: Field): [number, number, number] {
  const counts = field.items(3).map((item) => item.integer(0, JOB_LIMITS.groupsPerAxis));
  const [x = 1, y = 1, z = 1] = counts;
  if (x * y * z > JOB_LIMITS.groups) throw field.error("too-large", `makes more than ${JOB_LIMITS.groups} workgroups`);
  return [x, y, z];
}

export function readWorkgroupSize(field: Field): number[] {
  const sizes = field.items(3).map((item) => item.integer(1, MAX_THREADS));
  if (sizes.reduce((product, size) => product * size, 1) > MAX_THREADS)
    throw field.error("too-large", `makes more than ${MAX_THREADS} threads in a threadgroup`);
  return sizes;
}

export function readThreadgroupMemory(field: Field): number[] {
  return field.items(MAX_THREADGROUP_ARGUMENTS).map((item) => item.integer(0, MAX_THREADGROUP_BYTES));
}

function readPushConstants(field: Field, readFile: ReadFile | undefined): Uint8Array {
  const bytes = readData(field.or({}).members(DATA_KEYS), JOB_LIMITS.pushConstantBytes, readFile);
  const padded = new Uint8Array(alignUp(bytes.length, 4));
  padded.set(bytes);
  return padded;
}

function readSpecialization(field: Field): Specialization {
  const values: Specialization = {};
  for (const [id, member] of field.entries()) {
    if (!/^(0|[1-9]\d*)$/.test(id) || Number(id) > UINT32_MAX) {
      throw member.error("unknown-key", "is not a SpecId, which is a whole number");
    }
    const { value } = member;
    const isPlain = typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";
    values[Number(id)] = isPlain ? value : member.matching(/^-?\d{1,20}$/, "a number, a boolean or a decimal string");
  }
  return values;
}
