import { type Command, Option } from "commander";
import { addBatchCommand, refuseFlags } from "./common.ts";

const OUTPUT = "the output file, or a folder for several";

export function defineDis(program: Command): void {
  const examples = ["blur.spv", "dumps/ -o text/"];
  const command = addBatchCommand(program, { name: "dis", summary: "print SPIR-V as text", output: OUTPUT, examples })
    .option("--raw-id", "number the ids instead of naming them")
    .option("--no-header", "leave out the header's comments")
    .option("--no-indent", "do not align the opcodes")
    .option("--nested-indent", "indent blocks by their depth in control flow")
    .option("--offsets", "give each instruction's byte offset")
    .option("--comment", "head the sections, and give decorations beside definitions")
    .option("--color", "colour the text, as on a terminal")
    .option("--no-color", "do not")
    // These change nothing: unknown opcodes are always shown, and the grammar is the same everywhere.
    .addOption(new Option("--handle-unknown-opcodes").hideHelp())
    .addOption(new Option("--target-env <environment>").hideHelp())
    .action(async (inputs, flags) => (await import("../commands/dis.ts")).run(inputs, flags));
  refuseFlags(command, "spirv-dis", ["--reorder-blocks"]);
}

export function defineAsm(program: Command): void {
  const examples = ["blur.spvasm -o blur.spv"];
  addBatchCommand(program, { name: "asm", summary: "turn text into a SPIR-V binary", output: OUTPUT, examples })
    .addOption(
      new Option("--spirv-version <version>", "by default that of the header comment, or else 1.6").choices(
        Array.from({ length: 7 }, (_, minor) => `1.${minor}`),
      ),
    )
    .addOption(
      new Option(
        "--target-env <environment>",
        "the latest version of vulkan1.N, spv1.N, opengl4.N or openclN.N",
      ).conflicts("spirvVersion"),
    )
    .option("--preserve-numeric-ids", "keep the number of each id that is written as one")
    .action(async (inputs, flags) => (await import("../commands/asm.ts")).run(inputs, flags));
}
