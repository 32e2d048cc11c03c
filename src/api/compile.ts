import { compileAlone, compileLinked, type Source } from "../amd/compile-pipeline.ts";
import { listing as listCode } from "../amd/isa/listing.ts";
import type { AmdProgram } from "../amd/program.ts";
import { ShaderError } from "../base/errors.ts";
import { stageOf } from "../lower/entry-point.ts";
import { Declarations, type EntryPoint } from "../spirv/declarations.ts";
import { enumerantName } from "../spirv/grammar.ts";
import { decodeModule, encodeModule } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";
import { type CompileOptions, checkCompileOptions, type Target } from "./compile-options.ts";

export { type CompileOptions, TARGETS, type Target } from "./compile-options.ts";

/** For the `spirv` target: the whole module that holds the entry point, little-endian. */
export interface SpirvStage {
  stage: string;
  entry: string;
  target: "spirv";
  code: Uint8Array;
  stats: { codeBytes: number };
}

export type CompiledStage<T extends Target = Target> = T extends "spirv" ? SpirvStage : AmdProgram;

/** An entry point that was refused while others of its module compiled. */
export interface StageError {
  entry: string;
  stage: string;
  error: ShaderError;
}

export interface CompileResult<T extends Target = Target> {
  stages: CompiledStage<T>[];
  errors: StageError[];
}

/**
 * Compiles each entry point of a module. An array of modules is one pipeline, whose stages are linked.
 * Throws a `ShaderError` if nothing compiles.
 */
export function compile<T extends Target>(
  modules: Uint8Array | readonly Uint8Array[],
  options: CompileOptions<T>,
): CompileResult<T> {
  checkCompileOptions(options);
  const isPipeline = Array.isArray(modules);
  const sources = chooseEntryPoints((isPipeline ? modules : [modules]).map(declarationsOf), options.entry);
  let result: CompileResult;
  if (options.target === "spirv") result = { stages: sources.flat().map(spirvStage), errors: [] };
  else if (isPipeline) result = { stages: compilePipeline(sources, options), errors: [] };
  else result = compileEach(sources[0], options);
  return result as CompileResult<T>;
}

/** Text that LLVM's assembler turns into exactly the stage's `code`. */
export function listing(stage: AmdProgram): string {
  return listCode(stage.code, stage.stats.codeBytes);
}

function declarationsOf(bytes: Uint8Array, index: number, all: readonly Uint8Array[]): Declarations {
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

function stageName(entry: EntryPoint): string {
  return stageOf(entry) ?? enumerantName("ExecutionModel", entry.model).replace(/^./, (first) => first.toLowerCase());
}

function quotedNames(sources: readonly Source[]): string {
  return sources.map(({ entry }) => JSON.stringify(entry.name)).join(", ");
}

/** By module. One that has none of the names keeps all its entry points, since its stage needed no choosing. */
function chooseEntryPoints(modules: readonly Declarations[], entry: CompileOptions["entry"]): Source[][] {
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

function spirvStage({ declarations, entry }: Source): SpirvStage {
  const code = encodeModule(declarations.module);
  return { stage: stageName(entry), entry: entry.name, target: "spirv", code, stats: { codeBytes: code.length } };
}

function compileEach(sources: readonly Source[], options: CompileOptions): CompileResult<"gfx600"> {
  const stages: AmdProgram[] = [];
  const errors: StageError[] = [];
  for (const source of sources) {
    try {
      stages.push(compileAlone(source, options));
    } catch (error) {
      if (!(error instanceof ShaderError)) throw error;
      errors.push({ entry: source.entry.name, stage: stageName(source.entry), error });
    }
  }
  if (stages.length === 0) throw errors[0].error;
  return { stages, errors };
}

/** Where several modules have a stage, the first gives the vertex shader and the last the fragment shader. */
function compilePipeline(modules: readonly Source[][], options: CompileOptions): AmdProgram[] {
  const refuse = (message: string, hint?: string): never => {
    throw new ShaderError({ code: "link/stages", message, hint });
  };
  if (modules.length === 1 && modules[0].length === 1) return [compileAlone(modules[0][0], options)];
  const only = (stage: string, order: readonly Source[][]): Source | undefined => {
    const found = order
      .map((sources) => sources.filter(({ entry }) => stageOf(entry) === stage))
      .find((list) => list.length > 0);
    if (found && found.length > 1)
      refuse(`there are several ${stage} shaders to link: ${quotedNames(found)}`, "Pick one by its entry name.");
    return found?.[0];
  };
  const vertex = only("vertex", modules);
  const fragment = only("fragment", modules.toReversed());
  if (vertex && fragment && modules.every((sources) => sources.includes(vertex) || sources.includes(fragment))) {
    return compileLinked(vertex, fragment, options);
  }
  const stages = modules.flat().map(({ entry }) => stageName(entry));
  return refuse(
    `a pipeline is a vertex and a fragment shader, or one compute shader, but these are: ${stages.join(", ")}`,
  );
}
