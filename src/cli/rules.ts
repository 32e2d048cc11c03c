import { ShaderError } from "../base/errors.ts";
import { settingsOf, type ValidateOptions } from "../validate/options.ts";
import { UsageError } from "./terminal.ts";

/** The validator's options as they were given. A wrong one is wrong usage, rather than a fault of each input. */
export function checkedRules(rules: ValidateOptions): ValidateOptions {
  try {
    settingsOf(rules);
  } catch (error) {
    throw error instanceof ShaderError ? new UsageError(error.message) : error;
  }
  return rules;
}
