/** What the walk has learnt of a module, and the questions that rules ask of it. */
import { Scratch } from "../base/scratch.ts";
import { AddressingModel, type Capability, MemoryModel, Op, type StorageClass } from "../spirv/enums.generated.ts";
import type { Module } from "../spirv/module.ts";
import { DecorationIndex } from "./decoration-index.ts";
import type { Settings } from "./options.ts";
import { Report } from "./report.ts";
import type { StageRule } from "./stages.ts";
import { Is, Role } from "./traits.ts";

/** Checks the instruction at `v.at`, whose operands are known to be sound. */
export type Rule = (v: Validation) => void;

/** A family's rules, each with its opcodes. Built on first use. */
export type Rules = readonly (readonly [readonly Op[], Rule])[];

export class FunctionFacts {
  readonly at: number;
  /** Blocks are numbered from 1 across the module. */
  readonly firstBlock: number;
  parameters = 0;
  variables = 0;
  /** Offsets of the OpFunctionCall instructions. */
  readonly calls: number[] = [];
  /** Pairs of a global variable or pointer type, and the offset of its first use. */
  readonly stored: number[] = [];
  readonly stageRules: StageRule[] = [];
  readonly stageRuleOffsets: number[] = [];
  /** Offsets of instructions whose rules depend on the entry point's execution modes. */
  readonly modal: number[] = [];
  /** The last traversal of the call graph that came here. */
  visit = 0;

  constructor(at: number, firstBlock: number) {
    this.at = at;
    this.firstBlock = firstBlock;
  }
}

/** Thrown to leave a rule at its first error. It is no Error, since a stack trace would cost more than the check. */
export const REJECTED = Symbol("rejected");

const scratch = Array.from({ length: 9 }, () => new Scratch());

export class Validation {
  readonly module: Module;
  readonly words: Uint32Array;
  readonly definitions: Int32Array;
  readonly settings: Settings;
  readonly vulkan: boolean;
  /** Of the module's SPIR-V version. */
  readonly minor: number;
  readonly report: Report;
  readonly decorations: DecorationIndex;
  readonly capabilities = new Set<Capability>();
  readonly extensions = new Set<string>();
  /** By id, the name of each imported instruction set. */
  readonly sets = new Map<number, string>();
  shader = false;
  /** Whether a constant is the WorkgroupSize built-in. */
  hasSizeConstant = false;
  /** Whether an OpEntryPoint was unsound, so that its modes are not blamed for it. */
  lostEntryPoint = false;
  addressing: AddressingModel = AddressingModel.Logical;
  memoryModel: MemoryModel = MemoryModel.GLSL450;

  // By id.
  readonly roles: Int32Array;
  /** The result type, or 0. */
  readonly types: Int32Array;
  /** The block of the definition, or 0 outside functions. */
  readonly blocks: Int32Array;
  /** For a global: the first block of the last function that used it. */
  readonly lastUser: Int32Array;
  /** A pointer's origin before access chains and copies; an array's innermost element; a struct's depth. */
  readonly roots: Int32Array;
  // By type.
  readonly is: Int32Array;
  readonly holds: Int32Array;
  /** The scalar type of a scalar, a vector or a matrix. */
  readonly scalars: Int32Array;
  /** Components, columns, elements or members; 1 for a scalar; 0 if specialization decides. */
  readonly counts: Int32Array;

  /** By DebugSource: the length of each line of its text. */
  readonly sourceLines = new Map<number, number[]>();
  lastSource = 0;
  readonly functions = new Map<number, FunctionFacts>();
  readonly globals: number[] = [];
  readonly structs: number[] = [];
  // Offsets of instructions that name what comes later, and so are checked after the walk.
  readonly entryPoints: number[] = [];
  readonly modes: number[] = [];
  readonly memberNames: number[] = [];
  /** Spellings of the types that may be declared only once. */
  readonly uniqueTypes = new Map<number | string, number>();
  /** Types that need an explicit layout though no variable has them: triples of type, storage class and offset. */
  readonly laidOut: number[] = [];

  // The instruction in hand.
  at = 0;
  length = 0;
  opcode: Op = Op.Nop;
  /** Names the diagnostic's code. */
  family = "";
  function: FunctionFacts | undefined = undefined;
  /** 0 outside a block. */
  block = 0;

  constructor(module: Module, settings: Settings) {
    this.module = module;
    this.words = module.words;
    this.definitions = module.definitions;
    this.settings = settings;
    this.vulkan = settings.vulkanMinor >= 0;
    this.minor = (module.version >> 8) & 0xff;
    this.report = new Report(module);
    this.decorations = new DecorationIndex(module);
    const bound = module.bound + 1;
    this.roles = scratch[0].take(bound);
    this.types = scratch[1].take(bound);
    this.blocks = scratch[2].take(bound);
    this.lastUser = scratch[3].take(bound);
    this.roots = scratch[4].take(bound);
    this.is = scratch[5].take(bound);
    this.holds = scratch[6].take(bound);
    this.scalars = scratch[7].take(bound);
    this.counts = scratch[8].take(bound);
  }

  moveTo(at: number): void {
    this.at = at;
    this.length = this.words[at] >>> 16;
    this.opcode = this.words[at] & 0xffff;
  }

  /** Records an error and goes on. */
  note(at: number, family: string, message: string, vuid?: string): void {
    this.report.add(at, family, message, this.vulkan ? vuid : undefined);
  }

