// The everyday tools, warm, beside SPIRV-Tools in process.
import { execFileSync } from "node:child_process";
import { type CorpusModule, corpusModules } from "../../test/support/corpus.ts";
import { buildDriver } from "../../test/support/oracles.ts";
import { SPIRV_TOOLS_FLAGS } from "../guards/guarding.ts";
import { cpuMilliseconds, printTable, sum } from "../measure.ts";
import type { Library } from "../product.ts";

/** Short rounds are repeated until the compiler has had this long. */
const WARM_UP_MS = 1500;

/** Each prepares a module, untimed, and gives the work to time. */
function jobsOf(library: Library): Record<string, (bytes: Uint8Array) => () => unknown> {
  return {
    validate: (bytes) => () => library.validate(bytes, { scalarBlockLayout: true }),
    optimize: (bytes) => () => library.optimize(bytes, { skipValidation: true }),
    // Reading a character makes V8 join the pieces of a string, as any use of it would.
    disassemble: (bytes) => () => library.disassemble(bytes).charCodeAt(100),
    "disassemble, raw ids": (bytes) => () => library.disassemble(bytes, { rawIds: true }).charCodeAt(100),
    assemble(bytes) {
      const text = library.disassemble(bytes);
      return () => library.assemble(text);
    },
  };
}

/** The time of a whole round, so that it includes the collections. */
function leastRound(work: (() => unknown)[], rounds: number): number {
  const round = (): number =>
    cpuMilliseconds(() => {
      for (const each of work) each();
    });
  for (let spent = 0; spent < WARM_UP_MS; ) spent += round();
  return Math.min(...Array.from({ length: rounds }, round));
}

export function printToolTimes(library: Library, rounds: number, chosen: RegExp): void {
  const program = buildDriver("bench/tools/spirv-tools.cpp", SPIRV_TOOLS_FLAGS);
  const modules = corpusModules().filter(({ valid, textVersion }) => valid && textVersion === undefined);
  const isLarge = ({ tags }: CorpusModule): boolean => tags.includes("large");
  const groups = { small: modules.filter((module) => !isLarge(module)), large: modules.filter(isLarge) };
  const jobs = Object.entries(jobsOf(library)).filter(([job]) => chosen.test(job));
  const rows = jobs.flatMap(([job, prepare]) =>
    Object.entries(groups).map(([size, group]) => {
      const options = [String(rounds), job, ...group.map(({ path }) => path)];
      const times = execFileSync(program, options, { encoding: "utf8" }).trim().split("\n").map(Number);
      const work = group.filter((_, index) => times[index] >= 0).map(({ bytes }) => prepare(bytes));
      const [ours, theirs] = [leastRound(work, rounds), sum(times.filter((time) => time >= 0))];
      return [job, `${work.length} ${size}`, ours.toFixed(1), theirs.toFixed(1), `${(theirs / ours).toFixed(2)}x`];
    }),
  );
  printTable([`Warm, CPU ms, least of ${rounds} rounds`, "modules", "ours", "SPIRV-Tools", "speed-up"], rows);
}
