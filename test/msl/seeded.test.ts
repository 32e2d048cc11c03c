// Seeded draws and dispatches, run as Metal source beside the interpreter. SHADERWRIGHT_CORPUS=all takes every shader.
import { describe, expect, test } from "vitest";
import { ShaderError } from "../../src/base/errors.ts";
import { difference } from "../support/compare-results.ts";
import { hasCorpus, takesAll } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";
import { interpret, isListed, STAGES, UNDEFINED_ON_EITHER, UNDEFINED_ON_LAVAPIPE } from "../support/seeded-runs.ts";
import { INTEGER_BOUND } from "../support/seeded-values.ts";
import { hasClang } from "./clang.ts";
import { metalModules } from "./corpus.ts";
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
});
