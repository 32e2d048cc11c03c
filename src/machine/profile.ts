// Counts and estimated cycles of machine code, for any target. They compare two codes for one shader, and say nothing
// of real time: every instruction runs, on both sides of every branch, and a loop has a fixed number of trips.

const LOOP_TRIPS = 8;
const DEEPEST_LOOP = 3;

export interface CycleEstimate {
  /** From the first instruction to the last, with every stall. */
  cycles: number;
  /** The part that is spent issuing, which other waves cannot hide. */
  issueCycles: number;
}

export interface Profiled<Class extends string = string> extends CycleEstimate {
  /** In bytes from the start of the code. */
  offset: number;
  class: Class;
  /** The offset that a branch leads to. */
  target: number | undefined;
}

/** Multiplies the cycles within loops. A loop runs from the target of a backward branch to the last such branch. */
export function weighLoops<Class extends string>(profile: Profiled<Class>[]): Profiled<Class>[] {
  const lastOfLoop = new Map<number, number>();
  for (const [index, { offset, target }] of profile.entries())
    if (target !== undefined && target <= offset) lastOfLoop.set(target, index);
  if (lastOfLoop.size === 0) return profile;
  const loopsEnding = new Int32Array(profile.length);
  let depth = 0;
  for (const [index, inst] of profile.entries()) {
    const last = lastOfLoop.get(inst.offset);
    if (last !== undefined) {
      depth++;
      loopsEnding[last]++;
    }
    const weight = LOOP_TRIPS ** Math.min(depth, DEEPEST_LOOP);
    inst.cycles *= weight;
    inst.issueCycles *= weight;
    depth -= loopsEnding[index];
  }
  return profile;
}

export function totalCycles(profile: readonly Profiled[]): CycleEstimate {
  const total = { cycles: 0, issueCycles: 0 };
  for (const { cycles, issueCycles } of profile) {
    total.cycles += cycles;
    total.issueCycles += issueCycles;
  }
  return total;
}

export function countClasses<Class extends string>(
  classes: readonly Class[],
  profile: readonly Profiled<Class>[],
): Record<Class, number> {
  const counts = Object.fromEntries(classes.map((name) => [name, 0])) as Record<Class, number>;
  for (const inst of profile) counts[inst.class]++;
  return counts;
}
