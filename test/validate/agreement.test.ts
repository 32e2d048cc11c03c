import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { validate } from "../../src/api/validate.ts";
import { Dominators } from "../../src/ir/graph-dominators.ts";
import { MUTATION_KINDS } from "../fuzz/mutate-spirv.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { compareVerdicts, corpusMutants } from "./agreement.ts";
import { hasOracle } from "./oracle.ts";

describe.skipIf(!hasCorpus || !hasOracle)("beside spirv-val", { timeout: 120_000 }, () => {
  const corpus = corpusModules();

  test.each([{ scalarBlockLayout: true }, { targetEnv: "vulkan1.1" }, { targetEnv: "spv1.6" }])(
    "the corpus under %j",
    (options) => {
      const { accepted, missed, falseAlarms } = compareVerdicts(
        corpus.map(({ bytes }) => bytes),
        options,
      );
      expect([missed, falseAlarms]).toEqual([[], []]);
      expect(accepted).toBeGreaterThan(900);
    },
  );

  test.each(MUTATION_KINDS)("mutants by %s", (kind) => {
    const { rejected, missed, falseAlarms } = compareVerdicts(corpusMutants(kind, 200, 11), {
      scalarBlockLayout: true,
    });
    expect(falseAlarms).toEqual([]);
    expect(missed.length).toBeLessThan(0.02 * rejected);
  });
});

test.skipIf(!hasCorpus)(
  "heavy damage throws nothing, and leaves no trace in the next call",
  { timeout: 60_000 },
  () => {
    const modules = corpusModules().filter(({ valid, textVersion }, i) => valid && !textVersion && i % 8 === 0);
    const damage = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(200), fc.nat(0xffffffff))), {
      minLength: 1,
      maxLength: 30,
    });
    const survives = fc.property(fc.constantFrom(...modules), damage, ({ bytes }, changes) => {
      const words = new Uint32Array(bytes.slice().buffer);
      // Word counts are spared, since reading stops at a wrong one.
      for (const [place, value] of changes)
        if (words[place % words.length] < 0x10000) words[place % words.length] = value;
      for (const { message } of validate(new Uint8Array(words.buffer))) expect(message).not.toMatch(/undefined|NaN/);
      expect(validate(bytes, { scalarBlockLayout: true })).toEqual([]);
    });
    fc.assert(survives, { seed: 3, numRuns: 1500 });
  },
);

test("a node dominates those that cannot be reached without it", () => {
  const graphs = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { minLength: 1, maxLength: 14, size: "max" });
  const holds = fc.property(graphs, (lists) => {
    const successors = lists.map((list) => list.map((target) => target % lists.length));
    const ends = Int32Array.from(successors, (_, node) => successors.slice(0, node + 1).flat().length);
    const dominators = new Dominators();
    dominators.compute(
      lists.length,
      ends.map((end, node) => end - successors[node].length),
      ends,
      successors.flat(),
    );
    const reachedWithout = (removed) => {
      const reached = new Set(removed === 0 ? [] : [0]);
      for (const node of reached) for (const target of successors[node]) if (target !== removed) reached.add(target);
      return reached;
    };
    for (const above of successors.keys()) {
      const without = reachedWithout(above);
      for (const below of reachedWithout(-1)) expect(dominators.dominates(above, below)).toBe(!without.has(below));
    }
  });
  fc.assert(holds, { seed: 5, numRuns: 300 });
});
