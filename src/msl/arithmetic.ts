// Conversions, operators and comparisons.

import { Decoration, FPFastMathMode, FPRoundingMode, Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Translation } from "./context.ts";
import { defineAs, translateInteger } from "./integers.ts";
import { libraryFunction } from "./library.ts";
import { COMPONENTS } from "./places.ts";
import { vectorName } from "./types.ts";
import { Binding, bound, infix, type Value } from "./value.ts";

const FLOAT_ORDERINGS = ["<", ">", "<=", ">="];

function binary(cx: Translation, operator: string, binding: Binding): void {
  cx.define(infix(cx.operandAt(3), operator, cx.operandAt(4), binding), binding);
}

const REARRANGES = FPFastMathMode.AllowContract | FPFastMathMode.AllowReassoc;

function isExact(cx: Translation): boolean {
  const { declarations, resultId } = cx;
  if (declarations.of(resultId) === undefined) return false;
  const mask = declarations.parameter(resultId, Decoration.FPFastMathMode);
  if (mask === undefined) return declarations.has(resultId, Decoration.NoContraction);
  return (mask & FPFastMathMode.Fast) === 0 && (mask & REARRANGES) !== REARRANGES;
}

function floatOperator(cx: Translation, operator: string, binding: Binding, exact: string): void {
  if (isExact(cx)) cx.define(`${libraryFunction(cx, exact)}(${cx.textAt(3)}, ${cx.textAt(4)})`);
  else binary(cx, operator, binding);
}

/** An operand that the result may leave unevaluated. */
function lazyOperand(cx: Translation, word: number): Value {
  const value = cx.operandAt(word);
  return cx.fn.hasDerivative ? cx.named(value) : value;
}

export function translateArithmetic(cx: Translation, opcode: Op): boolean {
  switch (opcode) {
    case Op.FAdd:
      floatOperator(cx, "+", Binding.Sum, "spvExactAdd");
      break;
    case Op.FSub:
      floatOperator(cx, "-", Binding.Sum, "spvExactSubtract");
      break;
    case Op.FMul:
    case Op.VectorTimesScalar:
    case Op.MatrixTimesScalar:
      floatOperator(cx, "*", Binding.Product, "spvExactMultiply");
      break;
    case Op.FDiv:
      binary(cx, "/", Binding.Product);
      break;
    case Op.VectorTimesMatrix:
    case Op.MatrixTimesVector:
    case Op.MatrixTimesMatrix:
      if (isExact(cx)) exactProduct(cx, opcode);
      else binary(cx, "*", Binding.Product);
      break;
    case Op.Dot:
      if (isExact(cx)) exactProduct(cx, opcode);
      else cx.define(`dot(${cx.textAt(3)}, ${cx.textAt(4)})`);
      break;
    case Op.FNegate:
      cx.define(`-${cx.tightAt(3)}`, Binding.Unary);
      break;
    case Op.FRem:
      cx.define(`fmod(${cx.textAt(3)}, ${cx.textAt(4)})`);
      break;
    case Op.FMod:
      cx.define(`${libraryFunction(cx, "spvMod")}(${cx.textAt(3)}, ${cx.textAt(4)})`);
      break;
    case Op.OuterProduct: {
      const [a, b] = [cx.nameAt(3), cx.nameAt(4)];
      const columns = COMPONENTS.slice(0, cx.resultType.length).map((component) => `${a} * ${b}.${component}`);
      cx.define(`${cx.resultType.name}(${columns.join(", ")})`);
      break;
    }
    case Op.Transpose:
      return call(cx, "transpose");
    case Op.Any:
      return call(cx, "any");
    case Op.All:
      return call(cx, "all");
    case Op.IsNan:
      return call(cx, "isnan");
    case Op.IsInf:
      return call(cx, "isinf");
    case Op.LogicalEqual:
    case Op.FOrdEqual:
      binary(cx, "==", Binding.Comparison);
      break;
    case Op.LogicalNotEqual:
    case Op.FUnordNotEqual:
      binary(cx, "!=", Binding.Comparison);
      break;
    case Op.FOrdNotEqual:
    case Op.FUnordEqual: {
      const differs = `${libraryFunction(cx, "spvDiffers")}(${cx.textAt(3)}, ${cx.textAt(4)})`;
      cx.define(opcode === Op.FUnordEqual ? `!${differs}` : differs, Binding.Unary);
      break;
    }
    case Op.LogicalOr:
    case Op.LogicalAnd: {
      const a = bound(cx.operandAt(3), Binding.Comparison);
      const b = bound(lazyOperand(cx, 4), Binding.Comparison);
      cx.define(`${a} ${opcode === Op.LogicalOr ? "||" : "&&"} ${b}`, Binding.Loose);
      break;
    }
    case Op.LogicalNot:
      cx.define(`!${cx.tightAt(3)}`, Binding.Unary);
      break;
    case Op.Select:
      select(cx);
      break;
    default:
      if (opcode < Op.FOrdLessThan || opcode > Op.FUnordGreaterThanEqual) {
        return translateConversion(cx, opcode) || translateInteger(cx, opcode);
      }
      orderFloats(cx, opcode - Op.FOrdLessThan);
  }
  return true;
}

