import type { CompileOptions } from "../api/compile-options.ts";
import { guardPipeline } from "../api/guard-pipeline.ts";
import { cHeader } from "../guard/host/c-header.ts";
import type { GuardOptions } from "../guard/options.ts";
import type { DescriptorBinding } from "../pipeline/state.ts";
import type { Prepared } from "./compiling.ts";
import { siteMapText } from "./guard-flags.ts";

/** The step that `compile --guard` takes before compiling. */
export function guardFirst(modules: Uint8Array[], options: CompileOptions, guardOptions: GuardOptions): Prepared {
  const entries = options.entry === undefined ? undefined : [options.entry].flat();
  const stages = modules.map((bytes) => ({ bytes, entries }));
  const guarded = guardPipeline(
    stages,
    guardOptions,
    [...(options.descriptors ?? []), ...(options.msl?.table ?? [])].map(({ set }) => set),
  );
  const added = new Map<string, DescriptorBinding>();
  for (const { set, binding } of guarded.flatMap(({ map }) => Object.values(map.bindings))) {
    added.set(`${set} ${binding}`, { set, binding, type: "storageBuffer", count: 1 });
  }
  const withLayout: CompileOptions = { ...options, descriptors: [...(options.descriptors ?? []), ...added.values()] };
  const automaticSets = [...(options.msl?.automaticSets ?? []), ...[...added.values()].map(({ set }) => set)];
  if (options.target === "msl") withLayout.msl = { ...options.msl, automaticSets };
  // In a pipeline, the first module that has the stage gives the vertex shader and the last the fragment shader.
  const mapOf = (stage: string) => {
    const ofStage = guarded.filter(({ map }) => map.entryPoints.some((entry) => entry.stage.toLowerCase() === stage));
    return (ofStage.at(stage === "fragment" ? -1 : 0) ?? guarded[0]).map;
  };
  return {
    modules: guarded.map(({ code }) => code),
    options: options.descriptors || options.target === "msl" ? withLayout : options,
    fieldsOf: (stage) => ({ guard: mapOf(stage) }),
    filesOf: (stage, name) => [
      { extension: ".sites.json", data: siteMapText(mapOf(stage)) },
      { extension: ".h", data: cHeader(mapOf(stage), { name }) },
    ],
  };
}
