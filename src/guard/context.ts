/** What the guards of one module share. */
import { ShaderError } from "../base/errors.ts";
import type { EntryPoint } from "../spirv/declarations.ts";
import { type Builder, defineFunction, type Writer } from "../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../spirv/edit/editor.ts";
import type { Func } from "../spirv/edit/functions.ts";
import { Section } from "../spirv/edit/sections.ts";
import {
  AddressingModel,
  Decoration,
  MemoryAccess,
  MemoryModel,
  Op,
  Scope,
  StorageClass,
} from "../spirv/enums.generated.ts";
import { CallGraph } from "./calls.ts";
import { FaultLog } from "./log.ts";
import { Notes } from "./notes.ts";
import { badOption, type GuardOptions } from "./options.ts";
import { GUARD_BUFFERS, type GuardBinding, type GuardBuffer, type GuardKind, type SiteMap } from "./site-map.ts";

export interface Entry extends EntryPoint {
  /** Its place among the module's entry points. */
  readonly index: number;
  readonly fn: Func;
  /** Every function that it may run. */
  readonly reaches: ReadonlySet<Func>;
}

export interface BufferShape {
  /** The words in an element: 1, or 4 for a vector. */
  readonly width: 1 | 4;
  readonly readOnly: boolean;
}

const SPIRV_1_3 = 0x10300;
/** Each takes about 8 KB while the module is rewritten. */
const MAX_SITES = 200_000;
/** Functions, each counted for every entry point that may run it. */
const MAX_REACHED = 1 << 21;

export class GuardContext {
  readonly calls: CallGraph;
  readonly entries: Entry[];
  readonly log: FaultLog = new FaultLog(this);
  readonly notes: Notes = new Notes(this);
  readonly bindings: SiteMap["bindings"] = {};
  /** The module-level variables that the guards added. */
  readonly variables: Id[] = [];
  readonly hasDeviceAddresses: boolean;
  readonly hasVulkanMemoryModel: boolean;
  /** By set, the bindings that the shader came with. */
  private usedBindings: Map<number, Set<number | undefined>> | undefined;
  private readonly made = new Map<string | number, Id>();

  constructor(
    readonly editor: Editor,
    readonly options: GuardOptions,
  ) {
    this.calls = new CallGraph(editor);
    let reached = 0;
    this.entries = editor.declarations.entryPoints.map((entry, index) => {
      const fn = this.calls.named(entry.at, 2);
      const reaches = this.calls.withCallees([fn]);
      reached += reaches.size;
      if (reached > MAX_REACHED)
        throw editor.error(entry.at, "limit/entry-points", "too many entry points reach too many functions");
      const { name, model, functionId, at, interfaceStart, interfaceEnd } = entry;
      return { name, model, functionId, at, interfaceStart, interfaceEnd, index, fn, reaches };
    });
    const model = editor.section(Section.Models).find((inst) => editor.opcode(inst) === Op.MemoryModel) ?? 0;
    this.hasDeviceAddresses = editor.word(model, 1) === AddressingModel.PhysicalStorageBuffer64;
    this.hasVulkanMemoryModel = editor.word(model, 2) === MemoryModel.Vulkan;
  }

  wants(kind: GuardKind): boolean {
    return this.options.kinds?.includes(kind) ?? true;
  }

  entriesReaching(fn: Func): Entry[] {
    return this.entries.filter((entry) => entry.reaches.has(fn));
  }

  checkSiteCount(count: number): void {
    if (count <= MAX_SITES) return;
    const message = `the module has more than ${MAX_SITES} accesses to guard`;
    throw new ShaderError({ code: "limit/sites", message, hint: "Pick fewer kinds or entry points." });
  }

  /** Refuses the module, since the instruction cannot be guarded. */
  refuse(inst: Inst, cause: string, message: string, hint?: string): never {
    throw this.editor.error(inst, `guard/${cause}`, message, hint);
  }

  /** The id that `make` gave when this name was first asked for. */
  once(name: string | number, make: () => Id): Id {
    let id = this.made.get(name);
    if (id === undefined) {
      id = make();
      this.made.set(name, id);
    }
    return id;
  }

  /** Calls a function that all sites share, which is written at the first call. A `returnType` of 0 is void. */
  call(b: Builder, name: string, returnType: Id, values: Id[], body: Writer<[Builder, ...Id[]]>): Id {
    const { editor } = this;
    const fn = this.once(name, () => {
      const parameterTypes = values.map((value) => editor.typeOf(value));
      return defineFunction(editor, `guard_${name}`, returnType || editor.types.void, parameterTypes, body);
    });
    return b.call(fn, ...values);
  }

  /** A Private variable that starts as zero. */
  state(name: string, type: Id): Id {
    return this.once(name, () => this.variable(name, StorageClass.Private, type, this.editor.types.null(type)));
  }

