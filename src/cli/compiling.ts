/** What `compile` does for every target. */
import { type CompileOptions, checkCompileOptions } from "../api/compile-options.ts";
import type { Stages } from "../api/sources.ts";
import { ShaderError } from "../base/errors.ts";
import { type CommonOptions, errorFields } from "./action.ts";
import { type Batch, type Outcome, stemOf } from "./batch.ts";
import { type Input, parseJsonObject, readFile, readInput } from "./inputs.ts";
import { fileNamePart, type OutputFile } from "./outputs.ts";
import { UsageError } from "./terminal.ts";

interface Named {
  entry: string;
  stage: string;
}

export interface CompileFlags extends CommonOptions {
  target: string;
  link?: boolean;
  entry?: string[];
  state?: string;
  maxVgprs?: number;
  maxSgprs?: number;
}

/** The modules and options to compile, and what a step before compiling adds to each stage's results. */
export interface Prepared {
  modules: Uint8Array[];
  options: CompileOptions;
  fieldsOf?(stage: string): object;
  /** `name` is that of the output. */
  filesOf?(stage: string, name: string): OutputFile[];
}

export type Prepare = (modules: Uint8Array[], options: CompileOptions) => Prepared;

/** Of the format of the `.json` side file. */
const SIDE_FILE_VERSION = 1;

export function sideFile(stage: object): OutputFile {
  const facts = { version: SIDE_FILE_VERSION, ...stage, code: undefined };
  return { extension: ".json", data: `${JSON.stringify(facts, undefined, 2)}\n` };
}

/** Adds what `--state` holds beneath the flags' options. If that is refused, it is reported and there is no result. */
export function withState(
  batch: Batch,
  { state }: CompileFlags,
  options: CompileOptions,
  check: (options: CompileOptions) => void,
): CompileOptions | undefined {
  if (state === undefined) return options;
  try {
    const stated: Partial<CompileOptions> = parseJsonObject(readFile(state), "the state");
    const merged = { ...stated, ...options };
    check({ ...merged, msl: stated.msl });
    if (stated.msl && options.msl) merged.msl = { ...stated.msl, ...options.msl };
    check(merged);
    return merged;
  } catch (error) {
    batch.attempt([{ path: state, name: state, inFolder: false }], () => {
      throw error;
    });
    return undefined;
  }
}

/** With several entry points, each output is named after its own. */
export function stemsOf(input: Input, stages: readonly Named[], qualified: boolean): string[] {
  return stages.map(({ entry, stage }) => stemOf(input) + (qualified ? `.${fileNamePart(entry)}.${stage}` : ""));
}

export function optionsOf({ target, entry, maxVgprs, maxSgprs }: CompileFlags): CompileOptions {
  const given = Object.entries({ target, entry, maxVgprs, maxSgprs }).filter(([, value]) => value !== undefined);
  const options = Object.fromEntries(given) as unknown as CompileOptions;
  try {
    checkCompileOptions(options);
  } catch (error) {
    if (!(error instanceof ShaderError)) throw error;
    const asFlag = (_: string, key: string): string => `--${key.replace(/[A-Z]/, "-$&").toLowerCase()}`;
    throw new UsageError(error.message.replace(/options\.(\w+)/, asFlag));
  }
  return options;
}

export function readModules(batch: Batch): Uint8Array[] {
  return batch.inputs.map((input, module) => {
    try {
      return readInput(input);
    } catch (error) {
      throw error instanceof ShaderError ? new ShaderError({ ...error.diagnostic, at: { module } }) : error;
    }
  });
}

export function outcomeOf({ stages, errors }: Stages<Named>, prepared: Prepared, paths: string[][]): Outcome {
  return {
    fields: {
      stages: stages.map((stage, index) => ({
        ...stage,
        code: undefined,
        ...prepared.fieldsOf?.(stage.stage),
        outputs: paths[index] ?? paths[0],
      })),
      errors: errors.length > 0 ? errors.map((item) => ({ ...item, error: errorFields(item.error) })) : undefined,
    },
    errors: errors.map(({ entry, stage, error: { diagnostic } }) => {
      const message = `${stage} entry point ${JSON.stringify(entry)}: ${diagnostic.message}`;
      return new ShaderError({ ...diagnostic, message });
    }),
  };
}
