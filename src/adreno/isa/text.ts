// One instruction as text, the way Mesa lists it, and back.
import { tryEncode } from "./encode.ts";
import { type Field, NAME, nameOf, quote, Word } from "./field.ts";
import { Instruction } from "./instruction.ts";
import { allRows, type Row, rowOf } from "./table.ts";

/** A branch shows its distance. */
export function printInstruction(inst: Instruction): string {
  let text = "";
  for (const field of rowOf(inst.mnemonic).form.fields) text += field.print?.(inst) ?? "";
  return text;
}

interface Syntax {
  row: Row;
  fields: Field[];
  pattern: RegExp;
}

/** By the letters that a name starts with. */
let syntaxes: Map<string, Syntax[]> | undefined;

function stemOf(text: string): string {
  const stem = /^(?:\(\w+\) ?)*([a-z]*)/.exec(text)?.[1] ?? "";
  return stem === "cov" || stem === "mova" ? "mov" : stem;
}

function gatherSyntaxes(): Map<string, Syntax[]> {
  const byStem = new Map<string, Syntax[]>();
  for (const row of allRows()) {
    const name = nameOf(row.mnemonic);
    const fields = row.form.fields.filter((field) => field.print);
    const groups = fields.map((field) => `(${field === NAME ? quote(name) : field.pattern})`);
    const stem = stemOf(name);
    byStem.set(stem, [...(byStem.get(stem) ?? []), { row, fields, pattern: new RegExp(`^${groups.join("")}$`) }]);
  }
  return byStem;
}

/** Takes exactly what `printInstruction` gives, so that nothing is dropped or cut short. */
export function parseInstruction(text: string): Instruction | undefined {
  syntaxes ??= gatherSyntaxes();
  for (const { row, fields, pattern } of syntaxes.get(stemOf(text)) ?? []) {
    const groups = pattern.exec(text);
    if (!groups) continue;
    const inst = new Instruction().reset(row.mnemonic);
    for (let i = 0; i < fields.length; i++) fields[i].parse?.(groups[i + 1], inst, text);
    if (tryEncode(inst, new Word()) && printInstruction(inst) === text) return inst;
  }
  return undefined;
}
