import { describe, expect, test } from "vitest";
import { decodeFaults, disassemble, guard, optimize } from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";
import { hasCorpus } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";

// `npm run fuzz` is the long run, which also has the watchdog and the commands.
test.skipIf(!hasCorpus || !tools.glslang)(
  "damaged input gives a result or a diagnostic, from every reader",
  { timeout: 600_000 },
  async () => {
    const [{ runTrial }, { READERS }] = await Promise.all([import("./trial.ts"), import("./readers.ts")]);
    const outcomes = Array.from({ length: 950 }, (_, seed) => runTrial(seed));
    expect(outcomes.filter(({ faults }) => faults.length > 0)).toEqual([]);
    // Damage that is always refused would test the first checks only.
    const accepting = outcomes.filter(({ results }) => results > 0).map(({ reader }) => reader);
    expect(new Set(accepting)).toEqual(new Set(Object.keys(READERS)));
  },
);

describe("what the fuzzer has found", () => {
  const module = kernel({ body: "OpStore %out %x" });
  const NO_TEXT = { toString: 0 };

  test.each([
    [{ loopBudget: NO_TEXT }, "not an object"],
    [{ kinds: [NO_TEXT] }, "no kind of guard an object"],
    [{ sites: [NO_TEXT] }, "no site an object"],
    [{ descriptors: null }, "descriptors must be an object"],
    [null, "options must be an object"],
  ])("guard options of the wrong type: %j", (options, message) => {
    expect(() => guard(module, options)).toThrow(message);
  });

  test("values of the wrong type in a site map or in ranges", () => {
    const map = guard(module);
    const decode = (changes, ranges) => () =>
      decodeFaults(new Uint8Array(map.logBytes), { ...map, ...changes }, { ranges });
    expect(decode({ siteCount: NO_TEXT })).toThrow("not an object");
    expect(decode({ sites: [{ ...map.sites[0], facts: { axes: NO_TEXT } }] })).toThrow("each fact of site 1");
    expect(decode({}, [{ name: NO_TEXT, begin: 0, end: 4 }])).toThrow("the name of range 0");
    expect(decode({}, [{ begin: NO_TEXT, end: 4 }])).toThrow("not an object");
  });

  test("a component outside its vector, in a module that is not validated", () => {
    const body = `%pair = OpCompositeConstruct %Pair %x %u
      %squares = OpIMul %Pair %pair %pair
      %mixed = OpVectorShuffle %Pair %squares %squares 0 3421807565
      %product = OpIMul %Pair %mixed %squares
      %word = OpCompositeExtract %uint %product 1
      OpStore %out %word`;
    const optimized = optimize(kernel({ globals: "%Pair = OpTypeVector %uint 2", body }), { skipValidation: true });
    expect(disassemble(optimized)).toMatch(/OpVectorShuffle .* 0 3421807565/);
  });

  test("a branch into the middle of a construct, in a module that is not validated", () => {
    const body = `%is = OpULessThan %bool %x %u
      OpSelectionMerge %second None
      OpBranchConditional %is %astray %second
      %astray = OpLabel
      OpBranch %inside
      %second = OpLabel
      OpSelectionMerge %end None
      OpBranchConditional %is %inside %end
      %inside = OpLabel
      OpBranch %end
      %end = OpLabel`;
    expect(() => optimize(kernel({ body }), { skipValidation: true })).toThrow("enters a construct past its header");
  });
});
