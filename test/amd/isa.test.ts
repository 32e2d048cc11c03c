import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decode, UNDECODABLE } from "../../src/amd/isa/decode.ts";
import { encode, overloadsConstantBus, sizeOf } from "../../src/amd/isa/encode.ts";
import { Format, waitImmediate } from "../../src/amd/isa/formats.ts";
import { imageVariant } from "../../src/amd/isa/image-variant.ts";
import { Instruction, Modifier, needsE64 } from "../../src/amd/isa/instruction.ts";
import { listing } from "../../src/amd/isa/listing.ts";
import { Mnemonic as M } from "../../src/amd/isa/mnemonic.ts";
import { inlineConstant, inlineConstant64, inlineValue, isInlineConstant, Reg } from "../../src/amd/isa/registers.ts";
import { OperandType, Trait } from "../../src/amd/isa/row.ts";
import * as table from "../../src/amd/isa/table.ts";
import { InternalError } from "../../src/base/errors.ts";
import { doubleBits, floatBits, highWord, lowWord } from "../../src/semantics/bits.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";

const v = (n) => Reg.V0 + n;
const make = (mnemonic, operands = [], fields = {}) =>
  Object.assign(new Instruction().reset(mnemonic, ...operands), fields);

function bytesOf(...instructions) {
  const words = new Int32Array(2 * instructions.length);
  const end = instructions.reduce((at, inst) => encode(inst, words, at), 0);
  return new Uint8Array(words.buffer, 0, 4 * end);
}

/** Draws legal operands for a row. `below(n)` is a seeded integer. */
function drawInstruction(mnemonic, below) {
  const inst = make(mnemonic);
  const [format, traits, name] = [table.formatOf(mnemonic), table.traitsOf(mnemonic), M[mnemonic]];
  const pick = (...choices) => choices[below(choices.length)];
  const some = (...flags) => flags.reduce((set, flag) => set | pick(0, flag), 0);
  const vgpr = () => v(below(240));
  const sgpr = (size) => (size > 2 ? 4 * below(22) : pick(size * below(50), size * below(50), Reg.Vcc));
  const constant = () => pick(Reg.Zero + below(81), Reg.Half + below(8));
  const setSources = (draw) => {
    for (let i = 0; i < table.sourceCount(mnemonic); i++) inst[`src${i}`] = draw(table.sourceSize(mnemonic, i), i);
  };
  const resultSize = table.resultSize(mnemonic);
  if (table.resultType(mnemonic) !== OperandType.None) {
    inst.dst = format < Format.VOP1 || traits & Trait.ScalarResult ? sgpr(resultSize) : vgpr();
  }

  if (format <= Format.SOPC) {
    const onlyRegisters = /movrels|pc_b64/.test(name);
    setSources((size) => (onlyRegisters ? sgpr(size) : pick(sgpr(size), Reg.Exec, constant(), Reg.Literal)));
  } else if (format === Format.SOPK || format === Format.SOPP) {
    setSources(() => (mnemonic === M.s_setreg_imm32_b32 ? Reg.Literal : sgpr(1)));
    if (traits & Trait.UnsignedImmediate) inst.imm = below(0x10000);
    else if (format === Format.SOPK || traits & Trait.Branch) inst.imm = below(0x10000) - 0x8000;
  } else if (format === Format.SMRD) {
    setSources(sgpr);
    if (inst.src1 !== Reg.None && below(2)) Object.assign(inst, { src1: Reg.None, imm: 4 * below(256) });
  } else if (format <= Format.VOP3) {
    const isLong = format === Format.VOP3 || (!(traits & Trait.ShortOnly) && below(2) === 1);
    if (isLong && format !== Format.VOP3) inst.modifiers = Modifier.E64;
    if (traits & Trait.Carries) inst.sdst = isLong && !name.includes("div_scale") ? sgpr(2) : Reg.Vcc;
    if (format === Format.VOPC && !isLong) inst.dst = Reg.Vcc;
    do {
      setSources((size, i) => {
        const type = table.sourceType(mnemonic, i);
        if (type === OperandType.LaneMask) return isLong ? sgpr(2) : Reg.Vcc;
        if (traits & Trait.OneLane && (i === 1 || mnemonic === M.v_writelane_b32))
          return pick(sgpr(1), Reg.M0, Reg.Zero + below(64));
        if ((mnemonic === M.v_madmk_f32 && i === 1) || (mnemonic === M.v_madak_f32 && i === 2)) return Reg.Literal;
        if ((i > 0 && !isLong) || type === OperandType.Float16 || /movrels|read.*lane/.test(name)) return vgpr();
        return pick(vgpr(), sgpr(size), constant(), isLong ? vgpr() : Reg.Literal);
      });
    } while (overloadsConstantBus(inst));
    for (let i = 0; i < 3 && isLong; i++) {
      if (table.isFloatSource(mnemonic, i))
        inst.modifiers |= some(Modifier.Neg0, traits & Trait.Carries ? 0 : Modifier.Abs0) << i;
    }
    if (isLong && table.isFloat(table.resultType(mnemonic)) && !(traits & Trait.Carries)) {
      inst.modifiers |= some(Modifier.Clamp, Modifier.Mul2, Modifier.Mul4);
    }
  } else if (format === Format.VINTRP) {
    setSources(vgpr);
    inst.imm = below(128);
    if (mnemonic === M.v_interp_mov_f32) inst.format = below(3);
  } else if (format === Format.DS) {
    setSources(vgpr);
    inst.imm = below(0x10000);
  } else if (format === Format.EXP) {
    inst.modifiers = some(Modifier.Compr, Modifier.Done, Modifier.Vm);
    inst.imm = pick(below(10), 12 + below(4), 32 + below(32));
    const isPacked = inst.modifiers & Modifier.Compr;
    inst.mask = isPacked ? some(3, 12) : below(16);
    setSources((_, i) => ((inst.mask >> (isPacked ? 2 * i : i)) & 1 ? vgpr() : Reg.None));
  } else if (table.sourceCount(mnemonic) > 0) {
    setSources((size, i) => (i === 0 || i === 3 ? vgpr() : size === 0 ? Reg.None : sgpr(size)));
    inst.modifiers = some(Modifier.Glc, Modifier.Slc);
    if (traits & Trait.Stores && traits & Trait.Loads) inst.dst = inst.modifiers & Modifier.Glc ? inst.src3 : Reg.None;
    if (format === Format.MIMG) {
      inst.modifiers |= some(Modifier.Da, Modifier.Unorm, traits & Trait.Stores ? 0 : Modifier.Tfe);
      if (name.includes("atomic")) inst.mask = name.includes("cmpswap") ? pick(3, 15) : pick(1, 3);
      else inst.mask = imageVariant(mnemonic).gather ? 1 << below(4) : 1 + below(15);
    } else {
      const addressing = pick(Modifier.Addr64, some(Modifier.Offen, Modifier.Idxen), Modifier.Offen);
      inst.modifiers |= addressing;
      if (addressing === 0) inst.src0 = Reg.None;
      inst.src2 = pick(inst.src2, Reg.Zero + below(65));
      inst.imm = below(4096);
      if (format === Format.MTBUF) inst.format = below(128);
    }
  }
  if (inst.hasLiteral()) inst.literal = (below(0x10000) << 16) | (0x101 + below(0xf000));
  return inst;
}

