// The random programs must notice faults that are put in on purpose.
import { describe, expect, test } from "vitest";
import type * as Compare from "./compare.ts";
import { compareSeeds, onEngine, problemsIn } from "./compare.ts";
import type * as Engines from "./engines.ts";
import { INTERPRETER, SIMULATORS } from "./engines.ts";
import { LAVAPIPE } from "./judges.ts";
import { withFault } from "./plant.ts";

const MOST_SEEDS = 1000;

const planted = (fault) =>
  withFault<typeof Compare & typeof Engines>(["test/random/compare.ts", "test/random/engines.ts"], fault);

/** The first seed in whose verdicts there is a problem. */
async function firstNoticing(compare) {
  for (let seed = 0; seed < MOST_SEEDS; seed++) {
    const [problem] = problemsIn(await compare([seed]));
    if (problem) return { seed, problem };
  }
  throw new Error(`none of ${MOST_SEEDS} programs shows the fault`);
}

test.each([
  {
    name: "the allocator forgets one of the values that live into a block",
    file: "src/machine/allocate.ts",
    right: "if (change < 0) this.retake(~change);",
    wrong: "if (change < 0) n > changeEnd[i + 1] && this.retake(~change);",
    engine: "gfx1100",
    symptom: /./,
  },
  {
    name: "AMD code overwrites a register that a scalar load or a store has yet to finish with",
    file: "src/amd/finish/waits.ts",
    right: "this.needAll(register, Event.Count, follows",
    wrong: "this.needAll(register, Event.SharedMemory, follows",
    engine: "gfx600",
    symptom: /s_waitcnt/,
  },
  {
    name: "Adreno code does not wait for a move to a shared register to read its source",
    file: "src/adreno/finish/hazards.ts",
    right: "Category.Special && !isShared(dst)",
    wrong: "Category.Special",
    engine: "a740",
    symptom: /\(ss\)/,
  },
])("the simulators notice that $name", async ({ engine, symptom, ...fault }) => {
  const plan = (simulators) => onEngine(simulators.find(({ name }) => name === engine));
  const faulty = await planted(fault);
  const { seed, problem } = await firstNoticing((seeds) => faulty.compareSeeds(seeds, plan(faulty.SIMULATORS)));
  expect(problem).toMatch(symptom);
  expect(problemsIn(await compareSeeds([seed], plan(SIMULATORS)))).toEqual([]);
});

describe.skipIf(!LAVAPIPE.isInstalled)("a fault in a lowering, which all of our engines share", () => {
  test("is noticed by lavapipe", async () => {
    const faulty = await planted({
      file: "src/lower/integers.ts",
      right: "op <= LaneOp.SMax ? LaneOp.SLt : LaneOp.ULt",
      wrong: "LaneOp.ULt",
    });
    // lavapipe is slow, so the sound interpreter stands in for it until a program shows the fault.
    const standIn = onEngine({ ...INTERPRETER, takes: LAVAPIPE.takes }, 1, ["plain"]);
    const { seed } = await firstNoticing((seeds) => faulty.compareSeeds(seeds, standIn));
    const onLavapipe = onEngine(LAVAPIPE, 1, ["plain"]);
    expect(problemsIn(await faulty.compareSeeds([seed], onLavapipe))).toEqual([expect.stringContaining("lavapipe")]);
    expect(problemsIn(await compareSeeds([seed], onLavapipe))).toEqual([]);
  });
});
