// Bools. Most are lane masks, valid in the lanes that are active. A scalar comparison is instead made again at each
// use, straight into SCC, and a phi is a word of 0 or 1.
import type { Value } from "../../ir/code.ts";
import { LaneOp, Type } from "../../lane/ops.ts";
import { ABSENT, File, type Operand } from "../../machine/program.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { FloatSources } from "./float-sources.ts";
import { emitOnHalves, singleSource } from "./half.ts";
import { halfSourceOf } from "./half-sources.ts";
import type { Selection } from "./selection.ts";

export interface Mask {
  mask: Operand;
  /** Whether the mask has the lanes where the Bool is false. */
  inverted: boolean;
  /** Whether it is known to have no inactive lane. */
  exact: boolean;
}

export const ONE = Reg.Zero + 1;

enum Condition {
  Less = 1,
  Equal = 2,
  Greater = 4,
}

const CONDITIONS = [
  Condition.Equal,
  Condition.Less,
  Condition.Less,
  Condition.Equal,
  Condition.Less,
  Condition.Less | Condition.Equal,
  Condition.Less | Condition.Greater,
];

export function isComparison(op: LaneOp): boolean {
  return op >= LaneOp.IEq && op <= LaneOp.FLessOrGreater;
}

/** The lane mask of a Bool that has none so far. */
export function computeMask(s: Selection, inst: Value): Operand {
  const op = s.opcode(inst);
  const word = s.boolWords.get(inst);
  if (word !== undefined && s.isVector(word)) return s.vector(Mnemonic.v_cmp_ne_u32, Reg.Zero, word);
  if (word !== undefined || (isComparison(op) && s.isScalar(inst))) return maskFromScc(s, setScc(s, inst));
  if (isComparison(op)) return compare(s, inst, false);
  if (op === LaneOp.Not) {
    const { mask, inverted } = maskOf(s, s.code.operand(inst, 0), true);
    return inverted ? mask : s.onMasks(Mnemonic.s_not_b64, mask);
  }
  const x = maskOf(s, s.code.operand(inst, 0), false);
  const y = maskOf(s, s.code.operand(inst, 1), false);
  if (op === LaneOp.Xor)
    return s.onMasks(x.inverted === y.inverted ? Mnemonic.s_xor_b64 : Mnemonic.s_xnor_b64, x.mask, y.mask);
  const isAnd = op === LaneOp.And;
  if (x.inverted && y.inverted) return s.onMasks(isAnd ? Mnemonic.s_nor_b64 : Mnemonic.s_nand_b64, x.mask, y.mask);
  if (!x.inverted && !y.inverted) return s.onMasks(isAnd ? Mnemonic.s_and_b64 : Mnemonic.s_or_b64, x.mask, y.mask);
  const [plain, inverted] = x.inverted ? [y, x] : [x, y];
  return s.onMasks(isAnd ? Mnemonic.s_andn2_b64 : Mnemonic.s_orn2_b64, plain.mask, inverted.mask);
}

function maskFromScc(s: Selection, whenSet: boolean): Operand {
  return s.onMasks(Mnemonic.s_cselect_b64, whenSet ? Reg.MinusOne : Reg.Zero, whenSet ? Reg.Zero : Reg.MinusOne);
}

/** A mask of the Bool, `inverted` as wished if that costs nothing. */
export function maskOf(s: Selection, value: Value, inverted: boolean): Mask {
  const op = s.opcode(value);
  if (op === LaneOp.Not) {
    const operand = s.code.operand(value, 0);
    // A comparison may be turned around only for its one reader.
    const inner =
      s.uses.soleUser(value) || !s.isPending(operand) ? maskOf(s, operand, !inverted) : plainMask(s, operand);
    inner.inverted = !inner.inverted;
    return inner;
  }
  if (isComparison(op) && !s.isScalar(value) && s.isPending(value))
    return { mask: compare(s, value, inverted), inverted, exact: true };
  const word = s.boolWords.get(value);
  if (word === undefined || !s.isVector(word)) return plainMask(s, value);
  return {
    mask: s.vector(inverted ? Mnemonic.v_cmp_eq_u32 : Mnemonic.v_cmp_ne_u32, Reg.Zero, word),
    inverted,
    exact: true,
  };
}

function plainMask(s: Selection, value: Value): Mask {
  return { mask: s.operand(value), inverted: false, exact: false };
}

/** The active lanes where the Bool is `when`. */
export function activeLanesWhere(s: Selection, value: Value, when: boolean): Operand {
  if (s.bitsOf(value) === +when) return s.onMasks(Mnemonic.s_mov_b64, Reg.Exec);
  const { mask, inverted, exact } = maskOf(s, value, !when);
  if (inverted !== when) return exact ? mask : s.onMasks(Mnemonic.s_and_b64, mask, Reg.Exec);
  return s.onMasks(Mnemonic.s_andn2_b64, Reg.Exec, mask);
}

