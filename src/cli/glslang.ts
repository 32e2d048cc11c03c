/** GLSL inside a test script, through the `glslang` on PATH. */
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ShaderError } from "../base/errors.ts";
import type { Stage } from "../pipeline/state.ts";
import { systemCode } from "./terminal.ts";

const EXTENSIONS = { vertex: "vert", fragment: "frag", compute: "comp" };
/** The first Vulkan that takes each minor version of SPIR-V. */
const VULKAN_VERSIONS = ["1.0", "1.1", "1.1", "1.1", "1.2", "1.2", "1.3"];

export function compileWithGlslang(source: string, stage: Stage, version: string, program = "glslang"): Uint8Array {
  const folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
  try {
    const output = join(folder, "out.spv");
    const targets = ["--target-env", `vulkan${VULKAN_VERSIONS[Number(version[2])]}`, "--target-env", `spirv${version}`];
    const flags = ["-V", "-g", ...targets, "-o", output, "--stdin", "-S", EXTENSIONS[stage]];
    const { error, status, stdout, stderr } = spawnSync(program, flags, { input: source, encoding: "utf8" });
    if (systemCode(error) === "ENOENT") {
      const hint = "Install glslang, which Debian has in glslang-tools.";
      throw new ShaderError({ code: "unsupported/glsl", message: "it is GLSL, and there is no glslang on PATH", hint });
    }
    if (status === 0) return readFileSync(output);
    const log = error?.message ?? stdout + stderr;
    const [, line, cause = log] = /^ERROR: (?:[^:\n]*:(\d+): )?(.*)/m.exec(log) ?? [];
    throw new ShaderError({
      code: "script/glsl",
      message: `glslang refused it: ${cause.trim()}`,
      at: { line: Number(line ?? 0) },
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
