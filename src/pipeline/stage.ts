import { ShaderError } from "../base/errors.ts";
import type { Declarations, EntryPoint } from "../spirv/declarations.ts";
import { ExecutionModel } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import type { Stage } from "./state.ts";

const STAGES = new Map<ExecutionModel, Stage>([
  [ExecutionModel.Vertex, "vertex"],
  [ExecutionModel.Fragment, "fragment"],
  [ExecutionModel.GLCompute, "compute"],
]);

/** Undefined for the stages that we do not compile. */
export function stageOf(entry: EntryPoint): Stage | undefined {
  return STAGES.get(entry.model);
}

/** Refuses the stages that no target compiles. */
export function supportedStageOf(declarations: Declarations, entry: EntryPoint): Stage {
  const stage = stageOf(entry);
  if (!stage) {
    const model = enumerantName("ExecutionModel", entry.model);
    throw new ShaderError({
      code: "unsupported/stage",
      message: `${JSON.stringify(entry.name)} has the execution model ${model}; only vertex, fragment and compute shaders are supported`,
      at: declarations.locate(entry.at),
    });
  }
  return stage;
}
