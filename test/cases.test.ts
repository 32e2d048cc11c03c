import { describe, expect, test } from "vitest";
import { ALL_ENGINES } from "./support/chips.ts";
import { hasCases, trapCases } from "./support/corpus.ts";

describe.skipIf(!hasCases).each(ALL_ENGINES)("the trap cases on $name", ({ run }) => {
  const cases = trapCases();

  test("are all there", () => expect(cases).toHaveLength(28));

  test.each(cases)("$name", ({ bytes, groups, input, expect: expected }) => {
    const result = run({ shader: bytes, groups, buffers: { io: { set: 0, binding: 0, u32: input } } });
    expect(result.buffers.io.u32).toEqual(expected);
  });
});
