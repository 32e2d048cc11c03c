/** Writes output files whole or not at all. */
import { copyFileSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, sep } from "node:path";
import { fileError, STANDARD_STREAM, statOf } from "./files.ts";
import { holdSignals } from "./signals.ts";
import { print, systemCode } from "./terminal.ts";

export interface OutputFile {
  /** With its dot. */
  extension: string;
  data: string | Uint8Array;
  isSiteMap?: boolean;
  /** The temporary file that holds the data instead, if another thread has written it. */
  staged?: string;
}

/** One output: its main file first, and then the side files. */
export interface Output {
  /** Its path within an output folder, without an extension. */
  stem: string;
  files: OutputFile[];
}

const unwritable = (error: unknown, path: string): Error =>
  fileError(error, "output/unwritable", `cannot write ${path}: `);

/** A device or a pipe must not be renamed over, and has no place for side files. */
export function writeStream(path: string, data: string | Uint8Array): void {
  try {
    if (path === STANDARD_STREAM) print(data);
    else writeFileSync(path, data);
  } catch (error) {
    throw unwritable(error, path);
  }
}

/** A thread's own part of the staging folder. Threads that make files in one folder wait on one another. */
let ownStaging: string | undefined;
let stagedCount = 0;

/**
 * Writes the files under temporary names, on the thread that made them. Their real names depend on the outputs before
 * them, so the main thread gives those. If writing fails, the outputs stay as they are, for it to try and to report.
 */
export function stage(outputs: Output[], staging: string): Output[] {
  try {
    ownStaging ??= mkdtempSync(staging + sep);
    return outputs.map(({ stem, files }) => ({
      stem,
      files: files.map((file) => {
        const staged = `${ownStaging}${sep}${stagedCount++}.partial`;
        writeFileSync(staged, file.data);
        return { ...file, data: "", staged };
      }),
    }));
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return outputs;
  }
}

/** Outputs come folder by folder, so most need not make theirs. */
let madeFolder = "";

/** Starts on a new destination. A persistent worker's folders may be gone since its last. */
export function forgetWrites(): void {
  madeFolder = "";
}

export function hasWritten(): boolean {
  return madeFolder !== "";
}

const partialBeside = (target: string, index: number): string =>
  `${dirname(target)}${sep}.shaderwright-${process.pid}-${index}.partial`;

/** Each file is written under another name first, and none is renamed until all are written. */
export function writeTogether(paths: readonly string[], files: readonly OutputFile[], areNew: boolean): void {
  holdSignals();
  const pending: { partial: string; target: string }[] = [];
  let renamed = 0;
  let current = "";
  try {
    for (const [index, { data, staged }] of files.entries()) {
      current = paths[index];
      const existing = areNew ? undefined : statOf(current);
      // Fails as renaming would, but before any file has been replaced.
      if (existing?.isDirectory()) writeFileSync(current, "");
      const target = existing === undefined ? current : realpathSync.native(current);
      if (existing === undefined && dirname(current) !== madeFolder) mkdirSync(dirname(current), { recursive: true });
      madeFolder = dirname(current);
      const partial = staged ?? partialBeside(target, index);
      pending.push({ partial, target });
      if (staged === undefined) writeFileSync(partial, data);
    }
    for (; renamed < pending.length; renamed++) {
      current = paths[renamed];
      moveIntoPlace(pending[renamed], renamed);
    }
  } catch (error) {
    for (const [index, { partial, target }] of pending.entries()) {
      const path = index < renamed ? target : partial;
      if (statOf(path)) rmSync(path);
    }
    throw unwritable(error, current);
  }
}

/** A link or a mount can put the target on another file system than the staging folder, and no renaming leads there. */
function moveIntoPlace(file: { partial: string; target: string }, index: number): void {
  try {
    renameSync(file.partial, file.target);
  } catch (error) {
    if (systemCode(error) !== "EXDEV") throw error;
    const staged = file.partial;
    file.partial = partialBeside(file.target, index);
    copyFileSync(staged, file.partial);
    rmSync(staged);
    renameSync(file.partial, file.target);
  }
}
