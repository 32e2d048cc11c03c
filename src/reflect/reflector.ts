/** Reads what a pipeline must know of each entry point. It takes any stage, and instructions that no back end has. */

import { ShaderError } from "../base/errors.ts";
import { ConstantValues, type Refuse } from "../pipeline/constant-values.ts";
import { imageDescriptorType } from "../pipeline/image-descriptor.ts";
import type { Specialization } from "../pipeline/state.ts";
import { toDouble, toFloat, toHalf } from "../semantics/bits.ts";
import { HEADER_WORDS } from "../spirv/binary.ts";
import { DebugNames } from "../spirv/debug-names.ts";
import type { Declarations, EntryPoint } from "../spirv/declarations.ts";
import { Decoration, ExecutionMode, Op, StorageClass } from "../spirv/enums.generated.ts";
import { hasWorkgroups } from "../spirv/execution-modes.ts";
import type { Module } from "../spirv/module.ts";
import type {
  Binding,
  Block,
  ConstantValue,
  DataType,
  Descriptor,
  EntryPointReflection,
  SpecializationConstant,
  Variable,
} from "./reflection.ts";
import { sizeOf, TypeReader } from "./types.ts";
import { Access, Uses } from "./uses.ts";

const DIMENSIONS = [0, 1, 2];

export class Reflector {
  /** The ids of the module's variables that have a binding, and of its constants that have a `SpecId`. */
  readonly bound: number[] = [];
  readonly specializable: number[] = [];
  readonly constants: ConstantValues;
  private readonly module: Module;
  private readonly pushConstants: number[] = [];
  private readonly names: DebugNames;
  private readonly uses: Uses;
  private readonly accesses = new Map<number, Map<number, number>>();
  private readonly budget = { parts: 0 };
  private claimed: Set<number> | undefined;

  constructor(
    private readonly declarations: Declarations,
    specialization?: Specialization,
  ) {
    const { module } = declarations;
    const { words } = module;
    this.module = module;
    this.names = new DebugNames(module);
    this.uses = new Uses(module);
    this.constants = new ConstantValues(declarations, specialization, this.refuse);
    for (let at = HEADER_WORDS; at < module.firstFunction; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      const id = words[at + 2];
      if (opcode === Op.Variable || opcode === Op.UntypedVariableKHR) {
        if (words[at + 3] === StorageClass.PushConstant) this.pushConstants.push(id);
        else if (declarations.has(id, Decoration.Binding)) this.bound.push(id);
      } else if (
        opcode >= Op.SpecConstantTrue &&
        opcode <= Op.SpecConstant &&
        declarations.has(id, Decoration.SpecId)
      ) {
        this.specializable.push(id);
      }
    }
  }

  readonly refuse: Refuse = (code, message, at) => {
    throw new ShaderError({ code, message, at: at === 0 ? undefined : this.declarations.locate(at) });
  };

  /** By variable: the `Access` bits of those that the entry point uses. */
  accessesOf({ functionId }: EntryPoint): Map<number, number> {
    const accesses = this.accesses.get(functionId) ?? this.uses.from(functionId);
    this.accesses.set(functionId, accesses);
    return accesses;
  }

  reflect(entry: EntryPoint, stage: string): EntryPointReflection {
    const { words, definitions } = this.module;
    const accesses = this.accessesOf(entry);
    const types = new TypeReader(this.declarations, this.names, this.constants, this.refuse, this.budget);
    const listed = new Set(words.subarray(entry.interfaceStart, entry.interfaceEnd));
    const belongs = (id: number): boolean => accesses.has(id) || listed.has(id) || !this.isClaimed(id);
    const variable = (id: number, type = this.dataTypeOf(id)): Variable => {
      const access = accesses.get(id) ?? 0;
      return {
        name: this.names.name(id),
        type: type === 0 ? { kind: "opaque", name: "" } : types.read(type),
        ...types.variableQualifiers(id),
        used: access !== 0,
        read: (access & Access.Read) !== 0,
        written: (access & Access.Written) !== 0,
        atomic: (access & Access.Atomic) !== 0,
      };
    };
    const ofClass = (storage: StorageClass): Variable[] =>
      [...listed]
        .filter((id) => this.isVariable(id) && words[definitions[id] + 3] === storage)
        .map((id) => variable(id));
    const bindings = this.bound.filter(belongs).map((id): Binding => {
      const { element, ...descriptor } = this.descriptorOf(id);
      const compares = ((accesses.get(id) ?? 0) & Access.Compared) !== 0;
      return { ...descriptor, ...withSize(variable(id, element)), compares };
    });
    return {
      name: entry.name,
      stage,
      ...this.workgroupOf(entry),
      bindings: bindings.sort((a, b) => a.set - b.set || a.binding - b.binding),
      pushConstants: this.pushConstants.filter(belongs).map((id) => withSize(variable(id))),
      inputs: ofClass(StorageClass.Input),
      outputs: ofClass(StorageClass.Output),
      specializationConstants: this.specializable.map((id) => this.constant(id, types)).sort((a, b) => a.id - b.id),
      addressedTypes: types.addressedTypes(),
    };
  }

