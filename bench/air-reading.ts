// Reading Metal libraries, beside llvm-dis on the modules in them.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { readBitcode } from "../src/air/bitcode/read.ts";
import { readContainer } from "../src/air/container.ts";
import { sampleModules } from "../test/air/bitcode/samples.ts";
import { assembleLlvm, llvm } from "../test/air/lift/kernels.ts";
import { sample, samplePaths } from "../test/air/metal/support.ts";
import { required, withTemporaryFolder } from "../test/support/oracles.ts";
import { median, printTable, wallMilliseconds } from "./measure.ts";

const WARM_UP_ROUNDS = 30;
/** Each module is named this often in one process, so that noise in the start-up that is taken off counts little. */
const REPEATS = 10;

export function printAirReading(rounds: number): void {
  const libraries = samplePaths().map(sample);
  const modules = sampleModules();
  const time = (work: () => unknown): number => median(Array.from({ length: rounds }, () => wallMilliseconds(work)));
  const readAll = (): void => {
    for (const library of libraries) for (const member of readContainer(library)) readBitcode(member.bitcode());
  };
  const first = wallMilliseconds(readAll);
  for (let round = 0; round < WARM_UP_ROUNDS; round++) readAll();
  const warm = time(readAll);

  withTemporaryFolder((folder) => {
    const saved = (name: string, bytes: Uint8Array): string => {
      writeFileSync(join(folder, name), bytes);
      return name;
    };
    const paths = modules.map(({ bitcode }, i) => saved(`${i}.bc`, bitcode));
    const empty = saved("empty.bc", assembleLlvm(""));
    const disassemble = (...args: string[]): unknown =>
      execFileSync(required(llvm.dis, "llvm-dis-22"), args, { cwd: folder, stdio: "ignore" });
    const startUp = time(() => disassemble(empty));
    const repeated = Array.from({ length: REPEATS }, () => paths).flat();
    const inOneProcess = (...flags: string[]): number =>
      (time(() => disassemble(...flags, ...repeated)) - startUp) / REPEATS;
    const theirs: [string, number][] = [
      ["a process for each module", time(() => paths.map((path) => disassemble(path)))],
      ["one process, less its start-up", inOneProcess()],
      ["the same, printing nothing", inOneProcess("--disable-output")],
    ];
    console.log(`Reading ${libraries.length} files with ${modules.length} modules, hashes checked:`);
    console.log(`${first.toFixed(1)} ms the first time, ${warm.toFixed(1)} ms warm\n`);
    printTable(
      ["llvm-dis-22", "ms", "Times our first", "Times our warm"],
      theirs.map(([name, ms]) => [name, ms.toFixed(1), (ms / first).toFixed(1), (ms / warm).toFixed(1)]),
    );
  });
}
