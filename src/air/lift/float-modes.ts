/** Carries each instruction's fast-math flags into SPIR-V, in the plainest form that says them all. */
import type { Editor, Id } from "../../spirv/edit/editor.ts";
import { Section } from "../../spirv/edit/sections.ts";
import { Capability, Decoration, ExecutionMode, FPFastMathMode, Op } from "../../spirv/enums.generated.ts";
import { FastMath } from "../bitcode/module.ts";

const NO_SPECIAL_VALUES = FastMath.NoNaNs | FastMath.NoInfs | FastMath.NoSignedZeros;
const REARRANGES = FastMath.Contract | FastMath.Reassociate;

function has(flags: FastMath, wanted: number): boolean {
  return (flags & wanted) === wanted;
}

function maskOf(flags: FastMath): FPFastMathMode {
  return (
    (flags & FastMath.NoNaNs ? FPFastMathMode.NotNaN : 0) |
    (flags & FastMath.NoInfs ? FPFastMathMode.NotInf : 0) |
    (flags & FastMath.NoSignedZeros ? FPFastMathMode.NSZ : 0) |
    (flags & FastMath.Reciprocal ? FPFastMathMode.AllowRecip : 0) |
    (flags & FastMath.Contract ? FPFastMathMode.AllowContract : 0) |
    (flags & FastMath.Reassociate ? FPFastMathMode.AllowReassoc : 0) |
    (has(flags, REARRANGES) ? FPFastMathMode.AllowTransform : 0)
  );
}

function isFloatOperation(opcode: Op): boolean {
  if (opcode >= Op.FOrdEqual && opcode <= Op.FUnordGreaterThanEqual) return true;
  return FLOAT_OPERATIONS.includes(opcode);
}

const FLOAT_OPERATIONS = [
  Op.FNegate,
  Op.FAdd,
  Op.FSub,
  Op.FMul,
  Op.FDiv,
  Op.FRem,
  Op.FMod,
  Op.VectorTimesScalar,
  Op.Dot,
  Op.IsNan,
  Op.IsInf,
];

export class FloatModes {
  private readonly results: { id: Id; flags: FastMath }[] = [];

  note(opcode: Op, id: Id, flags: FastMath): void {
    if (isFloatOperation(opcode)) this.add(id, flags);
  }

  add(id: Id, flags: FastMath): void {
    this.results.push({ id, flags });
  }

  /**
   * Vulkan's default allows everything. One mode keeps special values everywhere, and NoContraction keeps one
   * rounding. Only a function that mixes the two kinds of instruction needs SPV_KHR_float_controls2.
   */
  declare(editor: Editor, entry: Id): void {
    const { results } = this;
    const keepsSpecialValues = results.some(({ flags }) => !has(flags, NO_SPECIAL_VALUES));
    const floatTypes = editor.section(Section.Globals).filter((inst) => editor.opcode(inst) === Op.TypeFloat);
    if (keepsSpecialValues && results.some(({ flags }) => has(flags, NO_SPECIAL_VALUES | REARRANGES))) {
      editor.addCapability(Capability.FloatControls2);
      editor.addExtension("SPV_KHR_float_controls2");
      const none = editor.types.word(FPFastMathMode.None);
      for (const type of floatTypes) {
        editor.declare(Op.ExecutionModeId, [entry, ExecutionMode.FPFastMathDefault, editor.result(type), none]);
      }
      for (const { id, flags } of results) editor.decorate(id, Decoration.FPFastMathMode, maskOf(flags));
      return;
    }
    for (const { id, flags } of results) if (!has(flags, REARRANGES)) editor.decorate(id, Decoration.NoContraction);
    if (!keepsSpecialValues) return;
    editor.addCapability(Capability.SignedZeroInfNanPreserve);
    for (const type of floatTypes) {
      editor.declare(Op.ExecutionMode, [entry, ExecutionMode.SignedZeroInfNanPreserve, editor.word(type, 2)]);
    }
  }
}
