// The meaning of each arithmetic operation of Lane IR, for the constant folder and the interpreter.
import { InternalError } from "../base/errors.ts";
import { doubleBits, floatBits, halfBits, roundEven, SIGN_BIT, toDouble, toFloat, toHalf } from "../semantics/bits.ts";
import { cubeFace, cubeMajor, cubeS, cubeT } from "../semantics/cube.ts";
import * as float from "../semantics/float.ts";
import * as integer from "../semantics/integer.ts";
import { LaneOp, Type } from "./ops.ts";

const TURN = 2 * Math.PI;

/** An operation on Words and Bools (0 or 1). `type` is that of its result. */
export function evaluate(op: LaneOp, type: Type, a: number, b: number, c: number): number {
  switch (op) {
    case LaneOp.Select:
      return a ? b : c;
    case LaneOp.IAdd:
      return (a + b) | 0;
    case LaneOp.ISub:
      return (a - b) | 0;
    case LaneOp.IMul:
      return Math.imul(a, b);
    case LaneOp.UMulHigh:
      return integer.mulHighUnsigned(a, b);
    case LaneOp.SMulHigh:
      return integer.mulHighSigned(a, b);
    case LaneOp.UDiv:
      return integer.divideUnsigned(a, b);
    case LaneOp.URem:
      return integer.remainderUnsigned(a, b);
    case LaneOp.SMin:
      return Math.min(a, b);
    case LaneOp.SMax:
      return Math.max(a, b);
    case LaneOp.UMin:
      return integer.minUnsigned(a, b);
    case LaneOp.UMax:
      return integer.maxUnsigned(a, b);
    case LaneOp.And:
      return a & b;
    case LaneOp.Or:
      return a | b;
    case LaneOp.Xor:
      return a ^ b;
    case LaneOp.Not:
      return type === Type.Bool ? a ^ 1 : ~a;
    case LaneOp.Shl:
      return a << b;
    case LaneOp.UShr:
      return (a >>> b) | 0;
    case LaneOp.SShr:
      return a >> b;
    case LaneOp.UExtract:
      return integer.extractUnsigned(a, b, c);
    case LaneOp.SExtract:
      return integer.extractSigned(a, b, c);
    case LaneOp.SelectBits:
      return integer.selectBits(a, b, c);
    case LaneOp.BitCount:
      return integer.countBits(a);
    case LaneOp.BitReverse:
      return integer.reverseBits(a);
    case LaneOp.TrailingZeros:
      return integer.trailingZeros(a);
    case LaneOp.LeadingZeros:
      return integer.leadingZeros(a);
    case LaneOp.IEq:
      return +(a === b);
    case LaneOp.SLt:
      return +(a < b);
    case LaneOp.ULt:
      return +(a >>> 0 < b >>> 0);
    case LaneOp.FNeg:
      return a ^ SIGN_BIT;
    case LaneOp.FAbs:
      return a & ~SIGN_BIT;
    case LaneOp.FFma:
      return float.fusedMultiplyAdd32(toFloat(a), toFloat(b), toFloat(c));
    case LaneOp.FFract:
      return floatBits(float.fraction32(toFloat(a)));
    case LaneOp.FLdexp:
      return floatBits(float.scaleByPowerOfTwo(toFloat(a), b));
    case LaneOp.SToF:
      return floatBits(a);
    case LaneOp.UToF:
      return floatBits(a >>> 0);
    case LaneOp.HalfToFloat:
      return floatBits(toHalf(a));
    case LaneOp.FloatToHalf:
      return halfBits(toFloat(a));
    case LaneOp.PackHalves:
      return halfBits(toFloat(a), true) | (halfBits(toFloat(b), true) << 16);
    default: {
      const result = evaluateFloat(op, toFloat(a), toFloat(b), toFloat(c));
      return givesInteger(op) ? result : floatBits(result);
    }
  }
}

