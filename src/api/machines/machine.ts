/** The back ends that give machine code have one shape. Each has a file here, so that a bundle can hold one alone. */

import type { AdrenoOptions } from "../../adreno/compile-pipeline.ts";
import type { AdrenoProgram } from "../../adreno/program.ts";
import type { AdrenoStatistics } from "../../adreno/statistics.ts";
import type { AmdOptions } from "../../amd/options.ts";
import type { AmdProgram } from "../../amd/program.ts";
import type { AmdStatistics } from "../../amd/statistics.ts";
import type { Source } from "../../lower/source.ts";
import type { Annotate } from "../../machine/annotate.ts";

export interface MachineOptions extends AmdOptions, AdrenoOptions {}
export type MachineCode = AmdProgram | AdrenoProgram;

/** A stage's `stats`, with the instructions of each class and the estimated cycles. */
export type Statistics<Program extends MachineCode = MachineCode> = Program extends AmdProgram
  ? AmdStatistics
  : AdrenoStatistics;

export interface Machine<Program extends MachineCode = MachineCode> {
  compileAlone(source: Source, options: MachineOptions): Program;
  compileLinked(vertex: Source, fragment: Source, options: MachineOptions): Program[];
  listing(program: Program, annotate?: Annotate): string;
  statistics(program: Program): Statistics<Program>;
}
