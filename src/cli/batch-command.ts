import type { Action, CommonOptions } from "./action.ts";
import { Batch } from "./batch.ts";
import { type Chunk, performChunk, type Reply } from "./work.ts";

/** A file of `commands/` exports both. */
export interface BatchCommand<Flags, Settings> {
  /** Performs the action on each input, and sets the exit status. */
  run(paths: string[], flags: Flags): Promise<void>;
  /** What the other threads call, once they have loaded the command's bundle. */
  work(chunk: Chunk<Settings>): Reply[];
}

export function batchCommand<Flags extends CommonOptions, Settings>(
  action: Action<Flags, Settings>,
): BatchCommand<Flags, Settings> {
  return {
    async run(paths, flags) {
      const batch = new Batch(paths, flags);
      process.exitCode = await batch.processEach(action.perform, action.settingsOf(flags, batch.mode));
    },
    work: (chunk) => performChunk(action.perform, chunk),
  };
}
