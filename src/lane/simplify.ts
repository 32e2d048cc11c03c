// Algebraic rules, applied as each value is made. A rule returns NONE where it has nothing simpler.
// The builder has folded constants already, and has put the constant of a commuting operation last.
import { NONE, type Value } from "../ir/code.ts";
import { SIGN_BIT, toFloat } from "../semantics/bits.ts";
import type { LaneBuilder } from "./builder.ts";
import { FloatRule, LaneOp, Type } from "./ops.ts";
import { significantBits } from "./range.ts";

const ONE = 0x3f800000;

export function simplifyUnary(b: LaneBuilder, op: LaneOp, x: Value): Value {
  const { code } = b;
  const inner = code.opcode(x);
  switch (op) {
    case LaneOp.Not:
    case LaneOp.FNeg:
      return inner === op ? code.operand(x, 0) : NONE;
    case LaneOp.FAbs:
      if (inner === LaneOp.FNeg) return b.fabs(code.operand(x, 0));
      return inner === op ? x : NONE;
    case LaneOp.FSaturate:
    case LaneOp.FFloor:
    case LaneOp.FCeil:
    case LaneOp.FTrunc:
    case LaneOp.FRoundEven:
      return inner === op ? x : NONE;
    case LaneOp.FToS:
    case LaneOp.FToU:
      return inner === LaneOp.FTrunc ? b.unary(op, code.operand(x, 0), Type.Word) : NONE;
    case LaneOp.FRcp:
      return inner === LaneOp.FSqrt && isFree(b) ? b.unary(LaneOp.FRsq, code.operand(x, 0)) : NONE;
    case LaneOp.FloatToHalf:
      return inner === LaneOp.HalfToFloat && significantBits(code, code.operand(x, 0)) <= 16 && isFree(b)
        ? code.operand(x, 0)
        : NONE;
    default:
      return NONE;
  }
}

export function simplifyBinary(b: LaneBuilder, op: LaneOp, x: Value, y: Value): Value {
  const type = b.code.type(x);
  if (type === Type.Pair) return simplifyWide(b, op, x, y);
  if (x === y) return simplifySame(b, op, x);
  if (!b.isConstant(y)) return op === LaneOp.FMul ? simplifyProduct(b, x, y) : NONE;
  const bits = b.code.immediate(y);
  if (type === Type.Bool) return simplifyLogic(b, op, x, y, bits !== 0);
  return op >= LaneOp.FEq ? simplifyFloat(b, op, x, y, bits) : simplifyInteger(b, op, x, y, bits);
}

export function simplifySelect(b: LaneBuilder, condition: Value, x: Value, y: Value): Value {
  const { code } = b;
  if (b.isConstant(condition)) return code.immediate(condition) ? x : y;
  if (x === y || code.opcode(y) === LaneOp.Undef) return x;
  if (code.opcode(x) === LaneOp.Undef) return y;
  if (code.opcode(condition) === LaneOp.Not) return b.select(code.operand(condition, 0), y, x);
  if (isSelectOn(b, x, condition)) return b.select(condition, code.operand(x, 1), y);
  if (isSelectOn(b, y, condition)) return b.select(condition, x, code.operand(y, 2));
  if (code.type(x) !== Type.Bool) return NONE;
  if (y === condition || b.holds(y, 0)) return b.binary(LaneOp.And, condition, x);
  if (x === condition || b.holds(x, 1)) return b.binary(LaneOp.Or, condition, y);
  const otherwise = b.not(condition);
  if (b.holds(y, 1)) return b.binary(LaneOp.Or, otherwise, x);
  return b.binary(LaneOp.Or, b.binary(LaneOp.And, condition, x), b.binary(LaneOp.And, otherwise, y));
}

function isSelectOn(b: LaneBuilder, value: Value, condition: Value): boolean {
  return b.code.opcode(value) === LaneOp.Select && b.code.operand(value, 0) === condition;
}

function isFree(b: LaneBuilder): boolean {
  return b.floatRule === FloatRule.None;
}

