import { type Command, Option } from "commander";
import { addBatchCommand } from "./common.ts";

const OUTPUT = "the output file, or a folder for several";

export function defineDis(program: Command): void {
  const examples = ["blur.spv", "dumps/ -o text/"];
  addBatchCommand(program, { name: "dis", summary: "print SPIR-V as text", output: OUTPUT, examples })
    .option("--raw-id", "number the ids instead of naming them")
    .action(async (inputs, flags) => (await import("../commands/dis.ts")).run(inputs, flags));
}

export function defineAsm(program: Command): void {
  const examples = ["blur.spvasm -o blur.spv"];
  addBatchCommand(program, { name: "asm", summary: "turn text into a SPIR-V binary", output: OUTPUT, examples })
    .addOption(
      new Option("--spirv-version <version>", "by default that of the header comment, or else 1.6").choices(
        Array.from({ length: 7 }, (_, minor) => `1.${minor}`),
      ),
    )
    .option("--preserve-numeric-ids", "keep the number of each id that is written as one")
    .action(async (inputs, flags) => (await import("../commands/asm.ts")).run(inputs, flags));
}
