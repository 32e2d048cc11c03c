import fc from "fast-check";
import { expect, test } from "vitest";
import { resolveParallelCopy } from "../../src/machine/parallel-copy.ts";

const PLACES = 10;
const range = (count) => Array.from({ length: count }, (_, i) => i);

/** Each place starts out holding its own number. Negative sources are constants. */
function run(to, from) {
  const values = range(PLACES);
  const steps = [];
  resolveParallelCopy([...to], [...from], {
    move(target, source) {
      values[target] = source < 0 ? source : values[source];
      steps.push("move");
    },
    swap(a, b) {
      [values[a], values[b]] = [values[b], values[a]];
      steps.push("swap");
    },
  });
  return { values, steps };
}

function expectAllAtOnce(to, from) {
  const { values, steps } = run(to, from);
  expect(values).toEqual(range(PLACES).map((place) => from[to.indexOf(place)] ?? place));
  expect(steps.length).toBeLessThanOrEqual(to.filter((place, n) => place !== from[n]).length);
}

test("any copy acts as if all at once, in at most a step for each changed place", () => {
  const sources = fc.array(fc.integer({ min: -2, max: PLACES - 1 }), { minLength: PLACES, maxLength: PLACES });
  const property = fc.property(fc.shuffledSubarray(range(PLACES)), sources, (to, from) =>
    expectAllAtOnce(to, from.slice(0, to.length)),
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("so does any permutation", () => {
  const order = fc.shuffledSubarray(range(PLACES), { minLength: PLACES });
  fc.assert(fc.property(order, order, expectAllAtOnce), { seed: 2, numRuns: 1000 });
});

test("only a cycle takes swaps", () => {
  expect(run([0, 1, 2], [0, 1, 2]).steps).toEqual([]);
  expect(run([1, 2, 3], [0, 1, 2]).steps).toEqual(["move", "move", "move"]);
  expect(run([0, 1, 2, 3], [1, 2, 0, 0]).steps).toEqual(["move", "swap", "swap"]);
});
