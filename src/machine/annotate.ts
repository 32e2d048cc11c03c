// A source map as comments in a listing.
import { oneLine } from "../base/errors.ts";
import type { LiveRegisters, MappedLine, SourceMap } from "./source-map.ts";

/** Gives the text for an instruction's line in a listing, without its last line break. `offset` is in bytes. */
export type Annotate = (line: string, offset: number) => string;

export const PLAIN: Annotate = (line) => line;

const COMMENT_COLUMN = 64;
/** A file's name is repeated all through a listing, so only the end of a longer one is. */
const LONGEST_NAME = 120;

/** Where the line is and what it says. Nothing in it ends a comment or steers a terminal. */
export function describeLine({ file, line, text }: MappedLine): string {
  const name = file.length > LONGEST_NAME ? `...${file.slice(-LONGEST_NAME)}` : file;
  const place = name === "" ? `line ${line}` : `${name}:${line}`;
  return oneLine(text === undefined ? place : `${place}: ${text.trim().replaceAll("\t", " ")}`);
}

function describeLive(live: LiveRegisters): string {
  return Object.entries(live)
    .map(([file, count]) => `${file} ${count}`)
    .join(", ");
}

/** Puts each source line above the run of instructions that it gave, and the live registers beside each of them. */
export function withSource({ instructions, lines }: SourceMap): Annotate {
  let next = 0;
  let shown: number | undefined;
  return (text, offset) => {
    if (instructions[next]?.offset !== offset) return text;
    const { source, live, spirv } = instructions[next++];
    const heading =
      source === shown ? "" : `; ${source === undefined ? "no source line" : describeLine(lines[source])}\n`;
    shown = source;
    return `${heading}${text.padEnd(COMMENT_COLUMN)} ; ${describeLive(live)} | ${spirv}`;
  };
}
