/**
 * Evaluates operations on constants, through the evaluator that the interpreter and the back ends use.
 * It leaves alone whatever is undefined, or depends on how a device treats NaNs and denormals.
 */
import { NONE, type Value } from "../../ir/code.ts";
import { COMPARISONS, Compare } from "../../lane/comparisons.ts";
import { evaluate, evaluateWide } from "../../lane/evaluate.ts";
import { LaneOp, Type } from "../../lane/ops.ts";
import { highWord, joinWords, lowWord, SIGN_BIT, toFloat } from "../../semantics/bits.ts";
import { Glsl, Op } from "../../spirv/enums.generated.ts";
import {
  constantPart,
  highBits,
  isConstant,
  isVector,
  partCount,
  scalarConstant,
  scalarType,
  widthOf,
} from "./constants.ts";
import { type Program, Trait } from "./program.ts";

const INTEGER_OPS: Partial<Record<Op, LaneOp>> = {
  [Op.IAdd]: LaneOp.IAdd,
  [Op.ISub]: LaneOp.ISub,
  [Op.IMul]: LaneOp.IMul,
  [Op.BitwiseAnd]: LaneOp.And,
  [Op.BitwiseOr]: LaneOp.Or,
  [Op.BitwiseXor]: LaneOp.Xor,
  [Op.Not]: LaneOp.Not,
  [Op.LogicalAnd]: LaneOp.And,
  [Op.LogicalOr]: LaneOp.Or,
  [Op.LogicalNotEqual]: LaneOp.Xor,
  [Op.LogicalEqual]: LaneOp.IEq,
  [Op.LogicalNot]: LaneOp.Not,
  [Op.BitCount]: LaneOp.BitCount,
  [Op.BitReverse]: LaneOp.BitReverse,
  [Op.Select]: LaneOp.Select,
};

const SHIFTS: Partial<Record<Op, LaneOp>> = {
  [Op.ShiftLeftLogical]: LaneOp.Shl,
  [Op.ShiftRightLogical]: LaneOp.UShr,
  [Op.ShiftRightArithmetic]: LaneOp.SShr,
};

const FLOAT_OPS: Partial<Record<Op, LaneOp>> = {
  [Op.FAdd]: LaneOp.FAdd,
  [Op.FMul]: LaneOp.FMul,
  [Op.VectorTimesScalar]: LaneOp.FMul,
  [Op.FDiv]: LaneOp.FDiv,
  [Op.FNegate]: LaneOp.FNeg,
};

const GLSL_INTEGER_OPS: Partial<Record<Glsl, LaneOp>> = {
  [Glsl.SMin]: LaneOp.SMin,
  [Glsl.SMax]: LaneOp.SMax,
  [Glsl.UMin]: LaneOp.UMin,
  [Glsl.UMax]: LaneOp.UMax,
  [Glsl.FindILsb]: LaneOp.TrailingZeros,
};

const GLSL_FLOAT_OPS: Partial<Record<Glsl, LaneOp>> = {
  [Glsl.FAbs]: LaneOp.FAbs,
  [Glsl.Floor]: LaneOp.FFloor,
  [Glsl.Ceil]: LaneOp.FCeil,
  [Glsl.Trunc]: LaneOp.FTrunc,
  [Glsl.RoundEven]: LaneOp.FRoundEven,
  [Glsl.Fract]: LaneOp.FFract,
  [Glsl.Sqrt]: LaneOp.FSqrt,
  [Glsl.InverseSqrt]: LaneOp.FRsq,
  [Glsl.Exp2]: LaneOp.FExp2,
  [Glsl.Log2]: LaneOp.FLog2,
  [Glsl.Sin]: LaneOp.FSin,
  [Glsl.Cos]: LaneOp.FCos,
  [Glsl.FMin]: LaneOp.FMin,
  [Glsl.FMax]: LaneOp.FMax,
  [Glsl.NMin]: LaneOp.FMin,
  [Glsl.NMax]: LaneOp.FMax,
};

const CLAMPS: Partial<Record<Glsl, readonly [Glsl, Glsl]>> = {
  [Glsl.SClamp]: [Glsl.SMax, Glsl.SMin],
  [Glsl.UClamp]: [Glsl.UMax, Glsl.UMin],
  [Glsl.FClamp]: [Glsl.FMax, Glsl.FMin],
  [Glsl.NClamp]: [Glsl.FMax, Glsl.FMin],
};

