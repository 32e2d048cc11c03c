/** Spells instructions as spirv-dis does. */
import { ShaderError } from "../../base/errors.ts";
import { Scratch } from "../../base/scratch.ts";
import { resultPosition } from "../binary.ts";
import { OperandKind, type Row, type Table } from "../grammar.ts";
import { locate } from "../locate.ts";
import type { Module } from "../module.ts";
import { OperandReader } from "../operands.ts";
import { FLOAT32 } from "./floats.ts";
import { Char } from "./lexer.ts";
import { friendlyNames } from "./names.ts";
import { numberFormatAt, spellNumber } from "./numbers.ts";
import { digitsOf, Spellings, TextWriter } from "./writer.ts";

/** The column at which opcodes start. */
export const INDENT = 15;
const SPACE_PERCENT = 0x2520;
const SPACE_QUOTE = 0x2220;
const EQUALS = 0x203d20;

/** The workspace, made at the first disassembly. Only one printer is in use at a time. */
class Workspace {
  readonly out = new TextWriter();
  readonly names = new Spellings();
  readonly nameHandles = new Scratch();
  /** The words of the grammar that have been met. */
  readonly vocabulary = new Spellings();
  readonly opcodes = new Int32Array(1 << 16);
  readonly enumerants = new Map<Row, number>();
}

let workspace: Workspace | undefined;

export class InstructionPrinter {
  readonly out: TextWriter;
  /** Whether some words were outside the grammar, and so were written as bare numbers. */
  metOpaqueWords = false;
  private readonly module: Module;
  private readonly reader: OperandReader;
  private readonly workspace: Workspace;
  /** By id: the handle of its name, or 0 if it goes by its number. */
  private readonly handles: Int32Array;

  constructor(module: Module, rawIds: boolean) {
    workspace ??= new Workspace();
    this.workspace = workspace;
    this.module = module;
    this.reader = new OperandReader(module.words, (id) => module.definitions[id] ?? 0);
    this.out = workspace.out;
    this.out.clear();
    workspace.names.clear();
    this.handles = workspace.nameHandles.take(module.bound);
    const names = rawIds ? [] : friendlyNames(module);
    for (let id = 0; id < names.length; id++) {
      const name = names[id];
      if (name) this.handles[id] = workspace.names.add(name);
    }
  }

  /** Writes a whole line. If the instruction is malformed, it throws and leaves a part of one. */
  print(at: number, indents: boolean): void {
    const { reader, out } = this;
    const words = this.module.originalWords;
    const end = at + (words[at] >>> 16);
    const row = reader.start(at);
    const position = row === undefined ? 0 : resultPosition(row.value);
    if (position !== 0) this.result(at + position, indents);
    else if (indents) out.spaces(INDENT);
    if (row === undefined) {
      out.ascii(`OpUnknown(${words[at] & 0xffff}, ${end - at})`);
      this.opaque(at + 1, end, " ");
      return;
    }
    const { opcodes, vocabulary } = this.workspace;
    if (opcodes[row.value] === 0) opcodes[row.value] = vocabulary.add(`Op${row.name}`);
    out.spelling(vocabulary, opcodes[row.value]);
    while (reader.next()) {
      if (reader.kind === OperandKind.Id || reader.kind === OperandKind.ResultType) {
        out.packed(SPACE_PERCENT, 2);
        this.id(reader.at);
      } else if (reader.kind !== OperandKind.Result && !this.literal()) {
        this.opaque(reader.at, end, " !");
        return;
      }
    }
    if (reader.complete()) out.packed(Char.Newline, 1);
    else if (reader.metUnknownValue()) this.opaque(reader.at, end, " !");
    else throw this.malformed(at, end);
  }

  private handleAt(at: number): number {
    const id = this.module.words[at];
    return id < this.module.bound ? this.handles[id] : 0;
  }

  private id(at: number): void {
    const handle = this.handleAt(at);
    if (handle === 0) this.out.number(this.module.originalWords[at]);
    else this.out.spelling(this.workspace.names, handle);
  }

  private result(at: number, indents: boolean): void {
    const { out } = this;
    if (indents) {
      const handle = this.handleAt(at);
      const length = handle === 0 ? digitsOf(this.module.originalWords[at]) : this.workspace.names.words[handle];
      out.spaces(Math.max(INDENT - 4 - length, 0));
    }
    out.packed(Char.Percent, 1);
    this.id(at);
    out.packed(EQUALS, 3);
  }

  /** Writes the current operand, unless no spelling of it would read back as the same words. */
  private literal(): boolean {
    const { reader, out } = this;
    const { words } = this.module;
    const { at } = reader;
    switch (reader.kind) {
      case OperandKind.String:
        return this.string();
      case OperandKind.Float:
      case OperandKind.TypedNumber:
      case OperandKind.CaseNumber: {
        const format = reader.kind === OperandKind.Float ? FLOAT32 : numberFormatAt(words, reader.numberType);
        if (format === undefined) return false;
        out.packed(Char.Space, 1);
        out.ascii(spellNumber(words, at, format));
        return true;
      }
      case OperandKind.Mask:
        return reader.table !== undefined && this.mask(reader.table, words[at]);
      default:
        if (reader.kind !== OperandKind.Integer && reader.row !== undefined)
          return this.enumerant(Char.Space, reader.row);
        out.packed(Char.Space, 1);
        out.number(words[at]);
        return true;
    }
  }

  private string(): boolean {
    const { reader, out, module } = this;
    const start = out.length;
    out.packed(SPACE_QUOTE, 2);
    const isAscii = out.escaped(module.words, reader.at, reader.end);
    out.packed(Char.Quote, 1);
    // The replacement character stands for bytes that are not UTF-8.
    if (isAscii || !module.string(reader.at, reader.end).includes("\ufffd")) return true;
    out.length = start;
    return false;
  }

  private enumerant(separator: Char, row: Row | undefined): boolean {
    if (row === undefined) return false;
    const { enumerants, vocabulary } = this.workspace;
    let handle = enumerants.get(row);
    if (handle === undefined) {
      handle = vocabulary.add(row.name);
      enumerants.set(row, handle);
    }
    this.out.packed(separator, 1);
    this.out.spelling(vocabulary, handle);
    return true;
  }

  private mask(table: Table, mask: number): boolean {
    if (mask === 0) return this.enumerant(Char.Space, table.byValue(0));
    for (let rest = mask | 0; rest !== 0; rest &= rest - 1) {
      this.enumerant(rest === (mask | 0) ? Char.Space : Char.Bar, table.byValue((rest & -rest) >>> 0));
    }
    return true;
  }

  /** Ends the line. */
  private opaque(start: number, end: number, prefix: string): void {
    this.metOpaqueWords = true;
    for (let at = start; at < end; at++) this.out.ascii(prefix + this.module.originalWords[at]);
    this.out.packed(Char.Newline, 1);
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
