/** Extended instruction sets: imports, and the types of GLSL.std.450. */
import { Capability, Glsl, Op, StorageClass } from "../spirv/enums.generated.ts";
import { extendedInstructions } from "../spirv/grammar.ts";
import { type Rules, span, type Validation } from "./context.ts";
import { checkDebugInfo } from "./debug-info.ts";
import {
  ANY,
  checkSignature,
  FLOAT,
  FLOAT32,
  FLOATS,
  FLOATS32,
  INT32,
  INTS,
  INTS32,
  like,
  needType,
  POINTER,
  SAME,
  type Signature,
  type SignatureRow,
  sameShape,
  Tie,
  tied,
  vectorOf,
} from "./expectations.ts";
import { isNonSemantic } from "./operands.ts";
import { needCapability } from "./requirements.ts";
import { onlyIn, Stage } from "./stages.ts";
import { Is, Role } from "./traits.ts";

function glslRows(): SignatureRow[] {
  const alike = tied(INTS, Tie.ResultCount | Tie.ResultWidth);
  const matrix = like(FLOAT, { shapes: Is.Matrix });
  const double = like(FLOAT, { width: 64 });
  return [
    [
      [Glsl.SAbs, Glsl.SSign, Glsl.UMin, Glsl.SMin, Glsl.UMax, Glsl.SMax, Glsl.UClamp, Glsl.SClamp, Glsl.FindILsb],
      INTS,
      alike,
      alike,
      alike,
    ],
    [[Glsl.FindSMsb, Glsl.FindUMsb], INTS32, alike],
    [[Glsl.Determinant], FLOAT, matrix],
    [[Glsl.MatrixInverse], matrix, SAME],
    [[Glsl.Modf, Glsl.Frexp], FLOATS, SAME, POINTER],
    [[Glsl.ModfStruct, Glsl.FrexpStruct], ANY, FLOATS],
    [[Glsl.Ldexp], FLOATS, SAME, tied(INTS, Tie.ResultCount)],
    [[Glsl.PackSnorm4x8, Glsl.PackUnorm4x8], INT32, vectorOf(FLOAT32, 4)],
    [span(Glsl.PackSnorm2x16, Glsl.PackHalf2x16), INT32, vectorOf(FLOAT32, 2)],
    [[Glsl.PackDouble2x32], double, vectorOf(INT32, 2)],
    [span(Glsl.UnpackSnorm2x16, Glsl.UnpackHalf2x16), vectorOf(FLOAT32, 2), INT32],
    [[Glsl.UnpackSnorm4x8, Glsl.UnpackUnorm4x8], vectorOf(FLOAT32, 4), INT32],
    [[Glsl.UnpackDouble2x32], vectorOf(INT32, 2), double],
    [[Glsl.Length, Glsl.Distance], FLOAT, FLOATS, tied(ANY, Tie.First)],
    [[Glsl.Cross], vectorOf(FLOAT, 3), SAME, SAME],
    [[Glsl.Refract], FLOATS, SAME, SAME, FLOAT],
    [[Glsl.InterpolateAtCentroid, Glsl.InterpolateAtSample], FLOATS32, ANY, INT32],
    [[Glsl.InterpolateAtOffset], FLOATS32, ANY, vectorOf(FLOAT32, 2)],
    [span(Glsl.Round, Glsl.NClamp), FLOATS, SAME, SAME, SAME],
  ];
}

let glsl: Signature[] | undefined;

function glslSignatures(): Signature[] {
  const rows = glslRows();
  return span(0, Glsl.NClamp).map((instruction) => {
    const [, result, ...operands] = rows.find(([instructions]) => instructions.includes(instruction)) ?? rows[0];
    const interpolates = instruction >= Glsl.InterpolateAtCentroid && instruction <= Glsl.InterpolateAtOffset;
    return {
      result,
      operands,
      stages: interpolates ? onlyIn(Stage.Fragment, "interpolation") : undefined,
      ieeeOnly: true,
    };
  });
}

function checkExponent(v: Validation, exponent: number, value: number): void {
  const narrow = v.width(exponent) === 16 && v.extensions.has("SPV_AMD_gpu_shader_int16");
  v.need(
    v.is[exponent] & Is.Int && sameShape(v, exponent, value) && (v.width(exponent) === 32 || narrow),
    "the exponent must be a 32-bit integer for each component",
  );
}

