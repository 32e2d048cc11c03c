/** Relates a module's instructions to the lines of the panes. */
import type { Diagnostic, Place } from "../../src/index.ts";
import { HEADER_WORDS, resultPosition } from "../../src/spirv/binary.ts";
import { locateAll } from "../../src/spirv/locate.ts";
import type { Module } from "../../src/spirv/module.ts";
import { Char, Lexer } from "../../src/spirv/text/lexer.ts";
import type { Links, Problem, Subject } from "../protocol.ts";

export function countLines(text: string): number {
  let count = 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

export function noLinks(text: string): Links {
  const size = countLines(text) + 1;
  return { spirv: new Int32Array(size), source: new Int32Array(size) };
}

function instructionOffsets({ words }: Module): number[] {
  const offsets: number[] = [];
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) offsets.push(at);
  return offsets;
}

/** The line on which each instruction of the text starts. */
function instructionLines(text: string): number[] {
  const lexer = new Lexer(text);
  const lines: number[] = [];
  for (let line = 1, counted = 0, afterResult = false; lexer.first !== 0; lexer.advance()) {
    const isResult = lexer.atResult();
    if (!isResult && !lexer.atOpcode()) continue;
    for (; counted < lexer.start; counted++) if (lexer.bytes[counted] === Char.Newline) line++;
    if (!afterResult) lines.push(line);
    afterResult = isResult;
  }
  return lines;
}

/** By word offset, the line of the module's text. All are 0 if the text has instructions written as raw words. */
export function linesByWord(module: Module, text: string): Int32Array {
  const offsets = instructionOffsets(module);
  const lines = instructionLines(text);
  const byWord = new Int32Array(module.words.length);
  if (lines.length === offsets.length) for (const [n, word] of offsets.entries()) byWord[word] = lines[n];
  return byWord;
}

/** The other way round: for each line, from 1, the word offset of the instruction that starts on it, or 0. */
export function wordsByLine(byWord: Int32Array, text: string): Int32Array {
  const words = new Int32Array(countLines(text) + 1);
  for (let word = byWord.length - 1; word > 0; word--) if (byWord[word] !== 0) words[byWord[word]] = word;
  return words;
}

function sourceLineOf({ sourceLines }: Subject, { file = "", line = 0 }: Place): number {
  return sourceLines.get(file)?.get(line) ?? 0;
}

/** The module that is compiled: the one that is shown, or what guarding, optimizing or options made of that. */
export class Derived {
  private readonly isShown: boolean;

  constructor(
    private readonly subject: Subject,
    private readonly shown: Module,
    private readonly module: Module,
    /** Whether an id means the same in both. */
    private readonly sharesIds: boolean,
  ) {
    this.isShown = module === shown;
  }

  /** @param words For each line, from 1, the word offset of the instruction that gave it, or 0. */
  linksOf(words: Int32Array): Links {
    const origins = this.subject.sourceLines.size === 0 ? [] : [...new Set(words)].sort((a, b) => a - b);
    const places = new Map(locateAll(this.module, origins).map((place) => [place.word, place]));
    return {
      spirv: words.map((word) => this.spirvLineOf(word)),
      source: words.map((word) => sourceLineOf(this.subject, places.get(word) ?? {})),
    };
  }

  place(diagnostic: Diagnostic): Problem {
    const { at = {} } = diagnostic;
    return { ...diagnostic, spirv: this.spirvLineOf(at.word ?? 0), source: sourceLineOf(this.subject, at) };
  }

  /** In a rewritten module, an instruction is known again by its result's id and its opcode. */
  private spirvLineOf(word: number): number {
    const { subject, shown, module } = this;
    if (this.isShown) return subject.spirvLines[word] ?? 0;
    if (!this.sharesIds || word < HEADER_WORDS || shown.words !== shown.originalWords) return 0;
    const opcode = module.words[word] & 0xffff;
    const position = resultPosition(opcode);
    const original = position === 0 ? 0 : (shown.definitions[module.originalWords[word + position]] ?? 0);
    return original !== 0 && (shown.words[original] & 0xffff) === opcode ? subject.spirvLines[original] : 0;
  }
}
