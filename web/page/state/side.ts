import type { Compilation, Settings } from "../../protocol.ts";
import type { CallState } from "./use-call.ts";

/** One of the two outputs that can be compared. */
export interface Side {
  name: "A" | "B";
  settings: Settings;
  onSettings(settings: Settings): void;
  call: CallState<Compilation>;
}
