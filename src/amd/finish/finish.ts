import { type Chip, Generation } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import { simplifyBranches } from "./branches.ts";
import { insertDependencyWaits } from "./dependencies.ts";
import { insertWaitStates } from "./hazards.ts";
import { insertWaits } from "./waits.ts";

/** From expanded instructions, with labels and fences, to those that are safe to assemble. */
export function finishInstructions(
  chip: Chip,
  expanded: readonly Instruction[],
  loopHeaders: ReadonlySet<number>,
  hasFences: boolean,
): Instruction[] {
  const instructions = insertWaits(chip, simplifyBranches(chip, expanded), loopHeaders, hasFences);
  if (chip.generation === Generation.Gfx10) return instructions;
  return chip.generation === Generation.Gfx11
    ? insertDependencyWaits(chip, instructions)
    : insertWaitStates(chip, instructions);
}
