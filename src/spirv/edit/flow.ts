import { grown, Scratch } from "../../base/scratch.ts";
import { Dominators } from "../../ir/graph-dominators.ts";
import { Op } from "../enums.generated.ts";
import type { Editor, Id } from "./editor.ts";
import { type Block, type Func, mergeOf, successorsOf, terminatorOf } from "./functions.ts";

export interface FlowNode {
  readonly block: Block;
  /** Its place among the function's blocks. */
  readonly index: number;
  /** One may occur twice. */
  successors: readonly FlowNode[];
  /** Only those that can run. */
  predecessors: readonly FlowNode[];
  /** Its place in postorder, or -1 if it can never run. */
  rank: number;
  dominator: FlowNode | undefined;
  /** The blocks that it dominates, itself included, have the `size` places from `place` on. */
  place: number;
  size: number;
}

export interface Loop {
  readonly header: FlowNode;
  readonly merge: FlowNode;
  readonly continueTarget: FlowNode;
  /** The block that branches back to the header. */
  readonly latch: FlowNode;
}

/** A block is visited once for each loop around it. */
const MAX_LOOP_VISITS = 1 << 22;

const dominators = new Dominators();
const edgeStarts = new Scratch();
const NO_NODES: readonly FlowNode[] = [];
/** By label, the block's place in the function that was last read. It is never cleared, so an entry may be stale. */
let places: Int32Array = new Int32Array(1024);

/** A function's branches and dominators, as they are when it is made. */
export class FlowGraph {
  /** In the order of the blocks. */
  readonly list: FlowNode[] = [];
  readonly unreachable: FlowNode[] = [];
  /** Needed only once a later graph has changed `places`. */
  private byLabel: Map<Id, FlowNode> | undefined;
  private visitsLeft = MAX_LOOP_VISITS;
  /** By block: the last walk of `between` that met it. */
  private lastWalks: Int32Array | undefined = undefined;
  private walks = 0;

  /** With `headersExit`, each loop's header also branches to its merge block. */
  constructor(
    private readonly editor: Editor,
    fn: Func,
    { headersExit = false } = {},
  ) {
    const nodes = this.list;
    if (places.length < editor.bound) places = grown(places, editor.bound);
    for (const block of fn.blocks) {
      const index = nodes.length;
      const node = {
        block,
        index,
        successors: NO_NODES,
        predecessors: NO_NODES,
        rank: -1,
        dominator: undefined,
        place: -1,
        size: 1,
      };
      nodes.push(node);
      places[block.label] = index;
    }
    const starts = edgeStarts.take(nodes.length + 1);
    const targets: number[] = [];
    for (const node of nodes) {
      const labels = successorsOf(editor, node.block);
      const merge = headersExit ? mergeOf(editor, node.block) : 0;
      if (editor.opcode(merge) === Op.LoopMerge) labels.push(editor.word(merge, 1));
      const successors = new Array<FlowNode>(labels.length);
      for (let i = 0; i < labels.length; i++) successors[i] = this.target(node, labels[i]);
      node.successors = successors;
      for (const { index } of node.successors) targets.push(index);
      starts[node.index + 1] = targets.length;
    }
    dominators.compute(nodes.length, starts, starts.subarray(1), targets);
    for (let rank = dominators.reached - 1; rank >= 0; rank--) {
      const index = dominators.postorder[rank];
      const node = nodes[index];
      node.rank = rank;
      node.dominator = index === 0 ? undefined : nodes[dominators.parents[index]];
      node.place = dominators.firsts[index];
      node.size = dominators.sizes[index];
      for (const next of node.successors) addPredecessor(next, node);
    }
    for (const node of nodes) if (node.rank < 0) this.unreachable.push(node);
  }

  dominates(above: FlowNode, node: FlowNode): boolean {
    return node.place >= above.place && node.place < above.place + above.size && node.rank >= 0;
  }

  /** The loop that the block heads, if that can repeat. */
  loopAt(header: FlowNode): Loop | undefined {
    const { editor } = this;
    const inst = mergeOf(editor, header.block);
    const latch = latchOf(header);
    if (editor.opcode(inst) !== Op.LoopMerge || latch === undefined) return undefined;
    const [merge, continueTarget] = [1, 2].map((word) => this.target(header, editor.word(inst, word)));
    return { header, merge, continueTarget, latch };
  }

  /** The blocks from which the latch can be reached without passing `start`, and `start`. */
  between(start: FlowNode, latch: FlowNode): FlowNode[] {
    this.lastWalks ??= new Int32Array(this.list.length);
    const { lastWalks } = this;
    const walk = ++this.walks;
    const nodes = [latch];
    lastWalks[latch.index] = walk;
    for (let n = 0; n < nodes.length; n++) {
      if (nodes[n] === start) continue;
      for (const before of nodes[n].predecessors) {
        if (lastWalks[before.index] !== walk) nodes.push(before);
        lastWalks[before.index] = walk;
      }
    }
    this.visitsLeft -= nodes.length;
    if (this.visitsLeft >= 0) return nodes;
    throw this.editor.error(terminatorOf(start.block), "limit/nesting", "too many blocks lie within too many loops");
  }

  /** Refuses at once if `between` would do so for these loops. Finding their blocks costs far less than reading them. */
  checkVisits(loops: readonly Loop[]): void {
    const { visitsLeft } = this;
    if (loops.length * this.list.length <= visitsLeft) return;
    for (const { header, latch } of loops) this.between(header, latch);
    this.visitsLeft = visitsLeft;
  }

  /** The node of a block of this function. */
  find(label: Id): FlowNode | undefined {
    const node = this.list[places[label] ?? 0];
    if (node?.block.label === label) return node;
    this.byLabel ??= new Map(this.list.map((each) => [each.block.label, each]));
    return this.byLabel.get(label);
  }

  private target(from: FlowNode, label: Id): FlowNode {
    const node = this.find(label);
    if (node) return node;
    throw this.editor.error(terminatorOf(from.block), "invalid/control-flow", "a target is no block of this function");
  }
}

/** Most blocks have one or two, and a list that is pushed to takes room for seventeen. */
function addPredecessor(node: FlowNode, from: FlowNode): void {
  const before = node.predecessors;
  if (before.length === 0) node.predecessors = [from];
  else if (before[before.length - 1] === from) return;
  else if (before.length === 1) node.predecessors = [before[0], from];
  else (before as FlowNode[]).push(from);
}

/** The block that branches back to this one, if any does. */
export function latchOf({ predecessors, rank }: FlowNode): FlowNode | undefined {
  for (const node of predecessors) if (node.rank <= rank) return node;
  return undefined;
}
