import type { MetalFunction } from "../../pipeline/metal-function.ts";
import type { Specialization } from "../../pipeline/state.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { type BuiltIn, type Capability, Decoration, Op, StorageClass } from "../../spirv/enums.generated.ts";
import type { Global } from "../bitcode/module.ts";
import { type Type, TypeKind } from "../bitcode/types.ts";
import type { Lifter } from "../lift/lifter.ts";
import { Num } from "../num.ts";

/** What Metal learns only when a pipeline is made or run. */
export interface TranslationOptions {
  specialization?: Specialization;
  workgroupSize?: readonly number[];
  /** The bytes of each `[[threadgroup(n)]]`. */
  threadgroupMemory?: readonly number[];
  samples?: number;
  /** The vertex function that a fragment function is linked to. */
  vertex?: MetalFunction;
  /** How many binding numbers for constexpr samplers are taken. */
  firstSampler?: number;
}

/** The first binding number of each of Metal's tables. */
export enum FirstBinding {
  Buffer = 0,
  Texture = 100,
  Sampler = 300,
  Color = 350,
  ConstexprSampler = 400,
  /** Times one more than the buffer's slot. */
  ArgumentBuffer = 1000,
}

/** A function constant has its own index. The rest stay below 65,536 too, so that the Metal target can write them. */
export enum FirstSpecId {
  /** Times the number of a vector's component. */
  Component = 10_000,
  IsDefined = 40_000,
  WorkgroupSize = 50_000,
}

const MAX_NAME_LENGTH = 1024;

/** The translation of one entry point. */
export class EntryContext {
  /** Metal's vertex and fragment functions have separate tables, so theirs are separate sets. */
  readonly set: number;
  /** A kernel's threads per threadgroup. */
  workgroupSize: Id = 0;
  /** By a function constant's global: gives whether it has a value. */
  readonly isDefined = new Map<Global, () => Id>();
  /** The variables of constexpr samplers, by their packed state. */
  readonly constexprSamplers = new Map<bigint, Id>();
  private readonly specIds = new Set<number>();
  private readonly builtIns = new Map<BuiltIn, Id>();

  constructor(
    readonly lifter: Lifter,
    readonly record: MetalFunction,
    readonly options: TranslationOptions,
  ) {
    this.set = record.stage === "fragment" ? 1 : 0;
  }

  num(type: Type, id: Id): Num {
    return new Num(this.lifter, type, id);
  }

  constant(type: Type, value: number | bigint): Num {
    return Num.constant(this.lifter, type, value);
  }

  assume(what: string): void {
    if (!this.record.assumed.includes(what)) this.record.assumed.push(what);
  }

  need(capability: Capability, extension?: string): void {
    this.lifter.editor.addCapability(capability);
    if (extension) this.lifter.editor.addExtension(extension);
  }

  /** A variable for a descriptor that is no buffer. */
  descriptor(type: Id, binding: number, name: string): Id {
    const variable = this.named(this.lifter.variable(StorageClass.UniformConstant, type), name);
    this.lifter.editor.decorate(variable, Decoration.DescriptorSet, this.set);
    this.lifter.editor.decorate(variable, Decoration.Binding, binding);
    return variable;
  }

  named(id: Id, name: string): Id {
    if (name !== "") this.lifter.editor.setName(id, name.slice(0, MAX_NAME_LENGTH));
    return id;
  }

  builtInVariable(builtIn: BuiltIn, type: Id, isInteger: boolean): Id {
    let variable = this.builtIns.get(builtIn);
    if (variable === undefined) {
      const { editor } = this.lifter;
      variable = this.lifter.variable(StorageClass.Input, type);
      editor.decorate(variable, Decoration.BuiltIn, builtIn);
      if (isInteger && this.record.stage === "fragment") editor.decorate(variable, Decoration.Flat);
      this.builtIns.set(builtIn, variable);
    }
    return variable;
  }

  builtIn(builtIn: BuiltIn, type: Type): Num {
    const isInteger = type.scalar.kind === TypeKind.Int && type.scalar.bits > 1;
    return this.num(type, this.lifter.b.load(this.builtInVariable(builtIn, this.lifter.typeId(type), isInteger)));
  }

  specConstant(specId: number, opcode: Op, type: Id, ...words: number[]): Id {
    if (this.specIds.has(specId))
      this.lifter.fail(
        "unsupported/function-constant",
        `the specialization constant ${specId} is needed twice`,
        "Keep the indices of function constants below 10000.",
      );
    this.specIds.add(specId);
    const id = this.lifter.editor.declareValue(opcode, type, words);
    this.lifter.editor.decorate(id, Decoration.SpecId, specId);
    return id;
  }

  /** The 32-bit type that an interface or an image has for numbers of this kind. */
  outerType(kind: NumberKind, lanes: number): Id {
    const { types } = this.lifter.editor;
    const scalar = kind === "float" ? types.type(Op.TypeFloat, 32) : types.type(Op.TypeInt, 32, kind === "int" ? 1 : 0);
    return types.vector(scalar, lanes);
  }
}

export type NumberKind = "float" | "int" | "uint";
