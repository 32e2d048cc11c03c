// One side of the guard benchmark, in a process of its own: layers and pipeline caches are per process.
// It reads a request from standard input, and writes its figures to the file that its argument names.
// Until then that file names the workload that is running.
import { readFileSync, writeFileSync } from "node:fs";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "node:zlib";
import { guard } from "../../src/api/guard.ts";
import { guardJob } from "../../src/api/guard-job.ts";
import { loadJob } from "../../src/job/load.ts";
import { PipelineStage, QueryResult, QueryType } from "../../src/vulkan/api.generated.ts";
import { Device } from "../../src/vulkan/device.ts";
import { DeviceJob } from "../../src/vulkan/engine.ts";
import { DeviceMemory } from "../../src/vulkan/memory.ts";
import { type Scope, withScope } from "../../src/vulkan/scope.ts";
import { wallMilliseconds } from "../measure.ts";
import { WORKLOADS, type Workload } from "./workloads.ts";

export interface SideRequest {
  guarded: boolean;
  /** Times one dispatch of each, and no pipelines, to show that the workloads make no bad access. */
  onlyCheck?: boolean;
  /** By workload's name. Where `repeats` is absent, this side chooses it. */
  workloads: Map<string, { shader: Uint8Array; repeats?: number }>;
  /** Compute shaders that are only compiled. */
  pipelines: Uint8Array[];
}

/** Times are in milliseconds. */
export interface Figures {
  repeats: number;
  dispatch: number;
  /** With the time of guarding, on the side that guards. */
  creation: number;
  /** How much longer the first dispatch takes than the second, since a driver may put off compiling until then. */
  deferred: number;
  /** Of the buffers that hold no pointers. */
  checksum: number;
}

export interface SideReply {
  device: string;
  isCpu: boolean;
  libraries: string[];
  workloads: Map<string, Figures>;
  pipelines: number[];
}

const LEAST_DISPATCH_MS = 1;
/** A GPU lowers its clock while the host fills buffers, and takes a while under load to raise it. */
const TIMING_MS = 400;

const request: SideRequest = deserialize(readFileSync(0));
// Robust access would do some of the guards' work, and GPU-AV leaves out the checks that it covers.
const device = new Device({ robust: false, timeoutSeconds: 120 });
const { vk } = device;
/** Enough to fill a large GPU several times over. */
const invocations = device.isCpu ? 1 << 12 : 1 << 20;
let nextSalt = 0xffff0000;

function guardingTime(shader: Uint8Array): number {
  return request.guarded ? Math.min(...Array.from({ length: 9 }, () => wallMilliseconds(() => guard(shader)))) : 0;
}

function timeOnDevice(scope: Scope, record: (commands: bigint) => void): number {
  const pool = scope.create("QueryPool", { queryType: QueryType.Timestamp, queryCount: 2 });
  scope.submit((commands) => {
    vk.CmdResetQueryPool(commands, pool, 0, 2);
    vk.CmdWriteTimestamp(commands, PipelineStage.BottomOfPipe, pool, 0);
    record(commands);
    vk.CmdWriteTimestamp(commands, PipelineStage.BottomOfPipe, pool, 1);
  });
  const ticks = new BigUint64Array(2);
  vk.GetQueryPoolResults(device.handle, pool, 0, 2, ticks.byteLength, ticks, 8, QueryResult.Of64 | QueryResult.Wait);
  return (Number(ticks[1] - ticks[0]) * device.limits.timestampPeriod) / 1e6;
}

function measure(scope: Scope, workload: Workload, shader: Uint8Array, givenRepeats?: number): Figures {
  const memory = new DeviceMemory(scope);
  const job = loadJob({ shader, specialization: { 0: nextSalt++ }, ...workload.job(invocations) }, undefined, memory);
  const compared = ["results", "target", "after", "bodies", "commands", "values"].flatMap(
    (name) => job.buffers.get(name) ?? [],
  );
  workload.link?.(job, memory);
  const guarded = request.guarded ? guardJob(job, {}) : undefined;
  const onDevice = new DeviceJob(memory, job);
  const [pass] = onDevice.passes;
  let pipeline = 0n;
  const creation = guardingTime(shader) + wallMilliseconds(() => (pipeline = pass.createPipeline(scope)));

  const groups = job.dispatch?.groups ?? [];
  const [width] = groups;
  const time = (): number => timeOnDevice(scope, (commands) => pass.record(commands, pipeline));
  groups[0] = 1;
  const deferred = wallMilliseconds(time) - wallMilliseconds(time);
  groups[0] = width;
  groups[2] = givenRepeats ?? 1;
  const least = (milliseconds: number): number => {
    const end = performance.now() + milliseconds;
    let best = time();
    while (!request.onlyCheck && performance.now() < end) best = Math.min(best, time());
    return best;
  };
  let dispatch = least(TIMING_MS);
  while (givenRepeats === undefined && dispatch < LEAST_DISPATCH_MS) {
    groups[2] = Math.ceil((1.3 * groups[2] * LEAST_DISPATCH_MS) / dispatch);
    dispatch = least(TIMING_MS);
  }

  onDevice.download();
  const faults = guarded?.faults() ?? [];
  if (faults.length > 0) throw new Error(`${workload.name} made bad accesses: ${JSON.stringify(faults)}`);
  const checksum = compared.reduce((sum, { bytes }) => crc32(bytes, sum), 0);
  return { repeats: groups[2], dispatch, creation, deferred, checksum };
}

function timePipeline(scope: Scope, shader: Uint8Array): number {
  const memory = new DeviceMemory(scope);
  const job = loadJob({ shader: request.guarded ? guard(shader).code : shader }, undefined, memory);
  const [pass] = new DeviceJob(memory, job).passes;
  return guardingTime(shader) + wallMilliseconds(() => pass.createPipeline(scope));
}

const chosen = WORKLOADS.flatMap((workload) => {
  const given = request.workloads.get(workload.name);
  return given && !(workload.isLarge && device.isCpu) ? [{ workload, ...given }] : [];
});
// The first pipeline pays for starting the driver's compiler, and the layer's; the first modules, for starting V8's.
withScope(device, (scope) => measure(scope, WORKLOADS[0], WORKLOADS[0].shader(), 1));
for (let call = 0; request.guarded && call < 100; call++) guardingTime(chosen[call % chosen.length].shader);

const reply: SideReply = {
  device: device.name,
  isCpu: device.isCpu,
  workloads: new Map(
    chosen.map(({ workload, shader, repeats }) => {
      writeFileSync(process.argv[2], serialize(workload.name));
      return [workload.name, withScope(device, (scope) => measure(scope, workload, shader, repeats))];
    }),
  ),
  pipelines: request.pipelines.map((shader) => withScope(device, (scope) => timePipeline(scope, shader))),
  libraries: (process.report.getReport() as { sharedObjects: string[] }).sharedObjects,
};
writeFileSync(process.argv[2], serialize(reply));
device.close();
