// Checks a job strictly and puts its resources in a fresh address space. The job itself is only read.

import { amending } from "../base/errors.ts";
import type { MetalFunction } from "../pipeline/metal-function.ts";
import type { Specialization, Stage } from "../pipeline/state.ts";
import { alignUp } from "../semantics/integer.ts";
import { DATA_KEYS, readData } from "./data.ts";
import type { DrawState } from "./draw-state.ts";
import type { DrawEnvironment, Environment } from "./engine.ts";
import { Field, jobError } from "./field.ts";
import type { ImageContents, ReadFile, RunResult } from "./job.ts";
import { DEFAULT_STEP_LIMIT, JOB_LIMITS } from "./limits.ts";
import { DRAW_STATE_KEYS, readDrawState, readVertexInput } from "./load-draw.ts";
import { JobResources, RESOURCE_KEYS } from "./load-resources.ts";
import { Memory, type Region } from "./memory.ts";
import { readSpecialization, readThreadgroupMemory, readWorkgroupSize } from "./shader-fields.ts";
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

const CONSTANT_KEYS = ["pushConstants", "specialization"] as const;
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
  return amending(action, ({ message }) => ({ message: `${path}: ${message}` }));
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

function readPushConstants(field: Field, readFile: ReadFile | undefined): Uint8Array {
  const bytes = readData(field.or({}).members(DATA_KEYS), JOB_LIMITS.pushConstantBytes, readFile);
  const padded = new Uint8Array(alignUp(bytes.length, 4));
  padded.set(bytes);
  return padded;
}
