import { Field } from "../job/field.ts";
import type { Specialization } from "../pipeline/state.ts";
import type { EntryPointReflection } from "../reflect/reflection.ts";
import { Reflector } from "../reflect/reflector.ts";
import { checkAsOptions, checkEntry, checkSpecialization } from "./compile-options.ts";
import { chooseEntryPoints, compileEach, declarationsOf, type StageError, stageName } from "./sources.ts";

export type * from "../reflect/reflection.ts";

export interface ReflectOptions {
  /** Only these entry points; all by default. */
  entry?: string | string[];
  specialization?: Specialization;
}

export interface Reflection {
  entryPoints: EntryPointReflection[];
  /** The entry points that were refused while others were not. */
  errors: StageError[];
}

/** What each entry point of a module needs from its pipeline. */
export function reflect(module: Uint8Array, options: ReflectOptions = {}): Reflection {
  checkAsOptions(() => {
    const { entry, specialization } = new Field(options, "options").members(["entry", "specialization"]);
    if (entry.given) checkEntry(entry);
    if (specialization.given) checkSpecialization(specialization);
  });
  const [sources] = chooseEntryPoints([declarationsOf(module, 0, [module])], options.entry);
  const reflectors = new Map<object, Reflector>();
  const { stages, errors } = compileEach(sources, ({ declarations, entry }) => {
    const reflector = reflectors.get(declarations) ?? new Reflector(declarations, options.specialization);
    reflectors.set(declarations, reflector);
    return reflector.reflect(entry, stageName(entry));
  });
  return { entryPoints: stages, errors };
}
