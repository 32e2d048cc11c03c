/** SPIRV-Tools' verdicts in bulk. */
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SWITCHES, type TargetEnv, type ValidateOptions } from "../../src/validate/options.ts";
import { buildDriver, checkout, tools, withTemporaryFolder } from "../support/oracles.ts";

const prefix = join(checkout, ".oracles");

export const hasOracle: boolean = tools.cc !== undefined && existsSync(join(prefix, "include/spirv-tools/libspirv.h"));

/** The values of spv_target_env. */
const ENVIRONMENT_NUMBERS: Record<TargetEnv, number> = {
  "spv1.0": 0,
  "vulkan1.0": 1,
  "spv1.1": 2,
  "spv1.2": 10,
  "spv1.3": 17,
  "vulkan1.1": 18,
  "spv1.4": 20,
  "vulkan1.1spv1.4": 21,
  "spv1.5": 22,
  "vulkan1.2": 23,
  "spv1.6": 24,
  "vulkan1.3": 25,
  "vulkan1.4": 26,
};

/** For each module: the validator's message, "" if it is valid, or "crash". */
export function oracleVerdicts(modules: readonly Uint8Array[], options: ValidateOptions): string[] {
  const library = join(prefix, "lib");
  const flags = [`-I${prefix}/include`, `-L${library}`, `-Wl,-rpath,${library}`, "-Wl,--allow-shlib-undefined"];
  const driver = buildDriver("test/validate/spirv-val-batch.c", [...flags, "-lSPIRV-Tools-shared"]);
  const environment = ENVIRONMENT_NUMBERS[options.targetEnv ?? "vulkan1.3"];
  const switches = SWITCHES.reduce((bits, name, i) => (options[name] ? bits | (1 << i) : bits), 0);
  const records = modules.flatMap((bytes) => [
    new Uint8Array(Uint32Array.of(environment, switches, bytes.length / 4).buffer),
    bytes,
  ]);
  return withTemporaryFolder((folder) => {
    const path = join(folder, "modules");
    writeFileSync(path, Buffer.concat(records));
    const output = execFileSync(driver, [path], { encoding: "latin1", maxBuffer: 2 ** 29, stdio: "pipe" });
    return output.split("\n").slice(0, -1);
  });
}
