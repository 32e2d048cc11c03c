import type { Code, Value } from "../ir/code.ts";
import { LaneBuilder } from "../lane/builder.ts";
import { FlowBuilder } from "../lane/flow.ts";
import { FloatRule, Type } from "../lane/ops.ts";
import type { Capabilities, MachineInterface, ShaderInterface } from "../lane/shader.ts";
import type { Primitives, Specialization } from "../pipeline/state.ts";
import { Cursor } from "../spirv/cursor.ts";
import type { Declarations } from "../spirv/declarations.ts";
import type { Op } from "../spirv/enums.generated.ts";
import { opcodeName } from "../spirv/grammar.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Pointer, Variable } from "./pointer.ts";
import { MAX_VALUE_PARTS, readType, type ShaderType, sameShape } from "./types.ts";
import type { Unrolling } from "./unrolling.ts";

export interface LoweringOptions {
  capabilities: Capabilities;
  specialization?: Specialization;
  samples?: number;
  primitives?: Primitives;
  /** Without this, attributes and outputs are Attribute and Output instructions. */
  machineInterface?: MachineInterface;
  /** Whether to work out the size of each uniform block. */
  sizesBlocks?: boolean;
  /** Whether a function without source lines, such as a guard's, counts as part of a call that has one. */
  sourceMap?: boolean;
  /** Whether to unroll short loops, and to drop the branches, loads and stores that others make needless. */
  optimizes?: boolean;
}

/** What an id stands for. */
export interface Operand {
  type: ShaderType;
  /** Empty for a pointer that `pointer` describes. */
  parts: readonly Value[];
  pointer: Pointer | undefined;
  /** Where it was defined, in the builder's dominator tree. */
  block: number;
}

/** Instructions lowered and parts copied for one entry point, after inlining. */
const MAX_STEPS = 1 << 23;
const MAX_LANE_INSTRUCTIONS = 1 << 20;
/** Types and constants that are defined in terms of one another. */
const MAX_DEFINITION_DEPTH = 512;

const MISSING_HARDWARE: [RegExp, string][] = [
  [/RayQuery|AccelerationStructure|HitObject|TraceRay/, "ray tracing"],
  [/Cooperative|Tensor/, "cooperative matrices and tensors"],
  [/InvocationInterlock/, "fragment interlock"],
];

export const NO_PARTS: readonly Value[] = [];

/** The state of lowering one entry point, and checked access to the instruction at hand. */
export class Lowering extends Cursor {
  readonly b: LaneBuilder;
  readonly flow: FlowBuilder;
  /** If not 0, the call that is the origin of all that is lowered. */
  standIn = 0;
  /** For instructions with no float decorations of their own. */
  defaultFloatRule = FloatRule.None;
  halfMode = { towardZero: false, flushDenormals: false };
  hasQuads = false;
  hasOpenGlCoordinates = false;
  /** Each group of four compute invocations is a 2 x 2 square of local ids. */
  quadsAreSquare = false;
  /** A variable pointer or an image handle forgets its variable, so these hold for all once they hold for one. */
  coherentPointersEscape = false;
  hasCoherentImages = false;
  sharedIsExplicit = false;
  lastColorTarget = 0;
  /** By barycentric coordinate: how it changes across and down. */
  readonly slopes = new Map<Value, Value[]>();
  readonly outputs: Variable[] = [];
  /** Byte offsets of the variables in scratch memory, by id. */
  readonly scratchPlaces = new Map<number, number>();
  /** Word offsets in the constant table, by contents. */
  readonly tables = new Map<string, number>();
  private readonly operands: (Operand | undefined)[];
  private readonly types: (ShaderType | undefined)[];
  private steps = 0;
  private definitionDepth = 0;

  /**
   * @param inMemory Variables that need scratch memory, because they are large and indexed at run time.
   * @param lowerGlobal Defines the constant or variable at `at`. They are lowered on first use.
   */
  constructor(
    declarations: Declarations,
    readonly shader: ShaderInterface,
    readonly options: LoweringOptions,
    readonly inMemory: Set<number>,
    readonly unrolling: Unrolling,
    code: Code,
    private readonly lowerGlobal: (cx: Lowering, opcode: Op) => void,
  ) {
    super(declarations);
    this.b = new LaneBuilder(code, options.capabilities);
    this.flow = new FlowBuilder(this.b, (steps) => this.spend(steps), options.optimizes);
    this.operands = declarations.tableById();
    this.types = declarations.tableById();
  }

  override seek(at: number): Op {
    this.b.origin = this.standIn || at;
    return super.seek(at);
  }

  type(id: number): ShaderType {
    return this.types[id] ?? this.defineType(id);
  }

  typeAt(index: number): ShaderType {
    return this.type(this.word(index));
  }

  get resultType(): ShaderType {
    return this.type(this.words[this.at + 1]);
  }

  operand(id: number): Operand {
    const operand = this.operands[id] ?? this.defineGlobal(id);
    if (!this.b.dominators.dominatesCurrent(operand.block)) {
      this.invalid(`${this.name(id)} is used where its definition does not reach on every path`);
    }
    return operand;
  }

  /** The operand if it is defined so far. */
  known(id: number): Operand | undefined {
    return this.operands[id];
  }

