// Control flow by word offset in the user's module, which is how proofs about indices name places.
import type { Editor, Inst } from "../../spirv/edit/editor.ts";
import { FlowGraph, type FlowNode } from "../../spirv/edit/flow.ts";
import type { Func } from "../../spirv/edit/functions.ts";

/** Of a function that has not been rewritten. It allows for every loop being cut short. */
export class Flow {
  private readonly graph: FlowGraph;
  private readonly nodes: FlowNode[];
  private readonly starts: Inst[];

  constructor(editor: Editor, fn: Func) {
    this.graph = new FlowGraph(editor, fn, { headersExit: true });
    this.nodes = this.graph.list;
    this.starts = this.nodes.map(startOf);
  }

  nodeAt(at: Inst): FlowNode {
    return this.nodes[lastAtOrBefore(this.starts, at)];
  }

  /** Whether every path to the instruction at `second` runs the one at `first` before it. */
  dominates(first: Inst, second: Inst): boolean {
    const above = this.nodeAt(first);
    const node = this.nodeAt(second);
    return node === above ? first < second : this.graph.dominates(above, node);
  }
}

export function startOf({ block }: FlowNode): Inst {
  return block.code[0];
}

export function endOf({ block }: FlowNode): Inst {
  return block.code[block.code.length - 1];
}

/** The place of the last of the sorted offsets that is not past `at`, or else 0. */
export function lastAtOrBefore(starts: readonly number[], at: number): number {
  let low = 0;
  let high = starts.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (starts[middle] <= at) low = middle;
    else high = middle;
  }
  return low;
}
