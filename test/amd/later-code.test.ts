// Our own code for the chips after GFX6, in waves of 64.
import { describe, expect, test } from "vitest";
import { compileAlone, compileLinked } from "../../src/amd/compile-pipeline.ts";
import { GFX900, GFX1030, GFX1100 } from "../../src/amd/isa/chip.ts";
import { listing } from "../../src/amd/isa/listing.ts";
import { MIN_SGPRS, MIN_VGPRS } from "../../src/amd/options.ts";
import { chooseSources } from "../../src/api/sources.ts";
import { simulatePrograms } from "../support/aco-run.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { compileDraw, DRAWS, expectPicture } from "../support/known-draws.ts";
import { compileKernel, expectKernel, KERNELS } from "../support/known-kernels.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";
import { tools } from "../support/oracles.ts";

const sourceOf = (bytes) => chooseSources(bytes, {}).sources[0][0];
const compileFor = (chip, bytes, options = {}) => compileAlone(sourceOf(bytes), options, chip);
const FEWEST = { maxVgprs: MIN_VGPRS, maxSgprs: MIN_SGPRS };

describe.each([GFX900, GFX1030, GFX1100])("on $name", (chip) => {
  describe.skipIf(!hasCases)("the trap case", () => {
    test.each(trapCases())(
      "$name, by default and with the fewest registers",
      ({ bytes, groups, input, expect: expected }) => {
        for (const options of [{}, FEWEST]) {
          const job = { groups, buffers: { io: { set: 0, binding: 0, u32: input } } };
          expect(simulatePrograms([compileFor(chip, bytes, options)], job).buffers.io.u32).toEqual(expected);
        }
      },
    );

    test.skipIf(!hasLlvmMc)("listings, spills included, are text that assembles to the same bytes", () => {
      const programs = trapCases().map(({ bytes }) => compileFor(chip, bytes, FEWEST));
      expect(programs.some(({ stats }) => stats.spilledVgprs > 0)).toBe(true);
      const texts = programs.map(({ code, stats }) => listing(chip, code, stats.codeBytes));
      expect(texts.flatMap((text) => text.match(/\.long.*;.*/g) ?? [])).toEqual([]);
      expect(assembleListings(texts, chip)).toEqual(programs.map(({ code }) => code));
    });
  });

  test.skipIf(!tools.glslang).each(Object.entries(KERNELS))("a kernel with %s", (_, kernel) => {
    expectKernel(kernel, (job) => simulatePrograms([compileFor(chip, compileKernel(kernel))], job));
  });
});

test.skipIf(!tools.glslang).each(Object.entries(DRAWS))("on gfx900 and gfx1030, a draw with %s", (_, draw) => {
  const [vertex, fragment] = compileDraw(draw);
  for (const chip of [GFX900, GFX1030]) {
    const programs = compileLinked(sourceOf(vertex), sourceOf(fragment), {}, chip);
    expectPicture(draw, (job) => simulatePrograms(programs, job));
  }
});