  operandAt(index: number): Operand {
    return this.operand(this.word(index));
  }

  /** An operand that must have the parts of `type`. */
  shaped(id: number, type: ShaderType): Operand {
    const operand = this.operand(id);
    if (!sameShape(operand.type, type)) this.wrongType(id);
    return operand;
  }

  pointerAt(index: number): Operand {
    const operand = this.operandAt(index);
    if (operand.type.kind !== Kind.Pointer) this.invalid(`${this.name(this.word(index))} is not a pointer`);
    return operand;
  }

  /** The unsigned value of an integer constant. */
  constant(id: number): number {
    const { type, parts } = this.operand(id);
    if (type.kind !== Kind.Int || !parts.every((part) => this.b.isConstant(part))) {
      this.invalid(`${this.name(id)} must be an integer constant`);
    }
    const high = parts.length === 2 ? this.b.code.immediate(parts[1]) >>> 0 : 0;
    const low = this.b.code.immediate(parts[0]) >>> 0;
    // V8 would box even a small sum, and then keep every length, offset and value that comes near it as a double.
    return high === 0 ? low : high * 2 ** 32 + low;
  }

  constantAt(index: number): number {
    return this.constant(this.word(index));
  }

  /** Gives the current instruction's result. */
  define(parts: readonly Value[]): void {
    const type = this.resultType;
    if (parts.length !== type.parts) this.wrongResultType();
    this.bind(this.resultId, type, parts, undefined);
  }

  bind(id: number, type: ShaderType, parts: readonly Value[], pointer: Pointer | undefined): void {
    this.steps += parts.length;
    const block = this.definitionDepth > 0 ? 0 : this.b.dominators.current;
    this.operands[id] = { type, parts, pointer, block };
  }

  /** A value of `type` with every part undefined or, with `zero`, zero. */
  filled(type: ShaderType, zero: boolean): Value[] {
    this.checkValueSize(type);
    const parts: Value[] = new Array(type.parts);
    this.fill(type, zero, parts, 0);
    return parts;
  }

  private fill(type: ShaderType, zero: boolean, parts: Value[], first: number): void {
    const { b } = this;
    const end = first + type.parts;
    if (type.parts === 0) return;
    if (type.kind === Kind.Struct) {
      for (const member of type.members) this.fill(member.type, zero, parts, first + member.firstPart);
    } else if (type.kind === Kind.Array) {
      this.fill(type.element, zero, parts, first);
      for (let i = first + type.element.parts; i < end; i++) parts[i] = parts[i - type.element.parts];
    } else {
      const isBool = type.width === 1;
      const part = zero ? (isBool ? b.bool(false) : b.constant(0)) : b.undefined(isBool ? Type.Bool : Type.Word);
      for (let i = first; i < end; i++) parts[i] = part;
    }
  }

  checkValueSize(type: ShaderType): void {
    if (type.parts > MAX_VALUE_PARTS) this.fail("limit/value-size", `a value has more than ${MAX_VALUE_PARTS} words`);
  }

  /** Counts work, so that calls within calls or copies of huge values end in a refusal rather than a hang. */
  spend(steps: number): void {
    this.steps += steps;
    if (this.steps > MAX_STEPS || this.b.code.length > MAX_LANE_INSTRUCTIONS) {
      this.fail("limit/code-size", "the shader grows too large once its calls are inlined and its values split");
    }
  }

  lacksHardware(feature: string): never {
    const cause = this.b.can.explainLack?.(feature) ?? `the target has no hardware for ${feature}`;
    return this.fail("unsupported/hardware", cause);
  }

  unsupportedInstruction(): never {
    const name = opcodeName(this.words[this.at] & 0xffff);
    const missing = MISSING_HARDWARE.find(([pattern]) => pattern.test(name));
    if (missing) this.lacksHardware(missing[1]);
    if (/Untyped|BufferEXT|BufferPointerEXT|SizeOfEXT/.test(name)) {
      this.fail("unsupported/untyped-pointers", "untyped pointers and descriptor heaps are not supported");
    }
    return this.fail("unsupported/instruction", `${name} is not supported`);
  }

  private defineType(id: number): ShaderType {
    this.atDefinition(this.typeDefinition(id), (opcode) => {
      this.types[id] = readType(this, opcode);
    });
    return this.type(id);
  }

  private defineGlobal(id: number): Operand {
    this.atDefinition(this.globalDefinition(id), (opcode) => this.lowerGlobal(this, opcode));
    return this.operands[id] ?? this.invalid(`${this.name(id)} is not a value`);
  }

  /** Visits a module-level instruction, then returns to the current one. */
  private atDefinition(definition: number, visit: (opcode: Op) => void): void {
    const { at, operandShift, b } = this;
    const { foldsFloats, floatRule } = b;
    if (++this.definitionDepth > MAX_DEFINITION_DEPTH) {
      this.fail("limit/nesting", `definitions form a cycle, or a chain of more than ${MAX_DEFINITION_DEPTH}`);
    }
    this.operandShift = 0;
    b.foldsFloats = true;
    visit(this.seek(definition));
    this.definitionDepth--;
    this.operandShift = operandShift;
    b.foldsFloats = foldsFloats;
    b.floatRule = floatRule;
    this.seek(at);
  }
}
