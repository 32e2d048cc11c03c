/** The corpus's self-checking test scripts. */
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compileWithGlslang } from "../../src/cli/glslang.ts";
import { parseScript } from "../../src/script/parse.ts";
import type { Script } from "../../src/script/script.ts";
import type { ScriptOptions } from "../../src/script/shaders.ts";
import { corpusFolder, hasCorpus } from "./corpus.ts";
import { required, tools } from "./oracles.ts";

export interface CorpusScript {
  name: string;
  path: string;
  tags: string[];
  parse(): Script;
}

export const compileGlsl: ScriptOptions["compileGlsl"] = (source, stage, version) =>
  compileWithGlslang(source, stage, version, required(tools.glslang, "glslang"));

export function corpusScripts(): CorpusScript[] {
  if (!hasCorpus) return [];
  const rows = readFileSync(join(corpusFolder, "manifest.tsv"), "utf8").split("\n");
  return rows
    .map((row) => row.split("\t"))
    .filter((fields) => fields[8]?.includes("self-checking"))
    .map(([name, , , , , , , , tags]) => {
      const path = join(corpusFolder, name);
      const readFile = (relative: string): Uint8Array => readFileSync(join(dirname(path), relative));
      const options = { compileGlsl, readFile, vkRunner: name.endsWith("shader_test") || undefined };
      return { name, path, tags: tags.split(","), parse: () => parseScript(readFileSync(path, "utf8"), options) };
    });
}
