import { NONE, type Value } from "../ir/code.ts";
import {
  axesOf,
  DescriptorKind,
  ImageAction,
  ImageDim,
  ImageFlag,
  LaneOp,
  Slot,
  SystemValue,
  Type,
} from "../lane/ops.ts";
import { Dim, ImageOperands, Op } from "../spirv/enums.generated.ts";
import { type OptionalOperands, optionalOperands } from "../spirv/image-operands.ts";
import { Kind } from "../spirv/type-kind.ts";
import { type Lowering, NO_PARTS } from "./context.ts";
import {
  defineTexel,
  describeImage,
  emitImage,
  type ImageOperand,
  imageAt,
  imageDescriptor,
  querySize,
  SPARSE_TEXEL,
  TEXEL,
} from "./image-operand.ts";
import { lowerGather, lowerLodQuery, lowerSample } from "./image-sampling.ts";
import { defineBools, defineWords, floatsOf, signedOf, split, wordsAt } from "./numbers.ts";
import { descriptorOf, handleOf, Pointer, pointerOf, Target } from "./pointer.ts";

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
  defineTexel(cx, split(cx.b, texel), isSparse);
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
  const image = describeImage(cx, source.type, [handleOf(cx, source.resource, source.element)]);
  const words = texelCoordinates(cx, image, 4, 0);
  if (image.traits.multisampled) words.push(wordsAt(cx, 5, 1)[0]);
  const pointer = new Pointer(Target.Texel, cx.type(cx.resultType.pointeeId));
  pointer.access = image.flags | ImageFlag.Storage;
  pointer.base = image.handle;
  pointer.offset = cx.b.vec(words);
  cx.bind(cx.resultId, cx.resultType, NO_PARTS, pointer);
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
