// How often validate agrees with spirv-val, on the corpus and on each kind of mutant.

import { MUTATION_KINDS } from "../test/fuzz/mutate-spirv.ts";
import { corpusModules } from "../test/support/corpus.ts";
import { type Agreement, compareVerdicts, corpusMutants } from "../test/validate/agreement.ts";
import { printTable } from "./measure.ts";

const MUTANTS = 2000;
const OPTIONS = { scalarBlockLayout: true };

function row(name: string, { rejected, accepted, missed, falseAlarms }: Agreement): string[] {
  const caught = `${((100 * (rejected - missed.length)) / rejected).toFixed(1)}%`;
  return [name, String(rejected), caught, String(accepted), String(falseAlarms.length)];
}

export function printVerdicts(): void {
  const seed = Number(process.env.SHADERWRIGHT_SEED ?? 2000);
  const corpus = corpusModules().map(({ bytes }) => bytes);
  const mutants = MUTATION_KINDS.map((kind, i) =>
    row(kind, compareVerdicts(corpusMutants(kind, MUTANTS, seed + i), OPTIONS)),
  );
  printTable(
    ["Modules", "spirv-val rejects", "We reject too", "It accepts", "We do not"],
    [row("corpus", compareVerdicts(corpus, OPTIONS)), ...mutants],
  );
}
