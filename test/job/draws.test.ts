// The rasterizer, the fixed-function state and sampling are shared by our engines, so only a driver can check them.

import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { BLEND_FACTORS, BLEND_OPERATIONS, CULL_MODES, FRONT_FACES, TOPOLOGIES } from "../../src/job/draw-state.ts";
import { BORDERS, COMPARISONS, FILTERS, WRAPS } from "../../src/job/resources.ts";
import { ENGINES_IN_TURN } from "../support/chips.ts";
import { difference } from "../support/compare-results.ts";
import { hasLavapipe, runOnLavapipe } from "../support/lavapipe.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { seededRandom } from "../support/seeded-values.ts";

const random = seededRandom(5);
const pick = (choices) => choices[Math.floor(random() * choices.length)];
const numbers = (length, least = 0, most = 1) => Array.from({ length }, () => least + random() * (most - least));
const glsl = (stage, source) => compileGlsl(`#version 450\n${source}`, stage);

function disagreements(jobs, tolerance, readFile?) {
  const references = runOnLavapipe(jobs, { readFile });
  return jobs.flatMap((job, index) =>
    ENGINES_IN_TURN.flatMap(({ name, run }) => {
      const reference = references[index];
      const found =
        reference instanceof Error ? reference.message : difference(reference, run(job, { readFile }), tolerance);
      return found ? [`job ${index} on ${name}: ${found}`] : [];
    }),
  );
}

