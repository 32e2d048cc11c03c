/**
 * A module opened for change: SPIR-V's instructions as rows of a `Code`.
 *
 * The row of an instruction that came with an id is that id. An operand is a row if positive, and a literal if
 * negative. A row's block is 0 at module level, and its flags are its decorations. Names, decorations and the
 * other instructions before the types stay in the input's words, and are copied if what they describe survives.
 */
import { ShaderError } from "../../base/errors.ts";
import { grown, Scratch } from "../../base/scratch.ts";
import { Code, NONE, type Value } from "../../ir/code.ts";
import { DominatorTree } from "../../ir/dominators.ts";
import { NumberingSpace, ValueNumbering } from "../../ir/numbering.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { locate } from "../../spirv/locate.ts";
import type { Module } from "../../spirv/module.ts";
import type { OptimizeOptions, Pass } from "../options.ts";
import type { Func } from "./blocks.ts";

/** A row's decorations. Above `Shift` is the id whose other decorations it has, if it has others. */
export enum Flag {
  RelaxedPrecision = 1,
  NoContraction = 2,
  NonUniform = 4,
  Shift = 3,
}

/** Facts about an id of the input. A type has the first four of its parts. */
export enum Trait {
  /** Volatile or coherent. */
  Volatile = 1,
  /** May be written although its storage class is Uniform. */
  Writable = 2,
  /** An image, a logical pointer or the like, which no phi may choose. */
  Handle = 4,
  NoNull = 8,
  Inherited = 15,
  /** Never removed, replaced or renumbered. */
  Pinned = 16,
  /** Has a meaning even if nothing uses it. */
  Kept = 32,
  /** Of an instruction set. */
  GlslSet = 64,
  DebugSet = 128,
  NonSemanticSet = 256,
  /** Left out on request, with all that describes it. */
  Stripped = 512,
  /** A struct that is a block. */
  Block = 1024,
}

/** The OpLine, DebugLine and DebugScope rows in force at an instruction. */
export interface Location {
  line: Value;
  debugLine: Value;
  scope: Value;
}

enum Column {
  Link,
  Location,
  Mark,
  Part,
}

/** The opcode of a module-level row that is copied from the input's words. */
export const VERBATIM = 0xffff;
const SMALL_LITERALS = 1 << 30;
const OUTSIZED_COLUMNS = 1 << 18;

const store = new Code();
const traitSpace = new Scratch();
const internSpace = new NumberingSpace();
let columns: Int32Array = new Int32Array(4096);

export class Program {
  readonly code: Code = store;
  readonly words: Uint32Array;
  readonly traits: Int32Array;
  /** Types, constants, variables and debug instructions, in order. */
  readonly globals: Value[] = [];
  readonly functions = new Map<Value, Func>();
  /** Word offset of the first type. */
  globalsStart = 0;
  /** Word offsets of the decorations that a row's flags stand for, or that have ids among their parameters. */
  readonly decorations = new Map<Value, number[]>();
  readonly locations: Location[] = [{ line: NONE, debugLine: NONE, scope: NONE }];
  /** For a struct that lost members: the new index of each old one, or -1. */
  readonly memberIndices = new Map<Value, number[]>();
  hasOpaque = false;
  hasVolatile = false;
  /** Whether execution modes ask for rounding or flushing that the folder does not do. */
  hasFloatModes = false;
  /** Whether an invocation may be moved between calls, which changes its inputs. */
  hasRayStage = false;
  /** The vertices and primitives that every mesh entry point may output. */
  readonly mostMeshOutputs: number[] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  instructionCount = 0;
  /** Given to each new row. */
  origin = 0;
  location = 0;

  private readonly interned: ValueNumbering;
  private readonly largeLiterals: number[] = [];
  private readonly largeLiteralIndices = new Map<number, number>();
  private marks = 0;

  constructor(
    readonly module: Module,
    readonly options: OptimizeOptions,
    readonly passes: ReadonlySet<Pass>,
  ) {
    const rows = Math.max(module.bound, 1);
    this.words = module.words;
    this.traits = traitSpace.take(rows);
    store.clear();
    store.reserve(rows);
    const isOutsized = columns.length > OUTSIZED_COLUMNS && rows * 64 < columns.length;
    if (isOutsized || columns.length < rows * 4) columns = new Int32Array(rows * 8);
    else columns.fill(0, 0, rows * 4);
    this.interned = new ValueNumbering(store, new DominatorTree(), internSpace);
  }

