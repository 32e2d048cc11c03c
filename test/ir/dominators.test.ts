import fc from "fast-check";
import { expect, test } from "vitest";
import { DominatorTree } from "../../src/ir/dominators.ts";

const pick = fc.nat(1000);
const step = fc.tuple(
  fc.constantFrom("deeper", "deeper", "child", "child", "enter", "enter", "retire"),
  fc.array(pick, { minLength: 1, maxLength: 5 }),
);

test("the tree answers as a walk up the parents would", () => {
  const property = fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
    const tree = new DominatorTree();
    /** By block: itself, then its dominators up to the root. */
    const chains = [[0]];
    const retired = new Set();
    let current = 0;
    for (const [action, picks] of steps) {
      const blocks = picks.map((n) => n % chains.length);
      const common = chains[blocks[0]].find((above) => blocks.every((block) => chains[block].includes(above)));
      expect(tree.commonDominator(blocks)).toBe(common);
      if (action === "enter") {
        current = blocks[0];
        tree.enter(current);
      } else if (action === "retire") {
        tree.retireFrom(blocks[0]);
        for (let block = blocks[0]; block < chains.length; block++) retired.add(block);
      } else {
        const parent = action === "deeper" ? current : blocks[0];
        tree.enterChildOf(parent);
        current = chains.push([chains.length, ...chains[parent]]) - 1;
      }
      const newestFirst = [...chains.keys()].reverse();
      expect({
        current: tree.current,
        dominators: newestFirst.filter((block) => tree.dominatesCurrent(block)),
        offering: newestFirst.filter((block) => tree.offersValues(block)),
      }).toEqual({
        current,
        dominators: chains[current],
        offering: chains[current].filter((block) => !retired.has(block)),
      });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
