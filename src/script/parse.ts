import { ShaderError } from "../base/errors.ts";
import { parseAmber } from "./amber/parse.ts";
import type { Script } from "./script.ts";
import type { ScriptOptions } from "./shaders.ts";
import { parseSections, SECTION } from "./vkrunner/parse.ts";

const MAX_LENGTH = 8 * 2 ** 20;
const AMBER = /^\s*#!amber\b/;

export function isScript(text: string): boolean {
  return AMBER.test(text) || (!/^\s*\{/.test(text) && SECTION.test(text));
}

/** Compiles the script's shaders, and refuses it if it needs what we lack. */
export function parseScript(text: string, options: ScriptOptions): Script {
  if (text.length > MAX_LENGTH)
    throw new ShaderError({ code: "limit/script", message: `a script may have ${MAX_LENGTH} characters` });
  if (AMBER.test(text)) return parseAmber(text, options);
  if (isScript(text)) return parseSections(text, options);
  const message = "a test script starts with #!amber, or has sections such as [test]";
  throw new ShaderError({ code: "script/syntax", message });
}
