import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { disassemble, guard } from "../../src/index.ts";
import { OUTSIDE } from "../msl/atomic-jobs.ts";
import { EVERY_ENGINE, glsl, lacksTools, runAll, wordsOf } from "./engines.ts";

/** `size` is in the order of the coordinate's components. */
const SHAPES = [
  { type: "uimageBuffer", size: [5] },
  { type: "uimage1D", size: [5], image: { type: "1d", width: 5 } },
  { type: "uimage1DArray", size: [5, 2], image: { type: "1dArray", width: 5, layers: 2 } },
  { type: "uimage2D", size: [8, 4], image: { width: 8, height: 4 } },
  { type: "uimage2DArray", size: [8, 4, 3], image: { type: "2dArray", width: 8, height: 4, layers: 3 } },
  { type: "uimage3D", size: [4, 3, 2], image: { type: "3d", width: 4, height: 3, depth: 2 } },
  { type: "uimageCube", size: [2, 2, 6], image: { type: "cube", width: 2, height: 2, layers: 6 } },
  { type: "uimageCubeArray", size: [2, 2, 12], image: { type: "cubeArray", width: 2, height: 2, layers: 12 } },
];

const shaderFor = ({ type, size }) =>
  glsl(`layout(binding = 0) buffer Steps { ivec4 steps[]; }; layout(binding = 1, r32ui) uniform ${type} counts;
    void main() { uint s = gl_WorkGroupID.x; steps[s].w = int(imageAtomicAdd(counts, steps[s].${"xyz".slice(0, size.length)}, 1000u)); }`);

/** Texel i starts as i + 1. */
function jobFor(shape, places) {
  const u32 = Array.from({ length: shape.size.reduce((a, b) => a * b) }, (_, i) => i + 1);
  const counts = { set: 0, binding: 1, format: "r32_uint", u32 };
  const steps = { set: 0, binding: 0, i32: places.flatMap((place) => [0, 1, 2, 3].map((axis) => place[axis] ?? -1)) };
  const resources = shape.image
    ? { buffers: { steps }, images: { counts: { ...counts, ...shape.image } } }
    : { buffers: { steps, counts } };
  return { shader: shaderFor(shape), groups: [places.length], ...resources };
}

const resultsOf = ({ buffers }) => buffers.steps.u32.filter((_, word) => word % 4 === 3);

