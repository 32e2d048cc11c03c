/** Looks at the file that a side file would replace: an earlier side file, a site map, or something of the user's. */
import { readFileSync } from "node:fs";
import { extname } from "node:path";
import { ShaderError } from "../base/errors.ts";
import { fileError, statOf } from "./files.ts";

const hasFields = (...names: string[]): RegExp[] => names.map((name) => new RegExp(`"${name}"\\s*:`));

const SITE_MAP = hasFields("version", "siteCount", "sites");
const RECORD = hasFields("version", "stage", "entry", "target", "stats");

/** By extension, each kind of side file as the marks that all its files have. */
const KINDS: Record<string, RegExp[][]> = {
  ".json": [
    SITE_MAP,
    RECORD,
    hasFields("version", "entryPoints"),
    hasFields("version", "instructions", "lines"),
    hasFields("format_version", "stage"),
  ],
  ".h": [[/SHADERWRIGHT_GUARD_LAYOUTS_/]],
  ".s": [[/^\s*s_(endpgm|branch)\b/m]],
  ".asm": [[/\br\d+\.[xyzw]\b|\bend\b.*\s+; padding/]],
};

const hasMarks = (text: string, marks: RegExp[]): boolean => marks.every((mark) => mark.test(text));

/** Nobody named a side file, so it may replace only another, or an empty file such as a build tool makes. */
export function checkReplaceable(path: string): void {
  const text = textOf(path);
  if (text === "" || KINDS[extname(path)].some((marks) => hasMarks(text, marks))) return;
  throw new ShaderError({
    code: "output/unwritable",
    message: `the side file ${path} would replace a file of another kind; move that file, or give another -o`,
  });
}

export function siteMapAt(path: string): string | undefined {
  const text = textOf(path);
  // The record of guarded code has a site map inside it.
  return hasMarks(text, SITE_MAP) && !hasMarks(text, RECORD) ? text : undefined;
}

function textOf(path: string): string {
  try {
    return statOf(path)?.isFile() ? readFileSync(path, "utf8") : "";
  } catch (error) {
    throw fileError(error, "output/unwritable", `cannot replace ${path}: `);
  }
}
