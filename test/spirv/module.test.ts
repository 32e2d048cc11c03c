import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble, disassemble } from "../../src/api/text.ts";
import { Op, StorageClass } from "../../src/spirv/enums.generated.ts";
import { enumerantName, opcodeName } from "../../src/spirv/grammar.ts";
import { locate, nameOf } from "../../src/spirv/locate.ts";
import { decodeModule, encodeModule } from "../../src/spirv/module.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { bytesIn, refusalOf, wordsIn } from "./helpers.ts";
import { DOUBLER } from "./samples.ts";

const binary = assemble(DOUBLER);

function offsetsOf(words, opcode) {
  const offsets = [];
  for (let at = 5; at < words.length; at += words[at] >>> 16) if ((words[at] & 0xffff) === opcode) offsets.push(at);
  return offsets;
}

/** The sample with each name replaced by a number, in order of appearance. */
function numbered(numbers) {
  const names = [...new Set(DOUBLER.match(/%\w+/g))];
  return assemble(
    DOUBLER.replace(/%\w+/g, (name) => `%${numbers[names.indexOf(name)]}`),
    { preserveIds: true },
  );
}

describe("decoding", () => {
  test("indexes a module without copying it", () => {
    const module = decodeModule(binary);
    expect(module.words.buffer).toBe(binary.buffer);
    expect(module.version).toBe(0x10300);
    expect([module.firstFunction]).toEqual(offsetsOf(module.words, Op.Function));
    expect(module.definitions[1]).toBe(module.firstFunction);
    expect(module.string(offsetsOf(module.words, Op.String)[0] + 2)).toBe("double;r.comp");
  });

  test("gives the same words for big-endian and unaligned input, and leaves it alone", () => {
    const big = Buffer.from(binary).swap32();
    const shifted = Uint8Array.of(0, ...binary).subarray(1);
    for (const bytes of [big, shifted]) expect(encodeModule(decodeModule(bytes))).toEqual(binary);
    expect(encodeModule(decodeModule(binary), "big")).toEqual(new Uint8Array(big));
  });

  test("renumbers sparse ids densely, and remembers the old ones", () => {
    const count = decodeModule(binary).bound - 1;
    const numbers = fc.uniqueArray(fc.integer({ min: 1 << 20, max: 0xfffffffe }), {
      minLength: count,
      maxLength: count,
    });
    const property = fc.property(numbers, (ids) => {
      const sparse = numbered(ids);
      const module = decodeModule(sparse);
      expect(module.words).toEqual(wordsIn(binary));
      expect(ids.map((_, index) => module.originalId(index + 1))).toEqual(ids);
      expect(encodeModule(module)).toEqual(sparse);
      expect(disassemble(sparse, { rawIds: true })).toContain(`%${ids[0]} = OpFunction`);
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });

  const [add] = offsetsOf(wordsIn(binary), Op.IAdd);
  test.each([
    ["version 1.7", 1, 0x10700, "spirv/version", 1],
    ["a zero word count", add, Op.IAdd, "spirv/word-count", add],
    ["too few words", add, (4 << 16) | Op.IAdd, "spirv/word-count", add],
    ["too many words", add, (900 << 16) | Op.IAdd, "spirv/truncated", add],
    ["result id 0", add + 2, 0, "spirv/id-range", add],
    ["a result id past the bound", add + 2, 500, "spirv/id-range", add],
    ["a second definition", add + 2, 1, "spirv/duplicate-id", add],
    ["a function in a function", add, (5 << 16) | Op.Function, "spirv/function", add],
  ])("refuses %s", (_, at, value, code, word) => {
    const refusal = refusalOf(() => decodeModule(bytesIn(wordsIn(binary).with(at, value))));
    expect(refusal?.diagnostic).toMatchObject({ code, at: { word } });
  });

  test("refuses every cut within a function", () => {
    for (let length = decodeModule(binary).firstFunction * 4 + 1; length < binary.length; length++) {
      expect(refusalOf(() => decodeModule(binary.subarray(0, length)))?.code).toBe("spirv/truncated");
    }
  });

  test("meets damage with a refusal or with text that reads back", () => {
    const length = binary.length / 4;
    const value = fc.oneof(
      fc.nat(40),
      fc.integer(),
      fc.nat(400).map((opcode) => (4 << 16) | opcode),
    );
    const damage = fc.array(fc.tuple(fc.integer({ min: 5, max: length - 1 }), value), { minLength: 1, maxLength: 3 });
    let printed = 0;
    const property = fc.property(damage, fc.boolean(), (changes, sparse) => {
      const words = wordsIn(binary);
      for (const [at, word] of changes) words[at] = word;
      if (sparse) words[3] = 0xffffffff;
      let text = "";
      const refusal = refusalOf(() => {
        const module = decodeModule(bytesIn(words));
        for (const [at, word] of changes) expect(locate(module, at).instruction + nameOf(module, word)).toMatch(/%/);
        disassemble(bytesIn(words));
        text = disassemble(bytesIn(words), { rawIds: true });
      });
      if (refusal) return;
      printed++;
      expect(assemble(text, { preserveIds: true }).length).toBe(binary.length);
    });
    fc.assert(property, { seed: 2, numRuns: 3000 });
    expect(printed).toBeGreaterThan(300);
  });
});

describe("places and names", () => {
  test("follow OpLine and OpNoLine", () => {
    const module = decodeModule(binary);
    const [before, within] = offsetsOf(module.words, Op.Load);
    const [after] = offsetsOf(module.words, Op.Store);
    const instruction = `%${module.words[within + 2]} = OpLoad`;
    expect(locate(module, within + 1)).toEqual({
      word: within,
      instruction,
      file: "double;r.comp",
      line: 7,
      column: 3,
    });
    expect(locate(module, before).line).toBeUndefined();
    expect(locate(module, after)).toEqual({ word: after, instruction: "OpStore" });
    expect(locate(module, 1e6)).toEqual({ word: 1e6 });
    expect([1, 4].map((id) => nameOf(module, id))).toEqual(["%1", "%data"]);
  });

  test.skipIf(!tools.glslang)("follow DebugLine", () => {
    const source = "#version 450\nlayout(location = 0) out vec4 color;\nvoid main() {\n  color = vec4(1);\n}";
    const module = decodeModule(compileGlsl(source, "frag", ["-gVS"]));
    expect(locate(module, offsetsOf(module.words, Op.Store)[0])).toMatchObject({ file: "stdin", line: 4 });
  });

  test("come from the grammar", () => {
    expect([opcodeName(Op.SDotKHR), opcodeName(9999)]).toEqual(["OpSDot", "opcode 9999"]);
    expect([StorageClass.Uniform, 77].map((value) => enumerantName("StorageClass", value))).toEqual(["Uniform", "77"]);
  });
});
