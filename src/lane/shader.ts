import { type Place, ShaderError } from "../base/errors.ts";
import type { Code, Value } from "../ir/code.ts";
import type { DescriptorBinding, Stage } from "../pipeline/state.ts";
import type { Module } from "../spirv/module.ts";
import type { LaneBuilder } from "./builder.ts";

/** What a machine's sine and cosine take. */
export enum Angles {
  Any,
  /** From -pi to pi. */
  Reduced,
  /** From 0 to 1. */
  Turns,
}

/** What a machine can do in one step. Lowering expands the rest from simpler operations. */
export interface Capabilities {
  subgroupSize: number;
  integerDivide: boolean;
  floatDivide: boolean;
  /** Sums, shifts and comparisons of Pairs, and the high word of a product. */
  wideIntegers: boolean;
  /** All atomics take Pairs, not only CompareExchange. */
  wideAtomics: boolean;
  /** An access adds its fixed offset modulo 2 ** 32 before any check, so the run-time part may be negative. */
  wrapsOffsets: boolean;
  fusedMultiplyAdd: boolean;
  /** FLdexp, FSignificand and FExponent. Without them, denormals count as zero there. */
  exponents: boolean;
  angles: Angles;
  /** Sampling takes a cube's direction as it is, and a word for each axis of an offset. See `ImageAction`. */
  plainAddresses: boolean;
  /** Floor, ceiling, truncation and rounding of doubles. */
  roundDoubles: boolean;
  /** Reciprocals and roots of doubles to full precision, rather than as estimates. */
  preciseDoubleRoots: boolean;
  /** Reciprocals, roots, powers and logarithms of floats can keep denormals. */
  denormalTranscendentals: boolean;
  /** A gather from an integer image picks the same texels as one from a float image. */
  integerGather: boolean;
  /** Multisampled images hold each sample in its own place, with no SampleMap to consult. */
  plainSamples: boolean;
  /** Scans of Words. Without them, a loop visits each lane. */
  scans: boolean;
  /** Those scans also take clusters that are smaller than the subgroup. Without that, small ones use XorSwizzle. */
  clusters: boolean;
  /** XorSwizzle takes the masks below this. */
  swizzleReach: number;
  /** Without Shuffle, a loop visits each lane. */
  shuffles: boolean;
  /** A FlatInput may name a vertex, and the barycentrics may be read as they are. */
  perVertexInputs: boolean;
  /** Arms of up to this many operations run unconditionally, which costs less than a branch. */
  speculatedOperations: number;
  /** A push constant at a fixed offset takes no load, so such an arm may read it. */
  pushConstantOperands: boolean;
  /** The operations that unrolling a loop may add, where nothing else speaks for it. */
  unrollingGrowth: number;
  /** The cause to give for refusing a feature, where that is more than a lack of hardware in all such machines. */
  explainLack?(feature: string): string | undefined;
}

/** For running Lane IR as it stands. */
export const REFERENCE_CAPABILITIES: Capabilities = {
  subgroupSize: 64,
  integerDivide: true,
  floatDivide: true,
  wideIntegers: true,
  wideAtomics: true,
  wrapsOffsets: false,
  fusedMultiplyAdd: true,
  exponents: true,
  angles: Angles.Any,
  plainAddresses: false,
  roundDoubles: true,
  preciseDoubleRoots: true,
  denormalTranscendentals: true,
  integerGather: true,
  plainSamples: true,
  scans: false,
  clusters: false,
  swizzleReach: 0,
  shuffles: true,
  perVertexInputs: true,
  speculatedOperations: 8,
  pushConstantOperands: false,
  unrollingGrowth: 0,
};

/** A descriptor binding, as one variable of the shader sees it. Variables may share a binding. */
export interface Resource extends DescriptorBinding {
  /** 0 for an array of unknown length. */
  count: number;
  /** Word offset of the variable in the module. */
  origin: number;
  written: boolean;
  /** Of a uniform block, if lowering was asked to size them. */
  bytes?: number;
}

/** A location of a vertex shader's inputs or of a fragment shader's outputs. */
export interface LocationType {
  location: number;
  kind: "float" | "sint" | "uint";
  /** 32-bit words, from component 0 up to the last that is declared. */
  words: number;
  /** Whether those words are halves of 64-bit components. */
  wide: boolean;
}

export interface FloatMode {
  /** With neither this nor the next, a machine may do as it likes. */
  keepDenormals32: boolean;
  flushDenormals32: boolean;
  /** For doubles and half floats. */
  flushDenormals64: boolean;
  towardZero32: boolean;
  towardZero64: boolean;
}

/** What an entry point declares around its code. */
export interface ShaderInterface {
  stage: Stage;
  entry: string;
  /** Of the entry point's declaration. */
  origin: number;
  /** Indexed by the immediate of a Handle. Some may have lost their last use to dead-code removal. */
  resources: Resource[];
  pushConstantBytes: number;
  sharedBytes: number;
  /** For each invocation. */
  scratchBytes: number;
  /** The words of Space.Table. */
  table: number[];
  workgroupSize: [number, number, number];
  attributes: LocationType[];
  colors: LocationType[];
  /** Whether location 1 is the second blend source of target 0. */
  dualSource: boolean;
  floatMode: FloatMode;
  earlyFragmentTests: boolean;
  /** Whether helper lanes must take part in subgroup operations. */
  helpersVote: boolean;
  readsViewIndex: boolean;
  perSample: boolean;
  dependsOnSampleCount: boolean;
  dependsOnPrimitives: boolean;
  module: Module;
  /** The place in the source module of an instruction's origin. */
  locate(origin: number): Place;
}

/** A refusal that concerns the entry point as a whole. `cause` follows its name in the sentence. */
export function entryPointError(shader: ShaderInterface, code: string, cause: string, hint?: string): ShaderError {
  const message = `the ${shader.stage} shader ${JSON.stringify(shader.entry)} ${cause}`;
  return new ShaderError({ code, message, hint, at: shader.locate(shader.origin) });
}

/** Lets a back end spell out its vertex fetch and its exports in Lane IR, where they are optimized with the rest. */
export interface MachineInterface {
  /** `word` is location * 4 + component. The shader's attributes are all declared by now. */
  readAttribute(b: LaneBuilder, shader: ShaderInterface, word: number): Value;
  /** The bits of a fragment shader's input word, where the stage before it always gives the same. */
  fixedVarying?(word: number): number | undefined;
  /** The input word to read in place of this one, where the stage before gives both the same value. */
  equalVarying?(word: number): number | undefined;
  /** Gets the words that the shader wrote, by slot * 4 + component. */
  writeOutputs(b: LaneBuilder, shader: ShaderInterface, words: ReadonlyMap<number, Value>): void;
}

/** One entry point in Lane IR. */
export interface LaneShader extends ShaderInterface {
  code: Code;
  /** The live instructions, in the order they run. Constants are not among them. */
  order: Value[];
  /** Label numbers are below this. */
  labelCount: number;
}
