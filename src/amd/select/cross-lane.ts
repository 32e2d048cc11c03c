import { InternalError } from "../../base/errors.ts";
import type { Value } from "../../ir/code.ts";
import { LaneOp, ScanKind } from "../../lane/ops.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { isLiteral, Reserved } from "../machine.ts";
import { activeLanesWhere } from "./conditions.ts";
import type { Selection } from "./selection.ts";

/** In the offset of `ds_swizzle_b32`. */
const QUAD_MODE = 0x8000;
/** A swizzle stays within each half of the wave. */
const HALF = 32;

const COMBINERS = new Map<LaneOp, M>([
  [LaneOp.IMul, M.v_mul_lo_u32],
  [LaneOp.SMin, M.v_min_i32],
  [LaneOp.SMax, M.v_max_i32],
  [LaneOp.UMin, M.v_min_u32],
  [LaneOp.UMax, M.v_max_u32],
  [LaneOp.And, M.v_and_b32],
  [LaneOp.Or, M.v_or_b32],
  [LaneOp.Xor, M.v_xor_b32],
  [LaneOp.FAdd, M.v_add_f32],
  [LaneOp.FMul, M.v_mul_f32],
  [LaneOp.FMin, M.v_min_f32],
  [LaneOp.FMax, M.v_max_f32],
]);

/** For each step of a scan, the lanes of a half whose number has that step's bit set. */
const UPPER_LANES = [0xaaaaaaaa, 0xcccccccc, 0xf0f0f0f0, 0xff00ff00, 0xffff0000];

/** Lane n reads lane ((n & keep) | set) ^ flip of its half. */
function swizzlePattern(keep: number, set: number, flip: number): number {
  return (keep & 31) | (set << 5) | (flip << 10);
}

export function selectCrossLane(s: Selection, inst: Value, op: LaneOp): Operand {
  const { code } = s;
  switch (op) {
    case LaneOp.Ballot:
      return activeLanesWhere(s, code.operand(inst, 0), true);
    case LaneOp.ReadFirst:
    case LaneOp.ReadLane: {
      const value = s.source(inst, 0);
      if (!s.isVector(value)) return value;
      // Never shared with an earlier read, for which other lanes may have been active.
      let lane = op === LaneOp.ReadLane ? s.source(inst, 1) : ABSENT;
      if (s.isVector(lane)) lane = s.vector(M.v_readfirstlane_b32, lane);
      else if (isLiteral(lane)) lane = s.toScalar(lane);
      const dst = s.newScalar();
      s.emit(lane === ABSENT ? M.v_readfirstlane_b32 : M.v_readlane_b32, dst, value, lane);
      return dst;
    }
    case LaneOp.CountBelow: {
      const [low, high] = s.words(code.operand(inst, 0));
      return s.vector(M.v_mbcnt_hi_u32_b32, high, s.vector(M.v_mbcnt_lo_u32_b32, low, Reg.Zero));
    }
    case LaneOp.QuadSwizzle:
    case LaneOp.XorSwizzle: {
      const value = s.vgpr(code.operand(inst, 0));
      const given = code.immediate(inst);
      const dst = s.newVector();
      s.emit(M.ds_swizzle_b32, dst, value).imm =
        op === LaneOp.QuadSwizzle ? QUAD_MODE | given : swizzlePattern(-1, 0, given);
      return dst;
    }
    case LaneOp.Scan:
      return selectScan(s, inst);
    case LaneOp.IsHelper:
      return s.entry.realLanes === ABSENT ? Reg.Zero : s.scalar(M.s_not_b64, s.entry.realLanes);
    default:
      throw new InternalError(`no GFX6 instruction for Lane operation ${op}`);
  }
}

/**
 * Runs with all 64 lanes on, the inactive ones holding the identity. That would overwrite what those lanes keep in
 * ordinary VGPRs, so it works in three that allocation never hands out.
 */
function selectScan(s: Selection, inst: Value): Operand {
  const { code } = s;
  const kind = code.flags(inst) & ScanKind.Mask;
  const cluster = code.flags(inst) >> ScanKind.ClusterShift;
  const mnemonic = code.immediate(inst) === LaneOp.IAdd ? s.add : (COMBINERS.get(code.immediate(inst)) as M);
  const [total, moved, before] = [0, 1, 2].map((n) => Reserved.FirstWaveVgpr + n);
  const identity = s.source(inst, 1);
  const combine = (into: Operand, other: Operand): void => {
    s.emit(mnemonic, into, other, into).sdst = mnemonic === M.v_add_i32 ? Reg.Vcc : Reg.None;
  };
  const readLane = (lane: number): Operand => {
    const dst = s.newScalar();
    s.emit(M.v_readlane_b32, dst, total, Reg.Zero + lane);
    return dst;
  };
  const accumulate = (other: Operand, lowLanes: Operand, highLanes: Operand): void => {
    s.emit(M.s_mov_b32, Reg.Exec, lowLanes);
    s.emit(M.s_mov_b32, Reg.ExecHigh, highLanes);
    combine(total, other);
    if (kind === ScanKind.Exclusive) combine(before, other);
    s.emit(M.s_mov_b64, Reg.Exec, Reg.MinusOne);
  };

  s.emit(M.v_mov_b32, total, s.source(inst, 0));
  const active = s.scalar(M.s_xor_saveexec_b64, Reg.MinusOne);
  s.emit(M.v_mov_b32, total, identity);
  s.emit(M.s_mov_b64, Reg.Exec, Reg.MinusOne);
  if (kind === ScanKind.Exclusive) s.emit(M.v_mov_b32, before, identity);
  for (let step = 0, size = 1; size < Math.min(cluster, HALF); step++, size *= 2) {
    // A reduction trades with the other half of each block. A scan hands the lower half's last lane to the upper half.
    const pattern = kind === ScanKind.Reduce ? swizzlePattern(-1, 0, size) : swizzlePattern(-2 * size, size - 1, 0);
    s.emit(M.ds_swizzle_b32, moved, total).imm = pattern;
    if (kind === ScanKind.Reduce) combine(total, moved);
    else accumulate(moved, s.constant(UPPER_LANES[step]), Reg.Exec);
  }
  let result = kind === ScanKind.Exclusive ? before : total;
  if (kind !== ScanKind.Reduce) {
    accumulate(readLane(HALF - 1), Reg.Zero, Reg.MinusOne);
  } else if (cluster > HALF) {
    combine(total, readLane(0));
    result = readLane(HALF);
  }
  s.emit(M.s_mov_b64, Reg.Exec, active);
  if (s.isScalar(inst)) return result;
  const dst = s.newVector();
  s.emit(M.v_mov_b32, dst, result);
  return dst;
}
