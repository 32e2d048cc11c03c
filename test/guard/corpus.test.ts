import { describe, expect, test } from "vitest";
import { guard } from "../../src/api/guard.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";

const modules = corpusModules();
const valid = modules.filter((module) => module.valid);

function guardAll(chosen, options) {
  const refused = [];
  const invalid = [];
  let sites = 0;
  for (const { name, bytes } of chosen) {
    try {
      const result = guard(bytes, options);
      sites += result.sites.length;
      const errors = result.sites.length > 0 ? validationErrors(result.code) : "";
      if (errors) invalid.push(`${name}: ${errors.slice(0, 400)}`);
    } catch (error) {
      if (!(error instanceof ShaderError)) throw new Error(name, { cause: error });
      refused.push(`${name}: ${error.message}`);
    }
  }
  return { refused, invalid, sites };
}

describe.skipIf(!hasCorpus || !tools.spirvVal || !tools.spirvAs)("the corpus, guarded", () => {
  test("passes spirv-val, and at most 1% of it is refused", { timeout: 120_000 }, () => {
    const { refused, invalid, sites } = guardAll(valid, {});
    expect(invalid).toEqual([]);
    expect(refused.length, refused.join("\n")).toBeLessThanOrEqual(valid.length / 100);
    expect(sites).toBeGreaterThan(100);
  });

  test.each([
    { profile: "translate" },
    { profile: "translate", stop: true, trackPages: true, probes: false },
    { stop: true, trackPages: true, rangeIndex: false },
  ])("passes spirv-val where it has device addresses, with %j", { timeout: 60_000 }, (options) => {
    const withAddresses = valid.filter(({ tags }) => tags.includes("bda"));
    const { refused, invalid } = guardAll(withAddresses, { ...options, kinds: ["address"] });
    expect(invalid).toEqual([]);
    expect(refused).toEqual([]);
  });

  test("gives a result or a diagnostic for each invalid module", { timeout: 60_000 }, () => {
    for (const module of modules.filter(({ valid }) => !valid)) {
      try {
        expect(guard(module.bytes).code.length).toBeGreaterThan(0);
      } catch (error) {
        expect(error, module.name).toBeInstanceOf(ShaderError);
      }
    }
  });
});
