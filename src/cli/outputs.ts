/** Names and writes output files: whole or not at all, never over one another, and over an input only on request. */
import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, extname, join, normalize, sep } from "node:path";
import { InternalError } from "../base/errors.ts";
import { HashSet } from "../base/hash-set.ts";
import { fileError, identityOf, isFolder, STANDARD_STREAM, statOf } from "./inputs.ts";
import { holdSignals } from "./signals.ts";
import { print, systemCode, UsageError } from "./terminal.ts";

export interface OutputFile {
  /** With its dot. */
  extension: string;
  data: string | Uint8Array;
  /** The temporary file that holds the data instead, if another thread has written it. */
  staged?: string;
}

/** One output: its main file first, and then the side files. */
export interface Output {
  /** Its path within an output folder, without an extension. */
  stem: string;
  files: OutputFile[];
}

/** Makes a name from a shader or a job safe as part of a file name. */
export function fileNamePart(name: string): string {
  return name.replace(/[^\p{L}\p{N}_-]+/gu, "_").slice(0, 48) || "_";
}

/** Whether outputs go into a folder even when there is only one. */
export function namesFolder(path: string): boolean {
  return path.endsWith("/") || path.endsWith(sep) || isFolder(path);
}

/** The paths in use. Some file systems ignore case and how accents are composed, so this does too. */
class TakenPaths {
  private readonly paths = new Set<string>();
  /** Those named after a hash, by the rest of the path. An archive may hold millions. */
  private readonly hashed = new Map<string, HashSet>();

  /** Returns false if it was in use already. */
  take(path: string): boolean {
    const key = path.normalize().toLowerCase();
    const [, folder, hash, rest] = /^(.*[/\\])([\da-f]{16})(\.[^/\\]*)$/s.exec(key) ?? [];
    if (hash === undefined) return this.paths.size < this.paths.add(key).size;
    const pattern = `${folder}\0${rest}`;
    const hashes = this.hashed.get(pattern) ?? new HashSet();
    this.hashed.set(pattern, hashes);
    return hashes.add(hash);
  }
}

/** Where `-o` points. */
export class Destination {
  private readonly path: string;
  private readonly inputPaths: readonly string[];
  /** Nothing was there before, so a batch need not look for each file. */
  private readonly isNew: boolean;
  private inputIdentities: Set<string> | undefined;
  private readonly taken = new TakenPaths();
  /** For each stem that has clashed, the last number tried after it. */
  private readonly numbers = new Map<string, number>();
  private staging: string | undefined;
  private reserved: string | undefined;

  /** With `inPlace`, a file that `path` names outright may be an input. */
  constructor(
    path: string,
    inputPaths: readonly string[],
    private readonly inPlace = false,
  ) {
    if (path === "") throw new UsageError("-o needs a path");
    this.path = path;
    this.inputPaths = inputPaths;
    madeFolder = "";
    this.isNew = statOf(normalize(path)) === undefined;
  }

  /** Writes all of the outputs or none, and returns the paths of each. With `several`, the destination is a folder. */
  write(outputs: readonly Output[], several: boolean): string[][] {
    const { path } = this;
    if (this.isStream(several)) {
      writeStream(path, outputs[0].files[0].data);
      return [[path]];
    }
    const paths = outputs.map((output) => (several || namesFolder(path) ? this.inFolder(output) : this.asFile(output)));
    writeTogether(
      paths.flat(),
      outputs.flatMap(({ files }) => files),
      this.isNew && several,
    );
    return paths;
  }

  /** Keeps the outputs off a file that something else writes. */
  reserve(path: string): void {
    this.reserved = realPath(path);
    this.take(path);
    this.taken.take(normalize(path));
  }

