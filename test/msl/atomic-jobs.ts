/** Jobs that add 1 to an image at given coordinates, each texel starting as 1000 plus its word. */
import type { Job, RunResult } from "../../src/job/job.ts";
import type { ImageType } from "../../src/job/resources.ts";
import { compileGlsl } from "../support/oracles.ts";

export const OUTSIDE: number[][] = [
  [-1, 1, 0],
  [8, 0, 0],
  [0, -1, 0],
  [0, 4, 0],
  [0, 0, -1],
  [0, 0, 3],
  [-(2 ** 31), 0, 0],
];

/** Replaces the `x` of each coordinate in `io` by the result of `call`. */
export function atomicShader(image: string, call: string): Uint8Array {
  return compileGlsl(
    `#version 450
    layout(binding = 0) buffer Io { ivec4 at[]; };
    layout(binding = 1, r32ui) uniform ${image};
    void main() { ivec4 c = at[gl_GlobalInvocationID.x]; at[gl_GlobalInvocationID.x].x = int(${call}); }`,
    "comp",
  );
}

export function atomicJob(shader: Uint8Array, type: ImageType | "buffer", size: number[], places: number[][]): Job {
  const [width, height = 1, slices = 1] = size;
  const u32 = Array.from({ length: width * height * slices }, (_, word) => 1000 + word);
  const counts = { set: 0, binding: 1, format: "r32_uint", u32 };
  const io = { set: 0, binding: 0, i32: places.flatMap(([x, y = 0, z = 0, w = 0]) => [x, y, z, w]) };
  const job = { shader, groups: [places.length, 1, 1] };
  if (type === "buffer") return { ...job, buffers: { io, counts } };
  const shape = { type, width, height, [type === "3d" ? "depth" : "layers"]: slices };
  return { ...job, buffers: { io }, images: { counts: { ...counts, ...shape } } };
}

/** The word that each atomic read, or `null` where it gave 0; and the words that changed. */
export function wordsTouched(result: Error | RunResult) {
  if (result instanceof Error) throw result;
  const { io, counts } = result.buffers;
  const words = counts?.u32 ?? [...new Uint32Array(result.images.counts.bytes.slice().buffer)];
  return {
    read: io.u32.filter((_, index) => index % 4 === 0).map((value) => (value === 0 ? null : value - 1000)),
    changed: words.flatMap((value, word) => (value === 1000 + word ? [] : [word])),
  };
}