function drawEveryRow() {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed: 6, numRuns: 50_021 });
  let next = 0;
  const below = (n) => numbers[next++ % numbers.length] % n;
  return Array.from({ length: 16 * table.MNEMONIC_COUNT }, (_, i) => drawInstruction(i >> 4, below));
}

describe("every row, with seeded operands", () => {
  const instructions = drawEveryRow();

  test("decodes to what was encoded", () => {
    const decoded = new Instruction();
    const changed = instructions.filter((inst) => {
      const words = new Int32Array(bytesOf(inst).slice().buffer);
      return decode(words, 0, decoded) !== sizeOf(inst) || JSON.stringify(decoded) !== JSON.stringify(inst);
    });
    expect(changed).toEqual([]);
  });

  test.skipIf(!hasLlvmMc)("is printed as text that llvm-mc encodes as we do", () => {
    const codes = instructions.map((inst) => bytesOf(inst));
    const texts = codes.map((code) => listing(code));
    expect(texts.filter((text) => text.includes(".long"))).toEqual([]);
    const theirs = assembleListings(texts);
    expect(texts.filter((_, i) => theirs[i].join() !== codes[i].join())).toEqual([]);
  });
});

describe("listings", () => {
  const loop = bytesOf(
    make(M.s_cbranch_execz, [], { imm: 4 }),
    make(M.v_add_f32, [v(0), Reg.Literal, v(0)], { literal: floatBits(3) }),
    make(M.s_waitcnt, [], { imm: waitImmediate(0, 99, 2) }),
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
    expect(listing(withData, loop.length).split("\n")).toEqual([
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
    const texts = [...codes.map((code) => listing(code)), listing(withData, loop.length)];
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

test("a short form may leave VCC out", () => {
  const implied = make(M.v_addc_u32, [v(0), v(1), v(2)]);
  expect(needsE64(implied)).toBe(false);
  expect(bytesOf(implied)).toEqual(bytesOf(make(M.v_addc_u32, [v(0), v(1), v(2), Reg.Vcc], { sdst: Reg.Vcc })));
});

test("inline constants are found by their bits", () => {
  for (let code = 0; code < 256; code++) {
    if (!isInlineConstant(code)) continue;
    const value = inlineValue(code);
    const wide = code < Reg.Half ? BigInt(value) : doubleBits(value);
    expect(inlineConstant(code < Reg.Half ? value : floatBits(value))).toBe(code);
    expect(inlineConstant64(lowWord(wide), highWord(wide))).toBe(code);
  }
  expect([65, -17, floatBits(-0), floatBits(8), floatBits(0.25)].map(inlineConstant)).toEqual(Array(5).fill(Reg.None));
  expect(inlineConstant64(-1, 0)).toBe(Reg.None);
});

test("any words decode or are refused, without an exception", () => {
  const decodes = fc.property(fc.int32Array({ minLength: 1, maxLength: 2 }), (words) => {
    const end = decode(words, 0, new Instruction());
    expect(end === UNDECODABLE || (end >= 1 && end <= words.length)).toBe(true);
    expect(listing(new Uint8Array(words.buffer))).not.toBe("");
  });
  fc.assert(decodes, { seed: 6, numRuns: 2000 });
});
