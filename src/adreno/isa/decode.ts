import { tryEncode } from "./encode.ts";
import { Word } from "./field.ts";
import { Instruction } from "./instruction.ts";
import { allRows, type Row } from "./table.ts";

function getFlags(positions: Int8Array, word: Word): number {
  let flags = 0;
  for (let i = 0; i < positions.length; i++) if (positions[i] >>> 6 === 0) flags |= word.get(positions[i], 1) << i;
  return flags;
}

const given = new Word();
const again = new Word();

function readAs({ mnemonic, form }: Row, inst: Instruction): boolean {
  inst.reset(mnemonic);
  inst.modifiers = getFlags(form.modifierBits, given);
  inst.options = getFlags(form.optionBits, given);
  for (const field of form.fields) field.decode?.(given, inst);
  return tryEncode(inst, again) && again.low === given.low && again.high === given.high;
}

/** The instruction that encodes to exactly these words, if there is one. */
export function decode(low: number, high: number): Instruction | undefined {
  given.low = low | 0;
  given.high = high | 0;
  const inst = new Instruction();
  for (const row of allRows()) {
    const { fixed } = row;
    if (row.category !== high >>> 29 || (low & fixed.low) !== fixed.low || (high & fixed.high) !== fixed.high) continue;
    if (readAs(row, inst)) return inst;
  }
  return undefined;
}