function simplifySame(b: LaneBuilder, op: LaneOp, x: Value): Value {
  if ((op >= LaneOp.SMin && op <= LaneOp.Or) || op === LaneOp.FMin || op === LaneOp.FMax) return x;
  if (op === LaneOp.ISub || op === LaneOp.Xor) return b.code.type(x) === Type.Bool ? b.bool(false) : b.constant(0);
  if (op >= LaneOp.IEq && op <= LaneOp.ULt) return b.bool(op === LaneOp.IEq);
  return op === LaneOp.FMul ? simplifyProduct(b, x, x) : NONE;
}

function simplifyProduct(b: LaneBuilder, x: Value, y: Value): Value {
  const { code } = b;
  if (code.opcode(x) !== LaneOp.FNeg || code.opcode(y) !== LaneOp.FNeg) return NONE;
  return b.fmul(code.operand(x, 0), code.operand(y, 0));
}

function simplifyLogic(b: LaneBuilder, op: LaneOp, x: Value, y: Value, isTrue: boolean): Value {
  if (op === LaneOp.Xor) return isTrue ? b.not(x) : x;
  return isTrue === (op === LaneOp.And) ? x : y;
}

function simplifyWide(b: LaneBuilder, op: LaneOp, x: Value, y: Value): Value {
  const bits = b.wideBits(y);
  if (op === LaneOp.IAdd && b.wideBits(x) === 0n) return y;
  if (op === LaneOp.IAdd || op === LaneOp.ISub) return bits === 0n ? x : NONE;
  if (op < LaneOp.Shl || op > LaneOp.SShr || bits === undefined) return NONE;
  const count = Number(bits & 63n);
  if (count < 32) return count === 0 ? x : NONE;
  if (op === LaneOp.Shl) return b.pair(b.constant(0), b.withConstant(op, b.extract(x, 0), count - 32));
  const high = b.extract(x, 1);
  return b.pair(
    b.withConstant(op, high, count - 32),
    op === LaneOp.UShr ? b.constant(0) : b.withConstant(op, high, 31),
  );
}

/** The constant of `x` if it is `op` of something and a constant. */
function innerConstant(b: LaneBuilder, x: Value, op: LaneOp): number | undefined {
  const { code } = b;
  return code.opcode(x) === op && b.isConstant(code.operand(x, 1)) ? code.immediate(code.operand(x, 1)) : undefined;
}

function isPowerOfTwo(bits: number): boolean {
  return bits !== 0 && (bits & (bits - 1)) === 0;
}

function simplifyInteger(b: LaneBuilder, op: LaneOp, x: Value, y: Value, bits: number): Value {
  const { code } = b;
  const inner = innerConstant(b, x, op);
  switch (op) {
    case LaneOp.IAdd:
      if (bits === 0) return x;
      return inner === undefined ? NONE : b.withConstant(op, code.operand(x, 0), inner + bits);
    case LaneOp.ISub:
      return b.withConstant(LaneOp.IAdd, x, -bits);
    case LaneOp.IMul:
      if (bits === 0) return y;
      if (bits === -1) return b.binary(LaneOp.ISub, b.constant(0), x);
      if (isPowerOfTwo(bits)) return b.withConstant(LaneOp.Shl, x, 31 - Math.clz32(bits));
      return inner === undefined ? NONE : b.withConstant(op, code.operand(x, 0), Math.imul(inner, bits));
    case LaneOp.UMulHigh:
      return bits === 0 || bits === 1 ? b.constant(0) : NONE;
    case LaneOp.UDiv:
      return isPowerOfTwo(bits) ? b.withConstant(LaneOp.UShr, x, 31 - Math.clz32(bits)) : NONE;
    case LaneOp.URem:
      return isPowerOfTwo(bits) ? b.withConstant(LaneOp.And, x, bits - 1) : NONE;
    case LaneOp.And:
      if (inner !== undefined) return b.withConstant(op, code.operand(x, 0), inner & bits);
      return bits === 0 ? y : simplifyMask(b, x, bits);
    case LaneOp.Or:
      if (bits === 0) return x;
      return bits === -1 ? y : NONE;
    case LaneOp.Xor:
      if (bits === 0) return x;
      return bits === -1 ? b.not(x) : NONE;
    case LaneOp.Shl:
    case LaneOp.UShr:
    case LaneOp.SShr:
      return simplifyShift(b, op, x, bits & 31, inner);
    case LaneOp.IEq:
      return simplifyEquality(b, x, bits);
    case LaneOp.ULt:
      if (bits === 0) return b.bool(false);
      return 2 ** significantBits(code, x) <= bits >>> 0 ? b.bool(true) : NONE;
    case LaneOp.SLt:
      return bits === 0 && significantBits(code, x) < 32 ? b.bool(false) : NONE;
    default:
      return NONE;
  }
}

