/** What a command does with one input. It may run on any thread, so it takes and gives plain data and does no I/O. */
import type { StatisticsRow } from "../api/compare.ts";
import type { StageError } from "../api/sources.ts";
import { type Diagnostic, describe, oneLine } from "../base/errors.ts";
import type { Output } from "./write-files.ts";

/** The code of a refusal that only skips a file of a folder. */
export const OTHER_FILE = "input/other-file";

export interface CommonOptions {
  output?: string;
  json?: boolean;
  threads?: number;
  /** `-o` may name the one input, as scripts written for spirv-opt do. */
  inPlace?: boolean;
}

/** Where the results go. */
export interface Mode {
  /** There is a `-o`, so `outputs` are wanted. */
  writes: boolean;
  /** There is neither `-o` nor `--json`, so `printed` is wanted. */
  prints: boolean;
  /** There is a `--json`, so `fields` are wanted. */
  json: boolean;
  /** The user named more than one file, a folder or an archive. */
  several: boolean;
}

export interface Task extends Mode {
  /** How messages name the input. */
  path: string;
  /** The name that its outputs start with. */
  stem: string;
  inFolder: boolean;
}

export interface Result {
  outputs?: Output[];
  /** The input has several parts, so `-o` is a folder even if only one part gave an output. */
  hasParts?: boolean;
  /** For standard output. */
  printed?: string | Uint8Array;
  /** More fields for the input's `--json` line. */
  fields?: object;
  /** Any of them fails the input. Each gets a line on standard error; with `--json`, the first is `error`. */
  errors?: Diagnostic[];
  /** A guarded run reported some. */
  sawFaults?: boolean;
  /** For `compile --csv`. */
  rows?: Omit<StatisticsRow, "input">[];
}

export interface Action<Flags, Settings> {
  /** Runs once, on the main thread, and may throw a `UsageError`. The settings are copied to each thread. */
  settingsOf(flags: Flags, mode: Mode): Settings;
  /** `bytes` are the input in any of its forms. A thrown `ShaderError` fails this input alone. */
  perform(bytes: Uint8Array, settings: Settings, task: Task): Result;
}

/** A listing or a disassembly. One of several gets a comment that says which it is. */
export function titled(text: string, title: string | undefined, comment = ";"): string {
  return title === undefined ? text : `${comment} ${oneLine(title)}\n${text}\n`;
}

/** As a file holds it. */
export function jsonText(facts: object): string {
  return `${JSON.stringify(facts, undefined, 2)}\n`;
}

export function errorFields(error: Diagnostic): object {
  return { code: error.code, message: describe(error), at: error.at };
}

/** The refusals of some of an input's entry points, each naming its own. */
export function partErrors(errors: readonly StageError[]): Diagnostic[] {
  return errors.map(({ entry, stage, error: { diagnostic } }) => {
    const name = JSON.stringify(entry);
    // The refusal of a Metal function names it already.
    const subject = diagnostic.message.startsWith(`function ${name}`) ? stage : `${stage} entry point ${name}:`;
    return { ...diagnostic, message: `${subject} ${diagnostic.message}` };
  });
}
