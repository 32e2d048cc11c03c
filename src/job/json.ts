import { ShaderError } from "../base/errors.ts";
import { decodeText } from "../spirv/read.ts";

const MAX_DEPTH = 64;
/** Enough for the words of a job's largest buffer. An object, an array or a string takes the memory of many numbers. */
const MAX_VALUES = 2 ** 24 + 2 ** 20;
const VALUES_PER_OBJECT = 4;

/** JSON.parse has no limits of its own, and would fill the heap. */
function checkShape(text: string, what: string): void {
  const refuse = (problem: string): never => {
    throw new ShaderError({ code: "limit/json", message: `${what} ${problem}` });
  };
  for (let at = 0, depth = 0, values = 0; at < text.length; at++) {
    const char = text[at];
    if (char === ",") values++;
    else if (char === "]" || char === "}") depth--;
    else if (char === "[" || char === "{") {
      values += VALUES_PER_OBJECT;
      if (++depth > MAX_DEPTH) refuse(`may nest ${MAX_DEPTH} deep at most`);
    } else if (char === '"') {
      values += VALUES_PER_OBJECT;
      for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === "\\") at++;
    }
    if (values > MAX_VALUES) refuse(`has more than the limit of ${MAX_VALUES} values`);
  }
}

/** `what` names the file's role for messages, such as "a job". `hint` is for a file of another kind. */
export function parseJsonObject(file: Uint8Array | string, what: string, hint?: string): object {
  const text = typeof file === "string" ? file : decodeText(file);
  if (!/^\s*\{/.test(text)) {
    throw new ShaderError({
      code: "input/json",
      message: `${what} is a JSON object, and this does not start with "{"`,
      hint,
    });
  }
  checkShape(text, what);
  try {
    return JSON.parse(text);
  } catch (error) {
    const [, cause, position] = /^(.*?)(?: in JSON at position (\d+).*)?$/s.exec((error as Error).message) ?? [];
    const lines = text.slice(0, Number(position)).split("\n");
    const at = position === undefined ? undefined : { line: lines.length, column: lines[lines.length - 1].length + 1 };
    throw new ShaderError({ code: "input/json", message: `this is not valid JSON: ${cause.replace(/\s+/g, " ")}`, at });
  }
}
