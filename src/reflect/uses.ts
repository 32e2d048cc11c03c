/**
 * What an entry point does with each global variable.
 * An access marks the pointer or image that it goes through, and marks then flow back to whatever that handle was made
 * from: through access chains, phis, parameters and local variables, to the global at the root.
 */

import { HEADER_WORDS, resultPosition } from "../spirv/binary.ts";
import { Op, StorageClass } from "../spirv/enums.generated.ts";
import { extendedInstructionName, isNonSemanticSet, OperandKind } from "../spirv/grammar.ts";
import type { Module } from "../spirv/module.ts";
import { isAtomic } from "../spirv/opcodes.ts";
import { OperandReader } from "../spirv/operands.ts";

export enum Access {
  /** Named by an instruction, as a size query does, and perhaps no more. */
  Used = 1,
  Read = 2,
  Written = 4,
  Atomic = 8,
  Compared = 16,
}

interface FunctionFacts {
  callees: number[];
  /** Pairs of a handle and its `Access`. */
  marks: number[];
  /** Pairs of a handle and one that it is made from. */
  origins: number[];
}

const MAY_PRECEDE_PARAMETER = new Set([Op.Line, Op.NoLine, Op.ExtInst]);
const OPAQUE_TYPES = new Set([
  Op.TypeImage,
  Op.TypeSampler,
  Op.TypeSampledImage,
  Op.TypeAccelerationStructureKHR,
  Op.TypeTensorARM,
]);

/** By an instruction's name, which covers every vendor's variants: what it does to its first handle. */
function accessByName(name: string): number {
  if (/^(ImageQuery|TensorQuery|Ptr(Equal|NotEqual|Diff)|ConvertPtrToU)|ArrayLength/.test(name)) return Access.Used;
  if (name.includes("Dref")) return Access.Read | Access.Compared;
  if (name.includes("Accumulate")) return Access.Read | Access.Written | Access.Atomic;
  return /Store|Write|^CopyMemory/.test(name) ? Access.Written : Access.Read;
}

export class Uses {
  private readonly module: Module;
  private readonly reader: OperandReader;
  private readonly functions = new Map<number, FunctionFacts>();
  private readonly accessByOpcode = new Map<Op, number>();
  /** By type: whether its values lead to a variable. A device address is plain data. */
  private readonly isHandleType: Uint8Array;

  constructor(module: Module) {
    const { words, definitions } = module;
    this.module = module;
    this.reader = new OperandReader(words, (id) => definitions[id] ?? 0);
    const isHandle = new Uint8Array(module.bound);
    for (let at = HEADER_WORDS; at < module.firstFunction; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      if (opcode === Op.TypePointer || opcode === Op.TypeUntypedPointerKHR) {
        isHandle[words[at + 1]] = words[at + 2] === StorageClass.PhysicalStorageBuffer ? 0 : 1;
      } else if (opcode === Op.TypeArray || opcode === Op.TypeRuntimeArray || opcode === Op.TypeStruct) {
        const parts = words.subarray(at + 2, at + (opcode === Op.TypeStruct ? words[at] >>> 16 : 3));
        isHandle[words[at + 1]] = parts.some((part) => isHandle[part] === 1) ? 1 : 0;
      } else if (OPAQUE_TYPES.has(opcode)) {
        isHandle[words[at + 1]] = 1;
      }
    }
    this.isHandleType = isHandle;
  }

  /** By id, for the variables that the function and its callees use: their `Access` bits. */
  from(functionId: number): Map<number, number> {
    const accesses = new Map<number, number>();
    const origins = new Map<number, number[]>();
    const pending: number[] = [];
    const mark = (id: number, access: number): void => {
      const before = accesses.get(id) ?? 0;
      if ((before | access) === before) return;
      accesses.set(id, before | access);
      pending.push(id);
    };
    // A set that grows is iterated to its new end.
    const reached = new Set([functionId]);
    for (const id of reached) {
      const facts = this.factsOf(id);
      for (const callee of facts.callees) reached.add(callee);
      for (let i = 0; i < facts.marks.length; i += 2) mark(facts.marks[i], facts.marks[i + 1] | Access.Used);
      for (let i = 0; i < facts.origins.length; i += 2) {
        const list = origins.get(facts.origins[i]);
        if (list) list.push(facts.origins[i + 1]);
        else origins.set(facts.origins[i], [facts.origins[i + 1]]);
        mark(facts.origins[i + 1], Access.Used);
      }
    }
    for (let id = pending.pop(); id !== undefined; id = pending.pop()) {
      for (const origin of origins.get(id) ?? []) mark(origin, accesses.get(id) ?? 0);
    }
    return accesses;
  }

