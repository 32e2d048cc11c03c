import type { Command } from "commander";
import { addCommand } from "./common.ts";

export function defineReduce(program: Command): void {
  addCommand(program, {
    name: "reduce",
    summary: "shrink a module while a command still fails on it, or while engines still disagree on a job",
    output: "the reduced module; it holds the best so far from the start",
    examples: [
      "big.spv -o small.spv -- ./driver-test --shader {}",
      "big.spv -o small.spv --match 'out of registers' -- ./compiler",
      "job.json -o small.spv --on cpu,vulkan",
    ],
  })
    .argument("<input>", "a module, or with --on a JSON job")
    .argument("[command...]", "after --: a program and its arguments; {} stands for the module, which else goes last")
    .option("--match <pattern>", "keep the command's output matching this regular expression, whatever its status")
    .option("--on <engines>", "such as cpu,vulkan-guarded: keep the last disagreeing with the others")
    .option("--shader <path>", "with --on: which of the job's shaders; by default the compute or last fragment shader")
    .option("--device <name>", "with vulkan: part of the device's name")
    .option("--timeout <seconds>", "for each try; by default ten times what the input took, and at least 2")
    .action(async (input, command, flags) => (await import("../commands/reduce.ts")).run(input, command, flags));
}
