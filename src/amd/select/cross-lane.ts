import { InternalError } from "../../base/errors.ts";
import type { Value } from "../../ir/code.ts";
import { LaneOp } from "../../lane/ops.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { Feature, hasFeature } from "../isa/chip.ts";
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { DppControl, dppImmediate } from "../isa/operand-controls.ts";
import { Reg } from "../isa/registers.ts";
import { isLiteral } from "../machine.ts";
import { activeLanesWhere } from "./conditions.ts";
import type { Selection } from "./selection.ts";

/** In the offset of `ds_swizzle_b32`. */
const QUAD_MODE = 0x8000;
/** The quad pattern in which each lane reads itself. */
const OWN_LANES = 0b11_10_01_00;

/** Lane n reads lane ((n & keep) | set) ^ flip of its half of the wave. */
export function swizzlePattern(keep: number, set: number, flip: number): number {
  return (keep & 31) | (set << 5) | (flip << 10);
}

/** The DPP control by which lane n reads lane n ^ `bits` of its quad. */
export function quadXor(bits: number): number {
  return DppControl.Quad + (OWN_LANES ^ (0b01_01_01_01 * bits));
}

/** `controls` come from `dppImmediate`, and apply to `a`. */
export function emitDpp(s: Selection, controls: number, mnemonic: M, dst: Operand, a: Operand, b = ABSENT): void {
  const inst = s.emit(mnemonic, dst, a, b);
  inst.modifiers = Modifier.Dpp;
  inst.imm = controls;
}

/** Goes through the crossbar of LDS, with `pattern`, unless there is a DPP `control` for the same. */
function swizzle(s: Selection, value: Operand, pattern: number, control: number | undefined): Operand {
  const dst = s.newVector();
  if (control === undefined || !hasFeature(s.chip, Feature.Dpp)) s.emit(M.ds_swizzle_b32, dst, value).imm = pattern;
  else emitDpp(s, dppImmediate(control), M.v_mov_b32, dst, value);
  return dst;
}

export function swizzleXor(s: Selection, value: Operand, bits: number): Operand {
  const inRow = bits < 16 && hasFeature(s.chip, Feature.Dpp8) ? DppControl.RowXor + bits : undefined;
  return swizzle(s, value, swizzlePattern(-1, 0, bits), bits < 4 ? quadXor(bits) : inRow);
}

/** `base` plus the number of bits that the mask has set below this lane's. */
export function countBelow(s: Selection, [low, high]: readonly Operand[], base: Operand = Reg.Zero): Operand {
  const inLowHalf = s.vector(M.v_mbcnt_lo_u32_b32, low, base);
  return s.chip.waveSize === 32 ? inLowHalf : s.vector(M.v_mbcnt_hi_u32_b32, high, inLowHalf);
}

export function selectCrossLane(s: Selection, inst: Value, op: LaneOp): Operand {
  const { code } = s;
  switch (op) {
    case LaneOp.Ballot: {
      const lanes = activeLanesWhere(s, code.operand(inst, 0), true);
      return s.chip.maskWords === 2 ? lanes : s.scatter(inst, [lanes, Reg.Zero]);
    }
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
    case LaneOp.CountBelow:
      return countBelow(s, s.words(code.operand(inst, 0)));
    case LaneOp.QuadSwizzle: {
      const lanes = code.immediate(inst);
      return swizzle(s, s.vgpr(code.operand(inst, 0)), QUAD_MODE | lanes, DppControl.Quad + lanes);
    }
    case LaneOp.XorSwizzle:
      return swizzleXor(s, s.vgpr(code.operand(inst, 0)), code.immediate(inst));
    case LaneOp.Shuffle:
      return shuffle(s, s.vgpr(code.operand(inst, 0)), s.source(inst, 1));
    case LaneOp.IsHelper:
      return s.entry.realLanes === ABSENT ? Reg.Zero : s.onMasks(M.s_not_b64, s.entry.realLanes);
    default:
      throw new InternalError(`no AMD instruction for Lane operation ${op}`);
  }
}

function shuffle(s: Selection, value: Operand, lane: Operand): Operand {
  const address = s.vector(M.v_lshlrev_b32, s.constant(2), lane);
  const near = s.newVector();
  s.emit(M.ds_bpermute_b32, near, address, value);
  if (s.chip.simdLanes >= s.chip.waveSize) return near;
  // A permute stays within its half of the wave, so a second one works on the halves exchanged, with all lanes on.
  const [far, farAddress] = [s.waveVgpr(0), s.waveVgpr(1)];
  s.emit(M.v_mov_b32, far, value);
  s.emit(M.v_mov_b32, farAddress, address);
  const active = s.scalar(M.s_xor_saveexec_b64, Reg.MinusOne);
  for (const register of [far, farAddress]) s.emit(M.v_mov_b32, register, Reg.Zero);
  s.emit(M.s_mov_b64, Reg.Exec, Reg.MinusOne);
  s.emit(M.v_permlane64_b32, far, far);
  s.emit(M.ds_bpermute_b32, far, farAddress, far);
  s.emit(M.s_mov_b64, Reg.Exec, active);
  const distance = s.vector(M.v_xor_b32, lane, countBelow(s, [Reg.MinusOne, Reg.MinusOne]));
  const isNear = s.vector(M.v_cmp_gt_u32, s.constant(s.chip.simdLanes), distance);
  const dst = s.newVector();
  s.emit(M.v_cndmask_b32, dst, far, near, isNear);
  return dst;
}
