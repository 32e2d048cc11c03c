// Scans run with all lanes on, the inactive ones holding the identity. That would overwrite what those lanes keep in
// ordinary VGPRs, so they work in some that allocation never hands out.
import type { Value } from "../../ir/code.ts";
import { LaneOp, ScanKind } from "../../lane/ops.ts";
import type { Operand } from "../../machine/program.ts";
import { Feature, hasFeature } from "../isa/chip.ts";
import { Format } from "../isa/formats.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { DppControl, dppImmediate } from "../isa/operand-controls.ts";
import { Reg } from "../isa/registers.ts";
import { formatOn } from "../isa/table.ts";
import { emitDpp, quadXor, swizzlePattern } from "./cross-lane.ts";
import type { Selection } from "./selection.ts";

/** DPP stays within a row, and a swizzle within a half. */
const ROW = 16;
const HALF = 32;
/** Row masks. */
const ODD_ROWS = 0b1010;
const UPPER_ROWS = 0b1100;
const ALL_ROWS = 0b1111;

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
/** For each step of a reduction within a row, a control that reads from the other half of each block. */
const OTHER_HALVES = [quadXor(1), quadXor(2), DppControl.RowHalfMirror, DppControl.RowMirror];

export function selectScan(s: Selection, inst: Value): Operand {
  const { code } = s;
  const kind = code.flags(inst) & ScanKind.Mask;
  const mnemonic = code.immediate(inst) === LaneOp.IAdd ? s.add : (COMBINERS.get(code.immediate(inst)) as M);
  const scan = new Scan(s, mnemonic, s.source(inst, 1));
  const active = scan.start(s.source(inst, 0));
  let result: Operand;
  if (kind === ScanKind.Reduce) result = scan.reduce(code.flags(inst) >> ScanKind.ClusterShift);
  else if (hasFeature(s.chip, Feature.Dpp)) result = scan.byRows(kind === ScanKind.Exclusive);
  else result = scan.bySwizzles(kind === ScanKind.Exclusive);
  s.emitOnMasks(M.s_mov_b64, Reg.Exec, active);
  if (s.isScalar(inst)) return result;
  const dst = s.newVector();
  s.emit(M.v_mov_b32, dst, result);
  return dst;
}

class Scan {
  private total: Operand;
  private moved: Operand;

  constructor(
    private readonly s: Selection,
    private readonly mnemonic: M,
    private readonly identity: Operand,
  ) {
    this.total = s.waveVgpr(0);
    this.moved = s.waveVgpr(1);
  }

  /** Returns the lanes that were active. */
  start(value: Operand): Operand {
    const { s } = this;
    s.emit(M.v_mov_b32, this.total, value);
    const active = s.onMasks(M.s_xor_saveexec_b64, Reg.MinusOne);
    s.emit(M.v_mov_b32, this.total, this.identity);
    s.emitOnMasks(M.s_mov_b64, Reg.Exec, Reg.MinusOne);
    return active;
  }

  /** Each step trades with the other half of each block. That of the whole wave gives an SGPR. */
  reduce(cluster: number): Operand {
    const { s, total, moved } = this;
    const { chip } = s;
    const isWhole = cluster === chip.waveSize;
    const broadcasts = isWhole && hasFeature(chip, Feature.DppAcrossRows);
    for (let step = 0, size = 1; size < Math.min(cluster, broadcasts ? ROW : HALF); step++, size *= 2) {
      if (size < ROW && hasFeature(chip, Feature.Dpp)) {
        this.combineWith(OTHER_HALVES[step], total);
        continue;
      }
      if (hasFeature(chip, Feature.Dpp8)) this.swapRows();
      else s.emit(M.ds_swizzle_b32, moved, total).imm = swizzlePattern(-1, 0, size);
      this.combine(total, moved);
    }
    if (broadcasts) this.addLowerRows();
    else if (cluster > HALF) this.combine(total, this.readLane(0));
    return isWhole ? this.readLane(cluster - 1) : total;
  }

