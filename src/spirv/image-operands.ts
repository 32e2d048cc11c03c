import type { Cursor } from "./cursor.ts";
import { ImageOperands } from "./enums.generated.ts";

/** The word index of each optional operand that an image instruction has, or 0. */
export interface OptionalOperands {
  mask: number;
  bias: number;
  lod: number;
  gradients: number;
  offset: number;
  offsets: number;
  sample: number;
  minLod: number;
}

const KNOWN_OPERANDS = (ImageOperands.Nontemporal * 2 - 1) | ImageOperands.Offsets;

/** Reads the mask at word `first`, if there is one, and finds what follows it. */
export function optionalOperands(cx: Cursor, first: number): OptionalOperands {
  const mask = cx.hasWord(first) ? cx.word(first) : 0;
  if (mask & ~KNOWN_OPERANDS) cx.fail("unsupported/instruction", "an image operand is unknown");
  let next = first + 1;
  const take = (bit: number, words = 1): number => {
    if (!(mask & bit)) return 0;
    next += words;
    return next - words;
  };
  const bias = take(ImageOperands.Bias);
  const lod = take(ImageOperands.Lod);
  const gradients = take(ImageOperands.Grad, 2);
  const offset = take(ImageOperands.ConstOffset | ImageOperands.Offset);
  const constantOffsets = take(ImageOperands.ConstOffsets);
  const sample = take(ImageOperands.Sample);
  const minLod = take(ImageOperands.MinLod);
  take(ImageOperands.MakeTexelAvailable);
  take(ImageOperands.MakeTexelVisible);
  return {
    mask,
    bias,
    lod,
    gradients,
    offset,
    offsets: constantOffsets || take(ImageOperands.Offsets),
    sample,
    minLod,
  };
}
