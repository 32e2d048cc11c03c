// Image instructions. The descriptor's type and the `da` bit decide how many address registers are read.
import { LANES } from "../../job/engine.ts";
import { gradientLod, isCube, quadLod } from "../../job/lod.ts";
import type { ImageView, Sampler } from "../../job/resources.ts";
import { gather, queryLod, SamplePoint, sample } from "../../job/sample.ts";
import { minify, type Texture } from "../../job/texture.ts";
import { isIntegerFormat } from "../../pipeline/formats.ts";
import { extractSigned, trailingZeros } from "../../semantics/integer.ts";
import { type ImageVariant, imageAddressWords, imageVariant } from "../isa/image-variant.ts";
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
    if (texture) run(wave, step, texture);
    else for (let i = 0; i < wave.laneCount; i++) deliver(wave, step, wave.lanes[i], texel.fill(0), 15);
  };
}

function axesOf({ type }: ImageView): number {
  return type === "3d" ? 3 : type === "1d" || type === "1dArray" ? 1 : 2;
}

function hasLayer(view: ImageView, { inst }: Step): boolean {
  return isCube(view) || (view.type !== "3d" && (inst.modifiers & Modifier.Da) !== 0);
}

function checkAddress(wave: Wave, step: Step, words: number): void {
  for (let code = step.inst.src0 + 1; code < step.inst.src0 + words; code++) {
    wave.checkLateAccess(step, code, false);
    wave.checkWritten(code);
  }
}

/** Packs the components in `mask` into the result registers. Any one left over is for `tfe`: all is resident. */
function deliver(wave: Wave, { writes }: Step, lane: number, components: Int32Array, mask: number): void {
  let word = 0;
  for (let component = 0; component < 4 && word < writes.length; component++) {
    if ((mask >> component) & 1) wave.row(writes[word++])[lane] = components[component];
  }
  if (word < writes.length) wave.row(writes[word])[lane] = 0;
}

function querySize(wave: Wave, step: Step, { view }: Texture): void {
  for (let i = 0; i < wave.laneCount; i++) {
    const level = wave.row(step.inst.src0)[wave.lanes[i]];
    texel[0] = minify(view.width, level);
    texel[1] = view.type === "1dArray" ? view.layers : minify(view.height, level);
    texel[2] = view.type === "3d" ? minify(view.depth, level) : view.layers;
    texel[3] = view.levels;
    if (level >>> 0 >= view.levels) texel.fill(0, 0, 3);
    deliver(wave, step, wave.lanes[i], texel, step.inst.mask);
  }
}

function accessTexels(wave: Wave, step: Step, texture: Texture, variant: ImageVariant, atomic?: Atomic): void {
  const { src0, src3, mask } = step.inst;
  const { view } = texture;
  const axes = axesOf(view);
  const coordinates = axes + +hasLayer(view, step);
  const isMultisampled = view.samples > 1;
  checkAddress(wave, step, coordinates + +(isMultisampled || variant.level));
  if (atomic && atomic.bytes !== view.format.bytes) {
    wave.stop("descriptor", `uses a ${atomic.bytes}-byte atomic on texels of ${view.format.bytes} bytes`);
  }
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const x = wave.row(src0)[lane];
    const y = axes > 1 ? wave.row(src0 + 1)[lane] : 0;
    const z = axes === 3 || coordinates > axes ? wave.row(src0 + coordinates - 1)[lane] : 0;
    const last = isMultisampled || variant.level ? wave.row(src0 + coordinates)[lane] : 0;
    const level = isMultisampled ? 0 : last;
    const sampleIndex = isMultisampled ? last : 0;
    if (atomic) {
      const offset = texture.offsetOf(x, y, z, level, sampleIndex);
      atomic.run(wave, lane, offset < 0 ? undefined : texture.region.view, offset);
    } else if (step.traits & Trait.Stores) {
      for (let component = 0, word = 0; component < 4; component++) {
        texel[component] = (mask >> component) & 1 ? wave.row(src3 + word++)[lane] : 0;
      }
      texture.write(x, y, z, level, sampleIndex, texel);
    } else {
      texture.read(x, y, z, level, sampleIndex, texel);
      deliver(wave, step, lane, texel, mask);
    }
  }
}

