import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble, disassemble } from "../../src/api/text.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";
import { bytesIn, refusalOf, wordsIn } from "./helpers.ts";
import { DOUBLER } from "./samples.ts";

const hasTools = tools.spirvAs && tools.spirvDis;
const pipe = (tool, options, input) => execFileSync(tool, options, { input, maxBuffer: 1 << 28, stdio: "pipe" });
const spirvAs = (text, version = "1.6") =>
  new Uint8Array(pipe(tools.spirvAs, ["--target-env", `spv${version}`, "-", "-o", "-"], text));
const spirvDis = (bytes, ...options) => pipe(tools.spirvDis, [...options, "-"], bytes).toString();
const roundTrip = (bytes) => assemble(disassemble(bytes, { rawIds: true }), { preserveIds: true });
const differ = (a, b) => Buffer.compare(a, b) !== 0;

const TYPES = `%f16 = OpTypeFloat 16
%f32 = OpTypeFloat 32
%f64 = OpTypeFloat 64
%bf16 = OpTypeFloat 16 BFloat16KHR
%e4m3 = OpTypeFloat 8 Float8E4M3EXT
%e5m2 = OpTypeFloat 8 Float8E5M2EXT
%i8 = OpTypeInt 8 1
%u16 = OpTypeInt 16 0
%i32 = OpTypeInt 32 1
%i48 = OpTypeInt 48 1
%i64 = OpTypeInt 64 1
%u64 = OpTypeInt 64 0
`;
const constants = (list) => TYPES + list.map((literal, index) => `%c${index} = OpConstant %${literal}\n`).join("");

/** Every pattern of the narrow floats, and seeded ones of the wide, with few set bits as often as many. */
function floatPatterns() {
  const word = fc.tuple(fc.integer(), fc.nat(31)).map(([bits, shift]) => (bits & (-1 << shift)) >>> 0);
  const pairs = fc.sample(
    fc.tuple(
      word,
      word,
      fc.integer().map((bits) => bits >>> 0),
    ),
    { seed: 3, numRuns: 1500 },
  );
  const spread = (index) => Math.imul(index, 0x9e3779b1) >>> 0;
  return [
    ...Array.from({ length: 256 }, (_, bits) => [`e4m3 !${bits}`, `e5m2 !${bits}`]),
    ...pairs.map(([a, b, c], i) => [`f32 !${a}`, `f32 !${(spread(i) & (-1 << (i % 24))) >>> 0}`, `f64 !${b} !${c}`]),
    ...pairs.map((_, i) => [`f64 !${i % 2 ? spread(i + 1) : 0} !${spread(i)}`, `f16 !${i * 43}`, `bf16 !${i * 43}`]),
  ].flat();
}

