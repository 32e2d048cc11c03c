// The child process of isolated.ts. Its arguments are the folder that they share, and the first job to run.
// Without them, it answers each message.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { ShaderError } from "../base/errors.ts";
import type { FaultReport } from "../guard/report/fault.ts";
import type { Job, ReadFile, RunResult } from "../job/job.ts";
import { executeScript } from "../script/run.ts";
import { Device } from "./device.ts";
import type { Reply, Request, Work } from "./isolated.ts";
import { runOnDevice } from "./run.ts";

let device: Device | undefined;

function replyTo(work: Work, { files, options }: Request): Reply {
  const readFile: ReadFile | undefined = files.size > 0 ? (path) => files.get(path) as Uint8Array : undefined;
  try {
    const opened = device ?? new Device(options);
    device = opened;
    opened.timeoutSeconds = options.timeoutSeconds ?? opened.timeoutSeconds;
    const runJob = (job: Job): RunResult<FaultReport> => runOnDevice(opened, job, { readFile, guard: options.guard });
    if (!("script" in work)) return { result: runJob(work.job) };
    for (const feature of work.script.features) opened.requireIfKnown(feature.replace(/.*\./, ""));
    return { result: executeScript(work.script, runJob) };
  } catch (error) {
    return error instanceof ShaderError ? { refusal: error.diagnostic } : { bug: String((error as Error).stack) };
  }
}

function serveFolder(folder: string, first: number): void {
  const request: Request = deserialize(readFileSync(join(folder, "request")));
  for (let index = first; index < request.work.length; index++) {
    writeFileSync(join(folder, "partial"), serialize(replyTo(request.work[index], request)));
    renameSync(join(folder, "partial"), join(folder, String(index)));
    // A plain exit would wait for the driver's threads.
    if (device?.isStuck) process.kill(process.pid, "SIGKILL");
  }
  device?.close();
}

const [folder, first] = process.argv.slice(2);
if (folder !== undefined) serveFolder(folder, Number(first));
else {
  process.on("message", (request: Request) => process.send?.(replyTo(request.work[0], request)));
  process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
}
