import { NONE, type Value } from "../../ir/code.ts";
import type { LaneBuilder } from "../../lane/builder.ts";
import { LaneOp, Type } from "../../lane/ops.ts";
import type { Modifier } from "../isa/instruction.ts";

export interface Export {
  target: number;
  /** Up to four words, or two packed ones. */
  values: readonly (Value | undefined)[];
  modifiers: Modifier | 0;
}

/** In Lane IR, an export's immediate is its target and its flags are the instruction's modifiers. */
export function emitExport(b: LaneBuilder, { target, values, modifiers }: Export): void {
  b.row(LaneOp.Export, Type.Void, target, modifiers);
  for (let channel = 0; channel < 4; channel++) b.code.addOperand(values[channel] ?? NONE);
}
