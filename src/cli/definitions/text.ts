import { type Command, Option } from "commander";
import { addBatchCommand, refuseFlags, wholeNumber } from "./common.ts";

const OUTPUT = "the output file, or a folder for several";
const SPIRV_FLAGS = ["rawId", "nestedIndent", "offsets", "comment"];

export function defineDis(program: Command): void {
  const examples = ["blur.spv", "dumps/ -o text/", "--target gfx1030 --wave-size 32 blur.bin"];
  const command: Command = addBatchCommand(program, {
    name: "dis",
    summary: "print SPIR-V or machine code as text",
    output: OUTPUT,
    examples,
  })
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
    .addOption(
      new Option("--target <target>", "the inputs are raw code for an AMD chip or for a740").conflicts(SPIRV_FLAGS),
    )
    .option("--wave-size <lanes>", "with --target: 32 or 64 (default)", wholeNumber)
    .action(async (inputs, flags) => {
      if (flags.target !== undefined) return (await import("../commands/dis-code.ts")).run(inputs, flags);
      if (flags.waveSize !== undefined) command.error("error: --wave-size needs --target");
      return (await import("../commands/dis.ts")).run(inputs, flags);
    });
  refuseFlags(command, "spirv-dis", ["--reorder-blocks"]);
}

export function defineAsm(program: Command): void {
  const examples = ["blur.spvasm -o blur.spv", "--target a740 blur.asm -o blur.bin"];
  addBatchCommand(program, {
    name: "asm",
    summary: "turn text into a SPIR-V binary or Adreno code",
    output: OUTPUT,
    examples,
  })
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
    .addOption(
      new Option("--target <target>", "a740: the inputs are listings of Adreno code").conflicts([
        "spirvVersion",
        "targetEnv",
        "preserveNumericIds",
      ]),
    )
    .action(async (inputs, flags) => {
      if (flags.target !== undefined) return (await import("../commands/asm-code.ts")).run(inputs, flags);
      return (await import("../commands/asm.ts")).run(inputs, flags);
    });
}
