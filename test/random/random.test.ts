// A short run of what `npm run random` does at length.
import { describe, expect, test } from "vitest";
import { guard, run, validate } from "../../src/index.ts";
import { firstDifference } from "../../src/reduce/results.ts";
import { hasOracle, oracleVerdicts } from "../validate/oracle.ts";
import { compareSeeds, inRotation, onEngine, problemsIn, VALIDATION } from "./compare.ts";
import { optimized, SIMULATORS } from "./engines.ts";
import { randomProgram } from "./generator/program.ts";
import { LAVAPIPE, METAL } from "./judges.ts";

const seeds = (length) => Array.from({ length }, (_, seed) => seed);

test("a seed always gives the same program", () => {
  expect(randomProgram(7).module).toEqual(randomProgram(7).module);
  expect(randomProgram(7).module).not.toEqual(randomProgram(8).module);
});

test.skipIf(!hasOracle)("spirv-val takes the programs, and what the optimizer makes of them", () => {
  const modules = seeds(150)
    .map(randomProgram)
    .flatMap((program) => [program.module, optimized(program)]);
  expect(oracleVerdicts(modules, VALIDATION)).toEqual(modules.map(() => ""));
});

test("every simulator agrees with the interpreter, plain, optimized and guarded", async () => {
  const verdicts = await compareSeeds(seeds(200), inRotation);
  expect(problemsIn(verdicts)).toEqual([]);
  expect(new Set(verdicts.map(({ engine }) => engine)).size).toBe(SIMULATORS.length + 1);
});

// Optimized programs keep their values in phis, of which the generator writes few.
test("an optimized program is valid once guarded, and gives the same results", () => {
  for (const program of seeds(100).map(randomProgram)) {
    const module = optimized(program);
    expect(validate(guard(module).code, VALIDATION)).toEqual([]);
    const found = run(program.jobWith(module), { guard: true });
    expect([found.faults, firstDifference(run(program.jobWith(program.module)), found)]).toEqual([[], undefined]);
  }
});

describe.each([LAVAPIPE, METAL])("$name", (judge) => {
  test.skipIf(!judge.isInstalled)("agrees with the interpreter, plain, optimized and guarded", async () => {
    const verdicts = await compareSeeds(seeds(24), onEngine(judge));
    expect(problemsIn(verdicts)).toEqual([]);
    expect(verdicts.length).toBeGreaterThan(12);
  });
});