function loadCoordinates(wave: Wave, view: ImageView, first: number, isLayered: boolean): void {
  const axes = axesOf(view);
  s.set(wave.floatRow(first));
  if (axes > 1) t.set(wave.floatRow(first + 1));
  if (axes > 2) r.set(wave.floatRow(first + 2));
  if (!isLayered) layers.fill(0);
  for (let lane = 0; isLayered && lane < LANES; lane++) {
    // The hardware truncates a layer; rounding it is the shader's job.
    const layer = Math.max(Math.floor(wave.floatRow(first + axes)[lane]), 0);
    layers[lane] = isCube(view) ? Math.floor(layer / CUBE_STRIDE) : layer;
    if (!isCube(view)) continue;
    s[lane] -= 1;
    t[lane] -= 1;
    r[lane] = layer % CUBE_STRIDE;
  }
}

function sampleLanes(wave: Wave, step: Step, texture: Texture, variant: ImageVariant): void {
  const { inst } = step;
  const { view } = texture;
  const stored = wave.around.descriptors.sampler(wave, inst.src2);
  const sampler = inst.modifiers & Modifier.Unorm ? { ...stored, unnormalized: true } : stored;
  const axes = axesOf(view);
  const coordinateCount = axes + +hasLayer(view, step);
  checkAddress(wave, step, imageAddressWords(variant, coordinateCount, axes));
  const biasAt = inst.src0 + +variant.offset;
  const referenceAt = biasAt + +variant.bias;
  const gradientsAt = referenceAt + +variant.compare;
  const coordinatesAt = gradientsAt + (variant.gradients ? 2 * axes : 0);
  const levelAt = coordinatesAt + coordinateCount;
  loadCoordinates(wave, view, coordinatesAt, coordinateCount > axes);
  const isImplicit = !variant.level && !variant.levelZero && !variant.gradients;
  for (let quad = 0; quad < quadLods.length; quad++) {
    quadLods[quad] = isImplicit && !sampler.unnormalized ? quadLod(view, s, t, r, 4 * quad) : 0;
  }

  point.compares = variant.compare;
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const offsets = variant.offset ? wave.row(inst.src0)[lane] : 0;
    point.offsetX = extractSigned(offsets, 0, 6);
    point.offsetY = extractSigned(offsets, 8, 6);
    point.offsetZ = extractSigned(offsets, 16, 6);
    point.s = s[lane];
    point.t = t[lane];
    point.r = r[lane];
    point.layer = layers[lane];
    point.reference = variant.compare ? wave.floatRow(referenceAt)[lane] : 0;
    point.minLod = variant.levelClamp ? wave.floatRow(levelAt)[lane] : Number.NEGATIVE_INFINITY;
    point.lod = variant.level ? wave.floatRow(levelAt)[lane] : quadLods[lane >> 2];
    if (variant.gradients) point.lod = explicitLod(wave, view, gradientsAt, lane);
    if (variant.bias) point.lod += wave.floatRow(biasAt)[lane];
    if (inst.mnemonic === M.image_get_lod) queryLod(view, sampler, point.lod, texel.fill(0));
    else if (variant.gather) gatherTexels(texture, sampler, trailingZeros(inst.mask));
    else sample(texture, sampler, point, texel);
    deliver(wave, step, lane, texel, variant.gather ? 15 : inst.mask);
  }
}

function explicitLod(wave: Wave, view: ImageView, first: number, lane: number): number {
  const axes = axesOf(view);
  for (let axis = 0; axis < axes; axis++) {
    gradients[axis] = wave.floatRow(first + axis)[lane];
    gradients[3 + axis] = wave.floatRow(first + axes + axis)[lane];
  }
  return gradientLod(view, gradients);
}

function gatherTexels(texture: Texture, sampler: Sampler, component: number): void {
  const { view } = texture;
  // Before GFX9 an integer format forces nearest filtering, which leaves the footprint half a texel off.
  if (isIntegerFormat(view.format)) {
    point.s += sampler.unnormalized ? 0.5 : 0.5 / view.width + ROUNDING_SLACK;
    point.t += sampler.unnormalized ? 0.5 : 0.5 / view.height + ROUNDING_SLACK;
  }
  gather(texture, sampler, point, component, texel);
}
