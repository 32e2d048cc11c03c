/** What `compile` does for every target. */

import { type CompileOptions, checkCompileOptions, TARGETS } from "../api/compile-options.ts";
import type { ShaderInput } from "../api/metal.ts";
import type { Modules, Stages } from "../api/sources.ts";
import { amending } from "../base/errors.ts";
import type { GuardOptions } from "../guard/options.ts";
import { parseJsonObject } from "../job/json.ts";
import type { SourceMap } from "../machine/source-map.ts";
import { errorFields, jsonText, type Mode, partErrors, type Result, type Task, titled } from "./action.ts";
import { Batch, type WithPaths } from "./batch.ts";
import type { BatchCommand } from "./batch-command.ts";
import { checkFlags } from "./flags.ts";
import { readFile, readInput } from "./inputs.ts";
import { fileNamePart } from "./outputs.ts";
import { statisticsText } from "./statistics/text.ts";
import { setUpTuning, type TuningFlags } from "./statistics/tuning.ts";
import { choiceOf } from "./terminal.ts";
import { type Perform, performChunk } from "./work.ts";
import type { OutputFile } from "./write-files.ts";

export interface Named {
  entry: string;
  stage: string;
}

interface Measured extends Named {
  stats: object;
  sourceMap?: SourceMap;
}

export interface CompileFlags extends TuningFlags {
  link?: boolean;
  entry?: string[];
  state?: string;
  waveSize?: number;
  maxVgprs?: number;
  maxSgprs?: number;
  maxRegisters?: number;
  workgroupSize?: number[];
  threadgroupMemory?: number[];
}

export interface CompileSettings {
  options: CompileOptions;
  guard?: GuardOptions;
  /** Whether to print statistics, and whether to give rows of them. */
  stats?: boolean;
  csv?: boolean;
}

/** The modules and options to compile, and what a step before compiling adds to each stage's results. */
export interface Prepared {
  modules: ShaderInput[];
  options: CompileOptions;
  fieldsOf?(stage: Named): object;
  /** `name` is that of the output. */
  filesOf?(stage: Named, name: string): OutputFile[];
}

/** How the targets of one bundle differ from the others. */
export interface Compiler<Flags, Stage> {
  /** Throws a `UsageError` for flags that are wrong. */
  settingsOf(flags: Flags): CompileSettings;
  check(options: CompileOptions): void;
  prepare?(modules: Uint8Array[], settings: CompileSettings, isPipeline: boolean): Prepared;
  compile(source: Modules, options: CompileOptions): Stages<Stage>;
  /** `more` are the fields that `prepare` adds. */
  filesOf(stage: Stage, more: object | undefined): OutputFile[];
  textOf(stage: Stage): string;
  /** With the statistics that take time to work out. */
  withStatistics?(stage: Stage): Stage;
  /** What starts a comment in that text. */
  comment: string;
}

/** Of the format of the `.json` side file. */
const SIDE_FILE_VERSION = 1;
const SOURCE_MAP_VERSION = 1;

export function jsonFile(extension: string, facts: object): OutputFile {
  return { extension, data: jsonText(facts) };
}

export function sideFile(stage: object): OutputFile {
  return jsonFile(".json", { version: SIDE_FILE_VERSION, ...stage, code: undefined, sourceMap: undefined });
}

export function sourceMapFile(sourceMap: SourceMap): OutputFile {
  return { extension: ".map.json", data: `${JSON.stringify({ version: SOURCE_MAP_VERSION, ...sourceMap })}\n` };
}

export function optionsOf(flags: CompileFlags): CompileOptions {
  const { target, entry, waveSize, maxVgprs, maxSgprs, maxRegisters, workgroupSize, threadgroupMemory } = flags;
  choiceOf("--target", target, TARGETS);
  const given = Object.entries({
    target,
    entry,
    waveSize,
    maxVgprs,
    maxSgprs,
    maxRegisters,
    workgroupSize,
    threadgroupMemory,
    sourceMap: flags.source,
  }).filter(([, value]) => value !== undefined);
  const options = Object.fromEntries(given) as unknown as CompileOptions;
  const asFlag = (_: string, key: string): string => `--${key.replace(/[A-Z]/, "-$&").toLowerCase()}`;
  checkFlags(
    () => checkCompileOptions(options),
    (message) => message.replace(/options\.(\w+)/, asFlag),
  );
  return options;
}

