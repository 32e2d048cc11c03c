import { describe, expect, test } from "vitest";
import { run } from "../../src/api/run.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { EVERY_ENGINE, glsl, lacksTools, runAll, wordsOf } from "./engines.ts";

const VERTEX = `layout(buffer_reference) readonly buffer Sizes { float at[]; };
layout(binding = 0) readonly buffer Pointers { Sizes sizes; Sizes shades; };
const vec2 corners[3] = vec2[](vec2(-1, -1), vec2(3, -1), vec2(-1, 3));
void main() {
  float extra = gl_VertexIndex == 2 ? sizes.at[5] : 0.0;
  gl_Position = vec4(corners[gl_VertexIndex + gl_InstanceIndex * 3] + extra, 0, 1);
}`;

const FRAGMENT = `layout(buffer_reference) buffer Shades { uint at[]; };
layout(binding = 0) readonly buffer Pointers { Shades sizes; Shades shades; };
layout(binding = 1, r32ui) uniform uimage2D hits; layout(location = 0) out uint color;
void main() { ivec2 p = ivec2(gl_FragCoord.xy);
  color = shades.at[p.y * 2 + p.x] + 100;
  imageAtomicAdd(hits, p, 1);
}`;

describe.each(EVERY_ENGINE)("a guarded job on %s", (engine) => {
  test.skipIf(!hasCases)("gives each trap case's buffer, and no report", () => {
    const cases = trapCases();
    const jobs = cases.map(({ bytes, groups, input }) => ({
      shader: bytes,
      groups,
      buffers: { io: { set: 0, binding: 0, u32: input } },
    }));
    const outcomes = runAll(engine, jobs, {}).map(({ buffers, faults }, i) => [cases[i].name, buffers.io.u32, faults]);
    expect(outcomes).toEqual(cases.map(({ name, expect: words }) => [name, words, []]));
    expect(outcomes.length).toBe(28);
  });

  test.skipIf(lacksTools)("reports the faults of vertex and fragment shaders, once a site over all draws", () => {
    const draw = { vertex: glsl(VERTEX, "vert"), fragment: glsl(FRAGMENT, "frag"), count: 3, colors: ["picture"] };
    const job = {
      draws: [{ ...draw, instances: 2 }, draw],
      buffers: { pointers: { set: 0, binding: 0, size: 16 }, sizes: { f32: [1] }, shades: { u32: [1, 2, 3] } },
      addresses: [
        { in: "pointers", offset: 0, of: "sizes" },
        { in: "pointers", offset: 8, of: "shades" },
      ],
      images: {
        picture: { format: "r32_uint", width: 2, height: 2 },
        hits: { set: 0, binding: 1, format: "r32_uint", width: 1, height: 2 },
      },
    };
    const [{ images, faults }] = runAll(engine, [job], {});
    expect([wordsOf(images.picture.bytes), wordsOf(images.hits.bytes)]).toEqual([
      [101, 102, 103, 100],
      [2, 2],
    ]);
    const vertex = { stage: "Vertex", shader: "job.draws[0].vertex" };
    expect(faults).toMatchObject([
      { ...vertex, kind: "address", line: 5, count: 3, invocation: { VertexIndex: 2 } },
      { ...vertex, kind: "index", line: 6, count: 3, invocation: { InstanceIndex: 1 }, length: 3 },
      { stage: "Fragment", kind: "address", line: 5, count: 2, invocation: { "FragCoord.x": 1, "FragCoord.y": 1 } },
      { stage: "Fragment", kind: "image", line: 6, count: 4, invocation: { "FragCoord.x": 1 } },
    ]);
    expect(faults[0].message).toContain("16 bytes past the end of `sizes`");
  });

  test.skipIf(lacksTools)("ends a loop that spins on suppressed zeros, and says so", () => {
    const shader = glsl(`layout(binding = 0) buffer Io { uint length; uint text[]; };
      void main() { uint i = 0; while (text[i] != 10) i++; length = i; }`);
    const [{ faults }] = runAll(engine, [{ shader, buffers: { io: { set: 0, binding: 0, u32: [0, 1, 2] } } }], {
      loopBudget: 50,
    });
    expect(faults).toMatchObject([{ kind: "index", index: 2, loopCut: true }]);
  });
});

describe.skipIf(lacksTools)("a guarded job that loops", () => {
  const spin = (index) => ({
    shader: glsl(`layout(buffer_reference) buffer Words { uint at[]; };
      layout(binding = 0) buffer Io { Words data; uint turns; };
      void main() { while (data.at[${index}] == 0) turns++; }`),
    buffers: { io: { set: 0, binding: 0, size: 12 }, data: { u32: [0] } },
    addresses: [{ in: "io", offset: 0, of: "data" }],
  });

  test("has the steps to spend the default budget", { timeout: 60_000 }, () => {
    const { buffers, faults } = run(spin(9), { guard: true });
    expect(buffers.io.u32[2]).toBe(65536);
    expect(faults).toMatchObject([{ count: 65537, line: 3, loopCut: true }]);
  });

  test("keeps to a step limit of its own, and tells of the fault", () => {
    expect(() => run({ ...spin(9), stepLimit: 9000 }, { guard: true })).toThrow(/9000 steps.*:3: address fault: read/);
  });

  test("keeps to the usual limit if nothing faulted", () => {
    expect(() => run(spin(0), { guard: true })).toThrow(/after 10000000 steps/);
  });
});
