import { describe, expect, test } from "vitest";
import { ShaderError } from "../../src/base/errors.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX } from "../amd/reference-shaders.ts";
import { mutateModule } from "../fuzz/mutate.ts";
import { corpusModules, hasCases, hasCorpus, trapCases } from "../support/corpus.ts";
import { Random } from "../support/random.ts";
import { attempt, FEWEST_REGISTERS, isTidy } from "./modules.ts";

function expectResultsOrRefusals(modules, mutantsEach, partners = []) {
  const problems = [];
  let compiled = 0;
  let seed = 0;
  for (const { name, bytes } of modules) {
    for (let n = 0; n < mutantsEach; n++) {
      const mutant = mutateModule(bytes, new Random(++seed));
      const report = (problem) => problems.push(`${name}, seed ${seed}: ${problem}`);
      try {
        const outcome = attempt([mutant, ...partners], seed % 4 === 0 ? FEWEST_REGISTERS : {});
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

describe("a damaged module gives a result or a refusal", () => {
  test("the reference shaders, linked", () => {
    expectResultsOrRefusals([{ name: "vertex", bytes: REFERENCE_VERTEX }], 400, [REFERENCE_FRAGMENT]);
    expectResultsOrRefusals([{ name: "fragment", bytes: REFERENCE_FRAGMENT }], 400, [REFERENCE_VERTEX]);
  });

  test.skipIf(!hasCases)("the trap cases", () => {
    expectResultsOrRefusals(trapCases(), 25);
  });

  test.skipIf(!hasCorpus)("the corpus", () => {
    expectResultsOrRefusals(
      corpusModules().filter(({ bytes }) => bytes.length < 10_000),
      1,
    );
  });
});

test("a module that is cut at any byte is refused", () => {
  const lengths = Array.from(REFERENCE_FRAGMENT, (_, length) => length);
  expect(lengths.filter((length) => !(attempt(REFERENCE_FRAGMENT.subarray(0, length)) instanceof ShaderError))).toEqual(
    [],
  );
});
