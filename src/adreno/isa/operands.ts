// An operand is one number: a register from 0 to 255, and anything else below zero, which leaves the larger numbers
// to a compiler's virtual registers. It does not say how wide it is; as in the hardware, the instruction does.

/**
 * A register is 4 * number + component. Half register `h` overlays half `h & 1` of full register `h >> 1`, so only
 * r0 to r23 have halves. The shared registers, one value for the whole wave, overlay theirs in the same way.
 */
export enum Reg {
  None = -1,
  /** r48.x to r55.w. */
  FirstShared = 192,
  SharedEnd = 224,
  A0 = 244,
  A1 = 245,
  /** p0.x to p0.w. */
  P0 = 248,
  /** r63.x: a result that goes nowhere. */
  Discard = 252,
}

export enum Kind {
  None,
  /** A word of the constant file. A half source narrows it. */
  Constant,
  /** A small integer. */
  Immediate,
  /** An entry of `FLOATS`. */
  Float,
  /** The register or constant at a0.x plus an offset. */
  RelativeRegister,
  RelativeConstant,
  /** The 32 bits of `Instruction.imm`. */
  Literal,
  Register,
}

export const CONSTANT_WORDS = 2048;

/** The numbers that a float instruction of category 2 or 4 can name. */
export const FLOATS: readonly number[] = [
  0,
  0.5,
  1,
  2,
  Math.E,
  Math.PI,
  1 / Math.PI,
  Math.LN2,
  Math.LOG2E,
  Math.LN2 / Math.LN10,
  Math.LN10 / Math.LN2,
  4,
];

export function operandOf(kind: Kind, value: number): number {
  return kind === Kind.Register ? value : ~((kind << 16) | (value & 0xffff));
}

export function kindOf(operand: number): Kind {
  return operand >= 0 ? Kind.Register : ~operand >> 16;
}

/** The register, word, integer, index or offset. */
export function valueIn(operand: number): number {
  return operand >= 0 ? operand : (~operand << 16) >> 16;
}

export function constant(word: number): number {
  return operandOf(Kind.Constant, word);
}

export function immediate(value: number): number {
  return operandOf(Kind.Immediate, value);
}

export const LITERAL: number = operandOf(Kind.Literal, 0);

export function isShared(operand: number): boolean {
  return operand >= Reg.FirstShared && operand < Reg.SharedEnd;
}

export function isPredicate(operand: number): boolean {
  return operand >> 2 === Reg.P0 >> 2;
}
