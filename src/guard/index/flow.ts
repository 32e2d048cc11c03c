// The control flow of one function, as far as proofs about indices need it.
import { Op } from "../../spirv/enums.generated.ts";
import type { Module } from "../../spirv/module.ts";

const UNREACHABLE = -1;

/**
 * Blocks are numbered in the module's order, in which a block follows its dominators.
 * Each loop gets an edge from its header to its merge block, since the guard may cut the loop short.
 */
export class Flow {
  /** Word offsets of each block's label and terminator. */
  readonly starts: number[] = [];
  readonly terminators: number[] = [];
  readonly predecessors: number[][] = [];
  /** By block: its immediate dominator. The first block has itself, and an unreachable one -1. */
  readonly parents: number[] = [];

  constructor(
    private readonly module: Module,
    functionAt: number,
  ) {
    const { words } = module;
    const merges: number[] = [];
    for (let at = functionAt; (words[at] & 0xffff) !== Op.FunctionEnd; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Label) {
        this.starts.push(at);
        this.predecessors.push([]);
      }
      if (this.starts.length === 0) continue;
      if (opcode === Op.LoopMerge) merges.push(this.starts.length - 1, words[at + 1]);
      if (opcode !== Op.Line && opcode !== Op.NoLine) this.terminators[this.starts.length - 1] = at;
    }
    for (let i = 0; i < merges.length; i += 2) this.addEdge(merges[i], merges[i + 1]);
    for (let block = 0; block < this.starts.length; block++) this.addBranches(block);
    this.findDominators();
  }

  /** The block that holds the word at this offset. */
  blockAt(at: number): number {
    let low = 0;
    let high = this.starts.length;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.starts[middle] <= at) low = middle;
      else high = middle;
    }
    return low;
  }

  /** Whether every path to the instruction at `second` runs the one at `first` before it. */
  dominates(first: number, second: number): boolean {
    const above = this.blockAt(first);
    let block = this.blockAt(second);
    if (block === above) return first < second;
    while (block > above) block = this.parents[block];
    return block === above;
  }

  private addBranches(block: number): void {
    const { words, definitions } = this.module;
    const at = this.terminators[block];
    const opcode = words[at] & 0xffff;
    if (opcode === Op.Branch) this.addEdge(block, words[at + 1]);
    if (opcode !== Op.BranchConditional && opcode !== Op.Switch) return;
    this.addEdge(block, words[at + 2]);
    if (opcode === Op.BranchConditional) {
      this.addEdge(block, words[at + 3]);
      return;
    }
    const selectorType = definitions[words[definitions[words[at + 1]] + 1]];
    const stride = words[selectorType + 2] > 32 ? 3 : 2;
    for (let i = at + 2 + stride; i < at + (words[at] >>> 16); i += stride) this.addEdge(block, words[i]);
  }

  private addEdge(from: number, label: number): void {
    this.predecessors[this.blockAt(this.module.definitions[label] ?? 0)]?.push(from);
  }

  /** Cooper, Harvey and Kennedy's iteration, with the module's order in place of reverse postorder. */
  private findDominators(): void {
    const { parents, predecessors } = this;
    for (let block = 0; block < predecessors.length; block++) parents.push(block === 0 ? 0 : UNREACHABLE);
    for (let changed = true; changed; ) {
      changed = false;
      for (let block = 1; block < predecessors.length; block++) {
        let parent = parents[block];
        for (const from of predecessors[block]) {
          if (parents[from] !== UNREACHABLE) parent = parent === UNREACHABLE ? from : this.meet(parent, from);
        }
        // A dominator comes first, so climbing to an earlier block loses none. It also keeps every climb finite.
        while (parent >= block) parent = parents[parent];
        changed ||= parent !== parents[block];
        parents[block] = parent;
      }
    }
  }

  private meet(first: number, second: number): number {
    let a = first;
    let b = second;
    while (a !== b) {
      if (a > b) a = this.parents[a];
      else b = this.parents[b];
    }
    return a;
  }
}
