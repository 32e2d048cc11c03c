/** lavapipe as an oracle: its results, made comparable with those of our engines. */
import type { Job, ReadFile, RunResult } from "../../src/job/job.ts";
import { loadJob } from "../../src/job/load.ts";
import { lavapipeIcd, required, vulkanEnvironment } from "./oracles.ts";
import { hasVulkan, tryOnVulkan } from "./vulkan.ts";

export const hasLavapipe: boolean = hasVulkan && lavapipeIcd !== undefined;

/** Workgroups run in order on one thread. The other settings trade speed for precision in sampling. */
const SETTINGS = {
  LP_NUM_THREADS: "0",
  GALLIVM_PERF: "no_aos_sampling,no_rho_approx",
  MESA_SHADER_CACHE_DISABLE: "true",
};

/** What each job gives, or why it crashed or hung. The jobs after such a one go on in a new process. */
export function runOnLavapipe(
  jobs: readonly Job[],
  { readFile, guard, seconds = 20 }: { readFile?: ReadFile; guard?: boolean; seconds?: number } = {},
): (RunResult | Error)[] {
  const env = vulkanEnvironment(required(lavapipeIcd, "lavapipe"), SETTINGS);
  const outcomes = tryOnVulkan([...jobs], { env, readFile, guard, timeoutSeconds: seconds, onOutput: () => {} });
  return outcomes.map((outcome, index) =>
    outcome instanceof Error ? outcome : withOurAddresses(outcome, jobs[index], readFile),
  );
}

/** The driver's addresses are not ours. */
function withOurAddresses(result: RunResult, job: Job, readFile: ReadFile | undefined): RunResult {
  if (!job.addresses?.length) return result;
  const { buffers } = loadJob(job, readFile);
  for (const { in: name, offset } of job.addresses) {
    const ours = buffers.get(name);
    if (!ours) continue;
    const words = Uint32Array.from(result.buffers[name].u32);
    new Uint8Array(words.buffer).set(ours.bytes.subarray(offset, offset + 8), offset);
    result.buffers[name].u32 = [...words];
  }
  return result;
}
