// Image instructions: takes the address operand apart, and leaves the rest to the job's textures and sampling.

import { InternalError } from "../base/errors.ts";
import { LANES } from "../job/engine.ts";
import { gradientLod, quadLod } from "../job/lod.ts";
import type { Sampler } from "../job/resources.ts";
import { gather, queryLod, SamplePoint, sample } from "../job/sample.ts";
import { minify, type Texture } from "../job/texture.ts";
import { axesOf, ImageAction, ImageDim, ImageFlag, imageActionOf, imageDimOf, imageNeedsQuad } from "../lane/ops.ts";
import { extractSigned } from "../semantics/integer.ts";
import { applyAtomic } from "./memory.ts";
import { type Register, type Step, ZERO } from "./program.ts";
import type { Subgroup } from "./subgroup.ts";

/** The register of each part of an address; ZERO for one that it lacks. */
class Address {
  offset = ZERO;
  bias = ZERO;
  reference = ZERO;
  gradients = ZERO;
  gradientAxes = 0;
  x = ZERO;
  y = ZERO;
  z = ZERO;
  layer = ZERO;
  level = ZERO;
  sample = ZERO;
  minLod = ZERO;
  private next = ZERO;

  split({ flags, operands }: Step): void {
    const dim = imageDimOf(flags);
    const axes = axesOf(dim);
    this.next = operands[2];
    this.gradientAxes = dim === ImageDim.Cube ? 2 : axes;
    this.offset = this.take(flags & ImageFlag.Offset);
    this.bias = this.take(flags & ImageFlag.Bias);
    this.reference = this.take(flags & ImageFlag.Compare);
    this.gradients = this.take(flags & ImageFlag.Gradients, 2 * this.gradientAxes);
    this.x = this.take(true);
    this.y = this.take(axes > 1);
    this.z = this.take(axes > 2);
    this.layer = this.take(flags & ImageFlag.Arrayed && dim !== ImageDim.Cube);
    this.level = this.take(flags & ImageFlag.Lod);
    this.sample = this.take(flags & ImageFlag.Multisampled);
    this.minLod = this.take(flags & ImageFlag.MinLod);
  }

  private take(isPresent: boolean | number, words = 1): Register {
    if (!isPresent) return ZERO;
    this.next += words * LANES;
    return this.next - words * LANES;
  }
}

const address = new Address();
const point = new SamplePoint();
const gradients = new Float64Array(6);
const texel = new Int32Array(8);
/** Each lane's coordinates, as sample.ts wants them. */
const s = new Float32Array(LANES);
const t = new Float32Array(LANES);
const r = new Float32Array(LANES);
const layers = new Float32Array(LANES);

export function runImage(group: Subgroup, step: Step): void {
  const { words, active, table } = group;
  const action = imageActionOf(step.flags);
  const usesSampler = step.operandWords[1] > 0;
  address.split(step);
  if (usesSampler) readCoordinates(group, step);
  for (let i = 0; i < active.count; i++) {
    const lane = active.lanes[i];
    const { texture } = table.at(words[step.operands[0] + lane]);
    const { sampler } = table.at(words[step.operands[1] + lane]);
    if (!texture || (usesSampler && !sampler)) {
      texel.fill(0);
    } else if (sampler) {
      runSampler(group, step, lane, texture, sampler);
    } else if (action === ImageAction.Size || action === ImageAction.SampleCount) {
      query(action, texture, words[step.operands[2] + lane]);
    } else {
      accessTexel(group, step, lane, texture);
      if (action === ImageAction.Atomic) continue;
    }
    // Every texel is resident.
    texel[4] = 0;
    for (let word = 0; word < step.type; word++) words[step.result + word * LANES + lane] = texel[word];
  }
}

/** Inactive lanes of an active quad are read too, for the level of detail. */
function readCoordinates({ floats, active }: Subgroup, { flags }: Step): void {
  const isCube = imageDimOf(flags) === ImageDim.Cube;
  for (let lane = active.lanes[0] & ~3; lane <= (active.lanes[active.count - 1] | 3); lane++) {
    const z = floats[address.z + lane];
    s[lane] = floats[address.x + lane] - (isCube ? 1 : 0);
    t[lane] = floats[address.y + lane] - (isCube ? 1 : 0);
    r[lane] = isCube ? z & 7 : z;
    layers[lane] = isCube ? Math.floor(z / 8) : floats[address.layer + lane];
  }
}

function runSampler(group: Subgroup, step: Step, lane: number, texture: Texture, sampler: Sampler): void {
  const { words, floats } = group;
  const { flags } = step;
  const { view } = texture;
  let lod = floats[address.level + lane];
  if (imageNeedsQuad(flags)) {
    lod = quadLod(view, s, t, r, lane & ~3) + floats[address.bias + lane];
  } else if (flags & ImageFlag.Gradients) {
    const axes = address.gradientAxes;
    gradients.fill(0);
    for (let word = 0; word < 2 * axes; word++) {
      gradients[word < axes ? word : 3 + word - axes] = floats[address.gradients + word * LANES + lane];
    }
    lod = gradientLod(view, gradients);
  }
  const offset = words[address.offset + lane];
  point.s = s[lane];
  point.t = t[lane];
  point.r = r[lane];
  point.layer = layers[lane];
  point.lod = lod;
  point.minLod = flags & ImageFlag.MinLod ? floats[address.minLod + lane] : Number.NEGATIVE_INFINITY;
  point.offsetX = extractSigned(offset, 0, 6);
  point.offsetY = extractSigned(offset, 8, 6);
  point.offsetZ = extractSigned(offset, 16, 6);
  point.compares = (flags & ImageFlag.Compare) !== 0;
  point.reference = floats[address.reference + lane];
  const action = imageActionOf(flags);
  if (action === ImageAction.Sample) sample(texture, sampler, point, texel);
  else if (action === ImageAction.Gather) gather(texture, sampler, point, step.immediate, texel);
  else queryLod(view, sampler, lod, texel);
}

function query(action: ImageAction, { view }: Texture, level: number): void {
  if (action === ImageAction.SampleCount) {
    texel[0] = view.samples;
    return;
  }
  const exists = level >>> 0 < view.levels;
  texel[0] = exists ? minify(view.width, level) : 0;
  texel[1] = exists ? minify(view.height, level) : 0;
  texel[2] = exists ? minify(view.depth, level) * view.layers : 0;
  texel[3] = view.levels;
}

function accessTexel(group: Subgroup, step: Step, lane: number, texture: Texture): void {
  const { words } = group;
  const x = words[address.x + lane];
  const y = words[address.y + lane];
  const z = words[address.z + lane] + words[address.layer + lane];
  const level = words[address.level + lane];
  const index = words[address.sample + lane];
  const action = imageActionOf(step.flags);
  if (action === ImageAction.Read) {
    texture.read(x, y, z, level, index, texel);
  } else if (action === ImageAction.Write) {
    for (let word = 0; word < 4; word++) texel[word] = words[step.operands[3] + word * LANES + lane];
    if (!group.isHelper[lane]) texture.write(x, y, z, level, index, texel);
  } else if (action === ImageAction.Atomic) {
    const { format } = texture.view;
    if (format.bytes !== step.type * 4 || format.widths.length !== 1) {
      throw group.fault(step, "atomic-format", `does a ${step.type * 32}-bit atomic on a ${format.name} texel`, lane);
    }
    const offset = texture.offsetOf(x, y, z, level, index);
    applyAtomic(group, step, step.immediate, lane, texture.region.view, offset, step.operands[3], step.operands[4]);
  } else {
    throw new InternalError(`the interpreter has no image action ${action}`);
  }
}