function call(cx: Translation, name: string): true {
  cx.define(`${name}(${cx.textAt(3)})`);
  return true;
}

/** The orderings come in pairs. The second of each, the unordered one, is the opposite ordering negated. */
function orderFloats(cx: Translation, index: number): void {
  const isOrdered = (index & 1) === 0;
  const operator = FLOAT_ORDERINGS[isOrdered ? index >> 1 : 3 - (index >> 1)];
  const text = infix(cx.operandAt(3), operator, cx.operandAt(4), Binding.Comparison);
  if (isOrdered) cx.define(text, Binding.Comparison);
  else cx.define(`!(${text})`, Binding.Unary);
}

function select(cx: Translation): void {
  const condition = cx.operandAt(3);
  if (condition.type.kind === Kind.Vector) {
    cx.define(`select(${cx.textAt(5)}, ${cx.textAt(4)}, ${condition.text})`);
    return;
  }
  // Aggregates from different address spaces have no common type.
  const isAggregate = !cx.resultType.isNumeric && cx.resultType.kind !== Kind.Pointer;
  const onTrue = bound(isAggregate ? cx.named(cx.operandAt(4)) : lazyOperand(cx, 4), Binding.Sum);
  const onFalse = bound(isAggregate ? cx.named(cx.operandAt(5)) : lazyOperand(cx, 5), Binding.Sum);
  const { name } = cx.resultType;
  const arms = isAggregate ? `${name}(${onTrue}) : ${name}(${onFalse})` : `${onTrue} : ${onFalse}`;
  cx.define(`${bound(condition, Binding.Comparison)} ? ${arms}`, Binding.Loose);
}

/** A product of vectors and matrices whose every step is rounded. */
function exactProduct(cx: Translation, opcode: Op): void {
  const add = libraryFunction(cx, "spvExactAdd");
  const multiply = libraryFunction(cx, "spvExactMultiply");
  const [a, b] = [cx.nameAt(3), cx.nameAt(4)];
  const count = cx.valueAt(3).type.length;
  const sum = (right: string): string => {
    let text = `${multiply}(${a}[0], ${right}[0])`;
    for (let i = 1; i < count; i++) text = `${add}(${text}, ${multiply}(${a}[${i}], ${right}[${i}]))`;
    return text;
  };
  const { name, length } = cx.resultType;
  if (opcode === Op.Dot || opcode === Op.MatrixTimesVector) cx.define(sum(b));
  else cx.define(`${name}(${Array.from({ length }, (_, i) => sum(`${b}[${i}]`)).join(", ")})`);
}

function translateConversion(cx: Translation, opcode: Op): boolean {
  if (opcode < Op.ConvertFToU || opcode > Op.Bitcast) return false;
  const type = cx.resultType;
  if (!type.isNumeric && type.kind !== Kind.Pointer) cx.wrongResultType();
  switch (opcode) {
    case Op.ConvertFToU:
    case Op.ConvertFToS:
      defineAs(cx, opcode === Op.ConvertFToS, cx.textAt(3));
      return true;
    case Op.ConvertSToF:
    case Op.SConvert:
    case Op.ConvertUToF:
    case Op.UConvert:
      cx.define(`${type.name}(${cx.integerAt(3, opcode === Op.ConvertSToF || opcode === Op.SConvert).text})`);
      return true;
    case Op.FConvert: {
      const mode = cx.declarations.parameter(cx.resultId, Decoration.FPRoundingMode) ?? FPRoundingMode.RTE;
      if (mode === FPRoundingMode.RTE || type.width === 32) return call(cx, type.name);
      if (mode !== FPRoundingMode.RTZ) cx.lacks("conversion that rounds up or down");
      return eachComponent(cx, libraryFunction(cx, "spvHalfTowardZero"));
    }
    case Op.QuantizeToF16:
      return eachComponent(cx, libraryFunction(cx, "spvQuantizeToF16"));
    case Op.ConvertPtrToU:
      return call(cx, type.name);
    case Op.ConvertUToPtr:
      cx.define(`ulong(${cx.integerAt(3, false).text})`);
      return true;
    case Op.Bitcast: {
      const from = cx.operandAt(3);
      const isIntegers = from.type.scalar.kind !== Kind.Float && type.scalar.kind !== Kind.Float;
      if (type.name === "" || from.type.width * from.type.length !== type.width * type.length) cx.wrongResultType();
      cx.define(
        isIntegers && from.type.width === type.width
          ? `${type.name}(${from.text})`
          : `as_type<${type.name}>(${from.text})`,
      );
      return true;
    }
    default:
      return false;
  }
}

function eachComponent(cx: Translation, scalarFunction: string): true {
  const { length, scalar } = cx.resultType;
  if (length === 1) return call(cx, scalarFunction);
  const source = bound(cx.named(cx.operandAt(3)), Binding.Postfix);
  const parts = COMPONENTS.slice(0, length).map((component) => `${scalarFunction}(${source}.${component})`);
  cx.define(`${vectorName(scalar.name, length)}(${parts.join(", ")})`);
  return true;
}
