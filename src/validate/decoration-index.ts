/** Decorations by target. A struct's members get target numbers of their own, above the ids. */
import { Scratch } from "../base/scratch.ts";
import type { Decoration } from "../spirv/enums.generated.ts";
import type { Module } from "../spirv/module.ts";

/** One decoration on one target. A decoration group gives one to each of its targets. */
export interface Applied {
  readonly decoration: Decoration;
  /** Offset of the decorating instruction. */
  readonly at: number;
  /** Offset of the decoration's first parameter. */
  readonly parameters: number;
  readonly id: number;
  /** -1 for the id itself. */
  readonly member: number;
  /** The place in `all`, from 1, of the next on the same target, or 0. */
  next: number;
  /** Whether the target had this decoration already. */
  repeated: boolean;
  /** Whether it came by way of a decoration group. */
  readonly grouped: boolean;
}

const scratch = [new Scratch(), new Scratch(), new Scratch()];

export class DecorationIndex {
  readonly all: Applied[] = [];
  private readonly words: Uint32Array;
  /** By target. A list holds no repeats, so it stays short. */
  private readonly heads: Int32Array;
  /** By id: the members' decorations, which wait until the struct says how many members it has. */
  private readonly waiting: Int32Array;
  private readonly firstMembers: Int32Array;
  private targets: number;

  constructor(module: Module) {
    this.words = module.words;
    this.targets = module.bound;
    // Each member takes a word before the first function.
    this.heads = scratch[0].take(module.bound + module.firstFunction);
    this.waiting = scratch[1].take(module.bound);
    this.firstMembers = scratch[2].take(module.bound);
  }

  add(id: number, member: number, at: number, parameters: number, grouped = false): void {
    const decoration = this.words[parameters - 1];
    const place = this.all.push({ decoration, at, parameters, id, member, next: 0, repeated: false, grouped });
    if (member < 0) this.link(id, place);
    else {
      this.all[place - 1].next = this.waiting[id];
      this.waiting[id] = place;
    }
  }

  addGroup(group: number, id: number, member: number): void {
    for (let place = this.heads[group]; place !== 0; place = this.all[place - 1].next) {
      this.add(id, member, this.all[place - 1].at, this.all[place - 1].parameters, true);
    }
  }

  declareStruct(id: number, members: number): void {
    const first = this.targets;
    this.firstMembers[id] = first;
    this.targets += members;
    for (let place = this.waiting[id]; place !== 0; ) {
      const { member, next } = this.all[place - 1];
      if (member < members) this.link(first + member, place);
      place = next;
    }
  }

  /** The target that stands for a member of a declared struct. */
  member(struct: number, index: number): number {
    return this.firstMembers[struct] + index;
  }

  find(target: number, decoration: Decoration): Applied | undefined {
    for (let place = this.heads[target]; place !== 0; ) {
      const applied = this.all[place - 1];
      if (applied.decoration === decoration) return applied;
      place = applied.next;
    }
    return undefined;
  }

  has(target: number, decoration: Decoration): boolean {
    return this.find(target, decoration) !== undefined;
  }

  /** The decoration's first parameter, or -1. */
  value(target: number, decoration: Decoration): number {
    const applied = this.find(target, decoration);
    return applied === undefined ? -1 : this.words[applied.parameters];
  }

  onAnyMember(struct: number, members: number, decoration: Decoration): boolean {
    if (this.waiting[struct] === 0) return false;
    for (let i = 0; i < members; i++) if (this.has(this.firstMembers[struct] + i, decoration)) return true;
    return false;
  }

  private link(target: number, place: number): void {
    const applied = this.all[place - 1];
    const earlier = this.find(target, applied.decoration);
    applied.repeated = earlier !== undefined && (applied.grouped || !earlier.grouped);
    if (applied.repeated) return;
    applied.next = this.heads[target];
    this.heads[target] = place;
  }
}
