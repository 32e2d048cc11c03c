// Image instructions that go through a sampler.

import { NONE, type Value } from "../ir/code.ts";
import { axesOf, DescriptorKind, ImageAction, ImageDim, ImageFlag, imageDimOf, LaneOp } from "../lane/ops.ts";
import { type OptionalOperands, optionalOperands } from "../spirv/image-operands.ts";
import { Kind } from "../spirv/type-kind.ts";
import { type Lowering, NO_PARTS } from "./context.ts";
import { packAddress, projectCube, type SampleAddress } from "./image-address.ts";
import {
  defineTexel,
  emitImage,
  type ImageOperand,
  imageAt,
  imageDescriptor,
  querySize,
  SPARSE_TEXEL,
  TEXEL,
} from "./image-operand.ts";
import { defineFloats, numberResult, singlesAt, split, wordsAt } from "./numbers.ts";
import { descriptorOf } from "./pointer.ts";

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
  return split(cx.b, emitImage(cx, image.flags | flags | packed.flags, type, component, operands));
}

/** `form` counts from OpImageSampleImplicitLod: bit 1 for a depth reference, and bit 2 for projection. */
export function lowerSample(cx: Lowering, form: number, isSparse: boolean): void {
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

export function lowerGather(cx: Lowering, compares: boolean, isSparse: boolean): void {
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

export function lowerLodQuery(cx: Lowering, image: ImageOperand): void {
  const flat = { ...image, flags: image.flags & ~ImageFlag.Arrayed };
  const address = readSampleAddress(cx, flat, optionalOperands(cx, cx.end - cx.at), false);
  if (imageDimOf(flat.flags) === ImageDim.Cube) projectCube(cx.b, address);
  if (numberResult(cx, Kind.Float, 2).width === 64) cx.wrongResultType();
  defineFloats(cx, emitSample(cx, flat, ImageAction.QueryLod, 0, address).slice(0, 2));
}
