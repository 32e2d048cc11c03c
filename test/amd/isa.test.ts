import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CHIPS, GFX600, GFX900, GFX1030, GFX1100, vgprsForWaves, wavesPerSimd } from "../../src/amd/isa/chip.ts";
import { formatCode, splitFormatCode } from "../../src/amd/isa/data-formats.ts";
import { decode, UNDECODABLE } from "../../src/amd/isa/decode.ts";
import { encode, MAX_INSTRUCTION_WORDS, sizeOf } from "../../src/amd/isa/encode.ts";
import { Instruction, Modifier, needsE64 } from "../../src/amd/isa/instruction.ts";
import { listing } from "../../src/amd/isa/listing.ts";
import { Mnemonic as M } from "../../src/amd/isa/mnemonic.ts";
import { DppControl, dppImmediate } from "../../src/amd/isa/operand-controls.ts";
import { inlineConstant, inlineConstant64, inlineValue, isInlineConstant, Reg } from "../../src/amd/isa/registers.ts";
import { waitCounts, waitImmediate } from "../../src/amd/isa/wait-counts.ts";
import { InternalError } from "../../src/base/errors.ts";
import { doubleBits, floatBits, highWord, lowWord } from "../../src/semantics/bits.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";
import { drawEveryRow } from "./draw-instruction.ts";

const v = (n) => Reg.V0 + n;
const make = (mnemonic, operands = [], fields = {}) =>
  Object.assign(new Instruction().reset(mnemonic, ...operands), fields);

function bytesOn(chip, ...instructions) {
  const words = new Int32Array(MAX_INSTRUCTION_WORDS * instructions.length);
  const end = instructions.reduce((at, inst) => encode(chip, inst, words, at), 0);
  return new Uint8Array(words.buffer, 0, 4 * end);
}
const bytesOf = (...instructions) => bytesOn(GFX600, ...instructions);

describe.each(CHIPS)("every row of $name in waves of $waveSize, with seeded operands", (chip) => {
  const instructions = drawEveryRow(chip, chip.waveSize === 64 ? 12 : 3);

  test("decodes to what was encoded", () => {
    const decoded = new Instruction();
    const changed = instructions.filter((inst) => {
      const words = new Int32Array(bytesOn(chip, inst).slice().buffer);
      return decode(chip, words, 0, decoded) !== sizeOf(chip, inst) || JSON.stringify(decoded) !== JSON.stringify(inst);
    });
    expect(changed.slice(0, 5)).toEqual([]);
  });

  test.skipIf(!hasLlvmMc)(
    "is printed as text that llvm-mc encodes as we do",
    () => {
      const codes = instructions.map((inst) => bytesOn(chip, inst));
      const texts = codes.map((code) => listing(chip, code));
      // A few draws meet a gap in the assembler, and appear as words. Every row must still appear as text.
      const asText = instructions.filter((_, i) => !texts[i].includes(".long"));
      expect(asText.length / texts.length).toBeGreaterThan(0.97);
      const printed = new Set(asText.map(({ mnemonic }) => mnemonic));
      if (chip.waveSize === 64) expect(instructions.filter(({ mnemonic }) => !printed.has(mnemonic))).toEqual([]);
      const theirs = assembleListings(texts, chip);
      expect(texts.filter((_, i) => theirs[i].join() !== codes[i].join())).toEqual([]);
    },
    60_000,
  );
});

