import { Op } from "../enums.generated.ts";
import type { Editor, Id } from "./editor.ts";
import { type Block, type Func, mergeOf, successorsOf, terminatorOf } from "./functions.ts";

export interface FlowNode {
  readonly block: Block;
  /** One may occur twice. */
  successors: FlowNode[];
  /** Only those that can run. */
  readonly predecessors: FlowNode[];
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

/** A function's branches and dominators, as they are when it is made. */
export class FlowGraph {
  readonly nodes = new Map<Id, FlowNode>();
  readonly unreachable: FlowNode[] = [];
  private visitsLeft = MAX_LOOP_VISITS;

  /** With `headersExit`, each loop's header also branches to its merge block. */
  constructor(
    private readonly editor: Editor,
    fn: Func,
    { headersExit = false } = {},
  ) {
    for (const block of fn.blocks) {
      this.nodes.set(block.label, {
        block,
        successors: [],
        predecessors: [],
        rank: -1,
        dominator: undefined,
        place: -1,
        size: 1,
      });
    }
    const entry = this.nodes.get(fn.blocks[0].label) as FlowNode;
    const order = this.postorder(entry, headersExit).reverse();
    for (const node of order) {
      for (const next of node.successors) if (next.predecessors.at(-1) !== node) next.predecessors.push(node);
    }
    // Structured control flow is reducible, so one pass that ignores back edges is exact.
    for (const node of order) {
      for (let i = node.predecessors.length - 1; i >= 0; i--) {
        const before = node.predecessors[i];
        if (before.rank > node.rank) node.dominator = node.dominator ? meet(node.dominator, before) : before;
      }
    }
    numberTree(order);
    if (order.length < this.nodes.size)
      for (const node of this.nodes.values()) if (node.rank < 0) this.unreachable.push(node);
  }

  dominates(above: FlowNode, node: FlowNode): boolean {
    return node.place >= above.place && node.place < above.place + above.size && node.rank >= 0;
  }

  /** The loop that the block heads, if that can repeat. */
  loopAt(header: FlowNode): Loop | undefined {
    const { editor } = this;
    const inst = mergeOf(editor, header.block);
    const latch = header.predecessors.find((node) => node.rank <= header.rank);
    if (editor.opcode(inst) !== Op.LoopMerge || latch === undefined) return undefined;
    const [merge, continueTarget] = [1, 2].map((word) => this.node(header, editor.word(inst, word)));
    return { header, merge, continueTarget, latch };
  }

  /** The blocks from which the latch can be reached without passing `start`, and `start`. */
  between(start: FlowNode, latch: FlowNode): Set<FlowNode> {
    const nodes = new Set([latch]);
    for (const node of nodes) if (node !== start) for (const before of node.predecessors) nodes.add(before);
    this.visitsLeft -= nodes.size;
    if (this.visitsLeft >= 0) return nodes;
    throw this.editor.error(terminatorOf(start.block), "limit/nesting", "too many blocks lie within too many loops");
  }

  private node(from: FlowNode, label: Id): FlowNode {
    const node = this.nodes.get(label);
    if (node) return node;
    throw this.editor.error(terminatorOf(from.block), "invalid/control-flow", "a target is no block of this function");
  }

  private postorder(entry: FlowNode, headersExit: boolean): FlowNode[] {
    const order: FlowNode[] = [];
    const stack: FlowNode[] = [];
    const visited: number[] = [];
    const enter = (node: FlowNode): void => {
      node.place = 0;
      node.successors = successorsOf(this.editor, node.block).map((label) => this.node(node, label));
      const merge = headersExit ? mergeOf(this.editor, node.block) : 0;
      if (this.editor.opcode(merge) === Op.LoopMerge) node.successors.push(this.node(node, this.editor.word(merge, 1)));
      stack.push(node);
      visited.push(0);
    };
    enter(entry);
    while (stack.length > 0) {
      const node = stack[stack.length - 1];
      const step = visited[visited.length - 1]++;
      if (step === node.successors.length) {
        node.rank = order.push(node) - 1;
        stack.pop();
        visited.pop();
      } else if (node.successors[step].place < 0) enter(node.successors[step]);
    }
    return order;
  }
}

/** In reverse postorder a block comes after its dominator. */
function numberTree(order: readonly FlowNode[]): void {
  for (let i = order.length - 1; i > 0; i--) (order[i].dominator as FlowNode).size += order[i].size;
  const nextFree: number[] = new Array(order.length).fill(0);
  for (const node of order) {
    if (node.dominator) {
      node.place = nextFree[node.dominator.rank];
      nextFree[node.dominator.rank] += node.size;
    }
    nextFree[node.rank] = node.place + 1;
  }
}

function meet(first: FlowNode, second: FlowNode): FlowNode {
  let [a, b] = [first, second];
  while (a !== b) {
    if (a.rank < b.rank) a = a.dominator as FlowNode;
    else b = b.dominator as FlowNode;
  }
  return a;
}
