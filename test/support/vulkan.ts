/** Runs jobs on a real driver: lavapipe, or the one whose manifest SHADERWRIGHT_TEST_ICD names. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { buildSync } from "esbuild";
import { ShaderError } from "../../src/base/errors.ts";
import type { FaultReport } from "../../src/guard/report/fault.ts";
import type { Job, RunResult } from "../../src/job/job.ts";
import { runIsolated, type VulkanOptions } from "../../src/vulkan/isolated.ts";
import { cacheFolder, checkout, lavapipeIcd, required, vulkanEnvironment } from "./oracles.ts";

const prefix = join(checkout, ".oracles");
const layers = join(prefix, "share/vulkan/explicit_layer.d");
const icd = process.env.SHADERWRIGHT_TEST_ICD ?? lavapipeIcd;

export const hasVulkan: boolean = icd !== undefined && existsSync(join(checkout, "node_modules/koffi"));
export const hasValidationLayer: boolean = existsSync(join(layers, "VkLayer_khronos_validation.json"));

/** The layer's manifest names its library without a folder, so without the path a system's older one would load. */
export const validationEnvironment: NodeJS.ProcessEnv = {
  LD_LIBRARY_PATH: [join(prefix, "lib"), process.env.LD_LIBRARY_PATH].filter(Boolean).join(":"),
  VK_LAYER_PATH: layers,
  VK_INSTANCE_LAYERS: "VK_LAYER_KHRONOS_validation",
};

export function driverEnvironment(): NodeJS.ProcessEnv {
  return vulkanEnvironment(required(icd, "lavapipe"), { LD_LIBRARY_PATH: validationEnvironment.LD_LIBRARY_PATH ?? "" });
}

const bundles = new Map<string, string>();

/** Bundles a TypeScript program of the checkout, and returns the path for Node to run. */
export function bundleProgram(source: string): string {
  let path = bundles.get(source);
  if (path !== undefined) return path;
  const options = { bundle: true, platform: "node", format: "esm", packages: "external", write: false } as const;
  const [{ contents }] = buildSync({ ...options, entryPoints: [join(checkout, source)] }).outputFiles;
  const hash = createHash("sha256").update(contents).digest("hex").slice(0, 12);
  path = join(cacheFolder, `${basename(source, ".ts")}-${hash}.mjs`);
  mkdirSync(cacheFolder, { recursive: true });
  writeFileSync(`${path}.${process.pid}`, contents);
  renameSync(`${path}.${process.pid}`, path);
  bundles.set(source, path);
  return path;
}

/** Each job's result, or its refusal. One that crashes or hangs the driver does not touch the others. */
export function tryOnVulkan(jobs: Job[], options: VulkanOptions = {}): (RunResult<FaultReport> | ShaderError)[] {
  return runIsolated(bundleProgram("src/vulkan/worker.ts"), jobs, { env: driverEnvironment(), ...options });
}

/** Starting a driver takes longer than most jobs do, so pass many at once. */
export function runOnVulkan(jobs: Job[], options: VulkanOptions = {}): RunResult<FaultReport>[] {
  return tryOnVulkan(jobs, options).map((outcome) => {
    if (outcome instanceof ShaderError) throw outcome;
    return outcome;
  });
}
