import { describe, expect, test } from "vitest";
import { corpusPipelines } from "../../bench/pipelines.ts";
import { SHAPES } from "../../bench/shapes.ts";
import { CHIPS, GFX600 } from "../../src/amd/isa/chip.ts";
import { compile, listing } from "../../src/api/compile.ts";
import { attempt, compileAmd, FEWEST_REGISTERS } from "../api/modules.ts";
import { kernel } from "../lower/kernel.ts";
import { labelOf, targetOf } from "../support/chips.ts";
import { corpusModules, hasCorpus, takesAll, trapCases } from "../support/corpus.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";

/** On GFX11 its twelve parameter loads, which cannot be spilled, would fill the fewest registers. */
const CROWDED = "sascha-willems/glsl/texture/texture.frag.spv";

const named = (name, { stages = [] }) => stages.map((program) => ({ name, program }));

function expectExactListings(compiled, chip = GFX600) {
  const texts = compiled.map(({ program }) => listing(program));
  const assembled = assembleListings(texts, chip);
  const namesWhere = (isWrong) => compiled.filter(({ program }, i) => isWrong(program, i)).map(({ name }) => name);
  expect(namesWhere(({ code }, i) => Buffer.compare(code, assembled[i]) !== 0)).toEqual([]);
  // Raw words assemble whatever they hold, so only the constant data may be listed that way.
  const spelled = texts.map((text) => text.match(/^ +[a-z]/gm).length);
  expect(namesWhere(({ stats }, i) => spelled[i] !== stats.instructions)).toEqual([]);
}

describe.skipIf(!hasLlvmMc)("llvm-mc assembles our listings to our bytes", { timeout: 120_000 }, () => {
  let cache = null;
  const alone = () => {
    cache ??= [...corpusModules(), ...trapCases()].map(({ name, bytes }) => ({ name, bytes, outcome: attempt(bytes) }));
    return cache;
  };

  test.skipIf(!hasCorpus)("each module alone", () => {
    const compiled = alone().flatMap(({ name, outcome }) => named(name, outcome));
    expect(compiled.length).toBeGreaterThan(1500);
    expectExactListings(compiled);
  });

  test.skipIf(!hasCorpus)("linked pairs", () => {
    const compiles = new Set(alone().flatMap(({ name, outcome }) => (outcome.stages ? [name] : [])));
    const compiled = corpusPipelines()
      .filter(({ modules }) => modules.length === 2 && modules.every(({ name }) => compiles.has(name)))
      .flatMap(({ modules }) => named(modules[0].name, compileAmd(modules.map(({ bytes }) => bytes))));
    expect(compiled.length).toBeGreaterThan(800);
    expectExactListings(compiled);
  });

  test.skipIf(!hasCorpus)("with the fewest registers", () => {
    const exceeds = ({ stats }) => stats.vgprs > FEWEST_REGISTERS.maxVgprs || stats.sgprs > FEWEST_REGISTERS.maxSgprs;
    const compiled = alone()
      .filter(({ outcome }) => outcome.stages)
      .flatMap(({ name, bytes }) => named(name, compileAmd(bytes, FEWEST_REGISTERS)));
    expect(compiled.filter(({ program }) => exceeds(program)).map(({ name }) => name)).toEqual([]);
    expect(compiled.filter(({ program }) => program.stats.spilledVgprs > 0).length).toBeGreaterThan(100);
    expectExactListings(compiled);
  });

  test.skipIf(!hasCorpus).each(CHIPS.slice(1).map((chip, turn) => [labelOf(chip), chip, turn] as const))(
    "on %s, of all that gfx600 compiles",
    { timeout: 600_000 },
    (_, chip, turn) => {
      const compiles = new Set(alone().flatMap(({ name, outcome }) => (outcome.stages ? [name] : [])));
      const pairs = corpusPipelines().filter(
        ({ modules }) => modules.length === 2 && modules.every(({ name }) => compiles.has(name)),
      );
      const inputs = [
        ...alone().flatMap(({ name, bytes, outcome }) =>
          outcome.stages ? [{ name, bytes, count: outcome.stages.length }] : [],
        ),
        ...pairs.map(({ modules }) => ({ name: modules[0].name, bytes: modules.map(({ bytes }) => bytes), count: 2 })),
      ].filter(({ name }, i) => takesAll || i % 15 === turn || name === CROWDED);
      const compiled = inputs.flatMap(({ name, bytes, count }) =>
        [{}, FEWEST_REGISTERS].flatMap((limits) => {
          const programs = named(name, compile(bytes, { ...targetOf(chip), ...limits }));
          expect(programs.length, name).toBeGreaterThanOrEqual(count);
          return programs;
        }),
      );
      expect(compiled.length).toBeGreaterThan(200);
      expectExactListings(compiled, chip);
    },
  );

  test("generated shaders, with far branches and far spill slots", () => {
    const sizes = { breaks: 5000, "live vector values": 1500 };
    expectExactListings(
      Object.entries(SHAPES).flatMap(([name, { make }]) => named(name, compileAmd(kernel(make(sizes[name] ?? 70))))),
    );
  });
});
