// A job from its description to its result, on a device of this process.

import { guardJob } from "../api/guard-job.ts";
import { translateJob } from "../api/metal-job.ts";
import { prepare, type RunOptions } from "../api/run.ts";
import { ShaderError } from "../base/errors.ts";
import type { FaultReport } from "../guard/report/fault.ts";
import { checkDrawInterface, needs } from "../job/check-shader.ts";
import type { Job, RunResult } from "../job/job.ts";
import { collectResult, type JobShader, type LoadedDispatch, type LoadedDraw, loadJob } from "../job/load.ts";
import type { LaneShader } from "../lane/shader.ts";
import { bindingsOf } from "./descriptors.ts";
import type { Device } from "./device.ts";
import { DeviceJob } from "./engine.ts";
import { DeviceMemory } from "./memory.ts";
import { reflectShader } from "./reflect.ts";
import { withScope } from "./scope.ts";

export function runOnDevice(
  device: Device,
  job: Job,
  { readFile, guard }: Pick<RunOptions, "readFile" | "guard">,
): RunResult<FaultReport> {
  return withScope(device, (scope) => {
    const memory = new DeviceMemory(scope);
    const loaded = loadJob(job, readFile, memory);
    translateJob(loaded);
    const guarded = guard ? guardJob(loaded, guard === true ? {} : guard) : undefined;
    if (loaded.dispatch) check(loaded.dispatch.shader, loaded.dispatch);
    for (const draw of loaded.draws) {
      const [vertex, fragment] = [check(draw.vertex, draw), check(draw.fragment, draw)];
      if (vertex && fragment) checkDrawInterface(vertex, fragment, draw);
    }
    new DeviceJob(memory, loaded).run();
    return { ...collectResult(loaded), faults: guarded?.faults() ?? [] };
  });
}

/**
 * Makes the checks of the other engines, since a driver makes none. A shader that uses more than we can lower still
 * runs, but then all of its code counts as live, and needs its bindings.
 */
function check(shader: JobShader, call: LoadedDispatch | LoadedDraw): LaneShader | undefined {
  try {
    return prepare(shader, call).shader;
  } catch (error) {
    if (!(error instanceof ShaderError && /^(unsupported|limit)\//.test(error.code))) throw error;
  }
  for (const { set, binding, type, elements } of bindingsOf(
    [reflectShader(shader, call.specialization)],
    call.environment,
  )) {
    if (elements.some((element) => element !== undefined)) continue;
    const message = `${shader.path} needs ${needs(type).what} at set ${set}, binding ${binding}, which the job lacks`;
    throw new ShaderError({ code: "job/missing-binding", message });
  }
  return undefined;
}