  /** `element` is the type of one descriptor. */
  descriptorOf(id: number): Descriptor & { element: number } {
    const { declarations } = this;
    const { words, definitions } = this.module;
    let element = this.dataTypeOf(id);
    let count = 1;
    for (let opcode = this.module.opcodeOf(element); opcode === Op.TypeArray || opcode === Op.TypeRuntimeArray; ) {
      const at = definitions[element];
      count *= opcode === Op.TypeArray ? Number(this.constants.bits(words[at + 3])) : 0;
      element = words[at + 2];
      if (!(definitions[element] < at)) this.refuse("invalid/type", "an array's element type must come before it", at);
      opcode = this.module.opcodeOf(element);
    }
    return {
      set: declarations.parameter(id, Decoration.DescriptorSet) ?? 0,
      binding: declarations.parameter(id, Decoration.Binding) ?? 0,
      descriptorType: this.descriptorType(words[definitions[id] + 3], element),
      count,
      element,
    };
  }

  /** Whether some entry point uses or lists the variable. One that none does is shown with each. */
  private isClaimed(id: number): boolean {
    this.claimed ??= new Set(
      this.declarations.entryPoints.flatMap((entry) => [
        ...this.accessesOf(entry).keys(),
        ...this.module.words.subarray(entry.interfaceStart, entry.interfaceEnd),
      ]),
    );
    return this.claimed.has(id);
  }

  private isVariable(id: number): boolean {
    return this.module.opcodeOf(id) === Op.Variable || this.module.opcodeOf(id) === Op.UntypedVariableKHR;
  }

  /** 0 for an untyped variable that has none. */
  private dataTypeOf(variable: number): number {
    const { words, definitions } = this.module;
    const at = definitions[variable];
    if (this.module.opcodeOf(variable) === Op.UntypedVariableKHR) return words[at] >>> 16 > 4 ? words[at + 4] : 0;
    if (this.module.opcodeOf(words[at + 1]) === Op.TypePointer) return words[definitions[words[at + 1]] + 3];
    return this.refuse("invalid/type", "a variable's type must be a pointer", at);
  }

  private descriptorType(storage: StorageClass, type: number): Descriptor["descriptorType"] {
    const { words, definitions } = this.module;
    if (storage === StorageClass.StorageBuffer || this.declarations.has(type, Decoration.BufferBlock))
      return "storageBuffer";
    if (storage === StorageClass.Uniform) return "uniformBuffer";
    const opcode = this.module.opcodeOf(type);
    if (opcode === Op.TypeSampler) return "sampler";
    if (opcode === Op.TypeAccelerationStructureKHR) return "accelerationStructure";
    if (opcode === Op.TypeTensorARM) return "tensor";
    const image = opcode === Op.TypeSampledImage ? words[definitions[type] + 2] : type;
    if (this.module.opcodeOf(image) !== Op.TypeImage) return "unknown";
    const at = definitions[image];
    return imageDescriptorType({ dim: words[at + 3], storage: words[at + 7] === 2 }, image !== type);
  }

  private workgroupOf(entry: EntryPoint): Pick<EntryPointReflection, "workgroupSize" | "workgroupSizeSpecIds"> {
    if (!hasWorkgroups(entry.model)) return {};
    const { declarations, constants } = this;
    const { words, definitions } = this.module;
    const specIdsAt = (at: number): (number | null)[] =>
      DIMENSIONS.map((axis) => declarations.parameter(words[at + axis], Decoration.SpecId) ?? null);
    const builtIn = declarations.workgroupSizeConstant();
    if (builtIn !== undefined) {
      const workgroupSize = DIMENSIONS.map((axis) => Number(constants.bits(builtIn, [axis])));
      const isList = this.module.opcodeOf(builtIn) === Op.SpecConstantComposite;
      return { workgroupSize, ...(isList && { workgroupSizeSpecIds: specIdsAt(definitions[builtIn] + 3) }) };
    }
    for (const at of declarations.executionModes.get(entry.functionId) ?? []) {
      const operands = [...words.subarray(at + 3, at + (words[at] >>> 16))];
      if (words[at + 2] === ExecutionMode.LocalSize) return { workgroupSize: operands };
      if (words[at + 2] !== ExecutionMode.LocalSizeId) continue;
      return {
        workgroupSize: operands.map((id) => Number(constants.bits(id))),
        workgroupSizeSpecIds: specIdsAt(at + 3),
      };
    }
    return {};
  }

  private constant(id: number, types: TypeReader): SpecializationConstant {
    const type = types.read(this.module.words[this.module.definitions[id] + 1]);
    const written = this.constants.written(id);
    return {
      id: this.declarations.parameter(id, Decoration.SpecId) ?? 0,
      name: this.names.name(id),
      type: type.name,
      default: constantValue(written, type),
      value: constantValue(this.constants.given(id) ?? written, type),
    };
  }
}

function withSize(variable: Variable): Block {
  const size = variable.type.kind === "struct" ? sizeOf(variable.type) : undefined;
  return size === undefined ? variable : { ...variable, size };
}

function constantValue(bits: bigint, { scalar, width = 32, name }: DataType): ConstantValue {
  if (scalar === "bool") return bits !== 0n;
  if (scalar !== "float") {
    const value = scalar === "int" ? BigInt.asIntN(Math.min(width, 64), bits) : bits;
    return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  }
  if (!["double", "float", "float16_t"].includes(name)) return `0x${bits.toString(16)}`;
  const value = width === 64 ? toDouble(bits) : width === 32 ? toFloat(Number(bits)) : toHalf(Number(bits));
  return Number.isFinite(value) ? value : String(value);
}
