// Core arithmetic, bit operations, comparisons and logic, component by component.
import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { COMPARISONS, Compare } from "../lane/comparisons.ts";
import { LaneOp } from "../lane/ops.ts";
import { Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering, Operand } from "./context.ts";
import * as integers from "./integers.ts";
import {
  bitsAt,
  bitsOf,
  boolToWord,
  defineBits,
  defineBools,
  defineFloats,
  defineWords,
  floatsAt,
  floatsOf,
  numberAt,
  numberResult,
  partsOfBits,
  signedOf,
  truncate,
  wordsAt,
} from "./numbers.ts";
import { sameShape } from "./types.ts";

/** Returns false if the opcode is not one of these. */
export function lowerArithmetic(cx: Lowering, opcode: Op): boolean {
  return lowerFloat(cx, opcode) || lowerInteger(cx, opcode) || lowerComparison(cx, opcode) || lowerLogic(cx, opcode);
}

function lowerFloat(cx: Lowering, opcode: Op): boolean {
  const { b } = cx;
  switch (opcode) {
    case Op.FNegate:
      lowerNegation(cx);
      return true;
    case Op.FAdd:
    case Op.FSub:
    case Op.FMul:
    case Op.FDiv:
    case Op.FRem:
    case Op.FMod: {
      const type = numberResult(cx, Kind.Float);
      const x = floatsAt(cx, 3, type);
      const y = floatsAt(cx, 4, type);
      const result: Value[] = new Array(x.length);
      for (let i = 0; i < x.length; i++) result[i] = floatBinary(b, opcode, x[i], y[i]);
      defineFloats(cx, result);
      return true;
    }
    case Op.FmaKHR:
      lowerFma(cx);
      return true;
    default:
      return false;
  }
}

function lowerNegation(cx: Lowering): void {
  const { b } = cx;
  const type = numberResult(cx, Kind.Float);
  const flip = (x: Value): Value => (type.width === 16 ? b.withConstant(LaneOp.Xor, x, 0x8000) : b.fneg(x));
  defineBits(cx, bitsAt(cx, 3, type).map(flip));
}

function lowerFma(cx: Lowering): void {
  const type = numberResult(cx, Kind.Float);
  const [x, y, z] = [3, 4, 5].map((index) => floatsAt(cx, index, type));
  defineFloats(
    cx,
    x.map((_, i) => cx.b.ternary(LaneOp.FFma, x[i], y[i], z[i])),
  );
}

function floatBinary(b: LaneBuilder, opcode: Op, x: Value, y: Value): Value {
  if (opcode === Op.FMul) return b.fmul(x, y);
  if (opcode === Op.FAdd) return b.fadd(x, y);
  if (opcode === Op.FSub) return b.fsub(x, y);
  const quotient = b.fdiv(x, y);
  if (opcode === Op.FDiv) return quotient;
  return b.fsub(x, b.fmul(y, b.unary(opcode === Op.FMod ? LaneOp.FFloor : LaneOp.FTrunc, quotient)));
}

type IntegerBinary = (cx: Lowering, x: Value, y: Value) => Value;

function direct(op: LaneOp): IntegerBinary {
  return (cx, x, y) => integers.integerOp(cx.b, op, x, y);
}

const INTEGER_BINARY = new Map<Op, IntegerBinary>([
  [Op.IAdd, direct(LaneOp.IAdd)],
  [Op.ISub, direct(LaneOp.ISub)],
  [Op.IMul, direct(LaneOp.IMul)],
  [Op.BitwiseAnd, direct(LaneOp.And)],
  [Op.BitwiseOr, direct(LaneOp.Or)],
  [Op.BitwiseXor, direct(LaneOp.Xor)],
  [Op.UDiv, (cx, x, y) => integers.divideUnsigned(cx, x, y, false)],
  [Op.UMod, (cx, x, y) => integers.divideUnsigned(cx, x, y, true)],
  [Op.SDiv, (cx, x, y) => integers.divideSigned(cx, x, y, false)],
  [Op.SRem, (cx, x, y) => integers.divideSigned(cx, x, y, true)],
  [Op.SMod, integers.modulo],
]);

function integersOf(b: LaneBuilder, operand: Operand, signed: boolean): readonly Value[] {
  return signed ? signedOf(b, operand) : bitsOf(b, operand);
}

/** Maps the integer operand at `index`, which has the result's type. */
export function mapIntegers(cx: Lowering, index: number, signed: boolean, map: (x: Value, i: number) => Value): true {
  defineBits(cx, integersLikeResult(cx, index, signed).map(map));
  return true;
}

export function integersLikeResult(cx: Lowering, index: number, signed: boolean): readonly Value[] {
  return integersOf(cx.b, cx.shaped(cx.word(index), numberResult(cx, Kind.Int)), signed);
}

function lowerInteger(cx: Lowering, opcode: Op): boolean {
  const binary = INTEGER_BINARY.get(opcode);
  if (binary) {
    const signed = opcode === Op.SDiv || opcode === Op.SRem || opcode === Op.SMod;
    const y = integersLikeResult(cx, 4, signed);
    const x = integersLikeResult(cx, 3, signed);
    const result: Value[] = new Array(x.length);
    for (let i = 0; i < x.length; i++) result[i] = binary(cx, x[i], y[i]);
    defineBits(cx, result);
    return true;
  }
  return lowerBits(cx, opcode);
}

