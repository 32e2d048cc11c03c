import { AmdTrinaryMinMax, Glsl, Op } from "../spirv/enums.generated.ts";
import { extendedInstructionName, isNonSemanticSet } from "../spirv/grammar.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Translation } from "./context.ts";
import { defineInteger } from "./integers.ts";
import { inverseFunction, libraryFunction } from "./library.ts";
import { store } from "./memory.ts";
import { dereference } from "./places.ts";
import { vectorName } from "./types.ts";
import { Binding, Value } from "./value.ts";

/** By instruction of GLSL.std.450: the function that takes the same operands, or `-`. */
const SAME_OPERANDS = `- round rint trunc abs - sign - floor ceil fract spvRadians spvDegrees sin cos tan asin acos atan
sinh cosh tanh asinh acosh atanh atan2 pow exp log exp2 log2 sqrt rsqrt determinant - - - min - - max - - clamp - - mix -
step smoothstep fma - - - pack_float_to_snorm4x8 pack_float_to_unorm4x8 pack_float_to_snorm2x16 pack_float_to_unorm2x16
- - unpack_snorm2x16_to_float unpack_unorm2x16_to_float - unpack_snorm4x8_to_float unpack_unorm4x8_to_float - length
distance cross normalize faceforward reflect refract - - - - - - fmin fmax`.split(/\s/);

const FIRST_OPERAND = 5;

/** Translates an OpExtInst. */
export function translateExtended(cx: Translation): void {
  const set = cx.extendedSet();
  const instruction = cx.word(4);
  if (set === "GLSL.std.450") {
    if (translateGlsl(cx, instruction)) return;
  } else if (isNonSemanticSet(set)) {
    return;
  } else if (set === "SPV_AMD_shader_trinary_minmax" && instruction >= 1 && instruction <= AmdTrinaryMinMax.SMid3AMD) {
    translateTrinary(cx, instruction - AmdTrinaryMinMax.FMin3AMD);
    return;
  }
  const name = extendedInstructionName(set, instruction);
  cx.fail("unsupported/instruction", `${name} of the set ${JSON.stringify(set)} is not supported for Metal`);
}

function operands(cx: Translation): string {
  let list = cx.textAt(FIRST_OPERAND);
  for (let word = FIRST_OPERAND + 1; cx.hasWord(word); word++) list += `, ${cx.textAt(word)}`;
  return list;
}

function call(cx: Translation, name: string): true {
  cx.define(`${name.startsWith("spv") ? libraryFunction(cx, name) : name}(${operands(cx)})`);
  return true;
}

function integerCall(cx: Translation, name: string, signed: boolean): true {
  let list = cx.integerAt(FIRST_OPERAND, signed).text;
  for (let word = FIRST_OPERAND + 1; cx.hasWord(word); word++) list += `, ${cx.integerAt(word, signed).text}`;
  const text = `${name.startsWith("spv") ? libraryFunction(cx, name) : name}(${list})`;
  if (cx.valueAt(FIRST_OPERAND).type.width === cx.resultType.width) defineInteger(cx, signed, text);
  else cx.define(`${cx.resultType.name}(${text})`);
  return true;
}

