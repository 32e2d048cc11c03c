import { ShaderError } from "../base/errors.ts";
import type { FaultReport } from "../guard/report/fault.ts";
import { parseScript } from "../script/parse.ts";
import { executeScript, type ScriptResult } from "../script/run.ts";
import type { ScriptOptions } from "../script/shaders.ts";
import { decodeText } from "../spirv/read.ts";
import { checkedElsewhere, checkFunction, checkOptions, flag, type OptionChecks } from "./arguments.ts";
import { jobRunner, type RunOptions } from "./run.ts";

export type { ScriptResult };
export interface RunScriptOptions extends RunOptions, ScriptOptions {}

const CHECKS: OptionChecks<RunScriptOptions> = {
  on: checkedElsewhere,
  waveSize: checkedElsewhere,
  guard: checkedElsewhere,
  readFile: checkFunction,
  compileGlsl: checkFunction,
  vkRunner: flag,
};

/** Runs an AmberScript or a VkRunner script. One that needs what we lack throws a code that starts `unsupported/`. */
export function runScript(script: string | Uint8Array, options: RunScriptOptions = {}): ScriptResult<FaultReport> {
  if (typeof script !== "string" && !(script instanceof Uint8Array)) {
    throw new ShaderError({ code: "options/script", message: "a script must be a string or a Uint8Array" });
  }
  checkOptions(options, CHECKS);
  const { on, waveSize, guard } = options;
  const text = typeof script === "string" ? script.replace(/^\ufeff/, "") : decodeText(script);
  return executeScript(parseScript(text, options), jobRunner({ on, waveSize, guard }));
}
