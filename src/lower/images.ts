import { NONE, type Value } from "../ir/code.ts";
import {
  DescriptorKind,
  ImageAction,
  ImageDim,
  ImageFlag,
  imageActionOf,
  imageDimOf,
  imageNeedsQuad,
  LaneOp,
  Slot,
  SystemValue,
  Type,
} from "../lane/ops.ts";
import { Dim, ImageOperands, Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import { type Lowering, NO_PARTS } from "./context.ts";
import {
  axesOf,
  dimOf,
  type OptionalOperands,
  optionalOperands,
  packAddress,
  projectCube,
  type SampleAddress,
} from "./image-address.ts";
import {
  defineBools,
  defineFloats,
  defineWords,
  floatsOf,
  numberResult,
  signedOf,
  singlesAt,
  toHalf,
  truncate,
  wordsAt,
} from "./numbers.ts";
import { descriptorOf, handleOf, Pointer, pointerOf, Target } from "./pointer.ts";
import { requireQuads } from "./subgroups.ts";
import type { ImageTraits, ShaderType } from "./types.ts";

/** An image operand, and the flags that its type decides. */
interface ImageOperand {
  handle: Value;
  samplerHandle: Value;
  traits: ImageTraits;
  /** The sampled type. */
  texel: ShaderType;
  dim: ImageDim;
  flags: number;
}

const TEXEL = 4 as Type;
const SPARSE_TEXEL = 5 as Type;
const SPARSE_SHIFT = Op.ImageSparseSampleImplicitLod - Op.ImageSampleImplicitLod;
const COHERENT_OPERANDS =
  ImageOperands.MakeTexelAvailable |
  ImageOperands.MakeTexelVisible |
  ImageOperands.NonPrivateTexel |
  ImageOperands.VolatileTexel;

/** Returns false if the opcode is no image instruction. */
export function lowerImage(cx: Lowering, opcode: Op): boolean {
  if (opcode >= Op.ImageSampleImplicitLod && opcode <= Op.ImageSampleProjDrefExplicitLod) {
    lowerSample(cx, opcode - Op.ImageSampleImplicitLod, false);
    return true;
  }
  if (opcode >= Op.ImageSparseSampleImplicitLod && opcode <= Op.ImageSparseSampleProjDrefExplicitLod) {
    lowerSample(cx, opcode - SPARSE_SHIFT - Op.ImageSampleImplicitLod, true);
    return true;
  }
  switch (opcode) {
    case Op.SampledImage: {
      const sampler = cx.operandAt(4);
      if (sampler.type.kind !== Kind.Sampler) cx.wrongType(cx.word(4));
      if (cx.resultType.kind !== Kind.SampledImage) cx.wrongResultType();
      cx.define([imageAt(cx, 3).handle, sampler.parts[0]]);
      return true;
    }
    case Op.Image:
      if (cx.resultType.kind !== Kind.Image) cx.wrongResultType();
      cx.define([imageAt(cx, 3).handle]);
      return true;
    case Op.ImageGather:
    case Op.ImageDrefGather:
    case Op.ImageSparseGather:
    case Op.ImageSparseDrefGather:
      lowerGather(
        cx,
        opcode === Op.ImageDrefGather || opcode === Op.ImageSparseDrefGather,
        opcode > Op.ImageDrefGather,
      );
      return true;
    case Op.ImageFetch:
    case Op.ImageRead:
    case Op.ImageSparseFetch:
    case Op.ImageSparseRead:
      lowerRead(cx, opcode > Op.ImageRead);
      return true;
    case Op.ImageWrite:
      lowerWrite(cx);
      return true;
    case Op.ImageTexelPointer:
      lowerTexelPointer(cx);
      return true;
    case Op.ImageSparseTexelsResident:
      defineBools(cx, [cx.b.withConstant(LaneOp.IEq, wordsAt(cx, 3, 1)[0], 0)]);
      return true;
    default:
      if (opcode < Op.ImageQuerySizeLod || opcode > Op.ImageQuerySamples) return false;
      lowerQuery(cx, opcode);
      return true;
  }
}

function describe(cx: Lowering, type: ShaderType, parts: readonly Value[]): ImageOperand {
  const traits = type.image ?? cx.invalid("an operand is not an image");
  const dim = dimOf(cx, traits);
  let flags = dim << ImageFlag.DimShift;
  if (traits.arrayed || traits.dim === Dim.SubpassData) flags |= ImageFlag.Arrayed;
  if (traits.multisampled) flags |= ImageFlag.Multisampled;
  if (traits.storage && traits.dim !== Dim.SubpassData) flags |= ImageFlag.Storage;
  if (type.element.kind === Kind.Int) flags |= type.element.signed ? ImageFlag.Signed : ImageFlag.Unsigned;
  if (type.element.width === 64) flags |= ImageFlag.Wide;
  const isLayered = dim === ImageDim.Volume || dim === ImageDim.Buffer;
  if ((traits.arrayed && isLayered) || (traits.multisampled && dim !== ImageDim.Plane)) {
    cx.invalid("Vulkan has no image of this type");
  }
  return { handle: parts[0], samplerHandle: parts[1] ?? NONE, traits, texel: type.element, dim, flags };
}

function imageAt(cx: Lowering, index: number): ImageOperand {
  const { type, parts } = cx.operandAt(index);
  return describe(cx, type, parts);
}

export function imageDescriptor(cx: Lowering, { handle, flags }: { handle: Value; flags: number }): Value {
  return descriptorOf(cx, handle, imageDimOf(flags) === ImageDim.Buffer ? DescriptorKind.Buffer : DescriptorKind.Image);
}

/** The operands are those of LaneOp.Image. */
export function emitImage(cx: Lowering, flags: number, type: Type, immediate: number, operands: Value[]): Value {
  const { b } = cx;
  const action = imageActionOf(flags);
  if (imageNeedsQuad(flags)) requireQuads(cx);
  if (action === ImageAction.Write || action === ImageAction.Atomic) b.forgetLoads();
  while (operands.length < 5) operands.push(NONE);
  const inst = b.withOperands(b.row(LaneOp.Image, type, immediate, flags), operands);
  const touchesTexels = action >= ImageAction.Read && action <= ImageAction.Atomic;
  return touchesTexels && (flags & ImageFlag.Storage || action !== ImageAction.Read) ? inst : b.numbered(inst);
}

function wordsOf(cx: Lowering, result: Value): Value[] {
  const words: Value[] = [];
  for (let i = 0; i < cx.b.code.type(result); i++) words.push(cx.b.extract(result, i));
  return words;
}

/** Gives four words, and a fifth that tells residency, as the instruction's result. */
function defineTexel(cx: Lowering, words: readonly Value[], isSparse: boolean): void {
  const { b } = cx;
  const { members } = cx.resultType;
  if (isSparse && (members.length !== 2 || members[0].type.width !== 32)) cx.wrongResultType();
  const type = isSparse ? members[1].type : cx.resultType;
  if (!type.isNumeric || type.width === 1) cx.wrongResultType();
  const narrow = (word: Value): Value =>
    type.scalar.kind === Kind.Float && type.width === 16 ? toHalf(cx, word, false) : truncate(b, word, type.width);
  // A 64-bit image has one channel, which arrives as two.
  const all = type.width === 64 ? [words[0], words[1], ...[0, 0, 0, 0, 1, 0].map((bits) => b.constant(bits))] : words;
  const parts = all.slice(0, type.parts).map(narrow);
  cx.define(isSparse ? [words[4], ...parts] : parts);
}

function readSampleAddress(
  cx: Lowering,
  image: ImageOperand,
  options: OptionalOperands,
  isProjective: boolean,
): SampleAddress {
  const { b } = cx;
  const axes = axesOf(image.dim);
  const given = singlesAt(cx, 4);
  if (image.dim === ImageDim.Buffer || image.traits.multisampled || image.samplerHandle === NONE)
    cx.wrongType(cx.word(3));
  const isArrayed = (image.flags & ImageFlag.Arrayed) !== 0;
  if (given.length < axes + (isArrayed || isProjective ? 1 : 0)) cx.wrongType(cx.word(4));
  const coordinates = given.slice(0, axes).map((value) => (isProjective ? b.fdiv(value, given[axes]) : value));
  if (isArrayed) coordinates.push(b.unary(LaneOp.FRoundEven, given[axes]));
  const scalar = (index: number): Value => (index ? singlesAt(cx, index, 1)[0] : NONE);
  const levelChoices = [options.bias, options.lod, options.gradients].filter(Boolean).length;
  if (levelChoices > 1 || (options.lod && options.minLod)) cx.invalid("the image operands exclude one another");
  return {
    offset: options.offset ? wordsAt(cx, options.offset, axes, true) : undefined,
    bias: scalar(options.bias),
    compare: NONE,
    gradients: options.gradients
      ? [...singlesAt(cx, options.gradients, axes), ...singlesAt(cx, options.gradients + 1, axes)]
      : NO_PARTS,
    coordinates,
    lod: scalar(options.lod),
    minLod: scalar(options.minLod),
  };
}

function emitSample(
  cx: Lowering,
  image: ImageOperand,
  flags: number,
  component: number,
  address: SampleAddress,
): Value[] {
  const packed = packAddress(cx.b, address);
  const operands = [
    imageDescriptor(cx, image),
    descriptorOf(cx, image.samplerHandle, DescriptorKind.Sampler),
    packed.value,
  ];
  const type = flags & ImageFlag.Sparse ? SPARSE_TEXEL : TEXEL;
  return wordsOf(cx, emitImage(cx, image.flags | flags | packed.flags, type, component, operands));
}

/** `form` counts from OpImageSampleImplicitLod: bit 1 for a depth reference, and bit 2 for projection. */
function lowerSample(cx: Lowering, form: number, isSparse: boolean): void {
  const { b } = cx;
  const image = imageAt(cx, 3);
  const compares = (form & 2) !== 0;
  const isProjective = (form & 4) !== 0;
  const address = readSampleAddress(cx, image, optionalOperands(cx, compares ? 6 : 5), isProjective);
  if (compares) {
    const [reference] = singlesAt(cx, 5, 1);
    address.compare = isProjective ? b.fdiv(reference, singlesAt(cx, 4)[axesOf(image.dim)]) : reference;
  }
  if (image.dim === ImageDim.Cube) projectCube(b, address);
  const words = emitSample(cx, image, ImageAction.Sample | (isSparse ? ImageFlag.Sparse : 0), 0, address);
  defineTexel(cx, compares ? words.fill(words[0], 1, 4) : words, isSparse);
}

function lowerGather(cx: Lowering, compares: boolean, isSparse: boolean): void {
  const { b } = cx;
  const image = imageAt(cx, 3);
  const options = optionalOperands(cx, 6);
  const address = readSampleAddress(cx, image, options, false);
  if ((image.dim !== ImageDim.Plane && image.dim !== ImageDim.Cube) || options.gradients) cx.wrongType(cx.word(3));
  if (options.minLod) cx.invalid("a gather takes no MinLod");
  const component = compares ? 0 : cx.constantAt(5) & 3;
  if (compares) [address.compare] = singlesAt(cx, 5, 1);
  if (!options.bias && !options.lod) address.lod = b.constant(0);
  if (image.texel.kind === Kind.Int && !b.can.integerGather) correctIntegerGather(cx, image, address);
  if (image.dim === ImageDim.Cube) projectCube(b, address);
  const gather = (offset: SampleAddress["offset"]): Value[] =>
    emitSample(cx, image, ImageAction.Gather | (isSparse ? ImageFlag.Sparse : 0), component, { ...address, offset });
  if (!options.offsets) {
    defineTexel(cx, gather(address.offset), isSparse);
    return;
  }
  const offsets = cx.operandAt(options.offsets);
  if (offsets.type.parts !== 8 || offsets.type.element.width !== 32) cx.wrongType(cx.word(options.offsets));
  // Each offset picks one texel: the corner of its footprint that a gather returns last.
  const gathers = [0, 2, 4, 6].map((first) => gather(offsets.parts.slice(first, first + 2)));
  const words = gathers.map((texels) => texels[3]);
  if (isSparse) words.push(gathers.map((texels) => texels[4]).reduce((all, code) => b.binary(LaneOp.Or, all, code)));
  defineTexel(cx, words, isSparse);
}

/** Such hardware forces nearest filtering on integer images, which moves the footprint by half a texel. */
function correctIntegerGather(cx: Lowering, image: ImageOperand, address: SampleAddress): void {
  const { b } = cx;
  if (image.dim === ImageDim.Cube)
    cx.fail("unsupported/instruction", "gathering from an integer cube map is not supported on this target");
  const size = querySize(cx, image, b.constant(0));
  address.coordinates = address.coordinates.map((value, axis) =>
    axis < 2 ? b.fadd(value, b.fdiv(b.float(-0.5), b.unary(LaneOp.SToF, size[axis]))) : value,
  );
}

/** Integer coordinates, with the layer. A cube's third coordinate counts faces through all its layers. */
function texelCoordinates(cx: Lowering, image: ImageOperand, index: number, offsetIndex: number): Value[] {
  const { b } = cx;
  const axes = axesOf(image.dim);
  const count = axes + (image.traits.arrayed && image.dim !== ImageDim.Cube ? 1 : 0);
  const coordinates = wordsAt(cx, index, 0, true).slice(0, count);
  if (coordinates.length < count) cx.wrongType(cx.word(index));
  const offset = offsetIndex ? wordsAt(cx, offsetIndex, axes, true) : NO_PARTS;
  for (let axis = 0; axis < offset.length; axis++)
    coordinates[axis] = b.binary(LaneOp.IAdd, coordinates[axis], offset[axis]);
  if (image.traits.dim !== Dim.SubpassData) return coordinates;
  if (cx.shader.stage !== "fragment") cx.invalid("only a fragment shader can read an input attachment");
  const pixel = (axis: number): Value => b.unary(LaneOp.FToS, b.system(SystemValue.FragCoordX + axis));
  const layer = b.pure(LaneOp.FlatInput, Type.Word, Slot.Layer * 4, 0);
  return [b.binary(LaneOp.IAdd, pixel(0), coordinates[0]), b.binary(LaneOp.IAdd, pixel(1), coordinates[1]), layer];
}

/** The flags and address of a read or write. */
function texelAddress(cx: Lowering, image: ImageOperand, index: number, options: OptionalOperands): [number, Value] {
  const { b } = cx;
  const words = texelCoordinates(cx, image, index, options.offset);
  let { flags } = image;
  if (flags & ImageFlag.Storage && (cx.hasCoherentImages || options.mask & COHERENT_OPERANDS))
    flags |= ImageFlag.Coherent;
  if (image.traits.multisampled) {
    const [sample] = options.sample ? wordsAt(cx, options.sample, 1) : cx.invalid("the Sample operand is missing");
    words.push(flags & ImageFlag.Storage || b.can.plainSamples ? sample : storedFragment(cx, image, words, sample));
  } else if (options.lod && image.dim !== ImageDim.Buffer) {
    const [level] = wordsAt(cx, options.lod, 1);
    if (!b.holds(level, 0)) {
      flags |= ImageFlag.Lod;
      words.push(level);
    }
  }
  return [flags, b.vec(words)];
}

function storedFragment(cx: Lowering, image: ImageOperand, coordinates: readonly Value[], sample: Value): Value {
  const { b } = cx;
  const flags = (image.flags & ~ImageFlag.Multisampled) | ImageAction.SampleMap;
  const descriptor = descriptorOf(cx, image.handle, DescriptorKind.SampleMap);
  const map = emitImage(cx, flags, Type.Word, 0, [descriptor, NONE, b.vec(coordinates)]);
  // The fourth bit marks an unknown fragment, for which any will do.
  return b.ternary(LaneOp.UExtract, map, b.withConstant(LaneOp.Shl, sample, 2), b.constant(3));
}

function lowerRead(cx: Lowering, isSparse: boolean): void {
  const image = imageAt(cx, 3);
  if (isSparse && image.dim === ImageDim.Buffer) cx.invalid("a texel buffer has no residency to ask for");
  const [flags, address] = texelAddress(cx, image, 4, optionalOperands(cx, 5));
  const action = ImageAction.Read | (isSparse ? ImageFlag.Sparse : 0);
  const texel = emitImage(cx, flags | action, isSparse ? SPARSE_TEXEL : TEXEL, 0, [
    imageDescriptor(cx, image),
    NONE,
    address,
  ]);
  defineTexel(cx, wordsOf(cx, texel), isSparse);
}

/** The data of a write. */
export function texelWords(cx: Lowering, words: readonly Value[]): Value {
  return cx.b.vec([0, 1, 2, 3].map((i) => words[i] ?? cx.b.undefined(Type.Word)));
}

function lowerWrite(cx: Lowering): void {
  const image = imageAt(cx, 1);
  const [flags, address] = texelAddress(cx, image, 2, optionalOperands(cx, 4));
  const texel = cx.operandAt(3);
  const { type } = texel;
  if (!type.isNumeric || type.width === 1) cx.wrongType(cx.word(3));
  let words = texel.parts.slice(0, type.width === 64 ? 2 : 4) as readonly Value[];
  if (type.width === 16 && type.scalar.kind === Kind.Float) words = floatsOf(cx, texel);
  else if (type.width < 32 && type.signed) words = signedOf(cx.b, texel);
  const operands = [imageDescriptor(cx, image), NONE, address, texelWords(cx, words)];
  emitImage(cx, flags | ImageAction.Write | ImageFlag.Storage, Type.Void, 0, operands);
}

function lowerTexelPointer(cx: Lowering): void {
  const source = pointerOf(cx, cx.pointerAt(3));
  if (source.target !== Target.Descriptors) cx.wrongType(cx.word(3));
  if (cx.resultType.kind !== Kind.Pointer) cx.wrongResultType();
  const image = describe(cx, source.type, [handleOf(cx, source.resource, source.element)]);
  const words = texelCoordinates(cx, image, 4, 0);
  if (image.traits.multisampled) words.push(wordsAt(cx, 5, 1)[0]);
  const pointer = new Pointer(Target.Texel, cx.type(cx.resultType.pointeeId));
  pointer.access = image.flags | ImageFlag.Storage;
  pointer.base = image.handle;
  pointer.offset = cx.b.vec(words);
  cx.bind(cx.resultId, cx.resultType, NO_PARTS, pointer);
}

function querySize(cx: Lowering, image: ImageOperand, level: Value): Value[] {
  return wordsOf(
    cx,
    emitImage(cx, image.flags | ImageAction.Size, TEXEL, 0, [imageDescriptor(cx, image), NONE, level]),
  );
}

function lowerQuery(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  const image = imageAt(cx, 3);
  if (image.dim === ImageDim.Buffer) {
    if (opcode !== Op.ImageQuerySize) cx.wrongType(cx.word(3));
    defineWords(cx, [b.pure(LaneOp.BufferSize, Type.Word, 0, 0, imageDescriptor(cx, image))]);
  } else if (opcode === Op.ImageQueryLod) {
    lowerLodQuery(cx, image);
  } else if (opcode === Op.ImageQuerySamples) {
    defineWords(cx, [emitImage(cx, image.flags | ImageAction.SampleCount, Type.Word, 0, [imageDescriptor(cx, image)])]);
  } else {
    const size = querySize(cx, image, opcode === Op.ImageQuerySizeLod ? wordsAt(cx, 4, 1)[0] : b.constant(0));
    const isCube = image.dim === ImageDim.Cube;
    const extent = size.slice(0, isCube ? 2 : axesOf(image.dim));
    if (image.traits.arrayed) extent.push(isCube ? b.withConstant(LaneOp.UDiv, size[2], 6) : size[2]);
    defineWords(cx, opcode === Op.ImageQueryLevels ? [size[3]] : extent);
  }
}

function lowerLodQuery(cx: Lowering, image: ImageOperand): void {
  const flat = { ...image, flags: image.flags & ~ImageFlag.Arrayed };
  const address = readSampleAddress(cx, flat, optionalOperands(cx, cx.end - cx.at), false);
  if (imageDimOf(flat.flags) === ImageDim.Cube) projectCube(cx.b, address);
  if (numberResult(cx, Kind.Float, 2).width === 64) cx.wrongResultType();
  defineFloats(cx, emitSample(cx, flat, ImageAction.QueryLod, 0, address).slice(0, 2));
}
