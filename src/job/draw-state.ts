// The fixed-function state of a draw, with every default filled in.
import type { Comparison } from "./resources.ts";
import type { Texture } from "./texture.ts";

// These lists are in the order of Vulkan's enumerations.
export const TOPOLOGIES = [
  "pointList",
  "lineList",
  "lineStrip",
  "triangleList",
  "triangleStrip",
  "triangleFan",
] as const;
export const POLYGON_MODES = ["fill", "line", "point"] as const;
export const CULL_MODES = ["none", "front", "back"] as const;
export const FRONT_FACES = ["counterClockwise", "clockwise"] as const;
export const BLEND_OPERATIONS = ["add", "subtract", "reverseSubtract", "min", "max"] as const;
export const BLEND_FACTORS = [
  "zero",
  "one",
  "srcColor",
  "oneMinusSrcColor",
  "dstColor",
  "oneMinusDstColor",
  "srcAlpha",
  "oneMinusSrcAlpha",
  "dstAlpha",
  "oneMinusDstAlpha",
  "constantColor",
  "oneMinusConstantColor",
  "constantAlpha",
  "oneMinusConstantAlpha",
  "srcAlphaSaturate",
] as const;

export type Topology = (typeof TOPOLOGIES)[number];
export type PolygonMode = (typeof POLYGON_MODES)[number];
export type CullMode = (typeof CULL_MODES)[number];
export type FrontFace = (typeof FRONT_FACES)[number];
export type BlendFactor = (typeof BLEND_FACTORS)[number];

export interface BlendEquation {
  src: BlendFactor;
  dst: BlendFactor;
  op: (typeof BLEND_OPERATIONS)[number];
}

export interface ColorTarget {
  texture: Texture;
  blend?: { color: BlendEquation; alpha: BlendEquation };
  /** A bit for each of red to alpha. */
  writeMask: number;
}

export interface DepthTarget {
  texture: Texture;
  compare: Comparison;
  write: boolean;
  /** Whether depths are clamped to the viewport's range, and not clipped. */
  clamp: boolean;
  bias?: DepthBias;
}

/** As in Vulkan. It moves triangles only, in any polygon mode. */
export interface DepthBias {
  constant: number;
  slope: number;
  clamp: number;
}

export interface Viewport {
  x: number;
  y: number;
  width: number;
  /** Negative to flip the picture. */
  height: number;
  minDepth: number;
  maxDepth: number;
}

export interface DrawState {
  /** Shows the index buffer's memory. Absent if vertices are simply counted. */
  indices?: Uint16Array | Uint32Array;
  count: number;
  baseVertex: number;
  instances: number;
  baseInstance: number;
  topology: Topology;
  /** Whether an index of all ones starts a new strip or fan. */
  primitiveRestart: boolean;
  polygonMode: PolygonMode;
  viewport: Viewport;
  cull: CullMode;
  frontFace: FrontFace;
  /** The size of every target. */
  width: number;
  height: number;
  colors: (ColorTarget | undefined)[];
  blendConstants: number[];
  depth?: DepthTarget;
}
