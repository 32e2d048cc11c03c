import { checkMslOptions, compileMsl } from "../../api/compile-msl.ts";
import type { CompileOptions } from "../../api/compile-options.ts";
import {
  type CompileFlags,
  type CompileSettings,
  compileCommand,
  optionsOf,
  type Prepared,
  sideFile,
} from "../compiling.ts";
import { checkFlags } from "../flags.ts";
import { guardFirst } from "../guard-first.ts";
import { type GuardFlags, guardOptionsOf } from "../guard-flags.ts";
import { UsageError } from "../terminal.ts";

interface MslFlags extends CompileFlags, GuardFlags {
  guard?: boolean;
  mslVersion?: string;
  mslIos?: boolean;
  mslBindings?: string;
  mslArgumentBuffers?: boolean;
  mslLineDirectives?: boolean;
  mslOption?: string[];
}

export const { run, work } = compileCommand({
  settingsOf: (flags: MslFlags) => ({
    guard: flags.guard ? guardOptionsOf(flags) : undefined,
    options: mslOptionsOf(flags),
  }),
  check: checkMslOptions,
  prepare,
  compile: compileMsl,
  filesOf: (stage, more) => [{ extension: ".metal", data: stage.code }, sideFile({ ...stage, ...more })],
  textOf: (stage) => stage.code,
  comment: "//",
});

function mslOptionsOf(flags: MslFlags): CompileOptions {
  const named = {
    version: flags.mslVersion,
    platform: flags.mslIos && "ios",
    bindings: flags.mslBindings,
    argumentBuffers: flags.mslArgumentBuffers,
    lineDirectives: flags.mslLineDirectives,
  };
  const given = Object.entries(named).filter(([, value]) => value !== undefined);
  const options = { ...optionsOf(flags), msl: Object.fromEntries([...(flags.mslOption ?? []).map(pairOf), ...given]) };
  checkFlags(
    () => checkMslOptions(options),
    (message) => message.replace("options.msl.", "the Metal option "),
  );
  return options;
}

function pairOf(text: string): [string, unknown] {
  const [, name, value] = /^(\w+)=(.+)$/s.exec(text) ?? [];
  if (name === undefined) throw new UsageError(`--msl-option takes NAME=VALUE, not ${JSON.stringify(text)}`);
  if (["version", "platform", "bindings"].includes(name)) return [name, value];
  try {
    return [name, JSON.parse(value)];
  } catch {
    throw new UsageError(`the value of --msl-option ${name} must be JSON, such as true or 256`);
  }
}

function prepare(modules: Uint8Array[], { options, guard }: CompileSettings, isPipeline: boolean): Prepared {
  if (guard === undefined) return { modules, options };
  const guardsImages = guard.sites === undefined && (guard.kinds?.includes("image") ?? true);
  const msl = guardsImages ? { ...options.msl, guardImageAtomics: false } : options.msl;
  return guardFirst(modules, { ...options, msl }, guard, isPipeline);
}
