import { type EntryPoint, WHOLE } from "../../spirv/declarations.ts";
import { BuiltIn, Decoration, ExecutionMode, Op } from "../../spirv/enums.generated.ts";
import { checkWorkgroupSize, isHint } from "../../spirv/execution-modes.ts";
import { enumerantName } from "../../spirv/grammar.ts";
import type { Translation } from "../context.ts";

/** An entry point's execution modes, and what its list of variables implies. */
export class Modes {
  earlyFragmentTests = false;
  postDepthCoverage = false;
  hasOpenGlCoordinates = false;
  interlocks = false;
  perSample = false;
  /** Whether some input or output starts past the first component of its location. */
  hasComponents = false;
  depth: "any" | "greater" | "less" = "any";
  workgroupSize: [number, number, number] = [0, 0, 0];
  workgroupSizeConstants: (number | null)[] = [null, null, null];
}

export function readModes(cx: Translation, entry: EntryPoint, stage: string): Modes {
  const modes = new Modes();
  for (const at of cx.declarations.executionModes.get(entry.functionId) ?? []) {
    cx.seek(at);
    applyMode(cx, modes, cx.word(2));
  }
  cx.seek(entry.at);
  if (stage === "compute") findWorkgroupSize(cx, modes);
  for (let at = entry.interfaceStart; at < entry.interfaceEnd; at++) {
    for (let use = cx.declarations.of(cx.words[at]); use; use = use.next) {
      const builtIn = use.kind === Decoration.BuiltIn && use.member === WHOLE ? cx.words[use.at] : -1;
      modes.hasComponents ||= use.kind === Decoration.Component && cx.words[use.at] > 0;
      if (stage !== "fragment") continue;
      modes.perSample ||=
        use.kind === Decoration.Sample || builtIn === BuiltIn.SampleId || builtIn === BuiltIn.SamplePosition;
    }
  }
  return modes;
}

function applyMode(cx: Translation, modes: Modes, mode: ExecutionMode): void {
  switch (mode) {
    case ExecutionMode.LocalSize:
      modes.workgroupSize = [cx.word(3), cx.word(4), cx.word(5)];
      return;
    case ExecutionMode.LocalSizeId:
      setWorkgroupSize(cx, modes, [cx.word(3), cx.word(4), cx.word(5)]);
      return;
    case ExecutionMode.EarlyFragmentTests:
      modes.earlyFragmentTests = true;
      return;
    case ExecutionMode.PostDepthCoverage:
      modes.earlyFragmentTests = modes.postDepthCoverage = true;
      return;
    case ExecutionMode.OriginLowerLeft:
    case ExecutionMode.PixelCenterInteger:
      modes.hasOpenGlCoordinates = true;
      return;
    case ExecutionMode.DepthGreater:
    case ExecutionMode.DepthLess:
      modes.depth = mode === ExecutionMode.DepthLess ? "less" : "greater";
      return;
    case ExecutionMode.PixelInterlockOrderedEXT:
    case ExecutionMode.PixelInterlockUnorderedEXT:
    case ExecutionMode.SampleInterlockOrderedEXT:
    case ExecutionMode.SampleInterlockUnorderedEXT:
      modes.interlocks = true;
      return;
    case ExecutionMode.DenormPreserve:
      if (cx.word(3) !== 16) cx.lacks("way to preserve 32-bit denormals");
      return;

    case ExecutionMode.MaximallyReconvergesKHR:
    // Fast math is the host's choice, in Metal's compile options.
    case ExecutionMode.SignedZeroInfNanPreserve:
    case ExecutionMode.FPFastMathDefault:
      return;
    default:
      if (isHint(mode)) return;
      cx.fail("unsupported/execution-mode", `Metal has no execution mode ${enumerantName("ExecutionMode", mode)}`);
  }
}

function setWorkgroupSize(cx: Translation, modes: Modes, ids: readonly number[]): void {
  modes.workgroupSize = [cx.constant(ids[0]), cx.constant(ids[1]), cx.constant(ids[2])];
  modes.workgroupSizeConstants = ids.map((id) => {
    const constant = cx.declarations.parameter(id, Decoration.SpecId);
    return constant === undefined || cx.options.specialization?.[constant] !== undefined ? null : constant;
  });
}

function findWorkgroupSize(cx: Translation, modes: Modes): void {
  const id = cx.declarations.workgroupSizeConstant();
  if (id !== undefined) {
    const opcode = cx.opcodeOf(id);
    cx.seek(cx.module.definitions[id]);
    if (opcode !== Op.ConstantComposite && opcode !== Op.SpecConstantComposite) cx.unsupportedInstruction();
    setWorkgroupSize(cx, modes, [cx.word(3), cx.word(4), cx.word(5)]);
  }
  checkWorkgroupSize(cx, modes.workgroupSize);
}
