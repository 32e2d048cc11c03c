import { beforeAll, describe, expect, test } from "vitest";
import { hasCases, trapCases } from "../support/corpus.ts";
import { hasClang } from "./clang.ts";
import { runAsMetal } from "./run.ts";

describe.skipIf(!hasCases || !hasClang).each([
  ["under AddressSanitizer", { sanitize: true }],
  ["with argument buffers", { msl: { argumentBuffers: true } }],
])("the trap cases as Metal source, %s", (_, options) => {
  const cases = trapCases().map((facts, index) => ({ ...facts, index }));
  let results: Awaited<ReturnType<typeof runAsMetal>>;
  beforeAll(async () => {
    const jobs = cases.map(({ bytes, groups, input }) => ({
      shader: bytes,
      groups,
      buffers: { io: { set: 0, binding: 0, u32: input } },
    }));
    results = await runAsMetal(jobs, options);
  });

  test.each(cases)("$name", ({ index, expect: expected }) => {
    const result = results[index];
    if (result instanceof Error) throw result;
    expect(result.buffers.io.u32).toEqual(expected);
  });
});
