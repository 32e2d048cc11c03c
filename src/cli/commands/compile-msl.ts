/** `compile --target msl`. For a large batch, this bundle is also the script of the threads. */
import { isMainThread, threadId, workerData } from "node:worker_threads";
import { checkMslOptions, compileMsl } from "../../api/compile-msl.ts";
import type { CompileOptions } from "../../api/compile-options.ts";
import { type Diagnostic, ShaderError } from "../../base/errors.ts";
import type { GuardOptions } from "../../guard/options.ts";
import { Batch, type Outcome, SHADER_EXTENSION, stemOf } from "../batch.ts";
import {
  type CompileFlags,
  optionsOf,
  outcomeOf,
  type Prepared,
  readModules,
  sideFile,
  stemsOf,
  withState,
} from "../compiling.ts";
import { guardFirst } from "../guard-first.ts";
import { type GuardFlags, guardOptionsOf } from "../guard-flags.ts";
import { type Input, readInput, STANDARD_STREAM } from "../inputs.ts";
import { type Output, writeTogether } from "../outputs.ts";
import { Progress } from "../progress.ts";
import { type Exit, isStdoutClosed, UsageError } from "../terminal.ts";
import { serve, spread, threadsFor } from "../threads.ts";

interface MslFlags extends CompileFlags, GuardFlags {
  guard?: boolean;
  mslVersion?: string;
  mslIos?: boolean;
  mslBindings?: string;
  mslArgumentBuffers?: boolean;
  mslLineDirectives?: boolean;
  mslOption?: string[];
}

interface Settings {
  options: CompileOptions;
  guard?: GuardOptions;
  json: boolean;
}

/** The result for one input, as data that can pass between threads. */
interface Translated {
  /** Those that are still to be written or printed. */
  outputs: (Output & { title: string })[];
  qualified: boolean;
  fields: { stages?: { outputs?: string[] }[] };
  errors: Diagnostic[];
}

interface Task {
  input: Input;
  /** The path, without an extension, that is set aside for its output. */
  base?: string;
  isNew?: boolean;
}

type Reply = Translated | { refusal: Diagnostic } | { bug: string };

export async function compileMslCommand(paths: string[], flags: MslFlags): Promise<Exit> {
  const guard = flags.guard ? guardOptionsOf(flags) : undefined;
  const fromFlags = mslOptionsOf(flags);
  const batch = new Batch(paths, flags, flags.state === undefined ? [] : [flags.state]);
  const options = withState(batch, flags, fromFlags, checkMslOptions);
  if (options === undefined) return batch.status();
  const settings = { options, guard, json: batch.json };
  if (flags.link) {
    batch.attempt(batch.inputs, () => deliver(batch, translate(readModules(batch), settings), "linked", false));
    return batch.status();
  }
  const progress = new Progress(batch.inputs.length);
  const report = (reply: Reply | undefined, index: number): boolean => {
    const input = batch.inputs[index];
    const known = reply ?? perform({ input }, settings);
    if (batch.json || !batch.destination || !("errors" in known) || known.errors.length > 0) progress.clear();
    batch.attempt([input], () => deliver(batch, unwrap(known), input.path, batch.several));
    if (batch.several) progress.show(index + 1);
    return batch.destination !== undefined || !isStdoutClosed();
  };
  try {
    if (threadsFor(batch.inputs.length) > 1) await spread(import.meta.url, settings, tasksOf(batch, settings), report);
    else batch.inputs.every((_, index) => report(undefined, index));
  } finally {
    progress.clear();
  }
  return batch.finish();
}

function mslOptionsOf(flags: MslFlags): CompileOptions {
  const named = {
    version: flags.mslVersion,
    platform: flags.mslIos && "ios",
    bindings: flags.mslBindings,
    argumentBuffers: flags.mslArgumentBuffers,
    lineDirectives: flags.mslLineDirectives,
  };
  const given = Object.entries(named).filter(([, value]) => value !== undefined);
  const options = { ...optionsOf(flags), msl: Object.fromEntries([...(flags.mslOption ?? []).map(pairOf), ...given]) };
  try {
    checkMslOptions(options);
  } catch (error) {
    throw error instanceof ShaderError
      ? new UsageError(error.message.replace("options.msl.", "the Metal option "))
      : error;
  }
  return options;
}

