// The time that guarding takes, warm, beside SPIRV-Tools' graphics-robust-access pass.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { corpusModules } from "../../test/support/corpus.ts";
import { buildDriver, checkout } from "../../test/support/oracles.ts";
import { cpuMilliseconds, printTable, sum } from "../measure.ts";
import type { Library } from "../product.ts";

const WARM_UP_ROUNDS = 5;
const prefix = join(checkout, ".oracles");

export const hasSpirvToolsLibrary: boolean = existsSync(join(prefix, "include/spirv-tools/optimizer.hpp"));

const libraries = ["SPIRV-Tools-opt", "SPIRV-Tools", ":libstdc++.so.6"].map((name) => `-l${name}`);
export const SPIRV_TOOLS_FLAGS: string[] = [
  "-std=c++17",
  `-I${prefix}/include`,
  `-L${prefix}/lib`,
  `-Wl,-rpath,${prefix}/lib`,
  ...libraries,
];

export function printGuardingTimes(library: Library, rounds: number): void {
  const program = buildDriver("bench/guards/robust-access.cpp", SPIRV_TOOLS_FLAGS);
  const modules = corpusModules().filter(({ valid, textVersion }) => valid && textVersion === undefined);
  const lines = execFileSync(program, [String(rounds), ...modules.map(({ path }) => path)], { encoding: "utf8" });
  const theirs = lines.split("\n").map(Number);
  const siteCounts = modules.map(({ bytes }) => {
    try {
      return library.guard(bytes).siteCount;
    } catch (error) {
      if (error instanceof library.ShaderError) return -1;
      throw error;
    }
  });
  const both = modules.flatMap((module, index) =>
    siteCounts[index] >= 0 && theirs[index] >= 0 ? [{ module, sites: siteCounts[index], time: theirs[index] }] : [],
  );
  const counts = `we guard ${siteCounts.filter((count) => count >= 0).length}, the pass takes ${modules.filter((_, index) => theirs[index] >= 0).length}`;
  console.log(`Of ${modules.length} valid binary modules ${counts}, and both ${both.length}.\n`);

  const small = both.filter(({ module }) => !module.tags.includes("large"));
  const groups = {
    all: both,
    "small, with no site": small.filter(({ sites }) => sites === 0),
    "small, with sites": small.filter(({ sites }) => sites > 0),
    large: both.filter(({ module }) => module.tags.includes("large")),
  };
  const rows = Object.entries(groups).map(([name, group]) => {
    // Ours is the time of a whole round, so that it includes the collections.
    const round = (): number =>
      cpuMilliseconds(() => group.map(({ module }) => library.guard(module.bytes).code.length));
    const ours = Math.min(...Array.from({ length: WARM_UP_ROUNDS + rounds }, round).slice(WARM_UP_ROUNDS));
    const pass = sum(group.map(({ time }) => time));
    return [`${name} ${group.length}`, ours.toFixed(1), pass.toFixed(1), `${(pass / ours).toFixed(2)}x`];
  });
  printTable([`Warm guarding, CPU ms, least of ${rounds} rounds`, "ours", "graphics-robust-access", "speed-up"], rows);
}
