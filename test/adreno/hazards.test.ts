import { expect, test } from "vitest";
import { resolveHazards } from "../../src/adreno/finish/hazards.ts";
import { Mnemonic as M } from "../../src/adreno/isa/mnemonic.ts";
import { newStep } from "../../src/adreno/machine.ts";
import { ABSENT, Pseudo } from "../../src/machine/program.ts";

test.each([0, 1, 2, 3, 4, 5, 6])(
  "a loop that ends in a swap waits for a store %i slots into its next round",
  (slots) => {
    const swap = Object.assign(newStep(M.swz, 1, 2, 1), { dst1: 2 });
    const filler = Array.from({ length: slots }, (_, n) => newStep(M.mov, 8 + 2 * n, 4));
    const loop = [newStep(Pseudo.Label), ...filler, newStep(M.stp, ABSENT, 0, ABSENT, 2), swap, newStep(M.jump)];
    const { steps } = resolveHazards(loop, 1);
    const padding = steps.slice(steps.indexOf(swap) + 1, -1).reduce((sum, nop) => sum + 1 + nop.repeat, 0);
    // Five slots, counted from the second result, which lands one later than the first.
    expect(padding + slots).toBe(6);
  },
);