/** The constant that an operation on scalars or vectors gives, or NONE. */
export function foldOperation(p: Program, opcode: Op, type: Value, operands: readonly number[]): Value {
  const { code } = p;
  const isExtended = opcode === Op.ExtInst;
  if (isExtended && !p.has(operands[0], Trait.GlslSet)) return NONE;
  const values = isExtended ? operands.slice(2) : operands;
  if (values.length === 0 || !values.every((value) => value > 0 && isConstant(p, value))) return NONE;
  if (opcode === Op.Any || opcode === Op.All) return foldReduction(p, opcode, type, values[0]);
  const glsl = isExtended ? ~operands[1] : -1;
  const count = isVector(p, type) ? partCount(p, type) : 0;
  if (count === 0) return foldScalar(p, opcode, glsl, type, values);
  const parts: Value[] = [];
  for (let i = 0; i < count; i++) {
    const scalars = values.map((value) => {
      if (!isVector(p, code.type(value))) return opcode === Op.Bitcast ? NONE : value;
      return partCount(p, code.type(value)) === count ? constantPart(p, value, i) : NONE;
    });
    const part = foldScalar(p, opcode, glsl, scalarType(p, type), scalars);
    if (part === NONE) return NONE;
    parts.push(part);
  }
  return p.global(Op.ConstantComposite, type, parts);
}

function foldReduction(p: Program, opcode: Op, type: Value, vector: Value): Value {
  const parts = Array.from({ length: partCount(p, p.code.type(vector)) }, (_, i) => constantPart(p, vector, i));
  if (widthOf(p, type) !== 1 || !parts.every((part) => isConstant(p, part))) return NONE;
  const isTrue = (part: Value): boolean => p.code.immediate(part) !== 0;
  return scalarConstant(p, type, +(opcode === Op.Any ? parts.some(isTrue) : parts.every(isTrue)));
}

function foldScalar(p: Program, opcode: Op, glsl: number, type: Value, values: readonly Value[]): Value {
  const { code } = p;
  const width = widthOf(p, type);
  if (width === 0 || !values.every((value) => isConstant(p, value) && widthOf(p, code.type(value)) !== 0)) return NONE;
  const isWord = (each: Value): boolean => widthOf(p, each) === 32 || widthOf(p, each) === 1;
  if (!isWord(type) || !values.every((value) => isWord(code.type(value))))
    return foldOtherWidths(p, opcode, type, values);
  const [a, b = 0, c = 0] = values.map((value) => code.immediate(value));
  const bits = glsl < 0 ? foldCore(p, opcode, width, a, b, c) : foldGlsl(p, glsl, a, b, c);
  return bits === undefined ? NONE : scalarConstant(p, type, bits);
}

function foldCore(p: Program, opcode: Op, width: number, a: number, b: number, c: number): number | undefined {
  const integer = INTEGER_OPS[opcode];
  if (integer !== undefined) return evaluate(integer, width === 1 ? Type.Bool : Type.Word, a, b, c);
  const shift = SHIFTS[opcode];
  if (shift !== undefined) return b >>> 0 < 32 ? evaluate(shift, Type.Word, a, b, 0) : undefined;
  const float = FLOAT_OPS[opcode];
  if (float !== undefined) return foldFloat(p, float, a, b);
  const comparison = COMPARISONS.get(opcode);
  if (comparison !== undefined) {
    const op: LaneOp = comparison & Compare.OpMask;
    if (op >= LaneOp.FEq && !(isOrdinary(a) && isOrdinary(b))) return undefined;
    const [x, y] = comparison & Compare.Swapped ? [b, a] : [a, b];
    return evaluate(op, Type.Bool, x, y, 0) ^ +((comparison & Compare.Negated) !== 0);
  }
  switch (opcode) {
    case Op.Bitcast:
      return a;
    case Op.SNegate:
      return evaluate(LaneOp.ISub, Type.Word, 0, a, 0);
    case Op.FSub:
      return foldFloat(p, LaneOp.FAdd, a, b ^ SIGN_BIT);
    case Op.UDiv:
    case Op.UMod:
      return b === 0 ? undefined : evaluate(opcode === Op.UDiv ? LaneOp.UDiv : LaneOp.URem, Type.Word, a, b, 0);
    case Op.SDiv:
      return b === 0 || (a === SIGN_BIT && b === -1) ? undefined : (a / b) | 0;
    case Op.SRem:
    case Op.SMod:
      // Vulkan defines these only for operands that are not negative.
      return a >= 0 && b > 0 ? evaluate(LaneOp.URem, Type.Word, a, b, 0) : undefined;
    case Op.ConvertSToF:
    case Op.ConvertUToF:
      return p.hasFloatModes
        ? undefined
        : evaluate(opcode === Op.ConvertSToF ? LaneOp.SToF : LaneOp.UToF, Type.Word, a, 0, 0);
    case Op.ConvertFToS:
      return Math.abs(toFloat(a)) < 2 ** 31 ? evaluate(LaneOp.FToS, Type.Word, a, 0, 0) : undefined;
    case Op.ConvertFToU:
      return toFloat(a) > -1 && toFloat(a) < 2 ** 32 ? evaluate(LaneOp.FToU, Type.Word, a, 0, 0) : undefined;
    default:
      return undefined;
  }
}