  /** Records an error in the instruction in hand, and leaves its rule. */
  reject(message: string, vuid?: string): never {
    this.note(this.at, this.family, message, vuid);
    throw REJECTED;
  }

  /** For a message that costs nothing to build. */
  need(condition: boolean | number, message: string, vuid?: string): void {
    if (!condition) this.reject(message, vuid);
  }

  /** Runs a rule on the instruction at `at`, outside the walk. Returns whether it held. */
  attempt<Subject>(
    at: number,
    family: string,
    rule: (v: Validation, subject: Subject) => void,
    subject: Subject,
  ): boolean {
    this.moveTo(at);
    this.family = family;
    try {
      rule(this, subject);
      return true;
    } catch (thrown) {
      if (thrown !== REJECTED) throw thrown;
      return false;
    }
  }

  limitStages(rule: StageRule): void {
    this.function?.stageRules.push(rule);
    this.function?.stageRuleOffsets.push(this.at);
  }

  has(capability: Capability): boolean {
    return this.capabilities.has(capability);
  }

  name(id: number): string {
    return this.report.name(id);
  }

  /** A word of the instruction in hand. The opcode's is 0. */
  word(index: number): number {
    return this.words[this.at + index];
  }

  /** The type of the id in that word. */
  typeAt(index: number): number {
    return this.types[this.words[this.at + index]];
  }

  /** The opcode that defines the id. */
  op(id: number): Op {
    return this.words[this.definitions[id]] & 0xffff;
  }

  /** A word of the id's definition. */
  field(id: number, index: number): number {
    return this.words[this.definitions[id] + index];
  }

  /** The word count of the id's definition. */
  lengthOf(id: number): number {
    return this.words[this.definitions[id]] >>> 16;
  }

  /** Whether the walk has passed the id's definition and found no fault in it. */
  isSound(id: number): boolean {
    return id < this.module.bound && this.roles[id] !== 0 && (this.roles[id] & Role.Broken) === 0;
  }

  /** Whether the type has one of the shapes and one of the kinds of component. */
  fits(type: number, shapes: number, components: number): boolean {
    return (this.is[type] & shapes) !== 0 && (this.is[type] & components) !== 0;
  }

  /** In bits, of the type's scalars. */
  width(type: number): number {
    return this.is[type] & Is.Number ? this.field(this.scalars[type], 2) : 0;
  }

  isInt32(type: number): boolean {
    return this.fits(type, Is.Scalar, Is.Int) && this.field(type, 2) === 32;
  }

  storageOf(pointerType: number): StorageClass {
    return this.field(pointerType, 2);
  }

  /** 0 for an untyped pointer, and for what is no pointer. */
  pointee(pointerType: number): number {
    return this.op(pointerType) === Op.TypePointer ? this.field(pointerType, 3) : 0;
  }

  /** The type of the data in a variable, or 0. */
  contentOf(variable: number): number {
    if (this.op(variable) === Op.Variable) return this.pointee(this.types[variable]);
    return this.lengthOf(variable) > 4 ? this.field(variable, 4) : 0;
  }

  /** The element of an array, or else the type itself. */
  unarrayed(type: number): number {
    return this.is[type] & Is.AnyArray ? this.field(type, 2) : type;
  }

  /** What is left under every level of array. */
  innermost(type: number): number {
    return this.is[type] & Is.AnyArray ? this.roots[type] : type;
  }

  isVariable(id: number): boolean {
    const opcode = this.op(id);
    return opcode === Op.Variable || opcode === Op.UntypedVariableKHR;
  }

  isConstant(id: number): boolean {
    return isConstantOpcode(this.op(id));
  }

  /** The value of an integer constant that specialization cannot change, without sign. Otherwise -1. */
  constantValue(id: number): number {
    if (!this.fits(this.types[id], Is.Scalar, Is.Int)) return -1;
    const opcode = this.op(id);
    if (opcode !== Op.Constant) return opcode === Op.ConstantNull ? 0 : -1;
    return this.lengthOf(id) > 4 ? this.field(id, 3) + this.field(id, 4) * 2 ** 32 : this.field(id, 3);
  }

  isNegativeConstant(id: number): boolean {
    const signed = (this.is[this.types[id]] & (Is.Int | Is.Unsigned)) === Is.Int;
    return signed && this.op(id) === Op.Constant && this.field(id, this.lengthOf(id) - 1) >= 2 ** 31;
  }
}

export function isSpecConstantOpcode(opcode: Op): boolean {
  return (
    (opcode >= Op.SpecConstantTrue && opcode <= Op.SpecConstantOp) ||
    opcode === Op.SpecConstantCompositeReplicateEXT ||
    opcode === Op.SpecConstantDataKHR ||
    opcode === Op.SpecConstantStringAMDX
  );
}

export function isConstantOpcode(opcode: Op): boolean {
  if (opcode < 1000) return opcode >= Op.ConstantTrue && opcode <= Op.SpecConstantOp;
  return (
    isSpecConstantOpcode(opcode) ||
    opcode === Op.ConstantCompositeReplicateEXT ||
    opcode === Op.ConstantSizeOfEXT ||
    opcode === Op.ConstantDataKHR ||
    opcode === Op.ConstantStringAMDX ||
    opcode === Op.ConstantFunctionPointerINTEL
  );
}

/** The opcodes or enumerants from `first` to `last`. */
export function span(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
}
