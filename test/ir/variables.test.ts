import fc from "fast-check";
import { expect, test } from "vitest";
import { Variables } from "../../src/ir/variables.ts";

const value = fc.integer({ min: 1, max: 4 });
const pick = fc.nat(1000);
const step = fc.oneof(
  { weight: 2, arbitrary: fc.tuple(fc.constant("add"), value) },
  { weight: 12, arbitrary: fc.tuple(fc.constant("write"), pick, value) },
  { weight: 5, arbitrary: fc.tuple(fc.constant("save")) },
  { weight: 4, arbitrary: fc.tuple(fc.constant("restore"), pick) },
  { weight: 3, arbitrary: fc.tuple(fc.constant("join"), fc.array(pick, { minLength: 1, maxLength: 4 })) },
  { weight: 1, arbitrary: fc.tuple(fc.constant("release"), pick) },
);

test("states behave as whole copies of the slots would", () => {
  const property = fc.property(fc.array(step, { maxLength: 80, size: "max" }), (steps) => {
    const variables = new Variables();
    const released = new Set();
    const saved = [{ state: variables.save(), copy: [] }];
    let current = [];
    let fresh = 100;
    const liveSlots = () => [...current.keys()].filter((slot) => !released.has(slot));
    const write = (slot, written) => {
      variables.write(slot, written);
      current[slot] = written;
    };
    const actions = {
      add(initial) {
        expect(variables.add(initial)).toBe(current.length);
        for (const copy of [current, ...saved.map(({ copy }) => copy)]) copy.push(initial);
      },
      write: (slot, written) => write(slot % current.length, written),
      save: () => saved.push({ state: variables.save(), copy: [...current] }),
      restore(n) {
        variables.restore(saved[n % saved.length].state);
        current = [...saved[n % saved.length].copy];
      },
      join(picks) {
        const arms = picks.map((n) => saved[n % saved.length]);
        const { slots, values } = variables.join(arms.map(({ state }) => state));
        const differing = liveSlots().filter((slot) => arms.some(({ copy }) => copy[slot] !== arms[0].copy[slot]));
        expect(slots).toEqual(expect.arrayContaining(differing));
        expect(slots).toEqual([...new Set(slots)].filter((slot) => !released.has(slot)));
        expect(values).toEqual(slots.map((slot) => arms.map(({ copy }) => copy[slot])));
        current = [...arms[0].copy];
        for (const slot of slots) write(slot, fresh++);
      },
      release(n) {
        variables.release(n % current.length, 1);
        released.add(n % current.length);
      },
    };
    for (const [name, ...parameters] of [["add", 1], ["add", 2], ["add", 1], ...steps]) {
      actions[name](...parameters);
      expect(liveSlots().filter((slot) => variables.read(slot) !== current[slot])).toEqual([]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a join reports only the slots that its arms wrote", () => {
  const variables = new Variables();
  for (let slot = 0; slot < 1000; slot++) variables.write(variables.add(1), 2);
  const before = variables.save();
  variables.write(7, 3);
  expect(variables.join([before, variables.save()])).toEqual({ slots: [7], values: [[2, 3]] });
});
