import { compileAlone, compileLinked } from "../../adreno/compile-pipeline.ts";
import { adrenoListing } from "../../adreno/listing.ts";
import type { AdrenoProgram } from "../../adreno/program.ts";
import { adrenoStatistics } from "../../adreno/statistics.ts";
import type { Machine } from "./machine.ts";

export const ADRENO: Machine<AdrenoProgram> = {
  compileAlone,
  compileLinked,
  listing: adrenoListing,
  statistics: adrenoStatistics,
};
