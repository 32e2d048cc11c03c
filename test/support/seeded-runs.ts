/** Corpus shaders in seeded jobs, with what the interpreter makes of them. */
import { run } from "../../src/api/run.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { collectResult, loadJob } from "../../src/job/load.ts";
import type { Stage } from "../../src/pipeline/state.ts";
import { difference } from "./compare-results.ts";
import type { CorpusModule } from "./corpus.ts";
import { ModuleFacts } from "./module-facts.ts";
import { seededJob } from "./seeded-job.ts";

const SEEDS = [1, 2, 3];
export const STAGES: Record<string, Stage> = { vert: "vertex", frag: "fragment", comp: "compute" };

/** Shaders whose results Vulkan does not fix for these inputs, by the end of their path. */
export const UNDEFINED_ON_EITHER = {
  "OpUndef_TestUndefImage.spvasm": "samples an undefined image",
  "OpUndef_TestUndefImage_lit.spvasm": "samples an undefined image",
  "msl/asm/comp/bitcast_sdiv.asm.comp": "divides by zero",
  "modf-storage-class.asm.comp": "computes on denormals, which may be flushed",
  "gen/transform_leaf.spv": "computes on denormals, which may be flushed",
  "gen/transform_reduce.spv": "computes on denormals, which may be flushed",
};
/** Likewise, but our two engines make the same choice. */
export const UNDEFINED_ON_LAVAPIPE = {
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

export const isListed = (list: object, name: string): boolean =>
  Object.keys(list).some((ending) => name.endsWith(ending));

/**
 * A seeded job and what the interpreter makes of it. There is none if the shader is refused, or if with every seed it
 * changes nothing, passes the step limit, strays out of its memory, or wants two kinds of resource at one binding.
 */
export function interpret(module: CorpusModule, stage: Stage) {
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
