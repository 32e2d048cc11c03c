/** The part of a batch that any thread can do: reading an input, performing the action, and staging its files. */
import { type Diagnostic, ShaderError } from "../base/errors.ts";
import type { Mode, Result, Task } from "./action.ts";
import { type Input, openInput, stemOf } from "./inputs.ts";
import { describeBug, systemCode, UsageError } from "./terminal.ts";
import { stage } from "./write-files.ts";

export const INTERNAL = "internal";

export type Perform<Settings> = (bytes: Uint8Array, settings: Settings, task: Task) => Result;

/** An archive has no result of its own: the main thread goes through its modules. */
export type Reply = Result | "archive";

export interface Chunk<Settings> {
  inputs: Input[];
  settings: Settings;
  mode: Mode;
  /** Where a thread other than the main one puts the files of outputs. */
  staging?: string;
}

export function failureOf(error: unknown): Diagnostic {
  // Files' own errors are refusals by now, so a system error is one of standard output.
  if (error instanceof UsageError || systemCode(error) !== undefined) throw error;
  if (error instanceof RangeError && error.message === "Array buffer allocation failed")
    return { code: "limit/memory", message: "the system gave too little memory for this input" };
  return error instanceof ShaderError ? error.diagnostic : { code: INTERNAL, message: describeBug(error) };
}

export function performChunk<Settings>(perform: Perform<Settings>, chunk: Chunk<Settings>): Reply[] {
  const { settings, mode, staging } = chunk;
  return chunk.inputs.map((input): Reply => {
    if (input.problem !== undefined) return { errors: [input.problem] };
    try {
      const bytes = openInput(input);
      if (bytes === undefined) return "archive";
      const { outputs, hasParts, printed, fields, errors, sawFaults, rows } = perform(bytes, settings, {
        ...mode,
        path: input.path,
        stem: stemOf(input),
        inFolder: input.inFolder,
      });
      return {
        outputs: !mode.writes ? undefined : outputs && staging !== undefined ? stage(outputs, staging) : outputs,
        hasParts,
        printed: mode.prints ? printed : undefined,
        fields: mode.json ? fields : undefined,
        errors,
        sawFaults,
        rows,
      };
    } catch (error) {
      return { errors: [failureOf(error)] };
    }
  });
}
