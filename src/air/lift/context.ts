import { ShaderError } from "../../base/errors.ts";
import { DominatorTree } from "../../ir/dominators.ts";
import type { Builder } from "../../spirv/edit/builder.ts";
import { type Editor, type Id, stringWords } from "../../spirv/edit/editor.ts";
import { Section } from "../../spirv/edit/sections.ts";
import { Capability, type Glsl, Op, type StorageClass } from "../../spirv/enums.generated.ts";
import {
  type Constant,
  FastMath,
  type Global,
  type Instruction,
  type LlvmFunction,
  type LlvmModule,
  type LlvmValue,
  Opcode,
  opcodeText,
  type SourceLocation,
  ValueKind,
} from "../bitcode/module.ts";
import { AddressSpace, pointerType, sameType, type Type, TypeKind, typeName } from "../bitcode/types.ts";
import { withAtomicPointer } from "./atomics.ts";
import { Body } from "./body.ts";
import { checkInstruction } from "./check.ts";
import { floatConstant, integer, zeroValue } from "./constants.ts";
import { Contents } from "./contents.ts";
import { factOf } from "./facts.ts";
import { FloatModes } from "./float-modes.ts";
import { Frame, inlinedSize, MAX_INLINED_INSTRUCTIONS, namedCallee, type Shape } from "./frames.ts";
import type { BufferBinding, Intrinsics, Lifter } from "./lifter.ts";
import { callLlvm } from "./llvm-intrinsics.ts";
import { load, noteAccess, store } from "./memory.ts";
import { advance, offsetOf, regionStart, resolve } from "./pointers.ts";
import { PointsTo } from "./points-to.ts";
import { RegionTable } from "./regions.ts";
import { compositeValue, isNative, nativeValue, type Pointer, type Region, RegionKind, type Value } from "./values.ts";

const MAX_STEPS = 1 << 24;
const MAX_STEPS_OF_LIBRARY = 4 * MAX_STEPS;
/** SPIR-V's own limit. */
const MAX_IDS = 4194303;
const MAX_NAME_LENGTH = 1024;

/** What the functions of one library have cost so far. */
export interface LibraryWork {
  steps: number;
}

/** The state of lifting one entry point. */
export class Lifting implements Lifter {
  readonly editor: Editor;
  readonly regions: RegionTable = new RegionTable(this);
  readonly contents: Contents = new Contents(this);
  readonly pointsTo: PointsTo = new PointsTo(this);
  readonly floatModes: FloatModes = new FloatModes();
  readonly dominators = new DominatorTree();
  readonly shapes = new Map<LlvmFunction, Shape>();
  readonly constants = new Map<LlvmValue, Value>();
  /** Every module-level variable. */
  readonly interface: Id[] = [];
  entry: Id = 0;
  /** What is at hand, for messages and fast-math flags. */
  frame: Frame | undefined;
  instruction: Instruction | undefined;
  fastMath = FastMath.All;
  nesting = 0;
  recursion = 0;
  private inlined = 0;
  private steps = 0;
  private glslSet = 0;
  private readonly typeIds = new Map<number, Id>();
  private readonly files = new Map<string, Id>();
  private location: SourceLocation | undefined;
  private locatedBlock = 0;

  constructor(
    readonly module: LlvmModule,
    readonly b: Builder,
    readonly intrinsics: Intrinsics,
    private readonly entryName: string,
    private readonly library: LibraryWork,
  ) {
    this.editor = b.editor;
  }

  fail(code: string, message: string, hint?: string): never {
    const { instruction } = this;
    const name = this.frame?.fn.name ?? this.entryName;
    const callee = instruction?.opcode === Opcode.Call ? namedCallee(instruction)?.name : undefined;
    const text = instruction && `${opcodeText(instruction.opcode)}${callee ? ` of ${callee}` : ""}`;
    const where = instruction?.location?.line ? instruction.location : undefined;
    throw new ShaderError({ code, message, hint, at: { instruction: text ? `${text} in ${name}` : name, ...where } });
  }

  invalid(message: string): never {
    return this.fail("air/invalid", message);
  }

  spend(steps: number): void {
    this.steps += steps;
    // A function is refused at its own limit, however much more it asks for.
    this.library.steps += Math.min(steps, MAX_STEPS);
    if (this.steps > MAX_STEPS || this.editor.bound > MAX_IDS) {
      this.fail("limit/instructions", "the function is too large, with its calls inlined");
    }
    if (this.library.steps > MAX_STEPS_OF_LIBRARY)
      this.fail(
        "limit/entry-points",
        "the functions before this one have grown too large in all",
        "Pick some by their entry names.",
      );
  }

