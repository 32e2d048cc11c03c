import { InternalError } from "../../base/errors.ts";
import { decode, UNDECODABLE } from "./decode.ts";
import { encode } from "./encode.ts";
import { Format } from "./formats.ts";
import { Instruction, Modifier } from "./instruction.ts";
import { hex, printInstruction } from "./print.ts";
import { inlineConstant, inlineConstant64, isInlineConstant, isScalarRegister, Reg } from "./registers.ts";
import { OperandType, Trait } from "./row.ts";
import { formatOf, isFloat, isFloatSource, resultType, sourceCount, sourceType, traitsOf } from "./table.ts";

const WORDS_PER_DATA_LINE = 4;

/** The whole words of some machine code. */
export function wordsOf(code: Uint8Array): Int32Array {
  return new Int32Array(new Uint8Array(code).buffer, 0, code.length >> 2);
}

/**
 * Text that LLVM's assembler turns back into exactly `code`: `codeBytes` of instructions, then constant data.
 * An instruction that the assembler would encode in another way appears as its words, with its text as a comment.
 */
export function listing(code: Uint8Array, codeBytes: number = code.length): string {
  const words = wordsOf(code);
  const instructions = words.subarray(0, codeBytes >> 2);
  const labels = findLabels(instructions);
  const inst = new Instruction();
  let text = "";
  for (let at = 0; at <= instructions.length; ) {
    if (labels.has(at)) text += `${labels.get(at)}:\n`;
    if (at === instructions.length) break;
    const end = decode(instructions, at, inst);
    if (end === UNDECODABLE) {
      text += `  ${printWords(words, at, ++at)}\n`;
      continue;
    }
    const line = printInstruction(
      inst,
      traitsOf(inst.mnemonic) & Trait.Branch ? labels.get(end + inst.imm) : undefined,
    );
    text += hasExactText(inst, words, at) ? `  ${line}\n` : `  ${printWords(words, at, end)} ; ${line}\n`;
    at = end;
  }
  for (let at = instructions.length; at < words.length; at += WORDS_PER_DATA_LINE) {
    text += `  ${printWords(words, at, at + WORDS_PER_DATA_LINE)}\n`;
  }
  return code.length & 3 ? `${text}  .byte ${code.subarray(4 * words.length).join(", ")}\n` : text;
}

function printWords(words: Int32Array, start: number, end: number): string {
  return `.long ${Array.from(words.subarray(start, end), hex).join(", ")}`;
}

/** Names the starts of instructions that branches go to. */
function findLabels(words: Int32Array): Map<number, string> {
  const inst = new Instruction();
  const starts: number[] = [];
  const targets = new Set<number>();
  for (let at = 0; at < words.length; ) {
    starts.push(at);
    const end = decode(words, at, inst);
    if (end !== UNDECODABLE && traitsOf(inst.mnemonic) & Trait.Branch) targets.add(end + inst.imm);
    at = Math.max(end, at + 1);
  }
  return new Map([...starts, words.length].filter((at) => targets.has(at)).map((at, index) => [at, `.L${index}`]));
}

const reencoded = new Int32Array(2);

function hasExactText(inst: Instruction, words: Int32Array, at: number): boolean {
  try {
    const size = encode(inst, reencoded, 0);
    if (reencoded[0] !== words[at] || (size > 1 && reencoded[1] !== words[at + 1])) return false;
  } catch (error) {
    if (error instanceof InternalError) return false;
    throw error;
  }
  if (formatOf(inst.mnemonic) === Format.EXP)
    return !(inst.modifiers & Modifier.Compr && (inst.mask ^ (inst.mask >> 1)) & 5);
  if (inst.modifiers & (Modifier.Div2 | Modifier.Clamp) && !isFloat(resultType(inst.mnemonic))) return false;
  for (let index = 0; index < 3; index++) {
    const isModified = inst.modifiers & ((Modifier.Neg0 | Modifier.Abs0) << index);
    if (isModified && !isFloatSource(inst.mnemonic, index)) return false;
    if (index < sourceCount(inst.mnemonic) && !hasExactSource(inst, index)) return false;
  }
  return true;
}

function hasExactSource(inst: Instruction, index: number): boolean {
  const code = inst.source(index);
  const type = sourceType(inst.mnemonic, index);
  // The assembler reads a constant there as a half float, and refuses one as a lane mask.
  if (type === OperandType.Float16) return code !== Reg.Literal && !isInlineConstant(code);
  if (type === OperandType.LaneMask) return isScalarRegister(code);
  // It also shortens a literal that has an inline form.
  if (code !== Reg.Literal) return true;
  if (type === OperandType.Float64 && inlineConstant64(0, inst.literal) !== Reg.None) return false;
  return inlineConstant(inst.literal) === Reg.None;
}
