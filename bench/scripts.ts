// The engines as judges of small test scripts, and on one large dispatch.
import { spawnSync } from "node:child_process";
import { ENGINES, run } from "../src/api/run.ts";
import { executeScript } from "../src/script/run.ts";
import { runScriptsIsolated } from "../src/vulkan/isolated.ts";
import { compileGlsl } from "../test/support/oracles.ts";
import { corpusScripts } from "../test/support/scripts.ts";
import { bundleProgram, driverEnvironment } from "../test/support/vulkan.ts";
import { median, printTable, wallMilliseconds } from "./measure.ts";
import { commandPath, type Library } from "./product.ts";

const COLD_RUNS = 15;
const GROUPS = 4096;

const KERNEL = `#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
void main() {
  uint hash = gl_GlobalInvocationID.x;
  for (int round = 0; round < 16; round++) hash = (hash ^ hash >> 15) * 0x85ebca6bu + round;
  words[gl_GlobalInvocationID.x] = hash;
}`;

/** Only scripts in SPIR-V assembly, so that glslang takes no part. */
export function printScriptTimes(): void {
  const env = { ...driverEnvironment(), MESA_SHADER_CACHE_DISABLE: "true" };
  const small = corpusScripts().filter(
    ({ name, tags }) => name.includes("spirv1p4") && tags.includes("pipeline-compute"),
  );
  const worker = bundleProgram("src/vulkan/worker.ts");
  const onCpu = (): unknown => small.map((script) => executeScript(script.parse(), run));
  const onVulkan = (count: number): number =>
    wallMilliseconds(() =>
      runScriptsIsolated(
        worker,
        small.slice(0, count).map((script) => script.parse()),
        { env },
      ),
    );
  const cold = (on: string): number[] =>
    small
      .slice(0, COLD_RUNS)
      .map(({ path }) =>
        wallMilliseconds(() => spawnSync(process.execPath, [commandPath(), "run", "--on", on, path], { env })),
      );
  onCpu();
  const times: [string, number, number][] = [
    ["One command each", median(cold("cpu")), median(cold("vulkan"))],
    [
      `${small.length} in a running process`,
      wallMilliseconds(onCpu) / small.length,
      (onVulkan(small.length) - onVulkan(1)) / (small.length - 1),
    ],
  ];
  const rows = times.map(([name, ours, theirs]) => [
    name,
    ours.toFixed(2),
    theirs.toFixed(2),
    `${(theirs / ours).toFixed(1)}x`,
  ]);
  printTable(["A small script, ms to its verdict", "interpreter", "lavapipe", "ratio"], rows);
}

export function printDispatchRates(library: Library): void {
  const job = {
    shader: compileGlsl(KERNEL, "comp"),
    groups: [GROUPS],
    buffers: { words: { set: 0, binding: 0, size: 256 * GROUPS } },
  };
  const rows = ENGINES.map((on) => {
    const milliseconds = Math.min(...[0, 1, 2].map(() => wallMilliseconds(() => library.run(job, { on }))));
    return [on, ((64 * GROUPS) / milliseconds / 1000).toFixed(2)];
  });
  printTable([`${64 * GROUPS} invocations of 16 hash rounds`, "millions a second"], rows);
}
