import { readSpecialization } from "../job/shader-fields.ts";
import type { Specialization } from "../pipeline/state.ts";
import type { EntryPointReflection } from "../reflect/reflection.ts";
import { Reflector } from "../reflect/reflector.ts";
import { checkEntry, checkModule, checkOptions } from "./arguments.ts";
import { chooseSources, compileEach, type StageError, type Stages, stageName } from "./sources.ts";

export type * from "../reflect/reflection.ts";

export interface ReflectOptions {
  /** Only these entry points; all by default. */
  entry?: string | string[];
  specialization?: Specialization;
}

export interface Reflection {
  entryPoints: Stages<EntryPointReflection>["stages"];
  /** The entry points that were refused while others were not. */
  errors: StageError[];
}

/** What each entry point of a module needs from its pipeline. */
export function reflect(module: Uint8Array, options: ReflectOptions = {}): Reflection {
  checkOptions(options, { entry: checkEntry, specialization: readSpecialization });
  checkModule(module);
  const chosen = chooseSources(module, options);
  const reflectors = new Map<object, Reflector>();
  const { stages, errors } = compileEach(
    chosen.sources[0],
    ({ declarations, entry }) => {
      const reflector = reflectors.get(declarations) ?? new Reflector(declarations, options.specialization);
      reflectors.set(declarations, reflector);
      return reflector.reflect(entry, stageName(entry));
    },
    chosen.errors,
  );
  return { entryPoints: stages, errors };
}
