import { Op } from "../spirv/enums.generated.ts";
import { translateArithmetic } from "./arithmetic.ts";
import { translateAtomic, translateBarrier } from "./atomics.ts";
import { translateComposite } from "./composites.ts";
import { zeroOf } from "./constants.ts";
import type { Translation } from "./context.ts";
import { translateExtended } from "./extended.ts";
import type { Functions } from "./functions.ts";
import {
  declareLocal,
  translateAccessChain,
  translateArrayLength,
  translateCopyMemory,
  translateLoad,
  translatePointerComparison,
  translateStore,
} from "./memory.ts";
import { translateRayQuery } from "./rays.ts";
import { translateSubgroup } from "./subgroups.ts";
import { Binding, Value } from "./value.ts";

const DERIVATIVES = ["dfdx", "dfdy", "fwidth"];

/** Translates an instruction within a block, other than the terminator. */
export function translateInstruction(cx: Translation, functions: Functions, opcode: Op): void {
  switch (opcode) {
    case Op.Load:
      translateLoad(cx);
      return;
    case Op.Store:
      translateStore(cx);
      return;
    case Op.AccessChain:
    case Op.InBoundsAccessChain:
    case Op.PtrAccessChain:
    case Op.InBoundsPtrAccessChain:
      translateAccessChain(cx, opcode >= Op.PtrAccessChain);
      return;
    case Op.Variable:
      declareLocal(cx);
      return;
    case Op.ExtInst:
      translateExtended(cx);
      return;
    case Op.FunctionCall:
      functions.call();
      return;
    case Op.Line:
      if (cx.options.lineDirectives && !cx.fn.inLoopHead) writeLineDirective(cx, functions.fileNames);
      return;
    case Op.Nop:
    case Op.NoLine:
    case Op.Phi:
    case Op.SelectionMerge:
    case Op.LoopMerge:
      return;
  }
  if (opcode >= Op.ImageSampleImplicitLod && opcode <= Op.ImageQueryLod) cx.fn.hasDerivative = true;
  else if (translateComposite(cx, opcode) || translateArithmetic(cx, opcode) || translateRare(cx, opcode)) return;
  if (!cx.hooks.instruction(cx, opcode)) cx.unsupportedInstruction();
}

function translateRare(cx: Translation, opcode: Op): boolean {
  switch (opcode) {
    case Op.Undef:
      cx.bind(cx.resultId, new Value(cx.resultType, zeroOf(cx, cx.resultType), Binding.Postfix));
      return true;
    case Op.CopyMemory:
      translateCopyMemory(cx);
      return true;
    case Op.ArrayLength:
      translateArrayLength(cx);
      return true;
    case Op.PtrEqual:
    case Op.PtrNotEqual:
    case Op.PtrDiff:
      translatePointerComparison(cx, opcode);
      return true;
    case Op.ControlBarrier:
    case Op.MemoryBarrier:
      translateBarrier(cx, opcode);
      return true;
    case Op.ExtInstWithForwardRefsKHR:
    case Op.AssumeTrueKHR:
      return true;
    case Op.FmaKHR:
      cx.define(`fma(${cx.textAt(3)}, ${cx.textAt(4)}, ${cx.textAt(5)})`);
      return true;
    case Op.ExpectKHR:
      cx.defineNow(cx.textAt(3));
      return true;
  }
  if (opcode < Op.DPdx || opcode > Op.FwidthCoarse)
    return translateAtomic(cx, opcode) || translateSubgroup(cx, opcode) || translateRayQuery(cx, opcode);
  if (cx.hooks.stage !== "fragment") cx.lacks("derivatives outside fragment shaders");
  cx.fn.hasDerivative = true;
  cx.define(`${DERIVATIVES[(opcode - Op.DPdx) % 3]}(${cx.textAt(3)})`);
  return true;
}

function writeLineDirective(cx: Translation, files: Map<number, string>): void {
  const id = cx.word(1);
  let file = files.get(id);
  if (file === undefined) {
    const name = cx.module.textOf(id, Op.String) ?? "";
    // A question mark could start a trigraph.
    file = name && ` "${name.replace(/[\p{Cc}\u2028\u2029]/gu, " ").replace(/["\\?]/g, "\\$&")}"`;
    files.set(id, file);
  }
  const line = cx.word(2);
  if (line > 0 && line < 2 ** 31) cx.fn.text.add(`#line ${line}${file}\n`);
}