describe("listings", () => {
  const loop = bytesOf(
    make(M.s_cbranch_execz, [], { imm: 4 }),
    make(M.v_add_f32, [v(0), Reg.Literal, v(0)], { literal: floatBits(3) }),
    make(M.s_waitcnt, [], { imm: waitImmediate(GFX600, 0, 99, 2) }),
    make(M.s_cbranch_scc1, [], { imm: -4 }),
    make(M.s_endpgm),
  );
  const withData = Uint8Array.of(...loop, 1, 0, 0, 0, 7, 8);
  const awkward = [
    make(M.s_mov_b32, [0, Reg.Literal], { literal: 5 }),
    make(M.v_mov_b32, [v(0), Reg.Literal], { literal: floatBits(-2) }),
    make(M.v_rcp_f64, [v(0), Reg.Literal], { literal: highWord(doubleBits(1)) }),
    make(M.s_mov_b64, [0, Reg.Literal], { literal: -1 }),
    make(M.v_cvt_f32_f16, [v(0), Reg.Half]),
    make(M.v_cndmask_b32, [v(0), v(1), v(2), Reg.MinusOne], { modifiers: Modifier.E64 }),
    make(M.v_mov_b32, [v(0), v(1)], { modifiers: Modifier.E64 | Modifier.Neg0 }),
    make(M.v_writelane_b32, [v(0), Reg.Literal, Reg.Zero], { literal: 1000 }),
    make(M.v_div_scale_f32, [v(0), v(1), v(2), v(1)], { sdst: 4 }),
    make(M.exp, [Reg.None, v(1)], { mask: 1, modifiers: Modifier.Compr }),
    make(M.s_branch, [], { imm: 1000 }),
  ];

  test("name branch targets and keep constant data", () => {
    expect(listing(GFX600, withData, loop.length).split("\n")).toEqual([
      "  s_cbranch_execz .L1",
      ".L0:",
      "  v_add_f32_e32 v0, 0x40400000, v0",
      "  s_waitcnt vmcnt(0) lgkmcnt(2)",
      "  s_cbranch_scc1 .L0",
      ".L1:",
      "  s_endpgm",
      "  .long 0x1",
      "  .byte 7, 8",
      "",
    ]);
  });

  test.skipIf(!hasLlvmMc)("assemble to the same bytes, even where the assembler would choose others", () => {
    const codes = [loop, ...awkward.map((inst) => bytesOf(inst)), Uint8Array.of(255, 255, 255, 255)];
    const texts = [...codes.map((code) => listing(GFX600, code)), listing(GFX600, withData, loop.length)];
    expect(assembleListings(texts)).toEqual([...codes, withData]);
  });
});

describe("the encoder refuses", () => {
  test.each([
    ["does not fit 12 bits", make(M.buffer_load_dword, [v(0), Reg.None, 0, Reg.Zero], { imm: 4096 })],
    ["does not fit 8 bits", make(M.s_load_dword, [0, 2], { imm: 1024 })],
    ["does not fit 16 signed bits", make(M.s_branch, [], { imm: 0x8000 })],
    ["misaligned", make(M.s_load_dwordx4, [2, 0])],
    ["takes no literal", make(M.v_mad_f32, [v(0), Reg.Literal, v(1), v(2)])],
    ["constant bus", make(M.v_mad_f32, [v(0), 1, 2, v(2)])],
    ["constant bus", make(M.v_cndmask_b32, [v(0), 1, v(2)])],
    ["constant bus", make(M.v_madak_f32, [v(0), 1, v(2), Reg.Literal])],
    ["constant bus", make(M.v_cndmask_b32, [v(0), 4, v(2), 4], { modifiers: Modifier.E64 })],
    ["need the VOP3 form", make(M.v_add_f32, [v(0), v(1), 2])],
    ["need the VOP3 form", make(M.v_cmp_eq_u32, [4, v(1), v(2)])],
    ["is not a VGPR", make(M.ds_write_b32, [Reg.None, v(0), 3])],
  ])("what %s", (cause, inst) => {
    expect(() => bytesOf(inst)).toThrow(InternalError);
    expect(() => bytesOf(inst)).toThrow(cause);
  });
});

