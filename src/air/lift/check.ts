/** The rules of LLVM's that lifting relies on. Each function is checked before anything else looks at it. */
import {
  ConstantForm,
  type Instruction,
  type LlvmFunction,
  type LlvmValue,
  Opcode,
  ValueKind,
} from "../bitcode/module.ts";
import { MAX_VALUE_SCALARS, sameType, type Type, TypeKind, typeName } from "../bitcode/types.ts";
import type { Lifting } from "./context.ts";

const MAX_FLOAT_PREDICATE = 15;
const MAX_INTEGER_PREDICATE = 41;

export function checkFunction(cx: Lifting, fn: LlvmFunction): void {
  for (const block of fn.blocks) {
    for (let i = 0; i < block.length; i++) {
      const instruction = block[i];
      const { opcode, indices, operands } = instruction;
      cx.instruction = instruction;
      checkInstruction(cx, instruction);
      if (opcode === Opcode.Phi && (i > 0 ? block[i - 1].opcode !== Opcode.Phi : block === fn.blocks[0])) {
        cx.invalid("a phi must start a block that has predecessors");
      }
      if (opcode >= Opcode.Br && indices.some((target) => target === 0 || target >= fn.blocks.length)) {
        cx.invalid("a branch goes to the first block, or to none");
      }
      const returnsRightly = operands[0] ? sameType(operands[0].type, fn.returnType) : isVoid(fn.returnType);
      if (opcode === Opcode.Ret && !returnsRightly) cx.invalid("the value is not of the function's type");
    }
  }
}

export function checkInstruction(cx: Lifting, instruction: Instruction): void {
  const { opcode, type, operands } = instruction;
  if (!isVoid(type)) checkValueType(cx, type);
  // A call may pass metadata, which nothing looks at.
  for (const operand of operands) if (opcode !== Opcode.Call || !isVoid(operand.type)) checkValueType(cx, operand.type);
  if (!hasRightTypes(instruction)) cx.invalid("its operands have the wrong types");
}

function checkValueType(cx: Lifting, type: Type): void {
  if (type.scalars > MAX_VALUE_SCALARS) {
    cx.fail("limit/value-size", `a value has more than ${MAX_VALUE_SCALARS} scalars`);
  }
  cx.spend(1);
  if (type.kind === TypeKind.Struct) for (const member of type.members) checkValueType(cx, member);
  else if (type.kind === TypeKind.Vector || type.kind === TypeKind.Array) checkValueType(cx, type.element);
  else if (type.bits === 0) cx.fail("air/unsupported-type", `values of type ${typeName(type)} are not supported`);
}

function isVoid(type: Type): boolean {
  return type.kind === TypeKind.Void;
}

function holds(type: Type, kind: TypeKind): boolean {
  return type.scalar.kind === kind;
}

function isBool(type: Type): boolean {
  return type.kind === TypeKind.Int && type.bits === 1;
}

function sameLanes(a: Type, b: Type): boolean {
  return a.lanes === b.lanes && (a.kind === TypeKind.Vector) === (b.kind === TypeKind.Vector);
}

