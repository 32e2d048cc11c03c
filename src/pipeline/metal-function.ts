// What a Metal function declares, which its SPIR-V cannot hold, and where each part went. docs/air.md has the maps.
import { ShaderError } from "../base/errors.ts";
import type { Stage } from "./state.ts";

/** A parameter. */
export interface MetalInput {
  /** Its position. The members of an argument buffer share that of their buffer. */
  argument: number;
  /** As the metadata has it, such as `air.buffer` or `air.vertex_id`. */
  kind: string;
  name: string;
  /** As written in the source, such as `texture2d<float, sample>`. */
  type: string;
  unused: boolean;
  /** Metal's slot or attribute, or a varying's number in declaration order; else 0. */
  index: number;
  /** 0 for a resource. */
  components: number;
  /** Whether a function constant decides that it exists. */
  optional?: boolean;
  /** The descriptor that a buffer, texture or sampler became, and its number of elements. */
  set?: number;
  binding?: number;
  count?: number;
  /** Where an attribute or a varying went. */
  location?: number;
  access?: "read" | "write" | "read_write" | "sample";
  /** For a buffer: 1 device, 2 constant, or 3 threadgroup, which has no descriptor. */
  addressSpace?: number;
  minimumBytes?: number;
  boundSource?: "air.buffer_size" | "type-and-static-access-span";
  minimumAlignment?: number;
  /** For threadgroup memory: its length. */
  threadgroupBytes?: number;
  /** For a member of an argument buffer: its byte offset there. */
  offset?: number;
  /** What links a varying to the vertex function's, such as `generated(5colorDv4_f)` or `user(locn0)`. */
  identity?: string;
  interpolation?: "perspective" | "no_perspective" | "flat";
  sampling?: "center" | "centroid" | "sample";
}

/** A member of the result. */
export interface MetalOutput {
  kind: string;
  name: string;
  type: string;
  components: number;
  /** A varying's identity, or else `kind`. */
  identity: string;
  optional?: boolean;
  /** Where a varying or a colour went. */
  location?: number;
  target?: number;
  blendIndex?: number;
}

export interface MetalConstant {
  /** The `n` of `[[function_constant(n)]]`. */
  index: number;
  name: string;
  type: string;
  /** One for each component. The first is `index`. */
  specIds: number[];
  /** The boolean that `is_function_constant_defined` reads, if the function asks. */
  definedSpecId?: number;
}

/** A `constexpr sampler`, which the host must bind. `state` is a job's sampler, but for `maxAnisotropy`. */
export interface MetalSampler {
  set: number;
  binding: number;
  maxAnisotropy: number;
  state: {
    magFilter: string;
    minFilter: string;
    mipFilter: string;
    wrap: string[];
    minLod: number;
    maxLod: number;
    compare: string;
    border: string;
  };
}

export interface MetalFunction {
  name: string;
  stage: Stage;
  inputs: MetalInput[];
  outputs: MetalOutput[];
  constants: MetalConstant[];
  samplers: MetalSampler[];
  /** For a kernel: the specialization constants that hold its threads per threadgroup. */
  workgroupSizeSpecIds?: number[];
  /** What Metal learns only later and was not given: the names of those options. */
  assumed: string[];
}

/** Names the function that a refusal is about, since a library has many. */
export function inFunction(name: string, { diagnostic }: ShaderError): ShaderError {
  return new ShaderError({ ...diagnostic, message: `function ${JSON.stringify(name)}: ${diagnostic.message}` });
}
