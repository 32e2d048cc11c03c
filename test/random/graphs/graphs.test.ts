// SHADERWRIGHT_GRAPHS=A-B takes other seeds.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { guard, optimize, run } from "../../../src/index.ts";
import { hasOracle, oracleVerdicts } from "../../validate/oracle.ts";
import { attempt, INTERPRETER, SIMULATORS } from "../engines.ts";
import { METAL } from "../judges.ts";
import { LANES, randomWalk } from "./walk.ts";

const BATCH = 60;
const [first, last] = (process.env.SHADERWRIGHT_GRAPHS ?? `0-${BATCH - 1}`).split("-").map(Number);
const batches = Array.from({ length: Math.ceil((last + 1 - first) / BATCH) }, (_, i) => first + i * BATCH);
const OPTIMIZATIONS = [{}, { goal: "size" }, { passes: ["ssa"] }];
const HALF = LANES / 2;

const wordsOf = (outcome) =>
  outcome instanceof Error ? outcome.message : [outcome.buffers.io.u32.slice(3), outcome.buffers.sums.u32];
const expectedOf = ({ traces }) => [traces.map(({ result }) => result), traces.map(({ sum }) => sum)];
const isEndless = (outcome) => outcome.code === "guard/endless-loop";

describe.each(batches)("random control flow, from seed %i", { timeout: 300_000 }, (start) => {
  const forms = [];
  beforeAll(() => {
    for (let seed = start; seed < start + BATCH && seed <= last; seed++) {
      const walk = randomWalk(seed);
      forms.push({ walk, shader: walk.shader }, { walk, shader: optimize(walk.shader, OPTIMIZATIONS[seed % 3]) });
    }
  });
  afterAll(() => forms.splice(0));

  test.skipIf(!hasOracle)("is valid, and stays so when optimized or guarded", () => {
    const modules = forms.flatMap(({ walk: { seed }, shader }) =>
      [shader, ...[{}, { stop: true }].map((options) => attempt(() => guard(shader, options).code))]
        .filter((module) => !isEndless(module))
        .map((module) => ({ seed, module })),
    );
    const verdicts = oracleVerdicts(
      modules.map(({ module }) => module),
      {},
    );
    expect(verdicts.flatMap((verdict, i) => (verdict ? [[modules[i].seed, verdict]] : []))).toEqual([]);
  });

  test("takes the model's path on the interpreter, on an AMD chip and on Adreno", () => {
    const [amd, adreno] = [false, true].map((wanted) => SIMULATORS.filter(({ name }) => /a740/.test(name) === wanted));
    for (const { walk, shader } of forms) {
      for (const engine of [INTERPRETER, amd[walk.seed % amd.length], adreno[walk.seed % adreno.length]]) {
        const [outcome] = engine.run([walk.jobWith(shader)], false);
        expect(wordsOf(outcome), `${walk.seed} on ${engine.name}`).toEqual(expectedOf(walk));
      }
    }
  });

  test("reports every overrun when guarded, or stops at the first", () => {
    for (const [i, { walk, shader }] of forms.entries()) {
      const stop = walk.usesAddress && i % 4 < 2;
      const outcome = attempt(() => run(walk.jobWith(shader, HALF), { guard: { stop } }));
      if (isEndless(outcome)) continue;
      const [results, sums] = expectedOf(walk);
      const overruns = walk.traces.map(({ additions }, lane) => (lane < HALF ? 0 : additions));
      const kept = results.map((result, lane) => (stop && overruns[lane] > 0 ? 0 : result));
      expect(wordsOf(outcome), `${walk.seed}`).toEqual([kept, sums.slice(0, HALF)]);
      const reads = outcome.faults.filter(({ access }) => access === "read").reduce((sum, { count }) => sum + count, 0);
      const total = overruns.reduce((sum, count) => sum + count, 0);
      // The optimizer spares some reads.
      if (stop || shader !== walk.shader) expect(reads > 0, `${walk.seed}`).toBe(total > 0);
      else expect(reads, `${walk.seed}`).toBe(total);
    }
  });

  test.skipIf(!METAL.isInstalled)("takes the model's path as Metal source", async () => {
    const chosen = forms.filter(({ walk }) => !walk.hasBareChoice);
    const outcomes = await METAL.run(
      chosen.map(({ walk, shader }) => walk.jobWith(shader)),
      false,
    );
    for (const [i, { walk }] of chosen.entries())
      expect(wordsOf(outcomes[i]), `${walk.seed}`).toEqual(expectedOf(walk));
  });
});
