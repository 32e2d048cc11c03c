/** Turns the sites that were found into what the site map says of them. */
import type { Editor } from "../spirv/edit/editor.ts";
import type { Func } from "../spirv/edit/functions.ts";
import { locateAll } from "../spirv/locate.ts";
import { readSourceLines, type SourceLines } from "../spirv/source-lines.ts";
import type { Site } from "./site.ts";
import { GUARD_KINDS, type SiteInfo } from "./site-map.ts";

export interface NumberedSite {
  readonly id: number;
  readonly fn: Func;
  readonly site: Site;
}

export function describeSites(editor: Editor, sites: readonly NumberedSite[]): SiteInfo[] {
  if (sites.length === 0) return [];
  const places = locateAll(
    editor.module,
    sites.map(({ site }) => editor.origin(site.at)),
  );
  let sourceLine: SourceLines | undefined;
  return sites.map(({ id, fn, site }, i) => {
    const { word = 0, instruction = "", file, line, column } = places[i];
    const info: SiteInfo = { id, kind: site.kind, word, instruction };
    const name = editor.nameOf(fn.id);
    // glslang follows a function's name with its parameter types.
    if (name !== undefined) info.function = name.split("(")[0];
    if (file !== undefined) info.file = file;
    if (line !== undefined) info.line = line;
    if (line !== undefined) {
      sourceLine ??= readSourceLines(editor.module);
      const source = sourceLine(file, line);
      if (source !== undefined) info.source = source;
    }
    if (column) info.column = column;
    if (site.variable !== undefined) info.variable = site.variable;
    if (site.access !== undefined) info.access = site.access;
    if (site.facts !== undefined) info.facts = site.facts;
    return info;
  });
}

/** Identifies a module and what its site ids mean. It only has to tell honest mix-ups. */
export function hashSites(editor: Editor, sites: readonly NumberedSite[]): [low: number, high: number] {
  const words = editor.module.originalWords;
  let low = 0x811c9dc5 | 0;
  let high = 0x9e3779b1 | 0;
  for (let i = 0; i < words.length + sites.length; i++) {
    const word = i < words.length ? words[i] : wordOfSite(editor, sites[i - words.length].site);
    low = Math.imul(low ^ word, 0x85ebca6b);
    low ^= low >>> 15;
    high = Math.imul(high + low, 0xc2b2ae35) ^ (high >>> 13);
  }
  return [low >>> 0, high >>> 0];
}

function wordOfSite(editor: Editor, { at, kind }: Site): number {
  return editor.origin(at) * GUARD_KINDS.length + GUARD_KINDS.indexOf(kind);
}
