// Image instructions. Before GFX10 the descriptor's type and the `da` bit decide how many address registers are read.

import { LANES } from "../../job/engine.ts";
import { gradientLod, isCube, quadLod } from "../../job/lod.ts";
import type { ImageView, Sampler } from "../../job/resources.ts";
import { gather, queryLod, SamplePoint, sample } from "../../job/sample.ts";
import { minify, type Texture } from "../../job/texture.ts";
import { isIntegerFormat } from "../../pipeline/formats.ts";
import { floatBits, halfBits, toFloat, toHalf } from "../../semantics/bits.ts";
import { extractSigned, trailingZeros } from "../../semantics/integer.ts";
import { Feature, Generation } from "../isa/chip.ts";
import { DIMENSION_AXES, Dimension, type ImageVariant, imageAddressWords, imageVariant } from "../isa/image-variant.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { traitsOf } from "../isa/table.ts";
import { Atomic, isAtomic } from "./atomics.ts";
import type { Action, Step } from "./step.ts";
import type { Wave } from "./wave.ts";

/** Face coordinates run from 1 to 2, and the third is the face plus eight for each cube before it. */
const CUBE_STRIDE = 8;
/** Stands in for the hardware's fixed-point coordinates, which absorb the rounding of a half-texel correction. */
const ROUNDING_SLACK = 2 ** -22;

const LAYERED_DIMENSIONS = [Dimension.Cube, Dimension.D1Array, Dimension.D2Array, Dimension.D2MultisampledArray];

const texel = new Int32Array(8);
const point = new SamplePoint();
const gradients = new Float64Array(6);
/** For all lanes, since a quad takes differences from lanes that are off too. */
const s = new Float32Array(LANES);
const t = new Float32Array(LANES);
const r = new Float32Array(LANES);
const layers = new Float32Array(LANES);
const quadLods = new Float64Array(LANES / 4);

type ImageAction = (wave: Wave, step: Step, texture: Texture) => void;

export function imageAction(inst: Instruction): Action {
  const variant = imageVariant(inst.mnemonic);
  const atomic = isAtomic(traitsOf(inst.mnemonic)) ? new Atomic(inst) : undefined;
  let run: ImageAction = (wave, step, texture) => accessTexels(wave, step, texture, variant, atomic);
  if (inst.mnemonic === M.image_get_resinfo) run = querySize;
  else if (inst.src2 !== Reg.None) run = (wave, step, texture) => sampleLanes(wave, step, texture, variant);
  return (wave, step) => {
    if (wave.laneCount === 0) return;
    const texture = wave.around.descriptors.texture(wave, inst.src1);
    if (texture && wave.around.chip.features & Feature.ImageDimension) checkDimension(wave, inst, texture.view);
    if (texture) run(wave, step, texture);
    else for (let i = 0; i < wave.laneCount; i++) for (const code of step.writes) wave.row(code)[wave.lanes[i]] = 0;
  };
}

function axesOf({ type }: ImageView): number {
  return type === "3d" ? 3 : type === "1d" || type === "1dArray" ? 1 : 2;
}

function checkDimension(wave: Wave, { mnemonic, format, src2 }: Instruction, view: ImageView): void {
  const fitsCube = src2 === Reg.None || isCube(view) === (format === Dimension.Cube);
  const fits =
    DIMENSION_AXES[format] === axesOf(view) && view.samples > 1 === format >= Dimension.D2Multisampled && fitsCube;
  if (!fits && mnemonic !== M.image_get_resinfo)
    wave.stop("descriptor", `uses a ${view.type} image with another dimension`);
}

function hasLayer(wave: Wave, view: ImageView, { inst }: Step): boolean {
  if (wave.around.chip.features & Feature.ImageDimension) return LAYERED_DIMENSIONS.includes(inst.format);
  return isCube(view) || (view.type !== "3d" && (inst.modifiers & Modifier.Da) !== 0);
}

