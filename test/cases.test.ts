import { describe, expect, test } from "vitest";
import { ENGINES, run } from "../src/api/run.ts";
import { hasCases, trapCases } from "./support/corpus.ts";

describe.skipIf(!hasCases).each(ENGINES)("the trap cases on %s", (on) => {
  const cases = trapCases();

  test("are all there", () => expect(cases).toHaveLength(28));

  test.each(cases)("$name", ({ bytes, groups, input, expect: expected }) => {
    const result = run({ shader: bytes, groups, buffers: { io: { set: 0, binding: 0, u32: input } } }, { on });
    expect(result.buffers.io.u32).toEqual(expected);
  });
});
