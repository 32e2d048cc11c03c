/** Global set-up: a temporary folder that all test files of a run share. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";

export default function setup(project: TestProject): () => void {
  // The command is built in here, and must work from a path that a shell, a glob or a URL would misread.
  const folder = mkdtempSync(join(tmpdir(), "shaderwright é [x] #%20 "));
  project.provide("runFolder", folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
