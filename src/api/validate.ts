import { ShaderError } from "../base/errors.ts";
import { decodeModule, type Module } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";
import { settingsOf, type TargetEnv, type ValidateOptions } from "../validate/options.ts";
import type { ValidationDiagnostic } from "../validate/report.ts";
import { validateModule } from "../validate/walk.ts";
import { checkModule } from "./arguments.ts";

export type { TargetEnv, ValidateOptions, ValidationDiagnostic };

/** Every rule that the module breaks, in its order; nothing if it is valid. Only wrong arguments throw. */
export function validate(module: Uint8Array, options: ValidateOptions = {}): ValidationDiagnostic[] {
  checkModule(module);
  const settings = settingsOf(options);
  let decoded: Module;
  try {
    decoded = decodeModule(readShader(module));
  } catch (error) {
    if (error instanceof ShaderError) return [error.diagnostic];
    throw error;
  }
  return validateModule(decoded, settings);
}