function checkInterpolant(v: Validation): void {
  needCapability(v, "interpolation", Capability.InterpolationFunction);
  const id = v.word(5);
  const pointer = v.types[v.settings.beforeHlslLegalization && v.op(id) === Op.Load ? v.field(id, 3) : id];
  v.need(
    v.is[pointer] & Is.Pointer && v.storageOf(pointer) === StorageClass.Input,
    "the interpolant must point to an input",
  );
  needType(v, "the result", v.word(1), v.pointee(pointer));
}

function checkGlsl(v: Validation): void {
  const instruction: Glsl = v.word(4);
  glsl ??= glslSignatures();
  checkSignature(v, glsl[instruction], 5);
  const result = v.word(1);
  const first = v.typeAt(5);
  if (instruction >= Glsl.Radians && instruction <= Glsl.Log2)
    v.need(v.width(result) <= 32, "this function takes only floats of 16 or 32 bits");
  switch (instruction) {
    case Glsl.IMix:
      v.reject("IMix is reserved");
      break;
    case Glsl.Determinant:
    case Glsl.MatrixInverse:
      v.need(v.counts[first] === v.counts[v.field(first, 2)], "the matrix must be square");
      needType(v, "the result's scalar", v.scalars[result], v.scalars[first]);
      break;
    case Glsl.Length:
    case Glsl.Distance:
      needType(v, "the result", result, v.scalars[first]);
      break;
    case Glsl.Modf:
      if (v.pointee(v.typeAt(6)) !== 0) needType(v, "the whole part", v.pointee(v.typeAt(6)), result);
      break;
    case Glsl.Frexp:
      if (v.pointee(v.typeAt(6)) !== 0) checkExponent(v, v.pointee(v.typeAt(6)), result);
      break;
    case Glsl.ModfStruct:
    case Glsl.FrexpStruct:
      v.need(
        v.is[result] & Is.Struct && v.counts[result] === 2 && v.field(result, 2) === first,
        "the result must be a struct of two members, the first of the operand's type",
      );
      if (instruction === Glsl.ModfStruct) needType(v, "the second member", v.field(result, 3), first);
      else checkExponent(v, v.field(result, 3), first);
      break;
    case Glsl.InterpolateAtCentroid:
    case Glsl.InterpolateAtSample:
    case Glsl.InterpolateAtOffset:
      checkInterpolant(v);
  }
}

function checkInstruction(v: Validation): void {
  const set = v.sets.get(v.word(3)) ?? "";
  const forward = v.opcode === Op.ExtInstWithForwardRefsKHR;
  if (set === "GLSL.std.450" && !forward) checkGlsl(v);
  else if (isNonSemantic(v)) {
    v.roles[v.word(2)] |= Role.NonSemantic;
    if (forward)
      v.need(
        span(5, v.length - 1).some((index) => !v.isSound(v.word(index))),
        "no operand is a forward reference",
      );
    if (!set.startsWith("NonSemantic.Shader.DebugInfo.")) return;

    checkDebugInfo(v, false);
  } else {
    v.need(!forward, "only a non-semantic instruction may refer forward");
    if (set === "OpenCL.DebugInfo.100") checkDebugInfo(v, true);
  }
}

function checkImport(v: Validation): void {
  const name = v.module.string(v.at + 2);
  if (!name.startsWith("NonSemantic.")) {
    if (extendedInstructions(name) === undefined) v.reject(`"${name}" is not a known instruction set`);
  } else if (v.minor < 6 && !v.extensions.has("SPV_KHR_non_semantic_info")) {
    v.note(v.at, "version", "a non-semantic set needs SPIR-V 1.6 or SPV_KHR_non_semantic_info");
  }
  v.sets.set(v.word(1), name);
  if (name.startsWith("NonSemantic.Shader.DebugInfo."))
    v.need(/\.[1-9]\d{2,}$/.test(name), "the set's name must end with a version of 100 or more");
}

export function extendedRules(): Rules {
  return [
    [[Op.ExtInstImport], checkImport],
    [[Op.ExtInst, Op.ExtInstWithForwardRefsKHR], checkInstruction],
  ];
}
