export type Stage = "vertex" | "fragment" | "compute";

export const DESCRIPTOR_TYPES = [
  "sampler",
  "combinedImageSampler",
  "sampledImage",
  "storageImage",
  "uniformTexelBuffer",
  "storageTexelBuffer",
  "uniformBuffer",
  "storageBuffer",
  "uniformBufferDynamic",
  "storageBufferDynamic",
  "inputAttachment",
] as const;
export type DescriptorType = (typeof DESCRIPTOR_TYPES)[number];

export interface DescriptorBinding {
  set: number;
  binding: number;
  type: DescriptorType;
  /** Elements in a descriptor array; 1 by default. */
  count?: number;
}

export interface VertexBinding {
  binding: number;
  stride: number;
  /** `vertex` by default. */
  rate?: "vertex" | "instance";
  /** Instances that share one element, at instance rate; 1 by default, and 0 for all of them. */
  divisor?: number;
}

export interface VertexAttribute {
  location: number;
  binding: number;
  offset: number;
  /** A Vulkan format name, such as `r32g32_sfloat` or `VK_FORMAT_R32G32_SFLOAT`. */
  format: string;
}

export interface VertexInput {
  bindings: VertexBinding[];
  attributes: VertexAttribute[];
}

/** Values by `SpecId`, read as the constant's own type. A 64-bit integer may be a bigint or a decimal string. */
export type Specialization = Record<number, number | boolean | bigint | string>;

/** What a Vulkan pipeline fixes around its shaders. Whatever is left out is derived from the shaders. */
export interface PipelineState {
  descriptors?: DescriptorBinding[];
  /** Size of the layout's push-constant block. Dynamic buffer descriptors follow it. */
  pushConstantBytes?: number;
  vertexInput?: VertexInput;
  /** A Vulkan format name for each colour target, or null where there is none. */
  colorFormats?: (string | null)[];
  /** Samples in a pixel, at Vulkan's standard locations; 1 by default. Only `interpolateAtSample` depends on it. */
  samples?: number;
  /** What the pipeline draws; triangles by default. Only barycentric coordinates depend on it. */
  primitives?: Primitives;
  /** Whether each view goes to its own layer. By default, it does if a shader reads `ViewIndex`. */
  multiview?: boolean;
  alphaToCoverage?: boolean;
  specialization?: Specialization;
}

export const PRIMITIVES = ["points", "lines", "triangles"] as const;
export type Primitives = (typeof PRIMITIVES)[number];
