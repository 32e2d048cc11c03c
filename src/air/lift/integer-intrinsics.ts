/** LLVM's intrinsics on integers of any width. */
import { Glsl, Op } from "../../spirv/enums.generated.ts";
import { Opcode } from "../bitcode/module.ts";
import { I8, I32, intType, shapedLike, type Type, vectorType } from "../bitcode/types.ts";
import { bitcast } from "./bits.ts";
import { byLanes, fromParts, laneOf, select } from "./composites.ts";
import { integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import { glsl, signBit } from "./floats.ts";
import { arithmetic, compareIntegers, compareWith, Predicate, resize, withConstant } from "./integers.ts";
import type { Value } from "./values.ts";
import { fromWords, wordsOf } from "./wide-integers.ts";

/** Its operands and its result have one type. It declares as many operands as it takes. */
export type Uniform = (cx: Lifting, ...operands: Value[]) => Value;

export function integerIntrinsic(name: string): Uniform | undefined {
  switch (name) {
    case "abs":
      return (cx, a) => select(cx, isNegative(cx, a), arithmetic(cx, Opcode.Sub, cx.zero(a.type), a), a);
    case "smin":
      return extreme(Glsl.SMin, Predicate.Less);
    case "smax":
      return extreme(Glsl.SMax, Predicate.Greater);
    case "umin":
      return extreme(Glsl.UMin, Predicate.Below);
    case "umax":
      return extreme(Glsl.UMax, Predicate.Above);
    case "ctpop":
      return eachLane(countOnes);
    case "ctlz":
      return eachLane(leadingZeros);
    case "cttz":
      return eachLane(trailingZeros);
    case "bitreverse":
      return eachLane(reverseBits);
    case "bswap":
      return eachLane(swapBytes);
    case "fshl":
    case "fshr":
      return (cx, high, low, count) => funnelShift(cx, name === "fshl", high, low, count);
    case "uadd.sat":
    case "usub.sat":
    case "sadd.sat":
    case "ssub.sat":
    case "ushl.sat":
    case "sshl.sat":
      return (cx, a, b) => saturating(cx, name, a, b);
    default:
      return undefined;
  }
}

function eachLane(operate: (cx: Lifting, lane: Value) => Value): Uniform {
  return (cx, a) => byLanes(cx, a.type, [a], (lane) => operate(cx, lane));
}

function isNegative(cx: Lifting, value: Value): Value {
  return compareWith(cx, Predicate.Less, value, 0);
}

function extreme(instruction: Glsl, predicate: Predicate): Uniform {
  return (cx, a, b) =>
    a.type.scalar.bits === 32 ? glsl(cx, instruction, a, b) : select(cx, compareIntegers(cx, predicate, a, b), a, b);
}

// Vulkan counts and reverses bits in 32-bit words only.

function countOnes(cx: Lifting, value: Value): Value {
  const counts = wordsOf(cx, value, false).map((word) => cx.apply(Op.BitCount, I32, word));
  return resize(
    cx,
    counts.reduce((sum, count) => arithmetic(cx, Opcode.Add, sum, count)),
    value.type,
    false,
  );
}

/** The position that `find` gives in the last of `words` that is not zero, or `otherwise`. */
function findBit(cx: Lifting, find: Glsl, words: readonly [number, Value][], otherwise: number): Value {
  return words.reduce(
    (found, [i, word]) => {
      const position = withConstant(cx, Opcode.Add, glsl(cx, find, word), 32 * i);
      return select(cx, compareWith(cx, Predicate.Equal, word, 0), found, position);
    },
    integer(cx, I32, BigInt(otherwise)),
  );
}

function leadingZeros(cx: Lifting, value: Value): Value {
  const { type } = value;
  const highest = findBit(cx, Glsl.FindUMsb, [...wordsOf(cx, value, false).entries()], -1);
  return resize(cx, arithmetic(cx, Opcode.Sub, integer(cx, I32, BigInt(type.bits - 1)), highest), type, false);
}

function trailingZeros(cx: Lifting, value: Value): Value {
  const words = [...wordsOf(cx, value, false).entries()].reverse();
  return resize(cx, findBit(cx, Glsl.FindILsb, words, value.type.bits), value.type, false);
}

function reverseBits(cx: Lifting, value: Value): Value {
  const words = wordsOf(cx, value, false).map((word) => cx.apply(Op.BitReverse, I32, word));
  const whole = fromWords(cx, intType(32 * words.length), words.reverse());
  return resize(cx, withConstant(cx, Opcode.LShr, whole, whole.type.bits - value.type.bits), value.type, false);
}

function swapBytes(cx: Lifting, value: Value): Value {
  if (value.type.bits % 16 !== 0) cx.invalid("it needs an even number of bytes");
  const length = value.type.bits / 8;
  const bytes = bitcast(cx, value, vectorType(I8, length));
  const reversed = Array.from({ length }, (_, i) => laneOf(cx, bytes, length - 1 - i));
  return bitcast(cx, fromParts(cx, bytes.type, reversed), value.type);
}

/** The other half moves in two steps, since a shift by the whole width is undefined. */
function funnelShift(cx: Lifting, isLeft: boolean, high: Value, low: Value, amount: Value): Value {
  const { bits } = high.type.scalar;
  if (bits === 1) return isLeft ? high : low;
  const isPowerOfTwo = (bits & (bits - 1)) === 0;
  const count = isPowerOfTwo
    ? withConstant(cx, Opcode.And, amount, bits - 1)
    : withConstant(cx, Opcode.URem, amount, bits);
  const rest = arithmetic(cx, Opcode.Sub, integer(cx, high.type, BigInt(bits - 1)), count);
  const [forth, back] = isLeft ? [Opcode.Shl, Opcode.LShr] : [Opcode.LShr, Opcode.Shl];
  const other = arithmetic(cx, back, withConstant(cx, back, isLeft ? low : high, 1), rest);
  return arithmetic(cx, Opcode.Or, arithmetic(cx, forth, isLeft ? high : low, count), other);
}

/** The wrapped result, and whether it wrapped. `name` starts as `sadd` or `umul` does. */
export function withOverflow(cx: Lifting, name: string, a: Value, b: Value): Value[] {
  const { type } = a;
  const isSigned = name[0] === "s";
  const operation = name.slice(1, 4);
  if (operation === "shl") {
    const shifted = arithmetic(cx, Opcode.Shl, a, b);
    return [
      shifted,
      compareIntegers(cx, Predicate.NotEqual, arithmetic(cx, isSigned ? Opcode.AShr : Opcode.LShr, shifted, b), a),
    ];
  }
  if (operation === "mul") {
    const wide = shapedLike(type, intType(2 * type.scalar.bits));
    const whole = arithmetic(cx, Opcode.Mul, resize(cx, a, wide, isSigned), resize(cx, b, wide, isSigned));
    const product = resize(cx, whole, type, false);
    return [product, compareIntegers(cx, Predicate.NotEqual, resize(cx, product, wide, isSigned), whole)];
  }
  const adds = operation === "add";
  const result = arithmetic(cx, adds ? Opcode.Add : Opcode.Sub, a, b);
  if (!isSigned) return [result, compareIntegers(cx, adds ? Predicate.Below : Predicate.Above, result, a)];
  // It moved the way that the sign of `b` does not say.
  const movedBack = compareIntegers(cx, adds ? Predicate.Less : Predicate.Greater, result, a);
  return [result, arithmetic(cx, Opcode.Xor, movedBack, isNegative(cx, b))];
}

function saturating(cx: Lifting, name: string, a: Value, b: Value): Value {
  const { type } = a;
  const [result, overflows] = withOverflow(cx, name, a, b);
  if (name[0] === "u") return select(cx, overflows, integer(cx, type, name === "usub.sat" ? 0n : -1n), result);
  const limit = select(cx, isNegative(cx, a), integer(cx, type, signBit(type)), integer(cx, type, signBit(type) - 1n));
  return select(cx, overflows, limit, result);
}

export function threeWay(cx: Lifting, isSigned: boolean, type: Type, a: Value, b: Value): Value {
  const predicates = isSigned ? [Predicate.Greater, Predicate.Less] : [Predicate.Above, Predicate.Below];
  const [above, below] = predicates.map((predicate) => resize(cx, compareIntegers(cx, predicate, a, b), type, false));
  return arithmetic(cx, Opcode.Sub, above, below);
}
