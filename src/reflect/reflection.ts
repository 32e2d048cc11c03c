/** What `reflect` gives. All of it is plain data. Names are as the module has them, and "" where it has none. */
import type { MetalFunction } from "../pipeline/metal-function.ts";
import type { DescriptorType } from "../pipeline/state.ts";

export interface ImageInfo {
  /** SPIR-V's names, such as `2D`, `Cube` and `Rgba8`. */
  dimension: string;
  format: string;
  arrayed: boolean;
  multisampled: boolean;
  depth: boolean;
  /** The type of a texel's components, such as `float`. */
  sampledType: string;
}

export interface DataType {
  kind: "scalar" | "vector" | "matrix" | "array" | "struct" | "pointer" | "opaque";
  /** A structure's own name, or the GLSL spelling, such as `uvec2`, `mat3x4` or `float[4]`. */
  name: string;
  /** Of a scalar, a vector or a matrix. A matrix has `components` rows. */
  scalar?: "bool" | "int" | "uint" | "float";
  width?: number;
  components?: number;
  columns?: number;
  /** Of an array. Its length is that after specialization, and 0 for a run-time array. */
  element?: DataType;
  length?: number;
  stride?: number;
  members?: Member[];
  /** Of a device address: the index of what it points to in `addressedTypes`. */
  pointee?: number;
  image?: ImageInfo;
}

/** The decorations of a variable or a member. */
export interface Qualifiers {
  location?: number;
  component?: number;
  /** Of a fragment output, for dual-source blending. */
  index?: number;
  /** SPIR-V's name, such as `Position`. */
  builtIn?: string;
  inputAttachmentIndex?: number;
  offset?: number;
  matrixStride?: number;
  /** The decorations without a value, such as `Flat`, `RowMajor` and `NonWritable`. */
  flags?: string[];
}

export interface Member extends Qualifiers {
  name: string;
  type: DataType;
  /** In bytes, if it has an offset. */
  size?: number;
}

/** What the entry point's functions may do with a variable, whether or not that code ever runs. */
export interface Use {
  used: boolean;
  read: boolean;
  written: boolean;
  atomic: boolean;
}

export interface Variable extends Qualifiers, Use {
  name: string;
  type: DataType;
}

export interface Block extends Variable {
  /** In bytes, with a run-time array counted as empty. */
  size?: number;
}

export interface Descriptor {
  set: number;
  binding: number;
  descriptorType: DescriptorType | "accelerationStructure" | "tensor" | "unknown";
  /** Descriptors in the binding, after specialization. 0 for a run-time array. */
  count: number;
}

/** Its `type` is that of one descriptor. */
export interface Binding extends Descriptor, Block {
  /** Whether it is sampled with a reference value. */
  compares: boolean;
}

/** A 64-bit integer that a number cannot hold, NaN and the infinities are strings. */
export type ConstantValue = number | boolean | string;

export interface SpecializationConstant {
  id: number;
  name: string;
  type: string;
  default: ConstantValue;
  /** After specialization. */
  value: ConstantValue;
}

export interface EntryPointReflection {
  name: string;
  /** Such as `vertex`, `fragment`, `compute`, `geometry` and `rayGenerationKHR`. */
  stage: string;
  /** After specialization. */
  workgroupSize?: number[];
  /** For each dimension, the specialization constant that is its size, or null. */
  workgroupSizeSpecIds?: (number | null)[];
  /** By set and binding. */
  bindings: Binding[];
  pushConstants: Block[];
  inputs: Variable[];
  outputs: Variable[];
  /** Those of its module, by id. */
  specializationConstants: SpecializationConstant[];
  /** What the device addresses in the types above point to. Such types may form cycles, so they stand apart. */
  addressedTypes: DataType[];
  /** For a function of a Metal library. */
  metal?: MetalFunction;
}
