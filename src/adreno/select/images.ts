// Images. Sampled ones go through the texture unit, and storage ones through typed loads and stores.
import { NONE, type Value } from "../../ir/code.ts";
import { ImageAction, ImageDim, ImageFlag, imageActionOf, imageDimOf, imageNeedsQuad } from "../../lane/ops.ts";
import { ABSENT, type Operand, partOf, wordsIn } from "../../machine/program.ts";
import { floatBits } from "../../semantics/bits.ts";
import { Option, RESIDENCY, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { immediate, Reg } from "../isa/operands.ts";
import { isNumber, State, type Step } from "../machine.ts";
import { type Descriptor, descriptorOf, emitThrough } from "./descriptors.ts";
import { resourceAtomic, selectBufferSize } from "./memory.ts";
import type { Selection } from "./selection.ts";

/** The highest texture and sampler that fit the instruction together. */
const MAX_SHORT_INDEX = 15;
const CUBE_FACES = 6;
/** `getlod` counts in these parts of a level. */
const LOD_STEP = 1 / 256;
/** The channels of `getinfo`. */
const LEVELS = 2;
const SAMPLES = 3;
/** The bit of the word that a sparse access adds. */
const RESIDENCY_WORD = 1 << 4;
const ZERO = immediate(0);

export function selectImage(s: Selection, inst: Value): Operand {
  const { code } = s;
  const flags = code.flags(inst);
  const action = imageActionOf(flags);
  if (flags & ImageFlag.Wide && action <= ImageAction.Atomic) s.refuse(inst, "images of 64-bit texels");
  const image = descriptorOf(s, code.operand(inst, 0));
  const texel = access(s, inst, image);
  if (!(flags & ImageFlag.Sparse) || !(s.uses.wordsRead(inst) & RESIDENCY_WORD)) return texel;
  // The same access again, which asks only whether its texels are there.
  const step = action === ImageAction.Read ? fetch(s, inst, image, 1, true) : sample(s, inst, image, 1);
  step.type = RESIDENCY;
  return s.scatter(inst, [...[0, 1, 2, 3].map((n) => (n < wordsIn(texel) ? partOf(texel, n) : ZERO)), step.dst]);
}

function access(s: Selection, inst: Value, image: Descriptor): Operand {
  const flags = s.code.flags(inst);
  if (flags & ImageFlag.Storage) return selectStorage(s, inst, image);
  switch (imageActionOf(flags)) {
    case ImageAction.Read:
      return fetch(s, inst, image, channelsRead(s, inst), false).dst;
    case ImageAction.QueryLod:
      return levelsOfDetail(s, inst, image);
    case ImageAction.Size:
      return size(s, inst, image);
    case ImageAction.SampleCount:
      return query(s, M.getinfo, image, SAMPLES);
    default:
      return sample(s, inst, image, channelsRead(s, inst)).dst;
  }
}

/** The size of a buffer in bytes, or of a texel buffer in texels. */
export function selectSize(s: Selection, inst: Value): Operand {
  const descriptor = descriptorOf(s, s.code.operand(inst, 0));
  return descriptor.slot.type === "uniformTexelBuffer" ? query(s, M.getbuf, descriptor, 0) : selectBufferSize(s, inst);
}

function texelType(flags: number): Type {
  if (flags & ImageFlag.Signed) return Type.S32;
  return flags & ImageFlag.Unsigned ? Type.U32 : Type.F32;
}

function shapeOf(flags: number): number {
  const dim = imageDimOf(flags);
  return (
    (dim === ImageDim.Volume || dim === ImageDim.Cube ? Option.ThreeD : 0) |
    (flags & ImageFlag.Arrayed ? Option.Array : 0)
  );
}

function channelsRead(s: Selection, inst: Value): number {
  return s.uses.wordsRead(inst) & 15 || 1;
}

/** An instruction of category 5 that writes the channels in `mask`. */
function texture(
  s: Selection,
  mnemonic: M,
  mask: number,
  image: Descriptor,
  sampler: Descriptor | undefined,
  first = ABSENT,
  second = ABSENT,
): Step {
  const samplerIndex = sampler?.index ?? ZERO;
  const isShort = (index: Operand): boolean => isNumber(index) && s.program.bitsOf(index) >>> 0 <= MAX_SHORT_INDEX;
  const isFixed = isShort(image.index) && isShort(samplerIndex);
  const takesSampler = mnemonic < M.getsize || mnemonic > M.getinfo;
  const indexes = isFixed ? ABSENT : s.gather(takesSampler ? [image.index, samplerIndex] : [image.index]);
  const crossesSets = sampler !== undefined && sampler.slot.base !== image.slot.base;
  if (crossesSets) setA1(s, sampler.slot.base | (isFixed ? s.program.bitsOf(samplerIndex) << 3 : 0));
  const step = s.emit(mnemonic, s.newRun(32 - Math.clz32(mask)), first, second, indexes);
  step.count = mask;
  step.base = image.slot.base;
  if (isFixed) {
    step.texture = s.program.bitsOf(image.index);
    step.sampler = s.program.bitsOf(samplerIndex);
  } else if (image.isDivergent || sampler?.isDivergent) {
    step.options = Option.NonUniform;
  }
  if (crossesSets) {
    step.options |= Option.A1;
    step.reads = State.A1;
  }
  return step;
}

function setA1(s: Selection, bits: number): void {
  if (s.a1 !== bits) s.move(Reg.A1, s.number(bits), Type.U16).writes = State.A1;
  s.a1 = bits;
}

function query(s: Selection, mnemonic: M, image: Descriptor, channel: number): Operand {
  return partOf(texture(s, mnemonic, 1 << channel, image, undefined).dst, channel);
}

function size(s: Selection, inst: Value, image: Descriptor): Operand {
  const flags = s.code.flags(inst);
  const read = channelsRead(s, inst);
  const words = [ZERO, ZERO, ZERO, read & 8 ? query(s, M.getinfo, image, LEVELS) : ZERO];
  // The count of layers is in the fourth channel, which does not shrink with the level.
  const third = flags & ImageFlag.Arrayed ? 3 : 2;
  const mask = (read & 3) | (read & 4 ? 1 << third : 0);
  if (mask === 0) return s.scatter(inst, words);
  const step = texture(s, M.getsize, mask, image, undefined, s.register(s.source(inst, 2)));
  step.options |= shapeOf(flags);
  for (let n = 0; n < 3; n++) if (read & (1 << n)) words[n] = partOf(step.dst, n === 2 ? third : n);
  if (read & 4 && imageDimOf(flags) === ImageDim.Cube) words[2] = s.aluWith(M.mul_u24, words[2], CUBE_FACES);
  return s.scatter(inst, words);
}

/** @param takesLevel Plain `isam` cannot ask for residency. */
function fetch(s: Selection, inst: Value, image: Descriptor, mask: number, takesLevel: boolean): Step {
  const flags = s.code.flags(inst);
  const dim = imageDimOf(flags);
  const address = s.words(s.code.operand(inst, 2));
  let level = takesLevel && !(flags & ImageFlag.Multisampled) ? s.register(ZERO) : ABSENT;
  if (flags & ImageFlag.Lod) level = s.register(address.pop() as Operand);
  // The hardware has no images of one dimension.
  if (dim === ImageDim.Line || dim === ImageDim.Buffer) address.splice(1, 0, ZERO);
  const mnemonic = flags & ImageFlag.Multisampled ? M.isamm : level === ABSENT ? M.isam : M.isaml;
  const step = texture(s, mnemonic, mask, image, undefined, s.gather(address), level);
  step.options |= dim === ImageDim.Cube ? Option.Array : shapeOf(flags);
  step.type = texelType(flags);
  return step;
}

function samplingMnemonic(s: Selection, inst: Value): M {
  const flags = s.code.flags(inst);
  const action = imageActionOf(flags);
  if (action === ImageAction.QueryLod) return M.getlod;
  if (action === ImageAction.Gather) {
    if (flags & (ImageFlag.Bias | ImageFlag.Lod)) s.refuse(inst, "gathering from another level than the first");
    return M.gather4r + s.code.immediate(inst);
  }
  if (flags & ImageFlag.Gradients) return M.samgq;
  if (flags & (ImageFlag.Lod | ImageFlag.LodZero)) return M.saml;
  return flags & ImageFlag.Bias ? M.samb : M.sam;
}

function sample(s: Selection, inst: Value, image: Descriptor, mask: number): Step {
  const { code } = s;
  const flags = code.flags(inst);
  const dim = imageDimOf(flags);
  const mnemonic = samplingMnemonic(s, inst);
  const axes = dim === ImageDim.Line ? 1 : dim === ImageDim.Plane ? 2 : 3;
  const address = s.words(code.operand(inst, 2));
  const take = (flag: ImageFlag): Operand[] => (flags & flag ? address.splice(0, 1) : []);
  // A line is a plane that is one texel high.
  const takeVector = (second: Operand): Operand[] =>
    axes === 1 ? [...address.splice(0, 1), second] : address.splice(0, axes);
  const offset = flags & ImageFlag.Offset ? takeVector(ZERO) : [];
  const bias = take(ImageFlag.Bias);
  const reference = take(ImageFlag.Compare);
  const gradients = flags & ImageFlag.Gradients ? [...takeVector(ZERO), ...takeVector(ZERO)] : [];
  const first = [...takeVector(s.number(floatBits(0.5))), ...reference, ...take(ImageFlag.Arrayed)];
  if (gradients.length > 0 && first.length > 4)
    s.refuse(inst, "comparing depths in a cube array with explicit gradients");
  while (gradients.length > 0 && first.length < 4) first.push(ABSENT);
  const level = mnemonic === M.saml && flags & ImageFlag.LodZero ? [ZERO] : take(ImageFlag.Lod);
  const second = [...offset, ...bias, ...level, ...take(ImageFlag.MinLod)];

  const sampler = descriptorOf(s, code.operand(inst, 1));
  const step = texture(
    s,
    mnemonic,
    mask,
    image,
    sampler,
    s.gather([...first, ...gradients]),
    second.length > 0 ? s.gather(second) : ABSENT,
  );
  step.options |= shapeOf(flags) | (offset.length > 0 ? Option.Offset : 0) | (reference.length > 0 ? Option.Shadow : 0);
  if (flags & ImageFlag.MinLod) step.options |= Option.Clamp;
  if (imageNeedsQuad(flags)) step.reads |= State.Helpers;
  step.type = mnemonic === M.getlod ? Type.S32 : texelType(flags);
  return step;
}

function levelsOfDetail(s: Selection, inst: Value, image: Descriptor): Operand {
  const mask = channelsRead(s, inst);
  const step = sample(s, inst, image, mask);
  const levelIn = (n: number): Operand =>
    s.aluWith(M.mul_f, s.convert(partOf(step.dst, n), Type.S32, Type.F32), floatBits(LOD_STEP));
  return s.scatter(
    inst,
    [0, 1].map((n) => (mask & (1 << n) ? levelIn(n) : ZERO)),
  );
}

function selectStorage(s: Selection, inst: Value, image: Descriptor): Operand {
  const { code } = s;
  const flags = code.flags(inst);
  const action = imageActionOf(flags);
  if (flags & ImageFlag.Multisampled) s.refuse(inst, "multisampled storage images");
  if (flags & ImageFlag.Lod) s.refuse(inst, "choosing the level of a storage image");
  if (action === ImageAction.Size) return storageSize(s, inst, image);
  const address = code.operand(inst, 2);
  const place = s.gather(s.words(address));
  const data = code.operand(inst, 3);
  let step: Step;
  if (action === ImageAction.Atomic) {
    step = resourceAtomic(s, image, place, code.immediate(inst), data, code.operand(inst, 4));
  } else {
    const isRead = data === NONE;
    const count = isRead ? 32 - Math.clz32(channelsRead(s, inst)) : 4;
    step = isRead
      ? emitThrough(s, image, M.ldib_b, s.newRun(count), place)
      : emitThrough(s, image, M.stib_b, ABSENT, place, s.gather(s.words(data)));
    step.type = texelType(flags);
    step.count = count;
    if (isRead && !(flags & ImageFlag.Coherent)) step.reads = State.DeviceMemory;
    else step.writes = State.DeviceMemory;
  }
  step.options |= Option.Typed;
  step.mode = code.type(address);
  return step.dst;
}

function storageSize(s: Selection, inst: Value, image: Descriptor): Operand {
  const flags = s.code.flags(inst);
  const dim = imageDimOf(flags);
  const step = emitThrough(s, image, M.resinfo_b, s.newRun(3));
  const axes = dim === ImageDim.Line ? 1 : dim === ImageDim.Volume ? 3 : 2;
  step.mode = flags & ImageFlag.Arrayed ? axes + 1 : axes;
  return s.scatter(inst, [partOf(step.dst, 0), partOf(step.dst, 1), partOf(step.dst, step.mode - 1), immediate(1)]);
}
