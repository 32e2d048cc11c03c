/** `compile --guard`. It is a bundle of its own, so that a plain compile loads none of the guards. */
import type { CompileFlags } from "../compiling.ts";
import { guardFirst } from "../guard-first.ts";
import { type GuardFlags, guardOptionsOf } from "../guard-flags.ts";
import type { Exit } from "../terminal.ts";
import { compileCommand } from "./compile.ts";

export function compileGuardedCommand(paths: string[], flags: CompileFlags & GuardFlags): Exit {
  return compileCommand(paths, flags, guardFirst(guardOptionsOf(flags)));
}
