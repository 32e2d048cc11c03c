import { execFileSync } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble, disassemble, disassemblePartly } from "../../src/index.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";
import { bytesIn, refusalOf, wordsIn } from "./helpers.ts";
import { DOUBLER } from "./samples.ts";

const binary = assemble(DOUBLER);
const ALL = { comments: true, offsets: true, nestedIndent: true };

describe.skipIf(!hasCorpus || !tools.spirvDis)("the options of spirv-dis", () => {
  const sample = corpusModules().filter(
    ({ valid, tags }, index) => valid && index % 50 === 0 && !tags.includes("large"),
  );

  test.each([
    ["--no-header --no-indent --raw-id", { header: false, indent: false, rawIds: true }],
    ["--offsets", { offsets: true }],
    ["--comment --no-indent", { comments: true, indent: false }],
    ["--comment --offsets --nested-indent", ALL],
  ])(
    "give its text: %s",
    (flags, options) => {
      for (const { name, bytes } of sample) {
        const theirs = execFileSync(tools.spirvDis, [...flags.split(" "), "-"], { input: bytes, encoding: "utf8" });
        expect(disassemble(bytes, options), name).toBe(theirs);
      }
    },
    60_000,
  );
});

test("colours change nothing else, and any layout reads back", () => {
  const colored = disassemble(binary, { ...ALL, color: true });
  expect(colored).toContain("\u001b[33m%");
  expect(stripVTControlCharacters(colored)).toBe(disassemble(binary, ALL));
  expect(disassemble(new TextEncoder().encode(colored), { header: false }).split("\n").length).toBe(
    disassemble(binary, { header: false }).split("\n").length,
  );
});

describe("a broken module", () => {
  test("is shown up to wherever it is cut, and the cut is marked", () => {
    const whole = disassemble(binary, { rawIds: true });
    for (let length = 21; length < binary.length; length++) {
      const { text, damage } = disassemblePartly(binary.subarray(0, length), { rawIds: true });
      const [shown, mark] = text.split("; DAMAGED: ");
      expect(whole.startsWith(shown)).toBe(true);
      expect(mark === undefined).toBe(damage === undefined);
      if (length % 4 !== 0) expect(mark).toContain("cut short");
      if (length === binary.length - 1) expect(shown).toContain("OpReturn");
    }
  });

  test("gives a text or a refusal whatever words are changed", () => {
    const words = wordsIn(binary);
    const change = fc.tuple(
      fc.nat(words.length - 1),
      fc.oneof(fc.nat(60), fc.integer(), fc.constantFrom(0x50036, 0x10038)),
    );
    const property = fc.property(fc.array(change, { minLength: 1, maxLength: 3 }), fc.nat(3), (changes, cut) => {
      const changed = words.slice();
      for (const [at, word] of changes) changed[at] = word;
      const refusal = refusalOf(() => disassemblePartly(bytesIn(changed).subarray(0, binary.length - cut), ALL));
      if (refusal) expect(refusal.diagnostic.at?.word ?? 0).toBeLessThan(5);
    });
    fc.assert(property, { seed: 8, numRuns: 2000 });
  });
});

test("a non-semantic instruction may have more ids than the grammar lists", () => {
  const text =
    '%s = OpExtInstImport "NonSemantic.Shader.DebugInfo.102"\n%v = OpTypeVoid\n%e = OpExtInst %v %s DebugInfoNone %s %v';
  expect(disassemble(assemble(text))).toContain("DebugInfoNone %1 %void\n");
});
