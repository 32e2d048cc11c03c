import { execFileSync } from "node:child_process";
import { required, tools } from "./oracles.ts";

export function spirvOpt(module: Uint8Array, pass = "-O"): Uint8Array {
  const options = [pass, "--skip-validation", "-", "-o", "-"];
  return new Uint8Array(execFileSync(required(tools.spirvOpt, "spirv-opt"), options, { input: module }));
}
