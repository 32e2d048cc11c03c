import { describe, expect, test } from "vitest";
import { ShaderError } from "../../src/base/errors.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX } from "../amd/reference-shaders.ts";
import { Mutator } from "../fuzz/mutate-spirv.ts";
import { corpusModules, hasCases, hasCorpus, trapCases } from "../support/corpus.ts";
import { attempt, FEWEST_REGISTERS, isTidy } from "./modules.ts";

/** For a longer search, set DAMAGE_ROUNDS to a factor such as 100. */
const ROUNDS = Number(process.env.DAMAGE_ROUNDS ?? 1);

function expectResultsOrRefusals(modules, mutantsEach, partners = []) {
  const problems = [];
  let compiled = 0;
  let seed = 0;
  for (const { name, bytes } of modules) {
    const mutator = new Mutator(bytes);
    for (let n = 0; n < mutantsEach * ROUNDS; n++) {
      const mutant = mutator.mutate(++seed);
      const report = (problem) => problems.push(`${name}, seed ${seed} (${mutant.kinds}): ${problem}`);
      try {
        const outcome = attempt([mutant.bytes, ...partners], seed % 4 === 0 ? FEWEST_REGISTERS : {});
        if (!(outcome instanceof ShaderError)) compiled++;
        else if (!isTidy(outcome.message)) report(outcome.message);
      } catch (error) {
        report(error.stack);
      }
    }
  }
  expect(problems).toEqual([]);
  // Damage that is always refused would test the first checks only.
  expect(compiled / seed).toBeGreaterThan(0.1);
  expect(compiled / seed).toBeLessThan(0.6);
}

describe("a damaged module gives a result or a refusal", { timeout: 60_000 * ROUNDS }, () => {
  test("the reference shaders, linked", () => {
    expectResultsOrRefusals([{ name: "vertex", bytes: REFERENCE_VERTEX }], 1000, [REFERENCE_FRAGMENT]);
    expectResultsOrRefusals([{ name: "fragment", bytes: REFERENCE_FRAGMENT }], 1000, [REFERENCE_VERTEX]);
  });

  test.skipIf(!hasCases)("the trap cases", () => {
    expectResultsOrRefusals(trapCases(), 100);
  });

  test.skipIf(!hasCorpus)("the corpus", () => {
    expectResultsOrRefusals(
      corpusModules().filter(({ bytes }) => bytes.length < 10_000),
      4,
    );
  });
});

test("a module that is cut at any byte is refused", () => {
  const lengths = Array.from(REFERENCE_FRAGMENT, (_, length) => length);
  expect(lengths.filter((length) => !(attempt(REFERENCE_FRAGMENT.subarray(0, length)) instanceof ShaderError))).toEqual(
    [],
  );
});
