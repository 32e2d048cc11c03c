/** Tells a side file of an earlier run from a file of the user's that only has its name. */
import { readFileSync } from "node:fs";
import { extname } from "node:path";
import { ShaderError } from "../base/errors.ts";
import { fileError, statOf } from "./files.ts";

/** What every side file holds, by its extension. */
const MARKS: Record<string, RegExp> = {
  ".json": /"(format_)?version"\s*:\s*\d/,
  ".h": /SHADERWRIGHT_GUARD_LAYOUTS_/,
  ".s": /^\s*[sv]_\w+/m,
  ".asm": /\br\d+\.[xyzw]\b|\bend\b/,
};

/** Nobody named a side file, so it may replace only its own kind, or an empty file such as a build tool makes. */
export function checkReplaceable(path: string): void {
  const stats = statOf(path);
  if (!stats?.isFile() || stats.size === 0 || MARKS[extname(path)].test(textOf(path))) return;
  throw new ShaderError({
    code: "output/unwritable",
    message: `the side file ${path} would replace a file of another kind; move that file, or give another -o`,
  });
}

function textOf(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch (error) {
    throw fileError(error, "output/unwritable", `cannot replace ${path}: `);
  }
}