  byRows(isExclusive: boolean): Operand {
    if (isExclusive) this.shiftUp();
    for (let distance = 1; distance < ROW; distance *= 2)
      this.combineWith(DppControl.RowShiftRight + distance, this.total);
    this.addLowerRows();
    return this.total;
  }

  /** Each step hands the last lane of each block's lower half to its upper half. */
  bySwizzles(isExclusive: boolean): Operand {
    const { s, total, moved } = this;
    const result = isExclusive ? s.waveVgpr(2) : total;
    const accumulate = (other: Operand, lowLanes: Operand, highLanes: Operand): void => {
      s.emit(M.s_mov_b32, Reg.Exec, lowLanes);
      s.emit(M.s_mov_b32, Reg.ExecHigh, highLanes);
      this.combine(total, other);
      if (isExclusive) this.combine(result, other);
      s.emit(M.s_mov_b64, Reg.Exec, Reg.MinusOne);
    };
    if (isExclusive) s.emit(M.v_mov_b32, result, this.identity);
    for (let step = 0, size = 1; size < HALF; step++, size *= 2) {
      s.emit(M.ds_swizzle_b32, moved, total).imm = swizzlePattern(-2 * size, size - 1, 0);
      accumulate(moved, s.constant(UPPER_LANES[step]), Reg.Exec);
    }
    accumulate(this.readLane(HALF - 1), Reg.Zero, Reg.MinusOne);
    return result;
  }

  /** Gives each lane the value of the one below it, and the first the identity. */
  private shiftUp(): void {
    const { s, total, moved } = this;
    const crossesRows = hasFeature(s.chip, Feature.DppAcrossRows);
    s.emit(M.v_mov_b32, moved, this.identity);
    const control = crossesRows ? DppControl.WaveShiftRight : DppControl.RowShiftRight + 1;
    emitDpp(s, dppImmediate(control, false), M.v_mov_b32, moved, total);
    for (let lane = ROW; lane < s.chip.waveSize && !crossesRows; lane += ROW) {
      s.emit(M.v_writelane_b32, moved, this.readLane(lane - 1), Reg.Zero + lane);
    }
    [this.total, this.moved] = [moved, total];
  }

  /** The last lane of each row has that row's total. */
  private addLowerRows(): void {
    const { s, total, moved } = this;
    if (hasFeature(s.chip, Feature.DppAcrossRows)) {
      this.combineWith(DppControl.Broadcast15, total, ODD_ROWS);
      this.combineWith(DppControl.Broadcast31, total, UPPER_ROWS);
      return;
    }
    this.swapRows();
    this.combineWith(quadXor(0), moved, ODD_ROWS);
    if (s.chip.waveSize === HALF) return;
    s.emit(M.v_mov_b32, moved, this.readLane(HALF - 1));
    this.combineWith(quadXor(0), moved, UPPER_ROWS);
  }

  /** Gives each row the last lane of its neighbour. */
  private swapRows(): void {
    this.s.emit(M.v_permlanex16_b32, this.moved, this.total, Reg.MinusOne, Reg.MinusOne);
  }

  /** Lanes outside `rows`, and those for which the control names no lane, stay as they are. */
  private combineWith(control: number, source: Operand, rows = ALL_ROWS): void {
    const { s, mnemonic, total } = this;
    const controls = dppImmediate(control, false, rows);
    if (formatOn(s.chip, mnemonic) !== Format.VOP3) {
      emitDpp(s, controls, mnemonic, total, source, total);
      return;
    }
    const fetched = s.waveVgpr(2);
    s.emit(M.v_mov_b32, fetched, this.identity);
    emitDpp(s, controls, M.v_mov_b32, fetched, source);
    this.combine(total, fetched);
  }

  private combine(into: Operand, other: Operand): void {
    this.s.emit(this.mnemonic, into, other, into).sdst = this.mnemonic === M.v_add_i32 ? Reg.Vcc : Reg.None;
  }

  private readLane(lane: number): Operand {
    const dst = this.s.newScalar();
    this.s.emit(M.v_readlane_b32, dst, this.total, Reg.Zero + lane);
    return dst;
  }
}
