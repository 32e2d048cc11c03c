import { describe, expect, test } from "vitest";
import { floatBits } from "../../src/semantics/bits.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { runOnBoth } from "./engines.ts";

/** Covers the target, with uv.x equal to the x of the pixel's centre where the target is 4 wide. */
const VERTEX = `#version 450
layout(location = 0) out vec2 uv;
void main() {
  vec2 p = vec2((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1);
  gl_Position = vec4(p, 0, 1);
  uv = p * 2 + 2;
}`;

function expectWords(header: string, body: string, [width, height]: number[], expected: number[]) {
  const fragment = `#version 450
  #extension GL_KHR_shader_subgroup_arithmetic : require
  ${header}
  layout(location = 0) in vec2 uv;
  layout(location = 0) out vec4 color;
  layout(binding = 0) buffer Words { uint w[]; };
  void main() { ${body} }`;
  const results = runOnBoth({
    buffers: { words: { set: 0, binding: 0, u32: expected.map(() => 0) } },
    images: { target: { width, height } },
    draws: [
      { vertex: compileGlsl(VERTEX, "vert"), fragment: compileGlsl(fragment, "frag"), count: 3, colors: ["target"] },
    ],
  });
  for (const [engine, { buffers }] of results) expect(buffers.words.u32, engine).toEqual(expected);
}

describe.skipIf(!tools.glslang)("helper lanes", () => {
  test("a discarded lane takes no part in subgroup operations, though a derivative follows", () => {
    const body = `if (gl_FragCoord.x < 2) discard;
      uint lanes = subgroupAdd(1);
      atomicMax(w[0], lanes);
      if (subgroupElect()) atomicAdd(w[1], lanes);
      color = vec4(dFdx(uv.x));`;
    expectWords("", body, [4, 2], [4, 4]);
  });

  test("interpolating at an offset needs no uniform control flow", () => {
    const body = `int x = int(gl_FragCoord.x);
      if (x % 2 == 1 && gl_FragCoord.y < 1) w[x / 2] = floatBitsToUint(interpolateAtOffset(uv.x, vec2(0.25, 0)));`;
    expectWords("", body, [4, 2], [floatBits(1.75), floatBits(3.75)]);
  });

  test("with full quads, helpers take part in subgroup operations", () => {
    const header = "#extension GL_EXT_shader_quad_control : require\nlayout(full_quads) in;";
    expectWords(header, "w[0] = subgroupAdd(gl_HelperInvocation ? 10 : 1);", [1, 1], [31]);
  });
});
