/**
 * Dominators of any graph, by Lengauer and Tarjan's method with path compression.
 * The simpler iterative method is quadratic when many blocks of a long chain branch to one.
 */
import { Scratch } from "../base/scratch.ts";

const work = Array.from({ length: 10 }, () => new Scratch());

export class Dominators {
  /** By node: the immediate dominator; -1 for the root and for what it does not reach. */
  parents: Int32Array = new Int32Array(0);
  /** The nodes that the root reaches, in postorder. */
  postorder: Int32Array = this.parents;
  reached = 0;
  /** By node: the interval that its subtree takes in a preorder of the dominator tree. Its size is 0 if unreached. */
  firsts: Int32Array = this.parents;
  sizes: Int32Array = this.parents;
  private readonly own = Array.from({ length: 4 }, () => new Scratch());

  reaches(node: number): boolean {
    return this.sizes[node] !== 0;
  }

  /** For a `below` that the root reaches. */
  dominates(above: number, below: number): boolean {
    const offset = this.firsts[below] - this.firsts[above];
    return offset >= 0 && offset < this.sizes[above];
  }

  /** Node 0 is the root. The successors of `n` are `targets` from `starts[n]` up to `ends[n]`. */
  compute(count: number, starts: Int32Array, ends: Int32Array, targets: readonly number[]): void {
    this.parents = this.own[0].take(count, -1);
    this.postorder = this.own[1].take(count);
    this.firsts = this.own[2].take(count);
    this.sizes = this.own[3].take(count);
    // From here on, nodes go by their number in a depth-first search, from 1.
    const numbers = work[0].take(count);
    const nodes = work[1].take(count + 1);
    const searchParents = work[2].take(count + 1);
    const cursors = work[3].take(count + 1);
    const firstEdges = work[4].take(count + 1);
    const edges = work[5].take(2 * targets.length + 2);
    let edgeCount = 0;
    let last = 1;
    this.reached = 0;
    numbers[0] = 1;
    cursors[1] = starts[0];
    for (let current = 1; current !== 0; ) {
      if (cursors[current] === ends[nodes[current]]) {
        this.postorder[this.reached++] = nodes[current];
        current = searchParents[current];
        continue;
      }
      const target = targets[cursors[current]++];
      const isNew = numbers[target] === 0;
      if (isNew) numbers[target] = ++last;
      edgeCount += 2;
      edges[edgeCount] = current;
      edges[edgeCount + 1] = firstEdges[numbers[target]];
      firstEdges[numbers[target]] = edgeCount;
      if (!isNew) continue;
      nodes[last] = target;
      searchParents[last] = current;
      cursors[last] = starts[target];
      current = last;
    }
    const dominators = immediateDominators(last, searchParents, firstEdges, edges);
    const { parents, firsts, sizes } = this;
    for (let n = last; n > 1; n--) {
      parents[nodes[n]] = nodes[dominators[n]];
      sizes[parents[nodes[n]]] += ++sizes[nodes[n]];
    }
    sizes[0]++;
    cursors[1] = 1;
    for (let n = 2; n <= last; n++) {
      firsts[nodes[n]] = cursors[dominators[n]];
      cursors[dominators[n]] += sizes[nodes[n]];
      cursors[n] = firsts[nodes[n]] + 1;
    }
  }
}

const path: number[] = [];

/** The node of least semidominator between `node` and the root of its tree in the forest of linked nodes. */
function lowest(
  node: number,
  linkedFrom: number,
  ancestors: Int32Array,
  labels: Int32Array,
  semis: Int32Array,
): number {
  if (node < linkedFrom) return node;
  let depth = 0;
  for (let n = node; ancestors[n] >= linkedFrom; n = ancestors[n]) path[depth++] = n;
  while (depth > 0) {
    const n = path[--depth];
    if (semis[labels[ancestors[n]]] < semis[labels[n]]) labels[n] = labels[ancestors[n]];
    ancestors[n] = ancestors[ancestors[n]];
  }
  return labels[node];
}

/** Overwrites `ancestors`, which starts as the search tree. */
function immediateDominators(
  last: number,
  ancestors: Int32Array,
  firstEdges: Int32Array,
  edges: Int32Array,
): Int32Array {
  const semis = work[6].take(last + 1);
  const labels = work[7].take(last + 1);
  const buckets = work[8].take(last + 1);
  // While a node waits in a bucket, its entry is the next in that bucket.
  const dominators = work[9].take(last + 1);
  for (let n = 1; n <= last; n++) semis[n] = labels[n] = n;
  for (let n = last; n > 1; n--) {
    for (let edge = firstEdges[n]; edge !== 0; edge = edges[edge + 1]) {
      semis[n] = Math.min(semis[n], semis[lowest(edges[edge], n + 1, ancestors, labels, semis)]);
    }
    dominators[n] = buckets[semis[n]];
    buckets[semis[n]] = n;
    const parent = ancestors[n];
    for (let waiting = buckets[parent]; waiting !== 0; ) {
      const next = dominators[waiting];
      const low = lowest(waiting, n, ancestors, labels, semis);
      dominators[waiting] = semis[low] < semis[waiting] ? low : parent;
      waiting = next;
    }
    buckets[parent] = 0;
  }
  for (let n = 2; n <= last; n++) if (dominators[n] !== semis[n]) dominators[n] = dominators[dominators[n]];
  return dominators;
}