function translateGlsl(cx: Translation, instruction: Glsl): boolean {
  const type = cx.resultType;
  if (instruction >= Glsl.Length && instruction <= Glsl.Refract && cx.valueAt(FIRST_OPERAND).type.length === 1) {
    return scalarGeometry(cx, instruction);
  }
  switch (instruction) {
    case Glsl.SAbs:
      return integerCall(cx, "abs", true);
    case Glsl.SSign:
      return integerCall(cx, "spvSign", true);
    case Glsl.UMin:
    case Glsl.SMin:
      return integerCall(cx, "min", instruction === Glsl.SMin);
    case Glsl.UMax:
    case Glsl.SMax:
      return integerCall(cx, "max", instruction === Glsl.SMax);
    case Glsl.UClamp:
    case Glsl.SClamp:
      return integerCall(cx, "clamp", instruction === Glsl.SClamp);
    case Glsl.FindILsb:
      return integerCall(cx, "spvFindLsb", type.signed);
    case Glsl.FindSMsb:
      return integerCall(cx, "spvFindSMsb", true);
    case Glsl.FindUMsb:
      return integerCall(cx, "spvFindUMsb", false);
    case Glsl.MatrixInverse:
      if (type.kind !== Kind.Matrix || type.length !== type.element.length) cx.wrongResultType();
      cx.define(`${inverseFunction(cx, type.scalar.name, type.length)}(${operands(cx)})`);
      return true;
    case Glsl.Modf:
    case Glsl.ModfStruct:
      return split(cx, "modf", instruction === Glsl.ModfStruct);
    case Glsl.Frexp:
    case Glsl.FrexpStruct:
      return split(cx, "frexp", instruction === Glsl.FrexpStruct);
    case Glsl.Ldexp:
      cx.define(`ldexp(${cx.textAt(5)}, ${exponentAt(cx, 6)})`);
      return true;
    case Glsl.PackHalf2x16:
      cx.define(`as_type<${type.name}>(half2(${operands(cx)}))`);
      return true;
    case Glsl.UnpackHalf2x16:
      cx.define(`float2(as_type<half2>(${operands(cx)}))`);
      return true;
    case Glsl.Tanh: {
      // The fast form overflows to NaN for large operands.
      const { name, width, length } = type;
      if (width === 32) return call(cx, "precise::tanh");
      cx.define(`${name}(precise::tanh(${vectorName("float", length)}(${operands(cx)})))`);
      return true;
    }
    case Glsl.NClamp:
      cx.define(`fmin(fmax(${cx.textAt(5)}, ${cx.textAt(6)}), ${cx.textAt(7)})`);
      return true;
    case Glsl.Refract:
      if (cx.valueAt(7).type.width === type.width) break;
      cx.define(`refract(${cx.textAt(5)}, ${cx.textAt(6)}, ${type.scalar.name}(${cx.textAt(7)}))`);
      return true;
    case Glsl.InterpolateAtCentroid:
    case Glsl.InterpolateAtSample:
    case Glsl.InterpolateAtOffset:
      cx.fn.hasDerivative = true;
      return cx.hooks.instruction(cx, Op.ExtInst);
  }
  const name = SAME_OPERANDS[instruction] ?? "-";
  if (name === "-") return false;
  if (instruction < Glsl.PackSnorm4x8 || instruction > Glsl.UnpackUnorm4x8) return call(cx, name);
  if (instruction <= Glsl.PackUnorm2x16) defineInteger(cx, false, `${name}(${operands(cx)})`);
  else cx.define(`${name}(${cx.integerAt(5, false).text})`);
  return true;
}

/** Metal takes an `int`. A wider exponent is held to a range that no float spans, since cutting it could leave a small one. */
function exponentAt(cx: Translation, index: number): string {
  const { type, text } = cx.integerAt(index, true);
  const wide = vectorName("long", type.length);
  const held = type.width === 64 ? `clamp(${text}, ${wide}(-4096), ${wide}(4096))` : text;
  return `${vectorName("int", type.length)}(${held})`;
}

/** Metal's geometric functions take only vectors. */
function scalarGeometry(cx: Translation, instruction: Glsl): boolean {
  switch (instruction) {
    case Glsl.Length:
      return call(cx, "abs");
    case Glsl.Distance:
      cx.define(`abs(${cx.tightAt(5)} - ${cx.tightAt(6)})`);
      return true;
    case Glsl.Normalize:
      return call(cx, "sign");
    case Glsl.FaceForward:
      return call(cx, "spvFaceForward");
    case Glsl.Reflect:
      return call(cx, "spvReflect");
    case Glsl.Refract: {
      const eta = `${cx.resultType.name}(${cx.textAt(7)})`;
      cx.define(`${libraryFunction(cx, "spvRefract")}(${cx.textAt(5)}, ${cx.textAt(6)}, ${eta})`);
      return true;
    }
    default:
      return false;
  }
}

/** `modf` and `frexp`, whose second result goes into a struct or through a pointer. */
function split(cx: Translation, name: string, isStruct: boolean): true {
  const { type, text } = cx.operandAt(5);
  const secondName = name === "modf" ? type.name : vectorName("int", type.length);
  const second = cx.temporary(secondName, `${secondName}(0)`);
  const first = `${name}(${text}, ${second})`;
  if (isStruct) {
    const { members, name: structName } = cx.resultType;
    if (members.length !== 2) cx.wrongResultType();
    cx.define(`${structName}{${cx.temporary(type.name, first)}, ${members[1].type.name}(${second})}`);
    return true;
  }
  const pointer = cx.valueAt(6);
  const pointee = cx.pointee(pointer.type);
  cx.defineNow(first);
  store(cx, dereference(cx, pointer), new Value(pointee, `${pointee.name}(${second})`, Binding.Postfix));
  return true;
}

/** The set lists float, unsigned and signed forms of the minimum, then of the maximum, then of the median. */
function translateTrinary(cx: Translation, index: number): void {
  const name = ["min3", "max3", "spvMedian"][Math.floor(index / 3)];
  if (index % 3 === 0) call(cx, name);
  else integerCall(cx, name, index % 3 === 2);
}
