import { type CompileOptions, type CompileResult, compile } from "../../src/api/compile.ts";
import { ShaderError } from "../../src/base/errors.ts";

export type Options = Omit<CompileOptions<"gfx600">, "target">;
type Modules = Uint8Array | Uint8Array[];

export const FEWEST_REGISTERS: Options = { maxVgprs: 16, maxSgprs: 48 };

export function compileAmd(modules: Modules, options: Options = {}): CompileResult<"gfx600"> {
  return compile(modules, { target: "gfx600", ...options });
}

/** The result or the refusal. Any other exception passes through. */
export function attempt(modules: Modules, options?: Options): CompileResult<"gfx600"> | ShaderError {
  try {
    return compileAmd(modules, options);
  } catch (error) {
    if (error instanceof ShaderError) return error;
    throw error;
  }
}

/** `code: message`, or "compiled". */
export function verdict(modules: Modules, options?: Options): string {
  const outcome = attempt(modules, options);
  return outcome instanceof ShaderError ? `${outcome.code}: ${outcome.message}` : "compiled";
}

/** All that a caller can see of an outcome, as a string that compares quickly. */
export function fingerprint(outcome: ReturnType<typeof attempt>): string {
  if (outcome instanceof ShaderError) return outcome.message;
  const stages = outcome.stages.map((stage) => ({ ...stage, code: Buffer.from(stage.code).toString("hex") }));
  return JSON.stringify([stages, outcome.errors.map(({ error }) => error.message)]);
}

/** Whether a message is one printable line, with no sign of a value that went missing on its way there. */
export function isTidy(message: string): boolean {
  return message.length < 1000 && !/\p{Cc}|\bundefined\b|\bNaN\b|\bInfinity\b|\[object /u.test(message);
}
