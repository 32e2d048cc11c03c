import type { Value } from "./code.ts";

/** The values of all slots at one point of the program. */
export type State = number;

/** The slots on which the states at a join differ. `values[n]` has slot n's value in each state. */
export interface Differences {
  slots: number[];
  values: Value[][];
}

/**
 * Scalar variables for SSA construction in one walk.
 *
 * Copying every slot at each branch would be quadratic once arrays are split and calls inlined. Instead the writes
 * form a tree, and a state is a node of it. Moving between states undoes and redoes the writes on the path between
 * them, so a join costs only what its arms changed.
 */
export class Variables {
  private readonly values: Value[] = [];
  private readonly lastWrite: number[] = [];
  /** The join that last saw each slot, or `RELEASED`. */
  private readonly seenBy: number[] = [];
  private joins = 0;

  private state: State = 0;
  /** No saved state reaches the nodes above this one, so a second write may reuse them. */
  private lastSaved: State = 0;
  private readonly nodes: number[] = [0, 0, 0, 0, 0];
  private readonly redo: State[] = [];

  get count(): number {
    return this.values.length;
  }

  /** Adds a slot that holds `initial` in every state so far. */
  add(initial: Value): number {
    this.lastWrite.push(0);
    this.seenBy.push(0);
    return this.values.push(initial) - 1;
  }

  /** Says that the slots will not be read again, so that joins need not merge them. */
  release(first: number, count: number): void {
    for (let slot = first; slot < first + count; slot++) this.seenBy[slot] = RELEASED;
  }

  /** Takes back a `release`. The slots must be written before they are read. */
  reclaim(first: number, count: number): void {
    this.seenBy.fill(0, first, first + count);
  }

  read(slot: number): Value {
    return this.values[slot];
  }

  write(slot: number, value: Value): void {
    const { nodes, values, state } = this;
    if (values[slot] === value) return;
    if (this.lastSaved === 0) {
      // No state has been saved, so the write need never be undone.
    } else if (this.lastWrite[slot] > this.lastSaved) {
      nodes[this.lastWrite[slot] + Node.After] = value;
    } else {
      this.state = this.lastWrite[slot] = nodes.length;
      nodes.push(state, nodes[state + Node.Depth] + 1, slot, values[slot], value);
    }
    values[slot] = value;
  }

  save(): State {
    this.lastSaved = this.nodes.length - 1;
    return this.state;
  }

  /** Makes `target` the current state, and returns the last state that it shares with the one before. */
  restore(target: State, touched?: number[]): State {
    const { nodes, values } = this;
    let from = this.save();
    if (from === target) return from;
    const { redo } = this;
    for (let to = target; from !== to; ) {
      let node: State;
      if (nodes[from + Node.Depth] > nodes[to + Node.Depth]) {
        node = from;
        values[nodes[node + Node.Slot]] = nodes[node + Node.Before];
        from = nodes[node + Node.Parent];
      } else {
        node = to;
        redo.push(node);
        to = nodes[node + Node.Parent];
      }
      const slot = nodes[node + Node.Slot];
      if (touched !== undefined && this.seenBy[slot] < this.joins) {
        this.seenBy[slot] = this.joins;
        touched.push(slot);
      }
    }
    for (let node = redo.pop(); node !== undefined; node = redo.pop())
      values[nodes[node + Node.Slot]] = nodes[node + Node.After];
    this.state = target;
    return from;
  }

  /** Moves to the last state that all of `states` share. The caller then writes each differing slot. */
  join(states: readonly State[], spend?: (steps: number) => void): Differences {
    const slots: number[] = [];
    const last = states.length - 1;
    this.joins++;
    let common = states[last];
    this.restore(common);
    for (let i = last - 1; i >= 0; i--) {
      const shared = this.restore(states[i], slots);
      if (shared < common) common = shared;
    }
    spend?.(slots.length * states.length);
    const values = slots.map((): Value[] => new Array(states.length));
    for (let i = 0; i <= last && slots.length > 0; i++) {
      this.restore(states[i]);
      for (let n = 0; n < slots.length; n++) values[n][i] = this.values[slots[n]];
    }
    this.restore(common);
    return { slots, values };
  }
}

enum Node {
  Parent,
  Depth,
  Slot,
  Before,
  After,
}
const RELEASED = 0x3fffffff;
