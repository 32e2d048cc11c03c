/** A module as text, laid out as spirv-dis does by default. */
import { ShaderError } from "../../base/errors.ts";
import { MAX_TEXT_LENGTH } from "../../base/limits.ts";
import { HEADER_WORDS, resultPosition } from "../binary.ts";
import { OperandKind, type Table } from "../grammar.ts";
import { locate } from "../locate.ts";
import type { Module } from "../module.ts";
import { OperandReader } from "../operands.ts";
import { FLOAT32 } from "./floats.ts";
import { spellHeader } from "./header.ts";
import { friendlyNames } from "./names.ts";
import { numberFormatAt, spellNumber } from "./numbers.ts";

export interface DisassembleOptions {
  /** Number the ids instead of naming them. */
  rawIds?: boolean;
}

const INDENT = " ".repeat(15);
/** By the length of a result's name: what right-aligns it before the `=`. */
const RESULT_PREFIXES = Array.from({ length: 12 }, (_, length) => "%".padStart(12 - length));

class Disassembler {
  /** Whether some words were outside the grammar, and so were written as bare numbers. */
  metOpaqueWords = false;
  private readonly module: Module;
  private readonly names: (string | undefined)[] | undefined;
  private readonly reader: OperandReader;

  constructor(module: Module, rawIds: boolean) {
    this.module = module;
    this.names = rawIds ? undefined : friendlyNames(module);
    this.reader = new OperandReader(module.words, (id) => module.definitions[id] ?? 0);
  }

  text(): string {
    const words = this.module.originalWords;
    let text = spellHeader(words);
    for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
      text += this.line(at);
      if (text.length > MAX_TEXT_LENGTH) {
        const message = `the disassembly is longer than the limit of ${MAX_TEXT_LENGTH} characters`;
        throw new ShaderError({ code: "spirv/too-large", message });
      }
    }
    return text;
  }

  private line(at: number): string {
    const { reader } = this;
    const words = this.module.originalWords;
    const end = at + (words[at] >>> 16);
    const row = reader.start(at);
    if (row === undefined) {
      return `${INDENT}OpUnknown(${words[at] & 0xffff}, ${end - at})${this.opaque(at + 1, end, " ")}\n`;
    }
    const position = resultPosition(row.value);
    let line = INDENT;
    if (position !== 0) {
      const name = this.idAt(at + position);
      line = `${RESULT_PREFIXES[Math.min(name.length, 11)]}${name} = `;
    }
    line += `Op${row.name}`;
    while (reader.next()) {
      if (reader.kind === OperandKind.Id || reader.kind === OperandKind.ResultType) {
        line += ` %${this.idAt(reader.at)}`;
      } else if (reader.kind !== OperandKind.Result) {
        const literal = this.literal();
        if (literal === undefined) return `${line}${this.opaque(reader.at, end, " !")}\n`;
        line += ` ${literal}`;
      }
    }
    if (reader.complete()) return `${line}\n`;
    if (reader.metUnknownValue()) return `${line}${this.opaque(reader.at, end, " !")}\n`;
    throw this.malformed(at, end);
  }

  private idAt(at: number): string {
    return this.names?.[this.module.words[at]] ?? String(this.module.originalWords[at]);
  }

  /** The current operand, unless no spelling of it would read back as the same words. */
  private literal(): string | undefined {
    const { reader, module } = this;
    const { words } = module;
    const { at } = reader;
    switch (reader.kind) {
      case OperandKind.Integer:
        return String(words[at]);
      case OperandKind.String: {
        const text = module.string(at, reader.end);
        if (!/["\\\ufffd]/.test(text)) return `"${text}"`;
        // The replacement character stands for bytes that are not UTF-8.
        return text.includes("\ufffd") ? undefined : `"${text.replace(/["\\]/g, "\\$&")}"`;
      }
      case OperandKind.Float:
        return spellNumber(words, at, FLOAT32);
      case OperandKind.TypedNumber:
      case OperandKind.CaseNumber: {
        const format = numberFormatAt(words, reader.numberType);
        return format && spellNumber(words, at, format);
      }
      case OperandKind.Mask:
        return reader.table && spellMask(reader.table, words[at]);
      default:
        return reader.row?.name ?? String(words[at]);
    }
  }

  private opaque(start: number, end: number, prefix: string): string {
    this.metOpaqueWords = true;
    let text = "";
    for (let at = start; at < end; at++) text += prefix + this.module.originalWords[at];
    return text;
  }

  private malformed(at: number, end: number): ShaderError {
    const { reader } = this;
    const isNumber = reader.kind === OperandKind.TypedNumber || reader.kind === OperandKind.CaseNumber;
    let message = "the instruction has more words than operands";
    if (reader.at === end || reader.end > end) message = "the instruction ends before its operands do";
    else if (isNumber && reader.end > reader.at)
      message = "a literal's type is not an integer or a float of 1 to 64 bits";
    return new ShaderError({ code: "spirv/operands", message, at: locate(this.module, at) });
  }
}

function spellMask(table: Table, mask: number): string | undefined {
  if (mask === 0) return table.byValue(0)?.name;
  let text = "";
  for (let rest = mask; rest !== 0; rest &= rest - 1) {
    text += `${text === "" ? "" : "|"}${table.byValue((rest & -rest) >>> 0)?.name}`;
  }
  return text;
}

/**
 * Opcodes and enumerants that the grammar lacks are written as numbers, which `assemble` reads back. Those numbers
 * may be ids, so such a module has all its ids numbered.
 */
export function disassembleModule(module: Module, { rawIds = false }: DisassembleOptions = {}): string {
  const disassembler = new Disassembler(module, rawIds);
  const text = disassembler.text();
  return disassembler.metOpaqueWords && !rawIds ? new Disassembler(module, true).text() : text;
}
