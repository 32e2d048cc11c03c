// In SPIR-V the opcode says whether an integer is signed, and in Metal the type does. Conversions bridge the two.

import { Decoration, Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Translation } from "./context.ts";
import { libraryFunction } from "./library.ts";
import { COMPONENTS } from "./places.ts";
import { integerName, type MslType, vectorName } from "./types.ts";
import { Binding, bound, infix, Value } from "./value.ts";

const ORDERINGS = [">", ">=", "<", "<="];

/** Gives the result from an integer of its width and the given signedness. */
export function defineInteger(cx: Translation, signed: boolean, text: string, binding = Binding.Postfix): void {
  const type = cx.resultType;
  // C++ promotes narrow scalars to int.
  if (type.signed === signed && type.width >= 32) cx.define(text, binding);
  else cx.define(`${type.name}(${text})`);
}

/** Gives the result by converting any number to an integer of the given signedness. */
export function defineAs(cx: Translation, signed: boolean, text: string): void {
  const { width, length, name } = cx.resultType;
  const exact = integerName(width, signed, length);
  cx.define(exact === name ? `${name}(${text})` : `${name}(${exact}(${text}))`);
}

function binary(cx: Translation, operator: string, binding: Binding, signed: boolean): true {
  defineInteger(cx, signed, infix(cx.integerAt(3, signed), operator, cx.integerAt(4, signed), binding), binding);
  return true;
}

/** SPIR-V's sums and products wrap. Metal's compiler assumes that signed ones never do, so they are done unsigned. */
function staysSigned(cx: Translation): boolean {
  const { signed, width, length } = cx.resultType;
  if (!signed) return false;
  const isPromoted = width < 32 && length === 1;
  return isPromoted || cx.declarations.has(cx.resultId, Decoration.NoSignedWrap);
}

/** As `defineInteger`, but a run of wrapping operations is converted back only once. */
function defineWrapping(cx: Translation, signed: boolean, text: string, binding: Binding): true {
  defineInteger(cx, signed, text, binding);
  const result = cx.value(cx.resultId);
  if (result.type.signed && !signed && result.binding !== Binding.Name) {
    result.unsigned = new Value(result.type, text, binding);
  }
  return true;
}

function wrapping(cx: Translation, operator: string, binding: Binding): true {
  const signed = staysSigned(cx);
  const text = infix(cx.integerAt(3, signed), operator, cx.integerAt(4, signed), binding);
  return defineWrapping(cx, signed, text, binding);
}

function compare(cx: Translation, operator: string, signed: boolean): true {
  cx.define(infix(cx.integerAt(3, signed), operator, cx.integerAt(4, signed), Binding.Comparison), Binding.Comparison);
  return true;
}

function shift(cx: Translation, operator: string, signed: boolean): true {
  const base = cx.integerAt(3, signed);
  let amount = cx.operandAt(4);
  const { width, length } = base.type;
  if (length > 1 && (amount.type.width !== width || amount.type.signed !== signed)) {
    amount = new Value(base.type, `${integerName(width, signed, length)}(${amount.text})`, Binding.Postfix);
  }
  defineInteger(cx, signed, infix(base, operator, amount, Binding.Loose), Binding.Loose);
  return true;
}

function unsignedAt(cx: Translation, word: number): string {
  const { type, text } = cx.operandAt(word);
  return type.name === "uint" ? text : `uint(${text})`;
}

