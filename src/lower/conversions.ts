import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { LaneOp, Type } from "../lane/ops.ts";
import { SIGN_BIT } from "../semantics/bits.ts";
import { Decoration, FPRoundingMode, Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering } from "./context.ts";
import { absolute, applySign, countZeros, signMask } from "./integers.ts";
import {
  bitsOf,
  boolToWord,
  defineBits,
  defineWords,
  floatsOf,
  flushHalf,
  numberAt,
  numberResult,
  signedOf,
  singlesAt,
  toHalf,
  wordToBool,
} from "./numbers.ts";
import { partsOf } from "./pointer.ts";
import type { ShaderType } from "./types.ts";

/** OpConvertFToU to OpBitcast. */
export function lowerConversion(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  switch (opcode) {
    case Op.ConvertFToU:
    case Op.ConvertFToS: {
      const signed = opcode === Op.ConvertFToS;
      const isWide = numberResult(cx, Kind.Int).width === 64;
      const convert = (x: Value): Value =>
        isWide ? floatToPair(b, x, signed) : b.unary(signed ? LaneOp.FToS : LaneOp.FToU, x, Type.Word);
      defineBits(cx, floatsOf(cx, numberAt(cx, 3, Kind.Float)).map(convert));
      return;
    }
    case Op.ConvertSToF:
    case Op.ConvertUToF: {
      const signed = opcode === Op.ConvertSToF;
      const operand = numberAt(cx, 3, Kind.Int);
      const type = numberResult(cx, Kind.Float).width === 64 ? Type.Pair : Type.Word;
      const values = signed ? signedOf(b, operand) : bitsOf(b, operand);
      defineConverted(
        cx,
        values.map((x) => integerToFloat(b, x, signed, type)),
      );
      return;
    }
    case Op.UConvert:
    case Op.SConvert: {
      const operand = numberAt(cx, 3, Kind.Int);
      const values = opcode === Op.SConvert ? signedOf(b, operand) : bitsOf(b, operand);
      if (operand.type.width === numberResult(cx, Kind.Int).width) defineBits(cx, values);
      else {
        const words = values.map((x) => b.extract(x, 0));
        defineWords(cx, words, opcode === Op.SConvert);
      }
      return;
    }
    case Op.FConvert: {
      const { width } = numberResult(cx, Kind.Float);
      defineConverted(
        cx,
        floatsOf(cx, numberAt(cx, 3, Kind.Float)).map((x) => resizeFloat(b, x, width)),
      );
      return;
    }
    case Op.QuantizeToF16: {
      if (numberResult(cx, Kind.Float).width !== 32) cx.wrongResultType();
      const quantize = (x: Value): Value => b.unary(LaneOp.HalfToFloat, flushHalf(b, b.unary(LaneOp.FloatToHalf, x)));
      cx.define(singlesAt(cx, 3).map(quantize));
      return;
    }
    case Op.ConvertPtrToU: {
      const parts = partsOf(cx, cx.pointerAt(3));
      cx.define(
        numberResult(cx, Kind.Int, 1).width === 64 ? parts : repack(b, parts, 32, cx.resultType.width).slice(0, 1),
      );
      return;
    }
    case Op.ConvertUToPtr: {
      const { parts } = numberAt(cx, 3, Kind.Int, 1);
      if (cx.resultType.kind !== Kind.Pointer) cx.wrongResultType();
      cx.define([parts[0], parts[1] ?? b.constant(0)]);
      return;
    }
    case Op.Bitcast: {
      const operand = cx.operandAt(3);
      const from = partWidth(cx, operand.type);
      const to = partWidth(cx, cx.resultType);
      if (operand.type.parts * from !== cx.resultType.parts * to) cx.wrongResultType();
      cx.define(repack(b, partsOf(cx, operand), from, to));
      return;
    }
    default:
      cx.unsupportedInstruction();
  }
}

function defineConverted(cx: Lowering, values: readonly Value[]): void {
  const rounding = cx.declarations.parameter(cx.resultId, Decoration.FPRoundingMode);
  const isHalf = cx.resultType.width === 16;
  if (rounding !== undefined && rounding !== FPRoundingMode.RTE && !(isHalf && rounding === FPRoundingMode.RTZ)) {
    cx.fail("unsupported/rounding", "a conversion can round only to nearest, or toward zero if it gives a half float");
  }
  const towardZero = rounding === undefined ? cx.halfMode.towardZero : rounding === FPRoundingMode.RTZ;
  if (isHalf) cx.define(values.map((value) => toHalf(cx, value, towardZero)));
  else defineBits(cx, values);
}

