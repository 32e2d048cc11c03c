/**
 * A function's graph, made reducible, and its loops. No block is copied: a cycle with several entries gets a new
 * header, the dispatcher, which goes on to the entry that a selector names.
 */
import { type LlvmFunction, Opcode } from "../bitcode/module.ts";

/** Bounds both the nesting of the result and the times that a block is searched. */
const MAX_LOOP_DEPTH = 200;

export interface Edge {
  from: Node;
  /** The node that the source branches to. */
  target: Node;
  /** That node, or a dispatcher on the way to it. */
  to: Node;
}

export interface Loop {
  header: Node;
  outer: Loop | undefined;
  depth: number;
}

export const DISPATCHER = -1;

export class Node {
  /** One for each target. */
  readonly edges: Edge[] = [];
  incoming: Edge[] = [];
  /** The innermost that holds it. */
  loop: Loop | undefined = undefined;
  // For the search for cycles.
  search = 0;
  index = 0;
  lowest = 0;
  nextEdge = 0;
  isOpen = false;

  /** The block's number; one past the last for the exit, which every `ret` goes to; or DISPATCHER. */
  constructor(readonly block: number) {}
}

function connect(from: Node, to: Node): void {
  const edge = { from, target: to, to };
  from.edges.push(edge);
  to.incoming.push(edge);
}

/** The nodes that can be reached, each after all that lead to it by forward edges. Undefined if loops nest too deep. */
export function reducibleGraph(fn: LlvmFunction): Node[] | undefined {
  const entry = reachableGraph(fn);
  const pending: (Loop | undefined)[] = [undefined];
  for (let search = 1; pending.length > 0; search++) {
    const outer = pending.pop();
    const depth = (outer?.depth ?? 0) + 1;
    for (const cycle of cyclesFrom(outer?.header ?? entry, outer, search)) {
      if (depth > MAX_LOOP_DEPTH) return undefined;
      const loop = { header: cycle[0], outer, depth };
      for (const node of cycle) node.loop = loop;
      giveOneEntry(loop, cycle);
      pending.push(loop);
    }
  }
  return reversePostorder(entry);
}

function reachableGraph({ blocks }: LlvmFunction): Node {
  const entry = new Node(0);
  const nodes = new Map([[0, entry]]);
  for (const node of nodes.values()) {
    const last = blocks[node.block]?.at(-1);
    for (const block of last?.opcode === Opcode.Ret ? [blocks.length] : new Set(last?.indices)) {
      const successor = nodes.get(block) ?? new Node(block);
      nodes.set(block, successor);
      connect(node, successor);
    }
  }
  return entry;
}

/** Tarjan's strongly connected components, within a loop and without its back edges. Each starts with an entry. */
function cyclesFrom(start: Node, within: Loop | undefined, search: number): Node[][] {
  const cycles: Node[][] = [];
  const open: Node[] = [];
  const path: Node[] = [];
  const visit = (node: Node): void => {
    node.search = search;
    node.index = node.lowest = open.push(node) - 1;
    node.nextEdge = 0;
    node.isOpen = true;
    path.push(node);
  };
  visit(start);
  while (path.length > 0) {
    const node = path[path.length - 1];
    if (node.nextEdge < node.edges.length) {
      const { to } = node.edges[node.nextEdge++];
      if (to === start || to.loop !== within) continue;
      if (to.search !== search) visit(to);
      else if (to.isOpen) node.lowest = Math.min(node.lowest, to.index);
      continue;
    }
    path.pop();
    if (node.lowest < node.index) {
      const parent = path[path.length - 1];
      parent.lowest = Math.min(parent.lowest, node.lowest);
      continue;
    }
    const component = open.splice(node.index);
    for (const member of component) member.isOpen = false;
    if (component.length > 1 || (node !== start && node.edges.some(({ to }) => to === node))) cycles.push(component);
  }
  return cycles;
}

/** Edges within the cycle to its other entries stay as they are, so that lanes still meet there in the same trip. */
function giveOneEntry(loop: Loop, cycle: readonly Node[]): void {
  const comesFromOutside = ({ from }: Edge): boolean => from.loop !== loop;
  const entries = cycle.filter((node) => node.incoming.some(comesFromOutside));
  if (entries.length === 1) return;
  const dispatcher = new Node(DISPATCHER);
  dispatcher.loop = loop;
  for (const entry of entries) {
    for (const edge of entry.incoming) {
      if (entry !== loop.header && !comesFromOutside(edge)) continue;
      edge.to = dispatcher;
      dispatcher.incoming.push(edge);
    }
    entry.incoming = entry.incoming.filter(({ to }) => to === entry);
    connect(dispatcher, entry);
  }
  loop.header = dispatcher;
}

function reversePostorder(entry: Node): Node[] {
  const order: Node[] = [];
  const path = [entry];
  entry.nextEdge = entry.edges.length;
  entry.search = -1;
  while (path.length > 0) {
    const node = path[path.length - 1];
    if (node.nextEdge === 0) {
      order.push(node);
      path.pop();
      continue;
    }
    const { to } = node.edges[--node.nextEdge];
    if (to.search === -1) continue;
    to.search = -1;
    to.nextEdge = to.edges.length;
    path.push(to);
  }
  return order.reverse();
}