function compare(s: Selection, inst: Value, inverted: boolean): Operand {
  const { code } = s;
  const op = code.opcode(inst);
  const condition = CONDITIONS[op - LaneOp.IEq];
  const x = code.operand(inst, 0);
  const y = code.operand(inst, 1);
  const isWide = code.type(x) === Type.Pair;
  if (op >= LaneOp.FEq) {
    // A fourth bit stands for unordered.
    const outcomes = inverted ? 15 - condition : condition;
    const a = s.hasWaitingHalves ? halfSourceOf(s, x) : undefined;
    const b = a && halfSourceOf(s, y);
    if (a && b) {
      const modifiers = a.modifiers | (b.modifiers << 1);
      return emitOnHalves(s, Mnemonic.v_cmp_f_f16 + outcomes, modifiers, singleSource(s, a), singleSource(s, b));
    }
    const mnemonic = (isWide ? Mnemonic.v_cmp_f_f64 : Mnemonic.v_cmp_f_f32) + outcomes;
    const sources = new FloatSources(s);
    return s.vector(mnemonic, sources.add(x), sources.add(y), ABSENT, sources.modifiers);
  }
  const signed = op === LaneOp.SLt;
  const family = isWide
    ? signed
      ? Mnemonic.v_cmp_f_i64
      : Mnemonic.v_cmp_f_u64
    : signed
      ? Mnemonic.v_cmp_f_i32
      : Mnemonic.v_cmp_f_u32;
  const mnemonic = family + (inverted ? 7 - condition : condition);
  return isWide ? s.vector(mnemonic, s.pair(x), s.pair(y)) : s.vector(mnemonic, s.operand(x), s.operand(y));
}

/** Puts a uniform Bool in SCC. Returns whether SCC is then set for true. */
export function setScc(s: Selection, value: Value): boolean {
  const { code } = s;
  const op = s.opcode(value);
  if (op === LaneOp.Not) return !setScc(s, code.operand(value, 0));
  const word = s.boolWords.get(value);
  if (word !== undefined && !s.isVector(word)) {
    s.scalar(Mnemonic.s_cmp_lg_u32, word, Reg.Zero);
  } else if (!isComparison(op) || !s.isScalar(value)) {
    s.onMasks(Mnemonic.s_and_b64, s.operand(value), Reg.Exec);
  } else if (code.type(code.operand(value, 0)) === Type.Pair) {
    s.scalar(Mnemonic.s_xor_b64, s.pair(code.operand(value, 0)), s.pair(code.operand(value, 1)));
    return false;
  } else {
    const mnemonic =
      op === LaneOp.IEq ? Mnemonic.s_cmp_eq_u32 : op === LaneOp.SLt ? Mnemonic.s_cmp_lt_i32 : Mnemonic.s_cmp_lt_u32;
    s.scalar(mnemonic, s.source(value, 0), s.source(value, 1));
  }
  return true;
}

/** The Bool as 0 or 1, for a phi in `file`. */
export function boolAsWord(s: Selection, value: Value, file: File): Operand {
  const bits = s.bitsOf(value);
  const known = bits === undefined ? s.boolWords.get(value) : Reg.Zero + bits;
  if (known !== undefined && (file === File.Vector || !s.isVector(known))) return known;
  return choose(s, value, ONE, Reg.Zero, file === File.Scalar);
}

export function selectChoice(s: Selection, inst: Value): Operand {
  return choose(s, s.code.operand(inst, 0), s.source(inst, 1), s.source(inst, 2), s.isScalar(inst));
}

/** With `isScalar`, the condition is uniform and neither value is in a VGPR. */
function choose(s: Selection, condition: Value, ifTrue: Operand, ifFalse: Operand, isScalar: boolean): Operand {
  if (isScalar) {
    const whenSet = setScc(s, condition);
    return s.scalar(Mnemonic.s_cselect_b32, whenSet ? ifTrue : ifFalse, whenSet ? ifFalse : ifTrue);
  }
  // The mask takes one place on the constant bus, and the short form wants a VGPR for the lanes where it is set.
  const hasRoom = s.chip.constantBus > 1;
  const yes = hasRoom && !s.usesBus(ifFalse) ? ifTrue : s.offBus(ifTrue);
  const no = hasRoom ? ifFalse : s.offBus(ifFalse);
  const bits = s.bitsOf(condition);
  if (bits !== undefined) return s.toVector(bits ? yes : no);
  const { mask, inverted } = maskOf(s, condition, !s.isVector(yes) && s.isVector(no));
  const dst = s.newVector();
  s.emit(Mnemonic.v_cndmask_b32, dst, inverted ? yes : no, inverted ? no : yes, s.toMaskRegister(mask));
  return dst;
}
