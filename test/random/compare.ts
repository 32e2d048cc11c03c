/** Runs random programs on the interpreter and on other engines, and tells where they differ. */
import { run } from "../../src/api/run.ts";
import { validate } from "../../src/api/validate.ts";
import type { Job, RunResult } from "../../src/job/job.ts";
import { firstDifference } from "../../src/reduce/results.ts";
import { withDetour } from "./detours.ts";
import { DRIVER_FAULTS, type DriverFault } from "./driver-faults.ts";
import { attempt, type Engine, FORMS, type Form, INTERPRETER, type Outcome, optimized, SIMULATORS } from "./engines.ts";
import { type RandomProgram, randomProgram } from "./generator/program.ts";

export const VALIDATION = { scalarBlockLayout: true };

export interface Trial {
  engine: Engine;
  form: Form;
}

/** Chooses how a program is run, besides plainly on the interpreter. */
export type Plan = (program: RandomProgram) => Trial[];

export interface Verdict {
  seed: number;
  engine: string;
  form: Form;
  /** What went wrong, if anything. */
  problem?: string;
  /** The known fault of a driver that accounts for the problem. */
  cause?: string;
  module: Uint8Array;
  job: Job;
}

const OUR_TRIALS: Trial[] = [INTERPRETER, ...SIMULATORS]
  .flatMap((engine) => FORMS.map((form) => ({ engine, form })))
  .slice(1);

/** Each seed takes the next of our engines and forms that can run it. */
export const inRotation: Plan = (program) => {
  const trials = OUR_TRIALS.filter(({ engine }) => engine.takes(program));
  return [trials[program.seed % trials.length]];
};

/** Every `period`th seed, in the next form. */
export function onEngine(engine: Engine, period = 1, forms: readonly Form[] = FORMS): Plan {
  return (program) =>
    program.seed % period === 0 && engine.takes(program)
      ? [{ engine, form: forms[(program.seed / period) % forms.length] }]
      : [];
}

function checked(module: Uint8Array, what: string): Uint8Array {
  const [fault] = validate(module, VALIDATION);
  if (fault) throw new Error(`${what} is invalid: ${fault.message}`);
  return module;
}

function problemWith(expected: RunResult, found: Outcome): string | undefined {
  if (found instanceof Error) return `${found.name}: ${found.message}`;
  return found.faults.length > 0 ? "a guard reported a fault" : firstDifference(expected, found);
}

/** By engine: the problem, if any, that it has with each fault's reproducer. */
const reproduced = new Map<Engine, Map<DriverFault, string | undefined>>();

async function symptomOf(fault: DriverFault, engine: Engine): Promise<string | undefined> {
  const symptoms = reproduced.get(engine) ?? new Map<DriverFault, string | undefined>();
  reproduced.set(engine, symptoms);
  if (!symptoms.has(fault)) {
    const job = fault.reproducer();
    const [outcome] = await engine.run([job], false);
    symptoms.set(fault, problemWith(run(job), outcome));
  }
  return symptoms.get(fault);
}

async function harmless(module: Uint8Array, engine: Engine): Promise<Uint8Array> {
  let safe = module;
  for (const fault of DRIVER_FAULTS) {
    const rewritten = fault.losesDevice && withDetour(safe, fault.detour);
    if (rewritten && (await symptomOf(fault, engine))) safe = rewritten;
  }
  return safe;
}

const isWrongValue = (problem: string): boolean => /^(buffer|image) /.test(problem);

/**
 * A fault accounts for a problem if the interpreter gets this very form of the program right, the driver gets the
 * fault's reproducer wrong in the same way (a wrong value, or no result), and both get the program right once it goes
 * round the fault. Where that turns no result into a wrong value, a second fault must account for the value.
 */
async function knownCause(engine: Engine, verdict: Verdict, expected: RunResult): Promise<string | undefined> {
  const { jobWith } = randomProgram(verdict.seed);
  const problemOn = async (on: Engine, module: Uint8Array): Promise<string | undefined> =>
    problemWith(expected, (await on.run([jobWith(module)], verdict.form === "guarded"))[0]);
  const causeOf = async (problem: string, module: Uint8Array): Promise<string | undefined> => {
    for (const fault of DRIVER_FAULTS) {
      const rewritten = withDetour(module, fault.detour);
      const symptom = rewritten && (await symptomOf(fault, engine));
      if (!rewritten || !symptom || isWrongValue(symptom) !== isWrongValue(problem)) continue;
      if (await problemOn(INTERPRETER, checked(rewritten, `the way round ${fault.name}`))) continue;
      const rest = await problemOn(engine, rewritten);
      if (rest === undefined) return fault.name;
      const second = !isWrongValue(problem) && isWrongValue(rest) && (await causeOf(rest, rewritten));
      if (second) return `${fault.name}, then ${second}`;
    }
    return undefined;
  };
  const isOurs = (await problemOn(INTERPRETER, verdict.module)) !== undefined;
  return isOurs || !verdict.problem ? undefined : causeOf(verdict.problem, verdict.module);
}

export async function compareSeeds(seeds: readonly number[], ...plans: Plan[]): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  const queues = new Map<Engine, [Verdict, RunResult][]>();
  for (const seed of seeds) {
    const program = randomProgram(seed);
    const trials = plans.flatMap((plan) => plan(program));
    if (trials.length === 0) continue;
    const job = program.jobWith(program.module);
    const expected = attempt(() => run(job));
    if (expected instanceof Error) {
      verdicts.push({
        seed,
        engine: INTERPRETER.name,
        form: "plain",
        module: program.module,
        job,
        problem: expected.message,
      });
      continue;
    }
    for (const { engine, form } of trials) {
      const verdict: Verdict = { seed, engine: engine.name, form, module: program.module, job };
      verdicts.push(verdict);
      const module =
        form === "optimized" ? attempt(() => checked(optimized(program), "the optimized module")) : program.module;
      if (module instanceof Error) verdict.problem = module.message;
      else {
        verdict.module = engine.isDriver ? await harmless(module, engine) : module;
        verdict.job = program.jobWith(verdict.module);
        if (!queues.has(engine)) queues.set(engine, []);
        queues.get(engine)?.push([verdict, expected]);
      }
    }
  }
  for (const [engine, queue] of queues) {
    for (const guard of [false, true]) {
      const batch = queue.filter(([{ form }]) => (form === "guarded") === guard);
      if (batch.length === 0) continue;
      const outcomes = await engine.run(
        batch.map(([{ job }]) => job),
        guard,
      );
      for (const [index, [verdict, expected]] of batch.entries())
        verdict.problem = problemWith(expected, outcomes[index]);
    }
    if (engine.isDriver)
      for (const [verdict, expected] of queue)
        if (verdict.problem) verdict.cause = await knownCause(engine, verdict, expected);
  }
  return verdicts;
}

export function problemsIn(verdicts: readonly Verdict[]): string[] {
  return verdicts.flatMap(({ seed, engine, form, problem, cause }) =>
    problem
      ? [`seed ${seed}, ${form} on ${engine}: ${problem}${cause ? ` (the driver's known fault ${cause})` : ""}`]
      : [],
  );
}
