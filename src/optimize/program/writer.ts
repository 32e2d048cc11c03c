import { MAX_ID_BOUND } from "../../base/limits.ts";
import { grown, Scratch } from "../../base/scratch.ts";
import { NONE, type Value } from "../../ir/code.ts";
import { resultPosition } from "../../spirv/binary.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { type Program, Trait } from "./program.ts";

const wordSpace = new Scratch();
const takenSpace = new Scratch();

/** Writes words, and gives a row its id when it is first named: the one that it had in the input, if that is free. */
export class Writer {
  length = 0;
  /** Module-level rows that have been named, but whose own operands have not. */
  readonly pending: Value[] = [];
  /** Rows in functions that have decorations. */
  readonly decorated: Value[] = [];
  /** The OpLine in force. */
  line: Value = NONE;
  /** Rows in functions that have been named, less those that have been written. */
  undefinedCount = 0;
  private words: Int32Array;
  private readonly taken: Int32Array;
  private readonly named: number;
  private bound: number;

  constructor(private readonly p: Program) {
    this.words = wordSpace.take(p.words.length * 2);
    this.taken = takenSpace.take(p.module.bound);
    this.named = p.newMark();
    this.bound = p.module.bound;
  }

  id(row: Value): number {
    const { p } = this;
    if (p.mark(row) === this.named) return p.link(row);
    const isGlobal = p.isGlobal(row);
    const id = this.claim(row < p.module.bound ? row : isGlobal ? 0 : this.inputId(row));
    p.setMark(row, this.named);
    p.setLink(row, id);
    if (isGlobal) this.pending.push(row);
    else {
      this.undefinedCount++;
      if (p.code.flags(row) !== 0) this.decorated.push(row);
    }
    return id;
  }

  /** Keeps an id of the input as it is. */
  keep(id: number): void {
    if (this.p.isGlobal(id)) this.id(id);
  }

  /** The id `wanted`, or a new one if that is 0 or taken. */
  claim(wanted: number): number {
    if (wanted === 0 || this.taken[wanted] !== 0) return this.bound++;
    this.taken[wanted] = 1;
    return wanted;
  }

  isUsed(row: Value): boolean {
    return this.p.mark(row) === this.named;
  }

  /** Whether the output has this id of the input. */
  hasId(id: number): boolean {
    return id < this.p.module.bound && this.taken[id] !== 0;
  }

  /** Whether the input's decorations of the id are copied. Those in functions are written from their rows instead. */
  keepsDecorations(id: number): boolean {
    return this.hasId(id) && (this.p.isGlobal(id) || this.p.has(id, Trait.Pinned));
  }

  word(word: number): void {
    if (this.length === this.words.length) this.words = grown(this.words, 0);
    this.words[this.length++] = word;
  }

  /** Copies words of the input. */
  copy(start: number, end: number): void {
    if (this.length + end - start > this.words.length) this.words = grown(this.words, this.length + end - start);
    const { words } = this;
    const from = this.p.words;
    let length = this.length;
    for (let at = start; at < end; at++) words[length++] = from[at];
    this.length = length;
  }

  /** Copies words already written. */
  repeat(start: number, end: number): void {
    if (this.length + end - start > this.words.length) this.words = grown(this.words, this.length + end - start);
    this.words.copyWithin(this.length, start, end);
    this.length += end - start;
  }

  /** Leaves room for an instruction's first word, which `close` fills. */
  open(): number {
    this.word(0);
    return this.length - 1;
  }

  close(start: number, opcode: number): void {
    const count = this.length - start;
    if (count > 0xffff) this.p.fail("limit/instruction", "an instruction would have more than 65535 words", 0);
    this.words[start] = (count << 16) | opcode;
  }

  operands(row: Value, first: number, end: number): void {
    const { p } = this;
    for (let i = first; i < end; i++) {
      const operand = p.code.operand(row, i);
      this.word(operand < 0 ? p.wordOf(operand) : this.id(operand));
    }
  }

  /** Opens the row's instruction, up to its result. A marker that is written again and again needs a new id. */
  head(row: Value, isRepeated = false): number {
    const { p } = this;
    const start = this.open();
    const position = resultPosition(p.code.opcode(row));
    if (position === 2) this.word(this.id(p.code.type(row)));
    if (position === 0) return start;
    this.word(isRepeated ? this.claim(0) : this.id(row));
    if (!isRepeated && !p.isGlobal(row)) this.undefinedCount--;
    return start;
  }

  instruction(row: Value, isRepeated = false): void {
    const { code } = this.p;
    const opcode = code.opcode(row);
    const start = this.head(row, isRepeated);
    if (opcode === Op.Constant || opcode === Op.SpecConstant) this.word(code.immediate(row));
    this.operands(row, 0, code.operandCount(row));
    this.close(start, opcode);
  }

  markLine(line: Value): void {
    if (this.isSame(line, this.line)) return;
    if (line === NONE) this.word((1 << 16) | Op.NoLine);
    else this.instruction(line);
    this.line = line;
  }

  isSame(marker: Value, other: Value): boolean {
    return marker === other || (marker !== NONE && other !== NONE && this.p.code.equal(marker, other));
  }

  /** The module, whose header was written at `start`. */
  finish(start: number): Uint32Array {
    if (this.bound > MAX_ID_BOUND) this.p.fail("limit/ids", `the module would need more than ${MAX_ID_BOUND} ids`, 0);
    this.words[start + 3] = this.bound;
    return new Uint32Array(this.words.buffer.slice(start * 4, this.length * 4));
  }

  /** The id of the instruction that the row is a copy of, or 0. */
  private inputId(row: Value): number {
    const { code, words } = this.p;
    const at = code.origin(row);
    const opcode = code.opcode(row);
    return at !== 0 && (words[at] & 0xffff) === opcode ? words[at + resultPosition(opcode)] : 0;
  }
}
