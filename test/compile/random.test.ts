// RANDOM_SHADERS=2000 runs more seeds, from RANDOM_FIRST_SEED on. A failure prints the shrunk shader.
// Work a difference from lavapipe alone out by hand: it has faults too, such as with NonUniform fetches.
import { describe, expect, test } from "vitest";
import { tools } from "../support/oracles.ts";
import { findDifference, optimize, shrunkSource } from "../support/random-compare.ts";
import { INVOCATIONS, RandomGraph } from "../support/random-graph.ts";
import { runOnBoth } from "./engines.ts";
import { assembleSpirv, range } from "./lane-table.ts";

const first = Number(process.env.RANDOM_FIRST_SEED ?? 0);
const seeds = Array.from({ length: Number(process.env.RANDOM_SHADERS ?? 8) }, (_, index) => first + index);
/** Seeds that once failed. In 5423, a second round of spilling prolonged the reloads of the first. */
const REGRESSIONS = [5423];

describe.skipIf(!tools.glslang || !tools.spirvOpt).each(["comp", "frag"] as const)("random %s shaders", (stage) => {
  test.each([...seeds, ...REGRESSIONS])("seed %i gives one result on every engine", { timeout: 600_000 }, (seed) => {
    const difference = findDifference(seed, stage);
    expect(difference && { ...difference, source: shrunkSource(seed, stage, difference) }).toBeUndefined();
  });
});

describe.skipIf(!tools.spirvAs || !tools.spirvVal || !tools.spirvOpt)("random control-flow graphs", () => {
  test.each(seeds.flatMap((seed) => range(4).map((n) => 4 * seed + n)))("seed %i is walked rightly", (seed) => {
    const graph = new RandomGraph(seed);
    const withVariables = assembleSpirv(graph.text());
    const answers = range(INVOCATIONS).map((id) => graph.answer(id));
    for (const shader of [withVariables, optimize(withVariables, "--ssa-rewrite")]) {
      const runs = runOnBoth({ shader, buffers: { out: { set: 0, binding: 0, size: 4 * INVOCATIONS } } });
      for (const [engine, { buffers }] of runs) expect(buffers.out.u32, engine).toEqual(answers);
    }
  });
});
