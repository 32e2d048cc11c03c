// The time that our guards add to a dispatch and to pipeline creation, beside the time that GPU-AV adds.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { corpusModules } from "../../test/support/corpus.ts";
import { withTemporaryFolder } from "../../test/support/oracles.ts";
import { bundleProgram, driverEnvironment, validationEnvironment } from "../../test/support/vulkan.ts";
import { printTable, sum } from "../measure.ts";
import type { Figures, SideReply, SideRequest } from "./side.ts";
import { WORKLOADS } from "./workloads.ts";

const NO_CACHES = { MESA_SHADER_CACHE_DISABLE: "true", __GL_SHADER_DISK_CACHE: "0" };
const GPU_AV = { VK_LAYER_GPUAV_ENABLE: "1", VK_LAYER_VALIDATE_CORE: "0", VK_LAYER_GPUAV_SAFE_MODE: "1" };
/** Shaders of applications, as opposed to those of compilers' test suites. */
const APPLICATIONS = /^(sascha-willems\/glsl|vello|vksplat|vulkan-samples\/(16bit|compute_nbody|multi_draw))/;

type Sides<T> = Record<"plain" | "ours" | "gpuAv", T>;

function runSide(request: SideRequest, withGpuAv = false): SideReply {
  const env = { ...driverEnvironment(), ...NO_CACHES, ...(withGpuAv && { ...validationEnvironment, ...GPU_AV }) };
  return withTemporaryFolder((folder) => {
    const path = join(folder, "reply");
    const program = bundleProgram("bench/guards/side.ts");
    const child = spawnSync(process.execPath, [program, path], { env, input: serialize(request), maxBuffer: 1 << 28 });
    const output = `${child.stdout}${child.stderr}`;
    const reply: SideReply | string | undefined = existsSync(path) ? deserialize(readFileSync(path)) : undefined;
    // GPU-AV's code for some shaders crashes lavapipe. They are left out of its side from then on.
    if (withGpuAv && child.signal && typeof reply === "string" && request.workloads.delete(reply)) {
      return runSide(request, true);
    }
    if (typeof reply !== "object" || child.status !== 0 || output.includes("Validation Error")) {
      throw new Error(`A side of the benchmark failed (${child.signal ?? child.status}):\n${output.slice(0, 4000)}`);
    }

    if (reply.libraries.some((name) => name.includes("khronos_validation")) !== withGpuAv) {
      throw new Error(`The validation layer was ${withGpuAv ? "not " : ""}loaded.`);
    }
    return reply;
  });
}

/** `only` picks workloads by name; the corpus's pipelines go by the name "Pipelines". */
export function printGuardOverheads(rounds: number, only = /./): void {
  const workloads: SideRequest["workloads"] = new Map(
    WORKLOADS.filter(({ name }) => only.test(name)).map(({ name, shader }) => [name, { shader: shader(), repeats: 1 }]),
  );
  const pipelines = corpusModules()
    .filter(
      ({ name, valid, stages }) => valid && `${stages}` === "comp" && APPLICATIONS.test(name) && only.test("Pipelines"),
    )
    .map(({ bytes }) => bytes);
  // Nothing runs unguarded until the guards have seen it stay in bounds.
  const { device, isCpu } = runSide({ guarded: true, onlyCheck: true, workloads, pipelines: [] });
  for (const workload of workloads.values()) workload.repeats = undefined;

  const replies: Sides<SideReply[]> = { plain: [], ours: [], gpuAv: [] };
  const forGpuAv = new Map(workloads);
  for (let round = 0; round < rounds; round++) {
    replies.plain.push(runSide({ guarded: false, workloads, pipelines }));
    for (const [name, workload] of workloads) workload.repeats = replies.plain[0].workloads.get(name)?.repeats;
    replies.ours.push(runSide({ guarded: true, workloads, pipelines }));
    replies.gpuAv.push(runSide({ guarded: false, workloads: forGpuAv, pipelines }, true));
  }
  const names = [...replies.plain[0].workloads.keys()];

  const all = Object.values(replies).flat();
  const differing = names.filter(
    (name) => new Set(all.flatMap((reply) => reply.workloads.get(name)?.checksum ?? [])).size > 1,
  );
  if (differing.length > 0) throw new Error(`The sides gave different results for: ${differing.join("; ")}.`);

  const least = (of: (reply: SideReply) => number): Sides<number> => {
    const [plain, ours, gpuAv] = Object.values(replies).map((side) => Math.min(...side.map(of)));
    return { plain, ours, gpuAv };
  };
  const rows = (of: (figures: Figures) => number): string[][] =>
    names.map((name) =>
      row(
        name,
        least((reply) => {
          const figures = reply.workloads.get(name);
          return figures ? of(figures) : Number.NaN;
        }),
      ),
    );
  const header = ["unguarded", "ours", "GPU-AV", "ours / unguarded", "GPU-AV / unguarded", "added, ours / GPU-AV"];
  console.log(`Guards on ${device}: the least of ${rounds} rounds.\n`);
  printTable(
    ["Dispatch, ms", ...header],
    rows(({ dispatch }) => dispatch),
  );

  const each = pipelines.map((_, index) => least((reply) => reply.pipelines[index]));
  const [plain, ours, gpuAv] = (["plain", "ours", "gpuAv"] as const).map((side) =>
    sum(each.map((times) => times[side])),
  );
  const corpusRows = each.length > 0 ? [row(`Corpus: ${each.length} compute shaders`, { plain, ours, gpuAv })] : [];
  printTable(["Pipeline creation, ms", ...header], [...rows(({ creation }) => creation), ...corpusRows]);
  if (each.length > 0) {
    const within = each.filter((times) => times.ours - times.plain <= (times.gpuAv - times.plain) / 2).length;
    console.log(`We add at most half of what GPU-AV adds to ${within} of the ${each.length} corpus pipelines.\n`);
  }
  if (isCpu)
    printTable(
      ["With deferred compiling, ms", ...header],
      rows(({ creation, deferred }) => creation + deferred),
    );
}

function row(name: string, { plain, ours, gpuAv }: Sides<number>): string[] {
  const times = [plain, ours, gpuAv].map((time) => (Number.isNaN(time) ? "crashed" : time.toFixed(2)));
  const slowdowns = [ours, gpuAv].map((time) => (Number.isNaN(time) ? "-" : `${(time / plain).toFixed(2)}x`));
  return [name, ...times, ...slowdowns, gpuAv > plain ? ((ours - plain) / (gpuAv - plain)).toFixed(2) : "-"];
}
