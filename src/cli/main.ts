/** The arguments of every command. A command's own code is a separate bundle, loaded only when it is run. */
import { Command, CommanderError, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addBatchCommand, addCommand, repeated, wholeNumber } from "./definitions/common.ts";
import { defineCompare } from "./definitions/compare.ts";
import { defineOpt } from "./definitions/opt.ts";
import { defineReduce } from "./definitions/reduce.ts";
import { defineReflect } from "./definitions/reflect.ts";
import { defineAsm, defineDis } from "./definitions/text.ts";
import { defineValidate } from "./definitions/validate.ts";
import { defineWeb } from "./definitions/web.ts";
import { describeBug, Exit, print, systemCode, warn } from "./terminal.ts";

const program = new Command("shaderwright")
  .description(
    "Compiles SPIR-V and Metal libraries to AMD GCN machine code or Metal source, and runs it without a GPU.",
  )
  .version(manifest.version)
  .exitOverride()
  .configureOutput({ writeOut: print, outputError: (text) => warn(text.trim().replaceAll("\n", " ")) })
  .addHelpText("after", "\nExit status: 0 fine, 1 an input was refused, 2 wrong usage, 3 run saw faults, 70 a bug.");

/** Adds the guard's options. In `compile` and `run`, each of them implies --guard. */
function addGuardOptions(target: Command): void {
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

const wholeNumbers = (text: string): number[] => text.split(",").map((part) => wholeNumber(part));

const compile = addBatchCommand(program, {
  name: "compile",
  summary: "compile shaders",
  output: "the output file, or a folder for several; a listing and JSON records go beside it",
  examples: [
    "--target gfx600 blur.comp.spv -o blur.bin",
    "--target gfx1100 --link mesh.vert.spv mesh.frag.spv -o mesh/",
    "--target a740 default.metallib -o adreno/",
    "--target gfx600 shaders/ --csv before.csv",
    "--target msl --msl-version 3.0 shaders/ -o metal/",
  ],
})
  .requiredOption("--target <target>", "gfx600, gfx900, gfx1030, gfx1100, a740, msl or spirv")
  .option("--link", "treat the inputs as the stages of one pipeline")
  .option("--entry <name>", "compile only this entry point; may be repeated", repeated)
  .option("--state <file>", "a JSON file of pipeline state: layouts, formats, specialization")
  .option("--workgroup-size <x,y,z>", "threads per threadgroup for Metal kernels (default: 1,1,1)", wholeNumbers)
  .option("--threadgroup-memory <bytes,...>", "the length of each [[threadgroup(n)]] of Metal kernels", wholeNumbers)
  .option("--wave-size <lanes>", "64, the default, or 32 for gfx1030 and gfx1100", wholeNumber)
  .option("--max-vgprs <count>", "spill beyond this many vector registers", wholeNumber)
  .option("--max-sgprs <count>", "spill beyond this many scalar registers", wholeNumber)
  .option("--max-registers <count>", "for a740: spill beyond this many vec4 registers", wholeNumber)
  .option("--stats", "print the statistics of machine code instead of its listing")
  .option("--source", "put source lines and live registers in the listing; with -o, also write x.map.json")
  .option("--csv <file>", "write a row of statistics for each stage, as compare takes them")
  .action(async (inputs, options) => {
    const tuning = ["stats", "source", "csv"].find((flag) => options[flag] !== undefined);
    if (tuning && ["msl", "spirv"].includes(options.target))
      compile.error(`error: --${tuning} needs an AMD or Adreno target`);
    if (options.target === "msl") return (await import("./commands/compile-msl.ts")).run(inputs, options);
    if (Object.keys(options).some((key) => key.startsWith("msl"))) {
      compile.error("error: the --msl options need --target msl");
    }
    if (options.guard) return (await import("./commands/compile-guarded.ts")).run(inputs, options);
    if (options.target === "a740") return (await import("./commands/compile-adreno.ts")).run(inputs, options);
    return (await import("./commands/compile.ts")).run(inputs, options);
  });

for (const [flags, description] of [
  ["--msl-version <version>", "2.0 to 3.2; 2.3 by default"],
  ["--msl-ios", "for iOS instead of macOS"],
  ["--msl-bindings <scheme>", "automatic, decoration, sdl, or table with a table in --state"],
  ["--msl-argument-buffers", "make each descriptor set one argument buffer"],
  ["--msl-line-directives", "write #line where the module has lines"],
  ["--msl-option <name=value>", "any other option, such as flipVertexY=true; may be repeated"],
]) {
  const option = new Option(flags, description).helpGroup("Metal options:");
  compile.addOption(flags.includes("=") ? option.argParser(repeated) : option);
}

const run = addBatchCommand(program, {
  name: "run",
  summary: "run jobs, or AmberScript and VkRunner test scripts",
  inputs: "JSON jobs, test scripts, folders of them, or - for standard input",
  output: "a PNG file for the job's picture, or a folder for all images",
  examples: ["job.json", "--on gfx600 draw.json -o picture.png", "--on a740 tests/"],
})
  .option(
    "--on <engine>",
    "cpu for the interpreter, a machine target to compile and simulate, or vulkan for a real driver",
    "cpu",
  )
  .option("--wave-size <lanes>", "64, the default, or 32 for gfx1030 and gfx1100", wholeNumber)
  .option("--device <name>", "with vulkan: part of the device's name")
  .option("--timeout <seconds>", "with vulkan: how long to wait for the device (default: 60)")
  .action(async (inputs, options) => (await import("./commands/run.ts")).run(inputs, options));

const guard = addBatchCommand(program, {
  name: "guard",
  summary: "make bad memory accesses harmless, and record them",
  output: "the output file, or a folder for several; x.spv also writes the site map x.json and the C header x.h",
  examples: ["walk.spv -o guarded.spv", "--kinds descriptor --descriptor-layout heap --set 1 shaders/ -o guarded/"],
})
  .option("--entry <name>", "guard only this entry point; may be repeated", repeated)
  .action(async (inputs, options) => (await import("./commands/guard.ts")).run(inputs, options));

for (const each of [compile, run, guard]) addGuardOptions(each);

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
    process.exitCode = (await import("./commands/report.ts")).reportCommand(log, map, options);
  });

defineValidate(program);
defineDis(program);
defineAsm(program);
defineOpt(program);
defineReflect(program);
defineWeb(program);
defineCompare(program);
defineReduce(program);

function statusOf(error: unknown): Exit {
  if (error instanceof CommanderError) return error.exitCode === 0 ? Exit.Fine : Exit.Usage;
  if (error instanceof Error && (error.name === "UsageError" || systemCode(error) !== undefined)) {
    warn(`error: ${error.message}`);
    return error.name === "UsageError" ? Exit.Usage : Exit.Refused;
  }
  warn(describeBug(error));
  return Exit.Bug;
}

program
  .parseAsync()
  .catch((error: unknown) => {
    process.exitCode = statusOf(error);
  })
  // One more turn of the event loop, to hear a signal that came while outputs were being written.
  .then(() => setImmediate(() => undefined));
