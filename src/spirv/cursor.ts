import { ShaderError } from "../base/errors.ts";
import type { Declarations } from "./declarations.ts";
import { Op } from "./enums.generated.ts";
import { nameOf } from "./locate.ts";
import type { Module } from "./module.ts";

const LONGEST_NAME = 80;
/** In words. The inputs of a longer phi are indexed rather than searched. */
const LONG_PHI = 35;

/** A translator's checked access to the instruction that it is at, and the refusals that it gives for it. */
export abstract class Cursor {
  readonly module: Module;
  readonly words: Uint32Array;
  /** Word offsets of the current instruction and of the next. */
  at = 0;
  end = 0;
  /** How far the operands lie beyond their usual place: 1 inside OpSpecConstantOp. */
  operandShift = 0;
  private phiInputs: Map<number, Map<number, number>> | undefined = undefined;
  private readonly setNames = new Map<number, string>();

  constructor(readonly declarations: Declarations) {
    this.module = declarations.module;
    this.words = this.module.words;
  }

  /** Makes the instruction at `at` the current one, and returns its opcode. */
  seek(at: number): Op {
    this.at = at;
    this.end = at + (this.words[at] >>> 16);
    return this.words[at] & 0xffff;
  }

  /** The index of the word that the phi at hand takes from a block. */
  phiInputAt(from: number): number {
    if (this.end - this.at <= LONG_PHI) {
      for (let index = 4; this.hasWord(index); index += 2) if (this.word(index) === from) return index - 1;
    } else {
      const index = this.inputsOfPhi().get(from);
      if (index !== undefined) return index;
    }
    return this.invalid(`the phi has no value for the edge from ${this.name(from)}`);
  }

  private inputsOfPhi(): ReadonlyMap<number, number> {
    this.phiInputs ??= new Map();
    let inputs = this.phiInputs.get(this.at);
    if (!inputs) {
      inputs = new Map();
      for (let index = 4; this.hasWord(index); index += 2) inputs.set(this.word(index), index - 1);
      this.phiInputs.set(this.at, inputs);
    }
    return inputs;
  }

  hasWord(index: number): boolean {
    return this.at + index + this.operandShift < this.end;
  }

  word(index: number): number {
    if (!this.hasWord(index)) this.invalid("the instruction lacks an operand");
    return this.words[this.at + index + this.operandShift];
  }

  get resultId(): number {
    return this.words[this.at + 2];
  }

  /** The opcode that defines `id`, or OpNop. */
  opcodeOf(id: number): Op {
    return this.module.opcodeOf(id);
  }

  /** The name of the set of the current OpExtInst. */
  extendedSet(): string {
    const id = this.word(3);
    let name = this.setNames.get(id);
    if (name === undefined) {
      name = this.module.textOf(id, Op.ExtInstImport) ?? this.invalid(`${this.name(id)} is not an instruction set`);
      this.setNames.set(id, name);
    }
    return name;
  }

  /** The value of the integer constant that the word names. */
  abstract constantAt(index: number): number;

  /** How a message names an id. */
  name(id: number): string {
    const name = nameOf(this.module, id);
    return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name;
  }

  /** The word offset of the type `id`. */
  protected typeDefinition(id: number): number {
    const at = this.module.definitions[id] ?? 0;
    const isType = at !== 0 && at < this.module.firstFunction && this.words[at + 1] === id;
    return isType ? at : this.invalid(`${this.name(id)} is not a type`);
  }

  /** The word offset of the constant or module-level variable `id`. */
  protected globalDefinition(id: number): number {
    const at = this.module.definitions[id] ?? 0;
    if (at === 0 || at >= this.module.firstFunction) this.invalid(`${this.name(id)} is used but not defined before`);
    return this.words[at + 2] === id && this.words[at + 1] !== id
      ? at
      : this.invalid(`${this.name(id)} is not a value`);
  }

  fail(code: string, message: string, hint?: string): never {
    throw new ShaderError({ code, message, hint, at: this.declarations.locate(this.at) });
  }

  invalid(message: string): never {
    return this.fail("invalid/instruction", message);
  }

  wrongType(id: number): never {
    return this.fail("invalid/type", `${this.name(id)} has the wrong type for this instruction`);
  }

  wrongResultType(): never {
    return this.fail("invalid/type", "the result type does not fit this instruction and its operands");
  }
}
