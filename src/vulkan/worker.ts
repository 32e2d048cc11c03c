// The child process of isolated.ts. Its arguments are the folder that they share, and the first job to run.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { ShaderError } from "../base/errors.ts";
import type { Job, ReadFile } from "../job/job.ts";
import { Device } from "./device.ts";
import type { Reply, Request } from "./isolated.ts";
import { runOnDevice } from "./run.ts";

const [folder, first] = process.argv.slice(2);
const { jobs, files, options }: Request = deserialize(readFileSync(join(folder, "request")));
const readFile: ReadFile | undefined = files.size > 0 ? (path) => files.get(path) as Uint8Array : undefined;
let device: Device | undefined;

function replyTo(job: Job): Reply {
  try {
    device ??= new Device(options);
    return { result: runOnDevice(device, job, { readFile, guard: options.guard }) };
  } catch (error) {
    return error instanceof ShaderError ? { refusal: error.diagnostic } : { bug: String((error as Error).stack) };
  }
}

for (let index = Number(first); index < jobs.length; index++) {
  writeFileSync(join(folder, "partial"), serialize(replyTo(jobs[index])));
  renameSync(join(folder, "partial"), join(folder, String(index)));
  // A plain exit would wait for the driver's threads.
  if (device?.isStuck) process.kill(process.pid, "SIGKILL");
}
device?.close();
