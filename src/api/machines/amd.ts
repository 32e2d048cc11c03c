import { compileAlone, compileLinked } from "../../amd/compile-pipeline.ts";
import type { Chip } from "../../amd/isa/chip.ts";
import { listing } from "../../amd/isa/listing.ts";
import { type AmdProgram, chipOf } from "../../amd/program.ts";
import { amdStatistics } from "../../amd/statistics.ts";
import type { Machine, MachineOptions } from "./machine.ts";

export function amdMachine(target: string): Machine<AmdProgram> {
  const chipFor = ({ waveSize }: MachineOptions): Chip => chipOf({ target, waveSize });
  return {
    compileAlone: (source, options) => compileAlone(source, options, chipFor(options)),
    compileLinked: (vertex, fragment, options) => compileLinked(vertex, fragment, options, chipFor(options)),
    listing: (program, annotate) => listing(chipOf(program), program.code, program.stats.codeBytes, annotate),
    statistics: amdStatistics,
  };
}
