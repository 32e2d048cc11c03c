// Seeded draws and dispatches, run as Metal source beside the interpreter. SHADERWRIGHT_CORPUS=all takes every shader.
import { describe, expect, test } from "vitest";
import { run } from "../../src/api/run.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { assembleSpirv, range } from "../compile/lane-table.ts";
import { difference } from "../support/compare-results.ts";
import { hasCorpus } from "../support/corpus.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { jobOf, optimize } from "../support/random-compare.ts";
import { INVOCATIONS, RandomGraph } from "../support/random-graph.ts";
import { randomShader, VERTEX_SHADER } from "../support/random-shader.ts";
import { render } from "../support/random-tree.ts";
import { interpret, isListed, STAGES, UNDEFINED_ON_EITHER, UNDEFINED_ON_LAVAPIPE } from "../support/seeded-runs.ts";
import { INTEGER_BOUND } from "../support/seeded-values.ts";
import { hasClang } from "./clang.ts";
import { metalModules, takesAll } from "./corpus.ts";
import { NotModelled } from "./engines.ts";
import { runAsMetal } from "./run.ts";

/** Shaders whose results Vulkan does not fix, and on which clang and the interpreter choose differently. */
const UNDEFINED_AS_CPP = {
  "ObjStorageBlock_TestStoreVectorArray.spvasm": "indexes past its buffer",
  "spv/boids.spvasm": "indexes past its buffer",
  "shade_primary_atlas.comp.spv": "indexes past its buffer",
  "shade_primary_bindless.comp.spv": "indexes past its buffer",
  "gen/draw_root.spv": "indexes past its buffer",
  "gen/pathtag_root.spv": "indexes past its buffer",
  "gen/transform_root.spv": "indexes past its buffer",
  "descriptor_heap/hlsl/cube.frag.spv": "indexes past an array of descriptors",
  "image-extract-reuse.asm.frag": "asks for the size of a level that does not exist",
  "phi-undef-loop.asm.comp": "counts from an undefined value",
  "debug_utils/glsl/gbuffer.frag.spv": "outputs a variable that it has not written",
  "debug_utils/hlsl/gbuffer.frag.spv": "outputs a variable that it has not written",
  "debug_utils/slang/gbuffer.frag.spv": "outputs a variable that it has not written",
  "complex-opaque-handle-reuse-in-loop.asm.frag": "converts a negative float to an unsigned integer",
};

describe.skipIf(!hasClang || !tools.spirvAs)("Metal source beside the interpreter", { timeout: 1_200_000 }, () => {
  test.skipIf(!hasCorpus)("corpus shaders with seeded inputs agree", async () => {
    const skipped = { ...UNDEFINED_ON_EITHER, ...UNDEFINED_ON_LAVAPIPE, ...UNDEFINED_AS_CPP };
    const runs = metalModules()
      .filter(({ name }, index) => (takesAll || index % 13 === 0) && !isListed(skipped, name))
      .flatMap((module) => module.stages.flatMap((stage) => interpret(module, STAGES[stage])));
    const results = await runAsMetal(
      runs.map(({ job }) => job),
      { msl: { runtimeArrayLength: INTEGER_BOUND } },
    );
    const compared = runs.flatMap(({ name, job, result }, index) => {
      const ours = results[index];
      if (ours instanceof NotModelled || ours instanceof ShaderError) return [];
      return [{ name, isDraw: !!job.draws, found: ours instanceof Error ? ours.message : difference(result, ours) }];
    });
    console.info(
      `compared ${compared.length} of ${runs.length}, ${compared.filter(({ isDraw }) => isDraw).length} of them draws`,
    );
    expect(compared.filter(({ found }) => found).map(({ name, found }) => `${name}: ${found}`)).toEqual([]);
    expect(compared.length).toBeGreaterThan(0.8 * runs.length);
  });

  test.skipIf(!tools.spirvVal || !tools.spirvOpt)("random control-flow graphs are walked rightly", async () => {
    const graphs = range(takesAll ? 200 : 16).map((seed) => new RandomGraph(seed));
    const jobs = graphs.flatMap((graph) => {
      const withVariables = assembleSpirv(graph.text());
      const buffers = { out: { set: 0, binding: 0, size: 4 * INVOCATIONS } };
      return [withVariables, optimize(withVariables, "--ssa-rewrite")].map((shader) => ({ shader, buffers }));
    });
    for (const [index, result] of (await runAsMetal(jobs)).entries()) {
      const answers = range(INVOCATIONS).map((id) => graphs[index >> 1].answer(id));
      expect(result instanceof Error ? result.message : result.buffers.out.u32, `seed ${index >> 1}`).toEqual(answers);
    }
  });

  test.skipIf(!tools.glslang || !tools.spirvOpt)("random shaders agree bit for bit", async () => {
    // The model does not drop the stores of helper lanes, so the triangle covers the whole target.
    const vertex = compileGlsl(VERTEX_SHADER.replace(/\d\.25/g, "13"), "vert");
    const covering = (job) => ({ ...job, draws: job.draws?.map((call) => ({ ...call, vertex })) });
    const runs = range(takesAll ? 100 : 4).flatMap((seed) =>
      (["comp", "frag"] as const).flatMap((stage) => {
        const shader = randomShader(seed, stage);
        const source = render(shader.source)
          .replace(/\bdouble\b/g, "float")
          .replace(/(\d)lf\b/g, "$1");
        if (/subgroup[A-Z]|Double/.test(source)) return [];
        const module = compileGlsl(source, stage);
        return [module, optimize(module)].map((form) => ({
          name: `${stage} ${seed}`,
          job: covering(jobOf(shader, stage, form)),
        }));
      }),
    );
    const found = (await runAsMetal(runs.map(({ job }) => job))).flatMap((ours, index) => {
      const { name, job } = runs[index];
      const problem = ours instanceof Error ? ours.message : difference(run(job), ours, { float: 0, texels: 0 });
      return problem ? [`${name}: ${problem}`] : [];
    });
    console.info(`compared ${runs.length} random shaders`);
    expect(found).toEqual([]);
    expect(runs.length).toBeGreaterThan(4);
  });
});
