// Which SPIR-V instruction each line of Metal source came from.
// Text is nested and moved as it is written, so a line carries its origin at its end until the source is whole.

/** No name or comment in the source can hold it. */
const MARK = "\u0001";

/** @param word The instruction's offset in the module. */
export function originMark(word: number): string {
  return MARK + word;
}

/** The source without its marks, and for each line its origin, or 0. */
export function takeOrigins(marked: string): { code: string; lineOrigins: number[] } {
  const lines = marked.split("\n").map((line) => line.split(MARK));
  return {
    code: lines.map(([text]) => text).join("\n"),
    lineOrigins: lines.map(([, word = 0]) => Number(word)),
  };
}
