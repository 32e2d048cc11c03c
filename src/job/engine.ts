// The line between a job and whatever runs its shaders. Texels and sampling are in texel.ts, texture.ts and sample.ts.

import type { VertexInput } from "../pipeline/state.ts";
import type { Memory } from "./memory.ts";
import type { BoundResources, BufferView, Resource } from "./resources.ts";
import type { StepBudget } from "./steps.ts";

/** Lanes in a batch. Arrays that hold several values for each lane are indexed by `value * LANES + lane`. */
export const LANES = 64;
export const MAX_COLOR_TARGETS = 8;

/** All that shaders can reach. */
export interface Environment {
  /** Holds the job's buffers and images. An engine allocates its own tables, code and scratch space here too. */
  memory: Memory;
  bindings: BoundResources[];
  /** A whole number of words. Those past the end read as zero. */
  pushConstants: Uint8Array;
  steps: StepBudget;
}

export interface DrawEnvironment extends Environment {
  vertexInput: VertexInput;
  /** By binding number. */
  vertexBuffers: Map<number, BufferView>;
}

/** The elements of a binding; none if the job lacks it. */
export function resourcesAt(environment: Environment, set: number, binding: number): (Resource | undefined)[] {
  return environment.bindings.find((bound) => bound.set === set && bound.binding === binding)?.elements ?? [];
}

export interface ComputeEngine {
  dispatch(groups: readonly [number, number, number]): void;
}

/** Vertices of one instance. */
export interface VertexBatch {
  /** 1 to 64. */
  count: number;
  /** Without `baseVertex`: values from the index buffer, or counted from 0. */
  vertexIds: Int32Array;
  /** Without `baseInstance`. */
  instanceId: number;
  baseVertex: number;
  baseInstance: number;
}

export interface ShadedVertex<Outputs> {
  /** x, y, z and w in clip space. */
  position: readonly number[];
  clipDistances: readonly number[];
  cullDistances: readonly number[];
  /** Absent if the shader writes none. */
  pointSize?: number;
  /** Whatever the engine needs to interpolate the fragment shader's inputs. */
  outputs: Outputs;
}

/**
 * Quads of one primitive; a point or a line repeats its first vertex. Lanes `4q` to `4q + 3` are the top left, top right, bottom left and bottom right of quad `q`.
 * An input is `P0 + I * (P1 - P0) + J * (P2 - P0)`. There is one sample in each pixel, at its centre.
 */
export interface QuadBatch<Outputs> {
  /** 1 to 16. */
  quadCount: number;
  /** The outputs P0, P1 and P2 of the unclipped triangle, the provoking vertex first. */
  vertices: readonly Outputs[];
  frontFacing: boolean;
  primitiveId: number;
  /** 1 for a real fragment and 0 for a helper. Every quad has a real one. */
  covered: Uint8Array;
  perspectiveI: Float32Array;
  perspectiveJ: Float32Array;
  linearI: Float32Array;
  linearJ: Float32Array;
  /** The pixel's centre, and its depth. */
  x: Float32Array;
  y: Float32Array;
  z: Float32Array;
  /** The clip-space w. `FragCoord.w` is its reciprocal. */
  w: Float32Array;
}

/** What an engine fills in for a batch of quads. */
export interface FragmentResults {
  /** Comes as a copy of `covered`. Clear the lanes that were discarded. */
  alive: Uint8Array;
  /** For each target, red to alpha as the bits of 32-bit floats, or of integers for an integer format. */
  colors: Int32Array[];
  /** Four bits for each target, set for the components that were written. Comes as 0. */
  colorMask: number;
  /** Comes as a copy of `z`. */
  depth: Float32Array;
  /** Comes as all ones. */
  sampleMask: Int32Array;
}

/** A vertex and a fragment shader, ready to run. The batches and results are reused between calls. */
export interface DrawEngine<Outputs> {
  /** These decide whether the depth test can, or must, come before the fragment shader. */
  readonly fragment: { earlyFragmentTests: boolean; writesDepth: boolean; writesMemory: boolean };
  shadeVertices(batch: VertexBatch): ShadedVertex<Outputs>[];
  shadeQuads(batch: QuadBatch<Outputs>, results: FragmentResults): void;
}
