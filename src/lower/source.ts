import type { MetalFunction } from "../pipeline/metal-function.ts";
import type { Declarations, EntryPoint } from "../spirv/declarations.ts";

/** An entry point and its module: what a back end compiles. */
export interface Source {
  declarations: Declarations;
  entry: EntryPoint;
  /** If the module was made from a function of a Metal library. */
  metal?: MetalFunction;
}
