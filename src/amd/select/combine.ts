// Two operations in one instruction of three sources. The inner one waits for the outer, its only reader.
import { NONE, type Value } from "../../ir/code.ts";
import { LaneOp, Type } from "../../lane/ops.ts";
import { significantBits } from "../../lane/range.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { toFloat } from "../../semantics/bits.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { hasInstruction } from "../isa/table.ts";
import { FloatSources } from "./float-sources.ts";
import type { Selection } from "./selection.ts";

const keyOf = (outer: LaneOp, inner: LaneOp): number => (outer << 8) | inner;

/** Each takes the inner operation's two operands, then the outer one's other operand. */
const COMBINED = new Map<number, M>([
  [keyOf(LaneOp.IAdd, LaneOp.IAdd), M.v_add3_u32],
  [keyOf(LaneOp.IAdd, LaneOp.IMul), M.v_mad_u32_u24],
  [keyOf(LaneOp.IAdd, LaneOp.Shl), M.v_lshl_add_u32],
  [keyOf(LaneOp.IAdd, LaneOp.Xor), M.v_xad_u32],
  [keyOf(LaneOp.Shl, LaneOp.IAdd), M.v_add_lshl_u32],
  [keyOf(LaneOp.Or, LaneOp.Shl), M.v_lshl_or_b32],
  [keyOf(LaneOp.Or, LaneOp.And), M.v_and_or_b32],
  [keyOf(LaneOp.Or, LaneOp.Or), M.v_or3_b32],
  [keyOf(LaneOp.Xor, LaneOp.Xor), M.v_xor3_b32],
  [keyOf(LaneOp.SMin, LaneOp.SMin), M.v_min3_i32],
  [keyOf(LaneOp.SMax, LaneOp.SMax), M.v_max3_i32],
  [keyOf(LaneOp.UMin, LaneOp.UMin), M.v_min3_u32],
  [keyOf(LaneOp.UMax, LaneOp.UMax), M.v_max3_u32],
  [keyOf(LaneOp.FMin, LaneOp.FMin), M.v_min3_f32],
  [keyOf(LaneOp.FMax, LaneOp.FMax), M.v_max3_f32],
  [keyOf(LaneOp.SMin, LaneOp.SMax), M.v_maxmin_i32],
  [keyOf(LaneOp.SMax, LaneOp.SMin), M.v_minmax_i32],
  [keyOf(LaneOp.UMin, LaneOp.UMax), M.v_maxmin_u32],
  [keyOf(LaneOp.UMax, LaneOp.UMin), M.v_minmax_u32],
  [keyOf(LaneOp.FMin, LaneOp.FMax), M.v_maxmin_f32],
  [keyOf(LaneOp.FMax, LaneOp.FMin), M.v_minmax_f32],
]);

/** Products of 24-bit numbers run four times as fast. */
export function isNarrowProduct({ code }: Selection, product: Value): boolean {
  return significantBits(code, code.operand(product, 1)) <= 24 && significantBits(code, code.operand(product, 0)) <= 24;
}

/** A clamp between constants that are in order is a median. For a NaN, both give the lower bound. */
function medianOf(s: Selection, outer: Value, inner: Value): M | undefined {
  const { code } = s;
  const op = code.opcode(outer);
  if (code.opcode(inner) !== op + 1 || (op !== LaneOp.SMin && op !== LaneOp.UMin && op !== LaneOp.FMin))
    return undefined;
  const low = s.bitsOf(code.operand(inner, 1));
  const high = s.bitsOf(code.operand(outer, 1));
  if (low === undefined || high === undefined) return undefined;
  if (op === LaneOp.FMin) return toFloat(low) < toFloat(high) ? M.v_med3_f32 : undefined;
  if (op === LaneOp.SMin) return low <= high ? M.v_med3_i32 : undefined;
  return low >>> 0 <= high >>> 0 ? M.v_med3_u32 : undefined;
}

function combination(s: Selection, outer: Value, inner: Value): M | undefined {
  const { code } = s;
  const op = code.opcode(outer);
  if (code.type(outer) !== Type.Word || (op === LaneOp.Shl && code.operand(outer, 0) !== inner)) return undefined;
  const key = keyOf(op, code.opcode(inner));
  let mnemonic = COMBINED.get(key);
  if (mnemonic === undefined || s.isScalar(inner) !== s.isScalar(outer)) return undefined;
  if (s.isScalar(outer)) {
    const count = mnemonic === M.v_lshl_add_u32 ? (s.bitsOf(code.operand(inner, 1)) ?? 0) : 0;
    if (count < 1 || count > 4) return undefined;
    mnemonic = M.s_lshl1_add_u32 + count - 1;
  }
  if (mnemonic === M.v_mad_u32_u24 && !isNarrowProduct(s, inner)) return undefined;
  mnemonic = medianOf(s, outer, inner) ?? mnemonic;
  return hasInstruction(s.chip, mnemonic) ? mnemonic : undefined;
}

function waitingOperand(s: Selection, outer: Value): Value {
  for (let n = 0; n < 2; n++) {
    const inner = s.code.operand(outer, n);
    if (s.isPending(inner) && s.uses.soleUser(inner) === outer && combination(s, outer, inner) !== undefined)
      return inner;
  }
  return NONE;
}

/** Whether the operation should wait for its reader. One that takes in another does not, so no chain of them forms. */
export function joinsReader(s: Selection, inst: Value): boolean {
  const user = s.uses.soleUser(inst);
  return user !== NONE && combination(s, user, inst) !== undefined && waitingOperand(s, inst) === NONE;
}

/** Returns ABSENT where a binary operation has nothing to take in, or the sources would need copies. */
export function selectCombined(s: Selection, outer: Value): Operand {
  const { code } = s;
  const inner = waitingOperand(s, outer);
  if (inner === NONE) return ABSENT;
  const mnemonic = combination(s, outer, inner) as M;
  const other = code.operand(outer, +(code.operand(outer, 0) === inner));
  if (s.isScalar(outer)) return s.scalar(mnemonic, s.source(inner, 0), s.operand(other));
  const sources = code.opcode(outer) >= LaneOp.FMin ? new FloatSources(s) : undefined;
  const a = sources ? sources.add(code.operand(inner, 0)) : s.source(inner, 0);
  const b = sources ? sources.add(code.operand(inner, 1)) : s.source(inner, 1);
  const c = sources ? sources.add(other) : s.operand(other);
  return s.fitsLongForm(a, b, c) ? s.vector(mnemonic, a, b, c, sources?.modifiers) : ABSENT;
}
