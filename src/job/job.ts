// A job as users write it, and what running it gives. docs/jobs.md describes every field.
import type { Specialization, VertexAttribute, VertexBinding } from "../pipeline/state.ts";
import type { BlendEquation, CullMode, DepthBias, FrontFace, PolygonMode, Topology } from "./draw-state.ts";
import type { Border, Comparison, Filter, ImageType, Wrap } from "./resources.ts";

/** The bytes of a file, or a path for `readFile`. */
export type FileSource = Uint8Array | string;
export type ReadFile = (path: string) => Uint8Array;

/** Little-endian bytes, from at most one of the lists, `file` or `parts`. */
export interface JobData {
  u8?: ArrayLike<number>;
  u16?: ArrayLike<number>;
  u32?: ArrayLike<number>;
  i32?: ArrayLike<number>;
  f32?: ArrayLike<number>;
  file?: FileSource;
  /** Joined end to end. */
  parts?: JobData[];
  /** In bytes, where that is more than the contents take. */
  size?: number;
  /** The word that the rest is filled with; 0 by default. */
  fill?: number;
}

/** Where shaders find a resource. Leave it out for one that is reached in another way. */
export interface JobBinding {
  set?: number;
  binding?: number;
  element?: number;
}

export interface JobBuffer extends JobData, JobBinding {
  /** Makes it a texel buffer. */
  format?: string;
  /** Makes it a view of an earlier buffer: `size` bytes, or all the rest, from `offset` on. */
  of?: string;
  offset?: number;
}

export interface JobImage extends JobData, JobBinding {
  type?: ImageType;
  format?: string;
  width?: number;
  height?: number;
  depth?: number;
  layers?: number;
  levels?: number | "all";
  samples?: number;
  /** Four of the letters `rgba01`. */
  swizzle?: string;
  /** The name of a sampler, for a combined image sampler. */
  sampler?: string;
  png?: FileSource;
  /** For each texel, one number for each channel of the format, in RGBA order. */
  texels?: ArrayLike<number>;
  clear?: number[] | number;
}

export interface JobSampler extends JobBinding {
  /** The default of the next three. */
  filter?: Filter;
  magFilter?: Filter;
  minFilter?: Filter;
  mipFilter?: Filter;
  wrap?: Wrap | Wrap[];
  lodBias?: number;
  minLod?: number;
  maxLod?: number;
  compare?: Comparison;
  border?: Border;
  unnormalized?: boolean;
}

export interface JobColorTarget {
  image: string;
  blend?: { color: Partial<BlendEquation>; alpha?: Partial<BlendEquation> };
  /** Some of the letters `rgba`. */
  write?: string;
}

export interface JobDraw {
  vertex: FileSource;
  fragment: FileSource;
  vertexEntry?: string;
  fragmentEntry?: string;
  vertexBindings?: (VertexBinding & { buffer: string; offset?: number })[];
  attributes?: (Omit<VertexAttribute, "offset"> & { offset?: number })[];
  indices?: { buffer: string; type: "u16" | "u32"; offset?: number };
  /** Vertices, or indices. With indices, the default is all that the buffer holds. */
  count?: number;
  baseVertex?: number;
  instances?: number;
  baseInstance?: number;
  topology?: Topology;
  primitiveRestart?: boolean;
  polygonMode?: PolygonMode;
  viewport?: { x?: number; y?: number; width?: number; height?: number; minDepth?: number; maxDepth?: number };
  cull?: CullMode;
  frontFace?: FrontFace;
  colors?: (string | JobColorTarget | null)[];
  blendConstants?: number[];
  depth?: { image: string; compare?: Comparison; write?: boolean; clamp?: boolean; bias?: Partial<DepthBias> };
  /** These two replace the job's, for this draw. */
  pushConstants?: JobData;
  specialization?: Specialization;
}

/** A dispatch, some draws, or a dispatch and then draws. */
export interface Job {
  about?: string;
  shader?: FileSource;
  entry?: string;
  groups?: number[];
  /** Threads per threadgroup, for a Metal kernel. */
  workgroupSize?: number[];
  /** The bytes of each `[[threadgroup(n)]]` argument, for a Metal kernel. */
  threadgroupMemory?: number[];
  draws?: JobDraw[];
  buffers?: Record<string, JobBuffer>;
  images?: Record<string, JobImage>;
  samplers?: Record<string, JobSampler>;
  /** Each writes the device address of `of`, with `plus` bytes added, at a byte offset of `in`. */
  addresses?: { in: string; offset: number; of: string; plus?: number }[];
  pushConstants?: JobData;
  specialization?: Specialization;
  /** The image that is the job's picture. */
  output?: string;
  stepLimit?: number;
}

export interface ImageContents {
  type: ImageType;
  format: string;
  width: number;
  height: number;
  depth: number;
  layers: number;
  levels: number;
  samples: number;
  /** Without padding: by level, then layer or slice, row, column and sample. */
  bytes: Uint8Array;
}

export interface Fault {
  kind: "address" | "descriptor" | "image" | "index";
  count: number;
  line?: number;
}

export interface RunResult<Report extends Fault = Fault> {
  buffers: Record<string, { u32: number[] }>;
  images: Record<string, ImageContents>;
  /** The name of the job's picture: its `output`, or else the last draw's first colour target, or the only image. */
  output?: string;
  faults: Report[];
}
