// The textured, tinted draw that serves as the first end-to-end check and as the benchmark of the engines.
import type { BareJob } from "./aco-run.ts";

export const REFERENCE_VERTEX = `#version 450
layout(location = 0) in vec4 position;
layout(location = 1) in vec2 uv;
layout(location = 2) in vec4 color;
layout(location = 0) out vec2 outUv;
layout(location = 1) out vec4 outColor;
void main() { gl_Position = vec4(position.xyz, 1); outUv = uv; outColor = color; }`;

export const REFERENCE_FRAGMENT = `#version 450
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 color;
layout(location = 0) out vec4 result;
layout(binding = 0) uniform sampler2D picture;
void main() { result = color * texture(picture, uv); }`;

export const TINT = [1, 0.5, 0.25, 1];

export function referenceTexel(x: number, y: number): number[] {
  return [4 * (x & 63), 4 * (y & 63), 252 * ((x ^ y) & 1), 255];
}

/** Two triangles that put one texel on each pixel of a square picture. */
export function referenceJob(size: number): BareJob {
  const corners = [0, 1, 2, 3].flatMap((n) => [2 * (n & 1) - 1, (n & 2) - 1, 0, 9, n & 1, n >> 1, ...TINT]);
  const square = { format: "r8g8b8a8_unorm", width: size, height: size };
  const texels = Array.from({ length: size * size }, (_, n) => referenceTexel(n % size, Math.floor(n / size))).flat();
  return {
    buffers: { corners: { f32: corners } },
    samplers: { smooth: { filter: "linear" } },
    images: { picture: { ...square, set: 0, binding: 0, sampler: "smooth", u8: texels }, target: square },
    draw: {
      count: 4,
      topology: "triangleStrip",
      colors: ["target"],
      vertexBindings: [{ binding: 0, stride: 40, buffer: "corners" }],
      attributes: [
        { location: 0, binding: 0, offset: 0, format: "r32g32b32a32_sfloat" },
        { location: 1, binding: 0, offset: 16, format: "r32g32_sfloat" },
        { location: 2, binding: 0, offset: 24, format: "r32g32b32a32_sfloat" },
      ],
    },
  };
}
