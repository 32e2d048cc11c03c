// Turnip's code runs on real chips, so right answers from it, and no stop, check the simulator from outside.
import { describe, expect, test } from "vitest";
import { ADRENO_KERNELS } from "../adreno/kernels.ts";
import { difference } from "../support/compare-results.ts";
import { corpusModules, hasCases, hasCorpus, trapCases } from "../support/corpus.ts";
import { compileDraw, DRAWS, expectPicture, withShaders } from "../support/known-draws.ts";
import { compileKernel, expectKernel } from "../support/known-kernels.ts";
import { tools } from "../support/oracles.ts";
import { interpret, isListed, STAGES, UNDEFINED_ON_EITHER, UNDEFINED_ON_LAVAPIPE } from "../support/seeded-runs.ts";
import { NotForTurnip, runTurnipCode } from "./programs.ts";

test.skipIf(!hasCases).each(trapCases())("Turnip's code for $name", ({ bytes, groups, input, expect: expected }) => {
  const { buffers } = runTurnipCode({ shader: bytes, groups, buffers: { io: { set: 0, binding: 0, u32: input } } });
  expect(buffers.io.u32).toEqual(expected);
});

describe.skipIf(!tools.glslang)("Turnip's code for", () => {
  test.each(Object.entries(ADRENO_KERNELS))("a kernel with %s", (_, kernel) => {
    // Turnip takes the doubled wave wherever a shader can tell.
    expectKernel(kernel, (job) => runTurnipCode({ ...job, shader: compileKernel(kernel) }), 128);
  });

  test.each(Object.entries(DRAWS))("a draw with %s", (_, draw) => {
    expectPicture(draw, (job) => runTurnipCode(withShaders(job, compileDraw(draw))));
  });
});

/** Where Turnip need not agree with the interpreter, by the end of their path. */
const NOT_FIXED = {
  "cumsum_block_scan.spv": "depends on the size of a subgroup",
  "OpExecutionModeId_TestLocalSizeId.spvasm": "depends on the size of a subgroup",
  "temorary-access-terminator.vk.nocompat.asm.comp": "depends on the size of a subgroup",
  "rasterize_backward.spv": "needs float atomics, which Turnip lacks",
  "compute_buffer_fp16.comp.spv": "needs 16-bit push constants, which Turnip lacks",
  "16bit_storage_input_output_enabled.frag.spv": "needs 16-bit varyings, which Turnip lacks",
  "debug_utils/glsl/gbuffer.frag.spv": "outputs a variable that it has not set",
  "debug_utils/hlsl/gbuffer.frag.spv": "outputs a variable that it has not set",
  "debug_utils/slang/gbuffer.frag.spv": "outputs a variable that it has not set",
  "vulkan-samples/triangle.vert.spv": "indexes past the end of a constant array",
};

test.skipIf(!hasCorpus)("Turnip's code for the corpus agrees with the interpreter", () => {
  const usable = corpusModules().filter(({ name, valid, stages, tags }) => {
    const isPlain = valid && stages.length === 1 && !tags.includes("multi-entry") && !tags.includes("large");
    return (
      isPlain &&
      STAGES[stages[0]] &&
      !isListed({ ...UNDEFINED_ON_EITHER, ...UNDEFINED_ON_LAVAPIPE, ...NOT_FIXED }, name)
    );
  });
  const outcomes = usable.flatMap((module) =>
    interpret(module, STAGES[module.stages[0]]).flatMap(({ name, job, result }) => {
      try {
        return [{ name, problem: difference(result, runTurnipCode(job)) }];
      } catch (error) {
        return error instanceof NotForTurnip ? [] : [{ name, problem: `${error}` }];
      }
    }),
  );
  console.log(`Turnip's code ran for ${outcomes.length} of ${usable.length} corpus shaders.`);
  expect(outcomes.filter(({ problem }) => problem)).toEqual([]);
  expect(outcomes.length).toBeGreaterThan(usable.length / 2);
});