function resizeFloat(b: LaneBuilder, x: Value, width: number): Value {
  if (b.isWide(x) === (width === 64)) return x;
  const resized = b.unary(LaneOp.FConvert, x, width === 64 ? Type.Pair : Type.Word);
  if (width !== 16) return resized;
  // Rounding to odd here keeps the second rounding, to a half float, from seeing a false tie.
  const back = b.unary(LaneOp.FConvert, resized, Type.Pair);
  const truncated = b.binary(LaneOp.ISub, resized, boolToWord(b, b.binary(LaneOp.FLt, b.fabs(x), b.fabs(back))));
  return b.binary(LaneOp.Or, truncated, boolToWord(b, b.binary(LaneOp.FLessOrGreater, x, back)));
}

function floatToPair(b: LaneBuilder, x: Value, signed: boolean): Value {
  return b.exactly(() => {
    const whole = b.unary(LaneOp.FTrunc, signed ? b.fabs(x) : x);
    const high = b.unary(LaneOp.FTrunc, b.fmul(whole, b.float(2 ** -32, x)));
    const low = b.fadd(b.fmul(high, b.float(-(2 ** 32), x)), whole);
    const magnitude = b.pair(b.unary(LaneOp.FToU, low, Type.Word), b.unary(LaneOp.FToU, high, Type.Word));
    if (!signed) return magnitude;
    const sign = signMask(b, b.extract(x, 1));
    return applySign(b, magnitude, b.pair(sign, sign));
  });
}

function integerToFloat(b: LaneBuilder, x: Value, signed: boolean, type: Type): Value {
  const op = signed ? LaneOp.SToF : LaneOp.UToF;
  if (!b.isWide(x)) return b.unary(op, x, type);
  if (type === Type.Pair) {
    const high = b.withConstant(LaneOp.FLdexp, b.unary(op, b.extract(x, 1), type), 32);
    return b.exactly(() => b.fadd(high, b.unary(LaneOp.UToF, b.extract(x, 0), type)));
  }
  // Convert the top 32 significant bits, with the lowest of them standing for all the rest.
  const magnitude = signed ? absolute(b, x) : x;
  const shift = b.withConstant(LaneOp.UMin, countZeros(b, LaneOp.LeadingZeros, b.extract(magnitude, 1)), 32);
  const normal = b.binary(LaneOp.Shl, magnitude, shift);
  const top = b.binary(LaneOp.Or, b.extract(normal, 1), boolToWord(b, wordToBool(b, b.extract(normal, 0))));
  const result = b.binary(LaneOp.FLdexp, b.unary(LaneOp.UToF, top), b.binary(LaneOp.ISub, b.constant(32), shift));
  return signed ? b.binary(LaneOp.Or, result, b.withConstant(LaneOp.And, b.extract(x, 1), SIGN_BIT)) : result;
}

/** Bits in each part of a type that OpBitcast takes. */
function partWidth(cx: Lowering, type: ShaderType): number {
  if (type.kind === Kind.Pointer) return 32;
  if (!type.isNumeric || type.width === 1) cx.invalid("a bit cast needs numbers or device addresses");
  return Math.min(type.width, 32);
}

/** Regroups bits from parts of one width into parts of another, the first part lowest. */
export function repack(b: LaneBuilder, parts: readonly Value[], from: number, to: number): readonly Value[] {
  if (from === to) return parts;
  const result: Value[] = [];
  for (let bit = 0; bit < parts.length * from; bit += to) {
    let part = parts[Math.floor(bit / from)];
    if (to < from) part = b.withConstant(LaneOp.And, b.withConstant(LaneOp.UShr, part, bit % from), 2 ** to - 1);
    for (let shift = from; shift < to; shift += from) {
      part = b.binary(LaneOp.Or, part, b.withConstant(LaneOp.Shl, parts[(bit + shift) / from], shift));
    }
    result.push(part);
  }
  return result;
}
