// A `constexpr sampler` is its state, packed in 64 bits. SPIR-V has no such thing, so each becomes a descriptor.
import type { MetalSampler } from "../../pipeline/metal-function.ts";
import { toHalf } from "../../semantics/bits.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { Global } from "../bitcode/module.ts";
import { type EntryContext, FirstBinding } from "./context.ts";
import { asBits } from "./metadata.ts";

/** The first bit of each field. The address modes of s, t and r come first, in three bits each. */
enum Field {
  MagFilter = 9,
  MinFilter = 11,
  MipFilter = 13,
  Pixel = 15,
  Compare = 16,
  Anisotropy = 20,
  MinLod = 24,
  MaxLod = 40,
  Border = 56,
  Reduction = 58,
}

const CLAMP_TO_ZERO = 0;
const CLAMP_TO_BORDER = 4;
const WRAPS = ["clampToBorder", "clampToEdge", "repeat", "mirroredRepeat", "clampToBorder"];
const FILTERS = ["nearest", "linear"];
const COMPARISONS = [
  "never",
  "less",
  "lessOrEqual",
  "greater",
  "greaterOrEqual",
  "equal",
  "notEqual",
  "always",
  "never",
];
const BORDERS = ["transparentBlack", "opaqueBlack", "opaqueWhite"];
/** Vulkan's way to use only the first level, and yet tell minifying from magnifying. */
const FIRST_LEVEL_ONLY = 0.25;
const NO_LOD_LIMIT = 1000;

export const PIXEL_COORDINATES = 1n << BigInt(Field.Pixel);
/** Picks one texel of any level. */
export const NEAREST_TEXEL = 0o111n | (1n << BigInt(Field.MipFilter)) | (0x7bffn << BigInt(Field.MaxLod));

export function isNearest(packed: bigint): boolean {
  return ((packed >> BigInt(Field.MagFilter)) & 3n) === 0n;
}

/** The global is one word, or in later versions two, of which the second holds the level's bias. */
export function packedState(cx: EntryContext, { initializer, name }: Global): bigint {
  const words =
    initializer && "elements" in initializer && initializer.elements.length > 0 ? initializer.elements : [initializer];
  const [state, rest = 0n] = words.map(asBits);
  if (state === undefined)
    return cx.lifter.fail("air/metadata", `${name} is used as a sampler, but holds no sampler's state`);
  if (rest !== 0n) cx.lifter.fail("unsupported/sampler", "a constexpr sampler has a bias, which is not supported");
  return state;
}

export function constexprSampler(cx: EntryContext, packed: bigint): Id {
  let variable = cx.constexprSamplers.get(packed);
  if (variable === undefined) {
    const binding = FirstBinding.ConstexprSampler + (cx.options.firstSampler ?? 0) + cx.record.samplers.length;
    if (binding >= FirstBinding.ArgumentBuffer)
      cx.lifter.fail("limit/samplers", "there are too many constexpr samplers");
    cx.record.samplers.push({ set: cx.set, binding, ...unpack(cx, packed) });
    variable = cx.descriptor(cx.lifter.editor.types.type(Op.TypeSampler), binding, "constexpr_sampler");
    cx.constexprSamplers.set(packed, variable);
  }
  return variable;
}

function unpack(cx: EntryContext, packed: bigint): Pick<MetalSampler, "state" | "maxAnisotropy"> {
  const field = (first: number, width: number): number => Number(BigInt.asUintN(width, packed >> BigInt(first)));
  const refuse = (what: string): never =>
    cx.lifter.fail("unsupported/sampler", `a constexpr sampler has ${what}, which is not supported`);
  if (field(Field.Reduction, 2) !== 0) refuse("a minimum or maximum reduction");
  const modes = [0, 3, 6].map((first) => field(first, 3));
  const border = modes.includes(CLAMP_TO_BORDER) ? field(Field.Border, 2) : 0;
  if (border !== 0 && modes.includes(CLAMP_TO_ZERO)) refuse("both clamp_to_zero and a border colour");
  const mipFilter = field(Field.MipFilter, 2);
  const lod = (first: Field): number => Math.min(Math.max(toHalf(field(first, 16)) || 0, 0), NO_LOD_LIMIT);
  const hasLevels = mipFilter !== 0;
  return {
    maxAnisotropy: field(Field.Anisotropy, 4) + 1,
    state: {
      magFilter: FILTERS[field(Field.MagFilter, 2)] ?? refuse("a bicubic filter"),
      minFilter: FILTERS[field(Field.MinFilter, 2)] ?? refuse("a bicubic filter"),
      mipFilter: FILTERS[mipFilter === 2 ? 1 : 0],
      wrap: modes.map((mode) => WRAPS[mode] ?? refuse("an unknown address mode")),
      minLod: hasLevels ? lod(Field.MinLod) : 0,
      maxLod: hasLevels ? Math.max(lod(Field.MaxLod), lod(Field.MinLod)) : FIRST_LEVEL_ONLY,
      compare: COMPARISONS[field(Field.Compare, 4)] ?? refuse("an unknown comparison"),
      border: BORDERS[border] ?? refuse("an unknown border colour"),
    },
  };
}
