import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { assemble, compile, ShaderError } from "../../src/index.ts";
import { locate } from "../../src/spirv/locate.ts";
import { decodeModule } from "../../src/spirv/module.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";

const translate = (module, sourceMap) => compile(module, { target: "msl", sourceMap }).stages[0];

describe("the origins of Metal lines", () => {
  test("lead to the instruction and the source line", () => {
    const module = assemble(readFileSync("examples/faulty-palette/palette.comp.spvasm", "utf8"));
    const { code, lineOrigins } = translate(module, true);
    const lines = code.split("\n");
    const placeOf = (text) => locate(decodeModule(module), lineOrigins[lines.findIndex((line) => line.includes(text))]);
    expect(lineOrigins).toHaveLength(lines.length);
    expect(lineOrigins[0]).toBe(0);
    expect(placeOf(".write(")).toMatchObject({ instruction: "OpImageWrite", line: 32 });
    expect(placeOf("while (")).toMatchObject({ line: 16 });
  });

  test.skipIf(!hasCorpus)("leave the source as it is", () => {
    let compared = 0;
    for (const { bytes, name } of corpusModules().filter(({ valid }, n) => valid && n % 5 === 0)) {
      let plain: ReturnType<typeof translate>;
      try {
        plain = translate(bytes, false);
      } catch (error) {
        if (error instanceof ShaderError) continue;
        throw error;
      }
      const { lineOrigins: _, ...mapped } = translate(bytes, true);
      expect(mapped, name).toEqual(plain);
      compared++;
    }
    expect(compared).toBeGreaterThan(100);
  });
});
