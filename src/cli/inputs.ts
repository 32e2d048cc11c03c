/** Finds and reads the files that a command is given. */
import {
  closeSync,
  type Dirent,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  type Stats,
  statSync,
} from "node:fs";
import { basename, join } from "node:path";
import { ShaderError } from "../base/errors.ts";
import { checkInputSize, decodeText } from "../spirv/read.ts";
import { blocking, systemCode } from "./terminal.ts";

export const STANDARD_STREAM = "-";

export interface Input {
  /** As the user gave it, or below the folder that the user gave. */
  path: string;
  /** What its outputs are named after: its path below that folder, or its base name. */
  name: string;
  inFolder: boolean;
  /** Why it cannot be read, where that is known beforehand. */
  problem?: ShaderError;
}

/** Turns a system error into a refusal, such as "no such file or directory". */
export function fileError(error: unknown, code: string, prefix = ""): ShaderError {
  if (systemCode(error) === undefined) throw error;
  const reason = (error as Error).message.replace(/^\w+: ([^,]*),.*/s, "$1");
  return new ShaderError({ code, message: prefix + reason });
}

const unreadable = (error: unknown): ShaderError => fileError(error, "input/unreadable");

/** Undefined for a path that cannot be reached. Opening it then tells why. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The same for every path and link to one file. */
export function identityOf(stats: Stats): string {
  return `${stats.dev}:${stats.ino}`;
}

export function isFolder(path: string): boolean {
  return path !== STANDARD_STREAM && statOf(path)?.isDirectory() === true;
}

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
      const problem = new ShaderError({ code: "input/empty", message: "the folder holds no files" });
      inputs.push({ path: root, name: basename(root), inFolder: false, problem });
    } else {
      inputs.push({ path: root, name: root === STANDARD_STREAM ? "stdin" : basename(root), inFolder: false });
    }
  }
  return inputs;
}

/** Links are followed, and `visited` keeps a loop of them from being followed twice. */
function walk(root: string, below: string, visited: Set<string>, inputs: Input[]): void {
  let entries: Dirent[] = [];
  try {
    entries = readdirSync(join(root, below), { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    inputs.push({ path: join(root, below), name: below, inFolder: true, problem: unreadable(error) });
  }
  for (const entry of entries) {
    const name = join(below, entry.name);
    const path = join(root, name);
    const stats = entry.isFile() ? undefined : statOf(path);
    // Pipes and devices are passed over, since reading one may never end.
    if (stats === undefined || stats.isFile()) {
      inputs.push({ path, name, inFolder: true });
    } else if (stats.isDirectory() && !visited.has(identityOf(stats))) {
      visited.add(identityOf(stats));
      walk(root, name, visited, inputs);
    }
  }
}

export function readInput({ path, problem }: Input): Uint8Array {
  if (problem !== undefined) throw problem;
  return readFile(path);
}

export function readFile(path: string): Uint8Array {
  let descriptor = 0;
  try {
    if (path !== STANDARD_STREAM) descriptor = openSync(path, "r");
    const stats = fstatSync(descriptor);
    checkInputSize(stats.size);
    return stats.isFile() ? readFileSync(descriptor) : readStream(descriptor);
  } catch (error) {
    throw unreadable(error);
  } finally {
    if (descriptor !== 0) closeSync(descriptor);
  }
}

/** A pipe does not tell its size, so the limit is checked as it comes. */
function readStream(descriptor: number): Uint8Array {
  const chunks: Uint8Array[] = [];
  const buffer = new Uint8Array(1 << 16);
  for (let total = 0; ; ) {
    const count = blocking(() => readSync(descriptor, buffer));
    if (count === 0) return Buffer.concat(chunks);
    total += count;
    checkInputSize(total);
    chunks.push(buffer.slice(0, count));
  }
}

/** `what` names the file's role for messages, such as "a job". */
export function parseJsonObject(bytes: Uint8Array, what: string): object {
  const text = decodeText(bytes);
  if (!/^\s*\{/.test(text)) {
    throw new ShaderError({
      code: "input/json",
      message: `${what} is a JSON object, and this does not start with "{"`,
    });
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    const [, cause, position] = /^(.*?)(?: in JSON at position (\d+).*)?$/s.exec((error as Error).message) ?? [];
    const lines = text.slice(0, Number(position)).split("\n");
    const at = position === undefined ? undefined : { line: lines.length, column: lines[lines.length - 1].length + 1 };
    throw new ShaderError({ code: "input/json", message: `this is not valid JSON: ${cause.replace(/\s+/g, " ")}`, at });
  }
}
