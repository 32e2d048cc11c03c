import type { Mnemonic } from "./mnemonic.ts";

/**
 * One instruction: its operands, its traits, and its opcode in a column for each generation.
 *
 * The signature is `result=sources`, a letter for each operand, as `OperandType` spells them. The sources stand in the
 * order of `Instruction.src0` to `src3`.
 */
export type Row = readonly [
  mnemonic: Mnemonic,
  signature: string,
  traits: number,
  gfx6: number,
  gfx9: number,
  gfx10: number,
  gfx11: number,
];

/** In place of an opcode: the generation lacks the instruction. */
export const NO = -1;

/** The letters of signatures, in the order of `OperandType`. */
export const OPERAND_LETTERS = "-ifhlsdm348x?wpq";

export enum OperandType {
  /** `-` */
  None,
  /** `i` */
  Bits32,
  /** `f` */
  Float32,
  /** `h`: the low half of a register. */
  Float16,
  /** `l`: a literal is zero-extended. */
  Bits64,
  /** `s`: a literal is sign-extended. */
  Signed64,
  /** `d`: a literal is the high word. */
  Float64,
  /** `m`: a bit for each lane, in scalar registers. */
  LaneMask,
  /** `3` */
  Words3,
  /** `4` */
  Words4,
  /** `8` */
  Words8,
  /** `x` */
  Words16,
  /** `?`: the instruction's modifiers or mask decide the size. */
  Variable,
  /** `w`: an integer in the low half of a register. */
  Bits16,
  /** `p` */
  PackedFloat16,
  /** `q` */
  PackedBits16,
}

export enum Trait {
  ReadsScc = 1 << 0,
  WritesScc = 1 << 1,
  /** Without naming it. The VCC of a short compare, carry or select is an operand instead. */
  ReadsVcc = 1 << 2,
  ReadsExec = 1 << 3,
  WritesExec = 1 << 4,
  ReadsM0 = 1 << 5,
  /** The destination's old value matters, as in `v_mac_f32`. */
  ReadsResult = 1 << 6,
  /** Writes a lane mask to `sdst` too. */
  Carries = 1 << 7,
  /** The first two sources may change places. */
  Commutes = 1 << 8,
  /** A vector instruction whose `dst` is a scalar register. */
  ScalarResult = 1 << 9,
  /** Works on the lane that `src1` names, whatever EXEC holds. */
  OneLane = 1 << 10,
  /** Has no VOP3 form. */
  ShortOnly = 1 << 11,
  QuarterRate = 1 << 12,
  /** An atomic both loads and stores. */
  Loads = 1 << 13,
  Stores = 1 << 14,
  /** The immediate is two 8-bit offsets, counted in elements. */
  TwoOffsets = 1 << 15,
  /** The immediate is the distance from the next instruction, in words. */
  Branch = 1 << 16,
  UnsignedImmediate = 1 << 17,
  /** `src1`, or `src2`, is always a literal. */
  LiteralFactor = 1 << 18,
  LiteralAddend = 1 << 19,
  /** Runs on a pipeline of its own from GFX10. */
  Transcendental = 1 << 20,
}
