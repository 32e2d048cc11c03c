import { ShaderError } from "../base/errors.ts";
import { decodeText } from "../spirv/read.ts";

/** `what` names the file's role for messages, such as "a job". */
export function parseJsonObject(bytes: Uint8Array, what: string): object {
  const text = decodeText(bytes);
  if (!/^\s*\{/.test(text)) {
    throw new ShaderError({
      code: "input/json",
      message: `${what} is a JSON object, and this does not start with "{"`,
    });
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    const [, cause, position] = /^(.*?)(?: in JSON at position (\d+).*)?$/s.exec((error as Error).message) ?? [];
    const lines = text.slice(0, Number(position)).split("\n");
    const at = position === undefined ? undefined : { line: lines.length, column: lines[lines.length - 1].length + 1 };
    throw new ShaderError({ code: "input/json", message: `this is not valid JSON: ${cause.replace(/\s+/g, " ")}`, at });
  }
}
