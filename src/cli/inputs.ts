/** Finds and reads the files that a command is given. */
import { closeSync, type Dirent, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import { basename, join, sep } from "node:path";
import { inflateSync } from "node:zlib";
import { type Diagnostic, ShaderError } from "../base/errors.ts";
import { MAX_INPUT_BYTES } from "../base/limits.ts";
import { type ArchiveEntry, type Inflate, unpackModule } from "../spirv/archive/entry.ts";
import { byteOrderOf } from "../spirv/binary.ts";
import { ARCHIVE_HEADER_BYTES, archiveRefusal, isArchive, NOT_SPIRV } from "../spirv/foreign.ts";
import { checkInputSize, decodeText } from "../spirv/read.ts";
import { fileError, identityOf, STANDARD_STREAM, statOf } from "./files.ts";
import { blocking, isCaptured, UsageError } from "./terminal.ts";

export const SHADER_EXTENSION = /\.(spv|spvasm|metallib|air)$/i;
/** The first read of a file. It takes most shaders whole, and tells an archive before much of one is held. */
const FIRST_READ_BYTES = 1 << 16;
const LEAST_ZLIB_CHUNK = 64;

/** An archive whose first bytes have been read. */
export interface OpenArchive {
  descriptor: number;
  head: Uint8Array;
  /** 0 for a pipe. */
  size: number;
}

/** Plain data, which any thread can take. With none of the optional fields, it is a file that is yet to be read. */
export interface Input {
  /** As the user gave it, or below the folder or the archive that the user gave. */
  path: string;
  /** What its outputs are named after: its path below that folder, or its base name. */
  name: string;
  inFolder: boolean;
  /** The path as the file system has it, if that is not UTF-8 and so no string can hold it. */
  rawPath?: Uint8Array;
  /** Why it cannot be read. */
  problem?: Diagnostic;
  bytes?: Uint8Array;
  archive?: OpenArchive;
  entry?: ArchiveEntry;
}

/** The name that an input's outputs start with. */
export function stemOf(input: Input): string {
  return input.name.replace(SHADER_EXTENSION, "").replace(/(?<=^|[/\\])$/, "shader");
}

export const unreadable = (error: unknown): ShaderError => fileError(error, "input/unreadable");

/** Each folder gives its files at any depth, sorted by name. The output folder is not searched, unless it is given. */
export function findInputs(paths: readonly string[], outputFolder: string | undefined): Input[] {
  const inputs: Input[] = [];
  const output = outputFolder === undefined ? undefined : statOf(outputFolder);
  for (const root of paths) {
    const stats = root === STANDARD_STREAM ? undefined : statOf(root);
    if (stats?.isDirectory()) {
      const before = inputs.length;
      walk(root, "", new Set([identityOf(stats), identityOf(output ?? stats)]), inputs);
      if (inputs.length > before) continue;
      const problem = { code: "input/empty", message: "the folder holds no files" };
      inputs.push({ path: root, name: basename(root), inFolder: false, problem });
    } else {
      const input = { path: root, name: root === STANDARD_STREAM ? "stdin" : basename(root), inFolder: false };
      // A pipe can be opened only once, and what a lone input holds decides whether there are several outputs.
      inputs.push(paths.length === 1 || !stats?.isFile() ? opened(input) : input);
    }
  }
  return inputs;
}

/** Links are followed, and `visited` keeps a loop of them from being followed twice. */
function walk(root: string, below: string, visited: Set<string>, inputs: Input[], rawFolder?: Buffer): void {
  const folder = join(root, below, "_").slice(0, -1);
  let entries: Dirent[] = [];
  try {
    // Latin-1 keeps a name's bytes, whatever they are.
    entries = readdirSync(rawFolder ?? join(root, below), { withFileTypes: true, encoding: "latin1" });
  } catch (error) {
    inputs.push({ path: join(root, below), name: below, inFolder: true, problem: unreadable(error).diagnostic });
  }
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const base = /[\x80-\xff]/.test(entry.name) ? Buffer.from(entry.name, "latin1").toString() : entry.name;
    const name = below === "" ? base : below + sep + base;
    const path = folder + base;
    const rawPath =
      rawFolder || base.includes("\ufffd")
        ? Buffer.concat([rawFolder ?? Buffer.from(join(root, below)), Buffer.from(sep + entry.name, "latin1")])
        : undefined;
    const stats = entry.isFile() ? undefined : statOf(rawPath ?? path);
    // Pipes and devices are passed over, since reading one may never end.
    if (stats === undefined || stats.isFile()) {
      inputs.push({ path, name, inFolder: true, ...(rawPath && { rawPath: new Uint8Array(rawPath) }) });
    } else if (stats.isDirectory() && !visited.has(identityOf(stats))) {
      visited.add(identityOf(stats));
      walk(root, name, visited, inputs, rawPath);
    }
  }
}

