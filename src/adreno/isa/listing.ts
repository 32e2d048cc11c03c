// Whole programs as text, and back.

import { ShaderError } from "../../base/errors.ts";
import { Lines } from "../../base/text.ts";
import { type Annotate, PLAIN } from "../../machine/annotate.ts";
import { decode } from "./decode.ts";
import { encode } from "./encode.ts";
import { type Instruction, Modifier, Option } from "./instruction.ts";
import { LITERAL } from "./operands.ts";
import { paddedBytes } from "./padding.ts";
import { Trait, traitsOf } from "./table.ts";
import { parseInstruction, printInstruction } from "./text.ts";

const LONGEST_STATEMENT = 200;

/** The line that stands for the zeros after the code. To other assemblers it is a comment. */
export const PADDING_LINE = "; padding";

export const hex = (word: number): string => word.toString(16).padStart(8, "0");

/** Mesa's text drops the bits of a NaN and `(r)` on a literal, and does not show that zero is added. */
function textLosesBits(inst: Instruction, text: string): boolean {
  if (inst.options & Option.AddsImmediate) return inst.imm === 0;
  if (inst.src0 !== LITERAL) return false;
  return text.includes("nan") || (inst.modifiers & Modifier.Step0 ? !text.includes(".u ") : false);
}

/**
 * A line for each instruction, and `lN:` before instruction N if a branch leads there. What has no text that gives the
 * same bits is listed as `raw`.
 */
export function listCode(words: Uint32Array, annotate: Annotate = PLAIN): string {
  const count = words.length >> 1;
  const isTarget = new Uint8Array(count);
  // Branches are all of category 0, which the top three bits give.
  for (let i = 0; i < count; i++) {
    const inst = words[2 * i + 1] >>> 29 === 0 ? decode(words[2 * i], words[2 * i + 1]) : undefined;
    if (inst && branchesWithin(inst, i, count)) isTarget[i + inst.imm] = 1;
  }
  const lines = new Lines();
  for (let i = 0; i < count; i++) {
    const inst = decode(words[2 * i], words[2 * i + 1]);
    let text = inst ? printInstruction(inst) : "";
    if (!inst || textLosesBits(inst, text))
      text = `raw 0x${hex(words[2 * i + 1])}${hex(words[2 * i])} ; ${text || "no instruction"}`;
    else if (branchesWithin(inst, i, count)) text = text.replace(/#.*/, `#l${i + inst.imm}`);
    if (isTarget[i]) lines.add(`l${i}:`);
    lines.add(annotate(text, 8 * i));
  }
  return lines.text;
}

function branchesWithin(inst: Instruction, index: number, count: number): boolean {
  return (traitsOf(inst.mnemonic) & Trait.Branch) !== 0 && (index + inst.imm) >>> 0 < count;
}

function listingError(text: string, cause: string, line: number): ShaderError {
  const shown = text.length > LONGEST_STATEMENT ? `${text.slice(0, LONGEST_STATEMENT)}...` : text;
  return new ShaderError({ code: "adreno/listing", message: `"${shown}" ${cause}`, at: { line } });
}

/** The words of a listing. Lines that start with `@`, and comments but for `PADDING_LINE`, say nothing of them. */
export function assembleListing(listing: string): Uint32Array {
  const labels = new Map<string, number>();
  const statements: { text: string; line: number }[] = [];
  let isPadded = false;
  listing.split("\n").forEach((whole, index) => {
    const text = whole.split(";", 1)[0].trim();
    const line = index + 1;
    if (whole.trim() === PADDING_LINE && !isPadded) {
      isPadded = true;
      for (const end = paddedBytes(8 * statements.length) / 8; statements.length < end; )
        statements.push({ text: "nop", line });
    } else if (text.endsWith(":")) {
      if (labels.has(text.slice(0, -1))) throw listingError(text, "repeats a label", line);
      labels.set(text.slice(0, -1), statements.length);
    } else if (text && !text.startsWith("@")) statements.push({ text, line });
  });
  const words = new Uint32Array(2 * statements.length);
  for (const [i, { text, line }] of statements.entries()) {
    if (text.length > LONGEST_STATEMENT) throw listingError(text, "is too long", line);
    const raw = /^raw 0x([\da-f]{8})([\da-f]{8})$/.exec(text);
    const inst = parseInstruction(
      text.replace(/#([a-z]\w*)$/, (_, label) => `#${(labels.get(label) ?? Number.NaN) - i}`),
    );
    if (inst) encode(inst, words, 2 * i);
    else if (raw) words.set([Number.parseInt(raw[2], 16), Number.parseInt(raw[1], 16)], 2 * i);
    else throw listingError(text, "is no IR3 instruction", line);
  }
  return words;
}
