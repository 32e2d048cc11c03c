// GLSL.std.450. Its operands start at word 5.
import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { FloatRule, LaneOp, Type } from "../lane/ops.ts";
import { SIGN_BIT } from "../semantics/bits.ts";
import { Glsl } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import { store } from "./access.ts";
import { integersLikeResult, mapIntegers } from "./arithmetic.ts";
import type { Lowering } from "./context.ts";
import * as elementary from "./elementary.ts";
import { lowerInterpolation } from "./inputs.ts";
import { absolute, countZeros, highestBit, integerLike, integerOp, signMask } from "./integers.ts";
import { determinant, dot, floatOperand, inverse, scale } from "./matrices.ts";
import {
  bitsOf,
  defineFloats,
  defineWords,
  floatsAt,
  floatsOf,
  numberAt,
  numberResult,
  partsOfFloats,
  partsOfWords,
  signedOf,
  wordsAt,
} from "./numbers.ts";
import { lowerPacking } from "./packing.ts";
import { pointerOf } from "./pointer.ts";
import { sameShape } from "./types.ts";

type FloatFunction = (b: LaneBuilder, x: Value, y: Value, z: Value) => Value;

function unary(op: LaneOp): FloatFunction {
  return (b, x) => b.unary(op, x);
}

const min: FloatFunction = (b, x, y) => b.binary(LaneOp.FMin, x, y);
const max: FloatFunction = (b, x, y) => b.binary(LaneOp.FMax, x, y);
const clamp: FloatFunction = (b, x, low, high) => b.binary(LaneOp.FMin, b.binary(LaneOp.FMax, x, low), high);

const sign: FloatFunction = (b, x) => {
  const zero = b.float(0, x);
  const positive = b.select(b.binary(LaneOp.FLt, zero, x), b.float(1, x), x);
  return b.select(b.binary(LaneOp.FLt, x, zero), b.float(-1, x), positive);
};

const smoothStep: FloatFunction = (b, low, high, x) => {
  const t = b.unary(LaneOp.FSaturate, b.fdiv(b.fsub(x, low), b.fsub(high, low)));
  return b.fmul(b.fmul(t, t), b.fadd(b.fmul(t, b.float(-2, t)), b.float(3, t)));
};

const fma: FloatFunction = (b, x, y, z) =>
  b.floatRule === FloatRule.Exact || b.isWide(x) ? b.ternary(LaneOp.FFma, x, y, z) : b.fadd(b.fmul(x, y), z);

/** The functions that work component by component, with how many operands they take. */
const COMPONENT_WISE = new Map<Glsl, [number, FloatFunction]>([
  [Glsl.Round, [1, unary(LaneOp.FRoundEven)]],
  [Glsl.RoundEven, [1, unary(LaneOp.FRoundEven)]],
  [Glsl.Trunc, [1, unary(LaneOp.FTrunc)]],
  [Glsl.FAbs, [1, unary(LaneOp.FAbs)]],
  [Glsl.FSign, [1, sign]],
  [Glsl.Floor, [1, unary(LaneOp.FFloor)]],
  [Glsl.Ceil, [1, unary(LaneOp.FCeil)]],
  [Glsl.Fract, [1, unary(LaneOp.FFract)]],
  [Glsl.Radians, [1, (b, x) => b.fmul(x, b.float(Math.PI / 180))]],
  [Glsl.Degrees, [1, (b, x) => b.fmul(x, b.float(180 / Math.PI))]],
  [Glsl.Sin, [1, unary(LaneOp.FSin)]],
  [Glsl.Cos, [1, unary(LaneOp.FCos)]],
  [Glsl.Tan, [1, elementary.tan]],
  [Glsl.Asin, [1, elementary.asin]],
  [Glsl.Acos, [1, elementary.acos]],
  [Glsl.Atan, [1, (b, x) => elementary.atan2(b, x, b.float(1))]],
  [Glsl.Sinh, [1, elementary.sinh]],
  [Glsl.Cosh, [1, elementary.cosh]],
  [Glsl.Tanh, [1, elementary.tanh]],
  [Glsl.Asinh, [1, elementary.asinh]],
  [Glsl.Acosh, [1, elementary.acosh]],
  [Glsl.Atanh, [1, elementary.atanh]],
  [Glsl.Atan2, [2, elementary.atan2]],
  [Glsl.Pow, [2, elementary.pow]],
  [Glsl.Exp, [1, elementary.exp]],
  [Glsl.Log, [1, elementary.log]],
  [Glsl.Exp2, [1, unary(LaneOp.FExp2)]],
  [Glsl.Log2, [1, unary(LaneOp.FLog2)]],
  [Glsl.Sqrt, [1, unary(LaneOp.FSqrt)]],
  [Glsl.InverseSqrt, [1, unary(LaneOp.FRsq)]],
  [Glsl.FMin, [2, min]],
  [Glsl.NMin, [2, min]],
  [Glsl.FMax, [2, max]],
  [Glsl.NMax, [2, max]],
  [Glsl.FClamp, [3, clamp]],
  [Glsl.NClamp, [3, clamp]],
  [Glsl.FMix, [3, (b, x, y, a) => b.fadd(b.fmul(x, b.fsub(b.float(1, a), a)), b.fmul(y, a))]],
  [Glsl.Step, [2, (b, edge, x) => b.select(b.binary(LaneOp.FLt, x, edge), b.float(0, x), b.float(1, x))]],
  [Glsl.SmoothStep, [3, smoothStep]],
  [Glsl.Fma, [3, fma]],
]);

