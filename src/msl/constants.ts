// Module-level constants. Each is translated on first use.

import { highWord, joinWords, lowWord, toFloat, toHalf } from "../semantics/bits.ts";
import { Decoration, Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import { translateArithmetic } from "./arithmetic.ts";
import { constructed, translateComposite } from "./composites.ts";
import type { Translation } from "./context.ts";
import { declareGlobal } from "./memory.ts";
import type { MslType } from "./types.ts";
import { Binding, Value } from "./value.ts";

export interface FunctionConstant {
  id: number;
  name: string;
  type: string;
  /** As a literal of Metal. */
  default: string;
  /** Set for a constant that sizes an array. It is no function constant: defining this macro overrides it. */
  macro?: string;
}

/** A longer composite is declared once, under a name. */
const LONGEST_INLINE = 120;

export function readGlobal(cx: Translation, opcode: Op): Value {
  if (opcode === Op.Variable) return declareGlobal(cx);
  const type = cx.resultType;
  switch (opcode) {
    case Op.ConstantTrue:
    case Op.ConstantFalse:
    case Op.Constant:
      return literal(cx, type, ownBits(cx, opcode), type.width === 64 ? cx.word(4) : 0);
    case Op.SpecConstantTrue:
    case Op.SpecConstantFalse:
    case Op.SpecConstant:
      return specializable(cx, opcode, type);
    case Op.ConstantNull:
    case Op.Undef:
      return new Value(type, zeroOf(cx, type), Binding.Postfix);
    case Op.ConstantComposite:
    case Op.SpecConstantComposite:
    case Op.ConstantCompositeReplicateEXT:
    case Op.SpecConstantCompositeReplicateEXT: {
      const text = constructed(cx, opcode > Op.SpecConstantComposite);
      const isInline = !type.isArray && text.length <= LONGEST_INLINE;
      return isInline ? new Value(type, text, Binding.Postfix) : declared(cx, cx.globalName(cx.resultId), text);
    }
    case Op.SpecConstantOp:
      return operation(cx);
    default:
      return cx.unsupportedInstruction();
  }
}

export function zeroOf(cx: Translation, type: MslType): string {
  if (!type.layout) cx.fail("unsupported/handle", "an image, a sampler or a local pointer cannot be null or undefined");
  if (type.kind === Kind.Pointer) return type.name === "ulong" ? "0ul" : `static_cast<${type.name}>(nullptr)`;
  if (type.kind === Kind.Matrix) return `${type.name}(${type.scalar.name}(0))`;
  return type.isNumeric ? `${type.name}(${type.width === 1 ? "false" : "0"})` : `${type.name}{}`;
}

function ownBits(cx: Translation, opcode: Op): number {
  if (opcode === Op.Constant || opcode === Op.SpecConstant) return cx.word(3);
  return opcode === Op.ConstantTrue || opcode === Op.SpecConstantTrue ? 1 : 0;
}

function literal(cx: Translation, type: MslType, low: number, high: number): Value {
  let text: string;
  if (type.kind === Kind.Float) text = floatLiteral(type, low);
  else if (type.kind === Kind.Int) text = integerLiteral(type, low, high);
  else if (type.kind === Kind.Bool) text = low === 0 ? "false" : "true";
  else return cx.wrongResultType();
  return new Value(type, text, text.charCodeAt(0) === 45 ? Binding.Unary : Binding.Name);
}

export function integerLiteral({ width, signed, name }: MslType, low: number, high: number): string {
  if (width === 32) {
    if (signed) return (low | 0) === -0x80000000 ? "int(0x80000000u)" : `${low | 0}`;
    return low >>> 0 > 0xffffff ? `0x${(low >>> 0).toString(16)}u` : `${low}u`;
  }
  const unused = 32 - width;
  if (width < 32) return `${name}(${signed ? (low << unused) >> unused : (low << unused) >>> unused})`;
  const bits = BigInt.asUintN(64, joinWords(low, high));
  if (!signed) return `${bits}ul`;
  return bits === 1n << 63n ? `long(${bits}ul)` : `${BigInt.asIntN(64, bits)}l`;
}

function floatLiteral({ width }: MslType, bits: number): string {
  const value = width === 32 ? toFloat(bits) : toHalf(bits & 0xffff);
  if (!Number.isFinite(value)) {
    const hex = `0x${(bits >>> 0).toString(16)}u`;
    return width === 32 ? `as_type<float>(${hex})` : `as_type<half>(ushort(${hex}))`;
  }
  const text = `${decimal(value)}f`;
  return width === 32 ? text : `half(${text})`;
}

/** Few digits that read back as the same float. */
function decimal(value: number): string {
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return Object.is(value, -0) ? "-0.0" : `${value}.0`;
  let short = Math.round(value * 1e4) / 1e4;
  if (Math.abs(value) > 1e3) short = Number(value.toPrecision(6));
  for (let digits = 6; Math.fround(short) !== value; digits++) short = Number(value.toPrecision(digits));
  const text = `${short}`;
  return Number.isInteger(short) && Math.abs(short) < 1e21 ? `${text}.0` : text;
}

function declared(cx: Translation, name: string, text: string): Value {
  const type = cx.resultType;
  cx.globals += `constant ${type.name} ${name} = ${text};\n\n`;
  cx.checkSize();
  return new Value(type, name, Binding.Name);
}

function specializable(cx: Translation, opcode: Op, type: MslType): Value {
  const given = cx.constantValues.given(cx.resultId);
  const name = cx.globalName(cx.resultId);
  if (given !== undefined) return declared(cx, name, literal(cx, type, lowWord(given) >>> 0, highWord(given)).text);
  const { text } = literal(cx, type, ownBits(cx, opcode), type.width === 64 ? cx.word(4) : 0);
  const id = cx.declarations.parameter(cx.resultId, Decoration.SpecId);
  if (id === undefined) return declared(cx, name, text);
  const set = `spvConstant${id}`;
  const first = cx.made.has(set) ? cx.functionConstants.find((other) => other.id === id) : undefined;
  cx.made.set(set, name);
  const constant: FunctionConstant = first ?? { id, name, type: type.name, default: text };
  if (!first) cx.functionConstants.push(constant);
  if (!first && cx.survey.sizingConstants.has(cx.resultId)) {
    constant.macro = `SPIRV_CROSS_CONSTANT_ID_${id}`;
    cx.globals += `#ifndef ${constant.macro}\n#define ${constant.macro} ${text}\n#endif\n`;
  }
  if (constant.macro ? constant.default !== text : cx.survey.sizingConstants.has(cx.resultId)) {
    cx.fail("unsupported/specialization", `constants that share the id ${id} and size an array must be given a value`);
  }
  if (constant.macro) return declared(cx, name, constant.macro);
  if (id >= 65535) cx.fail("unsupported/specialization", `the id ${id} is too high for a function constant`);
  if (!first) cx.globals += `constant ${type.name} ${set} [[function_constant(${id})]];\n`;
  const cast = type.kind === Kind.Bool || constant.type === "bool" ? type.name : `as_type<${type.name}>`;
  const chosen = constant.type === type.name ? set : `${cast}(${set})`;
  return declared(cx, name, `is_function_constant_defined(${set}) ? ${chosen} : ${text}`);
}

function operation(cx: Translation): Value {
  const id = cx.resultId;
  const opcode = cx.word(3);
  const part = opcode === Op.CompositeExtract ? extractedConstant(cx, cx.at) : 0;
  if (part !== 0) return cx.value(part);
  cx.operandShift = 1;
  if (!translateComposite(cx, opcode) && !translateArithmetic(cx, opcode)) {
    cx.fail("unsupported/instruction", "this operation cannot make a constant");
  }
  const value = cx.value(id);
  // Metal runs no code to initialize a constant, so a call of a helper stays where it is used.
  if (value.text.length <= LONGEST_INLINE && value.text.startsWith("spv")) return value;
  return declared(cx, cx.globalName(id), value.text);
}

export function constantNumber(cx: Translation, id: number): number {
  const at = cx.module.definitions[id] ?? 0;
  if (cx.opcodeOf(id) === Op.Constant) {
    const type = cx.type(cx.words[at + 1]);
    if (type.kind === Kind.Int && type.width === 32) return type.signed ? cx.words[at + 3] | 0 : cx.words[at + 3];
  }
  const bits = cx.constantValues.bits(id);
  const { signed, width } = cx.type(cx.words[at + 1]);
  return Number(signed ? BigInt.asIntN(width, bits) : bits);
}

/** The constituent that the OpSpecConstantOp CompositeExtract at `at` picks, or 0 if its source is no plain list. */
function extractedConstant(cx: Translation, at: number): number {
  const { words } = cx;
  let id = words[at + 4];
  for (let i = at + 5; i < at + (words[at] >>> 16); i++) {
    const opcode = cx.opcodeOf(id);
    if (opcode !== Op.ConstantComposite && opcode !== Op.SpecConstantComposite) return 0;
    const list = cx.module.definitions[id];
    if (3 + words[i] >= words[list] >>> 16) return 0;
    id = words[list + 3 + words[i]];
  }
  return id;
}