/** The lanes of each value in the address. Under `a16`, the bias and the last `halves` of them are 16-bit. */
function readAddress(wave: Wave, step: Step, values: number, halves: number, biasAt = -1): Int32Array[] {
  const { src0, src2, addresses, modifiers } = step.inst;
  const firstHalf = modifiers & Modifier.A16 ? values - halves : values;
  return Array.from({ length: values }, (_, n) => {
    const word = n < firstHalf ? n : firstHalf + ((n - firstHalf) >> 1);
    const code = addresses && word > 0 ? addresses[word - 1] : src0 + word;
    wave.checkLateAccess(step, code, false);
    wave.checkWritten(code);
    if (n < firstHalf && !(n === biasAt && modifiers & Modifier.A16)) return wave.row(code);
    const fields = wave.row(code).map((bits) => (n < firstHalf ? bits : bits >>> (16 * (n - firstHalf))) & 0xffff);
    return src2 === Reg.None ? fields : fields.map((field) => floatBits(toHalf(field)));
  });
}

/** Packs the components in `mask` into the result registers. Any one left over is for `tfe`: all is resident. */
function deliver(wave: Wave, { inst, writes }: Step, view: ImageView, lane: number, mask: number): void {
  for (let word = 0; word < writes.length; word++) wave.row(writes[word])[lane] = 0;
  for (let component = 0, n = 0; component < 4; component++) {
    if (!((mask >> component) & 1)) continue;
    const bits = texel[component];
    if (!(inst.modifiers & Modifier.D16)) wave.row(writes[n])[lane] = bits;
    else
      wave.row(writes[n >> 1])[lane] |=
        (isIntegerFormat(view.format) ? bits & 0xffff : halfBits(toFloat(bits))) << (16 * n);
    n++;
  }
}

function storedComponent(
  wave: Wave,
  { src3, modifiers }: Instruction,
  { format }: ImageView,
  n: number,
  lane: number,
): number {
  if (!(modifiers & Modifier.D16)) return wave.row(src3 + n)[lane];
  const field = (wave.row(src3 + (n >> 1))[lane] >>> (16 * n)) & 0xffff;
  if (!isIntegerFormat(format)) return floatBits(toHalf(field));
  return format.kind === "sint" ? extractSigned(field, 0, 16) : field;
}

function querySize(wave: Wave, step: Step, { view }: Texture): void {
  for (let i = 0; i < wave.laneCount; i++) {
    const level = wave.row(step.inst.src0)[wave.lanes[i]];
    texel[0] = minify(view.width, level);
    texel[1] = view.type === "1dArray" ? view.layers : minify(view.height, level);
    texel[2] = view.type === "3d" ? minify(view.depth, level) : view.layers;
    texel[3] = view.levels;
    if (level >>> 0 >= view.levels) texel.fill(0, 0, 3);
    deliver(wave, step, view, wave.lanes[i], step.inst.mask);
  }
}

function accessTexels(wave: Wave, step: Step, texture: Texture, variant: ImageVariant, atomic?: Atomic): void {
  const { mask } = step.inst;
  const { view } = texture;
  const axes = axesOf(view);
  const coordinates = axes + +hasLayer(wave, view, step);
  const isMultisampled = view.samples > 1;
  const values = coordinates + +(isMultisampled || variant.level);
  const address = readAddress(wave, step, values, values);
  if (atomic && atomic.bytes !== view.format.bytes) {
    wave.stop("descriptor", `uses a ${atomic.bytes}-byte atomic on texels of ${view.format.bytes} bytes`);
  }
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const x = address[0][lane];
    const y = axes > 1 ? address[1][lane] : 0;
    const z = axes === 3 || coordinates > axes ? address[coordinates - 1][lane] : 0;
    const last = isMultisampled || variant.level ? address[coordinates][lane] : 0;
    const level = isMultisampled ? 0 : last;
    const sampleIndex = isMultisampled ? last : 0;
    if (atomic) {
      const offset = texture.offsetOf(x, y, z, level, sampleIndex);
      atomic.run(wave, lane, offset < 0 ? undefined : texture.region.view, offset);
    } else if (step.traits & Trait.Stores) {
      for (let component = 0, word = 0; component < 4; component++) {
        texel[component] = (mask >> component) & 1 ? storedComponent(wave, step.inst, view, word++, lane) : 0;
      }
      texture.write(x, y, z, level, sampleIndex, texel);
    } else {
      texture.read(x, y, z, level, sampleIndex, texel);
      deliver(wave, step, view, lane, mask);
    }
  }
}

