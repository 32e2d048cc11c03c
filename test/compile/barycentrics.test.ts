import { describe, expect, test } from "vitest";
import { CHIPS } from "../../src/amd/isa/chip.ts";
import { compile } from "../../src/index.ts";
import { ALL_ENGINES, labelOf } from "../support/chips.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const HAVE_THEM = ["cpu", ...CHIPS.slice(2).map(labelOf)];
const SIDE = 8;

/** Each primitive has a row of pixels. A triangle's weights there are known, since it runs from (0, y) to (16, y) and (0, y + 1). */
const vertexShader = (size) =>
  compileGlsl(
    `#version 450
    layout(location = 0) out ivec2 ids; layout(location = 1) out float blended; layout(location = 2) flat out int first;
    layout(location = 3) out Block { float tenth; } block;
    void main() {
      int row = gl_VertexIndex / ${size}, corner = gl_VertexIndex % ${size};
      vec2 at = ${size === 3 ? "vec2(16 * int(corner == 1), row + int(corner == 2))" : size === 2 ? "vec2(8 * corner, row + 0.5)" : "vec2(0.5, row + 0.5)"};
      gl_Position = vec4(at / 4 - 1, 0, 1);
      gl_PointSize = 1; ids = ivec2(-1, gl_VertexIndex); blended = 16 * corner * corner; first = gl_VertexIndex; block.tenth = 10 * corner;
    }`,
    "vert",
  );

const fragmentShader = (color) =>
  compileGlsl(
    `#version 450
    #extension GL_EXT_fragment_shader_barycentric : require
    layout(location = 0) pervertexEXT in ivec2 ids[3]; layout(location = 1) in float blended; layout(location = 2) flat in int first;
    layout(location = 3) pervertexEXT in Block { float tenth; } block[3];
    layout(location = 0) out vec4 o;
    void main() { int x = int(gl_FragCoord.x); o = ${color}; }`,
    "frag",
  );

function expectPicture(size, color, expected) {
  const topology = ["pointList", "lineList", "triangleList"][size - 1];
  const draws = [
    { vertex: vertexShader(size), fragment: fragmentShader(color), topology, count: size * SIDE, colors: ["target"] },
  ];
  const images = { target: { width: SIDE, height: SIDE, format: "r32g32b32a32_sfloat" } };
  const wanted = Array.from({ length: SIDE * SIDE }, (_, n) => expected(n % SIDE, Math.floor(n / SIDE))).flat();
  for (const { name, run } of ALL_ENGINES.filter(({ name }) => HAVE_THEM.includes(name))) {
    const found = new Float32Array(run({ images, draws }).images.target.bytes.slice().buffer);
    expect([...found], name).toEqual(wanted.map((value) => expect.closeTo(value, 4)));
  }
}

describe.skipIf(!tools.glslang)("per-vertex inputs and barycentric coordinates", () => {
  const along = (x) => (x + 0.5) / 16;

  test("of triangles, beside ordinary inputs", () => {
    expectPicture(3, "vec4(gl_BaryCoordEXT, blended)", (x) => [0.5 - along(x), along(x), 0.5, 16 * along(x) + 32]);
    expectPicture(
      3,
      "vec4(ids[x % 3], first, dot(gl_BaryCoordNoPerspEXT, vec3(block[0].tenth, block[1].tenth, block[2].tenth)))",
      (x, y) => [-1, 3 * y + (x % 3), 3 * y, 10 * along(x) + 10],
    );
  });

  test("at an offset", () => {
    expectPicture(3, "vec4(interpolateAtOffset(gl_BaryCoordEXT, vec2(0.25, -0.25)), 0)", (x) => [
      0.75 - along(x + 0.25),
      along(x + 0.25),
      0.25,
      0,
    ]);
  });

  test("of lines and points", () => {
    expectPicture(2, "vec4(gl_BaryCoordEXT, ids[1].y)", (x, y) => [1 - 2 * along(x), 2 * along(x), 0, 2 * y + 1]);
    expectPicture(1, "vec4(gl_BaryCoordEXT, ids[0].y)", (x, y) => (x === 0 ? [1, 0, 0, y] : [0, 0, 0, 0]));
  });

  test("are refused where the hardware lacks them, and say what they assumed", () => {
    const fragment = fragmentShader("vec4(gl_BaryCoordEXT, ids[1].y)");
    expect(() => compile(fragment, { target: "gfx900" })).toThrow(/gfx900 has no hardware for per-vertex.* gfx1030/);
    expect(() => compile(fragment, { target: "a740" })).toThrow("no hardware for per-vertex");
    const [forLines] = compile(fragment, { target: "gfx1100", primitives: "lines" }).stages;
    expect(forLines.arguments.sgprs.map(({ kind }) => kind)).toEqual(["scratch", "primitiveMask"]);
    const [{ assumed, registers }] = compile(fragment, { target: "gfx1030" }).stages;
    expect([assumed, registers.SPI_PS_INPUT_CNTL]).toEqual([["colorFormats", "primitives"], [0xc20]]);
  });
});
