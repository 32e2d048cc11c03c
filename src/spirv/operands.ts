/** Tells what each word of an instruction is, by the grammar. */
import { HEADER_WORDS, resultPosition, stringAt, stringEnd } from "./binary.ts";
import { Op } from "./enums.generated.ts";
import { coreInstructions, extendedInstructions, type Operand, OperandKind, type Row, type Table } from "./grammar.ts";

/** The operands that an instruction has yet to get. Enumerants and extended instructions add to them as they are met. */
export class ExpectedOperands {
  private readonly stack: Operand[] = [];
  private depth = 0;

  reset(operands: readonly Operand[]): void {
    this.depth = 0;
    this.insert(operands, 0);
  }

  /** Puts `operands`, less the first `skip`, before the others. */
  insert(operands: readonly Operand[], skip: number): void {
    for (let i = operands.length - 1; i >= skip; i--) this.stack[this.depth++] = operands[i];
  }

  /** A later version of a non-semantic set may add operands, which are always ids, so those stay expected. */
  enterExtended(set: Table | undefined, row: Row): void {
    if (!set?.name.startsWith("NonSemantic.")) this.depth = 0;
    this.insert(row.operands, 0);
  }

  /** Inserts the operands of each set bit, lowest first. Returns false if a bit is outside the grammar. */
  insertForMask(table: Table, mask: number): boolean {
    for (let rest = mask; rest !== 0; ) {
      const bit = 0x80000000 >>> Math.clz32(rest);
      const row = table.byValue(bit);
      if (row === undefined) return false;
      this.insert(row.operands, 0);
      rest ^= bit;
    }
    return true;
  }

  take(): Operand | undefined {
    if (this.depth === 0) return undefined;
    const operand = this.stack[this.depth - 1];
    if (!operand.repeats) this.depth--;
    if (operand.partner !== undefined) this.stack[this.depth++] = operand.partner;
    return operand;
  }

  /** The next operand, unless the instruction may end here. */
  required(): Operand | undefined {
    return this.depth === 0 || this.stack[this.depth - 1].optional ? undefined : this.stack[this.depth - 1];
  }
}

/** Finds definitions by id whatever the ids' range, and never fails: it stops where word counts make no sense. */
export function indexDefinitions(words: Uint32Array): Map<number, number> {
  const definitions = new Map<number, number>();
  for (let at = HEADER_WORDS, count = 1; at < words.length && count > 0; at += count) {
    count = words[at] >>> 16;
    const position = resultPosition(words[at] & 0xffff);
    if (position !== 0 && position < count) definitions.set(words[at + position], at);
  }
  return definitions;
}

/** A cursor over the operands of one instruction at a time: `start(at)`, then `while (next())`. */
export class OperandReader {
  kind = OperandKind.Id;
  /** The operand's words. When `next` returns false, `at` is the first word that the grammar did not account for. */
  at = 0;
  end = 0;
  /** The enumerants of a Value or a Mask. */
  table: Table | undefined;
  /** What a Value, an Opcode or an ExtendedInstruction names. An instruction of an unknown set has none. */
  row: Row | undefined;
  /** Offset of the OpTypeInt or OpTypeFloat of a TypedNumber or a CaseNumber. */
  numberType = 0;

  private readonly words: Uint32Array;
  private readonly definitionOf: (id: number) => number;
  private readonly instructions = coreInstructions();
  private readonly expected = new ExpectedOperands();
  private readonly sets = new Map<number, Table | undefined>();
  private instruction = 0;
  private instructionEnd = 0;
  private understood = true;

  /** `definitionOf` gives the word offset of an id's definition, or 0. */
  constructor(words: Uint32Array, definitionOf: (id: number) => number) {
    this.words = words;
    this.definitionOf = definitionOf;
  }

  /** Returns the instruction's row, if the grammar has one. The instruction must lie within the words. */
  start(at: number): Row | undefined {
    const row = this.instructions.byValue(this.words[at] & 0xffff);
    this.instruction = at;
    this.instructionEnd = at + (this.words[at] >>> 16);
    this.end = at + 1;
    this.understood = row !== undefined;
    this.expected.reset(row?.operands ?? []);
    return row;
  }

  /** Moves to the next operand. Returns false at the end of the instruction, and at a word outside the grammar. */
  next(): boolean {
    this.at = this.end;
    if (this.at >= this.instructionEnd || !this.understood) return false;
    const operand = this.expected.take();
    if (operand === undefined) return false;
    this.kind = operand.kind;
    this.end = this.at + 1;
    if (operand.kind > OperandKind.Integer) this.understood = this.follow(operand) && this.end <= this.instructionEnd;
    return this.understood;
  }

  /** After the last `next`: whether the words and the grammar's operands ran out together. */
  complete(): boolean {
    return this.understood && this.at === this.instructionEnd && this.expected.required() === undefined;
  }

  /** After the last `next`: whether it stopped at an enumerant or an operation that the grammar lacks. */
  metUnknownValue(): boolean {
    return !this.understood && this.kind >= OperandKind.Opcode;
  }

  private follow(operand: Operand): boolean {
    const { words, at, expected } = this;
    this.table = operand.table;
    switch (operand.kind) {
      case OperandKind.String:
        this.end = stringEnd(words, at, this.instructionEnd);
        return true;
      case OperandKind.TypedNumber:
        return this.measureNumber(words[this.instruction + 1]);
      case OperandKind.CaseNumber: {
        const selector = this.definitionOf(words[this.instruction + 1]);
        return (
          selector !== 0 && resultPosition(words[selector] & 0xffff) === 2 && this.measureNumber(words[selector + 1])
        );
      }
      case OperandKind.ExtendedInstruction:
        this.table = this.extendedSet(words[at - 1]);
        this.row = this.table?.byValue(words[at]);
        if (this.row !== undefined) expected.enterExtended(this.table, this.row);
        return true;
      case OperandKind.Opcode:
        this.row = this.instructions.byValue(words[at]);
        if (this.row === undefined || !isSpecConstantOperation(this.row)) return false;
        expected.insert(this.row.operands, 2);
        return true;
      case OperandKind.Value:
        this.row = operand.table?.byValue(words[at]);
        if (this.row !== undefined) expected.insert(this.row.operands, 0);
        return this.row !== undefined;
      case OperandKind.Mask:
        return operand.table !== undefined && expected.insertForMask(operand.table, words[at]);
      default:
        return true;
    }
  }

  private measureNumber(typeId: number): boolean {
    const type = this.definitionOf(typeId);
    const opcode = this.words[type] & 0xffff;
    if (type === 0 || (opcode !== Op.TypeInt && opcode !== Op.TypeFloat)) return false;
    const width = this.words[type + 2];
    this.numberType = type;
    this.end = this.at + (width > 32 ? 2 : 1);
    return width > 0 && width <= 64;
  }

  private extendedSet(id: number): Table | undefined {
    if (!this.sets.has(id)) {
      const { words } = this;
      const at = this.definitionOf(id);
      const isImport = at !== 0 && (words[at] & 0xffff) === Op.ExtInstImport;
      this.sets.set(id, isImport ? extendedInstructions(stringAt(words, at + 2, at + (words[at] >>> 16))) : undefined);
    }
    return this.sets.get(id);
  }
}

/** Whether OpSpecConstantOp can spell the operation: it has a result type and a result, and is not itself a constant. */
export function isSpecConstantOperation(row: Row): boolean {
  return resultPosition(row.value) === 2 && (row.value < Op.ConstantTrue || row.value > Op.SpecConstantOp);
}
