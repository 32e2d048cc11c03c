import { type Code, NONE, type Value } from "../../ir/code.ts";
import type { LaneBuilder } from "../../lane/builder.ts";
import { LaneOp, Type } from "../../lane/ops.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { ExportTarget } from "../isa/formats.ts";
import { Modifier } from "../isa/instruction.ts";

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

export function isParameter(code: Code, inst: Value): boolean {
  return code.opcode(inst) === LaneOp.Export && code.immediate(inst) >= ExportTarget.Parameter;
}

/** Where a fragment shader with nothing to write sends its one export. */
export function emptyExportTarget({ generation }: Chip): number {
  return generation === Generation.Gfx11 ? ExportTarget.Color : ExportTarget.Null;
}

/** The modifiers of a fragment shader's last export. On GFX11, EXEC always says which fragments stay. */
export function lastPixelExport({ generation }: Chip): Modifier {
  return generation === Generation.Gfx11 ? Modifier.Done : Modifier.Done | Modifier.Vm;
}