  /** As `state`, for one of many words that need no name. */
  zeroedWord(): Id {
    const { types } = this.editor;
    return this.variable(undefined, StorageClass.Private, types.u32, types.word(0));
  }

  /** A Private Boolean, for stop mode. */
  get hasStopped(): Id {
    return this.state("hasStopped", this.editor.types.bool);
  }

  variable(name: string | undefined, storage: StorageClass, type: Id, ...initializer: Id[]): Id {
    const { editor } = this;
    const id = editor.declareValue(Op.Variable, editor.types.pointer(storage, type), [storage, ...initializer]);
    if (name !== undefined) editor.setName(id, `guard_${name}`);
    this.variables.push(id);
    return id;
  }

  /** The variable of one of the guards' buffers: a block that holds one runtime array. Each width is a view. */
  buffer(name: GuardBuffer, { width, readOnly }: BufferShape): Id {
    const view = 4 * GUARD_BUFFERS.indexOf(name) + (width === 4 ? 2 : 0) + (readOnly ? 1 : 0);
    return this.once(view, () => {
      const { editor } = this;
      const { types } = editor;
      const array = types.distinct(Op.TypeRuntimeArray, types.vector(types.u32, width));
      const block = types.distinct(Op.TypeStruct, array);
      const isOld = editor.module.version < SPIRV_1_3;
      const id = this.variable(name, isOld ? StorageClass.Uniform : StorageClass.StorageBuffer, block);
      const { set, binding } = this.bindings[name] ?? this.bind(name);
      editor.decorate(array, Decoration.ArrayStride, 4 * width);
      editor.decorate(block, isOld ? Decoration.BufferBlock : Decoration.Block);
      editor.decorateMember(block, 0, Decoration.Offset, 0);
      if (readOnly) editor.decorateMember(block, 0, Decoration.NonWritable);
      editor.decorate(id, Decoration.Restrict);
      editor.decorate(id, Decoration.DescriptorSet, set);
      editor.decorate(id, Decoration.Binding, binding);
      return id;
    });
  }

  /** A pointer to an element of a guard buffer. */
  element(b: Builder, buffer: Id, index: Id): Id {
    const { editor } = this;
    const array = editor.wordOf(editor.wordOf(editor.typeOf(buffer), 3), 2);
    return b.chain(editor.wordOf(array, 2), buffer, b.word(0), index);
  }

  /** How many elements of a guard buffer are bound. */
  length(b: Builder, buffer: Id): Id {
    return b.op(Op.ArrayLength, b.types.u32, buffer, 0);
  }

  /** The scope of atomics and barriers on the guards' buffers, as a constant. */
  get scope(): Id {
    return this.editor.types.word(this.hasVulkanMemoryModel ? Scope.QueueFamily : Scope.Device);
  }

  /** A relaxed atomic on a word, with one value operand. */
  atomic(b: Builder, opcode: Op, pointer: Id, value: Id): Id {
    return b.op(opcode, b.types.u32, pointer, this.scope, b.word(0), value);
  }

  /** Stores `value` if the word is 0, and returns what it was. */
  claim(b: Builder, pointer: Id, value: Id): Id {
    const zero = b.word(0);
    return b.op(Op.AtomicCompareExchange, b.types.u32, pointer, this.scope, zero, zero, value, zero);
  }

  /** A store to a guard buffer that barriers and atomics order. */
  publish(b: Builder, pointer: Id, value: Id): void {
    if (this.hasVulkanMemoryModel) b.emit(Op.Store, pointer, value, MemoryAccess.NonPrivatePointer);
    else b.store(pointer, value);
  }

  private readBindings(): Map<number, Set<number | undefined>> {
    const { editor } = this;
    const { declarations } = editor;
    const used = new Map<number, Set<number | undefined>>();
    for (const inst of editor.section(Section.Globals)) {
      if (editor.opcode(inst) !== Op.Variable && editor.opcode(inst) !== Op.UntypedVariableKHR) continue;
      const id = editor.word(inst, 2);
      const set = declarations.parameter(id, Decoration.DescriptorSet);
      if (set !== undefined)
        used.set(set, (used.get(set) ?? new Set()).add(declarations.parameter(id, Decoration.Binding)));
    }
    return used;
  }

  private bind(name: GuardBuffer): GuardBinding {
    const { options } = this;
    this.usedBindings ??= this.readBindings();
    const used = this.usedBindings;
    let free = 0;
    while (used.has(free)) free++;
    const set = options.bindings?.[name]?.set ?? options.set ?? free;
    const binding = options.bindings?.[name]?.binding ?? GUARD_BUFFERS.indexOf(name);
    const rival = used.get(set)?.has(binding)
      ? "the shader"
      : GUARD_BUFFERS.find((other) => this.bindings[other]?.set === set && this.bindings[other].binding === binding);
    if (rival) throw badOption(`the ${name} buffer cannot go at set ${set}, binding ${binding}: ${rival} uses that`);
    this.bindings[name] = { set, binding };
    return { set, binding };
  }
}