export function translateInteger(cx: Translation, opcode: Op): boolean {
  if (opcode >= Op.SDot && opcode <= Op.SUDotAccSat) return dotProduct(cx, opcode - Op.SDot);
  if (opcode < Op.SNegate || opcode > Op.BitCount) return false;
  const type = cx.resultType;
  const { signed } = type;
  switch (opcode) {
    case Op.IAdd:
      return wrapping(cx, "+", Binding.Sum);
    case Op.ISub:
      return wrapping(cx, "-", Binding.Sum);
    case Op.IMul:
      if (type.name !== "ushort") return wrapping(cx, "*", Binding.Product);
      // Promoted to int, the product could overflow.
      cx.define(`ushort(uint(${cx.textAt(3)}) * uint(${cx.textAt(4)}))`);
      return true;
    case Op.UDiv:
    case Op.SDiv:
      return binary(cx, "/", Binding.Product, opcode === Op.SDiv);
    case Op.UMod:
    case Op.SRem:
      return binary(cx, "%", Binding.Product, opcode === Op.SRem);
    case Op.SMod: {
      const operands = `${cx.integerAt(3, true).text}, ${cx.integerAt(4, true).text}`;
      if (cx.definitionDepth === 0 || type.length > 1) {
        defineInteger(cx, true, `${libraryFunction(cx, "spvSMod")}(${operands})`);
        return true;
      }
      const [a, b] = [3, 4].map((word) => bound(cx.integerAt(word, true), Binding.Postfix));
      cx.define(`${type.name}(${a} % ${b} + (${a} % ${b} != 0 && (${a} < 0) != (${b} < 0) ? ${b} : 0))`);
      return true;
    }
    case Op.BitwiseOr:
      return binary(cx, "|", Binding.Loose, signed);
    case Op.BitwiseXor:
      return binary(cx, "^", Binding.Loose, signed);
    case Op.BitwiseAnd:
      return binary(cx, "&", Binding.Loose, signed);
    case Op.SNegate: {
      const asSigned = staysSigned(cx);
      return defineWrapping(cx, asSigned, `-${bound(cx.integerAt(3, asSigned), Binding.Postfix)}`, Binding.Unary);
    }
    case Op.Not:
      defineInteger(cx, signed, `~${bound(cx.integerAt(3, signed), Binding.Postfix)}`, Binding.Unary);
      return true;
    case Op.ShiftLeftLogical:
      return shift(cx, "<<", signed);
    case Op.ShiftRightLogical:
    case Op.ShiftRightArithmetic:
      return shift(cx, ">>", opcode === Op.ShiftRightArithmetic);
    case Op.IEqual:
    case Op.INotEqual:
      return compare(cx, opcode === Op.IEqual ? "==" : "!=", cx.valueAt(3).type.signed);
    case Op.BitFieldInsert:
      cx.define(`insert_bits(${cx.textAt(3)}, ${cx.textAt(4)}, ${unsignedAt(cx, 5)}, ${unsignedAt(cx, 6)})`);
      return true;
    case Op.BitFieldSExtract:
    case Op.BitFieldUExtract: {
      const extends_ = opcode === Op.BitFieldSExtract;
      const base = cx.integerAt(3, extends_).text;
      defineInteger(cx, extends_, `extract_bits(${base}, ${unsignedAt(cx, 4)}, ${unsignedAt(cx, 5)})`);
      return true;
    }
    case Op.BitReverse:
      cx.define(`reverse_bits(${cx.textAt(3)})`);
      return true;
    case Op.BitCount:
      cx.define(`${type.name}(popcount(${cx.textAt(3)}))`);
      return true;
  }
  if (opcode >= Op.IAddCarry && opcode <= Op.SMulExtended) return twoResults(cx, opcode, type);
  if (opcode < Op.UGreaterThan || opcode > Op.SLessThanEqual) return false;
  return compare(cx, ORDERINGS[(opcode - Op.UGreaterThan) >> 1], (opcode & 1) === 1);
}

function twoResults(cx: Translation, opcode: Op, type: MslType): true {
  if (type.members.length !== 2) cx.wrongResultType();
  const { name, width, length } = type.members[0].type;
  const unsigned = integerName(width, false, length);
  const operandType = integerName(width, opcode === Op.SMulExtended, length);
  const a = cx.temporary(unsigned, cx.integerAt(3, false).text);
  const b = cx.temporary(unsigned, cx.integerAt(4, false).text);
  let low = `${a} * ${b}`;
  let high = `mulhi(${operandType}(${a}), ${operandType}(${b}))`;
  if (opcode === Op.IAddCarry) [low, high] = [`${a} + ${b}`, `${unsigned}(${a} + ${b}) < ${a}`];
  else if (opcode === Op.ISubBorrow) [low, high] = [`${a} - ${b}`, `${a} < ${b}`];
  cx.define(`${type.name}{${name}(${low}), ${name}(${high})}`);
  return true;
}

/** `form` counts signed, unsigned and mixed, then the same with a saturating sum. */
function dotProduct(cx: Translation, form: number): true {
  const { width, name } = cx.resultType;
  const signed = form % 3 !== 1;
  const wide = integerName(Math.max(width, 32), false, 1);
  const isPacked = cx.valueAt(3).type.kind !== Kind.Vector;
  const length = isPacked ? 4 : cx.valueAt(3).type.length;
  const widened = (word: number, isSigned: boolean): string => {
    const text = isPacked
      ? `as_type<${integerName(8, isSigned, 4)}>(${cx.textAt(word)})`
      : cx.integerAt(word, isSigned).text;
    return `${vectorName(wide, length)}(${text})`;
  };
  const products = cx.temporary(vectorName(wide, length), `${widened(3, signed)} * ${widened(4, form % 3 === 0)}`);
  const terms = COMPONENTS.slice(0, length).map((component) => `${products}.${component}`);
  const sum = `${integerName(width, signed, 1)}(${terms.join(" + ")})`;
  cx.define(`${name}(${form < 3 ? sum : `addsat(${sum}, ${cx.integerAt(5, signed).text})`})`);
  return true;
}
