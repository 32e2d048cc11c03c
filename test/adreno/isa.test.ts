import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decode } from "../../src/adreno/isa/decode.ts";
import { encode } from "../../src/adreno/isa/encode.ts";
import { Instruction, Modifier } from "../../src/adreno/isa/instruction.ts";
import { assembleListing, listCode } from "../../src/adreno/isa/listing.ts";
import { Mnemonic } from "../../src/adreno/isa/mnemonic.ts";
import { constant, immediate } from "../../src/adreno/isa/operands.ts";
import { allRows } from "../../src/adreno/isa/table.ts";
import { seededRandom } from "../support/seeded-values.ts";
import { sampleWords } from "./sample-words.ts";

const wordsOf = (hex) => new Uint32Array(new BigUint64Array([BigInt(`0x${hex}`)]).buffer);

// Mesa's disassembler gave these texts.
test.each([
  ["0300000000000000", "end"],
  ["0000010000000000", "(rpt1)nop"],
  ["4010000010100001", "add.f r0.x, r0.y, c4.x"],
  ["204cc00112345678", "mov.u32u32 r0.y, 0x12345678"],
  ["7381880310209010", "(sy)(nop3) mad.f32 r0.w, c4.x, r0.w, c8.x"],
  ["1402100000000000", "(sy)(ss)shpe"],
  ["425004c7200800c7", "sub.u (sat)r49.w, r49.w, 8"],
  ["40180e0c44050409", "(rpt2)add.f (sat)r3.x, (last)(r)r2.y, (last)(neg)(r)r1.y"],
  ["204440003dcccccd", "mov.f32f32 r0.x, (0.100000001)"],
  ["c036000300c78100", "ldc.4.k.imm.base0 c[a1.x], 0, 0"],
  ["e41500a000000000", "alias.tex.b32.0 r40.x, (0x0)"],
])("%s is %s", (hex, text) => {
  expect(listCode(wordsOf(hex))).toBe(`${text}\n`);
  expect(assembleListing(text)).toEqual(wordsOf(hex));
});

test("every mnemonic has a row", () => {
  expect(allRows().map(({ mnemonic }) => mnemonic)).toEqual(Object.values(Mnemonic).filter(Number.isInteger));
});

describe("a listing assembles to the words that it came from", () => {
  test("for every row", () => {
    const random = seededRandom(5);
    for (const row of allRows()) {
      const words = new Uint32Array(sampleWords(row, 8, random).flatMap(({ low, high }) => [low, high]));
      expect(assembleListing(listCode(words)), Mnemonic[row.mnemonic]).toEqual(words);
    }
  });

  test("for any words at all", () => {
    const roundTrips = fc.property(fc.uint32Array({ minLength: 16, maxLength: 16 }), (words) => {
      expect(assembleListing(listCode(words))).toEqual(words);
    });
    fc.assert(roundTrips, { seed: 7, numRuns: 200 });
  });

  test("for any float literal", () => {
    const roundTrips = fc.property(fc.integer(), fc.boolean(), (bits, isHalf) => {
      const words = new Uint32Array(isHalf ? [bits & 0xffff, 0x20400000] : [bits, 0x20444000]);
      expect(assembleListing(listCode(words))).toEqual(words);
    });
    fc.assert(roundTrips, {
      seed: 7,
      numRuns: 1000,
      examples: [
        [0x7fc00123, false],
        [-0x80000000, false],
        [0x7d01, true],
      ],
    });
  });

  test("with labels, comments, constants and CRLF", () => {
    const text = "l0:\nbr !p0.y, #l2\njump #l0\nl2:\n(jp)end\n";
    const words = assembleListing(`; a comment\n@const(c1.x)\t0x1, 0x2, 0x3, 0x4\n${text}`.replaceAll("\n", "\r\n"));
    expect([0, 2].map((at) => decode(words[at], words[at + 1]).imm)).toEqual([2, -1]);
    expect(listCode(words)).toBe(text);
  });
});

test.each([
  "add.f r0.x, r0.y",
  "add.u r0.x, r0.y, 1024",
  "add.u r64.x, r0.y, 1",
  "(ss)ldl.u32 r0.x, l[r0.y], 1",
  "jump #nowhere",
  "add.f r0.x, hr0.y, r0.z",
])("the assembler refuses %s, and names its line", (text) => {
  expect(() => assembleListing(`nop\n${text}`)).toThrow(`"${text}" is no IR3 instruction (at line 2)`);
});

test.each([
  ["a wide immediate", new Instruction().reset(Mnemonic.add_u, 0, 1, immediate(1024))],
  ["a constant in the middle", new Instruction().reset(Mnemonic.mad_f32, 0, 1, constant(0), 2)],
  ["a flag without a bit", Object.assign(new Instruction().reset(Mnemonic.ldl, 0, 1), { modifiers: Modifier.Ss })],
  ["delay slots on a move", Object.assign(new Instruction().reset(Mnemonic.mov, 0, 1), { nops: 1 })],
  ["a repeat on a load", Object.assign(new Instruction().reset(Mnemonic.ldl, 0, 1), { repeat: 1 })],
])("the encoder does not drop %s", (_, inst) => {
  expect(() => encode(inst, new Uint32Array(2), 0)).toThrow("cannot hold");
});
