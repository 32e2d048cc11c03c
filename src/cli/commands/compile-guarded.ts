/** `compile --guard`. It is a bundle of its own, so that a plain compile loads none of the guards. */
import { machineOf } from "../../api/machines/all.ts";
import { binaryCompiler } from "../binary-compiler.ts";
import { type CompileFlags, compileCommand, optionsOf } from "../compiling.ts";
import { guardFirst } from "../guard-first.ts";
import { type GuardFlags, guardOptionsOf } from "../guard-flags.ts";

export const { run, work } = compileCommand({
  ...binaryCompiler(machineOf),
  settingsOf: (flags: CompileFlags & GuardFlags) => ({ guard: guardOptionsOf(flags), options: optionsOf(flags) }),
  prepare: (modules, { options, guard = {} }, isPipeline) => guardFirst(modules, options, guard, isPipeline),
});
