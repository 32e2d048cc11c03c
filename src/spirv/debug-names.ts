import { HEADER_WORDS } from "./binary.ts";
import { Op } from "./enums.generated.ts";
import type { Module } from "./module.ts";

const MAX_MEMBERS = 1 << 14;

/** Where a module's names are. Strings are decoded on demand. */
export class DebugNames {
  /** By id: the word offset of its OpName. */
  private readonly nameOffsets: (number | undefined)[];
  private readonly memberOffsets = new Map<number, number[]>();

  constructor(protected readonly module: Module) {
    const { words, bound, firstFunction } = module;
    this.nameOffsets = new Array(bound);
    for (let at = HEADER_WORDS; at < firstFunction; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Name) {
        if (words[at + 1] < bound && (words[at + 2] & 0xff) !== 0) this.nameOffsets[words[at + 1]] = at;
      } else if (opcode === Op.MemberName) {
        const offsets = this.memberOffsets.get(words[at + 1]);
        if (offsets) offsets.push(at);
        else this.memberOffsets.set(words[at + 1], [at]);
      }
    }
  }

  isNamed(id: number): boolean {
    return this.nameOffsets[id] !== undefined;
  }

  /** The id's OpName, or "". */
  name(id: number): string {
    const at = this.nameOffsets[id];
    return at === undefined ? "" : this.module.stringOperand(at, 2);
  }

  /** Has holes for the members without a name. */
  memberNames(structId: number): string[] {
    const names: string[] = [];
    for (const at of this.memberOffsets.get(structId) ?? []) {
      const member = this.module.words[at + 2];
      if (member < MAX_MEMBERS) names[member] = this.module.stringOperand(at, 3);
    }
    return names;
  }
}
