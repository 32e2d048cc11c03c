import type { Value } from "../../ir/code.ts";
import { LaneOp, Type } from "../../lane/ops.ts";
import type { Operand } from "../../machine/program.ts";
import { Modifier } from "../isa/instruction.ts";
import type { Selection } from "./selection.ts";

/** Gathers the sources of one float instruction in order, with negation and magnitude folded into its modifiers. */
export class FloatSources {
  modifiers = 0;
  private index = 0;

  constructor(private readonly s: Selection) {}

  /** Notes the modifiers, as for source 0, of a source that the caller has found. */
  skip(modifiers: number): void {
    this.modifiers |= modifiers << this.index++;
  }

  add(given: Value, negate = false): Operand {
    const { s } = this;
    let value = given;
    let modifiers = negate ? Modifier.Neg0 : 0;
    for (let op = s.opcode(value); op === LaneOp.FNeg || op === LaneOp.FAbs; op = s.opcode(value)) {
      if (op === LaneOp.FAbs) modifiers |= Modifier.Abs0;
      else if (!(modifiers & Modifier.Abs0)) modifiers ^= Modifier.Neg0;
      value = s.code.operand(value, 0);
    }
    this.modifiers |= modifiers << this.index++;
    return s.code.type(value) === Type.Pair ? s.pair(value) : s.operand(value);
  }
}
