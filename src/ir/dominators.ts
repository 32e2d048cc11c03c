/**
 * A dominator tree that grows while code is built in order. Block 0 is the root.
 * It keeps the path from the root to the current block, so that a dominance test is two reads.
 */
export class DominatorTree {
  current = 0;
  private currentDepth = 0;
  private readonly parents: number[] = [0];
  private readonly depths: number[] = [0];
  private readonly path: number[] = [0];

  private readonly retired: boolean[] = [false];

  /** Starts a block whose immediate dominator is `parent`. */
  enterChildOf(parent: number): void {
    this.depths.push(this.depths[parent] + 1);
    this.retired.push(false);
    this.enter(this.parents.push(parent) - 1);
  }

  enter(block: number): void {
    for (let above = block; !this.dominatesCurrent(above); above = this.parents[above]) {
      this.path[this.depths[above]] = above;
    }
    this.current = block;
    this.currentDepth = this.depths[block];
  }

  dominatesCurrent(block: number): boolean {
    const depth = this.depths[block];
    return depth <= this.currentDepth && this.path[depth] === block;
  }

  /** Whether a new value may be replaced by an equal one from `block`. */
  offersValues(block: number): boolean {
    return this.dominatesCurrent(block) && !this.retired[block];
  }

  /** Stops the blocks from `first` on from offering their values. */
  retireFrom(first: number): void {
    this.retired.fill(true, first);
  }

  /** The deepest block that dominates all of `blocks`. Pairing neighbours keeps a long chain of exits linear. */
  commonDominator(blocks: readonly number[]): number {
    const { parents, depths } = this;
    let common = blocks[0];
    for (let i = 1; i < blocks.length; i++) {
      let a = blocks[i - 1];
      let b = blocks[i];
      while (a !== b) {
        if (depths[a] > depths[b]) a = parents[a];
        else b = parents[b];
      }
      if (depths[a] < depths[common]) common = a;
    }
    return common;
  }
}
