/** What a translation gives. Without `code`, it is the JSON side file. */
import type { DescriptorType, Stage } from "../pipeline/state.ts";

/** Rises whenever the same input may give other text. It belongs in every shader cache key. */
export const MSL_LOWERING_VERSION = 2;

export type MslShape = "buffer" | "1d" | "1dArray" | "2d" | "2dArray" | "3d" | "cube" | "cubeArray";

/** A descriptor, or the push constants. An array takes `count` indices from each one given. */
export interface MslResource {
  /** In the source. */
  name: string;
  type: DescriptorType | "pushConstants" | "accelerationStructure";
  /** Absent for push constants. */
  set?: number;
  binding?: number;
  count: number;
  /** Whether the shader may write to it. */
  writable: boolean;
  /** The `[[buffer]]` of its set's argument buffer. If present, the indices below are `[[id]]`s within that. */
  argumentBuffer?: number;
  /** For an image, that of the words on which its atomics work. */
  buffer?: number;
  texture?: number;
  sampler?: number;
  /** Where the `bufferSizes` buffer holds its size in bytes, as an index of 32-bit words. */
  sizeIndex?: number;
  /** Where the `swizzles` buffer holds its swizzle. */
  swizzleIndex?: number;
  /** Where the `dynamicOffsets` buffer holds its offset in bytes. */
  dynamicOffsetIndex?: number;
}

/** An image whose atomics work on a buffer of words, which the host must check before each draw or dispatch. */
export interface MslAtomicImage {
  name: string;
  stage: Stage;
  set: number;
  binding: number;
  count: number;
  shape: MslShape;
  format: "r32ui" | "r32i";
  argumentBuffer?: number;
  texture: number;
  buffer: number;
  /** The row alignment in bytes, unless the host sets the function constant `alignmentConstant`. */
  alignment: number;
  alignmentConstant: number;
}

export const IMPLICIT_BUFFERS = ["swizzles", "bufferSizes", "viewMask", "dynamicOffsets", "drawIndex"] as const;
export type ImplicitBuffer = (typeof IMPLICIT_BUFFERS)[number];

export interface MslVarying {
  name: string;
  location: number;
  component: number;
  /** Such as `float3`. */
  type: string;
}

/** Descriptors of each class, with an array counted by its length. */
export interface MslCounts {
  /** Combined or separate. */
  samplers: number;
  sampledTextures: number;
  readOnlyStorageTextures: number;
  writableStorageTextures: number;
  readOnlyStorageBuffers: number;
  writableStorageBuffers: number;
  uniformBuffers: number;
}

export interface MslProgram {
  target: "msl";
  stage: Stage;
  /** In the SPIR-V module. */
  entry: string;
  /** In the source: `main` becomes `main0`. */
  entryName: string;
  code: string;
  /** Such as `2.3`. */
  mslVersion: string;
  platform: "macos" | "ios";
  loweringVersion: number;
  /** Those that the source declares. */
  resources: MslResource[];
  argumentBuffers: { set: number; buffer: number }[];
  /** The `[[buffer]]` of each one that the host must fill. */
  implicitBuffers: Partial<Record<ImplicitBuffer, number>>;
  counts: MslCounts;
  atomicImages: MslAtomicImage[];
  inputs: MslVarying[];
  outputs: MslVarying[];
  functionConstants: { id: number; name: string; type: string }[];
  /** Compute only. With the defaults of its function constants. */
  workgroupSize?: [number, number, number];
  /** The function constant that sets each axis, or null. */
  workgroupSizeConstants?: (number | null)[];
  stats: { codeBytes: number };
  /**
   * With `sourceMap`: for each line of `code`, the word offset of the SPIR-V instruction that gave it, or 0.
   * Absent where image atomics were guarded, since that rewrites the module.
   */
  lineOrigins?: number[];
}
