/** What an entry point does with its variables, where their declarations depend on it. */
import { Glsl, Op, StorageClass } from "../../spirv/enums.generated.ts";
import type { Module } from "../../spirv/module.ts";

export enum Used {
  Read = 1,
  Written = 2,
  Compared = 4,
  Atomic = 8,
  Interpolated = 16,
}

export class Usage {
  discards = false;
  /** The offsets of the OpImageTexelPointer instructions. */
  readonly texelPointers: number[] = [];
  /** By id: `Used` bits. */
  readonly flags: Uint8Array;
  /** By variable: a bit for each of the first 32 members that is named. */
  private readonly members = new Map<number, number>();
  /** By id: what else it may stand for. A parameter has its arguments, and a variable what is stored in it. */
  private readonly sources = new Map<number, number[]>();

  constructor(
    private readonly module: Module,
    entryFunction: number,
  ) {
    const { words, definitions } = module;
    this.flags = new Uint8Array(module.bound);
    const marks: number[] = [];
    const functions = new Set([entryFunction]);
    for (const id of functions) {
      const start = definitions[id] ?? 0;
      if (start !== 0 && (words[start] & 0xffff) === Op.Function) this.scan(start, functions, marks);
    }
    while (marks.length > 0) this.mark(marks.pop() as number, marks.pop() as number, marks);
  }

  usesMember(variable: number, member: number): boolean {
    return member > 31 || ((this.members.get(variable) ?? 0) & (1 << member)) !== 0;
  }

  private scan(start: number, functions: Set<number>, marks: number[]): void {
    const { words } = this.module;
    for (let at = start; (words[at] & 0xffff) !== Op.FunctionEnd; at += words[at] >>> 16) {
      switch (words[at] & 0xffff) {
        case Op.AccessChain:
        case Op.InBoundsAccessChain:
          this.noteMember(words[at + 3], words[at] >>> 16 > 4 ? words[at + 4] : 0);
          break;
        case Op.Load:
        case Op.CopyObject:
          this.noteMember(words[at + 3], 0);
          break;
        case Op.Store:
          this.noteMember(words[at + 1], 0);
          if (this.isHandle(words[at + 2])) this.addSource(words[at + 1], words[at + 2]);
          break;
        case Op.CopyMemory:
          this.noteMember(words[at + 1], 0);
          this.noteMember(words[at + 2], 0);
          break;
        case Op.FunctionCall:
          functions.add(words[at + 3]);
          this.noteArguments(at);
          break;
        case Op.Kill:
        case Op.TerminateInvocation:
        case Op.DemoteToHelperInvocation:
          this.discards = true;
          break;
        case Op.ImageRead:
          marks.push(Used.Read, words[at + 3]);
          break;
        case Op.ImageWrite:
          marks.push(Used.Written, words[at + 1]);
          break;
        case Op.ImageTexelPointer:
          this.texelPointers.push(at);
          marks.push(Used.Atomic, words[at + 3]);
          break;
        case Op.ImageSampleDrefImplicitLod:
        case Op.ImageSampleDrefExplicitLod:
        case Op.ImageSampleProjDrefImplicitLod:
        case Op.ImageSampleProjDrefExplicitLod:
        case Op.ImageDrefGather:
          marks.push(Used.Compared, words[at + 3]);
          break;
        case Op.ExtInst:
          if (isInterpolation(words[at + 4])) marks.push(Used.Interpolated, words[at + 5]);
          else if (words[at + 4] === Glsl.Modf || words[at + 4] === Glsl.Frexp) this.noteMember(words[at + 6], 0);
      }
    }
  }

  private isHandle(id: number): boolean {
    const { words, definitions } = this.module;
    const opcode = words[definitions[words[definitions[id] + 1]]] & 0xffff;
    return opcode === Op.TypeImage || opcode === Op.TypeSampledImage;
  }

  /** With no constant `index`, every member counts. */
  private noteMember(variable: number, index: number): void {
    const { words, definitions, firstFunction } = this.module;
    const at = definitions[variable];
    if (!(at < firstFunction) || (words[at + 3] !== StorageClass.Output && words[at + 3] !== StorageClass.Input))
      return;
    const constant = definitions[index];
    const bits = index !== 0 && (words[constant] & 0xffff) === Op.Constant ? 1 << words[constant + 3] : -1;
    this.members.set(variable, (this.members.get(variable) ?? 0) | bits);
  }

  private noteArguments(call: number): void {
    const { words, definitions } = this.module;
    const end = call + (words[call] >>> 16);
    let word = call + 4;
    for (
      let at = definitions[words[call + 3]] ?? 0;
      at !== 0 && at < words.length && word < end;
      at += words[at] >>> 16
    ) {
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Label || opcode === Op.FunctionEnd) return;
      if (opcode !== Op.FunctionParameter) continue;
      this.noteMember(words[word], 0);
      this.addSource(words[at + 2], words[word++]);
    }
  }

  private addSource(id: number, source: number): void {
    if (!this.sources.get(id)?.push(source)) this.sources.set(id, [source]);
  }

  private mark(id: number, flag: Used, marks: number[]): void {
    const { words, definitions, bound } = this.module;
    if (!(id < bound) || this.flags[id] & flag) return;
    this.flags[id] |= flag;
    for (const source of this.sources.get(id) ?? []) marks.push(flag, source);
    switch (words[definitions[id]] & 0xffff) {
      case Op.Load:
      case Op.CopyObject:
      case Op.AccessChain:
      case Op.InBoundsAccessChain:
      case Op.CompositeExtract:
      case Op.SampledImage:
      case Op.Image:
        marks.push(flag, words[definitions[id] + 3]);
    }
  }
}

export function isInterpolation(instruction: number): boolean {
  return instruction >= Glsl.InterpolateAtCentroid && instruction <= Glsl.InterpolateAtOffset;
}
