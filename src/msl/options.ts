import type { Specialization, Stage } from "../pipeline/state.ts";
import type { ImplicitBuffer } from "./program.ts";

export const MSL_VERSIONS = ["2.0", "2.1", "2.2", "2.3", "2.4", "3.0", "3.1", "3.2"] as const;
export const BINDING_SCHEMES = ["automatic", "decoration", "table", "sdl"] as const;

/** A row of the caller's table. An array takes `count` indices from each one given. */
export interface MslBinding {
  /** By default, every stage. */
  stage?: Stage;
  set: number;
  binding: number;
  /** Gives a run-time array its length. */
  count?: number;
  buffer?: number;
  texture?: number;
  sampler?: number;
  /** For a dynamic buffer in an argument buffer: its place in the `dynamicOffsets` buffer. */
  dynamicOffset?: number;
}

export interface MslOptions {
  /** `2.3` by default. */
  version?: (typeof MSL_VERSIONS)[number];
  /** `macos` by default. */
  platform?: "macos" | "ios";
  /** Writes `#line` directives where the module has lines. */
  lineDirectives?: boolean;

  /** `automatic` by default, or `table` if there is one. */
  bindings?: (typeof BINDING_SCHEMES)[number];
  table?: MslBinding[];
  /** Sets that take the indices which the scheme leaves free, such as the set of the guards' buffers. */
  automaticSets?: number[];
  /** The `[[buffer]]` of the push constants; by default the first that is free. */
  pushConstantBuffer?: number;
  /** By default 30 for swizzles, 25 for buffer sizes, 24 for the view mask, 23 for dynamic offsets and 19 for the draw index. */
  implicitBuffers?: Partial<Record<ImplicitBuffer, number>>;
  /** The length of each run-time array of descriptors that the table gives no count. */
  runtimeArrayLength?: number;
  /** Makes each set one struct. */
  argumentBuffers?: boolean;
  /** 1 by default. On iOS, writable textures in an argument buffer need tier 2. */
  argumentBuffersTier?: 1 | 2;
  /** The `[[buffer]]` of each set's argument buffer, by set; by default the set's number. */
  argumentBufferIndices?: number[];
  /** Sets that stay separate arguments. */
  discreteSets?: number[];
  /** Gives the table's other rows members too, so that a set has one layout in all shaders. */
  padArgumentBuffers?: boolean;
  /** Keeps the members that the entry point does not use. */
  forceActiveArgumentBuffers?: boolean;

  /** True by default from MSL 2.1. If false, a 2D texture stands in for a texel buffer. */
  nativeTextureBuffers?: boolean;
  /** The width of that texture; 4096 by default. */
  texelBufferWidth?: number;
  /** The default row alignment of atomic images, in bytes; 4 by default. */
  linearTextureAlignment?: number;
  /** The function constant that overrides it; 65535 by default. */
  linearTextureAlignmentConstant?: number;
  /** True by default. False is for a module whose image atomics are guarded already. */
  guardImageAtomics?: boolean;
  texture1DAs2D?: boolean;
  /** Applies the swizzles of the `swizzles` buffer to sampled textures. */
  swizzleTextureSamples?: boolean;
  /** Makes each invocation a subgroup of its own. */
  emulateSubgroups?: boolean;
  /** On iOS, subgroups are SIMD-groups instead of quads. */
  iosSimdgroupFunctions?: boolean;
  iosBaseVertexInstance?: boolean;

  flipVertexY?: boolean;
  /** Maps clip-space depth from [-w, w] to [0, w]. */
  fixClipSpace?: boolean;
  /** If true, the point size is always written, as 1 unless the shader sets it. If false, it never is. */
  pointSize?: boolean;
  /** Vulkan formats by location, so that an attribute is declared with its format's signedness. */
  vertexFormats?: Record<number, string>;

  /** A bit for each colour output to keep; all by default. */
  fragmentOutputMask?: number;
  /** If false, the depth output is dropped. */
  fragmentDepth?: boolean;
  /** If false, the stencil reference output is dropped. */
  fragmentStencilRef?: boolean;

  /** Draws the views as instances. The `viewMask` buffer holds the first view and the number of views. */
  multiview?: boolean;
  /** True by default. If false, each view is a draw of its own. */
  multiviewLayered?: boolean;
  /** `ViewIndex` is `deviceIndex`. */
  viewIndexFromDeviceIndex?: boolean;
  deviceIndex?: number;

  /** Values that are fixed now, in place of function constants. */
  specialization?: Specialization;
}

/** As major * 10000 + minor * 100. */
export function versionNumber({ version = "2.3" }: MslOptions): number {
  return Number(version[0]) * 10000 + Number(version[2]) * 100;
}
