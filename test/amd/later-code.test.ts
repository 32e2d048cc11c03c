// Our own code for the chips after GFX6, on shaders whose results are known.
import { describe, expect, test } from "vitest";
import { CHIPS } from "../../src/amd/isa/chip.ts";
import { compile } from "../../src/api/compile.ts";
import { FEWEST_REGISTERS } from "../api/modules.ts";
import { simulatePrograms } from "../support/aco-run.ts";
import { labelOf, targetOf } from "../support/chips.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { compileDraw, DRAWS, expectPicture } from "../support/known-draws.ts";
import { compileKernel, expectKernel, KERNELS } from "../support/known-kernels.ts";
import { tools } from "../support/oracles.ts";

const LATER = CHIPS.slice(1);
const compileFor = (chip, modules, options = {}) => compile(modules, { ...targetOf(chip), ...options }).stages;

describe.skipIf(!hasCases).each(LATER.map((chip) => [labelOf(chip), chip]))(
  "with the fewest registers on %s",
  (_, chip) => {
    test.each(trapCases())("the trap case $name", ({ bytes, groups, input, expect: expected }) => {
      const job = { groups, buffers: { io: { set: 0, binding: 0, u32: input } } };
      expect(simulatePrograms(compileFor(chip, bytes, FEWEST_REGISTERS), job).buffers.io.u32).toEqual(expected);
    });
  },
);

describe.skipIf(!tools.glslang)("on each later chip", () => {
  // The kernels' answers are for subgroups of 64.
  test.each(Object.entries(KERNELS))("a kernel with %s", (_, kernel) => {
    const module = compileKernel(kernel);
    for (const chip of LATER.filter(({ waveSize }) => waveSize === 64))
      expectKernel(kernel, (job) => simulatePrograms(compileFor(chip, module), job));
  });

  test.each(Object.entries(DRAWS))("a draw with %s", (_, draw) => {
    const modules = compileDraw(draw);
    for (const chip of LATER) {
      for (const limits of [{}, FEWEST_REGISTERS]) {
        const programs = compileFor(chip, modules, limits);
        expectPicture(draw, (job) => simulatePrograms(programs, job));
      }
    }
  });
});
