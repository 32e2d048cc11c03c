/**
 * Edits a module by splicing. The module's words start a pool, new instructions are appended to it, and
 * order lives apart, in lists of pool offsets. So old and new instructions are read alike, and what nobody touches is
 * written out as it came.
 */
import { ShaderError } from "../../base/errors.ts";
import { MAX_ID_BOUND } from "../../base/limits.ts";
import { grown, Scratch } from "../../base/scratch.ts";
import { HEADER_WORDS, resultPosition } from "../binary.ts";
import { Declarations, WHOLE } from "../declarations.ts";
import { type Capability, type Decoration, Op } from "../enums.generated.ts";
import { locate } from "../locate.ts";
import type { Module } from "../module.ts";
import { type Func, readFunctions } from "./functions.ts";
import { Interned } from "./interned.ts";
import { Section, sectionOf } from "./sections.ts";

export type Id = number;
/** An offset into the pool. For an instruction that came with the module, its word offset there. */
export type Inst = number;

const MAX_INSTRUCTION_WORDS = 0xffff;

/** Room for what is usually added to a small module. */
const SPARE_WORDS = 4096;
const SPARE_IDS = 1024;

/** Arrays that one editor after another can use, since allocating them costs more than a small edit. */
export class Workspace {
  readonly pool: Scratch = new Scratch();
  readonly definitions: Scratch = new Scratch();
}

export class Editor {
  readonly declarations: Declarations;
  readonly types: Interned = new Interned(this);
  /** In the module's order, then those that were added. */
  readonly functions: Func[];
  /** One more than the largest id. */
  bound: number;
  /** This and `definitions` are the module's own arrays until the first change. */
  private pool: Int32Array;
  private length: number;
  private definitions: Int32Array;
  private readonly sections: Inst[][] = [[], [], [], [], [], [], [], [], []];
  private readonly origins = new Map<Inst, Inst>();
  private names: Map<number, Inst> | undefined;

  constructor(
    readonly module: Module,
    private readonly workspace?: Workspace,
  ) {
    const { words } = module;
    this.declarations = new Declarations(module);
    this.bound = module.bound;
    this.length = words.length;
    this.pool = new Int32Array(words.buffer, words.byteOffset, words.length);
    this.definitions = module.definitions;
    let section = Section.Capabilities;
    for (let at = HEADER_WORDS; at < module.firstFunction; at += words[at] >>> 16) {
      section = Math.max(section, sectionOf(words[at] & 0xffff));
      this.sections[section].push(at);
    }
    this.functions = readFunctions(this);
  }

  /** OpNop for instruction 0, which stands for none. */
  opcode(inst: Inst): Op {
    return inst === 0 ? Op.Nop : this.pool[inst] & 0xffff;
  }

  wordCount(inst: Inst): number {
    return this.pool[inst] >>> 16;
  }

  /** Word 0 holds the opcode. */
  word(inst: Inst, index: number): number {
    return this.pool[inst + index] >>> 0;
  }

  /** The instruction's words from `first` on. */
  wordsFrom(inst: Inst, first: number): number[] {
    const words: number[] = [];
    for (let i = first, count = this.wordCount(inst); i < count; i++) words.push(this.word(inst, i));
    return words;
  }

  setWord(inst: Inst, index: number, value: number): void {
    this.own();
    this.pool[inst + index] = value;
  }

  /** The pool, until the next instruction is made. */
  view(): Uint32Array {
    return new Uint32Array(this.pool.buffer, this.pool.byteOffset, this.length);
  }

  /** 0 if nothing defines the id. */
  definition(id: Id): Inst {
    return id < this.bound ? this.definitions[id] : 0;
  }

  /** The opcode that defines the id. */
  opcodeOf(id: Id): Op {
    return this.opcode(this.definition(id));
  }

  /** A word of the id's definition. */
  wordOf(id: Id, index: number): number {
    return this.word(this.definition(id), index);
  }

  /** 0 if the instruction has no result. */
  result(inst: Inst): Id {
    const position = resultPosition(this.opcode(inst));
    return position === 0 ? 0 : this.word(inst, position);
  }

  /** 0 if the instruction has no result type. */
  resultType(inst: Inst): Id {
    return resultPosition(this.opcode(inst)) === 2 ? this.word(inst, 1) : 0;
  }

  typeOf(id: Id): Id {
    return this.resultType(this.definition(id));
  }

  /** The name of an OpExtInst's instruction set. */
  setOf(inst: Inst): string {
    return this.module.textOf(this.word(inst, 3), Op.ExtInstImport) ?? "";
  }

