// Points, lines, restarts and depth state, with lavapipe as the judge.
import { describe, expect, test } from "vitest";
import { ENGINES, run } from "../../src/index.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { hasVulkan, runOnVulkan } from "../support/vulkan.ts";

const VERTEX = `#version 450
layout(location = 0) in vec4 place;
layout(location = 0) out float shade;
layout(location = 1) flat out float first;
void main() {
  gl_Position = vec4(place.xy / 8 - 1, place.z, 1);
  gl_PointSize = place.w;
  shade = first = gl_VertexIndex;
}`;
const FRAGMENT = `#version 450
layout(location = 0) in float shade;
layout(location = 1) flat in float first;
layout(location = 0) out vec2 color;
void main() { color = vec2(shade, first); }`;

const SQUARE = [2, 2, 0.25, 1, 14, 2, 0.5, 1, 2, 14, 0.25, 1, 14, 14, 0.5, 1];
const DRAWS = {
  points: [{ topology: "pointList" }, [2.5, 2.5, 0.5, 1, 8, 8, 0.25, 4, 14.5, 3.5, 0.75, 3, 5.5, 12.5, 1.5, 1]],
  lines: [{ topology: "lineList" }, [2, 2.5, 0, 1, 14, 2.5, 1, 1, 4.5, 4, -0.5, 1, 4.5, 16, 1, 1]],
  restarts: [
    { topology: "triangleStrip", primitiveRestart: true, indices: { buffer: "indices", type: "u16" }, count: 6 },
    SQUARE,
  ],
  corners: [
    { topology: "triangleStrip", polygonMode: "point" },
    SQUARE.map((value, i) => (i % 4 < 2 ? value + 0.5 : value)),
  ],
  bias: [{ topology: "triangleStrip", depth: { image: "depth", bias: { constant: 2 ** 20, slope: 2 } } }, SQUARE],
  limitedBias: [{ topology: "triangleStrip", depth: { image: "depth", bias: { slope: -9, clamp: -0.125 } } }, SQUARE],
  clamp: [
    { topology: "triangleStrip", depth: { image: "depth", clamp: true }, viewport: { minDepth: 0.25, maxDepth: 0.5 } },
    SQUARE.map((value, i) => (i % 4 === 2 ? 8 * value - 2.5 : value)),
  ],
};

describe.skipIf(!tools.glslang || !hasVulkan)("as on lavapipe", () => {
  test.each(Object.entries(DRAWS))("%s", (_, [state, f32]) => {
    const job = {
      buffers: { places: { f32 }, indices: { u16: [0, 1, 2, 0xffff, 3, 0] } },
      images: {
        color: { format: "r32g32_sfloat", width: 16, height: 16, clear: [-1, -1] },
        depth: { format: "d32_sfloat", width: 16, height: 16, clear: 1 },
      },
      draws: [
        {
          vertex: compileGlsl(VERTEX, "vert"),
          fragment: compileGlsl(FRAGMENT, "frag"),
          vertexBindings: [{ binding: 0, buffer: "places", stride: 16 }],
          attributes: [{ location: 0, binding: 0, format: "r32g32b32a32_sfloat" }],
          colors: ["color"],
          depth: { image: "depth" },
          count: 4,
          ...state,
        },
      ],
    };
    const valuesOf = ({ images }) =>
      ["color", "depth"].flatMap((name) => [...new Float32Array(images[name].bytes.buffer)]);
    const expected = valuesOf(runOnVulkan([job])[0]);
    expect(new Set(expected).size).toBeGreaterThan(4);
    for (const on of ENGINES) {
      const differences = valuesOf(run(job, { on })).flatMap((value, i) =>
        Math.abs(value - expected[i]) < 1e-3 ? [] : [[i, value, expected[i]]],
      );
      expect(differences, on).toEqual([]);
    }
  });
});
