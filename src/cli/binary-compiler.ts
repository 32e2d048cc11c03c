/** `compile` for the targets that give bytes. */
import { type BinaryStage, compileBinary, listing } from "../api/compile-binary.ts";
import { checkCompileOptions } from "../api/compile-options.ts";
import { disassemble } from "../api/text.ts";
import { type CompileFlags, type Compiler, optionsOf, sideFile } from "./compiling.ts";
import type { OutputFile } from "./outputs.ts";

function filesOf(stage: BinaryStage): OutputFile[] {
  if (!("registers" in stage)) return [{ extension: ".spv", data: stage.code }];
  return [{ extension: ".bin", data: stage.code }, { extension: ".s", data: listing(stage) }, sideFile(stage)];
}

export const binaryCompiler: Compiler<CompileFlags, BinaryStage> = {
  settingsOf: (flags) => ({ options: optionsOf(flags) }),
  check: checkCompileOptions,
  compile: compileBinary,
  filesOf,
  textOf: (stage) => ("registers" in stage ? listing(stage) : disassemble(stage.code)),
  comment: ";",
};
