import type { Command } from "commander";
import { addBatchCommand, refuseFlags, repeated } from "./common.ts";

export function defineReflect(program: Command): void {
  const command = addBatchCommand(program, {
    name: "reflect",
    summary: "show each entry point's bindings, layouts, inputs, outputs and constants",
    output: "a JSON file, or a folder for several; a name that ends in .txt gets the table",
    examples: ["blur.comp.spv", "--spec 0=64 --json blur.comp.spv", "shaders/ -o reflection/"],
  })
    .option("--entry <name>", "show only this entry point; may be repeated", repeated)
    .option("--spec <id=value>", "give a specialization constant a value; may be repeated", repeated)
    .action(async (inputs, flags) => (await import("../commands/reflect.ts")).run(inputs, flags));
  refuseFlags(command, "spirv-reflect", [
    "-y",
    "--yaml",
    "-v",
    "--verbosity",
    "--flatten_cbuffers",
    "-e",
    "--entrypoint",
    "-s",
    "--stage",
    "-f",
    "--file",
  ]);
}
