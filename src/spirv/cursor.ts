import { ShaderError } from "../base/errors.ts";
import type { Declarations } from "./declarations.ts";
import { Op } from "./enums.generated.ts";
import type { Module } from "./module.ts";

/** A translator's checked access to the instruction that it is at, and the refusals that it gives for it. */
export abstract class Cursor {
  readonly module: Module;
  readonly words: Uint32Array;
  /** Word offsets of the current instruction and of the next. */
  at = 0;
  end = 0;
  /** How far the operands lie beyond their usual place: 1 inside OpSpecConstantOp. */
  operandShift = 0;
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
    const at = this.module.definitions[id];
    return at ? this.words[at] & 0xffff : Op.Nop;
  }

  /** The name of the set of the current OpExtInst. */
  extendedSet(): string {
    const id = this.word(3);
    let name = this.setNames.get(id);
    if (name === undefined) {
      if (this.opcodeOf(id) !== Op.ExtInstImport) this.invalid(`${this.name(id)} is not an instruction set`);
      const at = this.module.definitions[id];
      name = this.module.string(at + 2, at + (this.words[at] >>> 16));
      this.setNames.set(id, name);
    }
    return name;
  }

  /** How a message names an id. */
  abstract name(id: number): string;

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
