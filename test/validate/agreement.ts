/** Our verdicts beside spirv-val's. */
import { type ValidateOptions, validate } from "../../src/api/validate.ts";
import { type MutationKind, mutate, seededRandom } from "../fuzz/mutate-spirv.ts";
import { corpusModules } from "../support/corpus.ts";
import { oracleVerdicts } from "./oracle.ts";

export interface Agreement {
  /** By spirv-val. */
  rejected: number;
  accepted: number;
  /** spirv-val's message for each module that only it rejects. */
  missed: string[];
  /** Our message for each module that only we reject. */
  falseAlarms: string[];
}

export function compareVerdicts(modules: readonly Uint8Array[], options: ValidateOptions): Agreement {
  const agreement: Agreement = { rejected: 0, accepted: 0, missed: [], falseAlarms: [] };
  oracleVerdicts(modules, options).forEach((verdict, i) => {
    const [first] = validate(modules[i], options);
    if (verdict === "crash") return;
    agreement[verdict === "" ? "accepted" : "rejected"]++;
    if (verdict === "" && first !== undefined) agreement.falseAlarms.push(first.message);
    if (verdict !== "" && first === undefined) agreement.missed.push(verdict);
  });
  return agreement;
}

let patients: ReturnType<typeof corpusModules> | undefined;

/** Of valid corpus modules under 16 KB; for control flow, of those with loops. */
export function corpusMutants(kind: MutationKind, count: number, seed: number): Uint8Array[] {
  patients ??= corpusModules().filter(({ valid, bytes }) => valid && bytes.length < 16_000);
  const modules = kind === "control flow" ? patients.filter(({ tags }) => tags.includes("loop")) : patients;
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => mutate(modules[random(modules.length)].bytes, kind, random));
}
