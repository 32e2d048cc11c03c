/** Assembly text to a binary, with the same words as spirv-as gives. */
import { ShaderError } from "../../base/errors.ts";
import { MAX_INSTRUCTIONS, MAX_MODULE_BYTES } from "../../base/limits.ts";
import {
  bytesOf,
  HEADER_WORDS,
  LATEST_MINOR_VERSION,
  LATEST_VERSION,
  MAGIC,
  resultPosition,
  stringAt,
  tooManyIds,
  tooManyInstructions,
} from "../binary.ts";
import { Op } from "../enums.generated.ts";
import { coreInstructions, extendedInstructions, type Operand, OperandKind, type Row, type Table } from "../grammar.ts";
import { ExpectedOperands, isSpecConstantOperation } from "../operands.ts";
import { FLOAT32, plainFloatBits } from "./floats.ts";
import { parseHeader } from "./header.ts";
import { IdTable } from "./ids.ts";
import { Char, Lexer } from "./lexer.ts";
import { describeFormat, INT32, type NumberFormat, numberFormatAt, parseNumber, UINT32 } from "./numbers.ts";

export interface AssembleOptions {
  /** The SPIR-V version, such as `"1.3"`. By default that of the header comment, or else the latest. */
  version?: string;
  /**
   * Keep the number of each id that is written as one, and the generator and bound of the header comment.
   * By default ids are numbered in order of appearance.
   */
  preserveIds?: boolean;
}

/** That of spirv-as, so that either tool's output can stand in for the other's. */
const GENERATOR = 7 << 16;
const MAX_NUMBER_LENGTH = 2000;
const UNKNOWN_OPCODE = /^OpUnknown\([ \t\n]*(\d+)[ \t\n]*,[ \t\n]*(\d+)[ \t\n]*\)/;
const BORROWED_WORDS = 1 << 18;

let borrowedWords: Uint32Array | undefined;

class Assembler {
  readonly ids: IdTable;
  /** Offsets of the words that hold ids, kept only if the ids are to be renumbered. */
  readonly idWords: number[] | undefined;
  words: Uint32Array;
  length = HEADER_WORDS;
  private readonly lexer: Lexer;
  private readonly instructions = coreInstructions();
  private readonly expected = new ExpectedOperands();
  /** By the id of an OpExtInstImport. */
  private readonly sets = new Map<number, Table | undefined>();
  /** Of the current instruction: its word offset, and where its text starts. */
  private instruction = 0;
  private position = 0;

  constructor(lexer: Lexer, preserveIds: boolean) {
    this.lexer = lexer;
    this.ids = new IdTable(lexer);
    this.idWords = preserveIds ? [] : undefined;
    borrowedWords ??= new Uint32Array(BORROWED_WORDS);
    this.words = borrowedWords;
  }

  assembleInstruction(): void {
    const { lexer, expected } = this;
    this.instruction = this.length;
    this.position = lexer.start;
    if (lexer.first === Char.Bang) {
      this.untypedOperands();
      return;
    }
    const resultEnd = lexer.atResult() ? lexer.end : 0;
    const resultHash = lexer.hash;
    if (resultEnd !== 0) {
      lexer.advance();
      if (lexer.end !== lexer.start + 1) throw this.unexpected('a space after "="');
      lexer.advance();
    }
    if (!lexer.atOpcode()) throw this.unexpected("an instruction");
    const row = lexer.lookUp(this.instructions, 2);
    if (row === undefined) {
      this.unknownInstruction(resultEnd !== 0);
      return;
    }
    if ((resultPosition(row.value) !== 0) !== (resultEnd !== 0)) {
      const problem = resultEnd === 0 ? 'needs a result, as in "%name ="' : "has no result";
      throw lexer.error("result", `Op${row.name} ${problem}`);
    }
    lexer.advance();
    this.emit(row.value);
    expected.reset(row.operands);
    for (let operand = expected.take(); operand !== undefined; operand = expected.take()) {
      if (operand.kind === OperandKind.Result) {
        this.result(resultEnd, resultHash);
      } else if (lexer.atInstructionEnd()) {
        if (operand.optional) break;
        throw lexer.error("operand", `Op${row.name} lacks an operand: ${describeOperand(operand)}`, this.position);
      } else if (lexer.first === Char.Bang) {
        // The grammar no longer tells what follows a raw word.
        if (operand.kind === OperandKind.ResultType) {
          this.untypedOperand();
          this.result(resultEnd, resultHash);
        }
        this.untypedOperands();
        break;
      } else {
        this.operand(operand);
        lexer.advance();
      }
    }
    this.finishInstruction(row);
  }

  private finishInstruction(row: Row): void {
    const { instruction, words, length } = this;
    const count = length - instruction;
    if (count > 0xffff) {
      throw this.lexer.error("too-long", `Op${row.name} has ${count} words, and the limit is 65535`, this.position);
    }
    words[instruction] |= count << 16;
    if (row.value === Op.ExtInstImport) {
      this.sets.set(words[instruction + 1], extendedInstructions(stringAt(words, instruction + 2, length)));
    }
  }