test.each([
  ["the chip lacks it", GFX1030, make(M.v_mad_f32, [v(0), v(1), v(2), v(3)])],
  ["constant bus", GFX1030, make(M.v_fma_f32, [v(0), 1, 2, Reg.Literal])],
  ["constant bus", GFX1030, make(M.v_lshlrev_b64, [v(0), 1, 2])],
  ["lacks a modifier", GFX1100, make(M.exp, [Reg.None, v(0)], { mask: 3, modifiers: Modifier.Compr })],
  ["lacks the target", GFX1100, make(M.exp, [], { imm: 32 })],
  ["no null register", GFX900, make(M.s_mov_b32, [Reg.Null, 0])],
  ["need the VOP3 form", GFX1100, make(M.v_add_f16, [v(0), v(128), v(1)])],
  [
    "DPP control",
    GFX1030,
    make(M.v_mov_b32, [v(0), v(1)], { modifiers: Modifier.Dpp, imm: dppImmediate(DppControl.Broadcast15) }),
  ],
  ["does not fit 12 signed bits", GFX1030, make(M.global_load_dword, [v(0), v(2)], { imm: 2048 })],
  ["the dimension asks for", GFX1030, make(M.image_load, [v(0), v(1), 0], { mask: 1, format: 1, imm: 1 })],
])("the encoder says: %s", (cause, chip, inst) => {
  expect(() => bytesOn(chip, inst)).toThrow(cause);
});

test("waits, formats and occupancy follow the chip", () => {
  const chips = [GFX600, GFX900, GFX1030, GFX1100];
  expect(chips.map((chip) => waitImmediate(chip, 0, 99, 99))).toEqual([0xf70, 0xf70, 0x3f70, 0x3f7]);
  expect(chips.map((chip) => waitImmediate(chip, 99, 99, 0))).toEqual([0x7f, 0xc07f, 0xc07f, 0xfc07]);
  for (const chip of chips.slice(1)) expect(waitCounts(chip, waitImmediate(chip, 37, 5, 9))).toEqual([37, 5, 9]);
  expect(chips.map((chip) => formatCode(chip, 13, 7))).toEqual([125, 125, 74, 60]);
  for (const chip of chips) expect(splitFormatCode(chip, formatCode(chip, 10, 1))).toEqual([10, 1]);
  expect(CHIPS.map((chip) => wavesPerSimd(chip, 32, 65))).toEqual([3, 3, 7, 10, 12, 16]);
  expect(CHIPS.map((chip) => vgprsForWaves(chip, 8))).toEqual([32, 32, 64, 96, 128, 192]);
});

test("a short form may leave VCC out", () => {
  const implied = make(M.v_addc_u32, [v(0), v(1), v(2)]);
  expect(needsE64(GFX600, implied)).toBe(false);
  expect(bytesOf(implied)).toEqual(bytesOf(make(M.v_addc_u32, [v(0), v(1), v(2), Reg.Vcc], { sdst: Reg.Vcc })));
});

test("inline constants are found by their bits", () => {
  for (let code = 0; code < Reg.InverseTwoPi; code++) {
    if (!isInlineConstant(code)) continue;
    const value = inlineValue(code);
    const wide = code < Reg.Half ? BigInt(value) : doubleBits(value);
    expect(inlineConstant(code < Reg.Half ? value : floatBits(value))).toBe(code);
    expect(inlineConstant64(lowWord(wide), highWord(wide))).toBe(code);
  }
  expect([65, -17, floatBits(-0), floatBits(8), floatBits(0.25)].map(inlineConstant)).toEqual(Array(5).fill(Reg.None));
  expect(inlineConstant64(-1, 0)).toBe(Reg.None);
});

test.each(CHIPS)("any words decode or are refused on $name, without an exception", (chip) => {
  const decodes = fc.property(fc.noBias(fc.int32Array({ minLength: 1, maxLength: 3 })), (words) => {
    const end = decode(chip, words, 0, new Instruction());
    expect(end === UNDECODABLE || (end >= 1 && end <= words.length)).toBe(true);
    expect(listing(chip, new Uint8Array(words.buffer))).not.toBe("");
  });
  fc.assert(decodes, { seed: 6, numRuns: 1000 });
});
