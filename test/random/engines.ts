/** The engines that random programs run on, and the forms that they run in. */
import { MIN_REGISTERS } from "../../src/adreno/capabilities.ts";
import { CHIPS } from "../../src/amd/isa/chip.ts";
import { MIN_SGPRS, MIN_VGPRS } from "../../src/amd/options.ts";
import { type OptimizeOptions, optimize } from "../../src/api/optimize.ts";
import { type Backend, run, runOn } from "../../src/api/run.ts";
import { adrenoSimulator, simulator } from "../../src/api/simulators.ts";
import type { Job, RunResult } from "../../src/job/job.ts";
import type { RandomProgram } from "./generator/program.ts";
import { FULL_SUBGROUP } from "./generator/subgroups.ts";

export type Outcome = RunResult | Error;

export interface Engine {
  name: string;
  /** Only a driver may be excused by a known fault. */
  isDriver?: boolean;
  /** Whether it has what the program needs, and must give the interpreter's result. */
  takes(program: RandomProgram): boolean;
  run(jobs: Job[], guard: boolean): Outcome[] | Promise<Outcome[]>;
}

export const FORMS = ["plain", "optimized", "guarded"] as const;
export type Form = (typeof FORMS)[number];

/** The generator writes variables, so it takes a first pass to give the optimizer phis as input. */
const OPTIMIZATIONS: OptimizeOptions[][] = [[{}], [{ goal: "size" }], [{ passes: ["ssa"] }], [{ passes: ["ssa"] }, {}]];

export function optimized({ module, seed }: RandomProgram): Uint8Array {
  const steps = OPTIMIZATIONS[(Math.imul(seed, 0x85ebca6b) >>> 16) % OPTIMIZATIONS.length];
  return steps.reduce((bytes, options) => optimize(bytes, { ...options, skipValidation: true }), module);
}

export function attempt<Result>(action: () => Result): Result | Error {
  try {
    return action();
  } catch (error) {
    return error as Error;
  }
}

function simulating(name: string, backend: Backend, takes: Engine["takes"]): Engine {
  return { name, takes, run: (jobs, guard) => jobs.map((job) => attempt(() => runOn(backend, job, undefined, guard))) };
}

const fitsIn =
  (waveSize: number): Engine["takes"] =>
  (program) =>
    program.lanes <= waveSize;
const fitsAdreno: Engine["takes"] = ({ capabilities }) => !capabilities.has("Float64");

export const INTERPRETER: Engine = {
  name: "cpu",
  takes: fitsIn(FULL_SUBGROUP),
  run: (jobs, guard) => jobs.map((job) => attempt(() => run(job, { guard }))),
};

/** A name that ends in `-few` has the lowest limits on registers. */
export const SIMULATORS: readonly Engine[] = [
  ...CHIPS.flatMap(({ name: target, waveSize }) => {
    const name = waveSize === 32 ? `${target}-wave32` : target;
    return [
      simulating(name, simulator({ target, waveSize }), fitsIn(waveSize)),
      simulating(
        `${name}-few`,
        simulator({ target, waveSize, maxVgprs: MIN_VGPRS, maxSgprs: MIN_SGPRS }),
        fitsIn(waveSize),
      ),
    ];
  }),
  simulating("a740", adrenoSimulator(), fitsAdreno),
  simulating("a740-few", adrenoSimulator({ maxRegisters: MIN_REGISTERS }), fitsAdreno),
];

/** A driver promises no reconvergence unless it is asked. */
export function fitsDriver(subgroupSize: number): Engine["takes"] {
  return ({ lanes, needsReconvergence }) => lanes <= subgroupSize && !needsReconvergence;
}
