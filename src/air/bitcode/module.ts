/** An LLVM module as the reader gives it. Operands are the objects that they name. */
import type { Type } from "./types.ts";

export interface LlvmModule {
  /** 1: names are in symbol tables. 2: they are in a string table. */
  version: number;
  triple: string;
  dataLayout: string;
  globals: Global[];
  functions: LlvmFunction[];
  /** Such as `air.kernel`. */
  namedMetadata: Map<string, MetadataNode[]>;
}

export enum ValueKind {
  Constant,
  Global,
  Function,
  Argument,
  Instruction,
}

export type LlvmValue = Constant | Global | LlvmFunction | Argument | Instruction;

export enum ConstantForm {
  /** Also poison. */
  Undefined,
  Zero,
  /** An integer or a float, in `bits`. A vector has it in each lane. */
  Number,
  /** A vector, an array or a struct, in `elements`. */
  Aggregate,
  Expression,
  /** Inline assembly, a block's address, or metadata as an operand. */
  Unsupported,
}

export interface Constant {
  kind: ValueKind.Constant;
  type: Type;
  form: ConstantForm;
  /** Unsigned. 0 for every form but Number. */
  bits: bigint;
  elements: readonly LlvmValue[];
  expression: Instruction | undefined;
}

export interface Global {
  kind: ValueKind.Global;
  /** The pointer's. */
  type: Type;
  name: string;
  valueType: Type;
  isConstant: boolean;
  initializer: LlvmValue | undefined;
}

/** By LLVM's name, such as `dereferenceable`. One with no value has `true`. */
export type Attributes = ReadonlyMap<string, number | true>;

export interface LlvmFunction {
  kind: ValueKind.Function;
  /** The pointer's. */
  type: Type;
  name: string;
  returnType: Type;
  parameters: Argument[];
  /** None for a declaration. Each block ends with its one terminator. */
  blocks: Instruction[][];
  /** One more than the largest `slot` of its arguments and instructions. */
  slotCount: number;
}

export interface Argument {
  kind: ValueKind.Argument;
  type: Type;
  /** Also its position. */
  slot: number;
  attributes: Attributes;
  /** Of a `byval` pointer: what the callee gets its own copy of. */
  copied: Type | undefined;
}

/** In lower case, each name is LLVM's. Casts, and then the binary operations, are in the bitcode's order. */
export enum Opcode {
  Trunc,
  ZExt,
  SExt,
  FPToUI,
  FPToSI,
  UIToFP,
  SIToFP,
  FPTrunc,
  FPExt,
  PtrToInt,
  IntToPtr,
  BitCast,
  AddrSpaceCast,
  Add,
  Sub,
  Mul,
  UDiv,
  SDiv,
  URem,
  SRem,
  Shl,
  LShr,
  AShr,
  And,
  Or,
  Xor,
  FAdd,
  FSub,
  FMul,
  FDiv,
  FRem,
  FNeg,
  ICmp,
  FCmp,
  Select,
  Freeze,
  ExtractElement,
  InsertElement,
  ShuffleVector,
  ExtractValue,
  InsertValue,
  GetElementPtr,
  Alloca,
  Load,
  Store,
  AtomicRMW,
  CmpXchg,
  Fence,
  Call,
  Phi,
  Br,
  Switch,
  Ret,
  Unreachable,
}

/** As today's bitcode numbers them. */
export enum FastMath {
  None = 0,
  NoNaNs = 2,
  NoInfs = 4,
  NoSignedZeros = 8,
  Reciprocal = 16,
  Contract = 32,
  Approximate = 64,
  Reassociate = 128,
  All = 254,
}

export enum Ordering {
  NotAtomic,
  Unordered,
  Monotonic,
  Acquire,
  Release,
  AcquireRelease,
  SequentiallyConsistent,
}

export interface SourceLocation {
  file: string;
  line: number;
  column: number;
  /** For code that was inlined from Metal's standard library: the call in the user's code. */
  call?: SourceLocation;
}

const NO_NUMBERS: readonly number[] = [];

/** Operands are in the order in which LLVM prints them, but that a call's callee is the last. */
export class Instruction {
  readonly kind = ValueKind.Instruction;
  /** Numbers the instructions of a function, after its arguments. -1 in a constant expression. */
  slot = -1;
  /** A comparison's predicate, or an atomicrmw's operation. */
  variant = 0;
  fastMath = FastMath.None;
  /** In bytes; 0 where it is not stated. A call has the least of its pointer arguments. */
  alignment = 0;
  isVolatile = false;
  ordering = Ordering.NotAtomic;
  /** What an alloca holds, or what a getelementptr's first index steps over. */
  elementType: Type | undefined = undefined;
  /** A phi's predecessors, a terminator's successors (a switch's default first), or indices into an aggregate. */
  indices = NO_NUMBERS;
  location: SourceLocation | undefined = undefined;

  constructor(
    readonly opcode: Opcode,
    readonly type: Type,
    readonly operands: LlvmValue[],
  ) {}
}

export type Metadata = string | MetadataNode | LlvmValue | undefined;

/** A tuple. Debug information has no operands here. Nodes may form cycles. */
export class MetadataNode {
  operands: Metadata[] = [];
}

export function opcodeText(opcode: Opcode): string {
  return Opcode[opcode].toLowerCase();
}