describe.skipIf(lacksTools).each(EVERY_ENGINE)("image atomics on %s", (engine) => {
  test("every axis is tested, so that no coordinate folds onto a real texel", () => {
    const inside = [
      [0, 0, 0],
      [7, 3, 0],
      [0, 0, 1],
      [0, 0, 2],
      [7, 3, 2],
    ];

    const [all, one] = runAll(
      engine,
      [jobFor(SHAPES[4], [...inside, ...OUTSIDE]), jobFor(SHAPES[4], [OUTSIDE[0]])],
      {},
    );
    expect(resultsOf(all)).toEqual([1, 32, 33, 65, 96, 0, 0, 0, 0, 0, 0, 0]);
    expect(all.faults).toMatchObject([{ kind: "image", count: 7, line: 2 }]);
    expect(one.faults[0].message).toBe("atomic at texel (-1, 1, 0), outside `counts` (8 x 4 x 3)");
  });

  test("random coordinates change only the texels that they name, in every shape", () => {
    const placesFor = ({ size }) => {
      const axis = (length) => fc.oneof({ weight: 6, arbitrary: fc.integer({ min: -1, max: length }) }, fc.integer());
      return fc.sample(fc.tuple(...size.map(axis)), { seed: 5, numRuns: 80 });
    };
    const jobs = SHAPES.map((shape) => jobFor(shape, placesFor(shape)));
    runAll(engine, jobs, {}).forEach((result, i) => {
      const { size, image } = SHAPES[i];
      const texels = [...(jobs[i].images ?? jobs[i].buffers).counts.u32];
      const olds = placesFor(SHAPES[i]).map((place) => {
        if (place.some((value, axis) => value < 0 || value >= size[axis])) return 0;
        const word = place.reduceRight((sum, value, axis) => sum * size[axis] + value, 0);
        texels[word] += 1000;
        return word + 1;
      });
      expect(image ? wordsOf(result.images.counts.bytes) : result.buffers.counts.u32).toEqual(texels);
      expect(resultsOf(result).map((old) => old % 1000)).toEqual(olds);
      expect(result.faults).toMatchObject([{ kind: "image", count: olds.filter((old) => old === 0).length, size }]);
    });
  });

  test("an image from an array is checked before it is asked for its size", () => {
    const shader = glsl(`layout(local_size_x = 4) in; layout(binding = 0) buffer Io { uint old[4]; };
      layout(binding = 1, r32ui) uniform uimage2D counts[];
      void main() { uint i = gl_LocalInvocationIndex; old[i] = imageAtomicCompSwap(counts[nonuniformEXT(i * i * i)], ivec2(1, 0), 7, 8); }`);
    const image = (element, width) => ({ set: 0, binding: 1, element, format: "r32_uint", width, height: 1, clear: 7 });
    const job = {
      shader,
      buffers: { io: { set: 0, binding: 0, size: 16, fill: 9 } },
      images: { a: image(0, 2), b: image(1, 1) },
    };
    const [{ buffers, images, faults }] = runAll(engine, [job], {});
    expect([buffers.io.u32, wordsOf(images.a.bytes), wordsOf(images.b.bytes)]).toEqual([[7, 0, 0, 0], [7, 8], [7]]);
    expect(faults).toMatchObject([
      { kind: "descriptor", count: 2 },
      { kind: "image", count: 1, size: [1, 1] },
    ]);
  });
});

describe.skipIf(lacksTools)("the guarded code", () => {
  test("forms its only texel pointer in a block that is entered by the test of that coordinate and image", () => {
    const text = disassemble(guard(shaderFor(SHAPES[4]), { kinds: ["image"] }).code, { rawIds: true });
    const definition = (id) => new RegExp(`${id} = (.*)`).exec(text)[1].split(" ");
    const pointers = [
      ...text.matchAll(
        /(%\d+) = OpLabel\n(?:\s*OpLine.*\n)?\s*(%\d+) = OpImageTexelPointer \S+ (\S+) (\S+).*\n.* OpAtomicIAdd \S+ \2 /g,
      ),
    ];
    expect([pointers.length, text.match(/OpImageTexelPointer/g).length]).toEqual([1, 1]);
    const [, block, , image, coordinate] = pointers[0];
    const entries = [...text.matchAll(new RegExp(`OpBranch\\w* (.*)${block}\\b.*`, "g"))];
    expect(entries.length).toBe(1);
    const [all, , comparison] = definition(entries[0][1].trim());
    const [less, , place, size] = definition(comparison);
    expect([all, less, definition(place)[0], definition(size)[0]]).toEqual([
      "OpAll",
      "OpULessThan",
      "OpBitcast",
      "OpImageQuerySize",
    ]);
    expect([definition(place)[2], definition(definition(size)[2])[2]]).toEqual([coordinate, image]);
  });

  test("tests the sample of a multisampled image", () => {
    const shader = glsl(`layout(binding = 0, r32i) uniform iimage2DMS counts;
      void main() { imageAtomicMax(counts, ivec2(gl_WorkGroupID.xy), int(gl_WorkGroupID.z), 3); }`);
    const counts = { set: 0, binding: 0, format: "r32_sint", width: 1, height: 1, samples: 4 };
    const [{ images, faults }] = runAll("cpu", [{ shader, groups: [1, 1, 5], images: { counts } }], {});
    expect(wordsOf(images.counts.bytes)).toEqual([3, 3, 3, 3]);
    expect(faults).toMatchObject([{ count: 1, reason: "no-such-sample", sample: 4 }]);
  });
});
