// Float arithmetic and conversions.
import { InternalError } from "../../base/errors.ts";
import { NONE, type Value } from "../../ir/code.ts";
import { FloatRule, LaneOp } from "../../lane/ops.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { floatBits, SIGN_BIT } from "../../semantics/bits.ts";
import { Condition, Modifier, Rounding, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { selectDerivative } from "./cross-lane.ts";
import { FloatSources } from "./float-sources.ts";
import type { Selection } from "./selection.ts";

/** The instruction of category 2 that does the operation at either width, or -1. */
export function plainMnemonic(op: LaneOp): number {
  switch (op) {
    case LaneOp.FAdd:
      return M.add_f;
    case LaneOp.FMul:
      return M.mul_f;
    case LaneOp.FMin:
      return M.min_f;
    case LaneOp.FMax:
      return M.max_f;
    case LaneOp.FFloor:
      return M.floor_f;
    case LaneOp.FCeil:
      return M.ceil_f;
    case LaneOp.FTrunc:
      return M.trunc_f;
    case LaneOp.FRoundEven:
      return M.rndne_f;
    default:
      return -1;
  }
}

const SPECIAL_FUNCTIONS = new Map<LaneOp, M>([
  [LaneOp.FRcp, M.rcp],
  [LaneOp.FSqrt, M.sqrt],
  [LaneOp.FRsq, M.rsq],
  [LaneOp.FExp2, M.exp2],
  [LaneOp.FLog2, M.log2],
  [LaneOp.FSin, M.sin],
  [LaneOp.FCos, M.cos],
]);

/** Whether the product's one reader may make a `mad` of it. That rounds twice too, but exact code is left as written. */
export function feedsMultiplyAdd({ code, uses }: Selection, product: Value): boolean {
  let user = uses.soleUser(product);
  if (code.opcode(user) === LaneOp.FNeg) user = uses.soleUser(user);
  return code.opcode(user) === LaneOp.FAdd && (code.flags(user) | code.flags(product)) === FloatRule.None;
}

export function selectFloat(s: Selection, inst: Value, op: LaneOp): Operand {
  if (plainMnemonic(op) >= 0) return plain(s, inst, 0);
  const x = s.code.operand(inst, 0);
  switch (op) {
    // On bits, so that a value which only passes through keeps them.
    case LaneOp.FNeg:
      return s.aluWith(M.xor_b, s.operand(x), SIGN_BIT);
    case LaneOp.FAbs:
      return s.aluWith(M.and_b, s.operand(x), ~SIGN_BIT);
    case LaneOp.FSaturate:
      return saturated(s, x);
    case LaneOp.FFract:
      return fraction(s, s.operand(x));
    case LaneOp.SToF:
    case LaneOp.UToF:
      return s.convert(s.operand(x), op === LaneOp.SToF ? Type.S32 : Type.U32, Type.F32, Rounding.Even);
    case LaneOp.FToS:
    case LaneOp.FToU:
      return s.convert(s.operand(x), Type.F32, op === LaneOp.FToS ? Type.S32 : Type.U32);
    case LaneOp.HalfToFloat:
      return s.convert(s.half(x), Type.F16, Type.F32);
    case LaneOp.FloatToHalf:
      return s.fromHalf(inst, narrowed(s, x));
    case LaneOp.PackHalves:
      return packHalves(s, inst);
    default:
      return special(s, op, x);
  }
}

function plain(s: Selection, inst: Value, modifiers: number): Operand {
  const { code } = s;
  const op = code.opcode(inst);
  const x = code.operand(inst, 0);
  const y = code.operandCount(inst) > 1 ? code.operand(inst, 1) : NONE;
  if (op === LaneOp.FAdd && !(modifiers & Modifier.HalfResult)) {
    if (isFreeProduct(s, y)) return multiplyAdd(s, y, x, modifiers);
    if (isFreeProduct(s, x)) return multiplyAdd(s, x, y, modifiers);
    const derivative = modifiers === 0 ? selectDerivative(s, x, y) : ABSENT;
    if (derivative !== ABSENT) return derivative;
  }
  const sources = new FloatSources(s, (modifiers & Modifier.HalfResult) !== 0);
  const a = sources.add(x);
  const b = y === NONE ? ABSENT : sources.add(y);
  return s.alu(plainMnemonic(op), a, b, sources.modifiers | modifiers);
}

function isFreeProduct(s: Selection, value: Value): boolean {
  const { code } = s;
  const product = code.opcode(value) === LaneOp.FNeg ? code.operand(value, 0) : value;
  return code.opcode(product) === LaneOp.FMul && s.isPending(product) && feedsMultiplyAdd(s, product);
}

function multiplyAdd(s: Selection, term: Value, addend: Value, modifiers: number): Operand {
  const { code } = s;
  const isNegated = code.opcode(term) === LaneOp.FNeg;
  const product = isNegated ? code.operand(term, 0) : term;
  const sources = new FloatSources(s, false, false);
  const a = sources.add(code.operand(product, 0), isNegated);
  const b = sources.add(code.operand(product, 1));
  const c = sources.add(addend);
  return s.ternary(M.mad_f32, a, b, c, sources.modifiers | modifiers);
}

/** Sums, products and extremes can clamp their own result. */
export function canSaturate(op: LaneOp): boolean {
  return op === LaneOp.FAdd || op === LaneOp.FMul || op === LaneOp.FMin || op === LaneOp.FMax;
}

function saturated(s: Selection, x: Value): Operand {
  if (s.isPending(x) && canSaturate(s.code.opcode(x))) return plain(s, x, Modifier.Sat);
  const sources = new FloatSources(s);
  const a = sources.add(x);
  return s.aluWith(M.max_f, a, 0, sources.modifiers | Modifier.Sat);
}

/** A float has more than twice the digits of a half float, so one operation gives the same at either width. */
function narrowed(s: Selection, x: Value): Operand {
  const op = s.code.opcode(x);
  if (plainMnemonic(op) >= 0 && FloatSources.areHalves(s, x)) return plain(s, x, Modifier.HalfResult);
  const saturates = op === LaneOp.FSaturate;
  if ((saturates || op === LaneOp.FNeg || op === LaneOp.FAbs) && FloatSources.areHalves(s, x)) {
    const sources = new FloatSources(s, true);
    const a = sources.add(saturates ? s.code.operand(x, 0) : x);
    const modifiers = sources.modifiers | Modifier.HalfResult;
    return saturates ? s.aluWith(M.max_f, a, 0, modifiers | Modifier.Sat) : s.alu(M.absneg_f, a, ABSENT, modifiers);
  }
  return s.convert(s.operand(x), Type.F32, Type.F16, Rounding.Even);
}

/** Where the difference rounds up to 1, it steps back to the float below. A minimum would lose NaN. */
function fraction(s: Selection, x: Operand): Operand {
  const difference = s.alu(M.add_f, x, s.alu(M.floor_f, x), Modifier.Neg1);
  return s.alu(M.sub_u, difference, s.compare(M.cmps_f, Condition.Eq, difference, s.number(floatBits(1))));
}

function packHalves(s: Selection, inst: Value): Operand {
  const truncated = (index: number): Operand => s.convert(s.source(inst, index), Type.F32, Type.F16, Rounding.Zero);
  if (s.bitsOf(s.code.operand(inst, 1)) === 0) return s.fromHalf(inst, truncated(0));
  const [low, high] = [0, 1].map((index) => s.convert(truncated(index), Type.U16, Type.U32));
  return s.alu(M.or_b, low, s.aluWith(M.shl_b, high, 16));
}

function special(s: Selection, op: LaneOp, x: Value): Operand {
  const mnemonic = SPECIAL_FUNCTIONS.get(op);
  if (mnemonic === undefined) throw new InternalError(`Lane operation ${op} was not expanded for a740`);
  const sources = new FloatSources(s);
  const source = sources.add(x);
  const step = s.emitAfter(mnemonic, s.register(source));
  step.modifiers = sources.modifiers;
  return step.dst;
}
