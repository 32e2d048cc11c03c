import { Lines } from "../../base/text.ts";
import { type Annotate, PLAIN } from "../../machine/annotate.ts";
import type { Chip } from "./chip.ts";
import { decode, UNDECODABLE } from "./decode.ts";
import { hasExactText } from "./exact-text.ts";
import { Instruction } from "./instruction.ts";
import { printInstruction } from "./print.ts";
import { hex } from "./print-operands.ts";
import { Trait } from "./row.ts";
import { traitsOf } from "./table.ts";
import { hasValidOperands } from "./valid-operands.ts";

const WORDS_PER_DATA_LINE = 4;

/** The whole words of some machine code. */
export function wordsOf(code: Uint8Array): Int32Array {
  return new Int32Array(new Uint8Array(code).buffer, 0, code.length >> 2);
}

/**
 * Text that LLVM's assembler turns back into exactly `code`: `codeBytes` of instructions, then constant data.
 * An instruction that the assembler would encode in another way appears as its words, with its text as a comment.
 * So does one with an operand that it cannot take, which is marked as invalid.
 */
export function listing(
  chip: Chip,
  code: Uint8Array,
  codeBytes: number = code.length,
  annotate: Annotate = PLAIN,
): string {
  const words = wordsOf(code);
  const instructions = words.subarray(0, codeBytes >> 2);
  const labels = findLabels(chip, instructions);
  const inst = new Instruction();
  const lines = new Lines();
  for (let at = 0; at <= instructions.length; ) {
    if (labels.has(at)) lines.add(`${labels.get(at)}:`);
    if (at === instructions.length) break;
    const end = decode(chip, instructions, at, inst);
    if (end === UNDECODABLE) {
      lines.add(`  ${printWords(words, at, ++at)} ; no instruction`);
      continue;
    }
    const line = printInstruction(
      chip,
      inst,
      traitsOf(inst.mnemonic) & Trait.Branch ? labels.get(end + inst.imm) : undefined,
    );
    const isValid = hasValidOperands(chip, inst);
    const exact =
      isValid && hasExactText(chip, inst, words, at)
        ? line
        : `${printWords(words, at, end)} ; ${isValid ? "" : "invalid: "}${line}`;
    lines.add(annotate(`  ${exact}`, 4 * at));
    at = end;
  }
  for (let at = instructions.length; at < words.length; at += WORDS_PER_DATA_LINE) {
    lines.add(`  ${printWords(words, at, at + WORDS_PER_DATA_LINE)}`);
  }
  if (code.length & 3) lines.add(`  .byte ${code.subarray(4 * words.length).join(", ")}`);
  return lines.text;
}

function printWords(words: Int32Array, start: number, end: number): string {
  return `.long ${Array.from(words.subarray(start, end), hex).join(", ")}`;
}

/** Names the starts of instructions that branches go to. */
function findLabels(chip: Chip, words: Int32Array): Map<number, string> {
  const inst = new Instruction();
  const isStart = new Uint8Array(words.length + 1).fill(1, words.length);
  const targets = new Set<number>();
  for (let at = 0; at < words.length; ) {
    isStart[at] = 1;
    const end = decode(chip, words, at, inst);
    if (end !== UNDECODABLE && traitsOf(inst.mnemonic) & Trait.Branch) targets.add(end + inst.imm);
    at = Math.max(end, at + 1);
  }
  const labels = new Map<number, string>();
  for (const at of Int32Array.from(targets).sort()) if (isStart[at]) labels.set(at, `.L${labels.size}`);
  return labels;
}
