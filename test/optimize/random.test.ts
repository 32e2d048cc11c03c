// RANDOM_SHADERS=2000 runs more seeds, from RANDOM_FIRST_SEED on.
import { describe, expect, test } from "vitest";
import { optimize } from "../../src/api/optimize.ts";
import { run } from "../../src/api/run.ts";
import { assemble } from "../../src/api/text.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { jobOf } from "../support/random-compare.ts";
import { INVOCATIONS, RandomGraph } from "../support/random-graph.ts";
import { randomShader } from "../support/random-shader.ts";
import { render } from "../support/random-tree.ts";
import { resultsOf } from "./harness.ts";
import { hasSpirvTools, rejections } from "./spirv-tools.ts";

const first = Number(process.env.RANDOM_FIRST_SEED ?? 0);
const count = Number(process.env.RANDOM_SHADERS ?? 5);
const seeds = (length) => Array.from({ length }, (_, index) => first + index);

/** In these, a loop that never goes round is continued by a conditional branch. */
const REGRESSIONS = [3235, 3865];

/** The seed's low bits put the graph in a callee, make more of its values constant, and ask for unrolling. */
function graph(seed) {
  let text = new RandomGraph(seed).text();
  const caller =
    "%main = OpFunction %void None %entry %l = OpLabel %r = OpFunctionCall %void %f OpReturn OpFunctionEnd";
  if (seed & 1) text = text.replace("%main = OpFunction", `${caller} %f = OpFunction`);
  if (seed & 2) text = text.replace("OpCompositeExtract %uint %counts 0", "OpCopyObject %uint %k1");
  if (seed & 4) text = text.replace(/(OpLoopMerge \S+ \S+) None/g, "$1 Unroll");
  return assemble(text);
}

describe.skipIf(!hasSpirvTools)("optimizing keeps valid, and keeps the results of", { timeout: 3_600_000 }, () => {
  test("random control-flow graphs, with variables and with phis", () => {
    const outputs = [...seeds(12 * count), ...REGRESSIONS].flatMap((seed) => {
      const module = graph(seed);
      const expected = resultsOf(module).slice(0, INVOCATIONS);
      return [module, optimize(module, { passes: ["ssa"] })].map((input) => {
        const bytes = optimize(input);
        expect(resultsOf(bytes).slice(0, INVOCATIONS), `seed ${seed}`).toEqual(expected);
        return { name: `seed ${seed}`, bytes };
      });
    });
    expect(rejections(outputs)).toEqual([]);
  });

  test.skipIf(!tools.glslang).each(["comp", "frag"] as const)("random %s shaders", (stage) => {
    const outputs = seeds(count).flatMap((seed) => {
      const shader = randomShader(seed, stage);
      const module = compileGlsl(render(shader.source), stage, seed % 4 === 0 ? ["-gV"] : []);
      const expected = run(jobOf(shader, stage, module));
      return (["speed", "size"] as const).map((goal) => {
        const bytes = optimize(module, { goal });
        expect(run(jobOf(shader, stage, bytes)), `seed ${seed}`).toEqual(expected);
        return { name: `seed ${seed}`, bytes };
      });
    });
    expect(rejections(outputs)).toEqual([]);
  });
});
