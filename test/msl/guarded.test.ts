// Guarded modules as Metal source.
import { describe, expect, test } from "vitest";
import { compile, guard } from "../../src/index.ts";
import { hasCorpus, takesAll } from "../support/corpus.ts";
import { checkMetal, hasClang } from "./clang.ts";
import { metalModules, translate } from "./corpus.ts";

describe.skipIf(!hasCorpus || !hasClang)("the guarded corpus as Metal source", { timeout: 1_200_000 }, () => {
  test("translates wherever the plain module does, and compiles", async () => {
    const modules = metalModules()
      .filter((_, index) => takesAll || index % 5 === 0)
      .filter((module) => translate(module).stages.length > 0);
    const sources = modules.flatMap(({ name, bytes }) =>
      compile(guard(bytes).code, { target: "msl" }).stages.map((stage) => ({ ...stage, name })),
    );
    const faults = await checkMetal(sources);
    expect(sources.flatMap(({ name }, index) => (faults[index] ? [`${name}: ${faults[index]}`] : []))).toEqual([]);
    expect(sources.length).toBeGreaterThanOrEqual(modules.length);
  });
});
