/** LLVM's intrinsics on floats. */
import { Glsl, Op } from "../../spirv/enums.generated.ts";
import { FastMath, Opcode } from "../bitcode/module.ts";
import { FLOAT, I1, I32, shapedLike, type Type } from "../bitcode/types.ts";
import { Num } from "../num.ts";
import { asInteger, bitcast } from "./bits.ts";
import { select } from "./composites.ts";
import { floatConstant, integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import { convert, copySign, floatArithmetic, fractionBits, glsl, signBit, squareRoot, test } from "./floats.ts";
import type { Uniform } from "./integer-intrinsics.ts";
import { arithmetic, compareWith, Predicate, resize, withConstant } from "./integers.ts";
import { nativeValue, type Value } from "./values.ts";

const EXACT: Readonly<Record<string, Glsl>> = {
  fabs: Glsl.FAbs,
  floor: Glsl.Floor,
  ceil: Glsl.Ceil,
  trunc: Glsl.Trunc,
  rint: Glsl.RoundEven,
  nearbyint: Glsl.RoundEven,
  roundeven: Glsl.RoundEven,
};

/** These have Vulkan's accuracy, and no form for doubles. */
const ELEMENTARY: Readonly<Record<string, Glsl>> = {
  sin: Glsl.Sin,
  cos: Glsl.Cos,
  tan: Glsl.Tan,
  asin: Glsl.Asin,
  acos: Glsl.Acos,
  atan: Glsl.Atan,
  sinh: Glsl.Sinh,
  cosh: Glsl.Cosh,
  tanh: Glsl.Tanh,
  exp: Glsl.Exp,
  exp2: Glsl.Exp2,
  log: Glsl.Log,
  log2: Glsl.Log2,
};

export function floatIntrinsic(name: string): Uniform | undefined {
  if (Object.hasOwn(EXACT, name)) return (cx, a) => glsl(cx, EXACT[name], a);
  if (Object.hasOwn(ELEMENTARY, name)) return (cx, a) => elementary(cx, ELEMENTARY[name], a);
  switch (name) {
    case "sqrt":
      return squareRoot;
    case "round":
      return roundAway;
    case "copysign":
      return copySign;
    case "canonicalize":
      return (cx, a) => times(cx, a, 1);
    case "fma":
      // No flag lets a fused operation that the source asked for be taken apart.
      return (cx, a, b, c) =>
        a.type.scalar.bits === 16
          ? cx.exactly(() => fusedHalves(cx, a, b, c))
          : cx.asWritten(() => glsl(cx, Glsl.Fma, a, b, c));
    case "fmuladd":
      return (cx, a, b, c) => cx.apply(Op.FAdd, a.type, cx.apply(Op.FMul, a.type, a, b), c);
    case "minnum":
    case "maxnum":
      return (cx, a, b) => glsl(cx, name === "minnum" ? Glsl.NMin : Glsl.NMax, a, b);
    case "minimum":
    case "maximum":
    case "minimumnum":
    case "maximumnum":
      return (cx, a, b) => orderedExtreme(cx, name, a, b);
    case "exp10":
      return (cx, a) => elementary(cx, Glsl.Exp2, times(cx, a, Math.log2(10)));
    case "log10":
      return (cx, a) => times(cx, elementary(cx, Glsl.Log2, a), Math.log10(2));
    case "atan2":
      return (cx, y, x) => elementary(cx, Glsl.Atan2, y, x);
    case "pow":
      return power;
    default:
      return undefined;
  }
}

function times(cx: Lifting, value: Value, factor: number): Value {
  return cx.apply(Op.FMul, value.type, value, floatConstant(cx, value.type, factor));
}

function elementary(cx: Lifting, instruction: Glsl, ...operands: Value[]): Value {
  if (operands[0].type.scalar.bits === 64) cx.fail("air/unsupported", "the function is not supported on doubles");
  return glsl(cx, instruction, ...operands);
}

/** A half's product is exact in 32 bits. Rounding the sum to odd there keeps the second rounding from adding error. */
function fusedHalves(cx: Lifting, ...halves: Value[]): Value {
  const [x, y, addend] = halves.map(({ type, id }) => new Num(cx, type, id).resize(32));
  const product = x.mul(y);
  const sum = product.add(addend);
  const part = sum.sub(product);
  const error = product.sub(sum.sub(part)).add(addend.sub(part));
  const towardZero = sum.bits().sub(error.bits().xor(sum.bits()).shr(31));
  return sum.unless(error.abs().gt(0), towardZero.or(1).asFloat()).resize(16).value;
}

function roundAway(cx: Lifting, value: Value): Value {
  const { type } = value;
  const whole = glsl(cx, Glsl.Trunc, value);
  const rest = glsl(cx, Glsl.FAbs, cx.apply(Op.FSub, type, value, whole));
  const further = cx.apply(Op.FAdd, type, whole, copySign(cx, floatConstant(cx, type, 1), value));
  return select(cx, test(cx, Op.FOrdGreaterThanEqual, rest, 0.5), further, whole);
}

/** Minus zero is below plus zero. Without `num` in its name, a NaN wins. */
function orderedExtreme(cx: Lifting, name: string, a: Value, b: Value): Value {
  const { type } = a;
  const isMinimum = name.startsWith("min");
  const tied = arithmetic(cx, isMinimum ? Opcode.Or : Opcode.And, asInteger(cx, a), asInteger(cx, b));
  const number = select(
    cx,
    test(cx, Op.FOrdEqual, a, b),
    bitcast(cx, tied, type),
    glsl(cx, isMinimum ? Glsl.NMin : Glsl.NMax, a, b),
  );
  if (name.endsWith("num") || cx.fastMath & FastMath.NoNaNs) return number;
  const hasNaN = arithmetic(cx, Opcode.Or, test(cx, Op.IsNan, a), test(cx, Op.IsNan, b));
  return select(cx, hasNaN, floatConstant(cx, type, Number.NaN), number);
}

/** Vulkan's is undefined for a negative base. */
function power(cx: Lifting, x: Value, y: Value): Value {
  const { type } = x;
  const both = (a: Value, b: Value): Value => arithmetic(cx, Opcode.And, a, b);
  const hasFraction = (value: Value): Value => test(cx, Op.FOrdNotEqual, glsl(cx, Glsl.Trunc, value), value);
  const one = floatConstant(cx, type, 1);
  const base = glsl(cx, Glsl.FAbs, x);
  const general = elementary(cx, Glsl.Exp2, cx.apply(Op.FMul, type, y, elementary(cx, Glsl.Log2, base)));
  const isOne = arithmetic(cx, Opcode.Or, test(cx, Op.FOrdEqual, y, 0), test(cx, Op.FOrdEqual, base, 1));
  const magnitude = select(cx, isOne, one, general);
  const isOdd = select(cx, hasFraction(y), cx.zero(isOne.type), hasFraction(times(cx, y, 0.5)));
  const isNegative = both(test(cx, Op.FOrdLessThan, x, 0), test(cx, Op.FOrdGreaterThan, x, Number.NEGATIVE_INFINITY));
  const isUndefined = both(isNegative, test(cx, Op.FUnordNotEqual, glsl(cx, Glsl.Trunc, y), y));
  return select(
    cx,
    isUndefined,
    floatConstant(cx, type, Number.NaN),
    select(cx, isOdd, copySign(cx, magnitude, x), magnitude),
  );
}

/** `ldexp` or `powi`, of scalars. */
export function scaled(cx: Lifting, name: string, x: Value, exponent: Value): Value {
  const { type } = x;
  const { b } = cx;
  const n = resize(cx, exponent, I32, true);
  if (name === "ldexp") {
    // Vulkan leaves large exponents undefined, so it takes three steps.
    const wide = type.bits === 16 ? FLOAT : type;
    const limit = integer(cx, I32, wide.bits === 64 ? 1000n : 120n);
    let result = convert(cx, Opcode.FPExt, x, wide);
    let left = n;
    for (let i = 0; i < 3; i++) {
      const step = glsl(cx, Glsl.SClamp, left, integer(cx, I32, -(limit.constant as bigint)), limit);
      result = cx.apply(Op.FMul, wide, result, glsl(cx, Glsl.Ldexp, floatConstant(cx, wide, 1), step));
      left = arithmetic(cx, Opcode.Sub, left, step);
    }
    return convert(cx, Opcode.FPTrunc, result, type);
  }
  const one = floatConstant(cx, type, 1);
  const [product] = b.loop(
    [one.id, x.id, cx.llvm("abs", I32, n).id],
    ([, , left]) => b.test(Op.INotEqual, left, b.word(0)),
    ([sofar, square, left]) => [
      b.select(resize(cx, nativeValue(I32, left), I1, false).id, cx.op(Op.FMul, type, sofar, square), sofar),
      cx.op(Op.FMul, type, square, square),
      b.binary(Op.ShiftRightLogical, left, b.word(1)),
    ],
  );
  const positive = nativeValue(type, product);
  return select(cx, compareWith(cx, Predicate.Less, n, 0), floatArithmetic(cx, Opcode.FDiv, one, positive), positive);
}

export function saturatingConversion(cx: Lifting, isSigned: boolean, value: Value, to: Type): Value {
  const x = value.type.scalar.bits === 16 ? convert(cx, Opcode.FPExt, value, shapedLike(to, FLOAT)) : value;
  const end = isSigned ? signBit(to) : 2n * signBit(to);
  const least = isSigned ? -end : 0n;
  return cx.exactly(() => {
    const plain = convert(cx, isSigned ? Opcode.FPToSI : Opcode.FPToUI, x, to);
    const capped = select(cx, test(cx, Op.FOrdGreaterThanEqual, x, Number(end)), integer(cx, to, end - 1n), plain);
    const bounded = select(cx, test(cx, Op.FOrdLessThanEqual, x, Number(least)), integer(cx, to, least), capped);
    return select(cx, test(cx, Op.IsNan, x), cx.zero(to), bounded);
  });
}

/** The mask's bits: two kinds of NaN, then the classes from minus infinity up to plus infinity. */
export function classify(cx: Lifting, value: Value, mask: number): Value {
  const sign = signBit(value.type);
  const normal = 1n << BigInt(fractionBits(value.type));
  const infinity = sign - normal;
  const quiet = infinity + normal / 2n;
  const bits = asInteger(cx, value);
  const magnitude = withConstant(cx, Opcode.And, bits, sign - 1n);
  const positives = [
    [0n, 1n],
    [1n, normal],
    [normal, infinity],
    [infinity, infinity + 1n],
  ];
  const negatives = positives.map((range) => range.map((bound) => bound + sign)).reverse();
  const ranges = [[infinity + 1n, quiet], [quiet, sign], ...negatives, ...positives];
  return ranges.reduce(
    (any, [start, end], i) => {
      if (((mask >> i) & 1) === 0) return any;
      const offset = withConstant(cx, Opcode.Sub, i < 2 ? magnitude : bits, start);
      return arithmetic(cx, Opcode.Or, any, compareWith(cx, Predicate.Below, offset, end - start));
    },
    cx.zero(shapedLike(value.type, I1)),
  );
}
