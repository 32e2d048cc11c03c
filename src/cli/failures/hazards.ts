/** Whether the result of a job is one that every sound engine must give. */
import { type Backend, type Job, type ReadFile, run, runOn } from "../../api/run.ts";
import { InternalError, ShaderError } from "../../base/errors.ts";
import { interpretCompute, interpretDraw } from "../../interpret/engine.ts";
import { Hazard, HazardWatcher } from "../../interpret/hazards.ts";
import type { Watcher } from "../../interpret/subgroup.ts";
import { Listing } from "../../reduce/listing.ts";
import { perturbed } from "../../reduce/perturb.ts";
import { firstDifferingPlace } from "../../reduce/results.ts";
import { bytesOf } from "../../spirv/binary.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { enumerantName } from "../../spirv/grammar.ts";
import { decodeModule } from "../../spirv/module.ts";
import { readShader } from "../../spirv/read.ts";

/** The interpreter's subgroups have 64 invocations. */
const NARROW = { on: "gfx1100", waveSize: 32 } as const;

function usesSubgroups({ instructions }: Listing): boolean {
  return instructions.some(
    ({ opcode, words }) =>
      opcode === Op.Capability && /^(GroupNonUniform|Subgroup)/.test(enumerantName("Capability", words[1])),
  );
}

function watchedInterpreter(watcher: Watcher): Backend {
  const watched = <Environment>(environment: Environment): Environment => ({ ...environment, watcher });
  return {
    compute: ({ shader }, { environment }) => interpretCompute(shader, watched(environment)),
    draw: (vertex, fragment, { environment }) => interpretDraw(vertex.shader, fragment.shader, watched(environment)),
  };
}

/** Runs the job watched; then guarded, with other values for what is undefined; then in smaller subgroups. */
export function hazardsOf(
  module: Uint8Array,
  jobWith: (module: Uint8Array) => { job: Job; readFile?: ReadFile },
): Set<Hazard> {
  const watcher = new HazardWatcher();
  const { found } = watcher;
  try {
    const given = jobWith(module);
    const expected = runOn(watchedInterpreter(watcher), given.job, given.readFile);
    watcher.endTeam();
    const listing = new Listing(decodeModule(readShader(module)).originalWords);
    const { job, readFile } = jobWith(bytesOf(perturbed(listing)));
    const other = run(job, { readFile, guard: true });
    if (other.faults.length > 0) found.add(Hazard.OutOfBounds);
    else if (firstDifferingPlace(expected, other)) found.add(Hazard.UndefinedValue);
    else if (
      usesSubgroups(listing) &&
      firstDifferingPlace(expected, run(given.job, { ...NARROW, readFile: given.readFile }))
    )
      found.add(Hazard.SubgroupSize);
  } catch (error) {
    if (!(error instanceof ShaderError || error instanceof InternalError)) throw error;
    found.add(Hazard.Unchecked);
  }
  return found;
}
