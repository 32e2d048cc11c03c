import { Op } from "../enums.generated.ts";
import type { Editor, Id } from "./editor.ts";
import { type Block, type Func, mergeOf, successorsOf, terminatorOf } from "./functions.ts";

export interface FlowNode {
  readonly block: Block;
  readonly successors: FlowNode[];
  /** Only those that can run. */
  readonly predecessors: FlowNode[];
  /** Its place in postorder, or -1 if it can never run. */
  rank: number;
  dominator: FlowNode | undefined;
}

export interface Loop {
  readonly header: FlowNode;
  readonly merge: FlowNode;
  readonly continueTarget: FlowNode;
  /** The block that branches back to the header. */
  readonly latch: FlowNode;
}

/** A function's branches and dominators, as they are when it is made. */
export class FlowGraph {
  readonly nodes = new Map<Id, FlowNode>();

  constructor(
    private readonly editor: Editor,
    fn: Func,
  ) {
    for (const block of fn.blocks) {
      this.nodes.set(block.label, { block, successors: [], predecessors: [], rank: -1, dominator: undefined });
    }
    const entry = this.nodes.get(fn.blocks[0].label) as FlowNode;
    const order = this.postorder(entry).reverse();
    for (const node of order) for (const next of node.successors) next.predecessors.push(node);
    // Structured control flow is reducible, so one pass that ignores back edges is exact.
    for (const node of order) {
      for (const before of node.predecessors) {
        if (before.rank > node.rank) node.dominator = node.dominator ? meet(node.dominator, before) : before;
      }
    }
  }

  dominates(above: FlowNode, node: FlowNode): boolean {
    let next: FlowNode | undefined = node;
    while (next && next.rank < above.rank) next = next.dominator;
    return next === above;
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
    return nodes;
  }

  private node(from: FlowNode, label: Id): FlowNode {
    const node = this.nodes.get(label);
    if (node) return node;
    throw this.editor.error(terminatorOf(from.block), "invalid/control-flow", "a target is no block of this function");
  }

  private postorder(entry: FlowNode): FlowNode[] {
    const order: FlowNode[] = [];
    const seen = new Set([entry]);
    const stack = [{ node: entry, labels: successorsOf(this.editor, entry.block) }];
    while (stack.length > 0) {
      const { node, labels } = stack[stack.length - 1];
      const label = labels.pop();
      if (label === undefined) {
        node.rank = order.push(node) - 1;
        stack.pop();
        continue;
      }
      const next = this.node(node, label);
      if (!node.successors.includes(next)) node.successors.push(next);
      if (!seen.has(next)) stack.push({ node: next, labels: successorsOf(this.editor, next.block) });
      seen.add(next);
    }
    return order;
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
