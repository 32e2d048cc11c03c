/**
 * What the lifter offers to the code that knows Metal: entry points' interfaces and the `air.*` functions.
 *
 * Every call is inlined into one SPIR-V function. Integers are unsigned there, and `i1` is a bool. Memory is a set of
 * regions without types, and the lifter works out which of them each pointer may point into.
 */
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id } from "../../spirv/edit/editor.ts";
import type { Glsl, Op, StorageClass } from "../../spirv/enums.generated.ts";
import type { FastMath, Global, LlvmFunction, LlvmModule } from "../bitcode/module.ts";
import type { Type } from "../bitcode/types.ts";
import type { Pointer, Region, Value } from "./values.ts";

export interface BufferBinding {
  set: number;
  binding: number;
  name: string;
  /** A write is then refused. Any buffer that is never written is marked NonWritable. */
  readOnly: boolean;
}

export interface Call {
  name: string;
  args: readonly Value[];
  /** Of the result. */
  type: Type;
  fastMath: FastMath;
}

/**
 * Writes a call of a declared function whose name does not start with `llvm.`, and returns its value unless that is
 * void. It refuses with `fail` what it does not know.
 */
export type Intrinsics = (lifter: Lifter, call: Call) => Value | undefined;

export interface Lifter {
  readonly module: LlvmModule;
  /** SPIR-V 1.5. Capabilities, extensions, decorations and execution modes go straight in. */
  readonly editor: Editor;
  /** Appends to the entry point's function. */
  readonly b: Builder;
  /** The id of that function. */
  readonly entry: Id;

  /** Of a scalar of up to 64 bits, or a vector of two to four of them. Declares the capability that it needs. */
  typeId(type: Type): Id;
  /** A value of such a type. */
  value(type: Type, id: Id): Value;
  /** A struct or an array. */
  aggregate(type: Type, parts: readonly Value[]): Value;
  /** An integer, in each lane of a vector. A negative one wraps. */
  int(type: Type, value: number | bigint): Id;
  /** The nearest float, in each lane of a vector. */
  float(type: Type, value: number): Id;
  zero(type: Type): Value;
  /** As `b.op`. Float arithmetic takes the fast-math flags of the instruction at hand. */
  op(opcode: Op, type: Type, ...operands: number[]): Id;
  /** The same for GLSL.std.450. */
  glsl(instruction: Glsl, type: Type, ...operands: Id[]): Id;
  /** Writes code that needs each rounding, infinity and NaN kept, whatever the flags of the instruction at hand. */
  exactly<Result>(write: () => Result): Result;
  /** Keeps each rounding, but takes the instruction's word on infinities and NaNs, and so needs no extension. */
  asWritten<Result>(write: () => Result): Result;
  /** Writes what `llvm.NAME.*` means, such as `ctlz`, `minnum`, `round` or `uadd.sat`. */
  llvm(name: string, type: Type, ...args: Value[]): Value;
  /** A module-level variable, listed in the entry point's interface. */
  variable(storage: StorageClass, pointee: Id, initializer?: Id): Id;

  /** A pointer to a new storage buffer. */
  buffer(binding: BufferBinding): Value;
  /** A pointer to new threadgroup memory. */
  threadgroup(bytes: number, name: string): Value;
  /** A pointer to new memory of the thread's own. */
  local(bytes: number): Value;
  /** A pointer to no memory, such as a texture. It may be stored, selected and passed; `resolve` finds it again. */
  handle(meaning: unknown): Value;
  global(global: Global): Value;
  /** The pointer, a fixed number of bytes on. */
  advance(pointer: Value, bytes: number): Value;
  /** The alignment is the type's own unless it is given. */
  load(pointer: Value, type: Type, alignment?: number): Value;
  store(pointer: Value, value: Value, alignment?: number): void;
  /**
   * Calls `write` for each region that the pointer may point into, under a test where there are several. It returns
   * a value of `type`, or nothing if that is void.
   */
  resolve(pointer: Value, type: Type, write: (region: Region, pointer: Pointer) => Value | undefined): Value;
  /** The byte offset of a resolved pointer in its region, as a 32-bit integer. */
  offsetOf(pointer: Pointer): Id;
  /** Gives `write` a SPIR-V pointer to an unsigned integer of `bits`, and the scope that its memory has. */
  atomic(pointer: Value, bits: number, type: Type, write: (pointer: Id, scope: Id) => Value | undefined): Value;

  /** Writes the body of a defined function here, and returns its result. */
  call(fn: LlvmFunction, args: readonly Value[]): Value;
  /** Calls each function of `llvm.global_ctors`. */
  runConstructors(): void;
  /** Refuses, naming the function, the instruction at hand and its source line. */
  fail(code: string, message: string, hint?: string): never;
}
