// What descriptors describe, as plain records. A simulator rebuilds them from its hardware's descriptor words.
import type { Format } from "../pipeline/formats.ts";

export interface BufferView {
  address: number;
  size: number;
  /** Of a texel buffer. */
  format?: Format;
}

export const IMAGE_TYPES = ["1d", "2d", "3d", "cube", "1dArray", "2dArray", "cubeArray"] as const;
export type ImageType = (typeof IMAGE_TYPES)[number];

/** Where a component that the shader sees comes from. */
export enum Swizzle {
  Red,
  Green,
  Blue,
  Alpha,
  Zero,
  One,
}
export const IDENTITY_SWIZZLE: readonly Swizzle[] = [Swizzle.Red, Swizzle.Green, Swizzle.Blue, Swizzle.Alpha];

/** Texels lie without padding: by level, then layer or slice, row, column and sample. */
export interface ImageView {
  /** On a 256-byte boundary. */
  address: number;
  type: ImageType;
  format: Format;
  /** Four entries. A write goes through it backwards. */
  swizzle: readonly Swizzle[];
  width: number;
  height: number;
  /** 1 unless the type is `3d`. */
  depth: number;
  levels: number;
  /** Six for each cube. */
  layers: number;
  samples: number;
}

export const FILTERS = ["nearest", "linear"] as const;
export type Filter = (typeof FILTERS)[number];

export const WRAPS = ["repeat", "mirroredRepeat", "clampToEdge", "clampToBorder", "mirrorClampToEdge"] as const;
export type Wrap = (typeof WRAPS)[number];

/** In the order of Vulkan and of AMD hardware: bits 0, 1 and 2 of an index pass less, equal and greater. */
export const COMPARISONS = [
  "never",
  "less",
  "equal",
  "lessOrEqual",
  "greater",
  "notEqual",
  "greaterOrEqual",
  "always",
] as const;
export type Comparison = (typeof COMPARISONS)[number];

export const BORDERS = ["transparentBlack", "opaqueBlack", "opaqueWhite"] as const;
export type Border = (typeof BORDERS)[number];

export interface Sampler {
  magFilter: Filter;
  minFilter: Filter;
  mipFilter: Filter;
  /** For u, v and w. */
  wrap: readonly Wrap[];
  lodBias: number;
  minLod: number;
  maxLod: number;
  /** Used by the instructions that give a reference value. */
  compare: Comparison;
  border: Border;
  unnormalized: boolean;
}

/** What one descriptor holds. A combined image sampler has both of those. */
export interface Resource {
  buffer?: BufferView;
  image?: ImageView;
  sampler?: Sampler;
}

export interface BoundResources {
  set: number;
  binding: number;
  /** By place in the descriptor array. A gap is a null descriptor. */
  elements: (Resource | undefined)[];
}

export function compare(comparison: Comparison, a: number, b: number): boolean {
  switch (comparison) {
    case "never":
      return false;
    case "less":
      return a < b;
    case "equal":
      return a === b;
    case "lessOrEqual":
      return a <= b;
    case "greater":
      return a > b;
    case "notEqual":
      return a !== b;
    case "greaterOrEqual":
      return a >= b;
    case "always":
      return true;
  }
}

export function describeResource({ buffer, image, sampler }: Resource): string {
  if (buffer) return buffer.format ? "a buffer with a format" : "a buffer";
  if (image) return sampler ? "an image with a sampler" : "an image";
  return "a sampler";
}

/** A texel buffer as an image. An empty one has no level, since a level is never less than one texel wide. */
export function rowOfTexels({ address, size }: BufferView, format: Format): ImageView {
  const width = Math.floor(size / format.bytes);
  return {
    address,
    type: "1d",
    format,
    swizzle: IDENTITY_SWIZZLE,
    width,
    height: 1,
    depth: 1,
    levels: +(width > 0),
    layers: 1,
    samples: 1,
  };
}
