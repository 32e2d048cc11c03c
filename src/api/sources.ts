/** What every target shares: reading modules, choosing their entry points, and going on past one that is refused. */

import { ShaderError } from "../base/errors.ts";
import { stageOf } from "../lower/entry-point.ts";
import type { Source } from "../lower/source.ts";
import { Declarations, type EntryPoint } from "../spirv/declarations.ts";
import { enumerantName } from "../spirv/grammar.ts";
import { decodeModule } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";
import type { CompileOptions } from "./compile-options.ts";

/** An entry point that was refused while others of its module compiled. */
export interface StageError {
  entry: string;
  stage: string;
  error: ShaderError;
}

export interface Stages<Stage> {
  stages: Stage[];
  errors: StageError[];
}

export function declarationsOf(bytes: Uint8Array, index: number, all: readonly Uint8Array[]): Declarations {
  const module = all.length > 1 ? index : undefined;
  try {
    if (!(bytes instanceof Uint8Array))
      throw new ShaderError({ code: "options/module", message: "a module must be a Uint8Array" });
    const declarations = new Declarations(decodeModule(readShader(bytes)), module);
    if (declarations.entryPoints.length > 0) return declarations;
    throw new ShaderError({ code: "invalid/entry-point", message: "the module has no entry point" });
  } catch (error) {
    if (!(error instanceof ShaderError) || module === undefined) throw error;
    throw new ShaderError({ ...error.diagnostic, at: { module, ...error.diagnostic.at } });
  }
}

export function stageName(entry: EntryPoint): string {
  return stageOf(entry) ?? enumerantName("ExecutionModel", entry.model).replace(/^./, (first) => first.toLowerCase());
}

export function quotedNames(sources: readonly Source[]): string {
  return sources.map(({ entry }) => JSON.stringify(entry.name)).join(", ");
}

/** By module. One that has none of the names keeps all its entry points, since its stage needed no choosing. */
export function chooseEntryPoints(modules: readonly Declarations[], entry: CompileOptions["entry"]): Source[][] {
  const all = modules.map((declarations) => declarations.entryPoints.map((point) => ({ declarations, entry: point })));
  if (all.length === 0) throw new ShaderError({ code: "options/module", message: "a pipeline needs a module" });
  if (entry === undefined) return all;
  const names = [entry].flat();
  const missing = names.find((name) => !all.flat().some((source) => source.entry.name === name));
  if (missing !== undefined) {
    const message = `there is no entry point ${JSON.stringify(missing)}, only ${quotedNames(all.flat())}`;
    throw new ShaderError({ code: "options/entry", message });
  }
  return all.map((sources) => {
    const named = sources.filter((source) => names.includes(source.entry.name));
    return named.length > 0 ? named : sources;
  });
}

export function compileEach<Stage>(sources: readonly Source[], compileOne: (source: Source) => Stage): Stages<Stage> {
  const stages: Stage[] = [];
  const errors: StageError[] = [];
  for (const source of sources) {
    try {
      stages.push(compileOne(source));
    } catch (error) {
      if (!(error instanceof ShaderError)) throw error;
      errors.push({ entry: source.entry.name, stage: stageName(source.entry), error });
    }
  }
  if (stages.length === 0) throw errors[0].error;
  return { stages, errors };
}
