/** What reading and writing both ask of the file system. */
import { type Stats, statSync } from "node:fs";
import { ShaderError } from "../base/errors.ts";
import { systemCode } from "./terminal.ts";

export const STANDARD_STREAM = "-";

/** Turns a system error into a refusal, such as "no such file or directory". */
export function fileError(error: unknown, code: string, prefix = ""): ShaderError {
  if (systemCode(error) === undefined) throw error;
  const reason = (error as Error).message.replace(/^\w+: ([^,]*),.*/s, "$1");
  return new ShaderError({ code, message: prefix + reason });
}

/** Undefined for a path that cannot be reached. Opening it then tells why. */
export function statOf(path: string | Buffer): Stats | undefined {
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
