import { type CompiledStage, type CompileOptions, type CompileResult, compile, listing } from "../../api/compile.ts";
import { checkCompileOptions } from "../../api/compile-options.ts";
import { disassemble } from "../../api/text.ts";
import { ShaderError } from "../../base/errors.ts";
import { Batch, type CommonOptions, errorFields, type Outcome, stemOf } from "../batch.ts";
import { type Input, parseJsonObject, readFile, readInput } from "../inputs.ts";
import { fileNamePart, type OutputFile } from "../outputs.ts";
import { type Exit, UsageError } from "../terminal.ts";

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

export function compileCommand(
  paths: string[],
  flags: CompileFlags,
  prepare: Prepare = (modules, options) => ({ modules, options }),
): Exit {
  const batch = new Batch(paths, flags, flags.state === undefined ? [] : [flags.state]);
  let options = optionsOf(flags);
  if (flags.state !== undefined) {
    try {
      options = { ...parseJsonObject(readFile(flags.state), "the state"), ...options };
      checkCompileOptions(options);
    } catch (error) {
      batch.attempt([{ path: flags.state, name: flags.state, inFolder: false }], () => {
        throw error;
      });
      return batch.status();
    }
  }
  if (!flags.link)
    return batch.processEach((input) => compileModule(batch, input, prepare([readInput(input)], options)));
  batch.attempt(batch.inputs, () => compilePipeline(batch, prepare(readModules(batch), options)));
  return batch.status();
}

function optionsOf({ target, entry, maxVgprs, maxSgprs }: CompileFlags): CompileOptions {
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

function compileModule(batch: Batch, input: Input, prepared: Prepared): Outcome {
  const { modules, options } = prepared;
  const result = compile(modules[0], options);
  // For this target, every stage holds the same whole module.
  const written = options.target === "spirv" ? result.stages.slice(0, 1) : result.stages;
  const qualified = written.length + result.errors.length > 1;
  const stems = written.map(
    ({ entry, stage }) => stemOf(input) + (qualified ? `.${fileNamePart(entry)}.${stage}` : ""),
  );
  const title = batch.several || qualified ? input.path : undefined;
  return outcomeOf(result, prepared, deliver(batch, prepared, written, stems, title));
}

function readModules(batch: Batch): Uint8Array[] {
  return batch.inputs.map((input, module) => {
    try {
      return readInput(input);
    } catch (error) {
      throw error instanceof ShaderError ? new ShaderError({ ...error.diagnostic, at: { module } }) : error;
    }
  });
}

function compilePipeline(batch: Batch, prepared: Prepared): Outcome {
  const result = compile(prepared.modules, prepared.options);
  const stems = result.stages.map(({ stage }) => stage);
  return outcomeOf(
    result,
    prepared,
    deliver(batch, prepared, result.stages, stems, stems.length > 1 ? "linked" : undefined),
  );
}

/** Writes or prints the stages, and returns the paths of each one's files. With a `title`, they are some of several. */
function deliver(
  batch: Batch,
  prepared: Prepared,
  stages: CompiledStage[],
  stems: string[],
  title: string | undefined,
): string[][] {
  if (batch.destination !== undefined) {
    const outputs = stages.map((stage, index) => ({
      stem: stems[index],
      files: [...filesOf(stage), ...(prepared.filesOf?.(stage.stage, stems[index]) ?? [])],
    }));
    return batch.destination.write(outputs, title !== undefined);
  }
  for (const stage of batch.json ? [] : stages) {
    const text = "registers" in stage ? listing(stage) : disassemble(stage.code);
    batch.printText(text, title && `${title}: ${stage.stage} ${stage.entry}`);
  }
  return [];
}

function filesOf(stage: CompiledStage): OutputFile[] {
  if (!("registers" in stage)) return [{ extension: ".spv", data: stage.code }];
  const facts = { version: SIDE_FILE_VERSION, ...stage, code: undefined };
  return [
    { extension: ".bin", data: stage.code },
    { extension: ".s", data: listing(stage) },
    { extension: ".json", data: `${JSON.stringify(facts, undefined, 2)}\n` },
  ];
}

function outcomeOf({ stages, errors }: CompileResult, prepared: Prepared, paths: string[][]): Outcome {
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
