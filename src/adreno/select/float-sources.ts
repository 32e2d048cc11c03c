import type { Value } from "../../ir/code.ts";
import { LaneOp } from "../../lane/ops.ts";
import type { Operand } from "../../machine/program.ts";
import { halfBits, toFloat, toHalf } from "../../semantics/bits.ts";
import { Modifier } from "../isa/instruction.ts";
import type { Selection } from "./selection.ts";

const HALF_SIGN = 0x8000;

function withoutSign({ code }: Selection, given: Value): Value {
  let value = given;
  while (code.opcode(value) === LaneOp.FNeg || code.opcode(value) === LaneOp.FAbs) value = code.operand(value, 0);
  return value;
}

/** Gathers the sources of one float instruction in order, with negation and magnitude folded into its modifiers. */
export class FloatSources {
  modifiers: number;
  private index = 0;

  /** @param takesMagnitude Category 3 does not. */
  constructor(
    private readonly s: Selection,
    private readonly isHalf = false,
    private readonly takesMagnitude = true,
  ) {
    this.modifiers = isHalf ? Modifier.Half : 0;
  }

  /** Whether the instruction's operands are half floats, of which the second may be a constant. */
  static areHalves(s: Selection, inst: Value): boolean {
    const { code } = s;
    const isHalf = (value: Value): boolean => code.opcode(withoutSign(s, value)) === LaneOp.HalfToFloat;
    if (!isHalf(code.operand(inst, 0))) return false;
    if (code.operandCount(inst) === 1) return true;
    const bits = s.bitsOf(code.operand(inst, 1));
    if (bits === undefined) return isHalf(code.operand(inst, 1));
    // The instruction narrows a constant as it reads it from the pool.
    return toHalf(halfBits(toFloat(bits))) === toFloat(bits) && s.context.constants.literal(bits) >= 0;
  }

  add(given: Value, negate = false): Operand {
    const { s } = this;
    const { code } = s;
    let value = given;
    let modifiers = negate ? Modifier.Neg0 : 0;
    let isInHalf = false;
    for (; ; value = code.operand(value, 0)) {
      const op = isInHalf ? halfSignChange(s, value) : code.opcode(value);
      if (op === LaneOp.FAbs && this.takesMagnitude) modifiers |= Modifier.Abs0;
      else if (op === LaneOp.FNeg) modifiers ^= modifiers & Modifier.Abs0 ? 0 : Modifier.Neg0;
      else if (op === LaneOp.HalfToFloat && this.isHalf) isInHalf = true;
      else break;
    }
    this.modifiers |= modifiers << this.index++;
    return isInHalf ? s.half(value) : s.operand(value);
  }
}

/** Lowering changes the sign of a half float on its bits. Returns FNeg or FAbs for that, and otherwise Nop. */
function halfSignChange(s: Selection, value: Value): LaneOp {
  const op = s.code.opcode(value);
  if (op !== LaneOp.Xor && op !== LaneOp.And) return LaneOp.Nop;
  const bits = s.bitsOf(s.code.operand(value, 1));
  if (op === LaneOp.Xor) return bits === HALF_SIGN ? LaneOp.FNeg : LaneOp.Nop;
  return bits === HALF_SIGN - 1 ? LaneOp.FAbs : LaneOp.Nop;
}
