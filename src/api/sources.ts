/** What every target shares: reading modules, choosing their entry points, and going on past one that is refused. */

import { ShaderError } from "../base/errors.ts";
import { MAX_INSTRUCTIONS } from "../base/limits.ts";
import type { Source } from "../lower/source.ts";
import { inFunction, type MetalFunction } from "../pipeline/metal-function.ts";
import { stageOf } from "../pipeline/stage.ts";
import { Declarations, type EntryPoint } from "../spirv/declarations.ts";
import { enumerantName } from "../spirv/grammar.ts";
import { inlinedSizes } from "../spirv/inlined-size.ts";
import { decodeModule } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";
import { checkModule } from "./arguments.ts";
import {
  checkEntryNames,
  inModule,
  type MetalOptions,
  quoted,
  type ShaderInput,
  type StageError,
  TranslatedLibrary,
  type Translation,
  translateLibraries,
} from "./metal.ts";

export type { StageError };

export interface Stages<Stage> {
  stages: (Stage & { metal?: MetalFunction })[];
  errors: StageError[];
}

/** What `compile` takes: one module, or those of a pipeline. */
export type Modules = ShaderInput | readonly ShaderInput[];

function sourcesOf(input: ShaderInput, module: number | undefined): Source[] {
  if (input instanceof TranslatedLibrary) return input.functions.map((translation) => sourceOf(translation, module));
  return inModule(module, () => {
    checkModule(input);
    const declarations = new Declarations(decodeModule(readShader(input)), module);
    if (declarations.entryPoints.length > 0) return declarations.entryPoints.map((entry) => ({ declarations, entry }));
    throw new ShaderError({ code: "invalid/entry-point", message: "the module has no entry point" });
  });
}

function sourceOf({ code, metal }: Translation, module?: number): Source {
  const declarations = new Declarations(decodeModule(code), module);
  return { declarations, entry: declarations.entryPoints[0], metal };
}

export function stageName(entry: EntryPoint): string {
  return stageOf(entry) ?? enumerantName("ExecutionModel", entry.model).replace(/^./, (first) => first.toLowerCase());
}

export function quotedNames(sources: readonly Source[]): string {
  return quoted(sources.map(({ entry }) => entry.name));
}

/**
 * The chosen entry points by module, and the Metal functions that gave no module.
 * A module that has none of the names keeps all its entry points, since its stage needed no choosing.
 */
export function chooseSources(modules: Modules, options: MetalOptions): { sources: Source[][]; errors: StageError[] } {
  const isPipeline = Array.isArray(modules);
  const inputs = translateLibraries(isPipeline ? modules : [modules], options, isPipeline);
  if (inputs.length === 0) throw new ShaderError({ code: "options/module", message: "a pipeline needs a module" });
  const all = inputs.map((input, index) => sourcesOf(input, inputs.length > 1 ? index : undefined));
  const errors = inputs[0] instanceof TranslatedLibrary ? inputs[0].errors : [];
  if (options.entry === undefined) return { sources: all, errors };
  const names = [options.entry].flat();
  const known = inputs.flatMap((input, index) =>
    input instanceof TranslatedLibrary ? input.names : all[index].map(({ entry }) => entry.name),
  );
  checkEntryNames(names, known);
  const sources = all.map((ofModule) => {
    const named = ofModule.filter((source) => names.includes(source.entry.name));
    return named.length > 0 ? named : ofModule;
  });
  return { sources, errors };
}

/** Puts the record of a Metal function beside what was made of it. */
export function withMetal<Stage extends object>(stage: Stage, source: Source | undefined): Stage {
  if (!source?.metal) return stage;
  if ("assumed" in stage && Array.isArray(stage.assumed)) stage.assumed.push(...source.metal.assumed);
  return Object.assign(stage, { metal: source.metal });
}

/** Each entry point has tables as long as its module, and may inline all of it. */
const MAX_WORDS_OF_ALL_ENTRIES = 2 ** 27;
const MAX_CODE_OF_ALL_ENTRIES = 64 * 2 ** 20;
/** About as many as make that much code. */
const MAX_INLINED_IN_ALL_ENTRIES = 2 ** 24;

function tooMuchWork(message: string): ShaderError {
  return new ShaderError({ code: "limit/entry-points", message, hint: "Pick some by their entry names." });
}

/** For targets that inline every call. Their code has to be made to be measured, but this can be counted first. */
export function checkInlinedSize(sources: readonly Source[]): void {
  if (sources.length * MAX_INSTRUCTIONS <= MAX_INLINED_IN_ALL_ENTRIES) return;
  // A Metal library has its own limit, and a module for each function.
  if (sources[0].metal) return;
  const sizeOf = inlinedSizes(sources[0].declarations.module);
  let total = 0;
  // One that is too large by itself fails alone.
  for (const { entry } of sources) total += Math.min(sizeOf(entry.functionId), MAX_INSTRUCTIONS);
  if (total > MAX_INLINED_IN_ALL_ENTRIES)
    throw tooMuchWork(
      `the entry points have more than ${MAX_INLINED_IN_ALL_ENTRIES} instructions once calls are inlined`,
    );
}

/** @param refused Entry points that have failed already. */
export function compileEach<Stage extends object>(
  sources: readonly Source[],
  compileOne: (source: Source) => Stage,
  refused: readonly StageError[] = [],
): Stages<Stage> {
  const stages: Stage[] = [];
  const errors = [...refused];
  let words = 0;
  for (const { declarations } of sources) words += declarations.module.words.length;
  if (words > MAX_WORDS_OF_ALL_ENTRIES)
    throw tooMuchWork(`${sources.length} entry points are too many for a module of this size`);
  let codeLeft = MAX_CODE_OF_ALL_ENTRIES;
  for (const source of sources) {
    try {
      if (codeLeft <= 0) throw tooMuchWork("the entry points before this one have grown too large in all");
      const stage = compileOne(source);
      // For the target `spirv`, each stage has the whole module.
      if ("code" in stage && "target" in stage && stage.target !== "spirv")
        codeLeft -= (stage.code as ArrayLike<unknown>).length;
      stages.push(withMetal(stage, source));
    } catch (error) {
      if (!(error instanceof ShaderError)) throw error;
      if (error.code === "limit/code-size") codeLeft -= MAX_CODE_OF_ALL_ENTRIES / 2;
      const named = source.metal ? inFunction(source.metal.name, error) : error;
      errors.push({ entry: source.entry.name, stage: stageName(source.entry), error: named });
    }
  }
  if (stages.length === 0 && errors.length > 0) throw errors[0].error;
  return { stages, errors };
}
