/** Prints or saves what a job left in its buffers and images. */
import { encodePng, type RunResult } from "../api/run.ts";
import { oneLine, ShaderError } from "../base/errors.ts";
import { Destination, fileNamePart, namesFolder } from "./outputs.ts";

const WORDS_PER_ROW = 8;
/** As text, they take up to eleven characters each. */
const MAX_SHOWN_WORDS = 2 ** 24;

function hasTooManyWords({ buffers }: RunResult): boolean {
  return Object.values(buffers).reduce((words, { u32 }) => words + u32.length, 0) > MAX_SHOWN_WORDS;
}

export function withoutPixels(result: RunResult): object {
  if (hasTooManyWords(result)) {
    const message = `the job's buffers are too large for JSON, which may show ${MAX_SHOWN_WORDS} words`;
    throw new ShaderError({ code: "limit/results", message, hint: "The library's run gives them all." });
  }
  const images = Object.entries(result.images).map(([name, image]) => [name, { ...image, bytes: undefined }]);
  return { ...result, images: Object.fromEntries(images) };
}

/** A file gets the job's picture, and a folder every image. A job with no images gives its results as JSON. */
export function save(result: RunResult, path: string, filesRead: string[]): string[] {
  const destination = new Destination(path, filesRead);
  const names = result.output === undefined || namesFolder(path) ? Object.keys(result.images) : [result.output];
  if (names.length === 0) {
    if (/\.png$/i.test(path)) {
      throw new ShaderError({ code: "job/no-picture", message: `the job has no image to write to ${path}` });
    }
    const files = [{ extension: ".json", data: `${JSON.stringify(withoutPixels(result))}\n` }];
    return destination.write([{ stem: "result", files }], false).flat();
  }
  const outputs = names.map((name) => ({
    stem: fileNamePart(name),
    files: [{ extension: ".png", data: encodePng(result.images[name]) }],
  }));
  return destination.write(outputs, outputs.length > 1).flat();
}

export function describeResult(result: RunResult): string {
  const { buffers, images } = result;
  const rowsOf = hasTooManyWords(result) ? () => "  (not shown: the buffers are too large)\n" : hexRows;
  let text = "";
  for (const [name, { u32 }] of Object.entries(buffers)) {
    text += `buffer ${oneLine(name)}: ${u32.length} ${u32.length === 1 ? "word" : "words"}\n${rowsOf(u32)}`;
  }
  for (const [name, { width, height, format }] of Object.entries(images)) {
    text += `image ${oneLine(name)}: ${width} by ${height}, ${format}\n`;
  }
  return text;
}

function hexRows(words: readonly number[]): string {
  let text = "";
  for (let at = 0; at < words.length; at += WORDS_PER_ROW) {
    const row = words.slice(at, at + WORDS_PER_ROW).map((word) => word.toString(16).padStart(8, "0"));
    text += `${String(at).padStart(8)}: ${row.join(" ")}\n`;
  }
  return text;
}
