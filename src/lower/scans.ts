// Subgroup reductions and scans.

import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { LaneOp, ScanKind, Type } from "../lane/ops.ts";
import { GroupOperation, Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering } from "./context.ts";
import { integerOp } from "./integers.ts";
import { ballot, forEachLane, laneId, readLane } from "./lanes.ts";
import {
  bitsOf,
  boolToWord,
  defineBits,
  defineFloats,
  floatsOf,
  numberResult,
  signedOf,
  split,
  wordToBool,
} from "./numbers.ts";

/** In the order of the opcodes, from OpGroupNonUniformIAdd to OpGroupNonUniformLogicalXor. */
const OPERATIONS = [
  LaneOp.IAdd,
  LaneOp.FAdd,
  LaneOp.IMul,
  LaneOp.FMul,
  LaneOp.SMin,
  LaneOp.UMin,
  LaneOp.FMin,
  LaneOp.SMax,
  LaneOp.UMax,
  LaneOp.FMax,
  LaneOp.And,
  LaneOp.Or,
  LaneOp.Xor,
  LaneOp.And,
  LaneOp.Or,
  LaneOp.Xor,
];

/** A cluster takes a swizzle for each of its other lanes. */
const MAX_SWIZZLED_CLUSTER = 8;

export function lowerScan(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  const op = OPERATIONS[opcode - Op.GroupNonUniformIAdd];
  const isFloat = op >= LaneOp.FAdd;
  const type = numberResult(cx, opcode >= Op.GroupNonUniformLogicalAnd ? Kind.Bool : isFloat ? Kind.Float : Kind.Int);
  const operation: GroupOperation = cx.word(4);
  if (operation > GroupOperation.ClusteredReduce) cx.lacksHardware("partitioned subgroup operations");
  const cluster = operation === GroupOperation.ClusteredReduce ? cx.constantAt(6) : b.can.subgroupSize;
  if (cluster === 0 || (cluster & (cluster - 1)) !== 0) cx.invalid("the cluster size must be a power of two");
  const operand = cx.shaped(cx.word(5), type);
  const run = (value: Value): Value =>
    scan(cx, op, operation, Math.min(cluster, b.can.subgroupSize), value, identity(b, op, type.width, value));

  if (isFloat) defineFloats(cx, floatsOf(cx, operand).map(run));
  else if (type.width === 1) cx.define(operand.parts.map((part) => wordToBool(b, run(boolToWord(b, part)))));
  else defineBits(cx, (op === LaneOp.SMin || op === LaneOp.SMax ? signedOf(b, operand) : bitsOf(b, operand)).map(run));
}

function identity(b: LaneBuilder, op: LaneOp, width: number, like: Value): Value {
  if (op === LaneOp.FMin || op === LaneOp.FMax) return b.float(op === LaneOp.FMin ? Infinity : -Infinity, like);
  if (op >= LaneOp.FAdd) return b.float(op === LaneOp.FMul ? 1 : 0, like);
  const top = 1n << BigInt(width - 1);
  let bits = 0n;
  if (op === LaneOp.IMul) bits = 1n;
  else if (op === LaneOp.SMin || op === LaneOp.SMax) bits = op === LaneOp.SMin ? top - 1n : -top;
  else if (op === LaneOp.UMin || op === LaneOp.And) bits = 2n * top - 1n;
  const wide = b.wideConstant(bits);
  return width === 64 ? wide : b.extract(wide, 0);
}

/** Joins ever larger halves. Each active lane of a half holds its total, so whichever of them is active will do. */
function reduceBySwizzles(b: LaneBuilder, op: LaneOp, cluster: number, value: Value, start: Value): Value {
  const own = laneId(b);
  const mask = ballot(b, b.bool(true));
  const active = b.select(b.withConstant(LaneOp.ULt, own, 32), b.extract(mask, 0), b.extract(mask, 1));
  let total = value;
  for (let half = 1; half < cluster; half *= 2) {
    let other = start;
    for (let distance = half; distance < 2 * half; distance++) {
      const lane = b.withConstant(LaneOp.And, b.withConstant(LaneOp.Xor, own, distance), 31);
      const isActive = wordToBool(b, b.withConstant(LaneOp.And, b.binary(LaneOp.UShr, active, lane), 1));
      other = b.select(isActive, b.effect(LaneOp.XorSwizzle, Type.Word, distance, total), other);
    }
    total = b.binary(op, total, other);
  }
  return total;
}

function scan(cx: Lowering, op: LaneOp, operation: GroupOperation, cluster: number, value: Value, start: Value): Value {
  const { b } = cx;
  if (b.can.scans && !b.isWide(value)) {
    const size = b.can.clusters ? cluster : b.can.subgroupSize;
    const kind = operation === GroupOperation.ClusteredReduce ? ScanKind.Reduce : operation;
    const whole = (word: Value): Value =>
      b.withOperands(b.row(LaneOp.Scan, Type.Word, op, kind | (size << ScanKind.ClusterShift)), [word, start]);
    if (size === cluster) return whole(value);
    if (cluster <= MAX_SWIZZLED_CLUSTER) return reduceBySwizzles(b, op, cluster, value, start);
    // Each round, the first cluster that is left takes its total and leaves.
    const own = laneId(b);
    return cx.flow.repeat([start], () => {
      const done = b.withConstant(
        LaneOp.ULt,
        b.binary(LaneOp.Xor, own, b.effect(LaneOp.ReadFirst, Type.Word, 0, own)),
        cluster,
      );
      return { done, next: [whole(b.select(done, value, start))] };
    })[0];
  }
  const own = laneId(b);
  const includes = (lane: Value): Value => {
    if (operation === GroupOperation.ExclusiveScan) return b.binary(LaneOp.ULt, lane, own);
    if (operation === GroupOperation.InclusiveScan) return b.not(b.binary(LaneOp.ULt, own, lane));
    return cluster === b.can.subgroupSize
      ? b.bool(true)
      : b.withConstant(LaneOp.ULt, b.binary(LaneOp.Xor, lane, own), cluster);
  };
  const words = forEachLane(cx, split(b, start), (carried, lane) => {
    const total = b.vec(carried);
    const next = b.vec(split(b, value).map((word) => readLane(b, word, lane)));
    return split(
      b,
      b.select(includes(lane), op >= LaneOp.FAdd ? b.binary(op, total, next) : integerOp(b, op, total, next), total),
    );
  });
  return b.vec(words);
}