  /** `OpUnknown(opcode, word count)`, and then every word of the instruction. */
  private unknownInstruction(hasResult: boolean): void {
    const { lexer } = this;
    const match = lexer.take(UNKNOWN_OPCODE);
    if (match === null) throw lexer.error("opcode", `${lexer.quoted()} is not an opcode`);
    const [opcode, count] = [Number(match[1]), Number(match[2])];
    this.emit(opcode | (count << 16));
    this.untypedOperands();
    if (hasResult || opcode > 0xffff || count > 0xffff || count !== this.length - this.instruction) {
      const message = "OpUnknown takes no result, a 16-bit opcode, and a word count that matches its operands";
      throw lexer.error("opcode", message, this.position);
    }
  }

  private result(resultEnd: number, hash: number): void {
    const id = this.ids.find(this.position, resultEnd, hash);
    if (this.ids.definitionOf(id) !== 0) {
      const name = this.lexer.slice(this.position, resultEnd);
      throw this.lexer.error("duplicate-id", `${name} is defined twice`, this.position);
    }
    this.ids.define(id, this.instruction);
    this.emitId(id);
  }

  private operand(operand: Operand): void {
    const { lexer, expected } = this;
    switch (operand.kind) {
      case OperandKind.ResultType:
      case OperandKind.Id:
        if (lexer.first !== Char.Percent) throw this.unexpected(describeOperand(operand));
        this.emitId(this.ids.find(lexer.start, lexer.end, lexer.hash));
        break;
      case OperandKind.Integer:
        this.number(UINT32);
        break;
      case OperandKind.String:
        this.string();
        break;
      case OperandKind.Float:
        this.number(FLOAT32);
        break;
      case OperandKind.TypedNumber:
        this.number(this.formatOfType(this.words[this.instruction + 1]));
        break;
      case OperandKind.CaseNumber: {
        const selector = this.ids.definitionOf(this.words[this.instruction + 1]);
        const isValue = selector !== 0 && resultPosition(this.words[selector] & 0xffff) === 2;
        this.number(this.formatOfType(isValue ? this.words[selector + 1] : 0));
        break;
      }
      case OperandKind.ExtendedInstruction:
        this.extendedInstruction();
        break;
      case OperandKind.Opcode: {
        const row = this.instructions.byName(lexer.token());
        if (row === undefined || !isSpecConstantOperation(row)) throw this.unexpected(describeOperand(operand));
        this.emit(row.value);
        expected.insert(row.operands, 2);
        break;
      }
      default:
        this.enumerant(operand);
    }
  }

  private enumerant(operand: Operand): void {
    const { table } = operand;
    const row = table && this.lexer.lookUp(table, 0);
    if (row !== undefined) {
      this.emit(row.value);
      this.expected.insert(row.operands, 0);
      return;
    }
    if (table === undefined || operand.kind !== OperandKind.Mask) throw this.unexpected(describeOperand(operand));
    let mask = 0;
    for (const name of this.lexer.token().split("|")) {
      const bit = table.byName(name);
      if (bit === undefined) throw this.unexpected(describeOperand(operand));
      mask |= bit.value;
    }
    this.emit(mask);
    this.expected.insertForMask(table, mask);
  }

  private extendedInstruction(): void {
    const { lexer } = this;
    const set = this.sets.get(this.words[this.length - 1]);
    let row: Row | undefined;
    if (lexer.first >= Char.Zero && lexer.first <= Char.Nine) {
      this.number(UINT32);
      row = set?.byValue(this.words[this.length - 1]);
    } else {
      row = set && lexer.lookUp(set, 0);
      if (row === undefined) {
        throw this.unexpected(set ? `an instruction of ${set.name}` : "a number, as the instruction set is unknown");
      }
      this.emit(row.value);
    }
    if (row !== undefined) this.expected.enterExtended(set, row);
  }

  private formatOfType(type: number): NumberFormat {
    const at = this.ids.definitionOf(type);
    const format = at === 0 ? undefined : numberFormatAt(this.words, at);
    if (format !== undefined) return format;
    throw this.lexer.error("number", `${this.lexer.quoted()} needs an integer or float type that is declared above it`);
  }

  private number(format: NumberFormat, skip = 0): void {
    const { lexer } = this;
    const small = format.width === 32 && "signed" in format ? lexer.smallDecimal(skip) : -1;
    if (small >= 0) {
      this.emit(small);
      return;
    }
    const text = lexer.token().slice(skip);
    const plain = format === FLOAT32 ? plainFloatBits(text) : undefined;
    if (plain !== undefined) {
      this.emit(plain);
      return;
    }
    const value = text.length > MAX_NUMBER_LENGTH ? undefined : parseNumber(text, format);
    if (value === undefined) throw lexer.error("number", `${lexer.quoted()} is not a valid ${describeFormat(format)}`);
    this.emit(Number(value & 0xffffffffn));
    if (format.width > 32) this.emit(Number((value >> 32n) & 0xffffffffn));
  }

