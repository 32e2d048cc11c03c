// Seeded jobs around corpus shaders: the interpreter against lavapipe, and the GFX6 simulator against the interpreter.
// Results are compared within DEFAULT_TOLERANCE. SHADERWRIGHT_CORPUS=all takes every shader instead of a fixed sample.
import { describe, expect, test } from "vitest";
import { run } from "../../src/api/run.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { collectResult, loadJob } from "../../src/job/load.ts";
import { Capability, Op } from "../../src/spirv/enums.generated.ts";
import { difference } from "../support/compare-results.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { hasLavapipe, runOnLavapipe } from "../support/lavapipe.ts";
import { ModuleFacts } from "../support/module-facts.ts";
import { tools } from "../support/oracles.ts";
import { seededJob } from "../support/seeded-job.ts";

const takesAll = process.env.SHADERWRIGHT_CORPUS === "all";
const SAMPLE_STRIDE = takesAll ? 1 : 7;
const SEEDS = [1, 2, 3];
const STAGES = { vert: "vertex", frag: "fragment", comp: "compute" };
/** The least share of the chosen shaders that each test must really compare. */
const FLOOR = 0.8;
/** Lavapipe crashes on or refuses a few valid modules. */
const MOST_DRIVER_FAILURES = 0.02;

/** Shaders whose results Vulkan does not fix for these inputs, by the end of their path. */
const UNDEFINED_ON_EITHER = {
  "OpUndef_TestUndefImage.spvasm": "samples an undefined image",
  "OpUndef_TestUndefImage_lit.spvasm": "samples an undefined image",
  "msl/asm/comp/bitcast_sdiv.asm.comp": "divides by zero",
  "modf-storage-class.asm.comp": "computes on denormals, which may be flushed",
  "gen/transform_leaf.spv": "computes on denormals, which may be flushed",
  "gen/transform_reduce.spv": "computes on denormals, which may be flushed",
};
/** Likewise, but our two engines make the same choice. */
const UNDEFINED_ON_LAVAPIPE = {
  "OpPhi_Switch_FunctionCall_Phi.spvasm": "leaves part of an output unwritten",
  "glsl/shadowmappingomni/cubemapdisplay.frag.spv": "leaves part of an output unwritten",
  "TestDeduplicateConstTables.spvasm": "reads an output before writing it",
  "vector-shuffle-undef-index.asm.frag": "outputs undefined components",
  "relaxed-precision-inheritance-rules-hoisted-temporaries.asm.frag": "adds to an output before writing it",
  "pull-model-interpolation.asm.msl23.frag": "interpolates at samples that do not exist",
  "vksplat/generate_keys.spv": "divides by zero",
  "atomic_load_and_store.spv": "has a race",
  "local-size-id-override.asm.comp": "has a race",
  "specialization-constant-workgroup.nofxc.asm.comp": "has a race",
  "private-storage-lut.asm.comp": "has a race",
  "derivatives_linear.comp.spv": "takes derivatives that may be coarse or fine",
  "derivatives_quad.comp.spv": "takes derivatives that may be coarse or fine",
  "image-query-lod-vec4.msl22.asm.frag": "outputs the level of detail, which may be estimated",
  "trancendentals-float-controls-2-fp16.asm.comp": "stores half floats, which are less precise than the tolerance",
  "sample-and-compare.asm.frag": "shares a binding between a compared image and a plain sampler",
};

const isListed = (list, name) => Object.keys(list).some((ending) => name.endsWith(ending));

/**
 * A seeded job and what the interpreter makes of it. There is none if the shader is refused, or if with every seed it
 * changes nothing, passes the step limit, strays out of its memory, or wants two kinds of resource at one binding.
 */
function interpret(module, stage) {
  for (const seed of SEEDS) {
    try {
      const facts = new ModuleFacts(module.bytes, stage);
      const job = seededJob(facts, seed);
      const result = run(job);
      const changes = difference(collectResult(loadJob(job)), result, { float: 0, texels: 0 });
      if (changes) return [{ name: module.name, facts, job, result }];
    } catch (error) {
      if (!(error instanceof ShaderError)) throw new Error(module.name, { cause: error });
      if (error.code === "run/step-limit") break;
    }
  }
  return [];
}

function dependsOnSubgroupSize(facts) {
  const subgroups = (capability) =>
    (capability >= Capability.GroupNonUniform && capability <= Capability.GroupNonUniformClustered) ||
    [Capability.Groups, Capability.SubgroupBallotKHR, Capability.SubgroupVoteKHR].includes(capability);
  return facts.globals.some(({ op, operands }) => op === Op.Capability && subgroups(operands[0]));
}

describe.skipIf(!hasCorpus || !tools.spirvAs)("corpus shaders with seeded inputs", { timeout: 1_200_000 }, () => {
  const chosen = corpusModules()
    .filter(({ valid }) => valid)
    .flatMap((module) => module.stages.filter((stage) => stage in STAGES).map((stage) => [module, STAGES[stage]]))
    .filter((_, index) => index % SAMPLE_STRIDE === 0);
  let interpreted: ReturnType<typeof interpret> | undefined;
  const runs = () => {
    interpreted ??= chosen.flatMap(([module, stage]) =>
      isListed(UNDEFINED_ON_EITHER, module.name) ? [] : interpret(module, stage),
    );
    return interpreted;
  };
  const expectAgreement = (engine, compared) => {
    console.info(`${engine}: compared ${compared.length} of ${chosen.length} shaders`);
    expect(compared.filter(({ found }) => found).map(({ name, found }) => `${name}: ${found}`)).toEqual([]);
    expect(compared.length).toBeGreaterThan(chosen.length * FLOOR);
  };

  test.skipIf(!hasLavapipe)("the interpreter agrees with lavapipe", () => {
    const fit = runs().filter(({ name, facts, job }) => {
      const isMultisampled = Object.values(job.images).some(({ samples }) => samples > 1);
      return !isListed(UNDEFINED_ON_LAVAPIPE, name) && !isMultisampled && !dependsOnSubgroupSize(facts);
    });
    const references = runOnLavapipe(fit.map(({ job }) => job));
    const compared = fit.flatMap(({ name, result }, index) =>
      references[index] instanceof Error ? [] : [{ name, found: difference(result, references[index]) }],
    );
    expectAgreement("lavapipe", compared);
    expect(fit.length - compared.length).toBeLessThan(fit.length * MOST_DRIVER_FAILURES);
  });

  test("the GFX6 simulator agrees with the interpreter", () => {
    const compared = runs().flatMap(({ name, job, result }) => {
      try {
        return [{ name, found: difference(result, run(job, { on: "gfx600" })) }];
      } catch (error) {
        return error instanceof ShaderError && error.code.startsWith("unsupported/")
          ? []
          : [{ name, found: `${error}` }];
      }
    });
    expectAgreement("gfx600", compared);
  });
});
