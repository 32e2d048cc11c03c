// Runs jobs on a driver in a child process, since a stray pointer or a bad module can crash or hang a driver, and
// with it whoever loaded it. The child leaves a file for each job that it finishes, so a new one can go on from there.
import { type ChildProcess, fork, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import type { RunOptions } from "../api/run.ts";
import { type Diagnostic, InternalError, ShaderError } from "../base/errors.ts";
import type { FaultReport } from "../guard/report/fault.ts";
import type { Job, ReadFile, RunResult } from "../job/job.ts";
import { loadJob } from "../job/load.ts";
import type { ScriptResult } from "../script/run.ts";
import type { Script } from "../script/script.ts";
import { DEFAULT_TIMEOUT_SECONDS, type DeviceOptions, timeoutError, vulkanError } from "./options.ts";

export interface VulkanOptions extends DeviceOptions, Pick<RunOptions, "readFile" | "guard"> {
  /** The environment that the driver sees; this process's by default. */
  env?: NodeJS.ProcessEnv;
  /** Takes what the driver and its layers print, which by default goes to standard error. */
  onOutput?: (text: string) => void;
}

type Result = RunResult<FaultReport> | ScriptResult<FaultReport>;

export type Work = { job: Job } | { script: Script };

export interface Request {
  work: Work[];
  files: Map<string, Uint8Array>;
  options: DeviceOptions & Pick<RunOptions, "guard">;
}

export type Reply = { result: Result } | { refusal: Diagnostic } | { bug: string };

/** Time for a child to start and to compile, beyond that which its work on the device may take. */
const SLACK_SECONDS = 20;

/** Gives each job's result or refusal. `worker` is the path of the bundle of worker.ts. */
export function runIsolated(
  worker: string,
  jobs: Job[],
  options: VulkanOptions,
): (RunResult<FaultReport> | ShaderError)[] {
  const outcomes = perform(
    worker,
    jobs.map((job) => ({ job })),
    filesOf(jobs, options.readFile),
    options,
  );
  return outcomes as (RunResult<FaultReport> | ShaderError)[];
}

/** Likewise for scripts, whose jobs share a device. */
export function runScriptsIsolated(
  worker: string,
  scripts: Script[],
  options: VulkanOptions,
): (ScriptResult<FaultReport> | ShaderError)[] {
  const outcomes = perform(
    worker,
    scripts.map((script) => ({ script })),
    new Map(),
    options,
  );
  return outcomes as (ScriptResult<FaultReport> | ShaderError)[];
}

function perform(
  worker: string,
  work: Work[],
  files: Request["files"],
  options: VulkanOptions,
): (Result | ShaderError)[] {
  const { readFile, env, onOutput = (text) => process.stderr.write(text), ...forDevice } = options;
  const seconds = options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
  const folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
  try {
    const request: Request = { work, files, options: forDevice };
    writeFileSync(join(folder, "request"), serialize(request));
    const outcomes: (Result | ShaderError)[] = [];
    while (outcomes.length < work.length) {
      const first = outcomes.length;
      const child = spawnSync(process.execPath, [worker, folder, String(first)], {
        env,
        encoding: "utf8",
        timeout: Math.ceil((seconds + SLACK_SECONDS) * 1000),
        killSignal: "SIGKILL",
        maxBuffer: Number.POSITIVE_INFINITY,
      });
      if (child.stdout || child.stderr) onOutput(child.stdout + child.stderr);
      for (let path = join(folder, String(first)); existsSync(path); path = join(folder, String(outcomes.length))) {
        outcomes.push(outcomeOf(deserialize(readFileSync(path))));
      }
      // A job is blamed only if it ends a child that ran nothing before it.
      if (outcomes.length > first) continue;
      if ((child.error as NodeJS.ErrnoException | undefined)?.code === "ETIMEDOUT")
        outcomes.push(timeoutError(seconds));
      else if (child.error) throw child.error;
      else outcomes.push(crashError(child.signal ?? `status ${child.status}`));
    }
    return outcomes;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Keeps one child for jobs that come one at a time, since starting a driver takes longer than most jobs do. */
export class DriverSession {
  private child: ChildProcess | undefined;
  private hasFinishedOne = false;

  /** Every job must ask for the same device. */
  constructor(private readonly worker: string) {}

  async run(job: Job, options: VulkanOptions): Promise<RunResult<FaultReport> | ShaderError> {
    const { readFile, env, onOutput, ...forDevice } = options;
    const seconds = options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
    const request: Request = { work: [{ job }], files: filesOf([job], readFile), options: forDevice };
    this.child ??= fork(this.worker, { env, execArgv: [], serialization: "advanced", stdio: [0, 2, 2, "ipc"] });
    const { child } = this;
    let timer: NodeJS.Timeout | undefined;
    const reply = await new Promise<Reply | ShaderError>((resolve, reject) => {
      timer = setTimeout(() => resolve(timeoutError(seconds)), (seconds + SLACK_SECONDS) * 1000);
      child.removeAllListeners("message").removeAllListeners("close").removeAllListeners("error");
      child.on("message", resolve).on("error", reject);
      child.on("close", (status, signal) => resolve(crashError(signal ?? `status ${status}`)));
      child.send(request, () => {});
    }).finally(() => clearTimeout(timer));
    const outcome = reply instanceof ShaderError ? reply : (outcomeOf(reply) as RunResult<FaultReport> | ShaderError);
    if (!(outcome instanceof ShaderError)) {
      this.hasFinishedOne = true;
      return outcome;
    }
    // A driver that has failed is not trusted again, and a crash counts only in a child that ran nothing before.
    const isInDoubt = this.hasFinishedOne && outcome.code === "vulkan/crash";
    this.close();
    return isInDoubt ? this.run(job, options) : outcome;
  }

  close(): void {
    this.child?.kill("SIGKILL");
    this.child = undefined;
    this.hasFinishedOne = false;
  }
}

/** A function cannot go to the child, so the files go instead. Loading the jobs here shows which they name. */
function filesOf(jobs: Job[], readFile: ReadFile | undefined): Request["files"] {
  const files: Request["files"] = new Map();
  if (!readFile) return files;
  for (const job of jobs) {
    loadJob(job, (path) => {
      const bytes = files.get(path) ?? readFile(path);
      files.set(path, bytes);
      return bytes;
    });
  }
  return files;
}

function outcomeOf(reply: Reply): Result | ShaderError {
  if ("bug" in reply) throw new InternalError(reply.bug);
  if ("refusal" in reply) return new ShaderError(reply.refusal);
  // They come as views of the whole reply, where other engines give each image a buffer of its own.
  for (const image of "images" in reply.result ? Object.values(reply.result.images) : [])
    image.bytes = image.bytes.slice();
  return reply.result;
}

function crashError(how: string): ShaderError {
  const hint = "A bad memory access does this on a CPU driver, and --guard would report it; so can an invalid module.";
  return vulkanError("crash", `the Vulkan driver crashed (${how})`, hint);
}
