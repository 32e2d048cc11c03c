// Filtering as Vulkan defines it, in exact arithmetic where hardware has a few fraction bits. Cubes are seamless.
import { isIntegerFormat } from "../pipeline/formats.ts";
import { floatBits, roundEven, toFloat } from "../semantics/bits.ts";
import { cubeFace, cubeMajor, cubeS, cubeT } from "../semantics/cube.ts";
import { clamp, saturate } from "../semantics/float.ts";
import { cubeDirection, isCube } from "./lod.ts";
import { compare, type ImageView, type Sampler, type Wrap } from "./resources.ts";
import { oneBits } from "./texel.ts";
import { minify, type Texture } from "./texture.ts";

/** Where to sample. Fill one in and reuse it; fields that the image's type lacks are ignored. */
export class SamplePoint {
  /** For a cube, `s` and `t` are coordinates on the face, from 0 to 1, and `r` is the face. */
  s = 0;
  t = 0;
  r = 0;
  /** Not yet rounded or clamped. It counts cubes in a cube array. */
  layer = 0;
  /** Explicit, or from lod.ts plus the shader's bias. The sampler's bias and clamps are still to come. */
  lod = 0;
  minLod = Number.NEGATIVE_INFINITY;
  offsetX = 0;
  offsetY = 0;
  offsetZ = 0;
  /** Whether each texel is compared with `reference` before it is filtered. */
  compares = false;
  reference = 0;
}

const BORDER = -1;
/** Which of the four texels in a footprint each component of a gather comes from, as x + 2y. */
const GATHER_ORDER = [2, 3, 1, 0];

const texel = new Int32Array(8);
const texelFloats = new Float32Array(texel.buffer);
const sum = new Float64Array(4);
const cornerSum = new Float64Array(4);
const direction = new Float64Array(3);

/** Writes four components to `out`, as texel.ts has them. The result of a comparison is the first. */
export function sample(texture: Texture, sampler: Sampler, at: SamplePoint, out: Int32Array): void {
  const { view } = texture;
  const lod = Math.max(Math.min(at.lod + sampler.lodBias, sampler.maxLod), sampler.minLod, at.minLod) || 0;
  const level = selectLevel(view, sampler, lod);
  if (isIntegerFormat(view.format)) {
    fetchNearest(texture, sampler, at, Math.round(level));
    for (let component = 0; component < 4; component++) out[component] = texel[component];
    return;
  }
  const linear = (lod <= 0 ? sampler.magFilter : sampler.minFilter) === "linear";
  const finer = Math.floor(level);
  for (let component = 0; component < 4; component++) sum[component] = 0;
  addLevel(texture, sampler, at, finer, linear, 1 - (level - finer));
  if (level > finer) addLevel(texture, sampler, at, finer + 1, linear, level - finer);
  for (let component = 0; component < 4; component++) out[component] = floatBits(sum[component]);
}

/** One component of each of the four texels that linear filtering of level `at.lod` would use. */
export function gather(texture: Texture, sampler: Sampler, at: SamplePoint, component: number, out: Int32Array): void {
  const { view } = texture;
  const level = clamp(Math.round(at.lod) || 0, 0, view.levels - 1);
  const x = Math.floor(toTexels(at.s, minify(view.width, level), sampler) - 0.5) + at.offsetX;
  const y = Math.floor(toTexels(at.t, minify(view.height, level), sampler) - 0.5) + at.offsetY;
  for (let index = 0; index < 4; index++) {
    const corner = GATHER_ORDER[index];
    fetch(texture, sampler, at, x + (corner & 1), y + (corner >> 1), layerOf(view, at), level);
    out[index] = texel[at.compares ? 0 : component];
  }
}

/** Writes two floats to `out`: the level that a sample at `lod` would read, and `lod` with the sampler's bias. */
export function queryLod(view: ImageView, sampler: Sampler, lod: number, out: Int32Array): void {
  const biased = lod + sampler.lodBias;
  out[0] = floatBits(selectLevel(view, sampler, clamp(biased, sampler.minLod, sampler.maxLod) || 0));
  out[1] = floatBits(biased);
}

function selectLevel(view: ImageView, sampler: Sampler, lod: number): number {
  const level = clamp(lod, 0, view.levels - 1);
  return sampler.mipFilter === "linear" ? level : Math.ceil(level + 0.5) - 1;
}

/** A coordinate in texels. NaN and infinities become finite, so that wrapping is defined. */
function toTexels(coordinate: number, size: number, sampler: Sampler): number {
  return clamp(sampler.unnormalized ? coordinate : coordinate * size, -(2 ** 30), 2 ** 30) || 0;
}

function layerOf(view: ImageView, at: SamplePoint): number {
  if (view.layers === 1) return 0;
  const layer = roundEven(at.layer) || 0;
  if (!isCube(view)) return clamp(layer, 0, view.layers - 1);
  return clamp(layer, 0, view.layers / 6 - 1) * 6 + clamp(at.r | 0, 0, 5);
}

function isOneDimensional(view: ImageView): boolean {
  return view.type === "1d" || view.type === "1dArray";
}

function fetchNearest(texture: Texture, sampler: Sampler, at: SamplePoint, level: number): void {
  const { view } = texture;
  const width = minify(view.width, level);
  let x = Math.floor(toTexels(at.s, width, sampler)) + at.offsetX;
  let y = Math.floor(toTexels(at.t, minify(view.height, level), sampler)) + at.offsetY;
  if (isCube(view)) {
    x = clamp(x, 0, width - 1);
    y = clamp(y, 0, width - 1);
  }
  const z =
    view.type === "3d"
      ? Math.floor(toTexels(at.r, minify(view.depth, level), sampler)) + at.offsetZ
      : layerOf(view, at);
  fetch(texture, sampler, at, x, y, z, level);
}

