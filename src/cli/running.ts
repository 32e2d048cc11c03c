/** `run`, for any set of engines. */
import { dirname, resolve } from "node:path";
import type { Job, ReadFile, RunResult } from "../api/run.ts";
import { oneLine, ShaderError } from "../base/errors.ts";
import type { FaultReport } from "../guard/report/fault.ts";
import { formatFaults } from "../guard/report/text.ts";
import { parseJsonObject } from "../job/json.ts";
import { isScript, parseScript } from "../script/parse.ts";
import type { ScriptResult } from "../script/run.ts";
import type { Script } from "../script/script.ts";
import { NOT_SPIRV } from "../spirv/foreign.ts";
import { decodeText } from "../spirv/read.ts";
import { type CommonOptions, OTHER_FILE, type Result, type Task } from "./action.ts";
import { Batch } from "./batch.ts";
import { type BatchCommand, batchCommand } from "./batch-command.ts";
import { type Engine, type EngineFlags, engineOf } from "./engines.ts";
import { isFolder, statOf } from "./files.ts";
import { compileWithGlslang } from "./glslang.ts";
import { readFile, readInput } from "./inputs.ts";
import { describeResult, save, withoutPixels } from "./job-results.ts";
import { print, printError, UsageError } from "./terminal.ts";

type RunFlags = CommonOptions & EngineFlags;

const JOB_HINT = 'To run a shader, name it and its buffers in a job: { "shader": "a.spv", ... }. See docs/jobs.md.';

/** `data` holds a job's buffers and images, or a script's picture. */
interface Outcome extends Result {
  data?: RunResult<FaultReport>;
}

/** The engines of one bundle. */
export interface Runner {
  job(engine: Engine, job: Job, readFile: ReadFile): RunResult<FaultReport>;
  script(engine: Engine, script: Script): ScriptResult<FaultReport>;
}

export function runCommand(runner: Runner): BatchCommand<RunFlags, Engine> {
  const several = batchCommand({
    settingsOf: (flags: RunFlags) => engineOf(flags),
    perform: (bytes, engine, task) => runOneOfSeveral(runner, decodeText(bytes), engine, task),
  });
  return {
    work: several.work,
    async run(paths, flags) {
      if (paths.length === 1 && !isFolder(paths[0])) return runAlone(runner, paths[0], flags);
      if (flags.output !== undefined) throw new UsageError("-o takes the results of one job or script");
      return several.run(paths, flags);
    },
  };
}

function runAlone(runner: Runner, path: string, flags: RunFlags): void {
  const engine = engineOf(flags);
  const { output, json = false } = flags;
  const batch = new Batch([path], flags);
  process.exitCode = batch.attempt(batch.inputs, () => {
    const filesRead = [path];
    const text = decodeText(readInput(batch.inputs[0]));
    const readFile = readerBeside(path, filesRead);
    const { data, ...result } = isScript(text)
      ? performScript(runner, text, engine, path, readFile)
      : performJob(runner, text, engine, json, readFile);
    if (output === undefined || data === undefined) return result;
    const outputs = save(data, output, filesRead);
    if (!json && output !== "-") for (const path of outputs) print(`wrote ${oneLine(path)}\n`);
    // With -o -, standard output holds the picture or the JSON alone.
    if (!json) (output === "-" ? printError : print)(describeFaults(engine, data.faults));
    return { ...result, fields: { ...result.fields, outputs } };
  });
}

/** A folder also holds the files that its jobs read, and those are passed over. */
function runOneOfSeveral(runner: Runner, text: string, engine: Engine, { path, json, inFolder }: Task): Result {
  const isJob = /^\s*\{/.test(text) && /"(shader|draws)"\s*:/.test(text);
  if (!isJob && !isScript(text))
    throw new ShaderError({
      code: inFolder ? OTHER_FILE : NOT_SPIRV,
      message: "this is neither a job nor a test script",
    });
  const readFile = readerBeside(path, []);
  const { data, printed, ...result } = isJob
    ? performJob(runner, text, engine, json, readFile)
    : performScript(runner, text, engine, path, readFile);
  return { ...result, printed: printed && `${oneLine(path)}:${isJob ? "\n" : " "}${printed}` };
}

/** Adds each file that it reads to `filesRead`. */
function readerBeside(path: string, filesRead: string[]): ReadFile {
  return (relative) => {
    // An accent can be one character or two. macOS takes either in a name, so a job written there may have the other.
    const spellings = [relative, relative.normalize("NFC"), relative.normalize("NFD")];
    const paths = spellings.map((spelling) => resolve(dirname(path), spelling));
    filesRead.push(paths.find((each) => statOf(each) !== undefined) ?? paths[0]);
    return readFile(filesRead[filesRead.length - 1]);
  };
}

function performJob(runner: Runner, text: string, engine: Engine, json: boolean, readFile: ReadFile): Outcome {
  const data = runner.job(engine, parseJsonObject(text, "a job", JOB_HINT) as Job, readFile);
  const printed = describeResult(data) + describeFaults(engine, data.faults);
  return { data, printed, fields: json ? withoutPixels(data) : undefined, sawFaults: data.faults.length > 0 };
}

function performScript(runner: Runner, text: string, engine: Engine, path: string, readFile: ReadFile): Outcome {
  try {
    const vkRunner = path.endsWith("shader_test") || undefined;
    const script = parseScript(text, { readFile, compileGlsl: compileWithGlslang, vkRunner });
    const { picture, ...fields } = runner.script(engine, script);
    const { verdict, checks, failures, faults } = fields;
    const summary = `${verdict} ${verdict === "failed" ? `${failures.length} of ` : ""}${checks} ${checks === 1 ? "check" : "checks"}`;
    return {
      data: { buffers: {}, images: picture ? { picture } : {}, output: picture && "picture", faults },
      printed: `${summary}\n${describeFaults(engine, faults)}`,
      fields,
      errors: failures.map(({ line, message }) => ({ code: "script/check-failed", message, at: { line } })),
      sawFaults: faults.length > 0,
    };
  } catch (error) {
    if (!(error instanceof ShaderError && error.code.includes("unsupported"))) throw error;
    const { diagnostic } = error;
    return {
      fields: { verdict: "unsupported" },
      errors: [{ ...diagnostic, message: `unsupported: ${diagnostic.message}` }],
    };
  }
}

function describeFaults({ guard }: Engine, faults: FaultReport[]): string {
  return guard ? `\n${formatFaults(faults)}` : "";
}
