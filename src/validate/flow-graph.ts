/** The blocks of the function in hand, and the rules of SSA form: labels, block order, dominance and phis. */
import { Scratch } from "../base/scratch.ts";
import { Dominators } from "../ir/graph-dominators.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { Validation } from "./context.ts";
import { Role } from "./traits.ts";

const scratch = Array.from({ length: 6 }, () => new Scratch());
const dominators = new Dominators();
const NONE = new Int32Array(0);

/** Blocks are counted from 0 here; the context numbers them across the module, from `first`. */
export class FlowGraph {
  count = 0;
  /** Set when a label, a branch or a merge is unsound, since the graph's errors would then only echo that one. */
  damaged = false;
  readonly labels: number[] = [];
  /** By block: the offsets of its last instruction, and of its merge instruction or 0. */
  readonly terminators: number[] = [];
  readonly merges: number[] = [];
  /** A block's merge block and continue target are listed from `declared`, and its branches from `starts` to `ends`. */
  targets: number[] = [];
  declared: Int32Array = NONE;
  starts: Int32Array = NONE;
  ends: Int32Array = NONE;
  /** By block: how many blocks branch to it. */
  predecessors: Int32Array = NONE;
  private first = 1;
  /** Triples of an id, the offset of a use in another block, and that block. */
  private uses: number[] = [];
  /** Pairs of an offset and a block. */
  private phis: number[] = [];
  private readonly v: Validation;

  constructor(v: Validation) {
    this.v = v;
  }

  /** Starts a function, and returns the number of its first block. */
  open(): number {
    this.first += this.count + 1;
    this.count = 0;
    this.damaged = false;
    this.uses = [];
    this.phis = [];
    return this.first;
  }

  addBlock(label: number): number {
    this.labels[this.count] = label;
    this.merges[this.count] = 0;
    this.terminators[this.count] = 0;
    return this.first + this.count++;
  }

  setMerge(at: number): void {
    this.merges[this.count - 1] = at;
  }

  endBlock(at: number, sound: boolean): void {
    this.terminators[this.count - 1] = at;
    const { opcode } = this.v;
    if (!sound && opcode >= Op.Branch && opcode <= Op.Switch) this.damaged = true;
  }

  addUse(id: number, at: number, block: number): void {
    if (block !== 0) this.uses.push(id, at, block - this.first);
  }

  addPhi(at: number, block: number): void {
    this.phis.push(at, block - this.first);
  }

  /** The name of a block. */
  name(block: number): string {
    return this.v.name(this.labels[block]);
  }

  /** Finds the edges. Returns whether there are any to check. */
  connect(): boolean {
    const { v } = this;
    if (this.damaged || this.count === 0) return false;
    const last = v.words[this.terminators[0]] & 0xffff;
    if (this.count === 1 && (last === Op.Return || last === Op.ReturnValue)) return false;
    this.findEdges();
    return !this.damaged;
  }

  check(): void {
    const { v } = this;
    dominators.compute(this.count, this.starts, this.ends, this.targets);
    for (let block = 1; block < this.count; block++) {
      const parent = dominators.parents[block];
      if (parent < block) continue;
      const message = `block ${this.name(block)} must come after ${this.name(parent)}, which dominates it`;
      v.note(v.definitions[this.labels[block]], "control-flow", message);
    }
    for (let i = 0; i < this.uses.length; i += 3) this.checkDominance(this.uses[i], this.uses[i + 1], this.uses[i + 2]);
    if (this.phis.length > 0) this.checkPhis();
  }

  /** The block that a label of this function starts, or -1. */
  private blockOf(id: number): number {
    const { v } = this;
    return v.op(id) === Op.Label ? Math.max(-1, v.blocks[id] - this.first) : -1;
  }

  private addTarget(at: number, index: number): void {
    const { v } = this;
    const id = v.words[at + index];
    const block = this.blockOf(id);
    this.targets.push(block);
    if (block > 0) return;
    this.damaged = true;
    const fault =
      block === 0 ? "is the function's first block, which nothing may name" : "is no label of this function";
    v.note(at, "control-flow", `${v.name(id)} ${fault}`);
  }

  private findEdges(): void {
    const { v, count } = this;
    const { words } = v;
    const targets: number[] = [];
    this.targets = targets;
    this.declared = scratch[0].take(count);
    this.starts = scratch[1].take(count);
    this.ends = scratch[2].take(count);
    this.predecessors = scratch[3].take(count);
    const lastSource = scratch[4].take(count, -1);
    for (let block = 0; block < count; block++) {
      this.declared[block] = targets.length;
      const merge = this.merges[block];
      if (merge !== 0) this.addTarget(merge, 1);
      if (merge !== 0 && (words[merge] & 0xffff) === Op.LoopMerge) this.addTarget(merge, 2);
      this.starts[block] = targets.length;
      const at = this.terminators[block];
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Branch) this.addTarget(at, 1);
      else if (opcode === Op.BranchConditional || opcode === Op.Switch) {
        const step = opcode === Op.Switch ? (v.width(v.types[words[at + 1]]) > 32 ? 3 : 2) : 1;
        const end = opcode === Op.Switch ? words[at] >>> 16 : 4;
        for (let index = 2; index < end; index += step) this.addTarget(at, index);
      }
      this.ends[block] = targets.length;
      for (let edge = this.starts[block]; edge < targets.length && !this.damaged; edge++) {
        if (lastSource[targets[edge]] !== block) this.predecessors[targets[edge]]++;
        lastSource[targets[edge]] = block;
      }
    }
  }

  private checkDominance(id: number, at: number, block: number): void {
    const { v } = this;
    const home = v.blocks[id] - this.first;
    if (!dominators.reaches(block) || dominators.dominates(home, block)) return;
    v.note(
      at,
      "dominance",
      `${v.name(id)} is defined in block ${this.name(home)}, which does not dominate ${this.name(block)}`,
    );
  }

  private checkPhis(): void {
    const { v, phis, count } = this;
    const edges = new Set<number>();
    for (let block = 0; block < count; block++) {
      for (let edge = this.starts[block]; edge < this.ends[block]; edge++)
        edges.add(block * count + this.targets[edge]);
    }
    const lastPhi = scratch[5].take(count);
    const checkPhi = (_: Validation, block: number): void => {
      const pairs = (v.length - 3) / 2;
      const expected = this.predecessors[block];
      if (pairs !== expected) v.reject(`the phi has ${pairs} values, and its block has ${expected} predecessors`);
      for (let index = 3; index < v.length; index += 2) {
        const value = v.word(index);
        const source = this.blockOf(v.word(index + 1));
        if (source < 0 || !edges.has(source * count + block)) {
          v.reject(`${v.name(v.word(index + 1))} is not a block that branches to ${this.name(block)}`);
        }
        if (lastPhi[source] === v.at) v.reject(`the phi names ${this.name(source)} twice`);
        lastPhi[source] = v.at;
        if (v.roles[value] & Role.Broken) continue;
        if (v.roles[value] === 0) v.reject(`${v.name(value)} belongs to another function`);
        if (v.types[value] !== v.word(1) || v.roles[value] & (Role.Function | Role.NonSemantic)) {
          v.reject(`${v.name(value)} is not a value of the phi's type`);
        }
        if (v.blocks[value] !== 0 && dominators.reaches(block)) this.checkDominance(value, v.at, source);
      }
    };
    for (let i = 0; i < phis.length; i += 2) v.attempt(phis[i], "phi", checkPhi, phis[i + 1]);
  }
}
