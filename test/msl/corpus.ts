/** The corpus as Metal source, from us and from SPIRV-Cross. */

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compile } from "../../src/api/compile.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { type CorpusModule, corpusModules } from "../support/corpus.ts";
import { cacheFolder, required, tools } from "../support/oracles.ts";

const STAGES = ["vert", "frag", "comp"];

/** Tests take a fixed sample of the corpus unless this is set. */

/** The valid modules that hold only vertex, fragment and compute shaders. */
export function metalModules(): CorpusModule[] {
  return corpusModules().filter(
    ({ valid, stages }) => valid && stages.length > 0 && stages.every((stage) => STAGES.includes(stage)),
  );
}

/** SPIRV-Cross's MSL 2.3 for the first entry point, or `undefined` if it fails. Kept on disk between runs. */
export function crossMsl(module: Uint8Array, flags: string[] = []): string | undefined {
  const program = required(tools.spirvCross, "spirv-cross");
  const hash = createHash("sha256")
    .update(`${statSync(program).size} ${flags}`)
    .update(module)
    .digest("hex");
  const [input, output] = ["spv", "metal"].map((ending) =>
    join(cacheFolder, "cross", `${hash.slice(0, 20)}.${ending}`),
  );
  if (!existsSync(output)) {
    mkdirSync(join(cacheFolder, "cross"), { recursive: true });
    writeFileSync(input, module);
    const options = [input, "--msl", "--msl-version", "20300", ...flags];
    const run = spawnSync(program, options, { encoding: "utf8", maxBuffer: 1 << 28, timeout: 20_000 });
    writeFileSync(output, run.status === 0 ? run.stdout : "");
  }
  return readFileSync(output, "utf8") || undefined;
}

/** Our source for a module, with no stages if it is refused outright. */
export function translate({ name, bytes }, msl = {}) {
  try {
    const { stages, errors } = compile(bytes, { target: "msl", msl });
    return { name, bytes, stages, isRefused: errors.length > 0 };
  } catch (error) {
    if (!(error instanceof ShaderError)) throw new Error(name, { cause: error });
    return { name, bytes, stages: [], isRefused: true };
  }
}
