import { NONE, type Value } from "../../ir/code.ts";
import { LaneOp, Type } from "../../lane/ops.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { isNarrowProduct, selectCombined } from "./combine.ts";
import { selectPack } from "./half.ts";
import type { Selection } from "./selection.ts";

/** The scalar and the vector instruction for each operation, then the same for Pairs. */
const DIRECT = new Map<LaneOp, (M | undefined)[]>([
  [LaneOp.IAdd, [M.s_add_i32]],
  [LaneOp.ISub, [M.s_sub_i32]],
  [LaneOp.IMul, [M.s_mul_i32, M.v_mul_lo_u32]],
  [LaneOp.UMulHigh, [M.s_mul_hi_u32, M.v_mul_hi_u32]],
  [LaneOp.SMulHigh, [M.s_mul_hi_i32, M.v_mul_hi_i32]],
  [LaneOp.SMin, [M.s_min_i32, M.v_min_i32]],
  [LaneOp.SMax, [M.s_max_i32, M.v_max_i32]],
  [LaneOp.UMin, [M.s_min_u32, M.v_min_u32]],
  [LaneOp.UMax, [M.s_max_u32, M.v_max_u32]],
  [LaneOp.And, [M.s_and_b32, M.v_and_b32]],
  [LaneOp.Or, [M.s_or_b32, M.v_or_b32]],
  [LaneOp.Xor, [M.s_xor_b32, M.v_xor_b32]],
  [LaneOp.Not, [M.s_not_b32, M.v_not_b32]],
  [LaneOp.Shl, [M.s_lshl_b32, M.v_lshl_b32, M.s_lshl_b64, M.v_lshl_b64]],
  [LaneOp.UShr, [M.s_lshr_b32, M.v_lshr_b32, M.s_lshr_b64, M.v_lshr_b64]],
  [LaneOp.SShr, [M.s_ashr_i32, M.v_ashr_i32, M.s_ashr_i64, M.v_ashr_i64]],
  [LaneOp.UExtract, [M.s_bfe_u32, M.v_bfe_u32]],
  [LaneOp.SExtract, [M.s_bfe_i32, M.v_bfe_i32]],
  [LaneOp.SelectBits, [undefined, M.v_bfi_b32]],
  [LaneOp.BitCount, [M.s_bcnt1_i32_b32, M.v_bcnt_u32_b32]],
  [LaneOp.BitReverse, [M.s_brev_b32, M.v_bfrev_b32]],
  [LaneOp.TrailingZeros, [M.s_ff1_i32_b32, M.v_ffbl_b32]],
  [LaneOp.LeadingZeros, [M.s_flbit_i32_b32, M.v_ffbh_u32]],
]);

/** The integer operations on Words and Pairs, other than comparisons. */
export function selectInteger(s: Selection, inst: Value, op: LaneOp): Operand {
  const { code } = s;
  const isScalar = s.isScalar(inst);
  const isWide = code.type(inst) === Type.Pair;
  if (isWide && op <= LaneOp.ISub) return addPairs(s, inst, op === LaneOp.ISub);
  const mnemonic = DIRECT.get(op)?.[(isScalar ? 0 : 1) + (isWide ? 2 : 0)] as M;
  const x = code.operand(inst, 0);
  const y = code.operandCount(inst) > 1 ? code.operand(inst, 1) : NONE;
  let combined = op === LaneOp.Or && s.halves.size > 0 ? selectPack(s, inst) : ABSENT;
  if (combined === ABSENT && y !== NONE) combined = selectCombined(s, inst);
  if (combined !== ABSENT) return combined;
  const a = isWide ? s.pair(x) : s.operand(x);
  if (isScalar && (op === LaneOp.UExtract || op === LaneOp.SExtract)) {
    const count = code.immediate(code.operand(inst, 2)) & 31;
    return s.scalar(mnemonic, a, s.constant((count << 16) | (code.immediate(y) & 31)));
  }
  const b = y === NONE ? ABSENT : s.operand(y);
  if (isScalar) return s.scalar(mnemonic, a, b);
  if (op <= LaneOp.ISub) return s.vector(op === LaneOp.IAdd ? s.add : s.subtract, a, b);
  if (op === LaneOp.BitCount) return s.vector(mnemonic, a, Reg.Zero);
  if (op === LaneOp.IMul && isNarrowProduct(s, inst)) return s.vector(M.v_mul_u32_u24, a, b);
  return s.vector(mnemonic, a, b, code.operandCount(inst) > 2 ? s.source(inst, 2) : ABSENT);
}

function addPairs(s: Selection, inst: Value, subtracts: boolean): Operand {
  const [xLow, xHigh] = s.words(s.code.operand(inst, 0));
  const [yLow, yHigh] = s.words(s.code.operand(inst, 1));
  if (s.isScalar(inst)) {
    const low = s.scalar(subtracts ? M.s_sub_u32 : M.s_add_u32, xLow, yLow);
    return s.scatter(inst, [low, s.scalar(subtracts ? M.s_subb_u32 : M.s_addc_u32, xHigh, yHigh)]);
  }
  // The carry takes the constant bus.
  const a = s.offBus(xHigh);
  const b = s.offBus(yHigh);
  const low = s.vector(subtracts ? M.v_sub_i32 : M.v_add_i32, xLow, yLow);
  const high = s.newVector();
  const carry = s.isVector(b)
    ? s.emit(subtracts ? M.v_subb_u32 : M.v_addc_u32, high, a, b, Reg.Vcc)
    : s.emit(subtracts ? M.v_subbrev_u32 : M.v_addc_u32, high, b, a, Reg.Vcc);
  carry.sdst = Reg.Vcc;
  return s.scatter(inst, [low, high]);
}
