// The most that a 32-bit operation or a built-in can give, read as unsigned.
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { BuiltIn, Decoration, ExecutionMode, Glsl, Op } from "../../spirv/enums.generated.ts";

export const UNKNOWN = 0xffffffff;
export const MAX_SIGNED = 0x7fffffff;

/** An operation that is undefined for some operands has a bound only where they cannot occur. */
export function operationBound(editor: Editor, inst: Inst, boundOf: (operand: Id) => number): number {
  const operand = (word: number): number => boundOf(editor.word(inst, word));
  const constant = (word: number): number => Number(editor.constantValue(editor.word(inst, word)) ?? -1);
  const opcode = editor.opcode(inst);
  switch (opcode) {
    case Op.CopyObject:
    case Op.Bitcast:
      return operand(3);
    case Op.Select:
      return Math.max(operand(4), operand(5));
    case Op.IAdd:
      return Math.min(operand(3) + operand(4), UNKNOWN);
    case Op.IMul:
      return Math.min(operand(3) * operand(4), UNKNOWN);
    case Op.BitwiseAnd:
      return Math.min(operand(4), operand(3));
    case Op.BitwiseOr:
    case Op.BitwiseXor:
      return 2 ** (32 - Math.clz32(operand(3) | operand(4))) - 1;
    case Op.UMod:
      return constant(4) > 0 ? constant(4) - 1 : UNKNOWN;
    case Op.SMod:
    case Op.SRem:
      return constant(4) > 0 && operand(3) <= MAX_SIGNED ? constant(4) - 1 : UNKNOWN;
    case Op.UDiv:
    case Op.SDiv:
      return quotientBound(operand(3), constant(4), opcode === Op.SDiv);
    case Op.ShiftRightLogical:
    case Op.ShiftRightArithmetic:
      return quotientBound(operand(3), powerOfTwo(constant(4)), opcode === Op.ShiftRightArithmetic);
    case Op.ShiftLeftLogical:
      return powerOfTwo(constant(4)) > 0 ? Math.min(operand(3) * powerOfTwo(constant(4)), UNKNOWN) : UNKNOWN;
    case Op.ExtInst: {
      if (editor.setOf(inst) !== "GLSL.std.450") return UNKNOWN;
      const instruction: Glsl = editor.word(inst, 4);
      if (instruction === Glsl.UMin) return Math.min(operand(5), operand(6));
      const isClamp = instruction === Glsl.UClamp || instruction === Glsl.SClamp;
      return isClamp && constant(6) >= 0 && constant(6) <= constant(7) ? constant(7) : UNKNOWN;
    }
    default:
      return UNKNOWN;
  }
}

function powerOfTwo(shift: number): number {
  return shift >= 0 && shift < 32 ? 2 ** shift : 0;
}

function quotientBound(dividend: number, divisor: number, isSigned: boolean): number {
  return divisor > 0 && !(isSigned && dividend > MAX_SIGNED) ? Math.floor(dividend / divisor) : UNKNOWN;
}

/** Of the invocation's place in its workgroup, unless a specialization constant sets the workgroup's size. */
export function builtInBound(editor: Editor, inst: Inst): number {
  let load = inst;
  let axis: number | undefined;
  if (editor.opcode(inst) === Op.CompositeExtract) {
    axis = editor.word(inst, 4);
    load = editor.definition(editor.word(inst, 3));
  }
  if (editor.opcode(load) !== Op.Load) return UNKNOWN;
  let variable = editor.word(load, 3);
  if (axis === undefined && editor.opcodeOf(variable) === Op.AccessChain) {
    axis = Number(editor.constantValue(editor.wordOf(variable, 4)) ?? -1);
    variable = editor.wordOf(variable, 3);
  }
  const builtIn = editor.declarations.parameter(variable, Decoration.BuiltIn);
  if (builtIn !== BuiltIn.LocalInvocationIndex && builtIn !== BuiltIn.LocalInvocationId) return UNKNOWN;
  const counts = workgroupSizes(editor).map((size) =>
    builtIn === BuiltIn.LocalInvocationIndex ? size[0] * size[1] * size[2] : size[axis ?? -1],
  );
  return counts.length > 0 && counts.every((count) => count > 0) ? Math.min(Math.max(...counts) - 1, UNKNOWN) : UNKNOWN;
}

/** Every size that the module states, with NaN for what is not a plain constant. */
function workgroupSizes(editor: Editor): number[][] {
  const { declarations } = editor;
  const valuesOf = (ids: Id[]): number[] => ids.map((id) => Number(editor.constantValue(id) ?? Number.NaN));
  const sizes: number[][] = [];
  for (const mode of [...declarations.executionModes.values()].flat()) {
    if (editor.word(mode, 2) === ExecutionMode.LocalSize) sizes.push(editor.wordsFrom(mode, 3));
    if (editor.word(mode, 2) === ExecutionMode.LocalSizeId) sizes.push(valuesOf(editor.wordsFrom(mode, 3)));
  }
  for (const id of declarations.builtIns) {
    if (declarations.parameter(id, Decoration.BuiltIn) !== BuiltIn.WorkgroupSize) continue;
    sizes.push(valuesOf(editor.wordsFrom(editor.definition(id), 3)));
  }
  return sizes;
}