function simplifyMask(b: LaneBuilder, x: Value, mask: number): Value {
  if ((mask & (mask + 1)) !== 0) return NONE;
  const width = 32 - Math.clz32(mask);
  if (significantBits(b.code, x) <= width) return x;
  const shift = innerConstant(b, x, LaneOp.UShr);
  if (shift === undefined) return NONE;
  return b.ternary(LaneOp.UExtract, b.code.operand(x, 0), b.constant(shift), b.constant(width));
}

function simplifyShift(b: LaneBuilder, op: LaneOp, x: Value, count: number, inner: number | undefined): Value {
  if (count === 0) return x;
  if (op !== LaneOp.Shl && significantBits(b.code, x) <= count) return b.constant(0);
  if (inner === undefined || (inner & 31) + count > 31) return NONE;
  return b.withConstant(op, b.code.operand(x, 0), (inner & 31) + count);
}

/** Sees through a Bool that went into an integer and is now tested again. */
function simplifyEquality(b: LaneBuilder, x: Value, bits: number): Value {
  const { code } = b;
  if (code.opcode(x) !== LaneOp.Select) return NONE;
  const ifTrue = code.operand(x, 1);
  const ifFalse = code.operand(x, 2);
  if (!b.isConstant(ifTrue) || !b.isConstant(ifFalse)) return NONE;
  return b.select(code.operand(x, 0), b.bool(b.holds(ifTrue, bits)), b.bool(b.holds(ifFalse, bits)));
}

function simplifyFloat(b: LaneBuilder, op: LaneOp, x: Value, y: Value, bits: number): Value {
  const { code } = b;
  // With its own denormal or rounding mode, a shader must run even the operations that change nothing else.
  if (!b.foldsFloats) return NONE;
  switch (op) {
    case LaneOp.FAdd:
      return bits === SIGN_BIT || (bits === 0 && isFree(b)) ? x : NONE;
    case LaneOp.FMul: {
      if (bits === ONE) return x;
      if (bits === (ONE | SIGN_BIT)) return b.fneg(x);
      if (code.opcode(x) === LaneOp.FNeg) return b.withConstant(op, code.operand(x, 0), bits ^ SIGN_BIT);
      if (!isFree(b)) return NONE;
      if ((bits & ~SIGN_BIT) === 0) return y;
      const inner = innerConstant(b, x, op);
      if (inner === undefined || code.flags(x) !== FloatRule.None) return NONE;
      const product = toFloat(inner) * toFloat(bits);
      const isNormal = Math.abs(product) >= 2 ** -126 && Math.abs(product) < 2 ** 127;
      return isNormal ? b.fmul(code.operand(x, 0), b.float(product)) : NONE;
    }
    case LaneOp.FDiv:
      return bits === ONE ? x : NONE;
    case LaneOp.FMin:
      return bits === ONE && innerConstant(b, x, LaneOp.FMax) === 0
        ? b.unary(LaneOp.FSaturate, code.operand(x, 0))
        : NONE;
    case LaneOp.FMax:
      if (bits !== 0) return NONE;
      if (code.opcode(x) === LaneOp.FSaturate) return x;
      // The order matters for NaN alone, which only the minimum can meet.
      return innerConstant(b, x, LaneOp.FMin) === ONE && code.flags(x) === FloatRule.None
        ? b.unary(LaneOp.FSaturate, code.operand(x, 0))
        : NONE;
    default:
      return NONE;
  }
}