function lowerBits(cx: Lowering, opcode: Op): boolean {
  const { b } = cx;
  switch (opcode) {
    case Op.SNegate:
      return mapIntegers(cx, 3, false, (x) => integers.negate(b, x));
    case Op.Not:
      return mapIntegers(cx, 3, false, (x) => integers.complement(b, x));
    case Op.ShiftLeftLogical:
    case Op.ShiftRightLogical:
    case Op.ShiftRightArithmetic: {
      const signed = opcode === Op.ShiftRightArithmetic;
      const op = opcode === Op.ShiftLeftLogical ? LaneOp.Shl : signed ? LaneOp.SShr : LaneOp.UShr;
      const counts = wordsAt(cx, 4, cx.resultType.length);
      return mapIntegers(cx, 3, signed, (x, i) => b.binary(op, x, counts[i]));
    }
    case Op.BitReverse:
      return mapIntegers(cx, 3, false, (x) => integers.reverseBits(b, x, cx.resultType.width));
    case Op.BitCount:
      defineWords(
        cx,
        bitsOf(b, numberAt(cx, 3, Kind.Int)).map((x) => integers.countBits(b, x)),
      );
      return true;
    case Op.BitFieldUExtract:
    case Op.BitFieldSExtract: {
      const [offset] = wordsAt(cx, 4, 1);
      const [count] = wordsAt(cx, 5, 1);
      return mapIntegers(cx, 3, false, (x) =>
        integers.extractField(b, x, offset, count, opcode === Op.BitFieldSExtract),
      );
    }
    case Op.BitFieldInsert: {
      const field = integersLikeResult(cx, 4, false);
      const [offset] = wordsAt(cx, 5, 1);
      const [count] = wordsAt(cx, 6, 1);
      return mapIntegers(cx, 3, false, (x, i) => integers.insertField(b, x, field[i], offset, count));
    }
    case Op.IAddCarry:
    case Op.ISubBorrow:
    case Op.UMulExtended:
    case Op.SMulExtended:
      lowerWithTwoResults(cx, opcode);
      return true;
    default:
      return false;
  }
}

/** The operations whose result is a struct of the low half and the carry or high half. */
function lowerWithTwoResults(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  const signed = opcode === Op.SMulExtended;
  const first = numberAt(cx, 3, Kind.Int);
  const { width } = first.type;
  const { members } = cx.resultType;
  if (members.length !== 2 || !members.every((member) => sameShape(member.type, first.type))) cx.wrongResultType();
  const xs = integersOf(b, first, signed);
  const ys = integersOf(b, cx.shaped(cx.word(4), first.type), signed);
  const op = opcode === Op.IAddCarry ? LaneOp.IAdd : opcode === Op.ISubBorrow ? LaneOp.ISub : LaneOp.IMul;
  const lows = xs.map((x, i) => integers.integerOp(b, op, x, ys[i]));
  const highs = xs.map((x, i) => {
    if (op === LaneOp.IMul) {
      return width < 32 ? b.withConstant(LaneOp.UShr, lows[i], width) : integers.multiplyHigh(b, x, ys[i], signed);
    }
    const less =
      op === LaneOp.IAdd ? b.binary(LaneOp.ULt, truncate(b, lows[i], width), x) : b.binary(LaneOp.ULt, x, ys[i]);
    return width === 64 ? b.pair(boolToWord(b, less), b.constant(0)) : boolToWord(b, less);
  });
  cx.define(partsOfBits(b, [...lows, ...highs], width));
}

function lowerComparison(cx: Lowering, opcode: Op): boolean {
  const { b } = cx;
  if (opcode === Op.IsNan || opcode === Op.IsInf) {
    const isNan = (x: Value): Value => b.not(b.binary(LaneOp.FEq, x, x));
    const isInf = (x: Value): Value => b.binary(LaneOp.FEq, b.fabs(x), b.float(Number.POSITIVE_INFINITY, x));
    defineBools(cx, floatsOf(cx, numberAt(cx, 3, Kind.Float)).map(opcode === Op.IsNan ? isNan : isInf));
    return true;
  }
  const comparison = COMPARISONS.get(opcode);
  if (comparison === undefined) return false;
  const op: LaneOp = comparison & Compare.OpMask;
  const isFloat = op >= LaneOp.FEq;
  const first = numberAt(cx, comparison & Compare.Swapped ? 4 : 3, isFloat ? Kind.Float : Kind.Int);
  const second = cx.shaped(cx.word(comparison & Compare.Swapped ? 3 : 4), first.type);
  const xs = isFloat ? floatsOf(cx, first) : integersOf(b, first, op === LaneOp.SLt);
  const ys = isFloat ? floatsOf(cx, second) : integersOf(b, second, op === LaneOp.SLt);
  const results = xs.map((x, i) => b.binary(op, x, ys[i]));
  defineBools(cx, comparison & Compare.Negated ? results.map((result) => b.not(result)) : results);
  return true;
}

function lowerLogic(cx: Lowering, opcode: Op): boolean {
  const { b } = cx;
  if (opcode === Op.Any || opcode === Op.All) {
    const op = opcode === Op.Any ? LaneOp.Or : LaneOp.And;
    defineBools(cx, [numberAt(cx, 3, Kind.Bool).parts.reduce((all, part) => b.binary(op, all, part))]);
    return true;
  }
  if (opcode < Op.LogicalEqual || opcode > Op.LogicalNot) return false;
  const xs = numberAt(cx, 3, Kind.Bool).parts;
  const ys = opcode === Op.LogicalNot ? xs : numberAt(cx, 4, Kind.Bool, xs.length).parts;
  const combine = (x: Value, i: number): Value => {
    if (opcode === Op.LogicalNot) return b.not(x);
    if (opcode === Op.LogicalEqual) return b.not(b.binary(LaneOp.Xor, x, ys[i]));
    return b.binary(
      opcode === Op.LogicalNotEqual ? LaneOp.Xor : opcode === Op.LogicalOr ? LaneOp.Or : LaneOp.And,
      x,
      ys[i],
    );
  };
  defineBools(cx, xs.map(combine));
  return true;
}
