import { type Command, Option } from "commander";
import { addBatchCommand, repeated, wholeNumber } from "./common.ts";
import { addGuardOptions } from "./guard.ts";

const wholeNumbers = (text: string): number[] => text.split(",").map((part) => wholeNumber(part));

export function defineCompile(program: Command): void {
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
      if (options.target === "msl") return (await import("../commands/compile-msl.ts")).run(inputs, options);
      if (Object.keys(options).some((key) => key.startsWith("msl"))) {
        compile.error("error: the --msl options need --target msl");
      }
      if (options.guard) return (await import("../commands/compile-guarded.ts")).run(inputs, options);
      if (options.target === "a740") return (await import("../commands/compile-adreno.ts")).run(inputs, options);
      return (await import("../commands/compile.ts")).run(inputs, options);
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
  addGuardOptions(compile);
}
