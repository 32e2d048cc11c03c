/** A checked, read-only view of a SPIR-V binary. */

import type { ShaderError } from "../base/errors.ts";
import { MAX_ID_BOUND } from "../base/limits.ts";
import {
  type ByteOrder,
  badWordCount,
  bytesOf,
  damaged,
  HEADER_WORDS,
  instructionShapes,
  stringAt,
  stringEnd,
  wordsOf,
} from "./binary.ts";
import { Op } from "./enums.generated.ts";
import { opcodeName } from "./grammar.ts";
import { renumber } from "./renumber.ts";

/** A table by id is cheap up to this bound, or up to the module's word count. Past both, ids are renumbered. */
const DENSE_BOUND = 1 << 16;

/**
 * Every instruction lies within `words` and has at least the operands that the grammar requires of its opcode.
 * Result ids are below `bound` and defined once. Nothing is promised of the ids that operands hold, nor of the
 * parameters of enumerants and extended instructions.
 */
export class Module {
  /** Native order, header included. May be a view of the caller's bytes. */
  readonly words: Uint32Array;
  /** The words as they came. Offsets are the same as in `words`; ids differ if they were sparse. */
  readonly originalWords: Uint32Array;
  /** As in the header: 0x00010300 is SPIR-V 1.3. */
  readonly version: number;
  readonly generator: number;
  readonly bound: number;
  /** By id: the word offset of the defining instruction, or 0. */
  readonly definitions: Int32Array;
  /** Word offset of the first OpFunction, or `words.length`. */
  readonly firstFunction: number;
  private readonly originalIds: readonly number[] | undefined;

  constructor(originalWords: Uint32Array) {
    const sparse = originalWords[3] > DENSE_BOUND && originalWords[3] > Math.min(originalWords.length, MAX_ID_BOUND);
    const dense = sparse ? renumber(originalWords) : undefined;
    this.originalWords = originalWords;
    this.originalIds = dense?.originalIds;
    this.words = dense?.words ?? originalWords;
    this.version = originalWords[1];
    this.generator = originalWords[2];
    this.bound = this.words[3];
    this.definitions = new Int32Array(this.bound);
    this.firstFunction = this.index();
  }

  /** The literal string that starts at word `at`. One that lacks its terminator stops at `end`. */
  string(at: number, end: number = this.words.length): string {
    return stringAt(this.words, at, end);
  }

  /** The literal string that starts at word `index` of the instruction at `at`. */
  stringOperand(at: number, index: number): string {
    return stringAt(this.words, at + index, at + (this.words[at] >>> 16));
  }

  /** The opcode that defines `id`, or OpNop. */
  opcodeOf(id: number): Op {
    const at = this.definitions[id];
    return at ? this.words[at] & 0xffff : Op.Nop;
  }

  /** The text of an OpString or the name of an OpExtInstImport, if `id` is that. */
  textOf(id: number, opcode: Op.String | Op.ExtInstImport): string | undefined {
    return this.opcodeOf(id) === opcode ? this.stringOperand(this.definitions[id], 2) : undefined;
  }

  /** The word offset just past the literal string at `at`; above `end` if the string lacks its terminator. */
  afterString(at: number, end: number = this.words.length): number {
    return stringEnd(this.words, at, end);
  }

  /** The number that the id has in the user's file. */
  originalId(id: number): number {
    return this.originalIds?.[id] ?? id;
  }

  /** Checks each instruction and fills `definitions`. Returns the offset of the first function. */
  private index(): number {
    const { words, definitions, bound } = this;
    const shapes = instructionShapes();
    const unknownOpcode = shapes.length - 1;
    const length = words.length;
    let firstFunction = length;
    let openFunction = 0;
    for (let at = HEADER_WORDS; at < length; ) {
      const count = words[at] >>> 16;
      const opcode = words[at] & 0xffff;
      const shape = shapes[Math.min(opcode, unknownOpcode)];
      if (count < shape >> 2 || at + count > length) throw badWordCount(words, at);
      if ((shape & 3) !== 0) {
        const id = words[at + (shape & 3)];
        if (id === 0 || id >= bound || definitions[id] !== 0) throw this.badResult(at, id);
        definitions[id] = at;
      }
      if (opcode === Op.Function) {
        if (openFunction !== 0) throw this.unclosedFunction(openFunction, at);
        if (firstFunction === length) firstFunction = at;
        openFunction = at;
      } else if (opcode === Op.FunctionEnd) {
        if (openFunction === 0) throw damaged("function", "no function is open", at, "OpFunctionEnd");
        openFunction = 0;
      }
      at += count;
    }
    if (openFunction !== 0) throw this.unclosedFunction(openFunction, length);
    return firstFunction;
  }

  private badResult(at: number, id: number): ShaderError {
    const first = this.definitions[id];
    return badResultId(this.originalWords, at, this.originalId(id), id !== 0 && id < this.bound ? first : 0);
  }

  private unclosedFunction(start: number, at: number): ShaderError {
    const name = `function %${this.originalWords[start + 2]}`;
    return at === this.words.length
      ? damaged("truncated", `the module is cut short: ${name} has no OpFunctionEnd`, at)
      : damaged("function", `${name} has no OpFunctionEnd before the next function`, at, "OpFunction");
  }
}

function badResultId(words: Uint32Array, at: number, id: number, firstDefinition: number): ShaderError {
  const instruction = `%${id} = ${opcodeName(words[at] & 0xffff)}`;
  return firstDefinition !== 0
    ? damaged("duplicate-id", `%${id} is already defined at word ${firstDefinition}`, at, instruction)
    : damaged("id-range", `a result id must be above 0 and below the header's bound of ${words[3]}`, at, instruction);
}

/** Reads a binary of either byte order. The caller must not change `bytes` while the module is in use. */
export function decodeModule(bytes: Uint8Array): Module {
  return new Module(wordsOf(bytes));
}

/** The module's words as they came, ids included. */
export function encodeModule(module: Module, order: ByteOrder = "little"): Uint8Array {
  return bytesOf(module.originalWords, order);
}
