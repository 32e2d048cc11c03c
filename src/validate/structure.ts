/**
 * The rules of structured control flow. Listing the blocks of each construct would be quadratic in the nesting, so
 * each block gets its innermost construct from its dominator, and each edge is then judged on its own.
 */
import { Scratch } from "../base/scratch.ts";
import { Dominators } from "../ir/graph-dominators.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { Validation } from "./context.ts";
import type { FlowGraph } from "./flow-graph.ts";

enum Kind {
  Function,
  Selection,
  Switch,
  Case,
  Loop,
  Continue,
}

const KIND_NAMES = ["function", "selection", "switch", "case", "loop", "continue construct"];

class Construct {
  readonly kind: Kind;
  /** The block with the merge instruction. */
  readonly header: number;
  readonly entry: number;
  readonly depth: number;
  /** The headers of the innermost loop, and of the innermost switch within that loop, or -1. */
  readonly loop: number;
  readonly switch: number;
  /** Whether it is in a continue construct, at any depth. */
  readonly continuing: boolean;

  constructor(kind: Kind, header: number, entry: number, outer: Construct | undefined) {
    const loops = kind === Kind.Loop || kind === Kind.Continue;
    this.kind = kind;
    this.header = header;
    this.entry = entry;
    this.depth = outer === undefined ? 0 : outer.depth + (kind === Kind.Case ? 0 : 1);
    this.loop = loops ? header : (outer?.loop ?? -1);
    this.switch = kind === Kind.Switch ? header : loops ? -1 : (outer?.switch ?? -1);
    this.continuing = kind === Kind.Continue || outer?.continuing === true;
  }
}

const scratch = Array.from({ length: 9 }, () => new Scratch());
const dominators = new Dominators();

class Structure {
  private readonly v: Validation;
  private readonly graph: FlowGraph;
  // By block; -1 for none.
  /** The header whose merge block it is. */
  private readonly mergeOf: Int32Array;
  /** For a loop header: the block that branches back to it. */
  private readonly latches: Int32Array;
  /** The switch that has it as a case. */
  private readonly caseOf: Int32Array;
  /** For a case: the case that it falls into, and the case that falls into it. */
  private readonly fallsTo: Int32Array;
  private readonly fallsFrom: Int32Array;
  /** Whether a merge instruction or a choice has named it, so that a branch to it is no new divergence. */
  private readonly named: Int32Array;
  /** The construct that a block stands in, and the one that its branches start from. They differ for a header. */
  private readonly around: Construct[];
  private readonly within: Construct[];

  constructor(v: Validation, graph: FlowGraph) {
    const { count } = graph;
    this.v = v;
    this.graph = graph;
    this.mergeOf = scratch[0].take(count, -1);
    this.latches = scratch[1].take(count, -1);
    this.caseOf = scratch[2].take(count, -1);
    this.fallsTo = scratch[3].take(count, -1);
    this.fallsFrom = scratch[4].take(count, -1);
    this.named = scratch[5].take(count);
    const whole = new Construct(Kind.Function, -1, 0, undefined);
    this.around = new Array(count).fill(whole);
    this.within = new Array(count).fill(whole);
  }

  /** Each step relies on those before it, and so runs only if they found nothing. */
  check(): void {
    const { graph, v } = this;
    const errors = v.report.count;
    dominators.compute(graph.count, graph.declared, graph.ends, graph.targets);
    const { postorder, reached } = dominators;
    this.findBackEdges();
    // One wrong edge can spoil the dominators of every construct after it.
    for (let block = 0; block < graph.count && v.report.count === errors; block++)
      if (graph.merges[block] !== 0) this.checkHeader(block);
    if (v.report.count > errors) return;
    for (let i = reached - 1; i >= 0; i--) this.place(postorder[i]);
    if (v.report.count > errors) return;
    for (let i = reached - 1; i >= 0; i--) this.checkBranches(postorder[i]);
    for (let i = reached - 1; i >= 0; i--)
      if (this.endsWith(postorder[i], Op.Switch)) this.checkCaseOrder(postorder[i]);
  }

  private fail(at: number, message: string): void {
    this.v.note(at, "structure", message);
  }

  private endsWith(block: number, opcode: Op): boolean {
    return (this.v.words[this.graph.terminators[block]] & 0xffff) === opcode;
  }

  private isLoop(block: number): boolean {
    return this.graph.starts[block] - this.graph.declared[block] === 2;
  }

  private mergeBlock(header: number): number {
    return this.graph.targets[this.graph.declared[header]];
  }