function foldGlsl(p: Program, glsl: Glsl, a: number, b: number, c: number): number | undefined {
  const integer = GLSL_INTEGER_OPS[glsl];
  if (integer !== undefined) return evaluate(integer, Type.Word, a, b, 0);
  const float = GLSL_FLOAT_OPS[glsl];
  if (float !== undefined) return foldFloat(p, float, a, b);
  if (glsl === Glsl.SAbs) return Math.abs(a) | 0;
  const clamp = CLAMPS[glsl];
  const raised = clamp && foldGlsl(p, clamp[0], a, b, 0);
  return clamp === undefined || raised === undefined ? undefined : foldGlsl(p, clamp[1], raised, c, 0);
}

function foldFloat(p: Program, op: LaneOp, a: number, b: number): number | undefined {
  if (p.hasFloatModes || !isOrdinary(a) || !isOrdinary(b)) return undefined;
  const bits = evaluate(op, Type.Word, a, b, 0);
  return isOrdinary(bits) ? bits : undefined;
}

/** Zero or a normal float. */
function isOrdinary(bits: number): boolean {
  const exponent = (bits >>> 23) & 0xff;
  return exponent === 0 ? bits << 1 === 0 : exponent !== 0xff;
}

/** Integers of 8, 16 and 64 bits: conversions, sums and comparisons, worked out in 64 bits. */
function foldOtherWidths(p: Program, opcode: Op, type: Value, values: readonly Value[]): Value {
  const { code } = p;
  if (code.opcode(type) === Op.TypeFloat || values.some((value) => code.opcode(code.type(value)) !== Op.TypeInt))
    return NONE;
  const comparison = COMPARISONS.get(opcode);
  const op = comparison === undefined ? INTEGER_OPS[opcode] : comparison & Compare.OpMask;
  const isSigned = opcode === Op.SConvert || op === LaneOp.SLt;
  const [a, b = 0n] = values.map((value) => {
    const bits = joinWords(code.immediate(value), highBits(p, value));
    return BigInt.asUintN(64, (isSigned ? BigInt.asIntN : BigInt.asUintN)(widthOf(p, code.type(value)), bits));
  });
  const width = widthOf(p, type);
  let result = a;
  if (comparison !== undefined && op !== undefined && op < LaneOp.FEq) {
    const [x, y] = comparison & Compare.Swapped ? [b, a] : [a, b];
    result = evaluateWide(op, Type.Bool, x, y, 0n) ^ BigInt((comparison & Compare.Negated) !== 0);
  } else if (op === LaneOp.IAdd || op === LaneOp.ISub) result = evaluateWide(op, Type.Pair, a, b, 0n);
  else if (opcode !== Op.UConvert && opcode !== Op.SConvert && opcode !== Op.Bitcast) return NONE;
  // Storage alone of a narrow type does not allow constants of it.
  if (width > 1 && width < 32 && widthOf(p, code.type(values[0])) !== width) return NONE;
  const extendsSign = width > 1 && code.operand(type, 1) !== ~0;
  const bits = (extendsSign ? BigInt.asIntN : BigInt.asUintN)(width, result);
  return scalarConstant(p, type, lowWord(bits), highWord(bits));
}