function hasRightTypes(instruction: Instruction): boolean {
  const { opcode, type, operands, variant } = instruction;
  const a = operands[0]?.type;
  const b = operands[1]?.type;
  const c = operands[2]?.type;
  if (opcode <= Opcode.AddrSpaceCast) return isRightCast(opcode, a, type);
  if (opcode <= Opcode.FNeg || opcode === Opcode.Freeze || opcode === Opcode.Phi) {
    if (opcode <= Opcode.FNeg && !holds(type, opcode <= Opcode.Xor ? TypeKind.Int : TypeKind.Float)) return false;
    return !isVoid(type) && operands.every((operand) => sameType(operand.type, type));
  }
  switch (opcode) {
    case Opcode.ICmp:
    case Opcode.FCmp:
      if (!sameType(a, b) || !sameLanes(a, type) || !isBool(type.scalar)) return false;
      if (opcode === Opcode.FCmp) return variant <= MAX_FLOAT_PREDICATE && holds(a, TypeKind.Float);
      return variant <= MAX_INTEGER_PREDICATE && (holds(a, TypeKind.Int) || holds(a, TypeKind.Pointer));
    case Opcode.Select:
      return sameType(b, type) && sameType(c, type) && isBool(a.scalar) && (isBool(a) || sameLanes(a, type));
    case Opcode.ExtractElement:
      return a.kind === TypeKind.Vector && sameType(a.element, type) && b.kind === TypeKind.Int;
    case Opcode.InsertElement:
      return a.kind === TypeKind.Vector && sameType(a, type) && sameType(a.element, b) && c.kind === TypeKind.Int;
    case Opcode.ShuffleVector:
      if (a.kind !== TypeKind.Vector || type.kind !== TypeKind.Vector || !sameType(a.element, type.element))
        return false;
      return sameType(a, b) && sameLanes(c, type) && holds(c, TypeKind.Int);
    case Opcode.ExtractValue:
    case Opcode.InsertValue: {
      let part: Type | undefined = a;
      for (const index of instruction.indices) {
        part = part && part.kind !== TypeKind.Vector && index < part.length ? part.part(index) : undefined;
      }
      return part !== undefined && sameType(part, b ?? type) && (!b || sameType(a, type));
    }
    case Opcode.GetElementPtr:
      return isRightElementPointer(instruction);
    case Opcode.Alloca:
      return a.kind === TypeKind.Int;
    case Opcode.Load:
      return a.kind === TypeKind.Pointer && !isVoid(type);
    case Opcode.Store:
      return a.kind === TypeKind.Pointer;
    case Opcode.AtomicRMW:
      return a.kind === TypeKind.Pointer && sameType(b, type);
    case Opcode.CmpXchg:
      return a.kind === TypeKind.Pointer && sameType(b, c) && sameType(b, type.members[0]) && b.kind !== TypeKind.Float;
    case Opcode.Br:
      return !a || isBool(a);
    case Opcode.Switch:
      return a.kind === TypeKind.Int && operands.every((value, i) => i === 0 || isCase(value, a));
    default:
      return true;
  }
}

function isCase(value: LlvmValue, type: Type): boolean {
  if (value.kind !== ValueKind.Constant || !sameType(value.type, type)) return false;
  return value.form === ConstantForm.Number || value.form === ConstantForm.Zero;
}

function isRightCast(opcode: Opcode, from: Type, to: Type): boolean {
  const { Int, Float, Pointer } = TypeKind;
  const is = (source: TypeKind, result: TypeKind): boolean =>
    holds(from, source) && holds(to, result) && sameLanes(from, to);
  switch (opcode) {
    case Opcode.Trunc:
    case Opcode.ZExt:
    case Opcode.SExt:
      return is(Int, Int);
    case Opcode.FPToUI:
    case Opcode.FPToSI:
      return is(Float, Int);
    case Opcode.UIToFP:
    case Opcode.SIToFP:
      return is(Int, Float);
    case Opcode.FPTrunc:
    case Opcode.FPExt:
      return is(Float, Float);
    case Opcode.PtrToInt:
      return is(Pointer, Int);
    case Opcode.IntToPtr:
      return is(Int, Pointer);
    default:
      if (holds(from, Pointer) || holds(to, Pointer) || opcode === Opcode.AddrSpaceCast) return is(Pointer, Pointer);
      return from.scalar.bits > 0 && from.scalar.bits * from.lanes === to.scalar.bits * to.lanes;
  }
}

function isRightElementPointer({ type, operands, elementType }: Instruction): boolean {
  let reached = elementType as Type;
  if (!holds(type, TypeKind.Pointer) || !Number.isSafeInteger(reached.size)) return false;
  return operands.every((operand, i) => {
    if (operand.type.kind === TypeKind.Vector && !sameLanes(operand.type, type)) return false;
    if (!holds(operand.type, i === 0 ? TypeKind.Pointer : TypeKind.Int)) return false;
    if (i < 2) return true;
    if (reached.kind !== TypeKind.Struct) {
      const hasElements = reached.element !== reached && reached.kind !== TypeKind.Pointer;
      reached = reached.element;
      return hasElements && Number.isSafeInteger(reached.size);
    }
    if (operand.kind !== ValueKind.Constant || !isCase(operand, operand.type) || operand.bits >= reached.length) {
      return false;
    }
    reached = reached.members[Number(operand.bits)];
    return true;
  });
}
