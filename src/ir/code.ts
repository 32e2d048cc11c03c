import { grown } from "../base/scratch.ts";

/** A row of a `Code`: an instruction, and the value that it defines. */
export type Value = number;

/** Row 0, which stands for an absent operand. */
export const NONE: Value = 0;

enum Field {
  Opcode,
  Type,
  Immediate,
  Flags,
  Origin,
  Block,
  FirstOperand,
  OperandCount,
}
const ROW_SHIFT = 3;
const INITIAL_ROWS = 1024;
const OUTSIZED_ROWS = 1 << 16;

/** SSA instructions as rows of a typed array, in the order they were made. An opcode table gives them meaning. */
export class Code {
  length = 1;
  private rows: Int32Array = new Int32Array(INITIAL_ROWS << ROW_SHIFT);
  private operands: Int32Array = new Int32Array(INITIAL_ROWS * 2);
  private operandsUsed = 0;

  /** Empties the store for reuse, and lets outsized storage go unless the last use needed it. */
  clear(): void {
    const capacity = this.rows.length >> ROW_SHIFT;
    if (capacity > OUTSIZED_ROWS && this.length * 8 < capacity) {
      this.rows = new Int32Array(INITIAL_ROWS << ROW_SHIFT);
      this.operands = new Int32Array(INITIAL_ROWS * 2);
    }
    this.length = 1;
    this.operandsUsed = 0;
  }

  /** Starts a row. Its operands follow through `addOperand`. */
  append(opcode: number, type: number, immediate: number, flags: number, origin: number, block: number): Value {
    if (this.length << ROW_SHIFT === this.rows.length) this.rows = grown(this.rows, 0);
    this.define(this.length, opcode, type, immediate, flags, origin, block);
    return this.length++;
  }

  /** Adds empty rows up to `length`, for `define` to fill in any order. */
  reserve(length: number): void {
    if (length << ROW_SHIFT > this.rows.length) this.rows = grown(this.rows, length << ROW_SHIFT);
    this.rows.fill(0, this.length << ROW_SHIFT, length << ROW_SHIFT);
    this.length = length;
  }

  /** Overwrites a row. Its operands follow through `addOperandTo`. */
  define(
    inst: Value,
    opcode: number,
    type: number,
    immediate: number,
    flags: number,
    origin: number,
    block: number,
  ): void {
    const at = inst << ROW_SHIFT;
    const rows = this.rows;
    rows[at + Field.Opcode] = opcode;
    rows[at + Field.Type] = type;
    rows[at + Field.Immediate] = immediate;
    rows[at + Field.Flags] = flags;
    rows[at + Field.Origin] = origin;
    rows[at + Field.Block] = block;
    this.clearOperands(inst);
  }

  /** Gives a row a new, empty list of operands. */
  clearOperands(inst: Value): void {
    this.rows[(inst << ROW_SHIFT) + Field.FirstOperand] = this.operandsUsed;
    this.rows[(inst << ROW_SHIFT) + Field.OperandCount] = 0;
  }

  /** Adds an operand to the last row. */
  addOperand(value: Value): void {
    this.addOperandTo(this.length - 1, value);
  }

  /** Adds an operand to the row whose list was started last. */
  addOperandTo(inst: Value, value: Value): void {
    if (this.operandsUsed === this.operands.length) this.operands = grown(this.operands, 0);
    this.operands[this.operandsUsed++] = value;
    this.rows[(inst << ROW_SHIFT) + Field.OperandCount]++;
  }

  removeLast(): void {
    this.operandsUsed = this.rows[(--this.length << ROW_SHIFT) + Field.FirstOperand];
  }

  /** Turns a row that has operands into another operation, on one operand. */
  rewrite(inst: Value, opcode: number, immediate: number, operand: Value): void {
    this.setOpcode(inst, opcode);
    this.setImmediate(inst, immediate);
    this.rows[(inst << ROW_SHIFT) + Field.OperandCount] = 1;
    this.setOperand(inst, 0, operand);
  }

  opcode(inst: Value): number {
    return this.rows[(inst << ROW_SHIFT) + Field.Opcode];
  }

  type(inst: Value): number {
    return this.rows[(inst << ROW_SHIFT) + Field.Type];
  }

  immediate(inst: Value): number {
    return this.rows[(inst << ROW_SHIFT) + Field.Immediate];
  }

  flags(inst: Value): number {
    return this.rows[(inst << ROW_SHIFT) + Field.Flags];
  }

  /** Word offset of the source module's instruction that this one came from. */
  origin(inst: Value): number {
    return this.rows[(inst << ROW_SHIFT) + Field.Origin];
  }

  /** The node of the dominator tree that the row was made in. */
  block(inst: Value): number {
    return this.rows[(inst << ROW_SHIFT) + Field.Block];
  }

  operandCount(inst: Value): number {
    return this.rows[(inst << ROW_SHIFT) + Field.OperandCount];
  }

  operand(inst: Value, index: number): Value {
    return this.operands[this.rows[(inst << ROW_SHIFT) + Field.FirstOperand] + index];
  }

  /** NONE if it has none. */
  highestOperand(inst: Value): Value {
    const { operands } = this;
    let highest = NONE;
    for (let i = this.rows[(inst << ROW_SHIFT) + Field.FirstOperand], end = i + this.operandCount(inst); i < end; i++)
      if (operands[i] > highest) highest = operands[i];
    return highest;
  }

  setOpcode(inst: Value, opcode: number): void {
    this.rows[(inst << ROW_SHIFT) + Field.Opcode] = opcode;
  }

  setType(inst: Value, type: number): void {
    this.rows[(inst << ROW_SHIFT) + Field.Type] = type;
  }

  setImmediate(inst: Value, immediate: number): void {
    this.rows[(inst << ROW_SHIFT) + Field.Immediate] = immediate;
  }

  setFlags(inst: Value, flags: number): void {
    this.rows[(inst << ROW_SHIFT) + Field.Flags] = flags;
  }

  setBlock(inst: Value, block: number): void {
    this.rows[(inst << ROW_SHIFT) + Field.Block] = block;
  }

  setOperand(inst: Value, index: number, value: Value): void {
    this.operands[this.rows[(inst << ROW_SHIFT) + Field.FirstOperand] + index] = value;
  }

  /** Mixes all that `equal` compares. */
  hash(inst: Value): number {
    const rows = this.rows;
    const at = inst << ROW_SHIFT;
    let hash = rows[at + Field.Opcode] + (rows[at + Field.Type] << 9) + Math.imul(rows[at + Field.Flags], 0x10101);
    hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b) + rows[at + Field.Immediate];
    const first = rows[at + Field.FirstOperand];
    for (let i = first, end = first + rows[at + Field.OperandCount]; i < end; i++) {
      hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b) + this.operands[i];
    }
    hash = Math.imul(hash ^ (hash >>> 16), 0x9e3779b1);
    return hash ^ (hash >>> 15);
  }

  /** Whether two rows are the same operation on the same operands. */
  equal(a: Value, b: Value): boolean {
    const { rows, operands } = this;
    const x = a << ROW_SHIFT;
    const y = b << ROW_SHIFT;
    for (let field = Field.Opcode; field <= Field.Flags; field++) {
      if (rows[x + field] !== rows[y + field]) return false;
    }
    const count = rows[x + Field.OperandCount];
    if (count !== rows[y + Field.OperandCount]) return false;
    for (let i = 0; i < count; i++) {
      if (operands[rows[x + Field.FirstOperand] + i] !== operands[rows[y + Field.FirstOperand] + i]) return false;
    }
    return true;
  }
}