  /** The value of an integer OpConstant or OpConstantNull, read as signed. Not of a specialization constant. */
  constantValue(id: Id): bigint | undefined {
    const inst = this.definition(id);
    const opcode = this.opcode(inst);
    if (opcode !== Op.Constant && opcode !== Op.ConstantNull) return undefined;
    const type = this.word(inst, 1);
    if (this.opcodeOf(type) !== Op.TypeInt) return undefined;
    if (opcode === Op.ConstantNull) return 0n;
    const width = Math.min(this.wordOf(type, 2), 64);
    if (width === 32) return BigInt(this.pool[inst + 3]);
    const high = width > 32 ? BigInt(this.word(inst, 4)) << 32n : 0n;
    return BigInt.asIntN(width, high | BigInt(this.word(inst, 3)));
  }

  newId(): Id {
    if (this.bound === this.definitions.length) {
      this.own();
      if (this.bound === this.definitions.length) this.definitions = grown(this.definitions, this.bound + SPARE_IDS);
    }
    return this.bound++;
  }

  /** Makes an instruction that is in no list yet. Its result id, if it has one, is from now on defined by it. */
  make(opcode: Op, operands: readonly number[]): Inst {
    const inst = this.reserve(opcode, operands.length + 1);
    for (let i = 0; i < operands.length; i++) this.pool[inst + 1 + i] = operands[i];
    const position = resultPosition(opcode);
    if (position !== 0) this.definitions[operands[position - 1]] = inst;
    return inst;
  }

  /** As `make`, for an opcode with a result type, and with a new result id. */
  makeValue(opcode: Op, type: Id, operands: readonly number[]): Inst {
    const id = this.newId();
    const inst = this.reserve(opcode, operands.length + 3);
    this.pool[inst + 1] = type;
    this.pool[inst + 2] = id;
    for (let i = 0; i < operands.length; i++) this.pool[inst + 3 + i] = operands[i];
    this.definitions[id] = inst;
    return inst;
  }

  /** As `makeValue`, for `count` operands, up to three. Most instructions are such, and this makes no array. */
  makeShort(opcode: Op, type: Id, count: number, first: number, second: number, third: number): Inst {
    const id = this.newId();
    const inst = this.reserve(opcode, count + 3);
    const { pool } = this;
    pool[inst + 1] = type;
    pool[inst + 2] = id;
    pool[inst + 3] = first;
    if (count > 1) pool[inst + 4] = second;
    if (count > 2) pool[inst + 5] = third;
    this.definitions[id] = inst;
    return inst;
  }

  /** A copy in no list. Its result has a new id and the original's decorations. */
  clone(inst: Inst): Inst {
    const opcode = this.opcode(inst);
    if (this.resultType(inst) === 0) return this.make(opcode, this.wordsFrom(inst, 1));
    const copy = this.makeValue(opcode, this.word(inst, 1), this.wordsFrom(inst, 3));
    this.copyDecorations(this.word(inst, 2), this.word(copy, 2));
    return copy;
  }

  /** Says that `inst` stands for the user's instruction `original` in messages. */
  setOrigin(inst: Inst, original: Inst): void {
    this.origins.set(inst, this.origin(original));
  }

  /** The word offset in the user's module that an instruction stands for. */
  origin(inst: Inst): Inst {
    return this.origins.get(inst) ?? inst;
  }

  /** The instructions of a part of the module before its functions. The list may be changed. */
  section(section: Section): Inst[] {
    return this.sections[section];
  }

  /** Adds an instruction at the end of the part of the module where it belongs. */
  declare(opcode: Op, operands: readonly number[]): Inst {
    const inst = this.make(opcode, operands);
    this.sections[sectionOf(opcode)].push(inst);
    return inst;
  }

  /** Adds a constant or a module-level variable. */
  declareValue(opcode: Op, type: Id, operands: readonly number[]): Id {
    const inst = this.makeValue(opcode, type, operands);
    this.sections[Section.Globals].push(inst);
    return this.word(inst, 2);
  }

  /** Whether the capability is declared by name. Those that others imply do not count. */
  hasCapability(capability: Capability): boolean {
    return this.sections[Section.Capabilities].some((inst) => this.word(inst, 1) === capability);
  }

  addCapability(capability: Capability): void {
    if (!this.hasCapability(capability)) this.declare(Op.Capability, [capability]);
  }

  addExtension(name: string): void {
    const words = stringWords(name);
    const isNamed = (inst: Inst): boolean => words.every((word, i) => this.word(inst, 1 + i) === word);
    if (!this.sections[Section.Extensions].some(isNamed)) this.declare(Op.Extension, words);
  }

  decorate(id: Id, kind: Decoration, ...parameters: number[]): void {
    this.declare(Op.Decorate, [id, kind, ...parameters]);
  }

  decorateMember(struct: Id, member: number, kind: Decoration, ...parameters: number[]): void {
    this.declare(Op.MemberDecorate, [struct, member, kind, ...parameters]);
  }

