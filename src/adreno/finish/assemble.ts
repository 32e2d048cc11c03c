import type { Trace } from "../../machine/trace.ts";
import { encode } from "../isa/encode.ts";
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Trait } from "../isa/table.ts";
import type { Step } from "../machine.ts";
import type { Finished } from "./hazards.ts";

export function assemble({ steps, targets }: Finished, trace?: Trace<Step>): Uint8Array {
  releaseVaryings(steps);
  const words = new Uint32Array(2 * steps.length);
  for (let i = 0; i < steps.length; i++) {
    const step = steps[i];
    if (step.traits & Trait.Branch) step.imm = targets[step.imm] - i;
    encode(step, words, 2 * i);
    trace?.noteEncoded(step);
  }
  return new Uint8Array(words.buffer);
}

/** Frees the varyings' storage after the last read, if all lanes run that exactly once. Otherwise the end does. */
function releaseVaryings(steps: Finished["steps"]): void {
  const last = steps.findLastIndex(({ mnemonic }) => mnemonic === M.bary_f || mnemonic === M.flat_b);
  for (let i = 0; i <= last; i++) {
    const { traits, modifiers, mnemonic } = steps[i];
    if (traits & Trait.Branch || modifiers & Modifier.Jp || mnemonic === M.kill) return;
  }
  if (last >= 0) steps[last].modifiers |= Modifier.Ei;
}
