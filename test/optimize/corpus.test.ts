import { describe, expect, test } from "vitest";
import { sum } from "../../bench/measure.ts";
import { compile } from "../../src/api/compile.ts";
import { guard } from "../../src/api/guard.ts";
import { optimize } from "../../src/api/optimize.ts";
import { run } from "../../src/api/run.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { PASSES } from "../../src/optimize/options.ts";
import { difference } from "../support/compare-results.ts";
import { corpusModules, hasCases, hasCorpus, takesAll, trapCases } from "../support/corpus.ts";
import { hasLavapipe, runOnLavapipe } from "../support/lavapipe.ts";
import { interpret, STAGES } from "../support/seeded-runs.ts";
import { hasSpirvTools, peerSizes, rejections } from "./spirv-tools.ts";

const modules = corpusModules();
const valid = modules.filter((module) => module.valid);
const sample = (step) => valid.filter((_, i) => takesAll || i % step === 0);
const optimized = (chosen, options) => chosen.map(({ name, bytes }) => ({ name, bytes: optimize(bytes, options) }));

/** What `work` gives, or nothing if it refuses. */
function attempt(work) {
  try {
    return [work()];
  } catch (error) {
    if (error instanceof ShaderError) return [];
    throw error;
  }
}

describe.skipIf(!hasCorpus || !hasSpirvTools)("the optimized corpus", () => {
  test("passes spirv-val", () => {
    expect(rejections(optimized(valid))).toEqual([]);
  });

  test("is no larger than after spirv-opt -O", () => {
    const chosen = sample(4).map(({ bytes }) => bytes);
    expect(sum(chosen.map((bytes) => optimize(bytes).length))).toBeLessThanOrEqual(sum(peerSizes(chosen)));
  });

  test.each([
    { goal: "size" },
    { passes: [], stripDebug: true, stripNonSemantic: true, freezeSpecConstants: true, compactIds: true },
    ...PASSES.map((pass) => ({ passes: [pass] })),
  ])("passes spirv-val with %j", (options) => {
    expect(rejections(optimized(sample(11), options))).toEqual([]);
  });

  test("passes spirv-val when guarded first", () => {
    const guarded = sample(7).flatMap(({ name, bytes }) => attempt(() => ({ name, bytes: guard(bytes).code })));
    expect(rejections(optimized(guarded))).toEqual([]);
  });
});

describe.skipIf(!hasCorpus)("the corpus", () => {
  test("gives the same results on the interpreter once optimized", { timeout: 600_000 }, () => {
    const runnable = sample(9).filter(({ stages }) => stages.length === 1 && STAGES[stages[0]]);
    const runs = runnable.flatMap((module) => interpret(module, STAGES[module.stages[0]]));
    const differences = runs.flatMap(({ name, job, result }) => {
      const draws = job.draws?.map((draw) => ({
        ...draw,
        vertex: optimize(draw.vertex),
        fragment: draw.fragment && optimize(draw.fragment),
      }));
      const found = difference(result, run(draws ? { ...job, draws } : { ...job, shader: optimize(job.shader) }), {
        float: 0,
        texels: 0,
      });
      return found ? [`${name}: ${found}`] : [];
    });
    expect(differences).toEqual([]);
    expect(runs.length).toBeGreaterThan(100);
  });

  test.each(["gfx600", "msl"])("still compiles for %s once optimized", (target) => {
    const compiles = (bytes) => attempt(() => compile(bytes, { target })).length > 0;
    const lost = sample(7).filter(({ bytes }) => compiles(bytes) && !compiles(optimize(bytes)));
    expect(lost.map(({ name }) => name)).toEqual([]);
  });

  test("gives a module or a ShaderError for each invalid one, even without validation", () => {
    const invalid = modules.filter((module) => !module.valid);
    const outputs = invalid.flatMap(({ bytes }) => attempt(() => optimize(bytes, { skipValidation: true })));
    expect(outputs.length).toBeGreaterThan(invalid.length / 2);
  });
});

describe.skipIf(!hasCases)("the optimized trap cases", () => {
  const cases = trapCases();
  const expected = Object.fromEntries(cases.map(({ name, expect: words }) => [name, words]));
  const byName = (results) => Object.fromEntries(results.map((result, i) => [cases[i].name, result.buffers?.io.u32]));
  const jobs = () =>
    cases.map(({ bytes, groups, input }) => ({
      shader: optimize(bytes),
      groups,
      buffers: { io: { set: 0, binding: 0, u32: input } },
    }));

  test("are right on the interpreter", () => expect(byName(jobs().map((job) => run(job)))).toEqual(expected));
  test.skipIf(!hasLavapipe)("are right on lavapipe", () => expect(byName(runOnLavapipe(jobs()))).toEqual(expected));
});
