/** Protects what is already under the name of a side file: a site map, or something of the user's. */
import { readFileSync } from "node:fs";
import { extname } from "node:path";
import { ShaderError } from "../base/errors.ts";
import { fileError, statOf } from "./files.ts";
import { warn } from "./terminal.ts";
import { type Output, writeTogether } from "./write-files.ts";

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

/** The record of guarded code has a site map inside it. */
const holdsSiteMap = (text: string): boolean => hasMarks(text, SITE_MAP) && !hasMarks(text, RECORD);

/** Checks all the `paths` of the outputs, and only then saves the site maps among them. `named` is what `-o` gave. */
export function makeRoom(outputs: readonly Output[], paths: readonly string[][], named: string): void {
  const siteMaps = new Map<string, string>();
  for (const [output, { files }] of outputs.entries()) {
    for (const [index, { extension, isSiteMap }] of files.entries()) {
      const path = paths[output][index];
      const isSideFile = index > 0;
      const sparesSiteMap = extension === ".json" && !isSiteMap && path !== named;
      if (!isSideFile && !sparesSiteMap) continue;
      const text = textOf(path);
      if (isSideFile) checkReplaceable(path, text);
      if (sparesSiteMap && holdsSiteMap(text)) siteMaps.set(path, text);
    }
  }
  for (const [path, text] of siteMaps) keepSiteMap(path, text);
}

/** Nobody named a side file, so it may replace only another, or an empty file such as a build tool makes. */
function checkReplaceable(path: string, text: string): void {
  if (text === "" || KINDS[extname(path)].some((marks) => hasMarks(text, marks))) return;
  throw new ShaderError({
    code: "output/unwritable",
    message: `the side file ${path} would replace a file of another kind; move that file, or give another -o`,
  });
}

/** `guard` and `compile` both write `x.json`, and a fault log cannot be read without its site map. */
function keepSiteMap(path: string, data: string): void {
  // `x.sites.json` belongs to `compile --guard`.
  const extension = ".spv.sites.json";
  const kept = path.replace(/\.json$/, extension);
  checkReplaceable(kept, textOf(kept));
  writeTogether([kept], [{ extension, data }], false);
  warn(`${path} held a site map, which is now ${kept}`);
}

function textOf(path: string): string {
  try {
    return statOf(path)?.isFile() ? readFileSync(path, "utf8") : "";
  } catch (error) {
    throw fileError(error, "output/unwritable", `cannot replace ${path}: `);
  }
}
