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

/** Of the format of the `.json` side file. */
const SIDE_FILE_VERSION = 1;

export function compileCommand(paths: string[], flags: CompileFlags): Exit {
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
  if (!flags.link) return batch.processEach((input) => compileModule(batch, input, options));
  batch.attempt(batch.inputs, () => compilePipeline(batch, options));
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

function compileModule(batch: Batch, input: Input, options: CompileOptions): Outcome {
  const result = compile(readInput(input), options);
  // For this target, every stage holds the same whole module.
  const written = options.target === "spirv" ? result.stages.slice(0, 1) : result.stages;
  const qualified = written.length + result.errors.length > 1;
  const stems = written.map(
    ({ entry, stage }) => stemOf(input) + (qualified ? `.${fileNamePart(entry)}.${stage}` : ""),
  );
  const title = batch.several || qualified ? input.path : undefined;
  return outcomeOf(result, deliver(batch, written, stems, title));
}

function compilePipeline(batch: Batch, options: CompileOptions): Outcome {
  const modules = batch.inputs.map((input, module) => {
    try {
      return readInput(input);
    } catch (error) {
      throw error instanceof ShaderError ? new ShaderError({ ...error.diagnostic, at: { module } }) : error;
    }
  });
  const result = compile(modules, options);
  const stems = result.stages.map(({ stage }) => stage);
  return outcomeOf(result, deliver(batch, result.stages, stems, stems.length > 1 ? "linked" : undefined));
}

/** Writes or prints the stages, and returns the paths of each one's files. With a `title`, they are some of several. */
function deliver(batch: Batch, stages: CompiledStage[], stems: string[], title: string | undefined): string[][] {
  if (batch.destination !== undefined) {
    const outputs = stages.map((stage, index) => ({ stem: stems[index], files: filesOf(stage) }));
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

function outcomeOf({ stages, errors }: CompileResult, paths: string[][]): Outcome {
  return {
    fields: {
      stages: stages.map((stage, index) => ({ ...stage, code: undefined, outputs: paths[index] ?? paths[0] })),
      errors: errors.length > 0 ? errors.map((item) => ({ ...item, error: errorFields(item.error) })) : undefined,
    },
    errors: errors.map(({ entry, stage, error: { diagnostic } }) => {
      const message = `${stage} entry point ${JSON.stringify(entry)}: ${diagnostic.message}`;
      return new ShaderError({ ...diagnostic, message });
    }),
  };
}