  private continueTarget(header: number): number {
    return this.graph.targets[this.graph.declared[header] + 1];
  }

  /** A depth-first search from the first block, then from those that nothing branches to, then from any left. */
  private findBackEdges(): void {
    const { graph, latches } = this;
    const { count, declared, starts, ends, targets } = graph;
    const OPEN = 1;
    const CLOSED = 2;
    const states = scratch[6].take(count);
    const cursors = scratch[7].take(count);
    const parents = scratch[8].take(count, -1);
    for (let turn = 0; turn < 2 * count; turn++) {
      const root = turn % count;
      if (states[root] !== 0 || (turn < count && graph.predecessors[root] !== 0)) continue;
      states[root] = OPEN;
      for (let block = root; block >= 0; ) {
        const edge = declared[block] + cursors[block]++;
        if (edge === ends[block]) {
          states[block] = CLOSED;
          block = parents[block];
          continue;
        }
        const target = targets[edge];
        if (states[target] === 0) {
          states[target] = OPEN;
          parents[target] = block;
          block = target;
        } else if (states[target] === OPEN && edge >= starts[block] && latches[target] !== block) {
          const at = graph.terminators[block];
          if (!this.isLoop(target))
            this.fail(at, `this branches back to ${graph.name(target)}, which is no loop header`);
          else if (latches[target] >= 0 && dominators.reaches(target)) {
            this.fail(
              at,
              `the loop at ${graph.name(target)} has a back edge already, from ${graph.name(latches[target])}`,
            );
          }
          if (latches[target] < 0) latches[target] = block;
        }
      }
    }
  }

  private checkHeader(header: number): void {
    const { graph, mergeOf } = this;
    const at = graph.merges[header];
    const merge = this.mergeBlock(header);
    const other = mergeOf[merge];
    mergeOf[merge] = header;
    if (other >= 0) this.fail(at, `${graph.name(merge)} is the merge block of ${graph.name(other)} already`);
    else if (!dominators.reaches(header)) {
      if (dominators.reaches(merge)) mergeOf[merge] = -1;
    } else if (dominators.parents[merge] !== header) {
      this.fail(at, `the merge block ${graph.name(merge)} must be reached only through its header, and after it`);
    } else if (this.isLoop(header)) {
      const target = this.continueTarget(header);
      const latch = this.latches[header];
      if (latch < 0) this.fail(at, "nothing branches back to this loop's header");
      else if (target === header && latch !== header)
        this.fail(at, "a loop that is its own continue target must be one block");
      else if (!dominators.dominates(header, target)) {
        this.fail(at, `the continue target ${graph.name(target)} can be reached from outside its loop`);
      } else if (!dominators.dominates(target, latch)) {
        this.fail(at, `the back edge from ${graph.name(latch)} can be reached without the continue target`);
      }
    }
  }

  private place(block: number): void {
    const { graph, v } = this;
    const parent = dominators.parents[block];
    let construct = this.within[Math.max(parent, 0)];
    if (this.mergeOf[block] >= 0) construct = this.around[parent];
    else if (parent >= 0 && this.isLoop(parent) && this.continueTarget(parent) === block) {
      construct = new Construct(Kind.Continue, parent, block, this.around[parent]);
    } else if (this.caseOf[block] >= 0) construct = new Construct(Kind.Case, parent, block, construct);
    this.around[block] = this.within[block] = construct;
    if (graph.merges[block] === 0) return;
    let kind = this.endsWith(block, Op.Switch) ? Kind.Switch : Kind.Selection;
    if (this.isLoop(block)) kind = this.continueTarget(block) === block ? Kind.Continue : Kind.Loop;
    this.within[block] = new Construct(kind, block, block, construct);
    const limit = v.settings.maxControlFlowNestingDepth;
    if (construct.depth === limit) v.note(graph.merges[block], "limit", `control flow nests more than ${limit} deep`);
    if (kind !== Kind.Switch) return;
    for (let edge = graph.starts[block]; edge < graph.ends[block]; edge++) {
      const target = graph.targets[edge];
      if (target === this.mergeBlock(block)) continue;
      if (dominators.parents[target] === block) this.caseOf[target] = block;
      else this.fail(graph.terminators[block], `the case ${graph.name(target)} can be reached from outside its switch`);
    }
  }

