/** Finds the shaders and jobs among files. As in the command, content decides, never a file's name. */
import { openLibrary } from "../../src/air/library.ts";
import { isMetalLibrary } from "../../src/air/magic.ts";
import { ShaderError } from "../../src/index.ts";
import { parseJsonObject } from "../../src/job/json.ts";
import { ArchiveScanner } from "../../src/spirv/archive/scanner.ts";
import { isArchive, NOT_SPIRV } from "../../src/spirv/foreign.ts";
import { decodeText } from "../../src/spirv/read.ts";
import type { Files, Item, Listing } from "../protocol.ts";
import { assemblyIn, readBlob } from "./contents.ts";
import { jobShaders } from "./job.ts";
import { refusalOf } from "./problems.ts";

const HEAD_BYTES = 1 << 16;
const PIECE_BYTES = 1 << 22;
/** The page holds an archive's modules, packed. */
const MAX_ARCHIVE_BYTES = 2 ** 30;

export function list(files: Files): Listing {
  const listing: Listing = { items: [], others: [] };
  const refusals: string[] = [];
  for (const [path, blob] of files) {
    try {
      for (const item of itemsIn(path, blob)) listing.items.push(item);
    } catch (error) {
      const refusal = refusalOf(error);
      if (refusal.code === NOT_SPIRV || refusal.code === "input/empty") {
        listing.others.push(path);
        refusals.push(`${path}: ${(error as ShaderError).message}`);
      } else {
        // Damaged shaders are listed, and say what is wrong when they are opened.
        listing.items.push({ path, role: "shader", content: { kind: "refused", refusal } });
      }
    }
  }
  if (listing.items.length > 0) return listing;
  const message =
    files.size > 1 ? `None of the ${files.size} files is a shader or a job.` : (refusals[0] ?? "The folder is empty.");
  throw new ShaderError({ code: NOT_SPIRV, message });
}

function itemsIn(path: string, blob: Blob): Item[] {
  const head = readBlob(blob.slice(0, HEAD_BYTES));
  if (isArchive(head)) return archivedModules(path, blob);
  if (isMetalLibrary(head)) return metalFunctions(path, blob);
  if (/^\s*\{\s*"/.test(decodeText(head))) {
    const text = decodeText(readBlob(blob)).replaceAll("\r\n", "\n");
    if (/"(shader|draws)"\s*:/.test(text))
      return [{ path, role: "job", content: { kind: "text", text }, shaders: shadersNamed(path, text) }];
  }
  try {
    assemblyIn(head);
  } catch (error) {
    // A hex dump that is cut short here may well be whole in its file.
    if (blob.size <= HEAD_BYTES || refusalOf(error).code === NOT_SPIRV) throw error;
  }
  return [{ path, role: "shader", content: { kind: "file", blob } }];
}

/** A broken job is listed too, so that it can be mended. */
function shadersNamed(path: string, text: string): string[] {
  try {
    return [...jobShaders(path, parseJsonObject(new TextEncoder().encode(text), "a job")).values()];
  } catch (error) {
    refusalOf(error);
    return [];
  }
}

function metalFunctions(library: string, blob: Blob): Item[] {
  const functions = openLibrary(readBlob(blob));
  if (functions.length === 0)
    throw new ShaderError({ code: "invalid/entry-point", message: "the library has no function" });
  return functions.map(({ name }) => ({
    path: `${library}/${name}`,
    role: "shader",
    content: { kind: "function", blob, library, name },
  }));
}

function archivedModules(path: string, blob: Blob): Item[] {
  if (blob.size > MAX_ARCHIVE_BYTES) {
    throw new ShaderError({
      code: "input/too-large",
      message: `the archive is past the explorer's limit of ${MAX_ARCHIVE_BYTES} bytes`,
      hint: "`shaderwright asm ARCHIVE -o FOLDER` extracts its modules.",
    });
  }
  const scanner = new ArchiveScanner();
  const pieces = [];
  for (let at = 0; at < blob.size; at += PIECE_BYTES)
    pieces.push(scanner.push(readBlob(blob.slice(at, at + PIECE_BYTES))));
  return [...pieces.flat(), ...scanner.finish()].map((entry) => ({
    path: `${path}/${entry.name}`,
    role: "shader",
    content: { kind: "archived", entry },
  }));
}