  /** Makes it the instruction at hand, and notes its source line. */
  moveTo(instruction: Instruction): void {
    const { b, editor } = this;
    this.instruction = instruction;
    this.fastMath = instruction.fastMath;
    this.spend(1 + instruction.type.scalars);
    const given = instruction.location?.call ?? instruction.location;
    const location = given?.line ? given : undefined;
    const current = this.locatedBlock === b.block.label ? this.location : undefined;
    this.location = location;
    this.locatedBlock = b.block.label;
    if (location === current) return;
    if (!location) {
      b.emit(Op.NoLine);
      return;
    }
    let file = this.files.get(location.file);
    if (file === undefined) {
      file = editor.newId();
      // Strings come before names.
      const text = stringWords(location.file.slice(0, MAX_NAME_LENGTH));
      this.spend(editor.section(Section.Names).unshift(editor.make(Op.String, [file, ...text])));
      this.files.set(location.file, file);
    }
    b.emit(Op.Line, file, location.line, location.column);
  }

  setName(id: Id, name: string): void {
    if (name) this.editor.setName(id, name.slice(0, MAX_NAME_LENGTH));
  }

  checkConstant({ type, elements, expression }: Constant): void {
    this.spend(1 + elements.length);
    if (expression) checkInstruction(this, expression);
    if (elements.some((element, i) => !sameType(element.type, type.part(i)))) {
      this.invalid("a constant has a part of the wrong type");
    }
  }

  isConstant(id: Id): boolean {
    const opcode = this.editor.opcodeOf(id);
    return opcode >= Op.ConstantTrue && opcode <= Op.SpecConstantOp;
  }

  typeId(type: Type): Id {
    if (!isNative(type)) this.fail("air/unsupported-type", `a value of type ${typeName(type)} is not supported here`);
    const { kind, bits } = type.scalar;
    const key = (bits << 8) | (kind << 4) | type.lanes;
    let id = this.typeIds.get(key);
    if (id === undefined) {
      id = this.editor.types.vector(this.scalarTypeId(kind, bits), type.lanes);
      this.typeIds.set(key, id);
    }
    return id;
  }

  private scalarTypeId(kind: TypeKind, bits: number): Id {
    const { editor } = this;
    const { types } = editor;
    if (kind === TypeKind.Float) {
      if (bits !== 32) editor.addCapability(bits === 16 ? Capability.Float16 : Capability.Float64);
      return types.type(Op.TypeFloat, bits);
    }
    if (bits !== 8 && bits !== 16) return bits === 1 ? types.bool : bits <= 32 ? types.u32 : types.u64;
    editor.addCapability(bits === 8 ? Capability.Int8 : Capability.Int16);
    return types.type(Op.TypeInt, bits, 0);
  }

  value(type: Type, id: Id): Value {
    return nativeValue(type, id);
  }

  aggregate(type: Type, parts: readonly Value[]): Value {
    return compositeValue(type, parts);
  }

  int(type: Type, value: number | bigint): Id {
    return integer(this, type, BigInt(value)).id;
  }

  float(type: Type, value: number): Id {
    return floatConstant(this, type, value).id;
  }

  zero(type: Type): Value {
    return zeroValue(this, type);
  }

  op(opcode: Op, type: Type, ...operands: number[]): Id {
    const id = this.b.op(opcode, this.typeId(type), ...operands);
    this.floatModes.note(opcode, id, this.fastMath);
    return id;
  }

  /** As `op`, on values. */
  apply(opcode: Op, type: Type, ...operands: Value[]): Value {
    return nativeValue(type, this.op(opcode, type, ...operands.map(({ id }) => id)));
  }

  glsl(instruction: Glsl, type: Type, ...operands: Id[]): Id {
    const { editor } = this;
    if (this.glslSet === 0) {
      this.glslSet = editor.newId();
      editor.declare(Op.ExtInstImport, [this.glslSet, ...stringWords("GLSL.std.450")]);
    }
    const id = this.b.op(Op.ExtInst, this.typeId(type), this.glslSet, instruction, ...operands);
    if (type.scalar.kind === TypeKind.Float) this.floatModes.add(id, this.fastMath);
    return id;
  }

  exactly<Result>(write: () => Result): Result {
    return this.allowing(FastMath.None, write);
  }

  asWritten<Result>(write: () => Result): Result {
    return this.allowing(FastMath.NoNaNs | FastMath.NoInfs | FastMath.NoSignedZeros, write);
  }

