// Plays Metal for a job: picks functions, fixes the threadgroup size, links varyings and binds constexpr samplers.
import { openLibrary, type TranslationOptions } from "../air/library.ts";
import { isMetalLibrary } from "../air/magic.ts";
import type { Environment } from "../job/engine.ts";
import { Field, jobError } from "../job/field.ts";
import { type JobShader, type LoadedJob, naming, pickEntry } from "../job/load.ts";
import { readSampler, SAMPLER_KEYS } from "../job/load-image.ts";

/** Replaces each Metal library among the job's shaders by the module of its chosen function. */
export function translateJob({ dispatch, draws }: LoadedJob): void {
  // The job's shaders share its bindings, so each constexpr sampler gets a number of its own.
  let firstSampler = 0;
  const translate = (shader: JobShader, { bindings }: Environment, options: TranslationOptions): void => {
    if (!isMetalLibrary(shader.bytes)) return;
    const functions = naming(shader, () => openLibrary(shader.bytes));
    const chosen = pickEntry(
      shader,
      functions.filter(({ stage }) => stage === shader.stage),
    );
    const { code, metal } = naming(shader, () => chosen.translate({ ...options, firstSampler }));
    Object.assign(shader, { bytes: code, metal });
    firstSampler += metal.samplers.length;
    for (const { set, binding, state, maxAnisotropy } of metal.samplers) {
      if (maxAnisotropy > 1)
        throw jobError(
          "unsupported",
          shader.path,
          "has a constexpr sampler with anisotropy, which jobs do not filter with",
        );
      if (bindings.some((bound) => bound.set === set && bound.binding === binding))
        throw jobError(
          "overlap",
          shader.path,
          `has a constexpr sampler at set ${set}, binding ${binding}, which the job uses`,
        );
      const sampler = readSampler(new Field(state, `${shader.path}'s constexpr sampler`).members(SAMPLER_KEYS));
      bindings.push({ set, binding, elements: [{ sampler }] });
    }
  };
  if (dispatch) {
    const { shader, environment, specialization, workgroupSize, threadgroupMemory } = dispatch;
    if ((workgroupSize || threadgroupMemory) && !isMetalLibrary(shader.bytes))
      throw jobError(
        "conflict",
        workgroupSize ? "job.workgroupSize" : "job.threadgroupMemory",
        "is for Metal kernels: a SPIR-V shader states its own",
      );
    translate(shader, environment, { specialization, workgroupSize, threadgroupMemory });
  }
  for (const { vertex, fragment, environment, specialization } of draws) {
    translate(vertex, environment, { specialization, samples: 1 });
    translate(fragment, environment, { specialization, samples: 1, vertex: vertex.metal });
  }
}
