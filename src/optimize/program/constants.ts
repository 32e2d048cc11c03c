/** Questions about types, and the making and reading of constants. */
import { NONE, type Value } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { type Program, Trait } from "./program.ts";

/** How many parts a composite type has. 0 for any other, and if specialization decides. */
export function partCount(p: Program, type: Value): number {
  const { code } = p;
  switch (code.opcode(type)) {
    case Op.TypeVector:
    case Op.TypeMatrix:
      return ~code.operand(type, 1);
    case Op.TypeArray:
      return Math.max(constantIndex(p, code.operand(type, 1)), 0);
    case Op.TypeStruct:
      return code.operandCount(type);
    default:
      return 0;
  }
}

export function partType(p: Program, type: Value, index: number): Value {
  return p.code.operand(type, p.code.opcode(type) === Op.TypeStruct ? index : 0);
}

export function isVector(p: Program, type: Value): boolean {
  return p.code.opcode(type) === Op.TypeVector;
}

export function scalarType(p: Program, type: Value): Value {
  return isVector(p, type) ? p.code.operand(type, 0) : type;
}

export function isScalar(p: Program, type: Value): boolean {
  const opcode = p.code.opcode(type);
  return opcode >= Op.TypeBool && opcode <= Op.TypeFloat;
}

/** The bits in a boolean (1), an integer or an IEEE float. 0 for any other type. */
export function widthOf(p: Program, type: Value): number {
  const { code } = p;
  const opcode = code.opcode(type);
  if (opcode === Op.TypeBool) return 1;
  const isNumber = opcode === Op.TypeInt || (opcode === Op.TypeFloat && code.operandCount(type) === 1);
  return isNumber ? ~code.operand(type, 0) : 0;
}

/** What a pointer points at, or NONE if it is untyped. */
export function pointeeOf(p: Program, pointer: Value): Value {
  const type = p.code.type(pointer);
  return p.code.opcode(type) === Op.TypePointer ? p.code.operand(type, 1) : NONE;
}

/** The storage class of a pointer, or -1. */
export function storageOf(p: Program, pointer: Value): number {
  const type = p.code.type(pointer);
  const opcode = p.code.opcode(type);
  return opcode === Op.TypePointer || opcode === Op.TypeUntypedPointerKHR ? ~p.code.operand(type, 0) : -1;
}

export function isAccessChain(opcode: Op): boolean {
  return opcode === Op.AccessChain || opcode === Op.InBoundsAccessChain;
}

/** Whether specialization cannot change the value. The bits of a scalar's low word are the row's immediate. */
export function isConstant(p: Program, value: Value): boolean {
  const opcode = p.code.opcode(value);
  return (opcode >= Op.ConstantTrue && opcode <= Op.ConstantComposite) || opcode === Op.ConstantNull;
}

export function highBits(p: Program, constant: Value): number {
  return p.code.operandCount(constant) === 0 ? 0 : p.wordOf(p.code.operand(constant, 0));
}

/** The value of a constant integer from 0 to 2^31 - 1. Negative for anything else. */
export function constantIndex(p: Program, value: Value): number {
  const isInteger = isConstant(p, value) && p.code.opcode(p.code.type(value)) === Op.TypeInt;
  return isInteger && highBits(p, value) === 0 ? p.code.immediate(value) : -1;
}

/** A constant of one word, or of two if the type is that wide. */
export function scalarConstant(p: Program, type: Value, low: number, high = 0): Value {
  const width = widthOf(p, type);
  if (width === 1) return p.global(low ? Op.ConstantTrue : Op.ConstantFalse, type, [], low);
  return p.global(Op.Constant, type, width > 32 ? [p.literal(high >>> 0)] : [], low);
}

export function boolConstant(p: Program, value: boolean): Value {
  return scalarConstant(p, p.global(Op.TypeBool, NONE, []), +value);
}

export function uintConstant(p: Program, value: number): Value {
  return scalarConstant(p, p.global(Op.TypeInt, NONE, [~32, ~0]), value);
}

export function undefinedValue(p: Program, type: Value): Value {
  return p.global(Op.Undef, type, []);
}

/** Zero, or an undefined value if the type has no zero. */
export function zeroOf(p: Program, type: Value): Value {
  if (widthOf(p, type) !== 0) return scalarConstant(p, type, 0);
  return p.has(type, Trait.NoNull) ? undefinedValue(p, type) : p.global(Op.ConstantNull, type, []);
}

/** A part of a constant or undefined composite, or NONE. */
export function constantPart(p: Program, value: Value, index: number): Value {
  const { code } = p;
  const opcode = code.opcode(value);
  const type = code.type(value);
  if (opcode !== Op.ConstantComposite && opcode !== Op.ConstantNull && opcode !== Op.Undef) return NONE;
  if (index >= partCount(p, type)) return NONE;
  if (opcode === Op.ConstantComposite) return index < code.operandCount(value) ? code.operand(value, index) : NONE;
  return (opcode === Op.Undef ? undefinedValue : zeroOf)(p, partType(p, type, index));
}
