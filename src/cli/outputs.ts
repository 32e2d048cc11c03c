/** Names and writes output files: whole or not at all, and never over an input or one another. */
import { mkdirSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, extname, join, normalize, sep } from "node:path";
import { fileError, identityOf, isFolder, STANDARD_STREAM, statOf } from "./inputs.ts";
import { print, UsageError } from "./terminal.ts";

export interface OutputFile {
  /** With its dot. */
  extension: string;
  data: string | Uint8Array;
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

/** Where `-o` points. */
export class Destination {
  private readonly path: string;
  private readonly inputPaths: readonly string[];
  /** Nothing was there before, so a batch need not look for each file. Such lookups wait on other threads' writes. */
  readonly isNew: boolean;
  private inputIdentities: Set<string> | undefined;
  /** Stems in use, each with the last number tried after it. In lower case, since some file systems ignore case. */
  private readonly stems = new Map<string, number>();

  constructor(path: string, inputPaths: readonly string[]) {
    if (path === "") throw new UsageError("-o needs a path");
    this.path = path;
    this.inputPaths = inputPaths;
    this.isNew = statOf(normalize(path)) === undefined;
  }

  /** Whether outputs go into a folder even when there is only one. */
  isFolder(): boolean {
    return this.path.endsWith("/") || this.path.endsWith(sep) || isFolder(this.path);
  }

  /** Writes all of the outputs or none, and returns the paths of each. With `several`, the destination is a folder. */
  write(outputs: readonly Output[], several: boolean): string[][] {
    const { path } = this;
    if (this.isStream(several)) {
      writeStream(path, outputs[0].files[0].data);
      return [[path]];
    }
    const paths = outputs.map((output) => (several || this.isFolder() ? this.inFolder(output) : this.asFile(output)));
    writeTogether(
      paths.flat(),
      outputs.flatMap(({ files }) => files.map(({ data }) => data)),
    );
    return paths;
  }

  /** Throws if there are `several` outputs and this cannot be their folder. */
  isStream(several: boolean): boolean {
    const { path } = this;
    const stats = statOf(path);
    const isStream = path === STANDARD_STREAM || (stats !== undefined && !stats.isFile() && !stats.isDirectory());
    if (several && (isStream || stats?.isFile())) {
      throw new UsageError(`there are several outputs, so -o names a folder, and ${path} is not one`);
    }
    return isStream;
  }

  /** Sets a name in the folder aside for another thread to write, and gives its path without an extension. */
  reserve(stem: string, extensions: readonly string[]): string | undefined {
    const base = join(this.path, stem);
    if (this.stems.has(stem.toLowerCase())) return undefined;
    if (!this.isNew && extensions.some((end) => this.isInput(base + end))) return undefined;
    this.stems.set(stem.toLowerCase(), 1);
    return base;
  }

  private asFile({ files }: Output): string[] {
    const stem = this.path.slice(0, this.path.length - extname(this.path).length);
    const paths = files.map(({ extension }, index) => (index === 0 ? this.path : stem + extension));
    if (new Set(paths.map((path) => path.toLowerCase())).size < paths.length) {
      throw new UsageError(`-o ${this.path} has the name of its own side file; end it in ${files[0].extension}`);
    }
    const input = paths.find((path) => this.isInput(path));
    if (input !== undefined) throw new UsageError(`-o ${this.path} would replace the input ${input}`);
    return paths;
  }

  /** A name that is taken gets a number: `a.bin`, then `a-2.bin`. */
  private inFolder({ stem, files }: Output): string[] {
    const { stems } = this;
    for (let number = (stems.get(stem.toLowerCase()) ?? 0) + 1; ; number++) {
      const candidate = number === 1 ? stem : `${stem}-${number}`;
      const paths = files.map(({ extension }) => join(this.path, candidate + extension));
      if (stems.has(candidate.toLowerCase()) || paths.some((path) => this.isInput(path))) continue;
      stems.set(candidate.toLowerCase(), 1).set(stem.toLowerCase(), number);
      return paths;
    }
  }

  private isInput(path: string): boolean {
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

/** Outputs come folder by folder, so most need not make theirs. */
let madeFolder = "";

/** Each file is written under another name first, and none is renamed until all are written. */
export function writeTogether(
  paths: readonly string[],
  contents: readonly (string | Uint8Array)[],
  { thread = 0, areNew = false } = {},
): void {
  const pending: { partial: string; target: string }[] = [];
  let current = "";
  try {
    for (const [index, path] of paths.entries()) {
      current = path;
      const existing = areNew ? undefined : statOf(path);
      // Fails as renaming would, but before any file has been replaced.
      if (existing?.isDirectory()) writeFileSync(path, "");
      const target = existing === undefined ? path : realpathSync.native(path);
      if (existing === undefined && dirname(path) !== madeFolder) mkdirSync(dirname(path), { recursive: true });
      madeFolder = dirname(path);
      const partial = join(dirname(target), `.shaderwright-${process.pid}-${thread}-${index}.partial`);
      pending.push({ partial, target });
      writeFileSync(partial, contents[index]);
    }
    for (const { partial, target } of pending) {
      current = target;
      renameSync(partial, target);
    }
  } catch (error) {
    for (const { partial } of pending) if (statOf(partial)) rmSync(partial);
    throw unwritable(error, current);
  }
}
