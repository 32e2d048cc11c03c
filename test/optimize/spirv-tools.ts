/** SPIRV-Tools' library, for checks of more modules than a process each would allow. */
import { execFileSync } from "node:child_process";
import { hasSpirvToolsLibrary, SPIRV_TOOLS_FLAGS } from "../../bench/guards/guarding.ts";
import { buildDriver, findTool } from "../support/oracles.ts";

export const hasSpirvTools: boolean = hasSpirvToolsLibrary && findTool("g++", "c++") !== undefined;

function linesFor(job: string, modules: readonly Uint8Array[]): string[] {
  const program = buildDriver("test/optimize/spirv-tools.cpp", SPIRV_TOOLS_FLAGS);
  const input = Buffer.concat(
    modules.flatMap((module) => [new Uint8Array(Uint32Array.of(module.length / 4).buffer), module]),
  );
  return execFileSync(program, [job], { input, encoding: "utf8", maxBuffer: 2 ** 28 }).split("\n", modules.length);
}

/** What spirv-val says against those that it rejects, each after its name. */
export function rejections(modules: readonly { name: string; bytes: Uint8Array }[]): string[] {
  const lines = linesFor(
    "validate",
    modules.map(({ bytes }) => bytes),
  );
  return lines.flatMap((line, i) => (line === "" ? [] : [`${modules[i].name}: ${line}`]));
}

/** The size of each module after `spirv-opt -O`. */
export function peerSizes(modules: readonly Uint8Array[]): number[] {
  return linesFor("optimize", modules).map(Number);
}
