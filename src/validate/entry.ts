import type { Validation } from "./context.ts";
import { type Stage, stageNames } from "./stages.ts";

export interface EntryPoint {
  readonly at: number;
  readonly function: number;
  readonly stage: Stage;
  /** The offset of each mode's instruction. */
  readonly modes: Map<number, number>;
  /** The offset of the first use of each global variable that the entry point reaches. */
  readonly uses: Map<number, number>;
}

export function entryName(v: Validation, entry: EntryPoint): string {
  return `the ${stageNames(entry.stage)} entry point ${JSON.stringify(v.module.string(entry.at + 3))}`;
}
