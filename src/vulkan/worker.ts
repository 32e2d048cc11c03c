// The child process of isolated.ts. Its arguments are the folder that they share, and the first job to run.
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

const [folder, first] = process.argv.slice(2);
const { work, files, options }: Request = deserialize(readFileSync(join(folder, "request")));
const readFile: ReadFile | undefined = files.size > 0 ? (path) => files.get(path) as Uint8Array : undefined;
let device: Device | undefined;

function replyTo(work: Work): Reply {
  try {
    const opened = device ?? new Device(options);
    device = opened;
    const runJob = (job: Job): RunResult<FaultReport> => runOnDevice(opened, job, { readFile, guard: options.guard });
    if (!("script" in work)) return { result: runJob(work.job) };
    for (const feature of work.script.features) opened.requireIfKnown(feature.replace(/.*\./, ""));
    return { result: executeScript(work.script, runJob) };
  } catch (error) {
    return error instanceof ShaderError ? { refusal: error.diagnostic } : { bug: String((error as Error).stack) };
  }
}

for (let index = Number(first); index < work.length; index++) {
  writeFileSync(join(folder, "partial"), serialize(replyTo(work[index])));
  renameSync(join(folder, "partial"), join(folder, String(index)));
  // A plain exit would wait for the driver's threads.
  if (device?.isStuck) process.kill(process.pid, "SIGKILL");
}
device?.close();
