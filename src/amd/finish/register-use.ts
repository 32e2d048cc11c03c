import type { Chip } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { traitsOf } from "../isa/table.ts";

/** No operand is longer. */
const LONGEST_RUN = 16;

function overlap(a: number, aWords: number, b: number, bWords: number): boolean {
  return a !== Reg.None && b !== Reg.None && a < b + bWords && b < a + aWords;
}

/** Whether the instruction writes any of so many registers from `first`. */
export function writesRegisters({ maskWords }: Chip, inst: Instruction, first: number, words: number): boolean {
  if (overlap(inst.dst, inst.resultWords(maskWords), first, words) || overlap(inst.sdst, maskWords, first, words))
    return true;
  if (inst.mnemonic === M.v_swap_b32) return overlap(inst.src0, 1, first, words);
  return (traitsOf(inst.mnemonic) & Trait.WritesExec) !== 0 && overlap(Reg.Exec, maskWords, first, words);
}

/** The same for its operands, and for a result that it reads. */
export function readsRegisters({ maskWords }: Chip, inst: Instruction, first: number, words: number): boolean {
  for (let index = 0; index < 4; index++) {
    const source = inst.source(index);
    if (!overlap(source, LONGEST_RUN, first, words)) continue;
    if (overlap(source, inst.sourceWords(index, maskWords), first, words)) return true;
  }
  if (inst.addresses) return inst.addresses.some((code) => overlap(code, 1, first, words));
  return (traitsOf(inst.mnemonic) & Trait.ReadsResult) !== 0 && overlap(inst.dst, inst.resultWords(), first, words);
}