  private factsOf(functionId: number): FunctionFacts {
    const { words, definitions } = this.module;
    let facts = this.functions.get(functionId);
    if (facts !== undefined) return facts;
    facts = { callees: [], marks: [], origins: [] };
    this.functions.set(functionId, facts);
    const start = definitions[functionId] ?? 0;
    if ((words[start] & 0xffff) !== Op.Function) return facts;
    for (let at = start; (words[at] & 0xffff) !== Op.FunctionEnd; at += words[at] >>> 16) {
      this.readInstruction(at, functionId, facts);
    }
    return facts;
  }

  private isHandle(id: number): boolean {
    const { words, definitions } = this.module;
    const at = definitions[id] ?? 0;
    return at !== 0 && resultPosition(words[at] & 0xffff) === 2 && this.isHandleType[words[at + 1]] === 1;
  }

  private readInstruction(at: number, functionId: number, { callees, marks, origins }: FunctionFacts): void {
    const { reader } = this;
    const { words } = this.module;
    const opcode = words[at] & 0xffff;
    const row = reader.start(at);
    const handles: number[] = [];
    while (reader.next()) {
      if (reader.kind === OperandKind.Id && this.isHandle(words[reader.at])) handles.push(words[reader.at]);
    }
    // Words outside the grammar may be handles, to which anything may be done.
    for (let word = reader.at; word < at + (words[at] >>> 16); word++) {
      if (this.isHandle(words[word])) marks.push(words[word], Access.Read | Access.Written);
    }
    if (opcode === Op.FunctionCall) {
      callees.push(words[at + 3]);
      this.readCall(at, origins);
    } else if (row === undefined || handles.length === 0) {
      return;
    } else if (opcode === Op.ExtInst || opcode === Op.ExtInstWithForwardRefsKHR) {
      const access = this.extendedAccess(at);
      if (access !== 0) for (const handle of handles) marks.push(handle, access);
    } else if (resultPosition(opcode) === 2 && this.isHandleType[words[at + 1]] === 1) {
      for (const handle of handles) origins.push(words[at + 2], handle);
    } else if (opcode === Op.ReturnValue) {
      origins.push(functionId, handles[0]);
    } else if (opcode === Op.Store && handles.length > 1) {
      origins.push(handles[0], handles[1]);
    } else {
      // A store through a device address has no handle to mark, but a copy to one has its source.
      const isFirst = opcode !== Op.CopyMemory || handles[0] === words[at + 1];
      for (const [index, handle] of handles.entries()) {
        marks.push(handle, index === 0 && isFirst ? this.accessOf(opcode, row.name) : Access.Read);
      }
    }
  }

  private accessOf(opcode: Op, name: string): number {
    if (opcode === Op.AtomicLoad) return Access.Atomic | Access.Read;
    if (opcode === Op.AtomicStore) return Access.Atomic | Access.Written;
    if (isAtomic(opcode)) return Access.Atomic | Access.Read | Access.Written;
    const access = this.accessByOpcode.get(opcode) ?? accessByName(name);
    this.accessByOpcode.set(opcode, access);
    return access;
  }

  /** Debug information uses nothing. Of the rest, only interpolation reads through a pointer. */
  private extendedAccess(at: number): number {
    const { module } = this;
    const set = module.textOf(module.words[at + 3], Op.ExtInstImport) ?? "";
    if (isNonSemanticSet(set)) return 0;
    const name = extendedInstructionName(set, module.words[at + 4]);
    return name.startsWith("Interpolate") ? Access.Read : Access.Written;
  }

  private readCall(at: number, origins: number[]): void {
    const { words, definitions } = this.module;
    if (this.isHandleType[words[at + 1]] === 1) origins.push(words[at + 2], words[at + 3]);
    let parameter = definitions[words[at + 3]] ?? 0;
    if ((words[parameter] & 0xffff) !== Op.Function) return;
    for (const argument of words.subarray(at + 4, at + (words[at] >>> 16))) {
      do parameter += words[parameter] >>> 16;
      while (MAY_PRECEDE_PARAMETER.has(words[parameter] & 0xffff));
      if ((words[parameter] & 0xffff) !== Op.FunctionParameter) return;
      if (this.isHandle(argument)) origins.push(words[parameter + 2], argument);
    }
  }
}
