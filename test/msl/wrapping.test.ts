// Signed overflow wraps in SPIR-V and is undefined in Metal. The sanitized build traps on it.
import { describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { hasClang } from "./clang.ts";
import { runAsMetal } from "./run.ts";

const SOURCE = `#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Data { int most, least, results[7]; };
void main() {
  results[0] = int(most + 1 > most);
  results[1] = least - 1;
  results[2] = (most + 2) * most - -3;
  results[3] = -least;
  results[4] = (ivec2(most, 1) + 1).x;
  results[5] = int((int64_t(least) * int64_t(least) * 2l) >> 32);
  results[6] = (most + 1) / 2;
}`;

describe.skipIf(!tools.glslang)("signed arithmetic in Metal", () => {
  test("a run of operations is converted back once", () => {
    const { code } = compile(compileGlsl(SOURCE, "comp"), { target: "msl" }).stages[0];
    expect(code).toMatch(/= int\(\(uint\(\w+\.most\) \+ 2u\) \* uint\(\w+\.most\) - uint\(-3\)\);/);
  });

  test.skipIf(!hasClang)("wraps", { timeout: 120_000 }, async () => {
    const [most, least] = [2 ** 31 - 1, 2 ** 31];
    const u32 = [most, least, 0, 0, 0, 0, 0, 0, 0];
    const job = { shader: compileGlsl(SOURCE, "comp"), buffers: { data: { set: 0, binding: 0, u32 } } };
    const [result] = await runAsMetal([job], { sanitize: true });
    if (result instanceof Error) throw result;
    expect([...result.buffers.data.u32].slice(2)).toEqual([0, most, 2, least, least, least, 0xc0000000]);
  });

  test.skipIf(!hasClang)("a 64-bit exponent is not cut to its low word", { timeout: 120_000 }, async () => {
    const source = `#version 460
      #extension GL_EXT_shader_explicit_arithmetic_types : require
      #extension GL_EXT_spirv_intrinsics : require
      spirv_instruction(set = "GLSL.std.450", id = 53) vec2 scale(vec2 x, i64vec2 exponent);
      layout(binding = 0) buffer Data { i64vec2 exponents; uvec2 results; };
      void main() { results = uvec2(scale(vec2(3), exponents)); }`;
    const u32 = [1, 0xffffffff, 1, 0, 9, 9];
    const [result] = await runAsMetal([
      { shader: compileGlsl(source, "comp"), buffers: { data: { set: 0, binding: 0, u32 } } },
    ]);
    if (result instanceof Error) throw result;
    expect([...result.buffers.data.u32].slice(4)).toEqual([0, 6]);
  });
});
