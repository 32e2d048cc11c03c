/**
 * The values that keep an operation defined: divisors, indices, shifts and the like, and what computes them. If one
 * were changed at will, engines would come to differ with no fault in either.
 */
import { Glsl, Op } from "../spirv/enums.generated.ts";
import type { Listing } from "./listing.ts";

/** The constants that may stand for a value, as bits. */
export enum Safe {
  Zero = 1,
  One = 2,
}

/** By opcode: the word from which on its operands are delicate, and what is safe there. */
const DELICATE_OPERANDS = new Map<number, readonly [number, Safe]>([
  ...[Op.UDiv, Op.SDiv, Op.UMod, Op.FDiv, Op.FMod, Op.FRem].map((op) => [op, [4, Safe.One]] as const),
  // Vulkan leaves these undefined for a negative dividend too.
  ...[Op.SMod, Op.SRem].map((op) => [op, [3, Safe.One]] as const),
  ...[
    Op.AccessChain,
    Op.InBoundsAccessChain,
    Op.PtrAccessChain,
    Op.VectorExtractDynamic,
    Op.ShiftLeftLogical,
    Op.ShiftRightLogical,
    Op.ShiftRightArithmetic,
    Op.BitFieldSExtract,
    Op.BitFieldUExtract,
    Op.ImageFetch,
    Op.ImageRead,
  ].map((op) => [op, [4, Safe.Zero]] as const),
  ...[
    Op.VectorInsertDynamic,
    Op.BitFieldInsert,
    Op.GroupNonUniformBroadcast,
    Op.GroupNonUniformShuffle,
    Op.GroupNonUniformShuffleXor,
  ].map((op) => [op, [5, Safe.Zero]] as const),
]);

/** These are undefined if the lower bound is above the upper, and no constant is safe for either. */
const CLAMPS = new Set([Glsl.FClamp, Glsl.UClamp, Glsl.SClamp, Glsl.NClamp]);
const CLAMP_BOUNDS = [6, 0 as Safe] as const;

/** With a constant operand, these bound their result whatever the other is. */
const BOUNDING = new Set([Op.BitwiseAnd, Op.BitwiseOr, Op.UMod, Op.ShiftRightLogical]);

/** By id: the `Safe` bits. Any value will do for an id that is not there. */
export function delicateValues({ instructions, definitions }: Listing): Map<number, number> {
  const safe = new Map<number, number>();
  for (const { opcode, words, uses } of instructions) {
    const rule = opcode === Op.ExtInst && CLAMPS.has(words[4]) ? CLAMP_BOUNDS : DELICATE_OPERANDS.get(opcode);
    if (rule)
      for (const use of uses) if (use >= rule[0]) safe.set(words[use], (safe.get(words[use]) ?? rule[1]) & rule[1]);
  }
  // A map's iterator also visits what is added on the way.
  for (const id of safe.keys()) {
    const definition = definitions.get(id);
    if (!definition?.isInFunction || definition.opcode === Op.Load) continue;
    const sources = definition.uses
      .map((use) => definition.words[use])
      .filter((each) => definitions.get(each)?.isInFunction);
    if (!BOUNDING.has(definition.opcode) || sources.length > 1) for (const source of sources) safe.set(source, 0);
  }
  return safe;
}
