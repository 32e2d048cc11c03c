/** `compile` for the targets that give bytes. */

import { type BinaryStage, compileBinary } from "../api/compile-binary.ts";
import { checkCompileOptions } from "../api/compile-options.ts";
import type { Machine } from "../api/machines/machine.ts";
import { disassemble } from "../api/text.ts";
import { withSource } from "../machine/annotate.ts";
import { type CompileFlags, type Compiler, jsonFile, optionsOf, sideFile, sourceMapFile } from "./compiling.ts";
import type { OutputFile } from "./write-files.ts";

export function binaryCompiler(machineOf: (target: string) => Machine): Compiler<CompileFlags, BinaryStage> {
  const textOf = (stage: BinaryStage): string =>
    "assumed" in stage
      ? machineOf(stage.target).listing(stage, stage.sourceMap && withSource(stage.sourceMap))
      : disassemble(stage.code);

  function filesOf(stage: BinaryStage): OutputFile[] {
    if (!("assumed" in stage))
      return [{ extension: ".spv", data: stage.code }, ...("metal" in stage ? [sideFile(stage)] : [])];
    const binary = { extension: ".bin", data: stage.code };
    const maps = stage.sourceMap ? [sourceMapFile(stage.sourceMap)] : [];
    if (!("ir3" in stage)) return [binary, { extension: ".s", data: textOf(stage) }, sideFile(stage), ...maps];
    const records = [jsonFile(".ir3.json", stage.ir3), jsonFile(".interface.json", stage.interface)];
    return [binary, { extension: ".asm", data: textOf(stage) }, ...records, ...maps];
  }

  return {
    settingsOf: (flags) => ({ options: optionsOf(flags) }),
    check: checkCompileOptions,
    compile: (modules, options) => compileBinary(modules, options, machineOf(options.target)),
    filesOf,
    textOf,
    withStatistics: (stage) =>
      "assumed" in stage ? Object.assign(stage, { stats: machineOf(stage.target).statistics(stage) }) : stage,
    comment: ";",
  };
}
