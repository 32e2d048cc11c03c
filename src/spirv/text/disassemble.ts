/** A module as text, laid out as spirv-dis does. */
import { type Diagnostic, describe, ShaderError } from "../../base/errors.ts";
import { utf8 } from "../../base/text.ts";
import { bytesOf, HEADER_WORDS, wordsOf } from "../binary.ts";
import { Op } from "../enums.generated.ts";
import { decodeModule, type Module } from "../module.ts";
import { type Annotations, Annotator } from "./annotate.ts";
import { spellHeader } from "./header.ts";
import { InstructionPrinter } from "./print.ts";
import { checkTextLength } from "./writer.ts";

export interface DisassembleOptions extends Annotations {
  /** Number the ids instead of naming them. */
  rawIds?: boolean;
  /** Start with the header as comments; true by default. */
  header?: boolean;
  /** Align the opcodes; true by default. */
  indent?: boolean;
}

export interface Disassembly {
  /** Of a broken module: what comes before the damage, and then a comment that marks it. */
  text: string;
  damage?: Diagnostic;
}

/** Damage has a place among the instructions. Any other refusal is thrown on. */
function damageOf(error: unknown): Diagnostic {
  if (error instanceof ShaderError && (error.diagnostic.at?.word ?? 0) >= HEADER_WORDS) return error.diagnostic;
  throw error;
}

/**
 * The instructions before word `end`. Opcodes and enumerants that the grammar lacks are written as numbers, which
 * `assemble` reads back. Those numbers may be ids, so such a module has all its ids numbered.
 */
function disassembleUpTo(module: Module, end: number, options: DisassembleOptions): Disassembly {
  const { rawIds = false, header = true, indent = true, comments, offsets, nestedIndent, color } = options;
  const words = module.originalWords;
  const printer = new InstructionPrinter(module, rawIds);
  const annotator = comments || offsets || nestedIndent || color ? new Annotator(module, options, indent) : undefined;
  const { out } = printer;
  let text = "";
  let damage: Diagnostic | undefined;
  if (header && annotator) text = spellHeader(words);
  else if (header) out.ascii(spellHeader(words));
  let lineStart = 0;
  try {
    for (let at = HEADER_WORDS; at < end; at += words[at] >>> 16) {
      lineStart = out.length;
      printer.print(at, indent);
      if (annotator === undefined) continue;
      text += annotator.annotate(at, utf8(out.written()).slice(0, -1));
      checkTextLength(text.length);
      out.clear();
    }
  } catch (error) {
    damage = damageOf(error);
    out.length = lineStart;
  }
  if (printer.metOpaqueWords && !rawIds) return disassembleUpTo(module, end, { ...options, rawIds: true });
  return { text: annotator ? text : utf8(out.written()), damage };
}

/** The instructions before word `end` as a binary, with a function that they leave open closed. */
function cutAt(binary: Uint8Array, end: number): Uint8Array {
  const words = new Uint32Array(end + 1);
  words.set(wordsOf(binary.subarray(0, end * 4)));
  let isOpen = false;
  for (let at = HEADER_WORDS; at < end && words[at] >>> 16 > 0; at += words[at] >>> 16) {
    const opcode = words[at] & 0xffff;
    if (opcode === Op.Function || opcode === Op.FunctionEnd) isOpen = opcode === Op.Function;
  }
  words[end] = (1 << 16) | Op.FunctionEnd;
  return bytesOf(words.subarray(0, isOpen ? end + 1 : end));
}

/** Throws only if the header cannot be read, or a limit is passed. */
export function disassembleBinary(binary: Uint8Array, options: DisassembleOptions = {}): Disassembly {
  let module: Module | undefined;
  let damage: Diagnostic | undefined;
  let end = binary.length >>> 2;
  // A first round drops the bytes of a last word that is not whole. Later ones cut before the damage that they meet.
  for (let bytes = binary; module === undefined; ) {
    try {
      module = decodeModule(bytes);
    } catch (error) {
      const earlier = damage;
      damage = damageOf(error);
      end = Math.min(damage.at?.word ?? 0, end);
      if (earlier?.at?.word === end && bytes.length !== end * 4) throw error;
      bytes = bytes.length & 3 ? binary.subarray(0, end * 4) : cutAt(binary, end);
    }
  }
  const shown = disassembleUpTo(module, end, options);
  damage = shown.damage ?? damage;
  return damage ? { text: `${shown.text}; DAMAGED: ${describe(damage)}\n`, damage } : shown;
}
