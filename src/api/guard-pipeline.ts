import { amending } from "../base/errors.ts";
import { guardModule } from "../guard/guard-module.ts";
import { checkOptions, type GuardOptions } from "../guard/options.ts";
import { GUARD_BUFFERS, type SiteMap } from "../guard/site-map.ts";
import { Declarations } from "../spirv/declarations.ts";
import { Decoration } from "../spirv/enums.generated.ts";
import { decodeModule } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";

export interface StageToGuard {
  bytes: Uint8Array;
  /** Those of these entry points that the module has; if it has none, all. */
  entries?: readonly string[];
}

/**
 * Guards the modules of one pipeline. They share a set, by default the first that neither they nor `usedSets` use,
 * and every buffer but the log: each module after the first has its own, after the other bindings.
 * A refusal says in `at.module` which module it is about.
 */
export function guardPipeline(
  stages: readonly StageToGuard[],
  options: GuardOptions,
  usedSets: readonly number[] = [],
): { code: Uint8Array; map: SiteMap }[] {
  checkOptions(options);
  const modules = stages.map(({ bytes }, index) =>
    ofModule(index, () => new Declarations(decodeModule(readShader(bytes)))),
  );
  const used = new Set([...usedSets, ...modules.flatMap(setsOf)]);
  let free = 0;
  while (used.has(free)) free++;
  return modules.map(({ module, entryPoints }, index) => {
    const named = stages[index].entries?.filter((name) => entryPoints.some((entry) => entry.name === name));
    const log =
      index === 0 ? options.bindings?.log : { ...options.bindings?.log, binding: GUARD_BUFFERS.length + index - 1 };
    const own = { ...options, set: options.set ?? free, bindings: { ...options.bindings, log } };
    return ofModule(index, () => guardModule(module, named?.length ? { ...own, entry: named } : own));
  });
}

function setsOf(declarations: Declarations): number[] {
  const sets: number[] = [];
  for (let id = 1; id < declarations.module.bound; id++) {
    const set = declarations.parameter(id, Decoration.DescriptorSet);
    if (set !== undefined) sets.push(set);
  }
  return sets;
}

function ofModule<Result>(module: number, action: () => Result): Result {
  return amending(action, ({ at }) => ({ at: { ...at, module } }));
}
