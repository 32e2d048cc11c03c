import { type Instruction, Modifier } from "./instruction.ts";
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

export enum Dimension {
  D1,
  D2,
  D3,
  Cube,
  D1Array,
  D2Array,
  D2Multisampled,
  D2MultisampledArray,
}

/** By dimension: the coordinates, with any layer and sample, and the axes that have gradients. */
const COORDINATES = [1, 2, 3, 3, 2, 3, 3, 4];
export const DIMENSION_AXES = [1, 2, 3, 2, 1, 2, 2, 2];

const variants: ImageVariant[] = [];

export function imageVariant(mnemonic: Mnemonic): ImageVariant {
  variants[mnemonic - Mnemonic.image_load] ??= parseVariant(mnemonic);
  return variants[mnemonic - Mnemonic.image_load];
}

function parseVariant(mnemonic: Mnemonic): ImageVariant {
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
export function imageAddressWords(variant: ImageVariant, coordinates: number, axes: number, inHalves = false): number {
  const { offset, bias, compare, gradients, level, levelClamp } = variant;
  const position = coordinates + +(level || levelClamp);
  return +offset + +bias + +compare + (gradients ? 2 * axes : 0) + (inHalves ? (position + 1) >> 1 : position);
}

/** The same from GFX10, where the instruction names its dimension. */
export function dimensionAddressWords({ mnemonic, format, modifiers }: Instruction): number {
  if (mnemonic === Mnemonic.image_get_resinfo) return 1;
  const inHalves = (modifiers & Modifier.A16) !== 0;
  return imageAddressWords(imageVariant(mnemonic), COORDINATES[format], DIMENSION_AXES[format], inHalves);
}