function pairOf(text: string): [string, unknown] {
  const [, name, value] = /^(\w+)=(.+)$/s.exec(text) ?? [];
  if (name === undefined) throw new UsageError(`--msl-option takes NAME=VALUE, not ${JSON.stringify(text)}`);
  if (["version", "platform", "bindings"].includes(name)) return [name, value];
  try {
    return [name, JSON.parse(value)];
  } catch {
    throw new UsageError(`the value of --msl-option ${name} must be JSON, such as true or 256`);
  }
}

/** A thread writes the output of a shader whose name is free. Other names are settled here, in the inputs' order. */
function tasksOf({ inputs, destination }: Batch, { guard }: Settings): (Task | undefined)[] {
  destination?.isStream(true);
  const extensions = [".metal", ".json", ...(guard ? [".sites.json", ".h"] : [])];
  return inputs.map((input) => {
    if (input.problem || input.path === STANDARD_STREAM) return undefined;
    return {
      input,
      base: SHADER_EXTENSION.test(input.path) ? destination?.reserve(stemOf(input), extensions) : undefined,
      isNew: destination?.isNew,
    };
  });
}

function prepare(modules: Uint8Array[], { options, guard }: Settings): Prepared {
  if (guard === undefined) return { modules, options };
  const guardsImages = guard.sites === undefined && (guard.kinds?.includes("image") ?? true);
  const msl = guardsImages ? { ...options.msl, guardImageAtomics: false } : options.msl;
  return guardFirst(guard)(modules, { ...options, msl });
}

/** Without an `input`, the modules are a pipeline. */
function translate(modules: Uint8Array[], settings: Settings, input?: Input): Translated {
  const prepared = prepare(modules, settings);
  const result = compileMsl(input ? prepared.modules[0] : prepared.modules, prepared.options);
  const qualified = result.stages.length + result.errors.length > 1;
  const stems = input ? stemsOf(input, result.stages, qualified) : result.stages.map(({ stage }) => stage);
  const outputs = result.stages.map((stage, index) => ({
    stem: stems[index],
    title: `${stage.stage} ${stage.entry}`,
    files: [
      { extension: ".metal", data: stage.code },
      sideFile({ ...stage, ...prepared.fieldsOf?.(stage.stage) }),
      ...(prepared.filesOf?.(stage.stage, stems[index]) ?? []),
    ],
  }));
  const { fields, errors = [] } = outcomeOf(result, prepared, []);
  return {
    outputs,
    qualified,
    fields: settings.json ? fields : {},
    errors: errors.map(({ diagnostic }) => diagnostic),
  };
}

function perform({ input, base, isNew }: Task, settings: Settings): Reply {
  try {
    const translated = translate([readInput(input)], settings, input);
    if (base === undefined || translated.qualified) return translated;
    const [{ files }] = translated.outputs.splice(0);
    const paths = files.map(({ extension }) => base + extension);
    writeTogether(
      paths,
      files.map(({ data }) => data),
      { thread: threadId, areNew: isNew },
    );
    noteOutputs(translated, [paths]);
    return translated;
  } catch (error) {
    return error instanceof ShaderError ? { refusal: error.diagnostic } : { bug: (error as Error).message };
  }
}

function unwrap(reply: Reply): Translated {
  if ("refusal" in reply) throw new ShaderError(reply.refusal);
  if ("bug" in reply) throw new Error(reply.bug);
  return reply;
}

function noteOutputs({ fields }: Translated, paths: string[][]): void {
  for (const [index, stage] of fields.stages?.entries() ?? []) stage.outputs = paths[index];
}

function deliver(batch: Batch, translated: Translated, source: string, isOneOfSeveral: boolean): Outcome {
  const { outputs, fields, errors } = translated;
  const several = isOneOfSeveral || translated.qualified;
  if (batch.destination === undefined) {
    for (const { files, title } of batch.json ? [] : outputs) {
      batch.printText(files[0].data as string, several ? `${source}: ${title}` : undefined, "//");
    }
  } else if (outputs.length > 0) {
    noteOutputs(translated, batch.destination.write(outputs, several));
  }
  return { fields, errors: errors.map((diagnostic) => new ShaderError(diagnostic)) };
}

if (!isMainThread && workerData?.options) serve((task: Task | undefined) => task && perform(task, workerData));
