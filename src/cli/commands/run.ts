import { dirname, join, resolve } from "node:path";
import { ENGINES, encodePng, type Job, type RunResult, run } from "../../api/run.ts";
import { oneLine, ShaderError } from "../../base/errors.ts";
import { formatFaults } from "../../guard/report/text.ts";
import { runIsolated } from "../../vulkan/isolated.ts";
import type { CommonOptions } from "../action.ts";
import { Batch } from "../batch.ts";
import { type GuardFlags, guardOptionsOf } from "../guard-flags.ts";
import { isFolder, parseJsonObject, readFile, readInput } from "../inputs.ts";
import { Destination, fileNamePart, namesFolder } from "../outputs.ts";
import { Exit, print, printError, UsageError } from "../terminal.ts";

export interface RunFlags extends CommonOptions, GuardFlags {
  on: string;
  guard?: boolean;
  device?: string;
  timeout?: string;
}

const WORDS_PER_ROW = 8;
const MOST_SECONDS = 86400;

export function runCommand(path: string, flags: RunFlags): Exit {
  const engine = engineOf(flags);
  if (isFolder(path)) throw new UsageError(`run takes a job file, and ${path} is a folder`);
  const guard = flags.guard ? guardOptionsOf(flags) : undefined;
  const batch = new Batch([path], flags);
  let sawFaults = false;
  const status = batch.attempt(batch.inputs, () => {
    const job = parseJsonObject(readInput(batch.inputs[0]), "a job") as Job;
    const filesRead = [path];
    const result = engine(job, {
      guard,
      readFile(relative) {
        const file = resolve(dirname(path), relative);
        filesRead.push(file);
        return readFile(file);
      },
    });
    const outputs = flags.output === undefined ? undefined : save(result, flags.output, filesRead);
    if (!flags.json) printResult(result, outputs);
    // With -o -, standard output holds the picture or the JSON alone.
    if (guard && !flags.json) (flags.output === "-" ? printError : print)(`\n${formatFaults(result.faults)}`);
    sawFaults = result.faults.length > 0;
    return { fields: { ...withoutPixels(result), outputs } };
  });
  return status === Exit.Fine && sawFaults ? Exit.Faults : status;
}

function engineOf(flags: RunFlags): typeof run {
  const { device, timeout } = flags;
  if (flags.on === "vulkan") {
    const timeoutSeconds = timeout === undefined ? undefined : Number(timeout);
    if (timeoutSeconds !== undefined && !(timeoutSeconds > 0 && timeoutSeconds <= MOST_SECONDS)) {
      throw new UsageError(
        `--timeout takes seconds, above 0 and up to ${MOST_SECONDS}, not ${JSON.stringify(timeout)}`,
      );
    }
    return (job, options) => {
      const worker = join(import.meta.dirname, "vulkan-worker.cjs");
      const [outcome] = runIsolated(worker, [job], { ...options, device, timeoutSeconds });
      if (outcome instanceof ShaderError) throw outcome;
      return outcome;
    };
  }
  const on = ENGINES.find((engine) => engine === flags.on);
  if (on === undefined)
    throw new UsageError(`--on takes ${ENGINES.join(", ")} or vulkan, not ${JSON.stringify(flags.on)}`);
  if ((device ?? timeout) !== undefined) throw new UsageError("--device and --timeout need --on vulkan");
  return (job, options) => run(job, { ...options, on });
}

function withoutPixels(result: RunResult): object {
  const images = Object.entries(result.images).map(([name, image]) => [name, { ...image, bytes: undefined }]);
  return { ...result, images: Object.fromEntries(images) };
}

/** A file gets the job's picture, and a folder every image. A job with no images gives its results as JSON. */
function save(result: RunResult, path: string, filesRead: string[]): string[] {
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

/** With outputs, only their paths are printed. */
function printResult({ buffers, images }: RunResult, outputs: string[] | undefined): void {
  if (outputs?.includes("-")) return;
  for (const path of outputs ?? []) print(`wrote ${oneLine(path)}\n`);
  for (const [name, { u32 }] of outputs ? [] : Object.entries(buffers)) {
    print(`buffer ${oneLine(name)}: ${u32.length} ${u32.length === 1 ? "word" : "words"}\n${hexRows(u32)}`);
  }
  for (const [name, { width, height, format }] of outputs ? [] : Object.entries(images)) {
    print(`image ${oneLine(name)}: ${width} by ${height}, ${format}\n`);
  }
}

function hexRows(words: readonly number[]): string {
  let text = "";
  for (let at = 0; at < words.length; at += WORDS_PER_ROW) {
    const row = words.slice(at, at + WORDS_PER_ROW).map((word) => word.toString(16).padStart(8, "0"));
    text += `${String(at).padStart(8)}: ${row.join(" ")}\n`;
  }
  return text;
}
