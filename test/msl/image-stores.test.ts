import { expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

test.skipIf(!tools.glslang)("helper invocations take the derivatives that an image store needs", () => {
  const source = `#version 460
    layout(binding = 0) uniform sampler2D from; layout(binding = 1, rgba8) uniform writeonly image2D to;
    layout(location = 0) in vec2 uv;
    void main() { if (uv.x < 0.0) discard; imageStore(to, ivec2(dFdx(uv)), texture(from, uv)); }`;
  const { code } = compile(compileGlsl(source, "frag"), { target: "msl" }).stages[0];
  expect(code).toMatch(/dfdx\(.*\n.*from\.sample\(.*\n\s+if \(!spvIsHelper\) to\.write\(\w+, uint2\(\w+\)\);/);
});
