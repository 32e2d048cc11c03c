/** Runs random programs on the interpreter and on other engines, and tells where they differ. */
import { run } from "../../src/api/run.ts";
import { validate } from "../../src/api/validate.ts";
import type { Job, RunResult } from "../../src/job/job.ts";
import { firstDifference } from "../../src/reduce/results.ts";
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
      verdicts.push({ seed, engine: INTERPRETER.name, form: "plain", job, problem: expected.message });
      continue;
    }
    for (const { engine, form } of trials) {
      const verdict: Verdict = { seed, engine: engine.name, form, job };
      verdicts.push(verdict);
      const module =
        form === "optimized" ? attempt(() => checked(optimized(program), "the optimized module")) : program.module;
      if (module instanceof Error) verdict.problem = module.message;
      else {
        verdict.job = program.jobWith(module);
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
  }
  return verdicts;
}

export function problemsIn(verdicts: readonly Verdict[]): string[] {
  return verdicts.flatMap(({ seed, engine, form, problem }) =>
    problem ? [`seed ${seed}, ${form} on ${engine}: ${problem}`] : [],
  );
}
