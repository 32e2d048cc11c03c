import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { LaneOp, Type } from "../lane/ops.ts";
import type { Lowering } from "./context.ts";
import { countZeros, integerOp } from "./integers.ts";

export function laneId(b: LaneBuilder): Value {
  return b.pure(LaneOp.CountBelow, Type.Word, 0, 0, b.wideConstant(-1n));
}

export function ballot(b: LaneBuilder, condition: Value): Value {
  return b.effect(LaneOp.Ballot, Type.Pair, 0, condition);
}

export function readLane(b: LaneBuilder, word: Value, lane: Value): Value {
  return b.isConstant(word) ? word : b.withOperands(b.row(LaneOp.ReadLane, Type.Word), [word, lane]);
}

/** Runs `step` once for each active lane, lowest first, with all of them active. Returns the carried values. */
export function forEachLane(
  cx: Lowering,
  initial: readonly Value[],
  step: (carried: Value[], lane: Value) => Value[],
): Value[] {
  const { b } = cx;
  const active = ballot(b, b.bool(true));
  const result = cx.flow.repeat([b.extract(active, 0), b.extract(active, 1), ...initial], ([low, high, ...carried]) => {
    const waiting = b.pair(low, high);
    const next = step(carried, countZeros(b, LaneOp.TrailingZeros, waiting));
    const rest = integerOp(b, LaneOp.And, waiting, b.binary(LaneOp.IAdd, waiting, b.wideConstant(-1n)));
    return {
      done: b.binary(LaneOp.IEq, rest, b.wideConstant(0n)),
      next: [b.extract(rest, 0), b.extract(rest, 1), ...next],
    };
  });
  return result.slice(2);
}
