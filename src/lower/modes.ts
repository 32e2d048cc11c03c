import { FloatRule } from "../lane/ops.ts";
import type { EntryPoint } from "../spirv/declarations.ts";
import { ExecutionMode } from "../spirv/enums.generated.ts";
import { checkWorkgroupSize, isHint } from "../spirv/execution-modes.ts";
import { enumerantName } from "../spirv/grammar.ts";
import type { Lowering } from "./context.ts";
import { floatRuleOf } from "./instruction.ts";

/** Applies the entry point's execution modes and finds its workgroup size. */
export function applyExecutionModes(cx: Lowering, entry: EntryPoint): void {
  const { shader, declarations } = cx;
  cx.hasQuads = shader.stage === "fragment";
  if (declarations.hasInvariant) cx.defaultFloatRule = FloatRule.Exact;
  for (const at of declarations.executionModes.get(entry.functionId) ?? []) {
    cx.seek(at);
    applyMode(cx, cx.word(2));
  }
  const { flushDenormals32, flushDenormals64, towardZero32, towardZero64 } = shader.floatMode;
  cx.b.foldsFloats = !(flushDenormals32 || flushDenormals64 || towardZero32 || towardZero64);
  cx.b.keepsDenormals = shader.floatMode.keepDenormals32;
  cx.seek(entry.at);
  if (shader.stage === "compute") findWorkgroupSize(cx);
}

function applyMode(cx: Lowering, mode: ExecutionMode): void {
  const { shader } = cx;
  switch (mode) {
    case ExecutionMode.LocalSize:
      shader.workgroupSize = [cx.word(3), cx.word(4), cx.word(5)];
      return;
    case ExecutionMode.LocalSizeId:
      shader.workgroupSize = [cx.constantAt(3), cx.constantAt(4), cx.constantAt(5)];
      return;
    case ExecutionMode.EarlyFragmentTests:
      shader.earlyFragmentTests = true;
      return;
    case ExecutionMode.OriginLowerLeft:
    case ExecutionMode.PixelCenterInteger:
      cx.hasOpenGlCoordinates = true;
      return;
    case ExecutionMode.RequireFullQuadsKHR:
    case ExecutionMode.MaximallyReconvergesKHR:
      shader.helpersVote = true;
      return;
    case ExecutionMode.DerivativeGroupQuadsKHR:
    case ExecutionMode.DerivativeGroupLinearKHR:
      cx.hasQuads = shader.stage === "compute";
      cx.quadsAreSquare = mode === ExecutionMode.DerivativeGroupQuadsKHR;
      return;
    case ExecutionMode.SignedZeroInfNanPreserve:
    case ExecutionMode.ContractionOff:
      cx.defaultFloatRule = FloatRule.Exact;
      return;
    case ExecutionMode.FPFastMathDefault:
      cx.defaultFloatRule |= floatRuleOf(cx.constantAt(4));
      return;
    case ExecutionMode.DenormPreserve:
    case ExecutionMode.DenormFlushToZero:
    case ExecutionMode.RoundingModeRTZ:
      applyFloatControl(cx, mode, cx.word(3));
      return;
    default:
      if (!isHint(mode) && mode !== ExecutionMode.QuadDerivativesKHR) refuse(cx, mode);
  }
}

function refuse(cx: Lowering, mode: ExecutionMode): never {
  const name = enumerantName("ExecutionMode", mode);
  if (/Interlock/.test(name)) cx.lacksHardware("fragment interlock");
  if (mode === ExecutionMode.PostDepthCoverage) cx.lacksHardware("post-depth coverage");
  return cx.fail("unsupported/execution-mode", `the execution mode ${name} is not supported`);
}

function applyFloatControl(cx: Lowering, mode: ExecutionMode, width: number): void {
  const { floatMode } = cx.shader;
  if (mode === ExecutionMode.DenormPreserve) {
    if (width === 32) floatMode.keepDenormals32 = true;
  } else if (width === 16) {
    cx.halfMode[mode === ExecutionMode.RoundingModeRTZ ? "towardZero" : "flushDenormals"] = true;
  } else if (mode === ExecutionMode.RoundingModeRTZ) {
    floatMode[width === 32 ? "towardZero32" : "towardZero64"] = true;
  } else {
    floatMode[width === 32 ? "flushDenormals32" : "flushDenormals64"] = true;
  }
}

function findWorkgroupSize(cx: Lowering): void {
  const { shader, declarations, b } = cx;
  const id = declarations.workgroupSizeConstant();
  if (id !== undefined) {
    const { parts } = cx.operand(id);
    if (parts.length !== 3) cx.wrongType(id);
    const [x, y, z] = parts.map((part) => b.code.immediate(part) >>> 0);
    shader.workgroupSize = [x, y, z];
  }
  checkWorkgroupSize(cx, shader.workgroupSize);
  const [x, y] = shader.workgroupSize;
  if (cx.quadsAreSquare && (x % 2 !== 0 || y % 2 !== 0)) cx.invalid("derivative quads need an even width and height");
}
