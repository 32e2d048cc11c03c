/** What `run --on` names: one of the library's engines, or a real driver in a child process. */

import { join } from "node:path";
import {
  ENGINES,
  type EngineName,
  findEndless,
  type Job,
  jobRunner,
  type ReadFile,
  type RunResult,
  run,
} from "../api/run.ts";
import { readWaveSize } from "../api/wave-size.ts";
import { ShaderError } from "../base/errors.ts";
import type { GuardOptions } from "../guard/options.ts";
import type { FaultReport } from "../guard/report/fault.ts";
import { Field } from "../job/field.ts";
import { executeScript, type ScriptResult } from "../script/run.ts";
import type { Script } from "../script/script.ts";
import { runIsolated, runScriptsIsolated } from "../vulkan/isolated.ts";
import { checkFlags } from "./flags.ts";
import { type GuardFlags, guardOptionsOf } from "./guard-flags.ts";
import { choiceOf, UsageError } from "./terminal.ts";

export interface EngineFlags extends GuardFlags {
  on: string;
  waveSize?: number;
  guard?: boolean;
  device?: string;
  timeout?: string;
}

export interface Engine {
  on: EngineName | "vulkan";
  waveSize?: 32 | 64;
  guard?: GuardOptions;
  device?: string;
  timeoutSeconds?: number;
}

const MOST_SECONDS = 86400;

export function engineOf(flags: EngineFlags): Engine {
  const { device, timeout } = flags;
  const on = choiceOf("--on", flags.on, [...ENGINES, "vulkan"]);
  if (on !== "vulkan" && (device ?? timeout) !== undefined)
    throw new UsageError("--device and --timeout need --on vulkan");
  return {
    on,
    waveSize: waveSizeOf(flags),
    device,
    timeoutSeconds: secondsOf(timeout),
    guard: flags.guard ? guardOptionsOf(flags) : undefined,
  };
}

export function secondsOf(timeout: string | undefined): number | undefined {
  const seconds = timeout === undefined ? undefined : Number(timeout);
  if (seconds === undefined || (seconds > 0 && seconds <= MOST_SECONDS)) return seconds;
  throw new UsageError(`--timeout takes seconds, above 0 and up to ${MOST_SECONDS}, not ${JSON.stringify(timeout)}`);
}

function waveSizeOf({ on, waveSize }: EngineFlags): Engine["waveSize"] {
  return checkFlags(() => readWaveSize(new Field(waveSize, "--wave-size"), on));
}

export const workerPath = (): string => join(import.meta.dirname, "vulkan-worker.cjs");

/** A driver cannot say where it was when its time ran out, so the interpreter looks for the loop. */
function sole<Result>([outcome]: (Result | ShaderError)[], interpret: () => unknown): Result {
  if (!(outcome instanceof ShaderError)) return outcome;
  const endless = outcome.code === "vulkan/timeout" ? findEndless(interpret)?.diagnostic : undefined;
  if (!endless) throw outcome;
  const message = `${outcome.diagnostic.message}; on the interpreter, ${endless.message}`;
  throw new ShaderError({ ...outcome.diagnostic, message, at: endless.at });
}

export function runJobOn(engine: Engine, job: Job, readFile?: ReadFile): RunResult<FaultReport> {
  const { on, waveSize, ...options } = engine;
  if (on !== "vulkan") return run(job, { on, waveSize, readFile, guard: options.guard });
  const interpret = (): unknown => runJobOn({ ...engine, on: "cpu" }, job, readFile);
  return sole(runIsolated(workerPath(), [job], { ...options, readFile }), interpret);
}

export function runScriptOn(engine: Engine, script: Script): ScriptResult<FaultReport> {
  const { on, waveSize, ...options } = engine;
  if (on !== "vulkan") return executeScript(script, jobRunner({ on, waveSize, guard: options.guard }));
  return sole(runScriptsIsolated(workerPath(), [script], options), () => runScriptOn({ ...engine, on: "cpu" }, script));
}
