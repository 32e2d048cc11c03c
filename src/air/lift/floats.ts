/** Float arithmetic, comparisons and conversions, on what one SPIR-V value holds. */
import { Glsl, Op } from "../../spirv/enums.generated.ts";
import { FastMath, Opcode } from "../bitcode/module.ts";
import { FLOAT, I1, I32, I64, shapedLike, type Type } from "../bitcode/types.ts";
import { asInteger, bitcast } from "./bits.ts";
import { byLanes, select } from "./composites.ts";
import { floatConstant, integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import { arithmetic, resize, withConstant } from "./integers.ts";
import { nativeValue, type Value } from "./values.ts";

/** The predicates from `oeq` to `one`, which are those from `ueq` to `une` without their bit for unordered. */
const ORDERED = [
  Op.FOrdEqual,
  Op.FOrdGreaterThan,
  Op.FOrdGreaterThanEqual,
  Op.FOrdLessThan,
  Op.FOrdLessThanEqual,
  Op.FOrdNotEqual,
];
const UNORDERED_BIT = 8;
const ANY_ORDER = 7;

export function glsl(cx: Lifting, instruction: Glsl, ...operands: Value[]): Value {
  const { type } = operands[0];
  return nativeValue(type, cx.glsl(instruction, type, ...operands.map(({ id }) => id)));
}

/** A comparison, IsNan or IsInf. */
export function test(cx: Lifting, opcode: Op, a: Value, b?: Value | number): Value {
  const type = shapedLike(a.type, I1);
  if (b === undefined) return cx.apply(opcode, type, a);
  return cx.apply(opcode, type, a, typeof b === "number" ? floatConstant(cx, a.type, b) : b);
}

export function signBit(type: Type): bigint {
  return 1n << BigInt(type.scalar.bits - 1);
}

export function fractionBits({ scalar }: Type): number {
  return scalar.bits === 16 ? 10 : scalar.bits === 32 ? 23 : 52;
}

export function copySign(cx: Lifting, magnitude: Value, sign: Value): Value {
  const bit = signBit(sign.type);
  const rest = withConstant(cx, Opcode.And, asInteger(cx, magnitude), bit - 1n);
  return bitcast(
    cx,
    arithmetic(cx, Opcode.Or, rest, withConstant(cx, Opcode.And, asInteger(cx, sign), bit)),
    sign.type,
  );
}

export function compareFloats(cx: Lifting, predicate: number, a: Value, b: Value): Value {
  const orders = predicate & ANY_ORDER;
  const ifUnordered = predicate & UNORDERED_BIT ? 1 : 0;
  // Each unordered comparison is numbered next after its ordered one.
  if (orders !== 0 && orders !== ANY_ORDER) return test(cx, ORDERED[orders - 1] + ifUnordered, a, b);
  if ((orders & 1) === ifUnordered) return integer(cx, shapedLike(a.type, I1), BigInt(ifUnordered));
  const unordered = arithmetic(cx, Opcode.Or, test(cx, Op.IsNan, a), test(cx, Op.IsNan, b));
  return ifUnordered ? unordered : cx.apply(Op.LogicalNot, unordered.type, unordered);
}

/** From FAdd to FNeg. */
export function floatArithmetic(cx: Lifting, opcode: Opcode, a: Value, b: Value): Value {
  const { type } = a;
  if (opcode === Opcode.FNeg) return cx.apply(Op.FNegate, type, a);
  if (opcode <= Opcode.FMul) return cx.apply([Op.FAdd, Op.FSub, Op.FMul][opcode - Opcode.FAdd], type, a, b);
  if (opcode === Opcode.FRem) {
    if (cx.fastMath & FastMath.Approximate) return cx.apply(Op.FRem, type, a, b);
    return cx.exactly(() => byLanes(cx, type, [a, b], (...lanes) => inFloat(cx, lanes, (x, y) => remainder(cx, x, y))));
  }
  if (cx.fastMath & (FastMath.Reciprocal | FastMath.Approximate) || type.scalar.bits === 64) {
    return cx.apply(Op.FDiv, type, a, b);
  }
  return cx.exactly(() => inFloat(cx, [a, b], (x, y) => roundedQuotient(cx, x, y)));
}

export function squareRoot(cx: Lifting, value: Value): Value {
  if (cx.fastMath & FastMath.Approximate || value.type.scalar.bits === 64) return glsl(cx, Glsl.Sqrt, value);
  return cx.exactly(() => inFloat(cx, [value], (x) => roundedRoot(cx, x)));
}

/** Halves are worked on as floats, which is exact for quotients, roots and remainders. */
function inFloat(cx: Lifting, operands: readonly Value[], operate: (...floats: Value[]) => Value): Value {
  const { type } = operands[0];
  if (type.scalar.bits > 16) return operate(...operands);
  return cx.apply(
    Op.FConvert,
    type,
    operate(...operands.map((x) => cx.apply(Op.FConvert, shapedLike(type, FLOAT), x))),
  );
}

/** Adds `residual * slope` to an estimate, unless it is exact or either is not finite. */
function corrected(cx: Lifting, estimate: Value, residual: Value, slope: Value): Value {
  const better = glsl(cx, Glsl.Fma, residual, slope, estimate);
  const isBounded = test(cx, Op.FOrdLessThan, glsl(cx, Glsl.FAbs, residual), Number.POSITIVE_INFINITY);
  return select(cx, arithmetic(cx, Opcode.And, isBounded, test(cx, Op.FOrdNotEqual, residual, 0)), better, estimate);
}

/** Vulkan lets a quotient be 2.5 units off, and LLVM does not. Scaling keeps reciprocal and residual normal. */
function roundedQuotient(cx: Lifting, dividend: Value, divisor: Value): Value {
  const { type } = dividend;
  const number = (value: number): Value => floatConstant(cx, type, value);
  const isTiny = test(cx, Op.FOrdLessThan, glsl(cx, Glsl.FAbs, dividend), 2 ** -64);
  const isHuge = test(cx, Op.FOrdGreaterThan, glsl(cx, Glsl.FAbs, divisor), 2 ** 64);
  const scale = select(cx, isHuge, number(2 ** -32), select(cx, isTiny, number(2 ** 48), number(1)));
  const a = cx.apply(Op.FMul, type, dividend, scale);
  const b = cx.apply(Op.FMul, type, divisor, scale);
  const negated = cx.apply(Op.FNegate, type, b);
  const rough = cx.apply(Op.FDiv, type, number(1), b);
  const reciprocal = corrected(cx, rough, glsl(cx, Glsl.Fma, negated, rough, number(1)), rough);
  const refine = (q: Value): Value => corrected(cx, q, glsl(cx, Glsl.Fma, negated, q, a), reciprocal);
  return refine(refine(cx.apply(Op.FMul, type, a, reciprocal)));
}

function roundedRoot(cx: Lifting, value: Value): Value {
  const { type } = value;
  const number = (bits: number): Value => floatConstant(cx, type, bits);
  const isTiny = test(cx, Op.FOrdLessThan, value, 2 ** -64);
  const x = cx.apply(Op.FMul, type, value, select(cx, isTiny, number(2 ** 64), number(1)));
  const root = glsl(cx, Glsl.Sqrt, x);
  const residual = glsl(cx, Glsl.Fma, cx.apply(Op.FNegate, type, root), root, x);
  const rounded = corrected(cx, root, residual, cx.apply(Op.FDiv, type, number(0.5), root));
  return cx.apply(Op.FMul, type, rounded, select(cx, isTiny, number(2 ** -32), number(1)));
}

/** Takes away the divisor times a power of two until less is left. No step rounds. */
function remainder(cx: Lifting, dividend: Value, divisor: Value): Value {
  const { type } = dividend;
  const fraction = (1n << BigInt(fractionBits(type))) - 1n;
  const x = glsl(cx, Glsl.FAbs, dividend);
  const y = glsl(cx, Glsl.FAbs, divisor);
  const isNormal = test(cx, Op.FOrdGreaterThanEqual, y, integer(cx, type, fraction + 1n));
  const isDefined = arithmetic(cx, Opcode.And, isNormal, test(cx, Op.FOrdLessThan, x, Number.POSITIVE_INFINITY));
  const digits = withConstant(cx, Opcode.And, asInteger(cx, y), fraction);
  const [rest] = cx.b.loop(
    [x.id],
    ([id]) => cx.b.and(isDefined.id, test(cx, Op.FOrdGreaterThanEqual, nativeValue(type, id), y).id),
    ([id]) => {
      const left = nativeValue(type, id);
      const aligned = arithmetic(cx, Opcode.Or, withConstant(cx, Opcode.And, asInteger(cx, left), ~fraction), digits);
      const isTooLarge = test(cx, Op.FOrdGreaterThan, bitcast(cx, aligned, type), left);
      const multiple = select(cx, isTooLarge, withConstant(cx, Opcode.Sub, aligned, fraction + 1n), aligned);
      return [cx.apply(Op.FSub, type, left, bitcast(cx, multiple, type)).id];
    },
  );
  return select(cx, isDefined, copySign(cx, nativeValue(type, rest), dividend), floatConstant(cx, type, Number.NaN));
}

/** From FPToUI to FPExt. */
export function convert(cx: Lifting, opcode: Opcode, value: Value, to: Type): Value {
  if (opcode >= Opcode.FPTrunc)
    return value.type.scalar.bits === to.scalar.bits ? value : cx.apply(Op.FConvert, to, value);
  const isSigned = opcode === Opcode.FPToSI || opcode === Opcode.SIToFP;
  const { bits } = (opcode <= Opcode.FPToSI ? to : value.type).scalar;
  if (bits > 64) cx.fail("air/unsupported", "floats cannot be converted to or from integers of more than 64 bits");
  const whole = shapedLike(to, bits <= 32 ? I32 : I64);
  if (opcode <= Opcode.FPToSI)
    return resize(cx, cx.apply(isSigned ? Op.ConvertFToS : Op.ConvertFToU, whole, value), to, false);
  return cx.apply(isSigned ? Op.ConvertSToF : Op.ConvertUToF, to, resize(cx, value, whole, isSigned));
}
