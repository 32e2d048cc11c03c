import { spawnSync } from "node:child_process";
import { required, tools } from "./oracles.ts";

/** What spirv-val says against a module for Vulkan 1.3 with scalar block layout: nothing, if it is valid. */
export function validationErrors(module: Uint8Array): string {
  const options = ["--target-env", "vulkan1.3", "--scalar-block-layout", "-"];
  const { status, stderr } = spawnSync(required(tools.spirvVal, "spirv-val"), options, {
    input: module,
    encoding: "utf8",
  });
  return status === 0 ? "" : stderr || `spirv-val ended with status ${status}`;
}
