import type { Command } from "commander";
import { addBatchCommand, wholeNumber } from "./common.ts";
import { addGuardOptions } from "./guard.ts";

export function defineRun(program: Command): void {
  const run = addBatchCommand(program, {
    name: "run",
    summary: "run jobs, or AmberScript and VkRunner test scripts",
    inputs: "JSON jobs, test scripts, folders of them, or - for standard input",
    output: "a PNG file for the job's picture, or a folder for all images",
    examples: ["--guard job.json", "--on gfx600 draw.json -o picture.png", "--on a740 tests/"],
  })
    .option(
      "--on <engine>",
      "cpu for the interpreter, gfx600, gfx900, gfx1030, gfx1100 or a740 to compile and simulate, or vulkan for a real driver",
      "cpu",
    )
    .option("--wave-size <lanes>", "64, the default, or 32 for gfx1030 and gfx1100", wholeNumber)
    .option("--device <name>", "with vulkan: part of the device's name")
    .option("--timeout <seconds>", "with vulkan: how long to wait for the device (default: 60)")
    .action(async (inputs, options) => {
      if (options.on === "cpu") return (await import("../commands/run-interpreted.ts")).run(inputs, options);
      return (await import("../commands/run.ts")).run(inputs, options);
    });
  addGuardOptions(run);
}
