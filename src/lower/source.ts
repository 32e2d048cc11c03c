import { Code } from "../ir/code.ts";
import type { LaneShader } from "../lane/shader.ts";
import type { MetalFunction } from "../pipeline/metal-function.ts";
import { stageOf } from "../pipeline/stage.ts";
import type { Declarations, EntryPoint } from "../spirv/declarations.ts";
import type { LoweringOptions } from "./context.ts";
import { lowerEntryPoint } from "./entry-point.ts";

/** An entry point and its module: what a back end compiles. */
export interface Source {
  declarations: Declarations;
  entry: EntryPoint;
  /** If the module was made from a function of a Metal library. */
  metal?: MetalFunction;
}

/** Reused from call to call. Linked stages are in Lane IR at the same time, so there are two. */
const stores = [new Code(), new Code()];

/** The result lasts until the next call, though a fragment shader outlasts the vertex shader that is linked to it. */
export function lowerStage({ declarations, entry }: Source, options: LoweringOptions): LaneShader {
  return lowerEntryPoint(declarations, entry, options, stores[stageOf(entry) === "fragment" ? 1 : 0]);
}
