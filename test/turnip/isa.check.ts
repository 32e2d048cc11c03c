// Mesa's disassembler reads our words as we print them.
import { expect, test } from "vitest";
import { decode } from "../../src/adreno/isa/decode.ts";
import { Mnemonic } from "../../src/adreno/isa/mnemonic.ts";
import { allRows } from "../../src/adreno/isa/table.ts";
import { printInstruction } from "../../src/adreno/isa/text.ts";
import { compile } from "../../src/api/compile.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { sampleWords } from "../adreno/sample-words.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { seededRandom } from "../support/seeded-values.ts";
import { turnipReads } from "./driver.ts";

const WORDS_PER_CALL = 8192;

function expectSameText(words) {
  const ours = Array.from({ length: words.length / 2 }, (_, i) =>
    printInstruction(decode(words[2 * i], words[2 * i + 1])),
  );
  expect(turnipReads(words)).toEqual(ours);
}

test.each(allRows().map((row) => [Mnemonic[row.mnemonic], row]))("%s", (_, row) => {
  const samples = sampleWords(row, 100, seededRandom(1 + row.mnemonic));
  expectSameText(new Uint32Array(samples.flatMap(({ low, high }) => [low, high])));
});

function stagesOf({ bytes }) {
  try {
    return compile(bytes, { target: "a740" }).stages;
  } catch (error) {
    if (error instanceof ShaderError) return [];
    throw error;
  }
}

test.skipIf(!hasCorpus)("every instruction of our code for the corpus", () => {
  const programs = corpusModules().flatMap(stagesOf);
  const distinct = new Set();
  for (const { code, ir3 } of programs) {
    for (const word of new BigUint64Array(code.slice(0, 4 * ir3.code_dwords).buffer)) distinct.add(word);
  }
  const words = new Uint32Array(BigUint64Array.from(distinct).buffer);
  console.log(`${programs.length} programs have ${distinct.size} distinct instructions.`);
  expect(programs.length).toBeGreaterThan(1000);
  for (let at = 0; at < words.length; at += WORDS_PER_CALL) expectSameText(words.subarray(at, at + WORDS_PER_CALL));
});
