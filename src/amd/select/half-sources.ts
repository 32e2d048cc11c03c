// Where half floats are. Lane IR keeps each zero-extended in a word and computes in floats. A chip with 16-bit
// arithmetic leaves them in either half of a register instead, and clears the other half only for a reader that cares.
import { NONE, type Value } from "../../ir/code.ts";
import { LaneOp, Type } from "../../lane/ops.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { halfBits, toFloat, toHalf } from "../../semantics/bits.ts";
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import type { Selection } from "./selection.ts";

export interface Half {
  operand: Operand;
  isHigh: boolean;
}

/** A float that a half holds exactly: a converted `word`, or else the constant `bits`, under these modifiers. */
export interface HalfSource {
  word: Value;
  bits: number;
  modifiers: number;
}

export function halfSourceOf(s: Selection, float: Value): HalfSource | undefined {
  const { code } = s;
  let value = float;
  let modifiers = 0;
  for (let op = s.opcode(value); op === LaneOp.FNeg || op === LaneOp.FAbs; op = s.opcode(value)) {
    if (op === LaneOp.FAbs) modifiers |= Modifier.Abs0;
    else if (!(modifiers & Modifier.Abs0)) modifiers ^= Modifier.Neg0;
    value = code.operand(value, 0);
  }
  if (s.opcode(value) === LaneOp.HalfToFloat) return { word: code.operand(value, 0), bits: 0, modifiers };
  const bits = code.type(value) === Type.Word ? s.bitsOf(value) : undefined;
  if (bits === undefined) return undefined;
  const half = halfBits(toFloat(bits));
  return toHalf(half) === toFloat(bits) ? { word: NONE, bits: half, modifiers } : undefined;
}

/** Whether the operation only picks a half of its first operand. */
export function picksHalf(s: Selection, inst: Value): boolean {
  const op = s.opcode(inst);
  if (op !== LaneOp.And && op !== LaneOp.UShr) return false;
  return s.bitsOf(s.code.operand(inst, 1)) === (op === LaneOp.And ? 0xffff : 16);
}

/** Where the low 16 bits of a word are. */
export function halfOf(s: Selection, word: Value): Half {
  if (s.opcode(word) === LaneOp.FloatToHalf) {
    // A product that waited for a sum in vain is made on demand.
    if (!s.halves.has(word)) s.operand(word);
    return s.halves.get(word) as Half;
  }
  const picks = s.isPending(word) && picksHalf(s, word);
  const operand = picks ? s.source(word, 0) : s.operand(word);
  // A 16-bit instruction would take a float's inline code for the half of that value.
  const isInlineFloat = operand >= Reg.Half && operand <= Reg.InverseTwoPi;
  return { operand: isInlineFloat ? s.toScalar(operand) : operand, isHigh: picks && s.opcode(word) === LaneOp.UShr };
}

/** The low 16 bits of a word in their place, with anything above them. */
export function lowHalf(s: Selection, word: Value): Operand {
  const { operand, isHigh } = halfOf(s, word);
  return isHigh ? s.operand(word) : operand;
}

/** The half, zero-extended. */
export function wholeWord(s: Selection, { operand, isHigh }: Half): Operand {
  return isHigh
    ? s.vector(M.v_lshrrev_b32, s.constant(16), operand)
    : s.vector(M.v_and_b32, s.constant(0xffff), operand);
}

/** Like `Emitter.vector`, with a set of `OpSel` bits, which are the same whatever register each source ends up in. */
export function emitSelecting(s: Selection, mnemonic: M, sources: Operand[], modifiers: number, mask: number): Operand {
  const result = s.vector(mnemonic, sources[0], sources[1] ?? ABSENT, sources[2] ?? ABSENT, modifiers);
  s.program.instructions[s.program.instructions.length - 1].mask = mask;
  return result;
}
