// The benchmark measures what users install: the built bundle and command, found as package.json names them.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type * as library from "../src/index.ts";
import { checkout } from "../test/support/oracles.ts";

export const TARGET = "gfx600";

export type Library = typeof library;

const manifest = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));

function built(path: string): string {
  if (!existsSync(join(checkout, path))) throw new Error(`${path} is missing. Run npm run build first.`);
  return join(checkout, path);
}

export function commandPath(): string {
  return built(manifest.bin.shaderwright);
}

export function loadLibrary(): Promise<Library> {
  return import(pathToFileURL(built(manifest.exports["."].default)).href);
}