function opened(input: Input): Input {
  try {
    const content = open(input);
    return content instanceof Uint8Array ? { ...input, bytes: content } : { ...input, archive: content };
  } catch (error) {
    if (!(error instanceof ShaderError)) throw error;
    return { ...input, problem: error.diagnostic };
  }
}

const inflate: Inflate = (stored, maxLength) =>
  inflateSync(stored, { maxOutputLength: maxLength, chunkSize: maxLength + LEAST_ZLIB_CHUNK });

/** The input's bytes, or undefined if it is an archive. */
export function openInput(input: Input): Uint8Array | undefined {
  const { problem, bytes, archive, entry } = input;
  if (problem !== undefined) throw new ShaderError(problem);
  if (entry !== undefined) return unpackModule(entry, inflate);
  if (bytes !== undefined || archive !== undefined) return bytes;
  const content = open(input);
  if (content instanceof Uint8Array) return content;
  close(content.descriptor);
  return undefined;
}

export function openArchive(input: Input): OpenArchive {
  const content = input.archive ?? open(input);
  if (!(content instanceof Uint8Array)) return content;
  throw new ShaderError({ code: "input/unreadable", message: "the file changed while it was being read" });
}

export function readInput(input: Input): Uint8Array {
  const bytes = openInput(input);
  if (bytes === undefined) throw archiveRefusal();
  return bytes;
}

export function readFile(path: string): Uint8Array {
  return readInput({ path, name: path, inFolder: false });
}

export function close(descriptor: number): void {
  if (descriptor !== 0) closeSync(descriptor);
}

let firstBytes: Uint8Array | undefined;

/** Reads a file or a pipe whole, unless it is an archive. */
function open({ path, rawPath }: Input): Uint8Array | OpenArchive {
  if (path === STANDARD_STREAM && isCaptured()) throw new UsageError("a worker's standard input holds its requests");
  let descriptor = 0;
  try {
    if (path !== STANDARD_STREAM) descriptor = openSync(rawPath ? Buffer.from(rawPath) : path, "r");
    firstBytes ??= new Uint8Array(FIRST_READ_BYTES);
    let length = fill(descriptor, firstBytes, 0, ARCHIVE_HEADER_BYTES);
    if (isArchive(firstBytes.subarray(0, length))) {
      return { descriptor, head: firstBytes.slice(0, length), size: fstatSync(descriptor).size };
    }
    if (length >= ARCHIVE_HEADER_BYTES) length = fill(descriptor, firstBytes, length, FIRST_READ_BYTES);
    const bytes = length < FIRST_READ_BYTES ? firstBytes.slice(0, length) : readRest(descriptor, firstBytes);
    close(descriptor);
    return bytes;
  } catch (error) {
    close(descriptor);
    throw unreadable(error);
  }
}

/** A pipe does not tell its size, so the limit is checked as it comes. */
function readRest(descriptor: number, head: Uint8Array): Uint8Array {
  const { size } = fstatSync(descriptor);
  if (size > MAX_INPUT_BYTES && byteOrderOf(head) === undefined && decodeText(head).includes("\0")) {
    const message = `this is not SPIR-V, and is past the limit of ${MAX_INPUT_BYTES} bytes`;
    throw new ShaderError({ code: NOT_SPIRV, message });
  }
  checkInputSize(size);
  for (let bytes = head; ; ) {
    const larger = new Uint8Array(Math.min(Math.max(size + 1, bytes.length * 2), MAX_INPUT_BYTES + 1));
    larger.set(bytes);
    const length = fill(descriptor, larger, bytes.length, larger.length);
    checkInputSize(length);
    if (length < larger.length) return larger.subarray(0, length);
    bytes = larger;
  }
}

/** Reads into `buffer` from `start` until it holds `least` bytes or the file ends. Returns how many it holds. */
function fill(descriptor: number, buffer: Uint8Array, start: number, least: number): number {
  let length = start;
  while (length < least) {
    const count = blocking(() => readSync(descriptor, buffer, length, buffer.length - length, null));
    if (count === 0) break;
    length += count;
  }
  return length;
}
