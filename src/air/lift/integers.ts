/** Integers of any width. Those of 8, 16, 32 and 64 bits are SPIR-V's own; the others are worked on in wider ones. */
import { Op } from "../../spirv/enums.generated.ts";
import { Opcode } from "../bitcode/module.ts";
import { I1, I32, I64, shapedLike, type Type, TypeKind } from "../bitcode/types.ts";
import { byLanes } from "./composites.ts";
import { integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import { isNative, type Value } from "./values.ts";
import { compareWide, resizeWide, wideArithmetic } from "./wide-integers.ts";

/** As the bitcode numbers them. */
export enum Predicate {
  Equal = 32,
  NotEqual,
  Above,
  AboveOrEqual,
  Below,
  BelowOrEqual,
  Greater,
  GreaterOrEqual,
  Less,
  LessOrEqual,
}

const COMPARISONS = [
  Op.IEqual,
  Op.INotEqual,
  Op.UGreaterThan,
  Op.UGreaterThanEqual,
  Op.ULessThan,
  Op.ULessThanEqual,
  Op.SGreaterThan,
  Op.SGreaterThanEqual,
  Op.SLessThan,
  Op.SLessThanEqual,
];

/** From Add to Xor. */
const OPERATIONS = [
  Op.IAdd,
  Op.ISub,
  Op.IMul,
  Op.UDiv,
  Op.SDiv,
  Op.UMod,
  Op.SRem,
  Op.ShiftLeftLogical,
  Op.ShiftRightLogical,
  Op.ShiftRightArithmetic,
  Op.BitwiseAnd,
  Op.BitwiseOr,
  Op.BitwiseXor,
];

/** The type of SPIR-V's own in which integers of up to 64 bits are worked on. */
function workingType(type: Type): Type {
  const { bits } = type.scalar;
  return bits === 8 || bits === 16 || bits === 32 || bits === 64 ? type : shapedLike(type, bits < 32 ? I32 : I64);
}

export function isSignedOperation(opcode: Opcode): boolean {
  return opcode === Opcode.SDiv || opcode === Opcode.SRem || opcode === Opcode.AShr;
}

/** Truncates or extends. */
export function resize(cx: Lifting, value: Value, to: Type, isSigned: boolean): Value {
  const from = value.type.scalar.bits;
  const { bits } = to.scalar;
  if (from === bits) return value;
  if (value.constant !== undefined)
    return integer(cx, to, isSigned ? BigInt.asIntN(from, value.constant) : value.constant);
  if (!isNative(value.type) || !isNative(to) || value.parts.length > 0) {
    if (to.kind !== TypeKind.Vector) return resizeWide(cx, value, to, isSigned);
    return byLanes(cx, to, [value], (lane) => resize(cx, lane, to.element, isSigned));
  }
  if (from === 1) return cx.apply(Op.Select, to, value, integer(cx, to, isSigned ? -1n : 1n), integer(cx, to, 0n));
  const source = workingType(value.type);
  let result: Value = { ...value, type: source };
  if (bits === 1) return cx.apply(Op.INotEqual, to, withConstant(cx, Opcode.And, result, 1), integer(cx, source, 0n));
  const extendsSign = isSigned && bits > from;
  const spare = source.scalar.bits - from;
  if (extendsSign && spare > 0)
    result = withConstant(cx, Opcode.AShr, withConstant(cx, Opcode.Shl, result, spare), spare);
  const target = workingType(to);
  if (target.scalar.bits !== source.scalar.bits)
    result = cx.apply(extendsSign ? Op.SConvert : Op.UConvert, target, result);
  if (target !== to && (extendsSign || bits < from))
    result = withConstant(cx, Opcode.And, result, (1n << BigInt(bits)) - 1n);
  return { ...result, type: to };
}

/** From Add to Xor. */
export function arithmetic(cx: Lifting, opcode: Opcode, a: Value, b: Value): Value {
  const { type } = a;
  if (!isNative(type)) {
    if (type.kind !== TypeKind.Vector) return wideArithmetic(cx, opcode, a, b);
    return byLanes(cx, type, [a, b], (x, y) => arithmetic(cx, opcode, x, y));
  }
  const operation = OPERATIONS[opcode - Opcode.Add];
  if (opcode >= Opcode.And && type.scalar.bits === 1) {
    return cx.apply([Op.LogicalAnd, Op.LogicalOr, Op.LogicalNotEqual][opcode - Opcode.And], type, a, b);
  }
  const working = workingType(type);
  if (working === type || opcode >= Opcode.And) return cx.apply(operation, type, a, b);
  const isSigned = isSignedOperation(opcode);
  const y = resize(cx, b, working, isSigned && opcode !== Opcode.AShr);
  return resize(cx, cx.apply(operation, working, resize(cx, a, working, isSigned), y), type, false);
}

export function withConstant(cx: Lifting, opcode: Opcode, a: Value, b: number | bigint): Value {
  const isShift = opcode >= Opcode.Shl && opcode <= Opcode.AShr;
  if (b === 0 && (isShift || opcode === Opcode.Add)) return a;
  return arithmetic(cx, opcode, a, integer(cx, a.type, BigInt(b)));
}

export function compareIntegers(cx: Lifting, predicate: Predicate, a: Value, b: Value): Value {
  const { type } = a;
  const result = shapedLike(type, I1);
  if (!isNative(type)) {
    if (type.kind !== TypeKind.Vector) return compareWide(cx, predicate, a, b);
    return byLanes(cx, result, [a, b], (x, y) => compareIntegers(cx, predicate, x, y));
  }
  if (type.scalar.bits === 1 && predicate <= Predicate.NotEqual) {
    return cx.apply(predicate === Predicate.Equal ? Op.LogicalEqual : Op.LogicalNotEqual, result, a, b);
  }
  const widened = (value: Value): Value => resize(cx, value, workingType(type), predicate >= Predicate.Greater);
  return cx.apply(COMPARISONS[predicate - Predicate.Equal], result, widened(a), widened(b));
}

export function compareWith(cx: Lifting, predicate: Predicate, a: Value, b: number | bigint): Value {
  return compareIntegers(cx, predicate, a, integer(cx, a.type, BigInt(b)));
}
