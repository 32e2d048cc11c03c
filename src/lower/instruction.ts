import { FloatRule, LaneOp, Type } from "../lane/ops.ts";
import { Decoration, FPFastMathMode, Op } from "../spirv/enums.generated.ts";
import { isAtomic } from "../spirv/opcodes.ts";
import { lowerCopyMemory, lowerLoad, lowerStore } from "./access.ts";
import { lowerAccessChain, lowerArrayLength, lowerPointerComparison } from "./access-chain.ts";
import { lowerAtomic, lowerBarrier } from "./atomics.ts";
import type { Lowering } from "./context.ts";
import { lowerExtended } from "./extended.ts";
import { lowerImage } from "./images.ts";
import { defineBools } from "./numbers.ts";
import { lowerDerivative } from "./quads.ts";
import { lowerSubgroup } from "./subgroups.ts";
import { lowerValue } from "./values.ts";

const ALL_FREEDOMS =
  FPFastMathMode.NotNaN |
  FPFastMathMode.NotInf |
  FPFastMathMode.NSZ |
  FPFastMathMode.AllowContract |
  FPFastMathMode.AllowReassoc;

/** Our rewrites are not told apart, so they need every freedom of a fast-math mask. */
export function floatRuleOf(mask: FPFastMathMode): FloatRule {
  return mask & FPFastMathMode.Fast || (mask & ALL_FREEDOMS) === ALL_FREEDOMS ? FloatRule.None : FloatRule.Exact;
}

/** Lowers an instruction within a block, other than a call, a variable or the terminator. */
export function lowerInstruction(cx: Lowering, opcode: Op): void {
  switch (opcode) {
    case Op.Load:
      lowerLoad(cx);
      return;
    case Op.Store:
      lowerStore(cx);
      return;
    case Op.AccessChain:
    case Op.InBoundsAccessChain:
    case Op.PtrAccessChain:
    case Op.InBoundsPtrAccessChain:
      lowerAccessChain(cx, opcode >= Op.PtrAccessChain);
      return;
    case Op.Nop:
    case Op.Line:
    case Op.NoLine:
    case Op.Phi:
    case Op.SelectionMerge:
    case Op.LoopMerge:
    case Op.AssumeTrueKHR:
      return;
  }
  cx.b.floatRule = cx.declarations.of(cx.resultId) ? decoratedFloatRule(cx) : cx.defaultFloatRule;
  if (opcode === Op.ExtInst || opcode === Op.ExtInstWithForwardRefsKHR) lowerExtended(cx);
  else if (!lowerValue(cx, opcode) && !lowerImage(cx, opcode) && !lowerSubgroup(cx, opcode)) lowerRare(cx, opcode);
}

function decoratedFloatRule(cx: Lowering): FloatRule {
  const mask = cx.declarations.parameter(cx.resultId, Decoration.FPFastMathMode);
  if (mask !== undefined) return floatRuleOf(mask);
  return cx.declarations.has(cx.resultId, Decoration.NoContraction) ? FloatRule.Exact : cx.defaultFloatRule;
}

function lowerRare(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  switch (opcode) {
    case Op.Undef:
      cx.define(cx.filled(cx.resultType, false));
      return;
    case Op.CopyMemory:
      lowerCopyMemory(cx);
      return;
    case Op.ArrayLength:
      lowerArrayLength(cx);
      return;
    case Op.PtrEqual:
    case Op.PtrNotEqual:
    case Op.PtrDiff:
      lowerPointerComparison(cx, opcode);
      return;
    case Op.ControlBarrier:
    case Op.MemoryBarrier:
      lowerBarrier(cx, opcode);
      return;
    case Op.DemoteToHelperInvocation:
    case Op.IsHelperInvocationEXT:
      if (cx.shader.stage !== "fragment") cx.invalid("only a fragment shader has helper invocations");
      if (opcode === Op.IsHelperInvocationEXT) defineBools(cx, [b.row(LaneOp.IsHelper, Type.Bool)]);
      else b.effect(LaneOp.Demote, Type.Void, 0, b.bool(true));
      return;
  }
  if (opcode >= Op.DPdx && opcode <= Op.FwidthCoarse) lowerDerivative(cx, opcode);
  else if (isAtomic(opcode)) lowerAtomic(cx, opcode);
  else cx.unsupportedInstruction();
}