  /** Gives `to` the decorations that `from` came with. */
  copyDecorations(from: Id, to: Id): void {
    for (let use = this.declarations.of(from); use; use = use.next) {
      if (use.member === WHOLE) this.declare(this.opcode(use.at - 3), [to, ...this.wordsFrom(use.at - 3, 2)]);
    }
  }

  setName(id: Id, name: string): void {
    this.declare(Op.Name, [id, ...stringWords(name)]);
  }

  /** The OpName that the id came with, unless that is empty. */
  nameOf(id: Id): string | undefined {
    return this.memberNameOf(id, WHOLE);
  }

  /** The OpMemberName that a struct's member came with, unless that is empty. */
  memberNameOf(struct: Id, member: number): string | undefined {
    const { bound } = this.module;
    if (this.names === undefined) {
      this.names = new Map();
      for (const inst of this.sections[Section.Names]) {
        const opcode = inst < this.module.firstFunction ? this.opcode(inst) : Op.Nop;
        if (opcode === Op.Name) this.names.set(this.word(inst, 1), inst);
        else if (opcode === Op.MemberName) this.names.set((this.word(inst, 2) + 1) * bound + this.word(inst, 1), inst);
      }
    }
    const inst = struct < bound ? this.names.get((member + 1) * bound + struct) : undefined;
    return (inst && this.module.string(inst + (member === WHOLE ? 2 : 3), inst + this.wordCount(inst))) || undefined;
  }

  /** Lists variables in the interface of the entry point at `index` in `declarations.entryPoints`, once each. */
  addToInterface(index: number, variables: readonly Id[]): void {
    const entries = this.sections[Section.EntryPoints];
    const { at, interfaceStart } = this.declarations.entryPoints[index];
    const listed = new Set(this.wordsFrom(entries[index], interfaceStart - at));
    const added = variables.filter((id) => !listed.has(id));
    entries[index] = this.make(Op.EntryPoint, this.wordsFrom(entries[index], 1).concat(added));
  }

  error(inst: Inst, code: string, message: string, hint?: string): ShaderError {
    return new ShaderError({ code, message, hint, at: locate(this.module, this.origin(inst)) });
  }

  /** The edited module. */
  encode(): Uint8Array {
    if (this.bound > MAX_ID_BOUND) {
      throw new ShaderError({ code: "limit/ids", message: `the module would need more than ${MAX_ID_BOUND} ids` });
    }
    const lists: Inst[][] = [...this.sections];
    for (const fn of this.functions) {
      lists.push(fn.head);
      for (const block of fn.blocks) lists.push(block.code);
      lists.push(fn.tail);
    }
    const { pool } = this;
    let size = HEADER_WORDS;
    for (const list of lists) for (let i = 0; i < list.length; i++) size += pool[list[i]] >>> 16;
    const words = new Int32Array(size);
    for (let i = 0; i < HEADER_WORDS; i++) words[i] = pool[i];
    words[3] = this.bound;
    let next = HEADER_WORDS;
    for (const list of lists) {
      for (let i = 0; i < list.length; i++) {
        for (let at = list[i], end = at + (pool[at] >>> 16); at < end; at++) words[next++] = pool[at];
      }
    }
    return new Uint8Array(words.buffer);
  }

  private own(): void {
    if (this.definitions !== this.module.definitions) return;
    this.pool = copied(this.pool, roomFor(this.length, SPARE_WORDS), this.workspace?.pool);
    this.definitions = copied(this.definitions, roomFor(this.bound, SPARE_IDS), this.workspace?.definitions);
  }

  private reserve(opcode: Op, count: number): Inst {
    if (count > MAX_INSTRUCTION_WORDS) {
      throw new ShaderError({ code: "limit/operands", message: `an instruction would need ${count} words` });
    }
    const inst = this.length;
    if (inst + count > this.pool.length) {
      this.own();
      if (inst + count > this.pool.length) this.pool = grown(this.pool, inst + count + SPARE_WORDS);
    }
    this.length += count;
    this.pool[inst] = (count << 16) | opcode;
    return inst;
  }
}

/** Guards can make a small module several times its size. */
function roomFor(used: number, spare: number): number {
  return used + spare + Math.min(4 * used, Math.max(used, 16 * spare));
}

function copied(array: Int32Array, length: number, scratch: Scratch | undefined): Int32Array {
  const copy = scratch ? scratch.take(length).subarray(0, length) : new Int32Array(length);
  copy.set(array);
  return copy;
}

const encoder = new TextEncoder();
const textWords = new Scratch();

/** A string as a literal operand. It ends at a NUL, as the operand would. */
export function stringWords(text: string): number[] {
  const end = text.indexOf("\0");
  const room = textWords.take(text.length + 1);
  const { written } = encoder.encodeInto(end < 0 ? text : text.slice(0, end), new Uint8Array(room.buffer));
  const words: number[] = [];
  for (let i = 0; i <= written >> 2; i++) words.push(room[i]);
  return words;
}
