// Large modules take thriftier ways through the writer, which must give the same source.
import { expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { Lines } from "../../src/msl/lines.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";

function sourcesOf(module) {
  try {
    // Image atomics get new ids, from the bound up.
    return compile(module, { target: "msl" }).stages.map(({ code }) =>
      code.includes("atomic") ? code.replace(/_\d+/g, "_") : code,
    );
  } catch (error) {
    return error.code;
  }
}

test.skipIf(!hasCorpus)("a high id bound does not change the source", { timeout: 30_000 }, () => {
  const sample = corpusModules().filter(({ valid }, index) => valid && index % 8 === 0);
  for (const { name, bytes } of sample) {
    const raised = new Uint32Array(Uint8Array.from(bytes).buffer);
    raised[3] += 2 ** 15;
    expect(sourcesOf(new Uint8Array(raised.buffer)), name).toEqual(sourcesOf(bytes));
  }
});

test("long text keeps its pieces in order", () => {
  const pieces = Array.from({ length: 20_000 }, (_, n) => `${n}\n`.repeat(n % 1000 === 0 ? 2000 : 3));
  const lines = new Lines();
  for (const piece of pieces) lines.add(piece);
  expect(lines.toString()).toBe(pieces.join(""));
});
