/** Between the command's flags and the library's options. */
import { ShaderError } from "../base/errors.ts";
import { UsageError } from "./terminal.ts";

/** What the library refuses of the flags is wrong usage, rather than a fault of each input. */
export function checkFlags<Result>(check: () => Result, reword = (message: string): string => message): Result {
  try {
    return check();
  } catch (error) {
    throw error instanceof ShaderError ? new UsageError(reword(error.message)) : error;
  }
}
