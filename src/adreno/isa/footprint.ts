// Which registers an instruction reads and writes, as its row says.
import { Slot } from "./field.ts";
import type { Instruction } from "./instruction.ts";
import { Reg } from "./operands.ts";
import { rowOf } from "./table.ts";

export function isHalfSource(inst: Instruction, index: number): boolean {
  return rowOf(inst.mnemonic).form.operands[index]?.isHalf(inst) === true;
}

export function isHalfResult(inst: Instruction): boolean {
  return isHalfSource(inst, Slot.Dst);
}

/** How many registers of its width a source spans. */
export function sourceWords(inst: Instruction, index: number): number {
  return inst.source(index) === Reg.None ? 0 : (rowOf(inst.mnemonic).form.operands[index]?.length(inst) ?? 0);
}

/** In category 5, the span includes the channels that the mask skips. */
export function resultWords(inst: Instruction): number {
  return rowOf(inst.mnemonic).form.operands[Slot.Dst]?.length(inst) ?? 0;
}