describe.skipIf(!hasLavapipe || !tools.glslang)("both engines agree with lavapipe", { timeout: 120_000 }, () => {
  const drawShaders = () => ({
    vertex: glsl(
      "vert",
      `layout(location = 0) in vec4 p; layout(location = 1) in vec4 c; layout(location = 2) in vec2 d;
      layout(location = 0) out vec2 a; layout(location = 1) noperspective out float b; layout(location = 2) flat out float f;
      void main() { gl_Position = p; a = c.xy; b = c.z; f = c.w; gl_ClipDistance[0] = d.x + c.x; gl_CullDistance[0] = d.y + c.y; }`,
    ),
    fragment: glsl(
      "frag",
      `layout(location = 0) in vec2 a; layout(location = 1) noperspective in float b;
      layout(location = 2) flat in float f; layout(location = 0) out vec4 color; layout(constant_id = 0) const bool linear = false;
      void main() { color = vec4(a, linear ? b : gl_FragCoord.z, gl_FrontFacing ? f : 1 - f); }`,
    ),
  });
  const drawJob = (shaders, positions, distances, state) => ({
    buffers: {
      p: { f32: positions },
      c: { u8: numbers(256, 0, 255).map(Math.round) },
      d: { f32: distances },
      i: { u16: [0, 3, 1, 2, 4, 7, 5, 6, 8] },
    },
    images: {
      color: { format: "r32g32b32a32_sfloat", width: 31, height: 33, clear: [0.1, 0.4, 0.7, 0.6] },
      depth: { format: pick(["d32_sfloat", "d16_unorm"]), width: 31, height: 33, clear: 0.6 },
    },
    draws: [
      {
        ...shaders,
        vertexBindings: [
          { binding: 0, buffer: "p", stride: 16 },
          { binding: 1, buffer: "c", stride: 4, offset: 8 },
          { binding: 2, buffer: "d", stride: 8, rate: "instance", divisor: 2 },
        ],
        attributes: [
          { location: 0, binding: 0, format: "r32g32b32a32_sfloat" },
          { location: 1, binding: 1, format: "b8g8r8a8_unorm" },
          { location: 2, binding: 2, format: "r32g32_sfloat" },
        ],
        count: 9,
        colors: ["color"],
        ...state,
      },
    ],
  });

  test("on coverage, exactly, where edges pass through pixel centres", () => {
    const shaders = drawShaders();
    const blend = { color: { src: "one", dst: "one" } };
    const jobs = Array.from({ length: 20 }, () => {
      const positions = numbers(9).flatMap(() => [
        ...numbers(2, -8, 8).map((value) => (Math.round(value) * 2 + 1) / 16),
        0.5,
        1,
      ]);
      const state = {
        topology: "triangleStrip",
        viewport: { x: 4, y: 4, width: 16, height: 16 },
        colors: [{ image: "color", blend }],
      };
      return drawJob(
        shaders,
        positions.map((value) => Math.min(value, value === 1 ? 1 : 15 / 16)),
        [1, 1],
        { ...state, specialization: { 0: true } },
      );
    });
    expect(disagreements(jobs, { float: 2e-3, texels: 0 })).toEqual([]);
  });

  test("on clipping, assembly, culling, depth and blending", () => {
    const shaders = drawShaders();
    const equation = () => ({
      src: pick(BLEND_FACTORS),
      dst: pick(BLEND_FACTORS.slice(0, -1)),
      op: pick(BLEND_OPERATIONS),
    });
    const jobs = Array.from({ length: 40 }, () => {
      const positions = numbers(12).flatMap(() => [
        ...numbers(2, -1.5, 1.5),
        ...numbers(1, -0.2, 1),
        ...numbers(1, -0.3, 2),
      ]);
      return drawJob(shaders, positions, numbers(8, -0.5, 0.5), {
        topology: pick(TOPOLOGIES.filter((name) => name.startsWith("triangle"))),
        cull: pick(CULL_MODES),
        frontFace: pick(FRONT_FACES),
        indices: pick([undefined, { buffer: "i", type: "u16" }]),
        baseVertex: pick([0, 3]),
        instances: pick([1, 3]),
        baseInstance: pick([0, 1]),
        viewport: pick([{}, { x: 3, y: 30, width: 20, height: -25, minDepth: 0.9, maxDepth: 0.2 }]),
        colors: [
          {
            image: "color",
            write: pick(["rgba", "ga"]),
            blend: pick([undefined, { color: equation(), alpha: equation() }]),
          },
        ],
        blendConstants: numbers(4),
        depth: { image: "depth", compare: pick(["less", "greater", "always"]), write: pick([true, false]) },
      });
    });
    expect(disagreements(jobs, { float: 5e-3, texels: 0.01 })).toEqual([]);
  });

  test.each([
    ["1dArray", "1DArray", "textureLodOffset(t, c.xy, c.w * 2, -3)"],
    ["2d", "2D", "textureLod(t, c.xy, c.w * 2)"],
    ["2d", "2D", "textureGrad(t, c.xy, vec2(0.25, 0), vec2(0, c.w > 0.5 ? 0.5 : 0.125))"],
    ["2dArray", "2DArray", "textureGatherOffset(t, c.xyz, ivec2(-2, 5), 1)"],
    ["2d", "2DShadow", "vec4(textureLod(t, vec3(c.xy, fract(c.z)), c.w))"],
    ["3d", "3D", "textureLodOffset(t, c.xyz, c.w * 2, ivec3(1, -2, 3))"],
    ["cube", "Cube", "textureLod(t, c.xyz - 0.5, c.w * 2)"],
    ["cubeArray", "CubeArray", "textureGather(t, c - 0.5, 2)"],
  ])("on sampling a %s image as sampler%s with %s", (type, suffix, call) => {
    const shader = glsl(
      "comp",
      `layout(local_size_x = 64) in; layout(binding = 0) buffer B { vec4 v[]; };
      layout(binding = 1) uniform sampler${suffix} t; void main() { vec4 c = v[gl_LocalInvocationIndex]; v[gl_LocalInvocationIndex] = ${call}; }`,
    );
    const isShadow = suffix.endsWith("Shadow");
    const shape = {
      width: 8,
      height: type === "1dArray" ? 1 : 8,
      depth: type === "3d" ? 4 : 1,
      layers: (type.startsWith("cube") ? 6 : 1) * (type.endsWith("Array") ? 2 : 1),
    };
    const texels = shape.width * shape.height * shape.depth * shape.layers * (isShadow ? 1 : 4);
    const jobs = Array.from({ length: 6 }, () => {
      const filters = { magFilter: pick(FILTERS), minFilter: pick(FILTERS), mipFilter: pick(FILTERS) };
      const sampler = {
        ...filters,
        wrap: [pick(WRAPS), pick(WRAPS), pick(WRAPS)],
        border: pick(BORDERS),
        lodBias: pick([0, 0.25]),
        maxLod: pick([1.25, 9]),
        compare: pick(COMPARISONS),
      };
      const format = isShadow ? "d32_sfloat" : "r32g32b32a32_sfloat";
      const image = {
        set: 0,
        binding: 1,
        sampler: "sampler",
        type,
        ...shape,
        levels: 3,
        format,
        swizzle: isShadow ? "rgba" : pick(["rgba", "bar1"]),
        texels: numbers(texels),
      };
      return {
        shader,
        buffers: { v: { set: 0, binding: 0, f32: numbers(256, -0.7, 1.7) } },
        samplers: { sampler },
        images: { image },
      };
    });
    expect(disagreements(jobs, { float: 2e-3, texels: 0 })).toEqual([]);
  });

  test("on the cube example", () => {
    const readFile = (path) => readFileSync(`examples/cube/${path}`);
    expect(disagreements([JSON.parse(`${readFile("job.json")}`)], { float: 0.02, texels: 0.002 }, readFile)).toEqual(
      [],
    );
  });
});
