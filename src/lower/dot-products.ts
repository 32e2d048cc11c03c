import type { Value } from "../ir/code.ts";
import { LaneOp } from "../lane/ops.ts";
import { Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering } from "./context.ts";
import { complement, integerLike, integerOp, signMask } from "./integers.ts";
import {
  bitsAt,
  bitsOf,
  defineBits,
  numberAt,
  numberResult,
  signExtend,
  signedOf,
  truncate,
  widen,
} from "./numbers.ts";

/** The integer dot products, OpSDot to OpSUDotAccSat. */
export function lowerIntegerDot(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  const type = numberResult(cx, Kind.Int, 1);
  const signed = opcode !== Op.UDot && opcode !== Op.UDotAccSat;
  const xs = factors(cx, 3, signed, type.width);
  const ys = factors(cx, 4, opcode === Op.SDot || opcode === Op.SDotAccSat, type.width);
  if (xs.length !== ys.length) cx.wrongType(cx.word(4));
  const dot = xs.map((x, i) => integerOp(b, LaneOp.IMul, x, ys[i])).reduce((sum, x) => b.binary(LaneOp.IAdd, sum, x));
  const accumulates = opcode >= Op.SDotAccSat;
  defineBits(cx, [accumulates ? addSaturating(cx, dot, bitsAt(cx, 5, type)[0], type.width, signed) : dot]);
}

function factors(cx: Lowering, index: number, signed: boolean, width: number): readonly Value[] {
  const { b } = cx;
  const operand = numberAt(cx, index, Kind.Int);
  const isPacked = operand.type.length === 1;
  if (isPacked ? operand.type.width !== 32 : operand.type.width > width) cx.wrongType(cx.word(index));
  const byte = (offset: number): Value =>
    b.ternary(signed ? LaneOp.SExtract : LaneOp.UExtract, operand.parts[0], b.constant(offset), b.constant(8));
  const values = isPacked ? [0, 8, 16, 24].map(byte) : signed ? signedOf(b, operand) : bitsOf(b, operand);
  return values.map((value) => (width === 64 && !b.isWide(value) ? widen(b, value, signed) : value));
}

function addSaturating(cx: Lowering, x: Value, y: Value, width: number, signed: boolean): Value {
  const { b } = cx;
  if (width < 32) {
    const extend = signed ? signExtend : truncate;
    const sum = b.binary(LaneOp.IAdd, extend(b, x, width), extend(b, y, width));
    const most = 2 ** (signed ? width - 1 : width) - 1;
    return b.withConstant(LaneOp.SMax, b.withConstant(LaneOp.SMin, sum, most), signed ? -most - 1 : 0);
  }
  const sum = b.binary(LaneOp.IAdd, x, y);
  const ones = integerLike(b, x, -1);
  if (!signed) return b.select(b.binary(LaneOp.ULt, sum, x), ones, sum);
  const sameSigns = complement(b, integerOp(b, LaneOp.Xor, x, y));
  const flipped = integerOp(b, LaneOp.And, sameSigns, integerOp(b, LaneOp.Xor, sum, x));
  const limit = integerOp(b, LaneOp.Xor, signMask(b, x), b.withConstant(LaneOp.UShr, ones, 1));
  return b.select(b.binary(LaneOp.SLt, flipped, integerLike(b, x, 0)), limit, sum);
}
