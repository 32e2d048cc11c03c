import { type Place, ShaderError } from "../base/errors.ts";
import { HEADER_WORDS } from "./binary.ts";
import { AddressingModel, BuiltIn, Capability, Decoration, type ExecutionModel, Op } from "./enums.generated.ts";
import { locate } from "./locate.ts";
import type { Module } from "./module.ts";

export interface EntryPoint {
  name: string;
  model: ExecutionModel;
  functionId: number;
  /** Word offsets of the OpEntryPoint, and of its list of interface variables. */
  at: number;
  interfaceStart: number;
  interfaceEnd: number;
}

/** A decoration of an id or of a member of it. `at` is the word offset of its first parameter. */
export interface DecorationUse {
  kind: Decoration;
  member: number;
  at: number;
  next: DecorationUse | undefined;
}

export const WHOLE = -1;
/** Groups multiply decorations, so their total has a limit of its own. */
const MAX_DECORATIONS = 1 << 20;
const FEW_ENTRY_POINTS = 64;
/** Engines keep an array of this length as a hash table. */
const SPARSE_LENGTH = 2 ** 30;

/** What a module says before its functions, gathered in one walk and shared by its entry points. */
export class Declarations {
  readonly entryPoints: EntryPoint[] = [];
  /** By function: word offsets of its OpExecutionMode and OpExecutionModeId instructions. */
  readonly executionModes = new Map<number, number[]>();
  /** Ids of the module-level variables that have an initializer. */
  readonly initializedVariables: number[] = [];
  /** Ids that a BuiltIn decoration names. */
  readonly builtIns: number[] = [];
  hasInvariant = false;
  hasInterpolationFunctions = false;
  private readonly decorations: (DecorationUse | undefined)[];
  private decorationCount = 0;

  /** @param index Its place among the modules of a pipeline, if there are several. */
  constructor(
    readonly module: Module,
    private readonly index?: number,
  ) {
    const { words } = module;
    this.decorations = new Array(module.bound);
    for (let at = HEADER_WORDS; at < module.firstFunction; ) {
      const end = at + (words[at] >>> 16);
      this.read(words[at] & 0xffff, at, end);
      at = end;
    }
  }

  locate(at: number): Place {
    return this.index === undefined ? locate(this.module, at) : { module: this.index, ...locate(this.module, at) };
  }

  /** An empty table for the work on one entry point. Each of many touches few ids, which a sparse array holds at less cost. */
  tableById<T>(): (T | undefined)[] {
    return new Array(this.entryPoints.length > FEW_ENTRY_POINTS ? SPARSE_LENGTH : this.module.bound);
  }

  /** The head of the list of decorations on `id` and its members. */
  of(id: number): DecorationUse | undefined {
    return this.decorations[id];
  }

  has(id: number, kind: Decoration): boolean {
    return this.parameter(id, kind) !== undefined;
  }

  /** The first parameter of a decoration on the whole id, or on one member. */
  parameter(id: number, kind: Decoration, member: number = WHOLE): number | undefined {
    for (let use = this.decorations[id]; use; use = use.next) {
      if (use.kind === kind && use.member === member) return this.module.words[use.at] ?? 0;
    }
    return undefined;
  }

  /** The constant that is the built-in WorkgroupSize, if one is. It overrides the execution modes. */
  workgroupSizeConstant(): number | undefined {
    return this.builtIns.findLast((id) => {
      const opcode = this.module.opcodeOf(id);
      const isVariable = opcode === Op.Variable || opcode === Op.UntypedVariableKHR;
      return !isVariable && this.parameter(id, Decoration.BuiltIn) === BuiltIn.WorkgroupSize;
    });
  }

  private read(opcode: Op, at: number, end: number): void {
    const { module } = this;
    const { words } = module;
    switch (opcode) {
      case Op.Decorate:
      case Op.DecorateId:
        this.add(at, words[at + 1], WHOLE, at + 3);
        break;
      case Op.MemberDecorate:
        this.add(at, words[at + 1], words[at + 2], at + 4);
        break;
      case Op.GroupDecorate:
        for (let i = at + 2; i < end; i++) this.addGroup(at, words[i], WHOLE);
        break;
      case Op.GroupMemberDecorate:
        for (let i = at + 2; i + 1 < end; i += 2) this.addGroup(at, words[i], words[i + 1]);
        break;
      case Op.Capability:
        this.hasInterpolationFunctions ||= words[at + 1] === Capability.InterpolationFunction;
        break;
      case Op.Variable:
        if (end > at + 4) this.initializedVariables.push(words[at + 2]);
        break;
      case Op.ExecutionMode:
      case Op.ExecutionModeId: {
        const modes = this.executionModes.get(words[at + 1]);
        if (modes) modes.push(at);
        else this.executionModes.set(words[at + 1], [at]);
        break;
      }
      case Op.EntryPoint:
        this.entryPoints.push({
          name: module.string(at + 3, end),
          model: words[at + 1],
          functionId: words[at + 2],
          at,
          interfaceStart: module.afterString(at + 3, end),
          interfaceEnd: end,
        });
        break;
      case Op.MemoryModel:
        if (words[at + 1] === AddressingModel.Logical) break;
        if (words[at + 1] === AddressingModel.PhysicalStorageBuffer64) break;
        throw this.error(at, "unsupported/addressing", "only Vulkan's addressing models are supported, not OpenCL's");
    }
  }

  private addGroup(at: number, id: number, member: number): void {
    for (let use = this.decorations[this.module.words[at + 1]]; use; use = use.next) this.add(at, id, member, use.at);
  }

  private add(at: number, id: number, member: number, parameterAt: number): void {
    if (id >= this.module.bound) throw this.error(at, "invalid/id", `the decorated id ${id} is beyond the id bound`);
    if (++this.decorationCount > MAX_DECORATIONS) {
      throw this.error(at, "limit/decorations", `the module has more than ${MAX_DECORATIONS} decorations`);
    }
    const kind: Decoration = this.module.words[parameterAt - 1];
    // Dropping repeats keeps the lists that are searched for each instruction short.
    if (kind === Decoration.RelaxedPrecision || (member === WHOLE && this.has(id, kind))) return;
    if (kind === Decoration.Invariant) this.hasInvariant = true;
    if (kind === Decoration.BuiltIn && member === WHOLE) this.builtIns.push(id);
    this.decorations[id] = { kind, member, at: parameterAt, next: this.decorations[id] };
  }

  private error(at: number, code: string, message: string): ShaderError {
    return new ShaderError({ code, message, at: this.locate(at) });
  }
}
