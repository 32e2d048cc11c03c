// The source text that a module holds, by file and line.

import { HEADER_WORDS } from "./binary.ts";
import { Op, ShaderDebugInfo } from "./enums.generated.ts";
import { isDebugInfoSet } from "./locate.ts";
import type { Module } from "./module.ts";

const MAX_LINE_LENGTH = 400;
const LINE_DIRECTIVE = /^\s*#\s*line\s+(\d+)(?:\s+"(.*)")?/;

export type SourceLines = (file: string | undefined, line: number) => string | undefined;

export function readSourceLines(module: Module): SourceLines {
  const files = numberLines(sourceTexts(module));
  return (file, line) =>
    files
      .get(file ?? "")
      ?.get(line)
      ?.slice(0, MAX_LINE_LENGTH)
      .trimEnd() || undefined;
}

/** Each file's lines, by the numbers that a module gives them. */
export function numberLines(texts: Iterable<[file: string, text: string]>): Map<string, Map<number, string>> {
  const files = new Map<string, Map<number, string>>();
  for (const [name, text] of texts) {
    let file = name;
    let number = 1;
    for (const line of text.replace(/^\uFEFF/, "").split(/\r\n|\r|\n/)) {
      // Line numbers in the module follow these directives, and glslang starts the text with one of its own.
      const directive = line.includes("#") ? LINE_DIRECTIVE.exec(line) : null;
      if (directive) {
        number = Number(directive[1]);
        file = directive[2] ?? file;
      } else {
        files.set(file, (files.get(file) ?? new Map()).set(number++, line));
      }
    }
  }
  return files;
}

export function sourceTexts(module: Module): [file: string, text: string][] {
  const { words } = module;
  const named = (id: number): string => module.textOf(id, Op.String) ?? "";
  const texts: [string, string][] = [];
  const append = (text: string): void => {
    if (texts.length > 0) texts[texts.length - 1][1] += text;
  };
  for (let at = HEADER_WORDS; at < module.firstFunction; at += words[at] >>> 16) {
    const opcode = words[at] & 0xffff;
    const count = words[at] >>> 16;
    if (opcode === Op.Source && count > 4) texts.push([named(words[at + 3]), module.stringOperand(at, 4)]);
    else if (opcode === Op.SourceContinued) append(module.stringOperand(at, 1));
    if (opcode !== Op.ExtInst || count < 6) continue;
    const isStart = words[at + 4] === ShaderDebugInfo.DebugSource && count > 6;
    if (!isStart && words[at + 4] !== ShaderDebugInfo.DebugSourceContinued) continue;
    if (!isDebugInfoSet(module, words[at + 3])) continue;
    if (isStart) texts.push([named(words[at + 5]), named(words[at + 6])]);
    else append(named(words[at + 5]));
  }
  return texts;
}
