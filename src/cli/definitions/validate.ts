import type { Command } from "commander";
import { addBatchCommand, wholeNumber } from "./common.ts";

const SWITCHES = {
  "relax-block-layout": "align vectors as their components; the default from Vulkan 1.1",
  "uniform-buffer-standard-layout": "lay uniform buffers out as storage buffers are",
  "scalar-block-layout": "align everything as its scalars",
  "workgroup-scalar-block-layout": "the same, for Workgroup blocks",
  "skip-block-layout": "check no offsets or strides",
  "relax-struct-store": "let a store take another struct with the same members and offsets",
  "relax-logical-pointer": "let logical pointers be stored, chosen and returned",
  "allow-localsizeid": "take LocalSizeId before Vulkan 1.3",
  "allow-offset-texture-operand": "take run-time offsets outside gathers",
  "allow-vulkan-32-bit-bitwise": "take bit fields of any width",
  "before-hlsl-legalization": "take what legalization would clean up",
};

const LIMITS = {
  "struct-members": "members of a struct",
  "struct-depth": "structs within structs",
  "local-variables": "variables of a function",
  "global-variables": "global variables",
  "switch-branches": "cases of a switch",
  "function-args": "parameters of a function",
  "control-flow-nesting-depth": "constructs within constructs",
  "access-chain-indexes": "indexes of an access chain",
  "id-bound": "the id bound",
};

export function defineValidate(program: Command): void {
  const examples = ["blur.spv", "dumps/ --target-env vulkan1.2 --scalar-block-layout"];
  const command = addBatchCommand(program, { name: "validate", summary: "check SPIR-V's and Vulkan's rules", examples })
    .option("--target-env <name>", "vulkan1.0 to vulkan1.4, vulkan1.1spv1.4, or spv1.0 to spv1.6; by default vulkan1.3")
    .action(async (inputs, flags) => (await import("../commands/validate.ts")).run(inputs, flags));
  for (const [name, help] of Object.entries(SWITCHES)) command.option(`--${name}`, help);
  for (const [name, what] of Object.entries(LIMITS))
    command.option(`--max-${name} <count>`, `the limit on ${what}`, wholeNumber);
}
