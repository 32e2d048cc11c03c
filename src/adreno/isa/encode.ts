import { InternalError } from "../../base/errors.ts";
import { ELSEWHERE, nameOf, Word } from "./field.ts";
import type { Instruction } from "./instruction.ts";
import { rowOf } from "./table.ts";

function putFlags(flags: number, positions: Int8Array, word: Word): boolean {
  for (let rest = flags; rest !== 0; rest &= rest - 1) {
    const at = positions[31 - Math.clz32(rest & -rest)];
    if (at < 0) return false;
    if (at !== ELSEWHERE) word.put(at, 1);
  }
  return true;
}

/** Returns false if an operand or a flag does not fit the instruction. */
export function tryEncode(inst: Instruction, word: Word): boolean {
  const { form, fixed, category } = rowOf(inst.mnemonic);
  word.low = fixed.low;
  word.high = fixed.high;
  if (!putFlags(inst.modifiers, form.modifierBits, word) || !putFlags(inst.options, form.optionBits, word))
    return false;
  const { encoders } = form;
  for (let i = 0; i < encoders.length; i++) if (!encoders[i](inst, word)) return false;
  return (inst.nops === 0 || category === 2 || category === 3) && (inst.repeat === 0 || form.repeats);
}

const scratch = new Word();

/** Writes `words[at]` and `words[at + 1]`. */
export function encode(inst: Instruction, words: Uint32Array, at: number): void {
  if (!tryEncode(inst, scratch))
    throw new InternalError(`${nameOf(inst.mnemonic)} cannot hold ${JSON.stringify(inst)}`);
  words[at] = scratch.low;
  words[at + 1] = scratch.high;
}
