import { ShaderError } from "../base/errors.ts";
import type { Action, CommonOptions } from "./action.ts";
import { Batch, stemOf } from "./batch.ts";
import { readInput } from "./inputs.ts";
import { print } from "./terminal.ts";

export interface BatchCommand<Flags> {
  /** Performs the action on each input, and sets the exit status. */
  run(paths: string[], flags: Flags): Promise<void>;
}

/** A file of `commands/` calls this once, as it is loaded. */
export function batchCommand<Flags extends CommonOptions, Settings>(
  action: Action<Flags, Settings>,
): BatchCommand<Flags> {
  return {
    async run(paths, flags) {
      const batch = new Batch(paths, flags);
      const { destination, json, several } = batch;
      const mode = { writes: destination !== undefined, prints: !destination && !json, json, several };
      const settings = action.settingsOf(flags, mode);
      process.exitCode = batch.processEach((input) => {
        const result = action.perform(readInput(input), settings, { ...mode, path: input.path, stem: stemOf(input) });
        if (mode.prints && result.printed) print(result.printed);
        const outputs = result.outputs && destination?.write(result.outputs, several || result.hasParts === true)[0];
        return { fields: { ...result.fields, outputs }, errors: result.errors?.map((error) => new ShaderError(error)) };
      });
    },
  };
}