  /** Throws if there are `several` outputs and this cannot be their folder. */
  isStream(several: boolean): boolean {
    const { path } = this;
    const stats = this.isNew ? undefined : statOf(path);
    const isStream = path === STANDARD_STREAM || (stats !== undefined && !stats.isFile() && !stats.isDirectory());
    if (several && (isStream || stats?.isFile())) {
      throw new UsageError(`there are several outputs, so -o names a folder, and ${path} is not one`);
    }
    return isStream;
  }

  /** If it cannot be made, the threads send their data instead, and each output's own failure tells why. */
  makeStagingFolder(): string | undefined {
    try {
      mkdirSync(normalize(this.path), { recursive: true });
      this.staging = mkdtempSync(join(this.path, ".shaderwright-"));
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
    }
    return this.staging;
  }

  removeStagingFolder(): void {
    if (this.staging === undefined) return;
    rmSync(this.staging, { recursive: true, force: true });
    this.staging = undefined;
    if (this.isNew && madeFolder === "") rmdirSync(normalize(this.path));
  }

  private asFile({ files }: Output): string[] {
    const stem = this.path.slice(0, this.path.length - extname(this.path).length);
    const paths = files.map(({ extension }, index) => (index === 0 ? this.path : stem + extension));
    const clash = this.reserved && paths.find((path) => realPath(path) === this.reserved);
    if (clash) throw new UsageError(`-o ${this.path} also writes ${clash}, which another option names`);
    if (!paths.every((path) => this.take(path))) {
      throw new UsageError(`-o ${this.path} has the name of its own side file; end it in ${files[0].extension}`);
    }
    const input = this.inPlace ? undefined : paths.find((path) => this.isInput(path));
    if (input !== undefined) throw new UsageError(`-o ${this.path} would replace the input ${input}`);
    return paths;
  }

  /** A name that is taken gets a number: `a.bin`, then `a-2.bin`. */
  private inFolder({ stem, files }: Output): string[] {
    if (`${sep}${stem}`.includes(`${sep}..${sep}`)) throw new InternalError(`${stem} leaves the output folder`);
    for (let number = 1; ; number = (this.numbers.get(stem) ?? 1) + 1) {
      if (number > 1) this.numbers.set(stem, number);
      const paths = files.map(({ extension }) =>
        join(this.path, `${stem}${number > 1 ? `-${number}` : ""}${extension}`),
      );
      if (paths.every((path) => (this.isNew ? this.taken.take(path) : !this.isInput(path) && this.take(path))))
        return paths;
    }
  }

  /** Links can give one file two paths, so it is taken by its real one. */
  private take(path: string): boolean {
    return this.taken.take(realPath(path));
  }

  isInput(path: string): boolean {
    const stats = statOf(path);
    if (stats === undefined) return false;
    this.inputIdentities ??= new Set(
      this.inputPaths
        .flatMap((input) => statOf(input === STANDARD_STREAM ? "/dev/stdin" : input) ?? [])
        .map(identityOf),
    );
    return this.inputIdentities.has(identityOf(stats));
  }
}

/** With the links resolved in as much of the path as exists. */
function realPath(path: string): string {
  if (statOf(path) !== undefined) return realpathSync.native(path);
  return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
}

const unwritable = (error: unknown, path: string): Error =>
  fileError(error, "output/unwritable", `cannot write ${path}: `);

/** A device or a pipe must not be renamed over, and has no place for side files. */
function writeStream(path: string, data: string | Uint8Array): void {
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
      files: files.map(({ extension, data }) => {
        const staged = `${ownStaging}${sep}${stagedCount++}.partial`;
        writeFileSync(staged, data);
        return { extension, data: "", staged };
      }),
    }));
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return outputs;
  }
}

/** Outputs come folder by folder, so most need not make theirs. */
let madeFolder = "";

const partialBeside = (target: string, index: number): string =>
  `${dirname(target)}${sep}.shaderwright-${process.pid}-${index}.partial`;

/** Each file is written under another name first, and none is renamed until all are written. */
function writeTogether(paths: readonly string[], files: readonly OutputFile[], areNew: boolean): void {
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