  private string(): void {
    const { lexer } = this;
    if (lexer.first !== Char.Quote) throw this.unexpected("a string in double quotes");
    const { bytes, end } = lexer;
    let word = 0;
    for (let at = lexer.start + 1, shift = 0; at < end - 1; at++) {
      if (bytes[at] === Char.Backslash) at++;
      if (bytes[at] === 0) throw lexer.error("string", "a string cannot hold a NUL character");
      word |= bytes[at] << shift;
      shift = (shift + 8) & 31;
      if (shift !== 0) continue;
      this.emit(word);
      word = 0;
    }
    this.emit(word);
  }

  private untypedOperands(): void {
    while (!this.lexer.atInstructionEnd()) this.untypedOperand();
  }

  /** An operand that goes by its own spelling alone. */
  private untypedOperand(): void {
    const { lexer } = this;
    if (lexer.first === Char.Percent) this.emitId(this.ids.find(lexer.start, lexer.end, lexer.hash));
    else if (lexer.first === Char.Quote) this.string();
    else if (lexer.first === Char.Bang) this.number(UINT32, 1);
    else if (lexer.token().includes(".")) this.number(FLOAT32);
    else this.number(lexer.token().startsWith("-") ? INT32 : UINT32);
    lexer.advance();
  }

  private emitId(id: number): void {
    this.idWords?.push(this.length);
    this.emit(id);
  }

  private emit(word: number): void {
    if (this.length === this.words.length) this.grow();
    this.words[this.length++] = word;
  }

  private grow(): void {
    if (this.length * 4 >= MAX_MODULE_BYTES) {
      throw this.lexer.error("too-large", `the module is past the limit of ${MAX_MODULE_BYTES} bytes`);
    }
    const larger = new Uint32Array(Math.min(this.length * 2, MAX_MODULE_BYTES / 4));
    larger.set(this.words);
    this.words = larger;
  }

  private unexpected(wanted: string): ShaderError {
    return this.lexer.error("syntax", `expected ${wanted}, but found ${this.lexer.quoted()}`);
  }
}

function describeOperand({ kind, table }: Operand): string {
  if (table !== undefined) return `a value of ${table.name}`;
  if (kind <= OperandKind.Id) return "an id such as %name";
  if (kind === OperandKind.String) return "a string";
  return kind >= OperandKind.ExtendedInstruction ? "the name of an operation" : "a number";
}

function versionWord(version: string): number {
  const minor = /^1\.\d$/.test(version) ? Number(version[2]) : Infinity;
  if (minor <= LATEST_MINOR_VERSION) return 0x10000 | (minor << 8);
  const message = `SPIR-V version ${version} is not one of 1.0 to ${LATEST_VERSION}`;
  throw new ShaderError({ code: "text/version", message });
}

/** Undoes what an editor added. A text with LF line ends keeps the CRs in its strings, which came from the module. */
export function withoutBomAndCrlf(text: string): string {
  const crlf = text[text.indexOf("\n") - 1] === "\r";
  return (crlf ? text.replaceAll("\r\n", "\n") : text).slice(text.startsWith("\ufeff") ? 1 : 0);
}

/**
 * Checks the syntax and nothing more, so it also assembles invalid modules.
 * `chooseVersion` is asked for a text whose version is neither given nor stated.
 */
export function assembleText(
  text: string,
  options: AssembleOptions = {},
  chooseVersion: (words: Uint32Array) => string = () => LATEST_VERSION,
): Uint8Array {
  const lexer = new Lexer(withoutBomAndCrlf(text));
  if (lexer.first === 0) throw lexer.error("empty", "the text holds no instructions");
  const header = parseHeader(lexer.slice(0, lexer.start));
  const assembler = new Assembler(lexer, options.preserveIds ?? false);
  for (let count = 1; lexer.first !== 0; count++) {
    if (count > MAX_INSTRUCTIONS) throw tooManyInstructions();
    assembler.assembleInstruction();
    if (assembler.ids.bound > MAX_INSTRUCTIONS) throw tooManyIds();
  }

  const { ids, idWords } = assembler;
  const words = assembler.words.subarray(0, assembler.length);
  const version = versionWord(options.version ?? header.version ?? chooseVersion(words));
  words.set([MAGIC, version, GENERATOR, ids.bound, 0]);
  if (idWords !== undefined) {
    const numbers = ids.preservedNumbers();
    for (const at of idWords) words[at] = numbers[words[at]];
    words[2] = header.generator ?? GENERATOR;
    words[3] = numbers.reduce((bound, id) => Math.max(bound, id + 1), header.bound ?? 1);
  }
  return bytesOf(words);
}
