/** What a job may ask for. docs/limits.md lists these. */
export const JOB_LIMITS = {
  bufferBytes: 2 ** 26,
  /** Of all buffers and images together. */
  totalBytes: 2 ** 28,
  pushConstantBytes: 4096,
  /** Buffers, images, samplers or draws. */
  entries: 2 ** 16,
  sets: 32,
  bindings: 2 ** 16,
  elements: 2 ** 16,
  imageSize: 16384,
  /** Layers, or the depth of a 3D image. */
  imageLayers: 2048,
  groupsPerAxis: 65535,
  groups: 2 ** 22,
  /** In one draw, over all instances. */
  vertices: 2 ** 24,
  vertexBindings: 32,
  vertexStride: 2048,
  locations: 64,
  partsDepth: 8,
} as const;

export const DEFAULT_STEP_LIMIT = 10_000_000;
