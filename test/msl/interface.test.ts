// The binding schemes, the options and the side-file record. Every source made here must also pass the strict header.
import { afterAll, describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { atomicJob, atomicShader, wordsTouched } from "./atomic-jobs.ts";
import { checkMetal, hasClang } from "./clang.ts";
import { runAsMetal } from "./run.ts";

const made = [];
const modules = new Map();

function metal(source, stage, msl = {}, more = {}) {
  if (!modules.has(source)) modules.set(source, compileGlsl(`#version 460\n${source}`, stage));
  const [program] = compile(modules.get(source), { target: "msl", msl, ...more }).stages;
  made.push(program);
  return program;
}

const slots = ({ resources }) =>
  Object.fromEntries(resources.map(({ name, buffer, texture, sampler }) => [name, [buffer, texture, sampler].join()]));

const RESOURCES = `layout(local_size_x = 8, local_size_y_id = 3) in;
layout(set = 0, binding = 1) uniform sampler2D maps[2];
layout(set = 0, binding = 4, r32ui) uniform uimage2D counts;
layout(set = 1, binding = 0) uniform U { vec4 at; } u;
layout(set = 1, binding = 2) buffer B { vec4 all[]; } b[2];
layout(set = 1, binding = 7) uniform Unused { vec4 x; } unused;
layout(push_constant) uniform P { int i; } p;
void main() { b[p.i].all[b[p.i].all.length() - 1] = textureLod(maps[p.i], u.at.xy, 0) + imageAtomicAdd(counts, ivec2(p.i), 1u); }`;
const TABLE = [
  { set: 0, binding: 1, count: 2, texture: 5, sampler: 2 },
  { set: 0, binding: 4, texture: 9, buffer: 7 },
  { set: 1, binding: 0, buffer: 20 },
  { stage: "compute", set: 1, binding: 0, buffer: 3, dynamicOffset: 1 },
  { stage: "vertex", set: 1, binding: 2, buffer: 12 },
  { set: 1, binding: 2, count: 3, buffer: 4 },
  { set: 1, binding: 7, buffer: 8 },
];

const VERTEX = `#extension GL_EXT_multiview : require
layout(location = 0) in ivec2 id;
layout(location = 1) in mat2 turn;
layout(location = 3, component = 2) in vec2 high;
layout(location = 3) in vec2 low;
layout(location = 0) out vec2 position[2];
void main() { position[1] = turn * high + low; gl_PointSize = 2; gl_Position = vec4(id, gl_ViewIndex, gl_InstanceIndex); }`;
const FRAGMENT = `#extension GL_ARB_shader_stencil_export : require
layout(location = 0) out vec4 position[2];
layout(location = 0) centroid in vec4 shade;
void main() { position[0] = shade; position[1] = gl_FragCoord; gl_FragDepth = 0.5; gl_FragStencilRefARB = 1; }`;

const atomic = (declaration, call, extensions = "") =>
  `${extensions}\nlayout(local_size_x = 1) in; layout(binding = 0${declaration};
layout(binding = 1) buffer B { int i; }; void main() { i = int(${call}); }`;

describe.skipIf(!tools.glslang)("Metal's interface", () => {
  afterAll(async () => {
    if (hasClang) expect((await checkMetal(made)).filter(Boolean)).toEqual([]);
  }, 60_000);

  test("numbers what is used automatically, and records it", () => {
    const program = metal(RESOURCES, "comp");
    expect(slots(program)).toEqual({ maps: ",0,0", counts: "0,2,", u: "1,,", b: "2,,", p: "4,," });
    expect(program).toMatchObject({
      entryName: "main0",
      workgroupSize: [8, 1, 1],
      workgroupSizeConstants: [null, 3, null],
      implicitBuffers: { bufferSizes: 25 },
      counts: {
        samplers: 2,
        sampledTextures: 2,
        writableStorageTextures: 1,
        writableStorageBuffers: 2,
        uniformBuffers: 1,
      },
      atomicImages: [
        {
          set: 0,
          binding: 4,
          shape: "2d",
          format: "r32ui",
          texture: 2,
          buffer: 0,
          alignment: 4,
          alignmentConstant: 65535,
        },
      ],
    });
    expect(program.code).toContain("b_1 [[buffer(3)]]");
    expect(program.code).toContain("b_size = &spvBufferSizes[2];");
  });

  test("takes indices from the decorations, and refuses two resources in one slot", () => {
    const program = metal(RESOURCES, "comp", { bindings: "decoration" });
    expect(slots(program)).toEqual({ maps: ",1,1", counts: "1,4,", u: "0,,", b: "2,,", p: "4,," });
    const clash = RESOURCES.replace("set = 1, binding = 0", "set = 2, binding = 3");
    expect(() => metal(clash, "comp", { bindings: "decoration" })).toThrow("u and b both need [[buffer(3)]]");
  });

  test("follows the table's rows for this stage, and keeps clear of those it does not use", () => {
    const program = metal(RESOURCES, "comp", { table: TABLE, implicitBuffers: { bufferSizes: 29 } });
    expect(slots(program)).toEqual({ maps: ",5,2", counts: "7,9,", u: "3,,", b: "4,,", p: "9,," });
    expect(program.code).toContain("spvBufferSizes [[buffer(29)]]");
    expect(slots(metal(RESOURCES, "comp", { table: TABLE, pushConstantBuffer: 0 })).p).toBe("0,,");
    expect(() => metal(RESOURCES, "comp", { table: TABLE.slice(1) })).toThrow(
      "maps (set 0, binding 1) no texture index",
    );
  });

  test("makes each set an argument buffer", () => {
    const program = metal(RESOURCES, "comp", { argumentBuffers: true });
    expect(slots(program)).toEqual({ maps: ",0,2", counts: "5,4,", u: "0,,", b: "1,,", p: "2,," });
    expect(program.argumentBuffers).toEqual([
      { set: 0, buffer: 0 },
      { set: 1, buffer: 1 },
    ]);
    expect(program.atomicImages[0]).toMatchObject({ argumentBuffer: 0, texture: 4, buffer: 5 });
    const forced = metal(RESOURCES, "comp", {
      argumentBuffers: true,
      forceActiveArgumentBuffers: true,
      discreteSets: [0],
    });
    expect(forced.code).toContain("unused [[id(3)]]");
    expect(forced.code).toContain("counts_atomic [[buffer(0)]]");
  });

  test("pads an argument buffer to the table, and applies dynamic offsets", () => {
    const { code, implicitBuffers } = metal(RESOURCES, "comp", {
      argumentBuffers: true,
      padArgumentBuffers: true,
      table: TABLE,
    });
    expect(code).toMatch(/u \[\[id\(3\)\]\];\s+.* b \[\[id\(4\)\]\] \[2\];\s+.*\[\[id\(6\)\]\];\s+.*\[\[id\(8\)\]\];/);
    expect(code).toContain("spvDescriptorSet1.u + spvDynamicOffsets[1]");
    expect(implicitBuffers.dynamicOffsets).toBe(23);
  });

  test("follows SDL's convention, counting what is declared but unused", () => {
    const source = `layout(local_size_x = 4) in;
layout(set = 0, binding = 0) uniform sampler2D sampled;
layout(set = 0, binding = 1, rgba8) readonly uniform image2D source;
layout(set = 0, binding = 2) readonly buffer A { vec4 v; } a;
layout(set = 1, binding = 0, rgba8) writeonly uniform image2D target;
layout(set = 1, binding = 1) buffer B { vec4 v; } b;
layout(set = 2, binding = 0) uniform U { vec4 v; } u0;
layout(set = 2, binding = 1) uniform V { vec4 v; } u1;
void main() { b.v = a.v + u1.v; imageStore(target, ivec2(0), imageLoad(source, ivec2(0))); }`;
    const program = metal(source, "comp", { bindings: "sdl" });
    expect(slots(program)).toEqual({
      sampled: ",0,0",
      source: ",1,",
      target: ",2,",
      u0: "0,,",
      u1: "1,,",
      a: "2,,",
      b: "3,,",
    });
    expect(Object.values(program.counts)).toEqual([1, 1, 1, 1, 1, 1, 2]);
    const fragment =
      "layout(set = 0, binding = 0) uniform U { vec4 v; }; layout(location = 0) out vec4 c; void main() { c = v; }";
    expect(() => metal(fragment, "frag", { bindings: "sdl" })).toThrow("uniformBuffer in set 3");
  });

  test("gives buffers that share a binding one slot", () => {
    const source = `layout(local_size_x = 1) in; layout(binding = 0) readonly buffer F { float f[]; } floats;
layout(binding = 0) buffer I { int i[]; } ints; void main() { ints.i[0] = int(floats.f[1]); }`;
    expect(slots(metal(source, "comp"))).toEqual({ floats: "0,,", ints: "0,," });
    metal(source, "comp", { argumentBuffers: true });
  });

  test("applies the vertex options", () => {
    const plain = metal(VERTEX, "vert");
    expect(plain.inputs.map(({ location, type }) => `${location} ${type}`)).toEqual([
      "0 int4",
      "1 float4",
      "2 float4",
      "3 float4",
    ]);
    expect(plain.code).toContain("[[point_size]]");
    const msl = {
      flipVertexY: true,
      fixClipSpace: true,
      pointSize: false,
      multiview: true,
      vertexFormats: { 0: "r8g8_uint" },
    };
    const { code, implicitBuffers } = metal(VERTEX, "vert", msl);
    expect(code).toMatch(/(out\.\w+)\.z = \(\1\.z \+ \1\.w\) \* 0\.5f;\s+\1\.y = -\1\.y;/);
    expect(code).toContain("uint4 id [[attribute(0)]]");
    expect(code).toContain("[[render_target_array_index]]");
    expect(code).not.toContain("[[point_size]]");
    expect(implicitBuffers).toEqual({ viewMask: 24 });
    expect(metal(VERTEX, "vert", { multiview: true, multiviewLayered: false }).code).not.toContain("render_target");
    expect(metal(VERTEX, "vert", { viewIndexFromDeviceIndex: true, deviceIndex: 3 }).code).toContain(
      "gl_ViewIndex = int(3)",
    );
    expect(metal("void main() { gl_Position = vec4(0); }", "vert", { pointSize: true }).code).toContain(
      "PointSize = 1.0f",
    );
    expect(() => metal(VERTEX, "vert", { multiview: true, platform: "ios" })).toThrow("iosBaseVertexInstance");
  });

  test("drops the fragment outputs that have no attachment", () => {
    const outputs = ({ code }) => code.match(/\[\[(color|depth|stencil).*?\]\]/g).sort();
    expect(outputs(metal(FRAGMENT, "frag"))).toEqual(["[[color(0)]]", "[[color(1)]]", "[[depth(any)]]", "[[stencil]]"]);
    const msl = { fragmentDepth: false, fragmentStencilRef: false };
    expect(outputs(metal(FRAGMENT, "frag", { ...msl, fragmentOutputMask: 2 }))).toEqual(["[[color(1)]]"]);
    expect(outputs(metal(FRAGMENT, "frag", msl, { colorFormats: ["r8_unorm", null] }))).toEqual(["[[color(0)]]"]);
  });

  test("applies the texture options", () => {
    const source = `layout(binding = 0) uniform sampler1D line; layout(binding = 1) uniform samplerBuffer texels;
layout(binding = 2) uniform sampler2D map; layout(location = 0) out vec4 c;
void main() { c = texture(line, 0.5) + texelFetch(texels, 5000) + textureGather(map, vec2(0), 2); }`;
    expect(metal(source, "frag").code).toMatch(/texture1d<float> line.*texture_buffer<float/s);
    const msl = {
      texture1DAs2D: true,
      nativeTextureBuffers: false,
      texelBufferWidth: 2048,
      swizzleTextureSamples: true,
    };
    const { code, resources, implicitBuffers } = metal(source, "frag", msl);
    expect(code).not.toMatch(/texture1d|texture_buffer/);
    expect(code).toContain("uint2(index % 2048u, index / 2048u)");
    expect(code).toContain("spvPick(map_swizzle >> 16");
    expect([implicitBuffers.swizzles, ...resources.map(({ swizzleIndex }) => swizzleIndex)]).toEqual([
      30,
      0,
      undefined,
      2,
    ]);
  });

  test("uses the texture's own atomics from MSL 3.1, still guarded, except on cubes", () => {
    const call = "imageAtomicCompSwap(im, ivec3(i), 1u, 2u) + imageAtomicMax(im, ivec3(i), 3u)";
    const native = metal(atomic(", r32ui) uniform uimage2DArray im", call), "comp", { version: "3.1" });
    expect(native.atomicImages).toEqual([]);
    expect(native.code).toMatch(/if \(all\(.*\)\) \{\s+.*im\.atomic_fetch_max/);
    const cube = metal(atomic(", r32ui) uniform uimageCube im", call), "comp", { version: "3.1" });
    expect(cube.atomicImages).toMatchObject([{ shape: "cube" }]);
  });

  test.skipIf(!hasClang)(
    "guards the index into an array of atomic images",
    async () => {
      const shader = atomicShader("uimage2D counts[2]", "imageAtomicAdd(counts[c.z], c.xy, 1u)");
      const job = atomicJob(
        shader,
        "2d",
        [4, 3],
        [
          [1, 2, 1],
          [1, 1, 2],
          [0, 1, -1],
          [3, 0, 2 ** 30],
        ],
      );
      const { counts } = job.images ?? {};
      job.images = { first: counts, counts: { ...counts, element: 1 } };
      for (const msl of [{}, { argumentBuffers: true }, { version: "3.1" as const }]) {
        const [result] = await runAsMetal([job], { msl, sanitize: true });
        expect(wordsTouched(result)).toEqual({ read: [9, null, null, null], changed: [9] });
      }
    },
    30_000,
  );

  test.each([
    [", r32f) uniform image2D im", "imageAtomicExchange(im, ivec2(0), 1.0)", "", "format R32f and a 32-bit float"],
    [
      ", r64ui) uniform u64image2D im",
      "imageAtomicAdd(im, ivec2(0), 1ul)",
      "EXT_shader_image_int64 ARB_gpu_shader_int64",
      "64-bit",
    ],
    [", r32ui) uniform uimage2DMS im", "imageAtomicAdd(im, ivec2(0), 0, 1u)", "", "multisampled"],
    [", r32ui) uniform uimage2D im[]", "imageAtomicAdd(im[i], ivec2(0), 1u)", "EXT_nonuniform_qualifier", "bindless"],
  ])("refuses an atomic on binding 0%s", (declaration, call, extensions, cause) => {
    const source = atomic(declaration, call, extensions.replace(/\w+ ?/g, "#extension GL_$& : require\n"));
    expect(() => metal(source, "comp")).toThrow(cause);
  });

  test.each([
    [{ version: "1.2" }, "options.msl.version must be one of"],
    [{ flipY: true }, "options.msl.flipY is not a known key"],
    [{ linearTextureAlignment: 12 }, "linearTextureAlignment must be one of 4, 8, 16"],
    [{ table: [TABLE[0], TABLE[0]] }, "table[1] repeats"],
    [{ table: [], bindings: "sdl" }, "would not use"],
  ])("refuses the options %j", (msl, message) => {
    expect(() => metal(FRAGMENT, "frag", msl)).toThrow(message);
  });
});