const INTEGER_EXTREMES = new Map<Glsl, LaneOp[]>([
  [Glsl.UMin, [LaneOp.UMin]],
  [Glsl.SMin, [LaneOp.SMin]],
  [Glsl.UMax, [LaneOp.UMax]],
  [Glsl.SMax, [LaneOp.SMax]],
  [Glsl.UClamp, [LaneOp.UMax, LaneOp.UMin]],
  [Glsl.SClamp, [LaneOp.SMax, LaneOp.SMin]],
]);

export function lowerGlsl(cx: Lowering, instruction: Glsl): void {
  const componentWise = COMPONENT_WISE.get(instruction);
  if (componentWise) {
    const isFloatOnly = instruction >= Glsl.Radians && instruction <= Glsl.Log2;
    if (isFloatOnly && cx.resultType.width === 64) cx.invalid("this function takes 16- and 32-bit floats only");
    mapFloats(cx, componentWise[0], componentWise[1]);
  } else if (instruction >= Glsl.PackSnorm4x8 && instruction <= Glsl.UnpackDouble2x32) {
    lowerPacking(cx, instruction);
  } else if (instruction >= Glsl.InterpolateAtCentroid && instruction <= Glsl.InterpolateAtOffset) {
    lowerInterpolation(cx, instruction);
  } else if (instruction >= Glsl.Length && instruction <= Glsl.Refract) {
    defineFloats(cx, geometric(cx, instruction));
  } else if (!lowerInteger(cx, instruction)) {
    lowerOther(cx, instruction);
  }
}

export function mapFloats(cx: Lowering, count: number, apply: FloatFunction): void {
  const { b } = cx;
  const type = numberResult(cx, Kind.Float);
  const x = floatsAt(cx, 5, type);
  const y = count > 1 ? floatsAt(cx, 6, type) : x;
  const z = count > 2 ? floatsAt(cx, 7, type) : x;
  const results = x.map((_, i) => apply(b, x[i], y[i], z[i]));
  // Minimum and maximum hand a denormal on, and a multiplication flushes it.
  const { flushDenormals32, flushDenormals64 } = cx.shader.floatMode;
  const mustFlush = type.width === 32 ? flushDenormals32 : type.width === 64 && flushDenormals64;
  defineFloats(cx, mustFlush ? scale(b, results, b.float(1, x[0])) : results);
}

function lowerInteger(cx: Lowering, instruction: Glsl): boolean {
  const { b } = cx;
  const extremes = INTEGER_EXTREMES.get(instruction);
  if (extremes) {
    const signed = extremes[0] <= LaneOp.SMax;
    const others = extremes.map((_, n) => integersLikeResult(cx, 6 + n, signed));
    return mapIntegers(cx, 5, signed, (x, i) => extremes.reduce((v, op, n) => integerOp(b, op, v, others[n][i]), x));
  }
  switch (instruction) {
    case Glsl.SAbs:
      return mapIntegers(cx, 5, true, (x) => absolute(b, x));
    case Glsl.SSign:
      return mapIntegers(cx, 5, true, (x) =>
        integerOp(b, LaneOp.SMin, integerOp(b, LaneOp.SMax, x, integerLike(b, x, -1)), integerLike(b, x, 1)),
      );
    case Glsl.FindILsb:
    case Glsl.FindUMsb:
    case Glsl.FindSMsb: {
      const operand = numberAt(cx, 5, Kind.Int);
      const find = (x: Value): Value => {
        if (instruction === Glsl.FindILsb) return countZeros(b, LaneOp.TrailingZeros, x);
        return highestBit(b, instruction === Glsl.FindSMsb ? integerOp(b, LaneOp.Xor, x, signMask(b, x)) : x);
      };
      defineWords(cx, (instruction === Glsl.FindSMsb ? signedOf(b, operand) : bitsOf(b, operand)).map(find), true);
      return true;
    }
    default:
      return false;
  }
}

