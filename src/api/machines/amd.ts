import { compileAlone, compileLinked } from "../../amd/compile-pipeline.ts";
import { listing } from "../../amd/isa/listing.ts";
import type { AmdProgram } from "../../amd/program.ts";
import type { Machine } from "./machine.ts";

export const AMD: Machine<AmdProgram> = {
  compileAlone,
  compileLinked,
  listing: (program) => listing(program.code, program.stats.codeBytes),
};
