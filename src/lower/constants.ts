// Module-level constants and variables. They are lowered on first use, so what an entry point leaves alone is free.
import type { Value } from "../ir/code.ts";
import { specializedBits } from "../pipeline/specialization.ts";
import { highWord, lowWord } from "../semantics/bits.ts";
import { Decoration, Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import { lowerConstruct } from "./composites.ts";
import type { Lowering } from "./context.ts";
import { numberResult, truncate } from "./numbers.ts";
import type { ShaderType } from "./types.ts";
import { lowerValue } from "./values.ts";
import { declareGlobal } from "./variables.ts";

export function lowerGlobal(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  switch (opcode) {
    case Op.Variable:
      declareGlobal(cx);
      return;
    case Op.ConstantTrue:
    case Op.ConstantFalse:
    case Op.SpecConstantTrue:
    case Op.SpecConstantFalse: {
      const type = numberResult(cx, Kind.Bool, 1);
      const given = opcode >= Op.SpecConstantTrue ? specialized(cx, type) : undefined;
      cx.define([
        b.bool(given === undefined ? opcode === Op.ConstantTrue || opcode === Op.SpecConstantTrue : given !== 0n),
      ]);
      return;
    }
    case Op.Constant:
    case Op.SpecConstant: {
      const type = cx.resultType;
      if (type.kind !== Kind.Int && type.kind !== Kind.Float) cx.wrongResultType();
      const given = opcode === Op.SpecConstant ? specialized(cx, type) : undefined;
      const parts: Value[] = [truncate(b, b.constant(given === undefined ? cx.word(3) : lowWord(given)), type.width)];
      if (type.width === 64) parts.push(b.constant(given === undefined ? cx.word(4) : highWord(given)));
      cx.define(parts);
      return;
    }
    case Op.ConstantComposite:
    case Op.SpecConstantComposite:
    case Op.ConstantCompositeReplicateEXT:
    case Op.SpecConstantCompositeReplicateEXT:
      lowerConstruct(cx, opcode > Op.SpecConstantComposite);
      break;
    case Op.ConstantNull:
    case Op.Undef:
      cx.define(cx.filled(cx.resultType, opcode === Op.ConstantNull));
      return;
    case Op.SpecConstantOp: {
      const operation = cx.word(3);
      cx.operandShift = 1;
      if (!lowerValue(cx, operation)) cx.fail("unsupported/instruction", "this operation cannot make a constant");
      break;
    }
    default:
      cx.unsupportedInstruction();
  }
  const result = cx.operand(cx.resultId);
  if (result.pointer || !result.parts.every((part) => b.isConstant(part))) cx.invalid("an operand is not a constant");
}

/** The bits that the caller gives the current specialization constant, if any. */
function specialized(cx: Lowering, type: ShaderType): bigint | undefined {
  const id = cx.declarations.parameter(cx.resultId, Decoration.SpecId);
  const given = id === undefined ? undefined : cx.options.specialization?.[id];
  if (id === undefined || given === undefined) return undefined;
  const kind = type.kind === Kind.Bool ? "boolean" : type.kind === Kind.Int ? "integer" : "float";
  return specializedBits(id, given, kind, type.width, (code, message) => cx.fail(code, message));
}
