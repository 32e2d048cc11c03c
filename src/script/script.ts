// A test script as plain data, whichever language it was written in. Its shaders are SPIR-V by now.
import type { JobColorTarget, JobDraw, JobSampler } from "../job/job.ts";
import type { Specialization, Stage } from "../pipeline/state.ts";
import type { DataType, ScriptNumber } from "./values.ts";

/** Bytes that may serve as a buffer, as an image, or as both in turn. */
export interface ScriptBuffer {
  name: string;
  type: DataType;
  /** What it holds at the start. */
  bytes: Uint8Array;
  /** Absent until it is declared as an image or bound as a target. */
  extent?: { dimensions: 1 | 2 | 3; width: number; height: number; depth: number };
  levels: number;
}

export interface ScriptShader {
  code: Uint8Array;
  entry?: string;
  specialization: Specialization;
}

export interface ScriptBinding {
  set: number;
  binding: number;
  element: number;
  use: "buffer" | "texels" | "image" | "storageImage" | "sampler";
  buffer?: ScriptBuffer;
  sampler?: JobSampler;
  /** Of a buffer, in bytes. */
  offset?: number;
  size?: number;
  /** The first that an image shows. */
  level?: number;
}

export interface ScriptAttribute {
  buffer: ScriptBuffer;
  location: number;
  format: string;
  offset: number;
  stride: number;
  rate: "vertex" | "instance";
}

export type FixedState = Pick<JobDraw, "viewport" | "cull" | "frontFace" | "polygonMode" | "primitiveRestart">;

export interface Pipeline {
  shaders: Partial<Record<Stage, ScriptShader>>;
  bindings: ScriptBinding[];
  pushConstants?: ScriptBuffer;
  attributes: ScriptAttribute[];
  indices?: ScriptBuffer;
  /** By location. */
  colors: { buffer: ScriptBuffer; level: number }[];
  depthBuffer?: ScriptBuffer;
  width: number;
  height: number;
  state: FixedState;
  blending: Omit<JobColorTarget, "image">;
  testsDepth: boolean;
  depth: Omit<NonNullable<JobDraw["depth"]>, "image">;
}

export interface Tolerance {
  amount: number;
  isPercent: boolean;
}

export type Relation = "==" | "!=" | "<" | "<=" | ">" | ">=" | "~=";

export interface Draw extends Pick<JobDraw, "topology" | "instances" | "baseInstance"> {
  kind: "draw";
  pipeline: Pipeline;
  /** The first vertex, or what is added to each index. */
  first: number;
  count: number;
  isIndexed: boolean;
}

export interface ValueCheck {
  kind: "values";
  buffer: ScriptBuffer;
  type: DataType;
  offset: number;
  relation: Relation;
  expected: ScriptNumber[];
  /** One for all components, or one for each. */
  tolerances: Tolerance[];
}

export interface PixelCheck {
  kind: "pixels";
  buffer: ScriptBuffer;
  /** Left, top, width and height. */
  area: number[];
  /** Red to blue, or to alpha. */
  expected: number[];
  tolerances: Tolerance[];
}

export interface BufferCheck {
  kind: "buffers";
  buffer: ScriptBuffer;
  other: ScriptBuffer;
  measure: "bytes" | "rootMeanSquare" | "histogram";
  tolerance: number;
}

export type Check = ValueCheck | PixelCheck | BufferCheck;

export type Action =
  | Check
  | Draw
  | { kind: "dispatch"; pipeline: Pipeline; groups: number[] }
  | { kind: "clear"; pipeline: Pipeline; color: number[]; depth: number }
  | { kind: "write"; buffer: ScriptBuffer; type: DataType; offset: number; values: ScriptNumber[] }
  | { kind: "copy"; from: ScriptBuffer; to: ScriptBuffer }
  | { kind: "repeat"; times: number; commands: Command[] };

export type Command = Action & { line: number };

export interface Script {
  /** Names from Vulkan's feature structures, which a real device must have. */
  features: string[];
  commands: Command[];
}

const DEFAULT_SIZE = 250;
export const DEFAULT_COLOR_FORMAT = "b8g8r8a8_unorm";

export function emptyPipeline(): Pipeline {
  return {
    shaders: {},
    bindings: [],
    attributes: [],
    colors: [],
    width: DEFAULT_SIZE,
    height: DEFAULT_SIZE,
    state: {},
    blending: {},
    testsDepth: false,
    depth: { compare: "always", write: false },
  };
}

/** One that can be changed without changing the first. Their buffers are the same. */
export function copyOf(pipeline: Pipeline): Pipeline {
  const { shaders, colors, state, depth } = pipeline;
  return { ...pipeline, shaders: { ...shaders }, colors: colors.slice(), state: { ...state }, depth: { ...depth } };
}
