// Scalars and vectors as one Lane value a component. A 64-bit component is a Pair, and a half float is computed on
// as a float. A narrow integer is zero-extended, except where a signed operation asks otherwise.
import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { LaneOp, Type } from "../lane/ops.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering, Operand } from "./context.ts";
import type { ShaderType } from "./types.ts";

/** A function that makes a closure allocates for it on every call, even on the usual path that has no use for it. */
function mapWith<Owner>(
  owner: Owner,
  values: readonly Value[],
  width: number,
  map: (owner: Owner, value: Value, width: number) => Value,
): Value[] {
  return values.map((value) => map(owner, value, width));
}

export function bitsOf(b: LaneBuilder, { type, parts }: Operand): readonly Value[] {
  if (type.width !== 64) return parts;
  const components: Value[] = [];
  for (let i = 0; i < parts.length; i += 2) components.push(b.pair(parts[i], parts[i + 1]));
  return components;
}

export function floatsOf(cx: Lowering, operand: Operand): readonly Value[] {
  if (operand.type.width !== 16) return bitsOf(cx.b, operand);
  return mapWith(cx.b, operand.parts, 16, (b, part) => b.unary(LaneOp.HalfToFloat, part));
}

export function signedOf(b: LaneBuilder, operand: Operand): readonly Value[] {
  const { width } = operand.type;
  return width < 32 ? mapWith(b, operand.parts, width, signExtend) : bitsOf(b, operand);
}

export function signExtend(b: LaneBuilder, value: Value, width: number): Value {
  return width >= 32 ? value : b.ternary(LaneOp.SExtract, value, b.constant(0), b.constant(width));
}

export function truncate(b: LaneBuilder, value: Value, width: number): Value {
  return width >= 32 || width === 1 ? value : b.withConstant(LaneOp.And, value, (1 << width) - 1);
}

/** An operand that must be a scalar or vector of `kind`, with `length` components unless that is 0. */
export function numberAt(cx: Lowering, index: number, kind: Kind, length = 0): Operand {
  const operand = cx.operandAt(index);
  const { type } = operand;
  if (!type.isNumeric || type.scalar.kind !== kind || (length !== 0 && type.length !== length)) {
    cx.wrongType(cx.word(index));
  }
  return operand;
}

/** The result type, which must be a scalar or vector of `kind`. */
export function numberResult(cx: Lowering, kind: Kind, length = 0): ShaderType {
  const type = cx.resultType;
  if (!type.isNumeric || type.scalar.kind !== kind || (length !== 0 && type.length !== length)) cx.wrongResultType();
  return type;
}

export function floatsAt(cx: Lowering, index: number, like: ShaderType): readonly Value[] {
  return floatsOf(cx, cx.shaped(cx.word(index), like));
}

export function bitsAt(cx: Lowering, index: number, like: ShaderType): readonly Value[] {
  return bitsOf(cx.b, cx.shaped(cx.word(index), like));
}

export function conditionAt(cx: Lowering, index: number): Value {
  return numberAt(cx, index, Kind.Bool, 1).parts[0];
}

/** An integer operand of any width, as Words. A signed one saturates, since a far exponent or coordinate has a meaning. */
export function wordsAt(cx: Lowering, index: number, length = 0, signed = false): readonly Value[] {
  const { type, parts } = numberAt(cx, index, Kind.Int, length);
  if (type.width < 64) return signed && type.width < 32 ? mapWith(cx.b, parts, type.width, signExtend) : parts;
  const lows = parts.filter((_, i) => i % 2 === 0);
  return signed ? lows.map((low, i) => saturate(cx.b, low, parts[2 * i + 1])) : lows;
}

function saturate(b: LaneBuilder, low: Value, high: Value): Value {
  const fits = b.binary(LaneOp.IEq, high, b.withConstant(LaneOp.SShr, low, 31));
  return b.select(fits, low, b.withConstant(LaneOp.Xor, b.withConstant(LaneOp.SShr, high, 31), 0x7fffffff));
}

/** A float operand of any width, each component as a 32-bit float. */
export function singlesAt(cx: Lowering, index: number, length = 0): readonly Value[] {
  const operand = numberAt(cx, index, Kind.Float, length);
  const values = floatsOf(cx, operand);
  return operand.type.width === 64 ? values.map((value) => cx.b.unary(LaneOp.FConvert, value, Type.Word)) : values;
}

/** The parts of integers or Bools of `width` bits. */
export function partsOfBits(b: LaneBuilder, values: readonly Value[], width: number): readonly Value[] {
  if (width !== 64) return width === 32 || width === 1 ? values : mapWith(b, values, width, truncate);
  const parts: Value[] = [];
  for (const value of values) parts.push(b.extract(value, 0), b.extract(value, 1));
  return parts;
}

export function partsOfFloats(cx: Lowering, values: readonly Value[], width: number): readonly Value[] {
  if (width !== 16) return partsOfBits(cx.b, values, width);
  // Rounding the float result to nearest first could step over the value that truncation should give.
  if (cx.halfMode.towardZero)
    cx.fail("unsupported/rounding", "half-float arithmetic that rounds toward zero is not supported");
  return mapWith(cx, values, width, (owner, value) => toHalf(owner, value, false));
}

export function toHalf(cx: Lowering, value: Value, towardZero: boolean): Value {
  const { b } = cx;
  const half = towardZero ? b.binary(LaneOp.PackHalves, value, b.constant(0)) : b.unary(LaneOp.FloatToHalf, value);
  return cx.halfMode.flushDenormals ? flushHalf(b, half) : half;
}

export function flushHalf(b: LaneBuilder, half: Value): Value {
  const isDenormal = b.withConstant(LaneOp.IEq, b.withConstant(LaneOp.And, half, 0x7c00), 0);
  return b.select(isDenormal, b.withConstant(LaneOp.And, half, 0x8000), half);
}

export function defineBits(cx: Lowering, values: readonly Value[]): void {
  cx.define(partsOfBits(cx.b, values, cx.resultType.width));
}

export function defineFloats(cx: Lowering, values: readonly Value[]): void {
  cx.define(partsOfFloats(cx, values, cx.resultType.width));
}

/** Gives Words as an integer result of any width. */
export function defineWords(cx: Lowering, words: readonly Value[], signed = false): void {
  cx.define(partsOfWords(cx.b, words, numberResult(cx, Kind.Int).width, signed));
}

export function partsOfWords(
  b: LaneBuilder,
  words: readonly Value[],
  width: number,
  signed: boolean,
): readonly Value[] {
  return partsOfBits(b, width === 64 ? words.map((word) => widen(b, word, signed)) : words, width);
}

/** The Words of a Word, a Pair or a wider value. */
export function split(b: LaneBuilder, value: Value): Value[] {
  const words: Value[] = [];
  for (let i = 0; i < b.code.type(value); i++) words.push(b.extract(value, i));
  return words;
}

export function widen(b: LaneBuilder, word: Value, signed: boolean): Value {
  return b.pair(word, signed ? b.withConstant(LaneOp.SShr, word, 31) : b.constant(0));
}

export function defineBools(cx: Lowering, values: readonly Value[]): void {
  numberResult(cx, Kind.Bool);
  cx.define(values);
}

export function boolToWord(b: LaneBuilder, condition: Value): Value {
  return b.select(condition, b.constant(1), b.constant(0));
}

export function wordToBool(b: LaneBuilder, word: Value): Value {
  return b.not(b.withConstant(LaneOp.IEq, word, 0));
}
