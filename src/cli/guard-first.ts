import type { CompileOptions } from "../api/compile-options.ts";
import { guardPipeline } from "../api/guard-pipeline.ts";
import { TranslatedLibrary, translateLibraries } from "../api/metal.ts";
import { cHeader } from "../guard/host/c-header.ts";
import type { GuardOptions } from "../guard/options.ts";
import type { SiteMap } from "../guard/site-map.ts";
import type { DescriptorBinding } from "../pipeline/state.ts";
import { jsonText } from "./action.ts";
import type { Named, Prepared } from "./compiling.ts";

/** The step that `compile --guard` takes before compiling. */
export function guardFirst(
  modules: Uint8Array[],
  options: CompileOptions,
  guardOptions: GuardOptions,
  isPipeline: boolean,
): Prepared {
  const entries = options.entry === undefined ? undefined : [options.entry].flat();
  // A state file may serve several targets, and only Metal's has checked this part of it.
  const msl = options.target === "msl" ? (options.msl ?? {}) : undefined;
  const usedSets = [...(options.descriptors ?? []), ...(msl?.table ?? [])].map(({ set }) => set);
  const specialization = { ...options.specialization, ...msl?.specialization };
  const inputs = translateLibraries(modules, { ...options, specialization }, isPipeline);
  const parts = inputs.map((input) => (input instanceof TranslatedLibrary ? input.functions : [{ code: input }]));
  const guarded: SiteMap[] = [];
  const guardTogether = (stages: { code: Uint8Array }[]): void => {
    const results = guardPipeline(
      stages.map(({ code }) => ({ bytes: code, entries })),
      guardOptions,
      usedSets,
    );
    for (const [index, { code, map }] of results.entries()) {
      stages[index].code = code;
      guarded.push(map);
    }
  };
  if (!isPipeline && inputs[0] instanceof TranslatedLibrary)
    inputs[0].applyEach((translation) => guardTogether([translation]));
  else guardTogether(parts.flat());
  const added = new Map<string, DescriptorBinding>();
  for (const { set, binding } of guarded.flatMap((map) => Object.values(map.bindings))) {
    added.set(`${set} ${binding}`, { set, binding, type: "storageBuffer", count: 1 });
  }
  const withLayout: CompileOptions = { ...options, descriptors: [...(options.descriptors ?? []), ...added.values()] };
  const automaticSets = [...(msl?.automaticSets ?? []), ...[...added.values()].map(({ set }) => set)];
  if (msl) withLayout.msl = { ...msl, automaticSets };
  // In a pipeline, the first module that has the stage gives the vertex shader and the last the fragment shader.
  const mapOf = ({ stage, entry }: Named): SiteMap => {
    const ofStage = guarded.filter((map) =>
      map.entryPoints.some((point) => point.name === entry && point.stage.toLowerCase().endsWith(stage)),
    );
    return ofStage.at(stage === "fragment" ? -1 : 0) ?? guarded[0];
  };
  return {
    modules: inputs.map((input, index) => (input instanceof TranslatedLibrary ? input : parts[index][0].code)),
    options: options.descriptors || msl ? withLayout : options,
    fieldsOf: (stage) => ({ guard: mapOf(stage) }),
    filesOf: (stage, name) => [
      { extension: ".sites.json", data: jsonText(mapOf(stage)) },
      { extension: ".h", data: cHeader(mapOf(stage), { name }) },
    ],
  };
}
