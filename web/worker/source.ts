/** Lays a module's source files out in one pane. */
import { oneLine } from "../../src/base/errors.ts";
import { HEADER_WORDS } from "../../src/spirv/binary.ts";
import { Op } from "../../src/spirv/enums.generated.ts";
import type { Module } from "../../src/spirv/module.ts";
import { decodeText } from "../../src/spirv/read.ts";
import { numberLines, sourceTexts } from "../../src/spirv/source-lines.ts";
import { baseName } from "../paths.ts";
import type { Files, SourceView, Subject } from "../protocol.ts";
import { readBlob } from "./contents.ts";
import { noLinks } from "./lines.ts";

/** What the module holds, and then each of the opened `sources` that it only names. */
function textsOf(module: Module, sources: Files): [file: string, text: string][] {
  const texts = sourceTexts(module).filter(([, text]) => text !== "");
  const held = new Set(texts.map(([file]) => file));
  const { words } = module;
  for (let at = HEADER_WORDS; at < module.firstFunction && sources.size > 0; at += words[at] >>> 16) {
    if ((words[at] & 0xffff) !== Op.String) continue;
    const file = module.stringOperand(at, 2);
    const blob = sources.get(baseName(file.replaceAll("\\", "/")));
    if (blob && !held.has(file)) texts.push([file, decodeText(readBlob(blob))]);
    held.add(file);
  }
  return texts;
}

/**
 * The view has no links yet.
 * @param sources Files by their names alone.
 */
export function layOutSource(module: Module, sources: Files): { view: SourceView; lines: Subject["sourceLines"] } {
  const files = numberLines(textsOf(module, sources));
  const rows: string[] = [];
  const numbers = [0];
  const lines: Subject["sourceLines"] = new Map();
  for (const [file, texts] of files) {
    if (files.size > 1) {
      rows.push(`// ${oneLine(file)}`);
      numbers.push(0);
    }
    const places = new Map<number, number>();
    for (const [number, text] of [...texts].sort(([a], [b]) => a - b)) {
      places.set(number, rows.push(text));
      numbers.push(number);
    }
    lines.set(file, places);
  }
  const text = rows.join("\n");
  return { view: { text, files: [...files.keys()], numbers: Int32Array.from(numbers), links: noLinks(text) }, lines };
}
