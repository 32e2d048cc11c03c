/** Reads a Fossilize archive from a file or a pipe, piece by piece. */
import { read } from "node:fs";
import { join, sep } from "node:path";
import { promisify } from "node:util";
import { ShaderError } from "../base/errors.ts";
import type { ArchiveEntry } from "../spirv/archive/entry.ts";
import { ArchiveScanner } from "../spirv/archive/scanner.ts";
import { close, type Input, type OpenArchive, unreadable } from "./inputs.ts";
import { systemCode } from "./terminal.ts";

const PIECE_BYTES = 1 << 18;

/** Does not block, so that a signal is heard while a pipe is silent. */
async function readPiece(descriptor: number, buffer: Uint8Array): Promise<Uint8Array> {
  for (;;) {
    try {
      const { bytesRead } = await promisify(read)(descriptor, buffer, 0, buffer.length, null);
      return buffer.subarray(0, bytesRead);
    } catch (error) {
      if (systemCode(error) !== "EAGAIN") throw unreadable(error);
      await new Promise((resolve) => setTimeout(resolve, 1));
    }
  }
}

/** Its modules, some at a time. `onRead` gets the part of the archive that has been read, or 0 for a pipe. */
export async function* modulesOf(
  archive: Input,
  { descriptor, head, size }: OpenArchive,
  onRead: (fraction: number) => void,
): AsyncGenerator<Input[]> {
  const inputOf = (entry: ArchiveEntry): Input => ({
    path: archive.path + sep + entry.name,
    // The output folder may be the archive's own, where its name is taken.
    name: archive.inFolder ? join(`${archive.name}.d`, entry.name) : entry.name,
    inFolder: false,
    entry,
  });
  const scanner = new ArchiveScanner();
  const buffer = new Uint8Array(PIECE_BYTES);
  try {
    for (let piece = head, done = 0; piece.length > 0; piece = await readPiece(descriptor, buffer)) {
      done += piece.length;
      onRead(size > 0 ? Math.min(done / size, 1) : 0);
      yield scanner.push(piece).map(inputOf);
    }
    yield scanner.finish().map(inputOf);
  } catch (error) {
    if (!(error instanceof ShaderError)) throw error;
    yield [{ path: archive.path, name: archive.name, inFolder: archive.inFolder, problem: error.diagnostic }];
  } finally {
    close(descriptor);
  }
}