/** An operation with a Pair among its operands or as its result. All values are unsigned. */
export function evaluateWide(op: LaneOp, type: Type, a: bigint, b: bigint, c: bigint): bigint {
  switch (op) {
    case LaneOp.IAdd:
      return BigInt.asUintN(64, a + b);
    case LaneOp.ISub:
      return BigInt.asUintN(64, a - b);
    case LaneOp.Shl:
      return BigInt.asUintN(64, a << (b & 63n));
    case LaneOp.UShr:
      return a >> (b & 63n);
    case LaneOp.SShr:
      return BigInt.asUintN(64, BigInt.asIntN(64, a) >> (b & 63n));
    case LaneOp.IEq:
      return BigInt(a === b);
    case LaneOp.SLt:
      return BigInt(BigInt.asIntN(64, a) < BigInt.asIntN(64, b));
    case LaneOp.ULt:
      return BigInt(a < b);
    case LaneOp.FNeg:
      return a ^ (1n << 63n);
    case LaneOp.FAbs:
      return BigInt.asUintN(63, a);
    case LaneOp.FFma:
      return doubleBits(float.fusedMultiplyAdd64(toDouble(a), toDouble(b), toDouble(c)));
    case LaneOp.FLdexp:
      return doubleBits(float.scaleByPowerOfTwo(toDouble(a), Number(b) | 0));
    case LaneOp.SToF:
      return doubleBits(Number(a) | 0);
    case LaneOp.UToF:
      return doubleBits(Number(a));
    case LaneOp.FConvert:
      return type === Type.Pair ? doubleBits(toFloat(Number(a))) : BigInt(floatBits(toDouble(a)) >>> 0);
    default: {
      const result = evaluateFloat(op, toDouble(a), toDouble(b), toDouble(c));
      return givesInteger(op) ? BigInt(result >>> 0) : doubleBits(result);
    }
  }
}

function givesInteger(op: LaneOp): boolean {
  return op <= LaneOp.FLessOrGreater || op === LaneOp.FExponent || op === LaneOp.FToS || op === LaneOp.FToU;
}

/** The operations that mean the same at either width, before rounding. */
function evaluateFloat(op: LaneOp, a: number, b: number, c: number): number {
  switch (op) {
    case LaneOp.FEq:
      return +(a === b);
    case LaneOp.FLt:
      return +(a < b);
    case LaneOp.FLe:
      return +(a <= b);
    case LaneOp.FLessOrGreater:
      return +(a < b || a > b);
    case LaneOp.FAdd:
      return a + b;
    case LaneOp.FMul:
      return a * b;
    case LaneOp.FDiv:
      return a / b;
    case LaneOp.FMin:
      return float.minNumber(a, b);
    case LaneOp.FMax:
      return float.maxNumber(a, b);
    case LaneOp.FSaturate:
      return float.saturate(a);
    case LaneOp.FRcp:
      return 1 / a;
    case LaneOp.FSqrt:
      return Math.sqrt(a);
    case LaneOp.FRsq:
      return 1 / Math.sqrt(a);
    case LaneOp.FFloor:
      return Math.floor(a);
    case LaneOp.FCeil:
      return Math.ceil(a);
    case LaneOp.FTrunc:
      return Math.trunc(a);
    case LaneOp.FRoundEven:
      return roundEven(a);
    case LaneOp.FFract:
      return a - Math.floor(a);
    case LaneOp.FSignificand:
      return float.significand(a);
    case LaneOp.FExponent:
      return float.binaryExponent(a);
    case LaneOp.FToS:
      return float.toInt32(a);
    case LaneOp.FToU:
      return float.toUint32(a);
    case LaneOp.FExp2:
      return 2 ** a;
    case LaneOp.FLog2:
      return Math.log2(a);
    case LaneOp.FSin:
      return Math.sin(a);
    case LaneOp.FCos:
      return Math.cos(a);
    case LaneOp.FSinTurns:
      return Math.sin(a * TURN);
    case LaneOp.FCosTurns:
      return Math.cos(a * TURN);
    case LaneOp.CubeFace:
      return cubeFace(a, b, c);
    case LaneOp.CubeS:
      return cubeS(a, b, c);
    case LaneOp.CubeT:
      return cubeT(a, b, c);
    case LaneOp.CubeMajor:
      return 2 * cubeMajor(a, b, c);
    default:
      throw new InternalError(`Lane operation ${op} is not arithmetic`);
  }
}
