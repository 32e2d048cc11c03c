import type { Command } from "commander";
import { addCommand, wholeNumber } from "./common.ts";

export function defineCompare(program: Command): void {
  const summary = "compare the statistics of two batches, the largest regressions first";
  addCommand(program, { name: "compare", summary, examples: ["before.csv after.csv"] })
    .argument("<before>", "a file that compile --csv wrote, or - for standard input")
    .argument("<after>", "another")
    .option("--top <count>", "how many regressions and improvements to show", wholeNumber, 20)
    .action(async (before, after, flags) => {
      process.exitCode = (await import("../commands/compare.ts")).compareCommand(before, after, flags);
    });
}