  /** Starts a row in a function. Its operands follow through `code.addOperand`. */
  start(opcode: number, type: Value, flags = 0): Value {
    const row = store.append(opcode, type, 0, flags, this.origin, 1);
    const at = row * 4;
    if (at + 4 > columns.length) columns = grown(columns, at + 4);
    columns[at + Column.Link] = NONE;
    columns[at + Column.Location] = this.location;
    columns[at + Column.Mark] = 0;
    columns[at + Column.Part] = 0;
    return row;
  }

  make(opcode: number, type: Value, operands: readonly number[], flags = 0): Value {
    const row = this.start(opcode, type, flags);
    for (let i = 0; i < operands.length; i++) store.addOperand(operands[i]);
    return row;
  }

  /** The module-level row with these contents, which is added if there is none. */
  global(opcode: Op, type: Value, operands: readonly number[], immediate = 0): Value {
    const row = this.make(opcode, type, operands);
    store.setImmediate(row, immediate);
    const found = this.intern(row);
    if (found !== row) store.removeLast();
    else this.addGlobal(row);
    return found;
  }

  addGlobal(row: Value): void {
    store.setBlock(row, 0);
    this.setLocation(row, 0);
    this.globals.push(row);
  }

  /** An earlier module-level row that equals this one, or else this one. */
  intern(row: Value): Value {
    return this.interned.find(row);
  }

  isGlobal(row: Value): boolean {
    return store.block(row) === 0;
  }

  /** Makes new rows take their origin and location from `row`. */
  standAt(row: Value): void {
    this.origin = store.origin(row);
    this.location = this.locationOf(row);
  }

  operands(row: Value, first = 0): number[] {
    const list: number[] = [];
    for (let i = first, count = store.operandCount(row); i < count; i++) list.push(store.operand(row, i));
    return list;
  }

  setOperands(row: Value, operands: readonly number[]): void {
    store.clearOperands(row);
    for (let i = 0; i < operands.length; i++) store.addOperandTo(row, operands[i]);
  }

  /** The operand that stands for a literal word. Below 2^30 it is `~word`. */
  literal(word: number): number {
    if (word < SMALL_LITERALS) return ~word;
    let index = this.largeLiteralIndices.get(word);
    if (index === undefined) {
      index = this.largeLiterals.push(word) - 1;
      this.largeLiteralIndices.set(word, index);
    }
    return ~(SMALL_LITERALS + index);
  }

  wordOf(literal: number): number {
    return ~literal < SMALL_LITERALS ? ~literal : this.largeLiterals[~literal - SMALL_LITERALS];
  }

  has(row: Value, traits: number): boolean {
    return row < this.module.bound && (this.traits[row] & traits) !== 0;
  }

  /** Which instruction of a set with this trait the row is, or -1. */
  extended(row: Value, set: Trait): number {
    return store.opcode(row) === Op.ExtInst && this.has(store.operand(row, 0), set) ? ~store.operand(row, 1) : -1;
  }

  /** What stands for the row in the copy being made. */
  link(row: Value): Value {
    return columns[row * 4 + Column.Link];
  }

  setLink(row: Value, to: Value): void {
    columns[row * 4 + Column.Link] = to;
  }

  locationOf(row: Value): number {
    return columns[row * 4 + Column.Location];
  }

  setLocation(row: Value, location: number): void {
    columns[row * 4 + Column.Location] = location;
  }

  /** A mark that no row or block has yet. */
  newMark(): number {
    return ++this.marks;
  }

  mark(row: Value): number {
    return columns[row * 4 + Column.Mark];
  }

  setMark(row: Value, mark: number): void {
    columns[row * 4 + Column.Mark] = mark;
  }

  /** Which part of a local variable the row points at, or 0. */
  part(row: Value): number {
    return columns[row * 4 + Column.Part];
  }

  setPart(row: Value, part: number): void {
    columns[row * 4 + Column.Part] = part;
  }

  fail(code: string, message: string, at: number = this.origin): never {
    throw new ShaderError({ code, message, at: at === 0 ? undefined : locate(this.module, at) });
  }
}
