import { doubleBits, floatBits, halfBits } from "../../semantics/bits.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { type Constant, ConstantForm, type Instruction, type LlvmValue, ValueKind } from "../bitcode/module.ts";
import { I32, I64, type Type, TypeKind } from "../bitcode/types.ts";
import { fromParts } from "./composites.ts";
import type { Lifting } from "./context.ts";
import { liftPure } from "./instruction.ts";
import { compositeValue, isNative, NO_REGIONS, nativeValue, pointerValue, type Value } from "./values.ts";

/** An integer, or the float with those bits; in each lane of a vector. */
export function integer(cx: Lifting, type: Type, value: bigint): Value {
  if (type.kind === TypeKind.Vector)
    return fromParts(cx, type, new Array(type.length).fill(integer(cx, type.element, value)));
  const { types } = cx.editor;
  const bits = BigInt.asUintN(type.bits, value);
  if (type.bits > 64) {
    const word = (_: unknown, i: number): Value => integer(cx, I32, bits >> BigInt(32 * i));
    return { ...compositeValue(type, Array.from({ length: Math.ceil(type.bits / 32) }, word)), constant: bits };
  }
  if (type.bits === 1) return nativeValue(type, types.boolean(bits === 1n), bits);
  const typeId = cx.typeId(type);
  if (typeId === types.u32) return nativeValue(type, types.word(Number(bits)), bits);
  const words = type.bits > 32 ? [Number(bits & 0xffffffffn), Number(bits >> 32n)] : [Number(bits)];
  return nativeValue(type, types.constant(Op.Constant, typeId, ...words), bits);
}

export function floatConstant(cx: Lifting, type: Type, value: number): Value {
  const { bits } = type.scalar;
  return integer(cx, type, bits === 64 ? doubleBits(value) : BigInt(bits === 16 ? halfBits(value) : floatBits(value)));
}

/** An undefined pointer points nowhere, so it fits wherever any other does. */
export function zeroValue(cx: Lifting, type: Type, isUndefined = false): Value {
  cx.spend(1);
  switch (type.kind) {
    case TypeKind.Int:
    case TypeKind.Float:
      return integer(cx, type, 0n);
    case TypeKind.Pointer: {
      const regions = isUndefined ? NO_REGIONS : cx.regions.null.alone;
      return pointerValue(type, { regions, base: cx.int(I64, 0), terms: [], constant: 0 });
    }
    case TypeKind.Vector:
    case TypeKind.Array:
      return fromParts(cx, type, new Array(type.length).fill(zeroValue(cx, type.element, isUndefined)));
    default:
      return compositeValue(
        type,
        type.members.map((member) => zeroValue(cx, member, isUndefined)),
      );
  }
}

/** Of any operand but an argument or an instruction. */
export function constantValue(cx: Lifting, operand: LlvmValue): Value {
  const known = cx.constants.get(operand);
  if (known) return known;
  if (operand.kind === ValueKind.Global) return cx.global(operand);
  if (operand.kind === ValueKind.Function) {
    cx.fail("air/unsupported", `the address of the function ${operand.name} is taken, which is not supported`);
  }
  if (operand.kind !== ValueKind.Constant) cx.invalid("a constant holds something that is not constant");
  // This checks it, and bounds its depth.
  cx.pointsTo.of(undefined, operand);
  const value = evaluate(cx, operand);
  // The code for an expression is written anew at each use, where it dominates.
  if (operand.form < ConstantForm.Aggregate || (isNative(value.type) && cx.isConstant(value.id))) {
    cx.constants.set(operand, value);
  }
  return value;
}

function evaluate(cx: Lifting, { type, form, bits, elements, expression }: Constant): Value {
  cx.spend(1 + elements.length);
  switch (form) {
    case ConstantForm.Undefined:
    case ConstantForm.Zero:
      return zeroValue(cx, type, form === ConstantForm.Undefined);
    case ConstantForm.Number:
      return integer(cx, type, bits);
    case ConstantForm.Aggregate:
      return fromParts(
        cx,
        type,
        elements.map((element) => constantValue(cx, element)),
      );
    case ConstantForm.Expression: {
      const instruction = expression as Instruction;
      const operands = instruction.operands.map((operand) => constantValue(cx, operand));
      return liftPure(cx, instruction, operands, cx.pointsTo.ofResult(undefined, instruction));
    }
    default:
      return cx.fail("air/unsupported", "an operand is inline assembly, or another constant that is not supported");
  }
}
