// V8 compiles a function at its first call, so the build runs each command on the examples before it saves bytecode.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const SHADERS = "spv/cube.frag.spv spv/cube.vert.spv spv/prefix-sum.comp.spv spv/walk.comp.spv spv/histogram.comp.spv";
const TEXTS = "cube/cube.frag.spvasm cube/cube.vert.spvasm prefix-sum/prefix-sum.comp.spvasm";

const LINES = [
  `asm ${TEXTS} guarded-walk/walk.comp.spvasm histogram/histogram.comp.spvasm -o spv/`,
  ...["dis", "validate", "reflect"].map((command) => `${command} ${SHADERS}`),
  ...["opt -O", "guard"].map((command) => `${command} ${SHADERS} -o out/`),
  ...["gfx600", "gfx900", "gfx1100", "a740", "msl"].map(
    (target) => `compile --target ${target} spv/cube.frag.spv spv/cube.vert.spv spv/prefix-sum.comp.spv -o out/`,
  ),
  "compile --target gfx1100 --guard spv/walk.comp.spv -o out/",
  "compile --target a740 metal-kernel/scale.air -o out/",
  "run prefix-sum/job.json prefix-sum/squares.amber",
  ...["cpu", "gfx1100", "a740"].map((engine) => `run guarded-walk/job.json --guard --on ${engine}`),
];

export function saveBytecode(main) {
  const cwd = mkdtempSync(join(tmpdir(), "shaderwright-"));
  try {
    cpSync("examples", cwd, { recursive: true });
    const input = LINES.map((line) => JSON.stringify({ arguments: line.split(" ") })).join("\n");
    const options = [resolve("scripts/save-bytecode.mjs"), resolve(main), "--persistent_worker"];
    // Bytecode that was made under V8 flags would be of no use without them.
    const env = { ...process.env, NODE_OPTIONS: undefined };
    const responses = execFileSync(process.execPath, options, { cwd, env, input, encoding: "utf8" });
    for (const [index, response] of responses.trim().split("\n").entries()) {
      const { exitCode, output } = JSON.parse(response);
      // 3 says that the guards saw a fault, as they should.
      if (exitCode !== 0 && exitCode !== 3) throw new Error(`shaderwright ${LINES[index]} failed:\n${output}`);
    }
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
