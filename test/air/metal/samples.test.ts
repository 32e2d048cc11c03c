import { describe, expect, test } from "vitest";
import { compile, guard, type Job, run } from "../../../src/index.ts";
import { toFloat } from "../../../src/semantics/bits.ts";
import { sharedFolder, tools } from "../../support/oracles.ts";
import { validationErrors } from "../../support/spirv-val.ts";
import { ENGINES, sample, samplePaths } from "./support.ts";

/** The functions that trace rays or make meshes. */
const REFUSED: Record<string, string[]> = {
  "metal-rs/mesh-shader-shaders.metallib": ["mesh_function"],
  "metal-rs/raytracing-shaders.metallib": ["raytracingKernel", "sphereIntersectionFunction"],
};

describe.skipIf(!sharedFolder || !tools.spirvVal)("the sample libraries", () => {
  test.each(samplePaths())("%s is valid SPIR-V, guarded too, and compiles", (path) => {
    const library = sample(path);
    for (const target of ["spirv", "gfx600", "a740", "msl"] as const) {
      const { errors } = compile(library, { target });
      expect(errors.map(({ entry }) => entry).sort(), errors[0]?.error.message).toEqual(REFUSED[path] ?? []);
    }
    for (const { entry, code } of compile(library, { target: "spirv" }).stages) {
      const guarded = guard(library, { entry });
      expect(validationErrors(code), entry).toBe("");
      if (guarded.sites.length > 0) expect(validationErrors(guarded.code), entry).toBe("");
      for (const target of ["gfx600", "msl"] as const) expect(compile(guarded.code, { target }).stages).toHaveLength(1);
    }
  });

  test("the record says what the source declares", () => {
    const [{ metal }] = compile(sample("veldrid/Simple2D-vertex.metallib"), { target: "gfx600" }).stages;
    expect(metal?.inputs).toMatchObject([
      { argument: 0, kind: "air.vertex_input", index: 0, location: 0, components: 2 },
      { argument: 1, kind: "air.vertex_input", index: 1, location: 1, components: 2 },
      { kind: "air.buffer", set: 0, minimumBytes: 64, boundSource: "air.buffer_size", minimumAlignment: 16 },
      { kind: "air.buffer", set: 0, minimumBytes: 16 },
    ]);
    expect(metal?.outputs.map(({ kind }) => kind)).toEqual(["air.position", "air.vertex_output"]);
  });

  describe.each(ENGINES)("on %s", (on) => {
    test.each([11, 15, 26])("function constants reach the kernel built for macOS %d", (version) => {
      const buffers = {
        a: { set: 0, binding: 0, f32: [1, 2, 3, 4] },
        b: { set: 0, binding: 1, f32: [10, 20, 30, 40] },
        c: { set: 0, binding: 2, size: 16 },
      };
      const shader = sample(`Metal.jl/constants.${version}.metallib`);
      const job = { shader, groups: [2], workgroupSize: [2], buffers, specialization: { 0: 3, 2: 0.5 } };
      expect(run(job, { on }).buffers.c.u32.map(toFloat)).toEqual([13.5, 26.5, 39.5, 52.5]);
    });

    test("a guarded kernel reports a thread past the end of its buffers", () => {
      const buffers = Object.fromEntries([0, 1, 2].map((binding) => [binding, { set: 0, binding, size: 8 }]));
      const { faults } = run(
        { shader: sample("Metal.jl/constants.15.metallib"), groups: [3], buffers },
        { on, guard: true },
      );
      expect(faults.map(({ kind }) => kind)).toContain("index");
    });

    test.each(["ios", "macos", "ios-simulator"])("gfx's blit for %s copies a texture", (platform) => {
      const library = sample(`gfx/gfx-shaders-${platform}.metallib`);
      const texels = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
      const image = { format: "R32G32B32A32_SFLOAT", width: 2, height: 2 };
      const corners = [
        [0, 0],
        [2, 0],
        [0, 2],
      ].flatMap((corner) => [...corner, 0, 0, ...corner, 0, 0]);
      const job: Job = {
        buffers: { corners: { f32: corners } },
        images: { source: { ...image, set: 1, binding: 100, texels }, target: image },
        samplers: { nearest: { set: 1, binding: 300 } },
        draws: [
          {
            vertex: library,
            vertexEntry: "vs_blit",
            fragment: library,
            fragmentEntry: "ps_blit_2d_float",
            vertexBindings: [{ binding: 0, stride: 32, buffer: "corners" }],
            attributes: [0, 1].map((location) => ({
              location,
              binding: 0,
              offset: 16 * location,
              format: image.format,
            })),
            count: 3,
            colors: ["target"],
          },
        ],
      };
      expect([...new Float32Array(run(job, { on }).images.target.bytes.slice().buffer)]).toEqual(texels);
    });

    test("the ray tracer's copy pass samples through its constexpr sampler, with Metal's y", () => {
      const library = sample("metal-rs/raytracing-shaders.metallib");
      const image = { format: "R32G32B32A32_SFLOAT", width: 1, height: 2 };
      const viewport = { y: 2, height: -2 };
      const job: Job = {
        images: { source: { ...image, set: 1, binding: 100, texels: [1, 1, 1, 1, 3, 3, 3, 1] }, target: image },
        draws: [{ vertex: library, fragment: library, count: 6, viewport, colors: ["target"] }],
      };
      const [top, , , , bottom] = new Float32Array(run(job, { on }).images.target.bytes.slice().buffer);
      // It maps a colour c to c / (1 + c), and the top of clip space to the texture's last row.
      expect([top, bottom]).toEqual([expect.closeTo(0.75, 5), expect.closeTo(0.5, 5)]);
    });
  });
});
