import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CHIPS } from "../../src/amd/isa/chip.ts";
import { assembleCode, compile, disassembleCode } from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";

const A740 = { target: "a740" } as const;
const uncommented = (text) => text.replace(/;.*/g, "");
const noise = fc.uint8Array({ maxLength: 400, size: "max" });

describe.skipIf(!hasLlvmMc)("AMD code", () => {
  test.each(CHIPS)("of any bytes assembles back to them on $name in waves of $waveSize", (chip) => {
    const inputs = [new Uint8Array(), ...fc.sample(noise, { numRuns: 150, seed: 11 })];
    const texts = inputs.map((code) => disassembleCode(code, { target: chip.name, waveSize: chip.waveSize }));
    expect(assembleListings(texts.map(uncommented), chip)).toEqual(inputs);
  });
});

test.skipIf(!hasLlvmMc || !hasCases)("damaged AMD code assembles back too", () => {
  const inputs = trapCases().map(({ bytes }, n) => {
    const { code } = compile(bytes, { target: "gfx600" }).stages[0];
    return code.map((byte, at) => ((at + n) % 5 === 0 ? byte ^ (1 << (at % 8)) : byte));
  });
  expect(assembleListings(inputs.map((code) => uncommented(disassembleCode(code, { target: "gfx600" }))))).toEqual(
    inputs,
  );
});

test("words that are no instruction are marked, and the rest is read", () => {
  const code = Buffer.from("0000c0bf" + "000081bf" + "07", "hex");
  expect(disassembleCode(code, { target: "gfx600" })).toBe(
    "  .long 0xbfc00000 ; no instruction\n  s_endpgm\n  .byte 7\n",
  );
  expect(disassembleCode(Buffer.from("ffffffffffffffff" + "0000000000000003" + "01ff", "hex"), A740)).toBe(
    "raw 0xffffffffffffffff ; no instruction\nend\n.byte 1, 255 ; no instruction\n",
  );
});

test.each([
  ["gfx600", "0504007e", "v_readfirstlane_b32 s0, s5"],
  ["gfx600", "050081bf", "s_endpgm"],
  ["gfx900", "00fc00d4", "v_interp_p1_f32 v0, v0, attr63.x"],
] as const)("an operand that cannot be is marked on %s in %s", (target, bytes, text) => {
  expect(disassembleCode(Buffer.from(bytes, "hex"), { target })).toContain(`; invalid: ${text}\n`);
});

test("the wave size decides how wide a lane mask is", () => {
  const compare = Buffer.from("0003847d", "hex");
  expect(disassembleCode(compare, { target: "gfx1030" })).toContain("vcc, v0, v1");
  expect(disassembleCode(compare, { target: "gfx1030", waveSize: 32 })).toContain("vcc_lo, v0, v1");
});

describe("Adreno code", () => {
  const returns = (code) => {
    expect(assembleCode(disassembleCode(code, A740), A740)).toEqual(code);
  };

  test("of any bytes assembles back to them", () => fc.assert(fc.property(noise, returns), { seed: 11 }));

  test.skipIf(!hasCases)("does so too with a bit changed in each instruction", () => {
    for (const [n, { bytes }] of trapCases().entries()) {
      const { code } = compile(bytes, A740).stages[0];
      returns(code.map((byte, at) => (at % 8 === ((at >> 3) + n) % 8 ? byte ^ (1 << ((at >> 6) % 8)) : byte)));
    }
  });

  test.each([
    ["nop\nfrob r0.x", '"frob r0.x" is no IR3 instruction (at line 2)'],
    ["jump #nowhere", "is no IR3 instruction"],
    ["a:\nnop\na:\nnop", '"a:" repeats a label (at line 3)'],
    [".byte 1\nnop", "line 1"],
    [".byte 256", "line 1"],
  ])("refuses %j", (text, message) => expect(() => assembleCode(text, A740)).toThrow(message));
});

test.each([
  [{ target: "gfx803" }, 'gfx600, gfx900, gfx1030, gfx1100, a740, not "gfx803"'],
  [undefined, "must be one of"],
  [{ target: "gfx900", waveSize: 32 }, "the first target that has them is gfx1030"],
  [{ target: "gfx1100", waveSize: 16 }, "32 or 64"],
])("the options %j are refused", (options, message) => {
  expect(() => disassembleCode(new Uint8Array(), options as never)).toThrow(message);
});

test("a compiled stage will do as the options", () => {
  const [stage] = compile(kernel({ body: "OpStore %out %x" }), { target: "gfx1030", waveSize: 32 }).stages;
  expect(disassembleCode(stage.code, stage)).toBe(disassembleCode(stage.code, { target: "gfx1030", waveSize: 32 }));
});
