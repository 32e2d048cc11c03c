// Lane IR counts offsets in bytes, and descriptors count them in elements.
import { NONE, type Value } from "../../ir/code.ts";
import { LaneOp } from "../../lane/ops.ts";
import { zeroLowBits } from "../../lane/range.ts";
import type { Operand } from "../../machine/program.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { immediate } from "../isa/operands.ts";
import { plus } from "./descriptors.ts";
import { scale } from "./integer.ts";
import type { Selection } from "./selection.ts";

const MAX_SHIFT = 4;

/** The offset, which may be NONE, divided by 2 ** `shift`. Where it can, it undoes the multiplication that made it. */
export function inElements(s: Selection, offset: Value, shift: number): Operand {
  if (offset === NONE) return immediate(0);
  if (shift === 0) return s.operand(offset);
  const key = offset * MAX_SHIFT + shift;
  let elements = s.remembered.get(key);
  if (elements === undefined) {
    elements = divide(s, offset, shift);
    s.remembered.set(key, elements);
  }
  return elements;
}

function divide(s: Selection, offset: Value, shift: number): Operand {
  const { code } = s;
  const op = code.opcode(offset);
  const fixed = s.bitsOf(offset);
  if (fixed !== undefined) return s.number(fixed >> shift);
  if ((op === LaneOp.Shl || op === LaneOp.IMul || op === LaneOp.IAdd) && zeroLowBits(code, offset) >= shift) {
    const x = code.operand(offset, 0);
    const y = code.operand(offset, 1);
    const bits = s.bitsOf(y);
    if (op === LaneOp.IAdd) {
      const first = inElements(s, x, shift);
      return bits === undefined ? s.alu(M.add_u, first, inElements(s, y, shift)) : plus(s, first, bits >> shift);
    }
    const factor = bits === undefined ? 0 : op === LaneOp.Shl ? 1 << bits : bits;
    if (factor > 0 && factor % (1 << shift) === 0) return scale(s, x, factor >> shift);
  }
  // The offset may be negative until the fixed part is added.
  return s.aluWith(M.ashr_b, s.operand(offset), shift);
}
