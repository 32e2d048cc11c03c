import { dirname, resolve } from "node:path";
import { reduce } from "../../api/reduce.ts";
import type { Job, ReadFile } from "../../api/run.ts";
import { oneLine } from "../../base/errors.ts";
import { parseJsonObject } from "../../job/json.ts";
import type { CommonOptions, Result } from "../action.ts";
import { Batch } from "../batch.ts";
import { engineOf, secondsOf } from "../engines.ts";
import { CommandFailure } from "../failures/command.ts";
import { EngineFailure } from "../failures/engines.ts";
import { type Failure, TimeLimit } from "../failures/failure.ts";
import { isFolder, STANDARD_STREAM } from "../files.ts";
import { readFile, readInput } from "../inputs.ts";
import { Destination } from "../outputs.ts";
import { beforeSignal } from "../signals.ts";
import { isTerminal, printError, STDERR, UsageError, warn } from "../terminal.ts";
import { failureOf } from "../work.ts";

export interface ReduceFlags extends CommonOptions {
  match?: string;
  on?: string;
  shader?: string;
  device?: string;
  timeout?: string;
}

/** After a chip's name in --on. */
const WAVE32 = "-wave32";
/** After any engine's name, and after the other suffix. */
const GUARDED = "-guarded";

export async function run(path: string, command: string[], flags: ReduceFlags): Promise<void> {
  const { output } = flags;
  if (output === undefined) throw new UsageError("reduce needs -o for its result");
  if (isFolder(path)) throw new UsageError(`reduce takes a file, and ${path} is a folder`);
  const filesRead = [path];
  const failureIn = chooseFailure(command, flags, (relative) => {
    const whole = resolve(dirname(path), relative);
    if (!filesRead.includes(whole)) filesRead.push(whole);
    return readFile(whole);
  });
  const batch = new Batch([path], flags);
  let result: Result;
  try {
    result = await shrink(failureIn(readInput(batch.inputs[0])), output, filesRead, flags.json === true);
  } catch (error) {
    result = { errors: [failureOf(error)] };
  }
  process.exitCode = batch.attempt(batch.inputs, () => result);
}

/** Checks the flags, before any input is read. */
function chooseFailure(command: string[], flags: ReduceFlags, readBeside: ReadFile): (input: Uint8Array) => Failure {
  const { on, match, shader, device } = flags;
  const limit = new TimeLimit(secondsOf(flags.timeout));
  if ((on === undefined) === (command.length === 0))
    throw new UsageError("reduce needs either a command after --, or --on");
  const givenNames = on?.split(",") ?? [];
  const names = givenNames.map((name) => (name.endsWith(GUARDED) ? name.slice(0, -GUARDED.length) : name));
  if (device !== undefined && !names.includes("vulkan")) throw new UsageError("--device needs vulkan in --on");
  if (on === undefined) {
    if (shader !== undefined) throw new UsageError("--shader needs --on");
    if (command[0] === "") throw new UsageError("the command has no name");
    const pattern = match === undefined ? undefined : patternOf(match);
    return (input) => new CommandFailure(input, command, pattern, limit);
  }
  if (match !== undefined) throw new UsageError("--match needs a command");
  const engines = names.map((name, index) => {
    const isNarrow = name.endsWith(WAVE32);
    return engineOf({
      on: isNarrow ? name.slice(0, -WAVE32.length) : name,
      waveSize: isNarrow ? 32 : undefined,
      guard: name !== givenNames[index],
      device: name === "vulkan" ? device : undefined,
    });
  });
  if (engines.length < 2) throw new UsageError("--on takes two engines or more, such as cpu,gfx600");
  return (input) => new EngineFailure(parseJsonObject(input, "a job") as Job, readBeside, shader, engines, limit);
}

function patternOf(text: string): RegExp {
  try {
    return new RegExp(text, "m");
  } catch (error) {
    throw new UsageError(`--match: ${(error as Error).message}`);
  }
}

async function shrink(failure: Failure, output: string, filesRead: string[], isQuiet: boolean): Promise<Result> {
  const showsProgress = !isQuiet && isTerminal(STDERR);
  const isStream = new Destination(output, filesRead).isStream(false);
  const fields = { bytesBefore: 0, bytes: 0, tries: 0, outputs: [output] };
  let best: Uint8Array | undefined;
  const save = (data: Uint8Array): void => {
    fields.outputs = new Destination(output, filesRead)
      .write([{ stem: "reduced", files: [{ extension: ".spv", data }] }], false)
      .flat();
  };
  const summary = (): string => `${fields.bytesBefore} bytes to ${fields.bytes} in ${fields.tries} tries`;
  const finish = (): void => {
    // A persistent worker lives on, and may get a signal later.
    beforeSignal(async () => {});
    failure.close();
    if (showsProgress) printError("\r\x1b[K");
    if (best === undefined) return;
    if (isStream) save(best);
    if (isQuiet) return;
    for (const note of failure.notes?.() ?? []) warn(oneLine(note));
    warn(`${summary()}${output === STANDARD_STREAM ? "" : `: wrote ${oneLine(fields.outputs[0])}`}`);
  };
  beforeSignal(async () => finish());
  const stillFails = (module: Uint8Array): Promise<boolean> => {
    if (showsProgress && best) printError(`\r\x1b[K${summary()}`);
    fields.tries++;
    return failure.showsOn(module);
  };
  const onProgress = (module: Uint8Array): void => {
    if (!isStream) save(module);
    best = module;
    fields.bytesBefore ||= module.length;
    fields.bytes = module.length;
  };
  await reduce(failure.module, stillFails, { onProgress }).finally(finish);
  return { fields };
}
