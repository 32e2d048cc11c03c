/** The built command. The first test file of a run that imports this builds it, outside the checkout. */
import { execFileSync, type SpawnSyncOptions, type SpawnSyncReturns, spawnSync } from "node:child_process";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { inject } from "vitest";
import { checkout } from "./oracles.ts";

/** Shared by test files that run side by side, so none may change it. */
export const DIST: string = join(inject("runFolder"), "dist");
export const COMMAND: string = join(DIST, "cli/main.cjs");

if (!existsSync(DIST)) {
  const partial = `${DIST}.${process.pid}`;
  execFileSync(process.execPath, [join(checkout, "scripts/build.mjs"), partial]);
  try {
    renameSync(partial, DIST);
  } catch (error) {
    // Another test file may have got there first.
    if (!existsSync(DIST)) throw error;
  }
}

/** Runs the command in `folder`. A line is split at its spaces. */
export function runCommand(
  folder: string,
  line: string | string[],
  options: Omit<SpawnSyncOptions, "encoding"> = {},
): SpawnSyncReturns<string> {
  const words = typeof line === "string" ? line.split(" ") : line;
  return spawnSync(process.execPath, [COMMAND, ...words], {
    cwd: folder,
    encoding: "utf8",
    maxBuffer: 1 << 26,
    ...options,
  });
}