  private allowing<Result>(most: FastMath, write: () => Result): Result {
    const { fastMath } = this;
    this.fastMath &= most;
    const result = write();
    this.fastMath = fastMath;
    return result;
  }

  llvm(name: string, type: Type, ...args: Value[]): Value {
    return callLlvm(this, name, type, args);
  }

  variable(storage: StorageClass, pointee: Id, initializer?: Id): Id {
    const { editor } = this;
    const operands = initializer === undefined ? [storage] : [storage, initializer];
    const id = editor.declareValue(Op.Variable, editor.types.pointer(storage, pointee), operands);
    this.interface.push(id);
    return id;
  }

  buffer(binding: BufferBinding): Value {
    const region = this.regions.add(RegionKind.Buffer, 0, binding.name);
    region.binding = binding;
    return regionStart(pointerType(AddressSpace.Device), region);
  }

  threadgroup(bytes: number, name: string): Value {
    return regionStart(pointerType(AddressSpace.Threadgroup), this.regions.add(RegionKind.Threadgroup, bytes, name));
  }

  local(bytes: number): Value {
    return regionStart(pointerType(AddressSpace.Thread), this.regions.add(RegionKind.Thread, bytes));
  }

  handle(meaning: unknown): Value {
    const region = this.regions.add(RegionKind.Handle, 0);
    region.meaning = meaning;
    return regionStart(pointerType(AddressSpace.Device), region);
  }

  global(global: Global): Value {
    return regionStart(global.type, this.regions.ofGlobal(global));
  }

  advance(pointer: Value, bytes: number): Value {
    return advance(this, pointer, bytes);
  }

  load(pointer: Value, type: Type, alignment = 0): Value {
    const fact = factOf(pointer);
    noteAccess(fact, type, alignment, false);
    return load(this, pointer, type, { alignment, isVolatile: false }, this.contents.read(fact, type));
  }

  store(pointer: Value, value: Value, alignment = 0): void {
    const fact = factOf(pointer);
    noteAccess(fact, value.type, alignment, true);
    this.contents.write(fact, value.type, factOf(value));
    store(this, pointer, value, { alignment, isVolatile: false }, factOf(value));
  }

  resolve(pointer: Value, type: Type, write: (region: Region, pointer: Pointer) => Value | undefined): Value {
    // Where there are handles, an address is only what analysis could not rule out.
    const isHandle = (region: Region): boolean => region.kind === RegionKind.Handle || region.global !== undefined;
    return resolve(this, pointer, type, isHandle, write);
  }

  offsetOf(pointer: Pointer): Id {
    return offsetOf(this, pointer);
  }

  atomic(pointer: Value, bits: number, type: Type, write: (pointer: Id, scope: Id) => Value | undefined): Value {
    return withAtomicPointer(this, pointer, bits, type, write);
  }

  call(fn: LlvmFunction, args: readonly Value[]): Value {
    const { parameters } = fn;
    if (fn.blocks.length === 0) this.invalid(`${fn.name} has no body`);
    this.inlined += inlinedSize(fn);
    if (this.inlined > MAX_INLINED_INSTRUCTIONS)
      this.fail("limit/instructions", `with its calls inlined, it has over ${MAX_INLINED_INSTRUCTIONS} instructions`);
    const frame = new Frame(this, fn, this.frame);
    if (args.length !== parameters.length || args.some(({ type }, i) => !sameType(type, parameters[i].type))) {
      this.invalid(`the arguments do not fit the parameters of ${fn.name}`);
    }
    const { instruction, fastMath } = this;
    this.pointsTo.analyse(frame, args.map(factOf));
    this.instruction = instruction;
    const result = new Body(this, frame).write(
      args.map((value, i) => (value.pointer ? { ...value, type: parameters[i].type } : value)),
    );
    this.fastMath = fastMath;
    return result;
  }

  runConstructors(): void {
    const list = this.module.globals.find(({ name }) => name === "llvm.global_ctors")?.initializer;
    const entries = (list?.kind === ValueKind.Constant ? list.elements : []).map((entry) => {
      const [priority, fn] = entry.kind === ValueKind.Constant ? entry.elements : [];
      if (priority?.kind !== ValueKind.Constant || fn?.kind !== ValueKind.Function) {
        this.invalid("llvm.global_ctors lists something that is not a function");
      }
      return { priority: Number(priority.bits), fn };
    });
    for (const { fn } of entries.sort((p, q) => p.priority - q.priority)) this.call(fn, []);
  }
}