  private checkBranches(block: number): void {
    const { graph, named } = this;
    const { targets } = graph;
    const at = graph.terminators[block];
    const first = graph.starts[block];
    const end = graph.ends[block];
    for (let edge = graph.declared[block]; edge < first; edge++) named[targets[edge]] = 1;
    if (first === end && this.within[block].continuing) {
      this.fail(at, "every path through a continue construct must lead to the loop's back edge");
    }
    if (this.endsWith(block, Op.Switch) && graph.merges[block] === 0) {
      this.fail(at, "a switch needs an OpSelectionMerge before it");
      return;
    }
    const diverges = end - first === 2 && targets[first] !== targets[first + 1];
    if (diverges && first - graph.declared[block] !== 1 && !named[targets[first]] && !named[targets[first + 1]]) {
      this.fail(at, "a branch that is no break or continue needs an OpSelectionMerge before it");
    }
    for (let edge = first; edge < end; edge++) {
      if (!this.endsWith(block, Op.Branch)) named[targets[edge]] = 1;
      if (this.isLegalEdge(block, targets[edge])) continue;
      const { kind, entry } = this.within[block];
      const place = `the ${KIND_NAMES[kind]} at ${graph.name(entry)}`;
      this.fail(at, `a branch from ${place} to ${graph.name(targets[edge])} is no structured exit or entry`);
    }
  }

  private isLegalEdge(block: number, target: number): boolean {
    const from = this.within[block];
    const { kind, header, loop } = from;
    if (this.latches[target] === block) return kind === Kind.Continue && header === target;
    if (loop >= 0) {
      const inContinue = dominators.dominates(this.continueTarget(loop), block);
      if (target === this.mergeBlock(loop)) return !inContinue || block === this.latches[loop];
      if (target === this.continueTarget(loop)) return !inContinue;
    }
    if (from.switch >= 0 && target === this.mergeBlock(from.switch)) return true;
    if (this.mergeOf[target] >= 0) return this.mergeOf[target] === header;
    if (this.caseOf[target] < 0) return this.around[target] === from;
    if (this.caseOf[target] !== header) return false;
    if (kind === Kind.Case) this.noteFallThrough(block, from.entry, target);
    return true;
  }

  private noteFallThrough(block: number, source: number, target: number): void {
    const { graph, fallsTo, fallsFrom } = this;
    const at = graph.terminators[block];
    if (fallsTo[source] === target) return;
    if (fallsTo[source] >= 0) this.fail(at, `the case ${graph.name(source)} falls into more than one other`);
    else if (fallsFrom[target] >= 0) this.fail(at, `more than one case falls into ${graph.name(target)}`);
    fallsTo[source] = target;
    fallsFrom[target] = source;
  }

  /** A case that falls into another, even by way of the default, must be listed just before it. */
  private checkCaseOrder(header: number): void {
    const { graph, fallsTo } = this;
    const { targets } = graph;
    const first = graph.starts[header];
    const end = graph.ends[header];
    const fallback = targets[first];
    let listed = false;
    for (let edge = first + 1; edge < end; edge++) listed ||= targets[edge] === fallback;
    for (let edge = first + 1; edge < end; edge++) {
      const target = targets[edge];
      if (this.caseOf[target] !== header) continue;
      const next = fallsTo[target] === fallback && !listed ? fallsTo[fallback] : fallsTo[target];
      const following = edge + 1 < end ? targets[edge + 1] : -1;
      if (next < 0 || following === next || following === target) continue;
      this.fail(
        graph.terminators[header],
        `the case ${graph.name(target)} falls into ${graph.name(next)}, and so must be listed just before it`,
      );
    }
  }
}

export function checkStructure(v: Validation, graph: FlowGraph): void {
  new Structure(v, graph).check();
}

/** Under maximal reconvergence, paths may meet only where the structure says so. Gives the offsets that break this. */
export function unstructuredMeetings(v: Validation, graph: FlowGraph): number[] {
  const { count, targets, starts, ends, declared } = graph;
  const mayMeet = scratch[0].take(count);
  const offsets: number[] = [];
  for (let block = 0; block < count; block++) {
    const at = graph.terminators[block];
    const opcode = v.words[at] & 0xffff;
    if (starts[block] - declared[block] === 2) mayMeet[block] = 1;
    const end = opcode === Op.Switch ? ends[block] : starts[block];
    for (let edge = declared[block]; edge < end; edge++) mayMeet[targets[edge]] = 1;
    if (opcode === Op.BranchConditional && v.words[at + 2] === v.words[at + 3]) offsets.push(at);
  }
  for (let block = 0; block < count; block++) {
    if (graph.predecessors[block] > 1 && !mayMeet[block]) offsets.push(v.definitions[graph.labels[block]]);
  }
  return offsets;
}
