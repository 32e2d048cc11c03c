import { expect, test } from "vitest";
import { compile, listing } from "../../src/api/compile.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { runOnBoth } from "./engines.ts";

// Only a shader that writes no memory may read it through the scalar cache, so the result leaves as a colour.
test.skipIf(!tools.glslang)("uniform device addresses are read with scalar loads, near, far and backward", () => {
  const vertex = compileGlsl(
    "#version 450\nvoid main() { gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1); }",
    "vert",
  );
  const fragment = compileGlsl(
    `#version 450
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint w[]; };
    layout(binding = 0) uniform Roots { Words words; float scale; int step; };
    layout(location = 0) out uvec4 color;
    void main() {
      color = uvec4(words.w[1] + words.w[2], words.w[300], words.w[int(scale * 10)], words.w[step + 5]);
    }`,
    "frag",
  );
  expect(listing(compile(fragment, { target: "gfx600" }).stages[0])).not.toMatch(/addr64/);
  const results = runOnBoth({
    buffers: {
      roots: { set: 0, binding: 0, i32: [0, 0, 0x40000000, -2] },
      words: { u32: Array.from({ length: 301 }, (_, i) => 7 * i) },
    },
    addresses: [{ in: "roots", offset: 0, of: "words" }],
    images: { target: { width: 1, height: 1, format: "r32g32b32a32_uint" } },
    draws: [{ vertex, fragment, count: 3, colors: ["target"] }],
  });
  for (const [engine, { images }] of results) {
    expect([...new Uint32Array(images.target.bytes.slice().buffer)], engine).toEqual([21, 2100, 140, 21]);
  }
});
