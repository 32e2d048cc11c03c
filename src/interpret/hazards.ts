// Watches a run for what would let a sound engine give another result.
import { LANES } from "../job/engine.ts";
import { Barrier, imageNeedsQuad, LaneOp, Type } from "../lane/ops.ts";
import { halfBits, toDouble, toHalf } from "../semantics/bits.ts";
import { readWide } from "./arithmetic.ts";
import type { Step } from "./program.ts";
import { RaceFinder, type Turn } from "./races.ts";
import type { Subgroup, Watcher } from "./subgroup.ts";

/** Each ends a sentence that starts with "the module". */
export enum Hazard {
  Race = "has a race, or an atomic whose order can show",
  UnwrittenShared = "reads shared memory that nothing wrote",
  DivergentBarrier = "has a barrier that only some of a workgroup reach",
  DivergentDerivative = "takes a derivative that only some of a quad reach",
  Rounding = "rounds a float, or makes one that is not finite",
  FloatOverflow = "converts a float to an integer that cannot hold it",
  OutOfBounds = "goes out of bounds",
  UndefinedValue = "uses an undefined value",
  SubgroupSize = "depends on the size of a subgroup",
  Unchecked = "cannot be checked on the interpreter",
}

export class HazardWatcher implements Watcher {
  readonly found = new Set<Hazard>();
  private readonly races = new RaceFinder();
  private readonly turns = new Map<Subgroup, Turn & { barriers: number }>();
  private team = 0;
  private invocations = 0;
  /** The workgroup's barriers in order, each with how many invocations have reached it. */
  private barriers: { step: Step; arrivals: number }[] = [];

  start(group: Subgroup): void {
    if (group.index === 0) this.endTeam();
    this.invocations += group.active.count;
    this.turns.set(group, { team: this.team, barriers: 0, sharedEpoch: 0, deviceEpoch: 0 });
  }

  /** To be called after the run too. */
  endTeam(): void {
    if (this.barriers.some(({ arrivals }) => arrivals !== this.invocations)) this.found.add(Hazard.DivergentBarrier);
    this.team++;
    this.invocations = 0;
    this.barriers = [];
    this.races.forgetShared();
  }

  see(group: Subgroup, step: Step): void {
    const { op } = step;
    const turn = this.turns.get(group);
    if (op >= LaneOp.FAdd && op <= LaneOp.FloatToHalf) this.checkFloats(group, step);
    else if (op === LaneOp.QuadSwizzle || (op === LaneOp.Image && imageNeedsQuad(step.flags))) {
      if (group.program.shader.stage === "fragment" && !hasWholeQuads(group))
        this.found.add(Hazard.DivergentDerivative);
    } else if (turn && op >= LaneOp.Load && op <= LaneOp.Atomic) {
      const { isRace, isUnwritten } = this.races.access(group, step, turn);
      if (isRace) this.found.add(Hazard.Race);
      if (isUnwritten) this.found.add(Hazard.UnwrittenShared);
    } else if (turn && op === LaneOp.Barrier && step.immediate & Barrier.Execution) {
      this.barriers[turn.barriers] ??= { step, arrivals: 0 };
      const barrier = this.barriers[turn.barriers++];
      if (barrier.step === step) barrier.arrivals += group.active.count;
      turn.sharedEpoch++;
      if (step.immediate & Barrier.Device) turn.deviceEpoch++;
    }
  }

  private checkFloats({ active, words, floats }: Subgroup, step: Step): void {
    const { op, operands, operandWords } = step;
    const isToInteger = op === LaneOp.FToS || op === LaneOp.FToU;
    if (this.found.has(isToInteger ? Hazard.FloatOverflow : Hazard.Rounding)) return;
    const operand = (n: number, lane: number): number =>
      operandWords[n] === Type.Pair
        ? toDouble(readWide(words, operands[n] + lane, Type.Pair))
        : floats[operands[n] + lane];
    for (const lane of active.lanes.subarray(0, active.count)) {
      const a = operand(0, lane);
      if (isToInteger) {
        const least = op === LaneOp.FToS ? -(2 ** 31) : 0;
        if (!(a > least - 1 && a < least + 2 ** 32)) this.found.add(Hazard.FloatOverflow);
        continue;
      }
      const exact = exactResult(op, a, operand(1, lane), operand(2, lane), words[operands[0] + lane]);
      const kept = op === LaneOp.FloatToHalf ? toHalf(halfBits(exact)) : Math.fround(exact);
      // A double's own rounding would not show here, so it must fit in a float.
      if (kept !== exact || !Number.isFinite(exact)) this.found.add(Hazard.Rounding);
    }
  }
}

/** Before rounding. It is zero for an operation that never rounds, and NaN for one that is only approximate. */
function exactResult(op: LaneOp, a: number, b: number, c: number, integer: number): number {
  switch (op) {
    case LaneOp.FAdd:
      return a + b;
    case LaneOp.FMul:
      return a * b;
    case LaneOp.FFma:
      return a * b + c;
    case LaneOp.SToF:
      return integer;
    case LaneOp.UToF:
      return integer >>> 0;
    case LaneOp.FConvert:
    case LaneOp.FloatToHalf:
      return a;
    default: {
      const isElementary = (op >= LaneOp.FRcp && op <= LaneOp.FRsq) || (op >= LaneOp.FExp2 && op <= LaneOp.FCosTurns);
      return isElementary || op === LaneOp.FDiv ? Number.NaN : 0;
    }
  }
}

function hasWholeQuads({ active }: Subgroup): boolean {
  const counts = new Uint8Array(LANES / 4);
  for (let i = 0; i < active.count; i++) counts[active.lanes[i] >> 2]++;
  return counts.every((count) => count % 4 === 0);
}
