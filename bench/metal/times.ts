// Translating to Metal beside SPIRV-Cross: warm in process, and a large folder through the command.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, join } from "node:path";
import { Op } from "../../src/spirv/enums.generated.ts";
import { crossMsl, metalModules } from "../../test/msl/corpus.ts";
import type { CorpusModule } from "../../test/support/corpus.ts";
import { buildDriver, required, tools, withTemporaryFolder } from "../../test/support/oracles.ts";
import { measureCommand } from "../cold.ts";
import { cpuMilliseconds, median, printTable, sum, wallMilliseconds } from "../measure.ts";
import type { Library } from "../product.ts";

const WARM_UP_ROUNDS = 8;
const FOLDER_SIZE = 28_603;
const LARGE_BYTES = 50_000;

export const hasCrossLibrary: boolean = existsSync("/usr/include/spirv_cross/spirv_cross_c.h");

/** Those that both sides translate. SPIRV-Cross takes only the first entry point, so they have just one. */
function commonModules(library: Library): CorpusModule[] {
  return metalModules().filter(({ bytes }) => {
    try {
      const { stages, errors } = library.compile(bytes, { target: "msl" });
      return stages.length === 1 && errors.length === 0 && crossMsl(bytes) !== undefined;
    } catch (error) {
      if (error instanceof library.ShaderError) return false;
      throw error;
    }
  });
}

export function printMetalTimes(library: Library, rounds: number): void {
  const common = commonModules(library);
  const modules = common.map(({ bytes }) => bytes);
  const program = buildDriver("bench/metal/cross-time.c", ["-I/usr/include/spirv_cross", "-lspirv-cross-c-shared"]);
  const theirs = withTemporaryFolder((folder) => {
    const paths = modules.map((_, index) => join(folder, `${index}.spv`));
    for (const [index, path] of paths.entries()) writeFileSync(path, modules[index]);
    return execFileSync(program, [String(rounds), ...paths], { encoding: "utf8" })
      .trim()
      .split("\n")
      .map(Number);
  });
  // Reading a character makes V8 join the pieces of the string, as any use of it would.
  const translate = (bytes: Uint8Array): number =>
    library.compile(bytes, { target: "msl" }).stages[0].code.charCodeAt(0);
  const row = (name: string, ours: number, cross: number): string[] => [
    name,
    ours.toFixed(3),
    cross.toFixed(3),
    `${(cross / ours).toFixed(2)}x`,
  ];
  const rows = [false, true].map((isLarge) => {
    const chosen = [...modules.keys()].filter((index) => modules[index].length > LARGE_BYTES === isLarge);
    // Ours is the time of a whole round, so that it includes the collections.
    const round = (): number => cpuMilliseconds(() => chosen.map((index) => translate(modules[index])));
    const ours = Math.min(...Array.from({ length: WARM_UP_ROUNDS + rounds }, round).slice(WARM_UP_ROUNDS));
    return row(
      `${chosen.length} ${isLarge ? "large" : "small"}, total`,
      ours,
      sum(chosen.map((index) => theirs[index])),
    );
  });
  const each = Array.from({ length: rounds }, () => modules.map((bytes) => wallMilliseconds(() => translate(bytes))));
  const least = modules.map((_, index) => Math.min(...each.map((times) => times[index])));
  const worst = least.reduce(
    (found, time, index) => (time / theirs[index] > least[found] / theirs[found] ? index : found),
    0,
  );
  rows.push(
    row("median module", median(least), median(theirs)),
    row(`worst: ${basename(common[worst].name)}`, least[worst], theirs[worst]),
  );
  printTable([`Warm to MSL 2.3, ms, least of ${rounds} rounds`, "ours", "SPIRV-Cross", "speed-up"], rows);
}

/** Each copy differs in the generator's version, and in the low bits of its float constants. */
function vary(bytes: Uint8Array, copy: number): Uint32Array {
  const words = new Uint32Array(bytes.slice().buffer);
  words[2] ^= copy;
  let float = 0;
  for (let at = 5; at < words.length; at += words[at] >>> 16) {
    const opcode = words[at] & 0xffff;
    if (opcode === Op.TypeFloat && words[at + 2] === 32) float = words[at + 1];
    if (opcode === Op.Constant && words[at + 1] === float && words[at + 3] !== 0) words[at + 3] ^= copy;
  }
  return words;
}

export function printMetalFolder(library: Library): void {
  const modules = commonModules(library);
  withTemporaryFolder((folder) => {
    const [input, ours, theirs] = ["in", "ours", "theirs"].map((name) => join(folder, name));
    for (const path of [input, theirs]) mkdirSync(path);
    const names = Array.from({ length: FOLDER_SIZE }, (_, index) => `${index}.spv`);
    for (const [index, name] of names.entries())
      writeFileSync(join(input, name), vary(modules[index % modules.length].bytes, Math.floor(index / modules.length)));
    const { seconds, megabytes } = measureCommand(folder, ["compile", "--target", "msl", input, "-o", ours]);
    const cores = availableParallelism();
    const cross = [required(tools.spirvCross, "spirv-cross"), `${input}/{}`, "--msl", "--msl-version", "20300"];
    const options = ["-P", String(cores), "-I{}", ...cross, "--output", `${theirs}/{}.metal`];
    const theirSeconds = wallMilliseconds(() => execFileSync("xargs", options, { input: names.join("\n") })) / 1000;
    const written = (path: string): string =>
      String(readdirSync(path).filter((name) => name.endsWith(".metal")).length);
    printTable(
      [`${FOLDER_SIZE} shaders on ${cores} cores`, "sources", "wall s", "peak MB", "speed-up"],
      [
        [
          "one command of ours",
          written(ours),
          seconds.toFixed(1),
          megabytes.toFixed(0),
          `${(theirSeconds / seconds).toFixed(1)}x`,
        ],
        ["spirv-cross for each", written(theirs), theirSeconds.toFixed(1), "", ""],
      ],
    );
  });
}
