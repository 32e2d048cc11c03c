import { Mnemonic } from "./mnemonic.ts";

/** What the suffixes of an image mnemonic say. The address holds, in order: the first four, coordinates, a level. */
export interface ImageVariant {
  offset: boolean;
  bias: boolean;
  compare: boolean;
  gradients: boolean;
  /** A level of detail or a mip level. */
  level: boolean;
  levelClamp: boolean;
  levelZero: boolean;
  gather: boolean;
}

export function imageVariant(mnemonic: Mnemonic): ImageVariant {
  const parts = Mnemonic[mnemonic].split("_");
  return {
    offset: parts.includes("o"),
    bias: parts.includes("b"),
    compare: parts.includes("c"),
    gradients: parts.includes("d") || parts.includes("cd"),
    level: parts.includes("l") || parts.includes("mip"),
    levelClamp: parts.includes("cl"),
    levelZero: parts.includes("lz"),
    gather: parts.includes("gather4"),
  };
}

/** The length of the address, for an image with so many coordinates (layer included) and axes that have gradients. */
export function imageAddressWords(variant: ImageVariant, coordinates: number, axes: number): number {
  const { offset, bias, compare, gradients, level, levelClamp } = variant;
  return +offset + +bias + +compare + (gradients ? 2 * axes : 0) + coordinates + +(level || levelClamp);
}
