import { compileAlone, compileLinked } from "../../amd/compile-pipeline.ts";
import { listing } from "../../amd/isa/listing.ts";
import { type AmdProgram, chipOf } from "../../amd/program.ts";
import { amdStatistics } from "../../amd/statistics.ts";
import type { Machine } from "./machine.ts";

export const AMD: Machine<AmdProgram> = {
  compileAlone,
  compileLinked,
  listing: (program, annotate) => listing(chipOf(program), program.code, program.stats.codeBytes, annotate),
  statistics: amdStatistics,
};