function loadCoordinates(wave: Wave, view: ImageView, rows: Float32Array[], isLayered: boolean): void {
  const axes = axesOf(view);
  s.set(rows[0]);
  if (axes > 1) t.set(rows[1]);
  if (axes > 2) r.set(rows[2]);
  if (!isLayered) layers.fill(0);
  for (let lane = 0; isLayered && lane < LANES; lane++) {
    // The hardware truncates a layer; rounding it is the shader's job.
    const given = Math.floor(rows[axes][lane]);
    const layer = Math.max(given, 0);
    layers[lane] = isCube(view) ? Math.floor(layer / CUBE_STRIDE) : layer;
    if (!isCube(view)) continue;
    s[lane] -= 1;
    t[lane] -= 1;
    // GFX6 loses the face where it clamps the layer.
    r[lane] = (wave.around.chip.generation === Generation.Gfx6 ? layer : given) & (CUBE_STRIDE - 1);
  }
}

function sampleLanes(wave: Wave, step: Step, texture: Texture, variant: ImageVariant): void {
  const { inst } = step;
  const { view } = texture;
  const stored = wave.around.descriptors.sampler(wave, inst.src2);
  const sampler = inst.modifiers & Modifier.Unorm ? { ...stored, unnormalized: true } : stored;
  const axes = axesOf(view);
  const coordinateCount = axes + +hasLayer(wave, view, step);
  if (variant.gradients && inst.modifiers & Modifier.A16) wave.stop("unsupported", "has gradients in a 16-bit address");
  const biasAt = +variant.offset;
  const referenceAt = biasAt + +variant.bias;
  const gradientsAt = referenceAt + +variant.compare;
  const coordinatesAt = gradientsAt + (variant.gradients ? 2 * axes : 0);
  const levelAt = coordinatesAt + coordinateCount;
  const values = imageAddressWords(variant, coordinateCount, axes);
  const address = readAddress(wave, step, values, values - coordinatesAt, variant.bias ? biasAt : -1);
  const floats = address.map(({ buffer, byteOffset }) => new Float32Array(buffer, byteOffset, LANES));
  loadCoordinates(wave, view, floats.slice(coordinatesAt), coordinateCount > axes);
  const isImplicit = !variant.level && !variant.levelZero && !variant.gradients;
  for (let quad = 0; quad < quadLods.length; quad++) {
    quadLods[quad] = isImplicit && !sampler.unnormalized ? quadLod(view, s, t, r, 4 * quad) : 0;
  }

  point.compares = variant.compare;
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const offsets = variant.offset ? address[0][lane] : 0;
    point.offsetX = extractSigned(offsets, 0, 6);
    point.offsetY = extractSigned(offsets, 8, 6);
    point.offsetZ = extractSigned(offsets, 16, 6);
    point.s = s[lane];
    point.t = t[lane];
    point.r = r[lane];
    point.layer = layers[lane];
    point.reference = variant.compare ? floats[referenceAt][lane] : 0;
    point.minLod = variant.levelClamp ? floats[levelAt][lane] : Number.NEGATIVE_INFINITY;
    point.lod = variant.level ? floats[levelAt][lane] : quadLods[lane >> 2];
    if (variant.gradients) point.lod = explicitLod(view, floats.slice(gradientsAt), lane);
    if (variant.bias) point.lod += floats[biasAt][lane];
    if (inst.mnemonic === M.image_get_lod) queryLod(view, sampler, point.lod, texel.fill(0));
    else if (variant.gather) gatherTexels(wave, texture, sampler, trailingZeros(inst.mask));
    else sample(texture, sampler, point, texel);
    deliver(wave, step, view, lane, variant.gather ? 15 : inst.mask);
  }
}

function explicitLod(view: ImageView, rows: Float32Array[], lane: number): number {
  const axes = axesOf(view);
  for (let axis = 0; axis < axes; axis++) {
    gradients[axis] = rows[axis][lane];
    gradients[3 + axis] = rows[axes + axis][lane];
  }
  return gradientLod(view, gradients);
}

function gatherTexels(wave: Wave, texture: Texture, sampler: Sampler, component: number): void {
  const { view } = texture;
  // Before GFX9 an integer format forces nearest filtering, which leaves the footprint half a texel off.
  if (isIntegerFormat(view.format) && wave.around.chip.generation === Generation.Gfx6) {
    point.s += sampler.unnormalized ? 0.5 : 0.5 / view.width + ROUNDING_SLACK;
    point.t += sampler.unnormalized ? 0.5 : 0.5 / view.height + ROUNDING_SLACK;
  }
  gather(texture, sampler, point, component, texel);
}
