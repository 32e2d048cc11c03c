import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble, disassemble } from "../../src/api/text.ts";
import { MAX_INPUT_BYTES } from "../../src/base/limits.ts";
import { decodeModule, encodeModule } from "../../src/spirv/module.ts";
import { readShader } from "../../src/spirv/read.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { refusalOf, wordsIn } from "./helpers.ts";
import { DOUBLER } from "./samples.ts";

const binary = assemble(DOUBLER);
const hex = (values, digits, prefix) =>
  Array.from(values, (value) => prefix + value.toString(16).padStart(digits, "0"));
const words = hex(wordsIn(binary), 8, "0x");
const read = (content) => encodeModule(decodeModule(readShader(Buffer.from(content))));

const FORMS = {
  "friendly text": DOUBLER,
  "raw text": disassemble(binary, { rawIds: true }),
  "bare words": `// 1116.6.0 0x1 {\n${words.join(",\n")}\n`,
  "a C array": `#pragma once\n/* 12\n0x34 */ const uint32_t a1[${words.length}] = {\n${words.join("u, // 5\n")}};`,
  "a std::array in a namespace": `namespace a {\nconstexpr std::array<uint32_t, 9> b = {{${words.join(",")}}};\n}`,
  "a decimal C array": `{${wordsIn(binary).join(",")},}`,
  "xxd's bytes": `unsigned char a_spv[] = {\n${hex(binary, 2, "0x").join(", ")}\n};\nunsigned int a_spv_len = 12;\n`,
  "a log's words": hex(wordsIn(binary), 8, "").join(" ").toUpperCase(),
  "a log's swapped words": hex(wordsIn(Buffer.from(binary).swap32()), 8, "").join("\n"),
};

const SAVES = {
  clean: (text) => text,
  "with a BOM and CRLF": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "with lone CRs": (text) => text.replaceAll("\n", "\r"),
  "in colour": (text) => text.replace(/^.+$/gm, "\u001b[34m$&\u001b[0m"),
  "as UTF-16": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "as big-endian UTF-16": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

function container(tag) {
  const bytes = Buffer.alloc(64);
  bytes.write("DXBC");
  for (const [index, word] of [2, 40, 48].entries()) bytes.writeUInt32LE(word, 28 + 4 * index);
  bytes.write("ISGN", 40);
  bytes.write(tag, 48);
  return bytes;
}

describe("reading a shader", () => {
  test("hands a binary back as it is", () => expect(readShader(binary)).toBe(binary));

  test.each(Object.keys(FORMS))("takes %s, however it was saved", (form) => {
    for (const [name, save] of Object.entries(SAVES)) expect(read(save(FORMS[form])), name).toEqual(binary);
  });

  test.skipIf(!tools.glslang)("takes glslang's dumps", () => {
    const source = "#version 450\nvoid main() {}";
    for (const flags of [["-x"], ["--vn", "shader2"]]) {
      expect(read(compileGlsl(source, "comp", flags))).toEqual(compileGlsl(source, "comp"));
    }
  });

  test("gives a text with no version one that suits its entry points", () => {
    const text = DOUBLER.replace("; Version: 1.3", "");
    expect(wordsIn(read(text))[1]).toBe(0x10300);
    expect(wordsIn(read(text.replace('"main" %id', '"main" %id %data')))[1]).toBe(0x10600);
  });

  test.each([
    ["GLSL", "// SV_Position\n#version 450\nvoid main() {}", /GLSL.*glslang -V/],
    ["GLSL with no version", "layout(location = 0) in vec4 a;", /GLSL.*glslang -V/],
    ["HLSL", "[numthreads(1, 1, 1)] void main() {}", /HLSL.*dxc -spirv/],
    ["WGSL", "@compute @workgroup_size(1) fn main() {}", /WGSL.*naga/],
    ["DXIL", container("DXIL"), /is DXIL.*dxil-spirv/],
    ["DXBC", container("SHEX"), /is DXBC.*vkd3d-compiler/],
    ["a cut container", "DXBC", /Direct3D container/],
    ["an archive", Buffer.from("\x81FOSSILIZEDB\0\0\0\x06", "latin1"), /Fossilize/],
    ["nothing", "", /empty/],
    ["blank lines", "\ufeff\r\n", /empty/],
    ["prose", "Read me.", /not SPIR-V/],
    ["half a magic number", binary.subarray(0, 2), /cut short/],
    ["a damaged first word", binary.with(0, 9), /first word is damaged/],
    ["a bad word", `${words[0]},\n${words[1]},\n0xZZ`, /"0xZZ" is not a word.*word 2, line 3/],
    ["a cut array", `{${words.join()}`, /no closing brace/],
    ["two arrays", `a = {${words.join()}}; b = {1};`, /more than one array/],
  ])("names %s", (_, content, message) => {
    expect(refusalOf(() => readShader(Buffer.from(content)))?.message).toMatch(message);
  });

  test("refuses input past the limit", () => {
    expect(refusalOf(() => readShader(new Uint8Array(MAX_INPUT_BYTES + 1)))?.code).toBe("input/too-large");
  });

  test("gets through long runs of one thing", () => {
    for (const piece of [" ", "\n", "/*", "{", "%", "[ ", ": ", "; \n", "0x07230203 ,", "\r"]) {
      for (const [before, after] of [
        ["", "?"],
        [";", "\nOpNop ?"],
        ["; Version: 1.0", "?\nOpNop ?"],
        ["a", "?"],
      ]) {
        expect(refusalOf(() => read(before + piece.repeat(200_000) + after))).toBeDefined();
      }
    }
  });

  test("refuses arbitrary bytes in one line", () => {
    const property = fc.property(
      fc.uint8Array({ maxLength: 80 }),
      fc.constantFrom("", "DXBC", "{", "Op"),
      (rest, start) => {
        expect(refusalOf(() => read(Buffer.concat([Buffer.from(start), rest])))?.message).toMatch(/^[^\n]+$/);
      },
    );
    fc.assert(property, { seed: 6, numRuns: 1000 });
  });
});
