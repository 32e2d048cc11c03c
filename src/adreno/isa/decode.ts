import { countBits } from "../../semantics/integer.ts";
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

let candidates: Row[][] | undefined;

/** By category. Rows with more fixed ones come first, since a word has the ones of many rows besides its own. */
function gatherCandidates(): Row[][] {
  const ones = ({ fixed }: Row): number => countBits(fixed.low) + countBits(fixed.high);
  const sorted = allRows().toSorted((a, b) => ones(b) - ones(a));
  return Array.from({ length: 8 }, (_, category) => sorted.filter((row) => row.category === category));
}

/** The instruction that encodes to exactly these words, if there is one. */
export function decode(low: number, high: number): Instruction | undefined {
  given.low = low | 0;
  given.high = high | 0;
  const inst = new Instruction();
  candidates ??= gatherCandidates();
  for (const row of candidates[high >>> 29]) {
    const { fixed } = row;
    if ((low & fixed.low) !== fixed.low || (high & fixed.high) !== fixed.high) continue;
    if (readAs(row, inst)) return inst;
  }
  return undefined;
}
