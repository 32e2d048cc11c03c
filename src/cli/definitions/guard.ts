import { type Command, Option } from "commander";
import { addBatchCommand, addCommand, repeated, wholeNumber } from "./common.ts";

/** Adds the guard's options. In `compile` and `run`, each of them implies --guard. */
export function addGuardOptions(target: Command): void {
  const options = [
    new Option("--kinds <list>", "guard only some of address, descriptor, image and index"),
    new Option("--sites <ids>", "guard only these sites, such as 1,4,5"),
    new Option("--set <number>", "the set of the guard's buffers; by default the first unused").argParser(wholeNumber),
    new Option("--bind <buffer=set:binding>", "another place for one of them; may be repeated").argParser(repeated),
    new Option("--profile <profile>", "bounds by default; translate for guest addresses").choices([
      "bounds",
      "translate",
    ]),
    new Option("--descriptor-layout <layout>", "per-binding by default").choices(["per-binding", "heap"]),
    new Option("--shader-hash <hex>", "names the shader in the descriptor fault record"),
    new Option("--loop-budget <count>", "iterations allowed after a fault: 65536 by default, or none"),
    new Option("--stop", "end an invocation at its first bad read through an address"),
    new Option("--track-pages", "record the guest pages that are written"),
    new Option("--no-range-index", "search the range table, and need no index beside it"),
    new Option("--no-probes", "take the slow path at every address"),
    new Option("--no-early-tests", "add no early fragment tests, as alpha to coverage needs"),
  ];
  if (target.name() !== "guard") target.option("--guard", "guard the shaders first");
  for (const option of options) target.addOption(option.helpGroup("Guard options:").implies({ guard: true }));
}

export function defineGuard(program: Command): void {
  const guard = addBatchCommand(program, {
    name: "guard",
    summary: "make bad memory accesses harmless, and record them",
    output: "the output file, or a folder for several; x.spv also writes the site map x.json and the C header x.h",
    examples: ["walk.spv -o guarded.spv", "--kinds descriptor --descriptor-layout heap --set 1 shaders/ -o guarded/"],
  })
    .option("--entry <name>", "guard only this entry point; may be repeated", repeated)
    .action(async (inputs, options) => (await import("../commands/guard.ts")).run(inputs, options));
  addGuardOptions(guard);
}

export function defineReport(program: Command): void {
  addCommand(program, {
    name: "report",
    summary: "explain the faults that a guarded shader recorded",
    output: "a text file, or a JSON one if it ends in .json",
    examples: ["log.bin guarded.json", "log.bin guarded.json --ranges buffers.json"],
  })
    .argument("<log>", "the fault log as it was read back from the device, or - for standard input")
    .argument("<site-map>", "the JSON file that guard wrote")
    .option("--ranges <file>", "the range table, or JSON with the ranges' names")
    .option("--record", "the input is the fault buffer, which holds the first address fault alone")
    .action(async (log, map, options) => {
      process.exitCode = (await import("../commands/report.ts")).reportCommand(log, map, options);
    });
}
