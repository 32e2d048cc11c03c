// The corpus as Metal source. SHADERWRIGHT_CORPUS=all takes every module instead of a fixed sample.
import { describe, expect, test } from "vitest";
import { hasCorpus, takesAll } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";
import { checkMetal, hasClang } from "./clang.ts";
import { crossMsl, metalModules, translate } from "./corpus.ts";

describe.skipIf(!hasCorpus || !hasClang)("the corpus as Metal source", { timeout: 1_200_000 }, () => {
  const modules = metalModules();

  test.each([
    [{}, 3],
    [{ version: "3.1", argumentBuffers: true, runtimeArrayLength: 8, lineDirectives: true }, 10],
    [{ platform: "ios", texture1DAs2D: true, nativeTextureBuffers: false, swizzleTextureSamples: true }, 10],
  ])("compiles under the test header with %j", async (msl, stride) => {
    const chosen = modules
      .filter((_, index) => takesAll || index % stride === 0)
      .map((module) => translate(module, msl));
    const sources = chosen.flatMap(({ name, stages }) => stages.map((stage) => ({ ...stage, name })));
    const faults = await checkMetal(sources);
    expect(sources.flatMap(({ name }, index) => (faults[index] ? [`${name}: ${faults[index]}`] : []))).toEqual([]);
    expect(sources.length).toBeGreaterThan(0.85 * chosen.length);
  });

  test.skipIf(!tools.spirvCross)("at most 1% is refused where SPIRV-Cross gives source that compiles", async () => {
    const refused = modules.map((module) => translate(module)).filter(({ isRefused }) => isRefused);
    const theirs = refused.flatMap(({ name, bytes }) =>
      [crossMsl(bytes)].flatMap((code) => (code ? [{ name, code }] : [])),
    );
    const faults = await checkMetal(theirs);
    const missed = theirs.filter((_, index) => !faults[index]).map(({ name }) => name);
    expect(missed.length, missed.join("\n")).toBeLessThanOrEqual(0.01 * (modules.length - refused.length));
  });
});