function addLevel(
  texture: Texture,
  sampler: Sampler,
  at: SamplePoint,
  level: number,
  linear: boolean,
  weight: number,
): void {
  if (!linear) {
    fetchNearest(texture, sampler, at, level);
    addTexel(sum, weight);
    return;
  }
  const { view } = texture;
  const u = toTexels(at.s, minify(view.width, level), sampler) - 0.5 + at.offsetX;
  const v = isOneDimensional(view) ? 0 : toTexels(at.t, minify(view.height, level), sampler) - 0.5 + at.offsetY;
  const is3d = view.type === "3d";
  const w = is3d ? toTexels(at.r, minify(view.depth, level), sampler) - 0.5 + at.offsetZ : layerOf(view, at);
  const x = Math.floor(u);
  const y = Math.floor(v);
  const z = Math.floor(w);
  for (let corner = 0; corner < (is3d ? 8 : 4); corner++) {
    const share =
      (corner & 1 ? u - x : 1 - (u - x)) * (corner & 2 ? v - y : 1 - (v - y)) * (corner & 4 ? w - z : 1 - (w - z));
    if (share === 0) continue;
    fetch(texture, sampler, at, x + (corner & 1), y + ((corner >> 1) & 1), z + (corner >> 2), level);
    addTexel(sum, share * weight);
  }
}

function addTexel(total: Float64Array, weight: number): void {
  for (let component = 0; component < 4; component++) total[component] += texelFloats[component] * weight;
}

/** Leaves a texel in `texel`, after wrapping and any comparison. */
function fetch(
  texture: Texture,
  sampler: Sampler,
  at: SamplePoint,
  x: number,
  y: number,
  z: number,
  level: number,
): void {
  const { view } = texture;
  const width = minify(view.width, level);
  if (isCube(view)) {
    const outsideX = x < 0 || x >= width;
    const outsideY = y < 0 || y >= width;
    if (outsideX && outsideY) {
      fetchCubeCorner(texture, sampler, at, x, y, z, level);
      return;
    }
    if (outsideX || outsideY) readAcrossEdge(texture, x, y, z, level);
    else texture.read(x, y, z, level, 0, texel);
  } else {
    const i = wrap(sampler.wrap[0], x, width);
    const j = isOneDimensional(view) ? 0 : wrap(sampler.wrap[1], y, minify(view.height, level));
    const k = view.type === "3d" ? wrap(sampler.wrap[2], z, minify(view.depth, level)) : z;
    if (i === BORDER || j === BORDER || k === BORDER) readBorder(texture, sampler);
    else texture.read(i, j, k, level, 0, texel);
  }
  if (!at.compares) return;
  const reference = view.format.kind === "unorm" ? saturate(at.reference) : at.reference;
  texelFloats[0] = Number(compare(sampler.compare, reference, toFloat(texel[0])));
}

function wrap(mode: Wrap, index: number, size: number): number {
  if (index >= 0 && index < size) return index;
  const mirrored = index < 0 ? -1 - index : index;
  switch (mode) {
    case "repeat":
      return index < 0 ? size - 1 - (mirrored % size) : index % size;
    case "mirroredRepeat":
      return Math.min(mirrored % (2 * size), 2 * size - 1 - (mirrored % (2 * size)));
    case "clampToEdge":
      return index < 0 ? 0 : size - 1;
    case "mirrorClampToEdge":
      return Math.min(mirrored, size - 1);
    case "clampToBorder":
      return BORDER;
  }
}

/** The border colour stands in for the channels that the format has. */
function readBorder(texture: Texture, sampler: Sampler): void {
  const { format } = texture.view;
  const one = oneBits(format);
  for (let component = 0; component < 4; component++) {
    const isSet = sampler.border === "opaqueWhite" || (sampler.border === "opaqueBlack" && component === 3);
    texel[component] = (format.components.includes(component) ? isSet : component === 3) ? one : 0;
  }
  texture.swizzle(texel);
}

/** Reads the texel of the neighbouring face that lies just past one edge of face `z`. */
function readAcrossEdge(texture: Texture, x: number, y: number, z: number, level: number): void {
  const size = minify(texture.view.width, level);
  cubeDirection(z % 6, (x + 0.5) / size, (y + 0.5) / size, direction);
  const dx = direction[0];
  const dy = direction[1];
  const dz = direction[2];
  const scale = 0.5 / Math.abs(cubeMajor(dx, dy, dz));
  const i = clamp(Math.floor((cubeS(dx, dy, dz) * scale + 0.5) * size), 0, size - 1);
  const j = clamp(Math.floor((cubeT(dx, dy, dz) * scale + 0.5) * size), 0, size - 1);
  texture.read(i, j, z - (z % 6) + cubeFace(dx, dy, dz), level, 0, texel);
}

/** No texel lies past a cube's corner. The mean of the three that meet there stands in for it. */
function fetchCubeCorner(
  texture: Texture,
  sampler: Sampler,
  at: SamplePoint,
  x: number,
  y: number,
  z: number,
  level: number,
): void {
  const last = minify(texture.view.width, level) - 1;
  cornerSum.fill(0);
  for (let face = 0; face < 3; face++) {
    fetch(texture, sampler, at, face === 0 ? x : clamp(x, 0, last), face === 1 ? y : clamp(y, 0, last), z, level);
    addTexel(cornerSum, 1 / 3);
  }
  if (!isIntegerFormat(texture.view.format)) texelFloats.set(cornerSum);
}
