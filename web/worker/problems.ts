import { type Diagnostic, ShaderError, type ValidateOptions } from "../../src/index.ts";

/** Anything but a refusal is thrown on. */
export function refusalOf(error: unknown): Diagnostic {
  if (error instanceof ShaderError) return error.diagnostic;
  throw error;
}

/** Which features the user's device has is not known, so the loosest layout rules hold. */
export const RULES: ValidateOptions = { scalarBlockLayout: true, workgroupScalarBlockLayout: true };
