import { dirname, resolve } from "node:path";
import type { Job, ReadFile, RunResult } from "../../api/run.ts";
import { oneLine, ShaderError } from "../../base/errors.ts";
import type { FaultReport } from "../../guard/report/fault.ts";
import { formatFaults } from "../../guard/report/text.ts";
import { parseJsonObject } from "../../job/json.ts";
import { isScript, parseScript } from "../../script/parse.ts";
import { NOT_SPIRV } from "../../spirv/foreign.ts";
import { decodeText } from "../../spirv/read.ts";
import { type CommonOptions, OTHER_FILE, type Result, type Task } from "../action.ts";
import { Batch } from "../batch.ts";
import { batchCommand } from "../batch-command.ts";
import { type Engine, type EngineFlags, engineOf, runJobOn, runScriptOn } from "../engines.ts";
import { isFolder, statOf } from "../files.ts";
import { compileWithGlslang } from "../glslang.ts";
import { readFile, readInput } from "../inputs.ts";
import { describeResult, save, withoutPixels } from "../job-results.ts";
import { print, printError, UsageError } from "../terminal.ts";

type RunFlags = CommonOptions & EngineFlags;

/** `data` holds a job's buffers and images, or a script's picture. */
interface Outcome extends Result {
  data?: RunResult<FaultReport>;
}

const several = batchCommand({ settingsOf: (flags: RunFlags) => engineOf(flags), perform: runOneOfSeveral });
export const { work } = several;

export async function run(paths: string[], flags: RunFlags): Promise<void> {
  const engine = engineOf(flags);
  const { output } = flags;
  if (paths.length > 1 || isFolder(paths[0])) {
    if (output !== undefined) throw new UsageError("-o takes the results of one job or script");
    return several.run(paths, flags);
  }
  const batch = new Batch(paths, flags);
  process.exitCode = batch.attempt(batch.inputs, () => {
    const filesRead = [paths[0]];
    const { data, ...result } = perform(
      readInput(batch.inputs[0]),
      engine,
      { ...batch.mode, path: paths[0] },
      filesRead,
    );
    if (output === undefined || data === undefined) return result;
    const outputs = save(data, output, filesRead);
    if (!flags.json && output !== "-") for (const path of outputs) print(`wrote ${oneLine(path)}\n`);
    // With -o -, standard output holds the picture or the JSON alone.
    if (!flags.json) (output === "-" ? printError : print)(describeFaults(engine, data.faults));
    return { ...result, fields: { ...result.fields, outputs } };
  });
}

/** A folder also holds the files that its jobs read, and those are passed over. */
function runOneOfSeveral(bytes: Uint8Array, engine: Engine, task: Task): Result {
  const { path } = task;
  const text = decodeText(bytes);
  if (!isScript(text) && !(/^\s*\{/.test(text) && /"(shader|draws)"\s*:/.test(text))) {
    const code = task.inFolder ? OTHER_FILE : NOT_SPIRV;
    throw new ShaderError({ code, message: "this is neither a job nor a test script" });
  }
  const { data, printed, ...result } = perform(bytes, engine, task, []);
  return { ...result, printed: printed && `${oneLine(path)}:${isScript(text) ? " " : "\n"}${printed}` };
}

function perform(
  bytes: Uint8Array,
  engine: Engine,
  { path, json }: Pick<Task, "path" | "json">,
  filesRead: string[],
): Outcome {
  const readBeside: ReadFile = (relative) => {
    // An accent can be one character or two. macOS takes either in a name, so a job written there may have the other.
    const spellings = [relative, relative.normalize("NFC"), relative.normalize("NFD")];
    const paths = spellings.map((spelling) => resolve(dirname(path), spelling));
    filesRead.push(paths.find((each) => statOf(each) !== undefined) ?? paths[0]);
    return readFile(filesRead[filesRead.length - 1]);
  };
  const text = decodeText(bytes);
  if (isScript(text)) return performScript(text, engine, path, readBeside);
  const data = runJobOn(engine, parseJsonObject(bytes, "a job") as Job, readBeside);
  const printed = describeResult(data) + describeFaults(engine, data.faults);
  return { data, printed, fields: json ? withoutPixels(data) : undefined, sawFaults: data.faults.length > 0 };
}

function performScript(text: string, engine: Engine, path: string, readFile: ReadFile): Outcome {
  try {
    const vkRunner = path.endsWith("shader_test") || undefined;
    const script = parseScript(text, { readFile, compileGlsl: compileWithGlslang, vkRunner });
    const { picture, ...fields } = runScriptOn(engine, script);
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