describe("text reads back as the same words", () => {
  test("for floats of every kind, NaN payloads included", () => {
    const bytes = assemble(constants(floatPatterns()));
    expect(differ(roundTrip(bytes), bytes)).toBe(false);
  });

  test("for a float in a decoration, which spirv-dis 2026.2 leaves out", () => {
    const bytes = assemble("%t = OpTypeVoid OpDecorate %t FPMaxErrorDecorationINTEL 0.25");
    expect(wordsIn(bytes).at(-1)).toBe(0x3e800000);
    expect(roundTrip(bytes)).toEqual(bytes);
  });

  test("for any string", () => {
    const property = fc.property(fc.string({ unit: "binary" }), fc.string(), (wide, ascii) => {
      const name = `${wide}\r\n${ascii}`.replaceAll("\0", "").replace(/["\\]/g, "\\$&");
      const bytes = assemble(`%t = OpTypeVoid\nOpName %t "${name}"`);
      expect(roundTrip(bytes)).toEqual(bytes);
      expect(assemble(disassemble(bytes))).toEqual(bytes);
    });
    fc.assert(property, { seed: 4, numRuns: 200 });
  });

  test("for opcodes, enumerants and bytes outside the grammar", () => {
    const lines = ["%9 = OpTypeVoid", "OpUnknown(9999, 3) 9 5", "OpDecorate %9 !77777 !9", "OpName %9 !255"];
    const bytes = assemble(lines.join("\n"), { preserveIds: true });
    expect(disassemble(bytes).split(/\n\s*/).slice(5, -1)).toEqual(lines);
    expect(roundTrip(bytes)).toEqual(bytes);
  });

  test.skipIf(!hasCorpus)("for the corpus", () => {
    const changed = corpusModules().filter(({ bytes }) => differ(roundTrip(bytes), bytes));
    expect(changed.map(({ name }) => name)).toEqual([]);
  });
});

describe.skipIf(!hasTools)("we agree with SPIRV-Tools", () => {
  function expectAgreement(text) {
    const bytes = spirvAs(text);
    expect(spirvDis(assemble(text))).toBe(spirvDis(bytes));
    expect(differ(assemble(text), bytes)).toBe(false);
    expect(disassemble(bytes)).toBe(spirvDis(bytes));
    expect(disassemble(bytes, { rawIds: true })).toBe(spirvDis(bytes, "--raw-id"));
  }

  test("on the spelling of floats", () => expectAgreement(constants(floatPatterns())));

  test("on literals", () => {
    const literals = {
      f16: "1.3 -0 65504 1e-7 1e-9 0x1.fffp+0 0x1.8p+16 -0x1p+16 0x0.8p-14",
      f32: `.5 5. +1 1e-45 3.4028235e38 16777217 0x1.ffffffp0 0x3p-150 0x10.8p+1 -0x1.0002p+128 0.0001220703125
        1.00000005960464477539062500001 1.000000178813934326171874999 1.000000059604644775390625`,
      f64: "0.1 1e308 4.9e-324 123456789012345678 0x1.8p+1024 0x1p-1074",
      bf16: "1.3 3e38",
      e4m3: "1.3 448 0x1.ep+8",
      i8: "-128 127 0xff 010",
      u16: "65535 0xFFFF",
      i32: "-2147483648 0x80000000 -0x10",
      i48: "-5 0xffffffffffff",
      i64: "-9223372036854775808 0xffffffffffffffff",
      u64: "18446744073709551615 4294967296",
    };
    const list = Object.entries(literals).flatMap(([type, all]) => all.split(/\s+/).map((one) => `${type} ${one}`));
    expectAgreement(constants(list));
  });

  test("on operands that depend on others", () => {
    expectAgreement(`${constants(["i64 1", "i8 1"])}
      %glsl = OpExtInstImport "GLSL.std.450"
      %cl = OpExtInstImport "OpenCL.std"
      %other = OpExtInstImport "NonSemantic.Other"
      %a = OpSpecConstantOp %i32 CompositeExtract %c0 1 2
      %b = OpExtInst %f32 %glsl FMix %a %a %a
      %c = OpExtInst %f32 %cl vstore_half_r %a %a %a RTZ
      %d = OpExtInst %f32 %other 12 %a %b
      %e = OpImageSampleExplicitLod %f32 %a %b ConstOffset|Grad %a %b %c
      %f = OpSDotKHR %i32 %a %b PackedVectorFormat4x8BitKHR
      OpCopyMemory %a %b Aligned|Volatile 4 MakePointerVisible %c
      OpGroupMemberDecorate %a %b 1 %c 2
      OpSwitch %c0 %a -1 %b 0x100000000 %c
      OpSwitch %c1 %a -1 %b
      %g = OpVariable %i32 !7 %a
      OpNop
      !0x00020011 2
      OpCapability !1`);
  });

  test("on names", () => {
    const builtIns = [...Array.from({ length: 44 }, (_, n) => n), 4416, 4420, 4424, 4425, 4426, 4440];
    const decorations = builtIns.filter((n) => ![2, 21, 35].includes(n)).map((n) => `OpDecorate %b${n} BuiltIn !${n}`);
    expectAgreement(`%s = OpString "a"
      OpName %a "1" OpName %b "x" OpName %c "x" OpName %d "x_0" OpName %e "" OpName %f "é😀(f1;" OpName %g "9"
      %h = OpUndef %a ${decorations.join("\n")}`);
  });

  test.skipIf(!hasCorpus)("on the words of each corpus text", () => {
    const texts = corpusModules().filter(({ textVersion }) => textVersion);
    const wrong = texts.filter(({ bytes, path, textVersion }) =>
      differ(bytes, spirvAs(readFileSync(path), textVersion)),
    );
    expect(texts.length).toBeGreaterThan(400);
    expect(wrong.map(({ name }) => name)).toEqual([]);
  });

  test.skipIf(!hasCorpus)("on the text of each corpus module", () => {
    // spirv-dis refuses this one for its unknown instruction set.
    const modules = corpusModules().filter(({ name }) => !name.endsWith("/null_node.spv"));
    const wrong = modules.filter(({ bytes }) => disassemble(bytes) !== spirvDis(bytes));
    expect(wrong.map(({ name }) => name)).toEqual([]);
  });
});

describe("assembling", () => {
  test("takes the version from the option, then the header comment, then the latest", () => {
    const versions = [assemble(DOUBLER, { version: "1.0" }), assemble(DOUBLER), assemble("OpNop")];
    expect(versions.map((bytes) => wordsIn(bytes)[1])).toEqual([0x10000, 0x10300, 0x10600]);
    expect(refusalOf(() => assemble("; Version: 1.7\nOpNop"))?.code).toBe("text/version");
  });

  test.each([
    ["OpNop\n  OpBogus", '"OpBogus" is not an opcode (at line 2:3)'],
    ["OpCapability Shadr", 'expected a value of Capability, but found "Shadr" (at line 1:14)'],
    ["OpStore %a\nOpNop", "OpStore lacks an operand: an id such as %name (at line 1:1)"],
    ["OpReturn %a", 'expected an instruction, but found "%a" (at line 1:10)'],
    ["%a = OpReturn", "OpReturn has no result (at line 1:6)"],
    ["%a = OpLabel %a = OpLabel", "%a is defined twice (at line 1:14)"],
    ['OpName %a "open', "a string has no closing quote (at line 1:11)"],
    ["OpStore %a, %b", 'an id is "%" and then letters, digits and underscores (at line 1:9)'],
    [constants(["i8 128"]), '"128" is not a valid 8-bit signed integer (at line 13:22)'],
    [constants(["u16 -1"]), '"-1" is not a valid 16-bit unsigned integer (at line 13:23)'],
    [constants(["f16 70000"]), '"70000" is not a valid 16-bit float (at line 13:23)'],
    ["; nothing\n", "the text holds no instructions (at line 2:1)"],
  ])("names the cause and the place of mistake %#", (text, message) => {
    expect(refusalOf(() => assemble(text))?.message).toBe(message);
  });

  test("refuses an instruction of more than 65535 words", () => {
    expect(refusalOf(() => assemble(`OpSourceExtension "${"é".repeat(200_000)}"`))?.code).toBe("text/too-long");
  });

  test("meets damaged text with a binary or a refusal", () => {
    const text = DOUBLER + constants(["f32 1.5e3", "f16 0x1.8p+3", "i64 -12"]);
    const piece = fc.oneof(fc.constantFrom("", '"', "!", "%", " = ", "\\", "e999", "p-99999999999"), fc.string());
    const property = fc.property(fc.nat(text.length), fc.nat(12), piece, (at, removed, added) => {
      const refusal = refusalOf(() => assemble(text.slice(0, at) + added + text.slice(at + removed)));
      if (refusal) expect(refusal.message).toMatch(/^[^\n]+$/);
    });
    fc.assert(property, { seed: 5, numRuns: 3000 });
  });
});

describe("disassembling", () => {
  test.each([
    ["OpNop !0x00030011 1 1", "more words than operands"],
    ["OpNop !0x00030047 1 30", "ends before its operands do"],
    ["OpNop !0x0002000a 0x41414141", "ends before its operands do"],
    ["%t = OpTypeVoid %c = OpConstant %t !1", "not an integer or a float"],
  ])("refuses %s", (text, cause) => {
    expect(refusalOf(() => disassemble(bytesIn(wordsIn(assemble(text)).with(3, 9))))?.message).toContain(cause);
  });

  test("keeps names short where they would double with each type", () => {
    const arrays = Array.from({ length: 60 }, (_, n) => `%t${n + 1} = OpTypeArray %t${n} %t${n}`);
    expect(disassemble(assemble(`%t0 = OpTypeBool\n${arrays.join("\n")}`)).length).toBeLessThan(1e6);
  });
});
