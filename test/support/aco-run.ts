import type { AmdProgram } from "../../src/amd/program.ts";
import { simulateCompute, simulateDraw } from "../../src/amd/simulator/engine.ts";
import { Rules } from "../../src/amd/simulator/rules.ts";
import { draw } from "../../src/job/draw.ts";
import type { Job, JobDraw, RunResult } from "../../src/job/job.ts";
import { collectResult, loadJob } from "../../src/job/load.ts";

/** A job without shaders, and with at most one draw. */
export type BareJob = Omit<Job, "shader" | "draws"> & { draw?: Omit<JobDraw, "vertex" | "fragment"> };

/** Runs ready-made programs in the simulator: a compute program, or a vertex and a fragment program. */
export function simulatePrograms(programs: AmdProgram[], { draw: bareDraw, ...job }: BareJob): RunResult {
  const rules = "isFromAco" in programs[0] ? Rules.Mesa22 : Rules.Current;
  const unused = new Uint8Array(4);
  const loaded = loadJob(
    bareDraw ? { ...job, draws: [{ ...bareDraw, vertex: unused, fragment: unused }] } : { ...job, shader: unused },
  );
  if (loaded.dispatch)
    simulateCompute(programs[0], loaded.dispatch.environment, rules).dispatch(loaded.dispatch.groups);
  for (const call of loaded.draws) draw(call, simulateDraw(programs[0], programs[1], call.environment, rules));
  return collectResult(loaded);
}
