/** Integers of more than 64 bits, as lists of 32-bit words from the lowest up. */
import { Op } from "../../spirv/enums.generated.ts";
import { Opcode } from "../bitcode/module.ts";
import { I1, I32, I64, intType, type Type } from "../bitcode/types.ts";
import { joinWords } from "./bits.ts";
import { pack, select, unpack } from "./composites.ts";
import { integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import {
  arithmetic,
  compareIntegers,
  compareWith,
  isSignedOperation,
  Predicate,
  resize,
  withConstant,
} from "./integers.ts";
import { compositeValue, nativeValue, type Value } from "./values.ts";

/** Of an integer of any width. The last is extended to 32 bits. */
export function wordsOf(cx: Lifting, value: Value, isSigned: boolean): Value[] {
  const { bits } = value.type;
  if (bits <= 32) return [resize(cx, value, I32, isSigned)];
  if (bits <= 64) {
    const whole = resize(cx, value, I64, isSigned);
    return [resize(cx, whole, I32, false), upperWord(cx, whole)];
  }
  cx.spend(value.parts.length);
  if (!isSigned) return [...value.parts];
  const top = resize(cx, value.parts[value.parts.length - 1], intType(bits % 32 || 32), false);
  return value.parts.with(-1, resize(cx, top, I32, true));
}

/** Words beyond the type's width are dropped. */
export function fromWords(cx: Lifting, type: Type, words: readonly Value[]): Value {
  const { bits } = type;
  if (bits <= 64) return resize(cx, bits <= 32 ? words[0] : joinWords(cx, words[0], words[1]), type, false);
  const parts = words.slice(0, Math.ceil(bits / 32));
  if (bits % 32 !== 0) parts.push(withConstant(cx, Opcode.And, parts.pop() as Value, 2 ** (bits % 32) - 1));
  return compositeValue(type, parts);
}

export function upperWord(cx: Lifting, value: Value): Value {
  return resize(cx, withConstant(cx, Opcode.LShr, value, 32), I32, false);
}

function fillerOf(cx: Lifting, words: readonly Value[], isSigned: boolean): Value {
  return isSigned ? withConstant(cx, Opcode.AShr, words[words.length - 1], 31) : integer(cx, I32, 0n);
}

export function resizeWide(cx: Lifting, value: Value, to: Type, isSigned: boolean): Value {
  const words = wordsOf(cx, value, isSigned);
  const filler = fillerOf(cx, words, isSigned);
  while (32 * words.length < to.bits) words.push(filler);
  return fromWords(cx, to, words);
}

export function compareWide(cx: Lifting, predicate: Predicate, a: Value, b: Value): Value {
  const isSigned = predicate >= Predicate.Greater;
  const unsigned = isSigned ? predicate - Predicate.Greater + Predicate.Above : predicate;
  const xs = wordsOf(cx, a, isSigned);
  const ys = wordsOf(cx, b, isSigned);
  // The highest word that differs decides.
  let result = compareIntegers(cx, unsigned, xs[0], ys[0]);
  for (let i = 1; i < xs.length; i++) {
    const here = compareIntegers(cx, i === xs.length - 1 ? predicate : unsigned, xs[i], ys[i]);
    result = select(cx, compareIntegers(cx, Predicate.Equal, xs[i], ys[i]), result, here);
  }
  return result;
}

export function wideArithmetic(cx: Lifting, opcode: Opcode, a: Value, b: Value): Value {
  const { type } = a;
  if (opcode >= Opcode.UDiv && opcode <= Opcode.SRem) return divide(cx, opcode, a, b);
  const xs = wordsOf(cx, a, opcode === Opcode.AShr);
  const ys = b.parts;
  if (opcode >= Opcode.And)
    return compositeValue(
      type,
      xs.map((x, i) => arithmetic(cx, opcode, x, ys[i])),
    );
  if (opcode >= Opcode.Shl) return fromWords(cx, type, shift(cx, opcode, xs, ys[0]));
  return fromWords(cx, type, opcode === Opcode.Mul ? multiply(cx, xs, ys) : add(cx, opcode, xs, ys));
}

function widen(cx: Lifting, word: Value): Value {
  return resize(cx, word, I64, false);
}

function add(cx: Lifting, opcode: Opcode, xs: readonly Value[], ys: readonly Value[]): Value[] {
  let carry = integer(cx, I64, 0n);
  return xs.map((x, i) => {
    const sum = arithmetic(cx, Opcode.Add, arithmetic(cx, opcode, widen(cx, x), widen(cx, ys[i])), carry);
    carry = withConstant(cx, Opcode.AShr, sum, 32);
    return resize(cx, sum, I32, false);
  });
}

function multiply(cx: Lifting, xs: readonly Value[], ys: readonly Value[]): Value[] {
  const sums: Value[] = new Array(xs.length).fill(integer(cx, I32, 0n));
  cx.spend(xs.length ** 2);
  for (const [i, x] of xs.entries()) {
    let carry = integer(cx, I64, 0n);
    for (let k = i; k < xs.length; k++) {
      const product = arithmetic(cx, Opcode.Mul, widen(cx, x), widen(cx, ys[k - i]));
      const sum = arithmetic(cx, Opcode.Add, arithmetic(cx, Opcode.Add, product, widen(cx, sums[k])), carry);
      sums[k] = resize(cx, sum, I32, false);
      carry = withConstant(cx, Opcode.LShr, sum, 32);
    }
  }
  return sums;
}

/** By whole words, a bit of the count at a time, and then by the rest. */
function shift(cx: Lifting, opcode: Opcode, xs: readonly Value[], count: Value): Value[] {
  const isLeft = opcode === Opcode.Shl;
  const filler = fillerOf(cx, xs, opcode === Opcode.AShr);
  let words = xs;
  for (let step = 1; step < xs.length; step *= 2) {
    const moves =
      count.constant === undefined
        ? compareWith(cx, Predicate.NotEqual, withConstant(cx, Opcode.And, count, 32 * step), 0)
        : integer(cx, I1, count.constant / BigInt(32 * step));
    words = words.map((word, i, all) => select(cx, moves, all[isLeft ? i - step : i + step] ?? filler, word));
  }
  const rest = widen(cx, withConstant(cx, Opcode.And, count, 31));
  return words.map((word, i) =>
    isLeft
      ? upperWord(cx, arithmetic(cx, opcode, joinWords(cx, words[i - 1] ?? filler, word), rest))
      : resize(cx, arithmetic(cx, Opcode.LShr, joinWords(cx, word, words[i + 1] ?? filler), rest), I32, false),
  );
}

function divide(cx: Lifting, opcode: Opcode, a: Value, b: Value): Value {
  const wantsQuotient = opcode <= Opcode.SDiv;
  if (!isSignedOperation(opcode)) return longDivision(cx, a, b)[wantsQuotient ? 0 : 1];
  const [aSign, bSign] = [a, b].map((value) => compareWith(cx, Predicate.Less, value, 0));
  const negatedIf = (condition: Value, value: Value): Value =>
    select(cx, condition, arithmetic(cx, Opcode.Sub, integer(cx, a.type, 0n), value), value);
  const [quotient, remainder] = longDivision(cx, negatedIf(aSign, a), negatedIf(bSign, b));
  return wantsQuotient ? negatedIf(arithmetic(cx, Opcode.Xor, aSign, bSign), quotient) : negatedIf(aSign, remainder);
}

/** The quotient and the remainder. The dividend's bits move into the remainder, and the quotient's take their place. */
function longDivision(cx: Lifting, dividend: Value, divisor: Value): Value[] {
  const { type } = dividend;
  const { length } = dividend.parts;
  const valuesOf = (ids: number[]): Value[] =>
    [1, 1 + length].map((start) => unpack(type, undefined, ids.slice(start, start + length)));
  const idsOf = (...values: Value[]): number[] => values.flatMap((value) => pack(cx, value, undefined));
  const last = cx.b.loop(
    idsOf(integer(cx, I32, 0n), dividend, integer(cx, type, 0n)),
    ([trips]) => cx.b.test(Op.ULessThan, trips, cx.b.word(type.bits)),
    (ids) => {
      const [bits, rest] = valuesOf(ids);
      const top = withConstant(cx, Opcode.LShr, bits, type.bits - 1);
      const doubled = arithmetic(cx, Opcode.Or, withConstant(cx, Opcode.Shl, rest, 1), top);
      const overflows = compareWith(cx, Predicate.Less, rest, 0);
      const fits = arithmetic(cx, Opcode.Or, overflows, compareIntegers(cx, Predicate.AboveOrEqual, doubled, divisor));
      return idsOf(
        withConstant(cx, Opcode.Add, nativeValue(I32, ids[0]), 1),
        arithmetic(cx, Opcode.Or, withConstant(cx, Opcode.Shl, bits, 1), resize(cx, fits, type, false)),
        select(cx, fits, arithmetic(cx, Opcode.Sub, doubled, divisor), doubled),
      );
    },
  );
  return valuesOf(last);
}