export function compileCommand<Flags extends CompileFlags, Stage extends Measured>(
  compiler: Compiler<Flags, Stage>,
): BatchCommand<Flags, CompileSettings> {
  const perform: Perform<CompileSettings> = (bytes, settings, task) => compile(compiler, [bytes], settings, task, task);
  return {
    async run(paths, flags) {
      const { state } = flags;
      const settings = { ...compiler.settingsOf(flags), stats: flags.stats, csv: flags.csv !== undefined };
      const batch = new Batch(paths, flags, state === undefined ? [] : [state]);
      batch.withPaths = withStagePaths;
      const writeCsv = setUpTuning(batch, flags, state);
      try {
        if (state !== undefined) settings.options = withState(state, settings.options, compiler.check);
      } catch (error) {
        process.exitCode = batch.attempt([{ path: `${state}`, name: "", inFolder: false }], () => {
          throw error;
        });
        return;
      }
      process.exitCode = flags.link
        ? batch.attempt(batch.inputs, () => compile(compiler, readModules(batch), settings, batch.mode))
        : await batch.processEach(perform, settings);
      writeCsv?.();
    },
    work: (chunk) => performChunk(perform, chunk),
  };
}

/** Adds what `--state` holds beneath the flags' options. */
function withState(path: string, options: CompileOptions, check: (options: CompileOptions) => void): CompileOptions {
  const stated: Partial<CompileOptions> = parseJsonObject(readFile(path), "the state");
  const merged = { ...stated, ...options };
  check({ ...merged, msl: stated.msl });
  if (stated.msl && options.msl) merged.msl = { ...stated.msl, ...options.msl };
  check(merged);
  return merged;
}

function readModules(batch: Batch): Uint8Array[] {
  return batch.inputs.map((input, module) =>
    amending(
      () => readInput(input),
      () => ({ at: { module } }),
    ),
  );
}

const withStagePaths: WithPaths = (fields, paths) => {
  const { stages } = fields as { stages: object[] };
  return { ...fields, stages: stages.map((stage, index) => ({ ...stage, outputs: paths[index] ?? paths[0] })) };
};

/** Without a `task`, the modules are a pipeline. */
function compile<Flags, Stage extends Measured>(
  compiler: Compiler<Flags, Stage>,
  modules: Uint8Array[],
  settings: CompileSettings,
  mode: Mode,
  task?: Task,
): Result {
  const prepared: Prepared = compiler.prepare?.(modules, settings, !task) ?? { modules, options: settings.options };
  const compiled = compiler.compile(task ? prepared.modules[0] : prepared.modules, prepared.options);
  const { errors } = compiled;
  const showsStatistics = mode.writes || mode.json || settings.stats || settings.csv;
  const stages: Stages<Stage>["stages"] = compiled.stages.map(
    (stage) => (showsStatistics && compiler.withStatistics?.(stage)) || stage,
  );
  // For this target, every stage of a module holds the same whole module. A Metal function has its own.
  const written = task && prepared.options.target === "spirv" && !stages[0]?.metal ? stages.slice(0, 1) : stages;
  const hasParts = written.length + errors.length !== 1;
  const result: Result = {
    hasParts,
    errors: partErrors(errors),
    rows: settings.csv ? stages.map(({ entry, stage, stats }) => ({ entry, stage, stats: { ...stats } })) : undefined,
  };
  if (mode.writes) {
    result.outputs = written.map((each) => {
      const { entry, stage } = each;
      const stem = task ? task.stem + (hasParts ? `.${fileNamePart(entry)}.${stage}` : "") : stage;
      const files = compiler.filesOf(each, prepared.fieldsOf?.(each));
      return { stem, files: [...files, ...(prepared.filesOf?.(each, stem) ?? [])] };
    });
  }
  if (mode.prints) {
    const titleOf = ({ stage, entry }: Named): string | undefined =>
      hasParts || task?.several ? `${task?.path ?? "linked"}: ${stage} ${entry}` : undefined;
    const lists = !mode.writes && (!settings.stats || prepared.options.sourceMap);
    const textOf = (stage: Stage): string =>
      (lists ? compiler.textOf(stage) : "") + (settings.stats ? statisticsText(stage.stats, stage.sourceMap) : "");
    result.printed = written.map((stage) => titled(textOf(stage), titleOf(stage), compiler.comment)).join("");
  }
  if (mode.json) {
    result.fields = {
      stages: stages.map((stage) => ({ ...stage, code: undefined, ...prepared.fieldsOf?.(stage) })),
      errors:
        errors.length > 0 ? errors.map((item) => ({ ...item, error: errorFields(item.error.diagnostic) })) : undefined,
    };
  }
  return result;
}