function geometric(cx: Lowering, instruction: Glsl): readonly Value[] {
  const { b } = cx;
  const first = floatOperand(cx, 5);
  const x = floatsOf(cx, first);
  const length = (v: readonly Value[]): Value => (v.length === 1 ? b.fabs(v[0]) : b.unary(LaneOp.FSqrt, dot(b, v, v)));
  if (instruction === Glsl.Length) return [length(x)];
  if (instruction === Glsl.Normalize) return scale(b, x, b.unary(LaneOp.FRsq, dot(b, x, x)));
  const y = floatsAt(cx, 6, first.type);
  const zero = b.float(0, x[0]);
  switch (instruction) {
    case Glsl.Distance:
      return [length(x.map((_, i) => b.fsub(x[i], y[i])))];
    case Glsl.Cross:
      if (x.length !== 3) cx.wrongType(cx.word(5));
      return x.map((_, i) => b.fsub(b.fmul(x[(i + 1) % 3], y[(i + 2) % 3]), b.fmul(y[(i + 1) % 3], x[(i + 2) % 3])));
    case Glsl.FaceForward: {
      const faces = b.binary(LaneOp.FLt, dot(b, floatsAt(cx, 7, first.type), y), zero);
      return x.map((component) => b.select(faces, component, b.fneg(component)));
    }
    case Glsl.Reflect: {
      const factor = b.fmul(dot(b, y, x), b.float(-2, zero));
      return x.map((_, i) => b.fadd(x[i], b.fmul(y[i], factor)));
    }
    default:
      return refract(cx, x, y);
  }
}

function refract(cx: Lowering, incident: readonly Value[], normal: readonly Value[]): Value[] {
  const { b } = cx;
  const [given] = floatsOf(cx, numberAt(cx, 7, Kind.Float, 1));
  const type = b.code.type(incident[0]);
  const eta = b.code.type(given) === type ? given : b.unary(LaneOp.FConvert, given, type);
  const one = b.float(1, eta);
  const zero = b.float(0, eta);
  const cosine = dot(b, normal, incident);
  const k = b.fsub(one, b.fmul(b.fmul(eta, eta), b.fsub(one, b.fmul(cosine, cosine))));
  const factor = b.fadd(b.fmul(eta, cosine), b.unary(LaneOp.FSqrt, k));
  const reflects = b.binary(LaneOp.FLt, k, zero);
  return incident.map((x, i) => b.select(reflects, zero, b.fsub(b.fmul(eta, x), b.fmul(factor, normal[i]))));
}

function lowerOther(cx: Lowering, instruction: Glsl): void {
  const { b } = cx;
  switch (instruction) {
    case Glsl.Determinant:
    case Glsl.MatrixInverse: {
      const matrix = floatOperand(cx, 5);
      const size = matrix.type.length;
      if (matrix.type.kind !== Kind.Matrix || matrix.type.element.length !== size) cx.wrongType(cx.word(5));
      const m = floatsOf(cx, matrix);
      defineFloats(cx, instruction === Glsl.Determinant ? [determinant(b, m, size)] : inverse(b, m, size));
      return;
    }
    case Glsl.Ldexp: {
      const type = numberResult(cx, Kind.Float);
      const exponents = wordsAt(cx, 6, type.length, true);
      defineFloats(
        cx,
        floatsAt(cx, 5, type).map((x, i) => b.binary(LaneOp.FLdexp, x, exponents[i])),
      );
      return;
    }
    case Glsl.Modf:
    case Glsl.ModfStruct:
    case Glsl.Frexp:
    case Glsl.FrexpStruct:
      lowerSplit(cx, instruction);
      return;
    default:
      cx.fail("unsupported/instruction", `GLSL.std.450 has no instruction ${instruction} that we know`);
  }
}

/** Modf and Frexp, whose second result goes through a pointer or into a struct. */
function lowerSplit(cx: Lowering, instruction: Glsl): void {
  const { b } = cx;
  const isModf = instruction === Glsl.Modf || instruction === Glsl.ModfStruct;
  const target = instruction === Glsl.Modf || instruction === Glsl.Frexp ? pointerOf(cx, cx.pointerAt(6)) : undefined;
  const operand = numberAt(cx, 5, Kind.Float);
  const { type } = operand;
  const { members } = cx.resultType;
  if (!target && members.length !== 2) cx.wrongResultType();
  const secondType = target ? target.type : members[1].type;
  const isExponent = secondType.scalar.kind === Kind.Int && secondType.length === type.length;
  const fits = isModf ? sameShape(secondType, type) : isExponent;
  if (!fits || !sameShape(target ? cx.resultType : members[0].type, type)) cx.wrongResultType();

  const xs = floatsOf(cx, operand);
  const seconds = xs.map((x) => (isModf ? b.unary(LaneOp.FTrunc, x) : b.unary(LaneOp.FExponent, x, Type.Word)));
  const firsts = xs.map((x, i) => (isModf ? fractionOf(b, x, seconds[i]) : b.unary(LaneOp.FSignificand, x)));
  const first = partsOfFloats(cx, firsts, type.width);
  const second = isModf ? partsOfFloats(cx, seconds, type.width) : partsOfWords(b, seconds, secondType.width, true);
  if (target) store(cx, target, second, 0);
  cx.define(target ? first : [...first, ...second]);
}

/** A whole number, infinity included, has a fraction of zero with its own sign. */
function fractionOf(b: LaneBuilder, x: Value, whole: Value): Value {
  const sign = b.withConstant(LaneOp.And, b.extract(x, 1), SIGN_BIT);
  const zero = b.isWide(x) ? b.pair(b.constant(0), sign) : sign;
  return b.select(b.binary(LaneOp.FEq, x, whole), zero, b.fsub(x, whole));
}
