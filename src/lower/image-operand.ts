// What all image instructions share: the image that they name, and the texel that they give.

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
  type Type,
} from "../lane/ops.ts";
import { Dim } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { ImageTraits } from "../spirv/types.ts";
import type { Lowering } from "./context.ts";
import { dimOf } from "./image-address.ts";
import { split, toHalf, truncate } from "./numbers.ts";
import { descriptorOf } from "./pointer.ts";
import { requireQuads } from "./quads.ts";
import type { ShaderType } from "./types.ts";

/** An image operand, and the flags that its type decides. */
export interface ImageOperand {
  handle: Value;
  samplerHandle: Value;
  traits: ImageTraits;
  /** The sampled type. */
  texel: ShaderType;
  dim: ImageDim;
  flags: number;
}

export const TEXEL = 4 as Type;

export const SPARSE_TEXEL = 5 as Type;

export function describeImage(cx: Lowering, type: ShaderType, parts: readonly Value[]): ImageOperand {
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

export function imageAt(cx: Lowering, index: number): ImageOperand {
  const { type, parts } = cx.operandAt(index);
  return describeImage(cx, type, parts);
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

/** Gives four words, and a fifth that tells residency, as the instruction's result. */
export function defineTexel(cx: Lowering, words: readonly Value[], isSparse: boolean): void {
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

export function querySize(cx: Lowering, image: ImageOperand, level: Value): Value[] {
  return split(
    cx.b,
    emitImage(cx, image.flags | ImageAction.Size, TEXEL, 0, [imageDescriptor(cx, image), NONE, level]),
  );
}
