// Image atomics run under AddressSanitizer, on a buffer of exactly the size that the backing check asks for.
import { beforeAll, describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { tools } from "../support/oracles.ts";
import { atomicJob, atomicShader, OUTSIDE, wordsTouched } from "./atomic-jobs.ts";
import { hasClang } from "./clang.ts";
import { addressInArray, runAsMetal } from "./run.ts";

const add = (axes) => `imageAtomicAdd(counts, c.${axes}, 1u)`;
const swap = "imageAtomicCompSwap(counts, c.xyz, 1021u, 5u)";

/** The image, its GLSL type, the call, its size, the words of places inside, and places outside. */
const VECTORS = [
  ["2d", "2D", add("xy"), [8, 4], { 31: [7, 3] }, OUTSIDE.slice(0, 4)],
  [
    "2dArray",
    "2DArray",
    add("xyz"),
    [8, 4, 3],
    { 0: [0, 0, 0], 31: [7, 3, 0], 32: [0, 0, 1], 64: [0, 0, 2], 95: [7, 3, 2] },
    OUTSIDE,
  ],
  ["2dArray", "2DArray", swap, [4, 3, 2], { 21: [1, 2, 1] }, OUTSIDE],
  ["3d", "3D", add("xyz"), [8, 4, 3], { 33: [1, 0, 1], 95: [7, 3, 2] }, OUTSIDE],
  [
    "cube",
    "Cube",
    add("xyz"),
    [4, 4, 6],
    { 89: [1, 2, 5] },
    [
      [0, 0, 6],
      [4, 0, 0],
      [0, 0, -1],
    ],
  ],
  [
    "cubeArray",
    "CubeArray",
    add("xyz"),
    [4, 4, 12],
    { 185: [1, 2, 11] },
    [
      [0, 0, 12],
      [0, 4, 0],
    ],
  ],
  ["1d", "1D", add("x"), [8], { 7: [7] }, [[8], [-1]]],
  [
    "1dArray",
    "1DArray",
    add("xy"),
    [8, 1, 3],
    { 23: [7, 2] },
    [
      [8, 0],
      [0, 3],
      [-1, 1],
    ],
  ],
  ["buffer", "Buffer", add("x"), [8], { 7: [7] }, [[8], [-1]]],
] as const;

describe.skipIf(!hasClang || !tools.glslang)("image atomics", () => {
  describe.each([{ version: "2.3" }, { argumentBuffers: true, texture1DAs2D: true }, { version: "3.1" }] as const)(
    "with %j",
    (msl) => {
      let results: Awaited<ReturnType<typeof runAsMetal>>;
      beforeAll(async () => {
        const jobs = VECTORS.map(([type, glsl, call, size, inside, outside]) =>
          atomicJob(
            atomicShader(`uimage${glsl} counts`, call),
            type,
            [...size],
            [...Object.values(inside), ...outside].map((place) => [...place]),
          ),
        );
        results = await runAsMetal(jobs, { sanitize: true, msl });
      });

      test.each(VECTORS.map((vector, index) => [vector[0], vector[2], index] as const))(
        "%s: %s",
        (_type, _call, index) => {
          const [, , , , inside, outside] = VECTORS[index];
          const changed = Object.keys(inside).map(Number);
          expect(wordsTouched(results[index])).toEqual({ read: [...changed, ...outside.map(() => null)], changed });
        },
      );
    },
  );

  test("rows are aligned by the function constant, and addresses pass 32 bits", async () => {
    const [{ code }] = compile(atomicShader("uimage2DArray counts", add("xyz")), { target: "msl" }).stages;
    expect(await addressInArray(code, [17, 3, 2], [16, 2, 1], 256)).toBe(336);
    expect(await addressInArray(code, [16384, 16384, 66], [7, 3, 65])).toBe(17_448_353_799);
  });
});
