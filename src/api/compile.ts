import type { AdrenoProgram } from "../adreno/program.ts";
import type { AmdProgram } from "../amd/program.ts";
import type { MslProgram } from "../msl/program.ts";
import { compileBinary, type SpirvStage } from "./compile-binary.ts";
import { checkMslOptions, compileMsl } from "./compile-msl.ts";
import { type CompileOptions, checkCompileOptions, type Target } from "./compile-options.ts";
import { machineOf } from "./machines/all.ts";
import type { Stages } from "./sources.ts";

export type { SpirvStage } from "./compile-binary.ts";
export { type CompileOptions, TARGETS, type Target } from "./compile-options.ts";
export { listing } from "./machines/all.ts";
export type { StageError } from "./sources.ts";

export type CompiledStage<T extends Target = Target> = T extends "spirv"
  ? SpirvStage
  : T extends "msl"
    ? MslProgram
    : T extends "a740"
      ? AdrenoProgram
      : AmdProgram;

export type CompileResult<T extends Target = Target> = Stages<CompiledStage<T>>;

/**
 * Compiles each entry point of a module. An array of modules is one pipeline, whose stages are linked.
 * Throws a `ShaderError` if nothing compiles.
 */
export function compile<T extends Target>(
  modules: Uint8Array | readonly Uint8Array[],
  options: CompileOptions<T>,
): CompileResult<T> {
  if (options?.target === "msl") {
    checkMslOptions(options);
    return compileMsl(modules, options) as CompileResult<T>;
  }
  checkCompileOptions(options);
  return compileBinary(modules, options, machineOf(options.target)) as CompileResult<T>;
}
