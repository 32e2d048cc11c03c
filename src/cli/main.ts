/** The arguments of every command. A command's own code is a separate bundle, loaded only when it is run. */
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { describeBug, Exit, print, systemCode, warn } from "./terminal.ts";

const INPUTS = "files, folders, or - for standard input: SPIR-V binaries, assembly text, hex dumps or C arrays";

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It takes a whole number.");
  return Number(text);
}

const program = new Command("shaderwright")
  .description("Compiles SPIR-V to AMD GCN machine code, and runs it without a GPU.")
  .version(manifest.version)
  .exitOverride()
  .configureOutput({ writeOut: print, outputError: (text) => warn(text.trim().replaceAll("\n", " ")) })
  .addHelpText("after", "\nExit status: 0 fine, 1 an input was refused, 2 wrong usage, 3 run saw faults, 70 a bug.");

function command(name: string, summary: string, output: string, examples: string[]): Command {
  return program
    .command(name)
    .description(summary)
    .option("-o, --output <path>", output)
    .option("--json", "print one line of JSON for each input")
    .addHelpText("after", `\nExamples:\n${examples.map((example) => `  shaderwright ${name} ${example}`).join("\n")}`);
}

command("compile", "compile shaders", "the output file, or a folder for several; x.bin also writes x.s and x.json", [
  "--target gfx600 blur.comp.spv -o blur.bin",
  "--target gfx600 --link mesh.vert.spv mesh.frag.spv -o mesh/",
])
  .argument("<inputs...>", INPUTS)
  .requiredOption("--target <target>", "gfx600 or spirv")
  .option("--link", "treat the inputs as the stages of one pipeline")
  .option("--entry <name>", "compile only this entry point; may be repeated", (name, names: string[] = []) => [
    ...names,
    name,
  ])
  .option("--state <file>", "a JSON file of pipeline state: layouts, formats, specialization")
  .option("--max-vgprs <count>", "spill beyond this many vector registers", wholeNumber)
  .option("--max-sgprs <count>", "spill beyond this many scalar registers", wholeNumber)
  .action(async (inputs, options) => {
    process.exitCode = (await import("./commands/compile.ts")).compileCommand(inputs, options);
  });

command("run", "run a job: a dispatch or some draws", "a PNG file for the job's picture, or a folder for all images", [
  "job.json",
  "--on gfx600 draw.json -o picture.png",
])
  .argument("<job>", "a JSON file, or - for standard input")
  .option("--on <engine>", "cpu for the interpreter, or gfx600 to compile and simulate", "cpu")
  .action(async (job, options) => {
    process.exitCode = (await import("./commands/run.ts")).runCommand(job, options);
  });

command("dis", "print SPIR-V as text", "the output file, or a folder for several", ["blur.spv", "dumps/ -o text/"])
  .argument("<inputs...>", INPUTS)
  .option("--raw-id", "number the ids instead of naming them")
  .action(async (inputs, options) => {
    process.exitCode = (await import("./commands/text.ts")).disCommand(inputs, options);
  });

command("asm", "turn text into a SPIR-V binary", "the output file, or a folder for several", [
  "blur.spvasm -o blur.spv",
])
  .argument("<inputs...>", INPUTS)
  .addOption(
    new Option("--spirv-version <version>", "by default that of the header comment, or else 1.6").choices(
      Array.from({ length: 7 }, (_, minor) => `1.${minor}`),
    ),
  )
  .option("--preserve-numeric-ids", "keep the number of each id that is written as one")
  .action(async (inputs, options) => {
    process.exitCode = (await import("./commands/text.ts")).asmCommand(inputs, options);
  });

function statusOf(error: unknown): Exit {
  if (error instanceof CommanderError) return error.exitCode === 0 ? Exit.Fine : Exit.Usage;
  if (error instanceof Error && (error.name === "UsageError" || systemCode(error) !== undefined)) {
    warn(`error: ${error.message}`);
    return error.name === "UsageError" ? Exit.Usage : Exit.Refused;
  }
  warn(describeBug(error));
  return Exit.Bug;
}

program.parseAsync().catch((error: unknown) => {
  process.exitCode = statusOf(error);
});
