/** Tunes V8 for a command that ends within seconds, most of which go to warming up. */
import { setFlagsFromString } from "node:v8";
import type { Input } from "./inputs.ts";
import { isCaptured } from "./terminal.ts";

/** Less work than this ends before V8 optimizes much, and loading its settings would cost more than they save. */
const LEAST_INPUTS = 32;
const LEAST_BYTES = 100_000;

/** With less inlining, optimized code is ready sooner. A persistent worker lives long enough to want the best code. */
export function warmUpSooner(inputs: readonly Input[]): void {
  if (isCaptured() || (inputs.length < LEAST_INPUTS && (inputs[0].bytes?.length ?? 0) < LEAST_BYTES)) return;
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=200");
}
