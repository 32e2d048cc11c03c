// Lowers an entry point to Lane IR in one walk: calls are inlined, variables become SSA values, and every value is
// folded and numbered as it is made. The walk checks what it relies on, and nothing else.
import { ShaderError } from "../base/errors.ts";
import { Code } from "../ir/code.ts";
import { removeNeedlessAccesses } from "../lane/accesses.ts";
import { removeDeadCode } from "../lane/dead-code.ts";
import { keepKilledLanesAsHelpers } from "../lane/quads.ts";
import type { LaneShader, ShaderInterface } from "../lane/shader.ts";
import { supportedStageOf } from "../pipeline/stage.ts";
import type { Declarations, EntryPoint } from "../spirv/declarations.ts";
import { Trait } from "../spirv/decorated.ts";
import { BuiltIn, Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import { lowerCall } from "./body.ts";
import { lowerGlobal } from "./constants.ts";
import { Lowering, type LoweringOptions } from "./context.ts";
import { Functions } from "./functions.ts";
import { takeBarycentricSlopes } from "./inputs.ts";
import { applyExecutionModes } from "./modes.ts";
import { emitOutputs } from "./outputs.ts";
import { Unrolling } from "./unrolling.ts";
import { initializeGlobals } from "./variables.ts";

/** The result lives in `code`, which a caller may pass again once it is done with the shader. */
export function lowerEntryPoint(
  declarations: Declarations,
  entry: EntryPoint,
  options: LoweringOptions,
  code = new Code(),
): LaneShader {
  const inMemory = new Set<number>();
  let unrolling = new Unrolling(options.optimizes === true);
  for (;;) {
    const known = inMemory.size;
    const shaderInterface = emptyInterface(declarations, entry);
    const cx = new Lowering(declarations, shaderInterface, options, inMemory, unrolling, code, lowerGlobal);
    try {
      walk(cx, entry);
    } catch (error) {
      // Unrolling can pass a limit, or turn an index that is never used into a constant that is out of range.
      if (!(error instanceof ShaderError) || !unrolling.hasPlan) throw error;
      unrolling = new Unrolling(false);
      continue;
    }
    if (unrolling.endPlanning(code.length, inMemory.size > 0)) {
      inMemory.clear();
      continue;
    }
    if (inMemory.size > known) continue;
    const { labelCount } = cx.flow;
    const shader = Object.assign(cx.shader, { code, order: removeDeadCode(code, labelCount), labelCount });
    if (options.optimizes && removeNeedlessAccesses(shader)) shader.order = removeDeadCode(code, labelCount);
    if (shader.stage === "fragment") keepKilledLanesAsHelpers(shader);
    return shader;
  }
}

function emptyInterface(declarations: Declarations, entry: EntryPoint): ShaderInterface {
  const stage = supportedStageOf(declarations, entry);
  return {
    stage,
    entry: entry.name,
    origin: entry.at,
    resources: [],
    pushConstantBytes: 0,
    sharedBytes: 0,
    scratchBytes: 0,
    table: [],
    workgroupSize: stage === "compute" ? [0, 0, 0] : [1, 1, 1],
    attributes: [],
    colors: [],
    dualSource: false,
    floatMode: {
      keepDenormals32: false,
      flushDenormals32: false,
      flushDenormals64: false,
      towardZero32: false,
      towardZero64: false,
    },
    earlyFragmentTests: false,
    helpersVote: false,
    readsViewIndex: false,
    perSample: false,
    dependsOnPrimitives: false,
    dependsOnSampleCount: false,
    module: declarations.module,
    locate: (origin) => declarations.locate(origin),
  };
}

function walk(cx: Lowering, entry: EntryPoint): void {
  const listed = cx.words.subarray(entry.interfaceStart, entry.interfaceEnd);
  let known: Set<number> | undefined;
  const listsAllVariables = cx.module.version >= 0x10400;
  applyExecutionModes(cx, entry);
  if (cx.shader.stage !== "compute") declareInputs(cx, listed);
  initializeGlobals(cx, (id, storage) => {
    known ??= new Set(listed);
    return known.has(id) || !(listsAllVariables || storage === StorageClass.Output);
  });
  cx.seek(entry.at);
  if (cx.shader.stage === "fragment" && cx.declarations.hasInterpolationFunctions) takeBarycentricSlopes(cx);
  if (lowerCall(cx, new Functions(cx), entry.functionId, [])) emitOutputs(cx);
}

/** Inputs count even where unread: they shape the derived vertex layout, and may ask for sample shading. */
function declareInputs(cx: Lowering, listed: Uint32Array): void {
  const { shader, declarations, words } = cx;
  for (const id of listed) {
    const at = cx.module.definitions[id] ?? 0;
    if ((words[at] & 0xffff) !== Op.Variable || words[at + 3] !== StorageClass.Input) continue;
    const builtIn = declarations.parameter(id, Decoration.BuiltIn);
    if (builtIn === BuiltIn.SampleId || builtIn === BuiltIn.SamplePosition) shader.perSample = true;
    if (builtIn !== undefined) continue;
    if (cx.operand(id).pointer?.variable?.interface.some((part) => part.traits & Trait.Sample)) shader.perSample = true;
  }
}
