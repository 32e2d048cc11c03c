// docs/testing.md blames these on drivers. That is fair only while the reproducers are valid and have one result.
import { describe, expect, test } from "vitest";
import { hazardsOf } from "../../src/cli/failures/hazards.ts";
import { optimize, run, validate } from "../../src/index.ts";
import { runOnBoth } from "../compile/engines.ts";
import { hasOracle, oracleVerdicts } from "../validate/oracle.ts";
import { compareSeeds, onEngine, problemsIn } from "./compare.ts";
import { withDetour } from "./detours.ts";
import { DRIVER_FAULTS, FIRST_RESULT } from "./driver-faults.ts";
import { INTERPRETER } from "./engines.ts";
import { LAVAPIPE } from "./judges.ts";

describe.each(DRIVER_FAULTS)("$name", ({ reproducer, right, detour }) => {
  const job = reproducer();
  const shader = job.shader as Uint8Array;
  const expected = Array.from({ length: 64 }, (_, x) => right(x));

  test("has a reproducer that is valid and well defined", () => {
    expect(validate(shader)).toEqual([]);
    if (hasOracle) expect(oracleVerdicts([shader], {})).toEqual([""]);
    expect([...hazardsOf(shader, (module) => ({ job: { ...job, shader: module } }))]).toEqual([]);
  });

  test("is none of ours, in any form", () => {
    const runs = [
      ...runOnBoth(job),
      ["optimized", run({ ...job, shader: optimize(shader) })],
      ["guarded", run(job, { guard: true })],
      ["by the detour", run({ ...job, shader: withDetour(shader, detour) })],
    ] as const;
    for (const [engine, { buffers }] of runs) expect(buffers.io.u32.slice(FIRST_RESULT), engine).toEqual(expected);
  });
});

describe("a known fault", () => {
  const usesSign = (job) => withDetour(job.shader ?? job.draws[0].fragment, DRIVER_FAULTS[0].detour) !== undefined;
  /** A driver that spoils the result of each job that it is wrong about. */
  const driver = (isWrongAbout, isDriver = true) => ({
    ...INTERPRETER,
    isDriver,
    run: (jobs) =>
      jobs.map((job) => {
        const result = run(job);
        for (const { u32 } of Object.values(result.buffers)) u32[0] += Number(isWrongAbout(job));
        return result;
      }),
  });
  const causeOn = async (engine) => {
    const [{ problem, cause }] = await compareSeeds([36685], onEngine(engine, 1, ["plain"]));
    expect(problem).toBeDefined();
    return cause;
  };
  const isReproducer = (job) => "io" in job.buffers;

  test("accounts for a problem that goes when the program goes round it", async () => {
    expect(await causeOn(driver(usesSign))).toBe("sign-range");
  });

  test("accounts for none that stays, none on a driver without the fault, and none of our own engines", async () => {
    expect(await causeOn(driver(() => true))).toBeUndefined();
    expect(await causeOn(driver((job) => usesSign(job) && !isReproducer(job)))).toBeUndefined();
    expect(await causeOn(driver(usesSign, false))).toBeUndefined();
  });

  test("may hide another, where it keeps the program from compiling", async () => {
    const uses = (name, { shader }) =>
      withDetour(shader, DRIVER_FAULTS.find((fault) => fault.name === name).detour) !== undefined;
    const wrong = driver((job) => uses("uniform-field", job));
    const run = (jobs) =>
      jobs.map((job) => (uses("sign-beside-wide", job) ? new Error("refused") : wrong.run([job])[0]));
    const [{ cause }] = await compareSeeds([111727], onEngine({ ...wrong, run }, 1, ["plain"]));
    expect(cause).toBe("sign-beside-wide, then uniform-field");
  });

  test.skipIf(!LAVAPIPE.isInstalled)("accounts for whatever lavapipe gets wrong in a program", async () => {
    const verdicts = await compareSeeds([61709], onEngine(LAVAPIPE, LAVAPIPE.period));
    expect(problemsIn(verdicts.filter(({ cause }) => !cause))).toEqual([]);
    expect(verdicts).toHaveLength(1);
  });
});
