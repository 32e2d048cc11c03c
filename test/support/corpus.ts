/** Other people's shaders and the trap cases, read in place from ../shared. The lists are empty when it is absent. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { assembleText } from "../../src/spirv/text/assemble.ts";
import { sharedFolder } from "./oracles.ts";

export interface CorpusModule {
  /** Relative to the corpus, such as `naga/boids.spvasm`. */
  name: string;
  path: string;
  /** Such as `vert`, `frag`, `comp` and `rgen`. */
  stages: string[];
  generator: string;
  /** Whether spirv-val accepts it for Vulkan 1.3 with scalar block layout. */
  valid: boolean;
  tags: string[];
  /** For assembly text, the SPIR-V version to assemble it as, such as `1.3`. */
  textVersion: string | undefined;
  /** The binary, read or assembled on first use. */
  readonly bytes: Uint8Array;
}

export interface TrapCase {
  name: string;
  /** Of the binary. */
  path: string;
  bytes: Uint8Array;
  about: string;
  groups: [number, number, number];
  input: number[];
  expect: number[];
}

export const corpusFolder: string = join(sharedFolder ?? "", "corpus");
const casesFolder = join(sharedFolder ?? "", "cases");

export const hasCorpus: boolean = sharedFolder !== undefined && existsSync(join(corpusFolder, "manifest.tsv"));
export const hasCases: boolean = sharedFolder !== undefined && existsSync(casesFolder);

/** Whether suites take every shader and every chip, rather than a sample. */
export const takesAll: boolean = process.env.SHADERWRIGHT_CORPUS === "all";

const listOf = (field: string): string[] => (field === "-" || field === "" ? [] : field.split(","));

function readModule(path: string, textVersion: string | undefined): Uint8Array {
  if (textVersion === undefined) return new Uint8Array(readFileSync(path));
  return assembleText(readFileSync(path, "utf8"), { version: textVersion });
}

/** Every SPIR-V module of the corpus, binary or text, in the manifest's order. Test scripts are left out. */
export function corpusModules(): CorpusModule[] {
  if (!hasCorpus) return [];
  const rows = readFileSync(join(corpusFolder, "manifest.tsv"), "utf8").split("\n").slice(1);
  return rows.flatMap((row) => {
    const [name, , , , , stages, generator, valid, tagField] = row.split("\t");
    if (valid !== "yes" && valid !== "no") return [];
    const path = join(corpusFolder, name);
    const tags = listOf(tagField);
    const textVersion = tags.find((tag) => tag.startsWith("as-spv"))?.slice("as-spv".length);
    let bytes: Uint8Array | undefined;
    return {
      name,
      path,
      stages: listOf(stages),
      generator,
      valid: valid === "yes",
      tags,
      textVersion,
      get bytes(): Uint8Array {
        bytes ??= readModule(path, textVersion);
        return bytes;
      },
    };
  });
}

export function trapCases(): TrapCase[] {
  if (!hasCases) return [];
  const names = readdirSync(casesFolder).filter((name) => existsSync(join(casesFolder, name, "case.json")));
  return names.sort().map((name) => {
    const path = join(casesFolder, name, "shader.spv");
    const facts = JSON.parse(readFileSync(join(casesFolder, name, "case.json"), "utf8"));
    return { ...facts, name, path, bytes: new Uint8Array(readFileSync(path)) };
  });
}
