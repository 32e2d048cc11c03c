/** Turns the functions of Metal libraries into SPIR-V modules, which is all that the rest of the pipeline sees. */

import { type LibraryFunction, openLibrary, type Translation, type TranslationOptions } from "../air/library.ts";
import { isMetalLibrary } from "../air/magic.ts";
import { amending, ShaderError } from "../base/errors.ts";
import { inFunction } from "../pipeline/metal-function.ts";

export { isMetalLibrary, type Translation };

/** An entry point that was refused while others of its module compiled. */
export interface StageError {
  entry: string;
  stage: string;
  error: ShaderError;
}

/** The chosen functions of a library. */
export class TranslatedLibrary {
  readonly functions: Translation[] = [];
  readonly errors: StageError[] = [];

  /** @param names Those of all its functions. */
  constructor(readonly names: readonly string[]) {}

  /** Applies a step to each function. Those that it refuses move to `errors`. */
  applyEach(step: (translation: Translation) => void): void {
    for (const translation of this.functions.splice(0)) {
      const { name, stage } = translation.metal;
      try {
        step(translation);
        this.functions.push(translation);
      } catch (error) {
        if (!(error instanceof ShaderError)) throw error;
        this.errors.push({ entry: name, stage, error: inFunction(name, error) });
      }
    }
  }
}

export type ShaderInput = Uint8Array | TranslatedLibrary;

export interface MetalOptions extends Omit<TranslationOptions, "vertex" | "firstSampler"> {
  entry?: string | readonly string[];
}

function isLibrary(input: ShaderInput): input is Uint8Array {
  return input instanceof Uint8Array && isMetalLibrary(input);
}

/** Says in a refusal which of a pipeline's modules it is about. */
export function inModule<Result>(module: number | undefined, action: () => Result): Result {
  return module === undefined ? action() : amending(action, ({ at }) => ({ at: { module, ...at } }));
}

/**
 * Leaves other inputs as they are. A library that has none of the names in `entry` keeps all its functions.
 * In a pipeline a refusal is thrown, and fragment functions take their locations from the vertex function.
 */
export function translateLibraries(
  inputs: readonly ShaderInput[],
  options: MetalOptions,
  isPipeline: boolean,
): ShaderInput[] {
  const results = [...inputs];
  if (!inputs.some(isLibrary)) return results;
  const names = [options.entry ?? []].flat();
  const work: { source: LibraryFunction; library: TranslatedLibrary; module?: number }[] = [];
  for (const [index, input] of inputs.entries()) {
    if (!isLibrary(input)) continue;
    const module = inputs.length > 1 ? index : undefined;
    const all = inModule(module, () => openLibrary(input));
    const named = all.filter(({ name }) => names.includes(name));
    const library = new TranslatedLibrary(all.map(({ name }) => name));
    results[index] = library;
    if (named.length === 0 && names.length > 0 && !isPipeline) continue;
    for (const source of named.length > 0 ? named : all) work.push({ source, library, module });
  }
  const checkSize = sizeChecker(
    work.map(({ source }) => source),
    inputs.filter(isLibrary),
  );
  if (!isPipeline) {
    for (const { source, library } of work) {
      checkSize(source);
      try {
        library.functions.push(source.translate(options));
      } catch (error) {
        if (!(error instanceof ShaderError)) throw error;
        library.errors.push({ entry: source.name, stage: source.stage, error });
      }
    }
    return results;
  }
  const vertices = work.filter(({ source }) => source.stage === "vertex");
  const isLinked = vertices.length === 1 || vertices[0]?.library !== vertices[1]?.library;
  let vertex: Translation | undefined;
  for (const { source, library, module } of [...vertices, ...work.filter(({ source }) => source.stage !== "vertex")]) {
    checkSize(source);
    const translation = inModule(module, () => source.translate({ ...options, vertex: vertex?.metal }));
    library.functions.push(translation);
    if (isLinked) vertex ??= translation;
  }
  return results;
}

const MAX_INLINED_OF_ALL_FUNCTIONS = 2 ** 22;

/**
 * Gives a check to call before each function is translated, which refuses the functions if they are too large together.
 * Measuring them all means reading them twice, so that waits until they have more instructions than their files have bytes.
 */
function sizeChecker(all: readonly LibraryFunction[], files: readonly Uint8Array[]): (next: LibraryFunction) => void {
  let left = Math.min(
    MAX_INLINED_OF_ALL_FUNCTIONS,
    files.reduce((bytes, { length }) => bytes + length, 0),
  );
  return (next) => {
    if (left < 0 || all.length === 1) return;
    left -= next.inlinedSize();
    if (left >= 0) return;
    let total = 0;
    for (const source of all) {
      total += source.inlinedSize();
      if (total <= MAX_INLINED_OF_ALL_FUNCTIONS) continue;
      const message = `with their calls inlined, the functions have over ${MAX_INLINED_OF_ALL_FUNCTIONS} instructions in all`;
      throw new ShaderError({ code: "limit/entry-points", message, hint: "Pick some by their entry names." });
    }
  };
}

/** Every function, or those that `entry` names. */
export function translateLibrary(bytes: Uint8Array, options: MetalOptions): TranslatedLibrary {
  const library = translateLibraries([bytes], options, false)[0] as TranslatedLibrary;
  checkEntryNames(options.entry, library.names);
  return library;
}

export function checkEntryNames(entry: MetalOptions["entry"], known: readonly string[]): void {
  const missing = [entry ?? []].flat().find((name) => !known.includes(name));
  if (missing === undefined) return;
  const others = known.length > 0 ? `, only ${quoted(known)}` : "";
  throw new ShaderError({
    code: "options/entry",
    message: `there is no entry point ${JSON.stringify(missing)}${others}`,
  });
}

export function quoted(names: readonly string[]): string {
  return names.map((name) => JSON.stringify(name)).join(", ");
}

/** For what works on one module: the library's only function, or the one that `entry` names. */
export function translateOne(bytes: Uint8Array, options: MetalOptions): Translation {
  const all = openLibrary(bytes);
  const known = all.map(({ name }) => name);
  const names = [options.entry ?? known].flat();
  checkEntryNames(names, known);
  if (names.length === 1) return all[known.indexOf(names[0])].translate(options);
  if (names.length === 0)
    throw new ShaderError({ code: "invalid/entry-point", message: "the library has no function" });
  const message = `each function of a Metal library is a module of its own, and there are several: ${quoted(names)}`;
  throw new ShaderError({ code: "options/entry", message, hint: "Pick one by its entry name." });
}
