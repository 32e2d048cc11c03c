import type { Declarations, EntryPoint } from "../spirv/declarations.ts";

/** An entry point and its module: what a back end compiles. */
export interface Source {
  declarations: Declarations;
  entry: EntryPoint;
}
