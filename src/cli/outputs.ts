/** Names output files: never over one another, and over an input only on request. */
import { mkdirSync, mkdtempSync, realpathSync, rmdirSync, rmSync } from "node:fs";
import { basename, dirname, extname, join, normalize, sep } from "node:path";
import { InternalError } from "../base/errors.ts";
import { HashSet } from "../base/hash-set.ts";
import { identityOf, isFolder, STANDARD_STREAM, statOf } from "./files.ts";
import { makeRoom } from "./side-files.ts";
import { systemCode, UsageError } from "./terminal.ts";
import { forgetWrites, hasWritten, type Output, writeStream, writeTogether } from "./write-files.ts";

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
    forgetWrites();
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
    const areNew = this.isNew && several;
    if (!areNew) makeRoom(outputs, paths, path);
    writeTogether(
      paths.flat(),
      outputs.flatMap(({ files }) => files),
      areNew,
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
    if (this.isNew && !hasWritten()) rmdirSync(normalize(this.path));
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
