import type { Value } from "../ir/code.ts";
import { LaneOp } from "../lane/ops.ts";
import { AmdTrinaryMinMax } from "../spirv/enums.generated.ts";
import { extendedInstructionName, isNonSemanticSet } from "../spirv/grammar.ts";
import { integersLikeResult, mapIntegers } from "./arithmetic.ts";
import type { Lowering } from "./context.ts";
import { lowerGlsl, mapFloats } from "./glsl.ts";
import { integerOp } from "./integers.ts";

/** Lowers an OpExtInst. */
export function lowerExtended(cx: Lowering): void {
  const set = cx.extendedSet();
  const instruction = cx.word(4);
  if (set === "GLSL.std.450") lowerGlsl(cx, instruction);
  else if (isNonSemanticSet(set)) return;
  else if (set === "SPV_AMD_shader_trinary_minmax" && instruction >= 1 && instruction <= AmdTrinaryMinMax.SMid3AMD) {
    lowerTrinary(cx, instruction - AmdTrinaryMinMax.FMin3AMD);
  } else {
    const name = extendedInstructionName(set, instruction);
    cx.fail("unsupported/instruction", `${name} of the set ${JSON.stringify(set)} is not supported`);
  }
}

/** The set lists float, unsigned and signed forms of the minimum, then of the maximum, then of the median. */
function lowerTrinary(cx: Lowering, index: number): void {
  const { b } = cx;
  const form = index % 3;
  const min = [LaneOp.FMin, LaneOp.UMin, LaneOp.SMin][form];
  const max = [LaneOp.FMax, LaneOp.UMax, LaneOp.SMax][form];
  const apply = (op: LaneOp, x: Value, y: Value): Value => (form === 0 ? b.binary(op, x, y) : integerOp(b, op, x, y));
  const combine = (x: Value, y: Value, z: Value): Value => {
    if (index >= 6) return apply(max, apply(min, x, y), apply(min, apply(max, x, y), z));
    const op = index < 3 ? min : max;
    return apply(op, apply(op, x, y), z);
  };
  if (form === 0) {
    mapFloats(cx, 3, (_, x, y, z) => combine(x, y, z));
    return;
  }
  const [ys, zs] = [6, 7].map((word) => integersLikeResult(cx, word, form === 2));
  mapIntegers(cx, 5, form === 2, (x, i) => combine(x, ys[i], zs[i]));
}
