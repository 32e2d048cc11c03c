import { describe, expect, test } from "vitest";
import { run } from "../../src/api/run.ts";
import type { Job } from "../../src/job/job.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX, referenceJob } from "../support/aco-reference.ts";
import { hasCases, trapCases } from "../support/corpus.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import {
  driverEnvironment,
  hasValidationLayer,
  hasVulkan,
  runOnVulkan,
  tryOnVulkan,
  validationEnvironment,
} from "../support/vulkan.ts";

const HEADER = `#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
`;
const glsl = (source: string, stage = "comp") => compileGlsl(HEADER + source, stage);
const at = (binding: number, more = {}) => ({ set: 0, binding, ...more });
const counting = (count: number) => Array.from({ length: count }, (_, index) => index);
const OUT = "layout(binding = 0) buffer Out { uint words[]; };";
const out = (words: number) => ({ out: at(0, { size: 4 * words }) });

/** Runs the jobs under the validation layer, where there is one, and fails on whatever it objects to. */
function runValidated(jobs: Job[]) {
  let output = "";
  const layer = hasValidationLayer ? { ...validationEnvironment, VK_LAYER_VALIDATE_SYNC: "1" } : {};
  const results = runOnVulkan(jobs, {
    env: { ...driverEnvironment(), ...layer },
    onOutput: (text) => (output += text),
  });
  expect(output).not.toContain("Validation Error");
  return results;
}

const JOBS: Record<string, () => Job> = {
  "descriptor arrays with a gap, in a later set": () => ({
    shader: glsl(`${OUT} layout(local_size_x = 4) in; layout(set = 2, binding = 3) buffer In { uint value; } sources[];
      void main() { uint i = gl_LocalInvocationIndex; words[i] = sources[nonuniformEXT(i)].value; }`),
    buffers: {
      ...out(4),
      ...Object.fromEntries(
        [0, 1, 3].map((element) => [`in${element}`, { set: 2, binding: 3, element, u32: [10 + element] }]),
      ),
    },
  }),
  "push constants, specialization, uniform and texel buffers": () => ({
    shader:
      glsl(`${OUT} layout(push_constant) uniform P { uint pushed; }; layout(binding = 1) uniform U { uint shared_; };
      layout(binding = 2) uniform usamplerBuffer texels; layout(binding = 3, r32ui) uniform uimageBuffer stored;
      layout(constant_id = 1) const bool B = false; layout(constant_id = 2) const float F = 0;
      layout(constant_id = 3) const int64_t L = 0; layout(constant_id = 4) const int16_t S = 0s;
      void main() { words[0] = pushed; words[1] = shared_; words[2] = texelFetch(texels, 1).g; words[3] = uint(B);
        words[4] = floatBitsToUint(F); words[5] = uint(L >> 32); words[6] = int(S); imageStore(stored, 1, uvec4(77)); }`),
    pushConstants: { u32: [5] },
    specialization: { 1: true, 2: 1.5, 3: "-81985529216486895", 4: -2 },
    buffers: {
      ...out(7),
      u: at(1, { u32: [6] }),
      texels: at(2, { format: "r8g8_uint", u8: [1, 2, 3, 4] }),
      stored: at(3, { format: "r32_uint", size: 8 }),
    },
  }),
  "images of several shapes, and samplers": () => ({
    shader:
      glsl(`${OUT} layout(binding = 1) uniform usampler2DArray layers; layout(binding = 2) uniform usamplerCube cube;
      layout(binding = 3, r32ui) uniform uimage3D volume; layout(binding = 4) uniform texture2D depths;
      layout(binding = 5) uniform samplerShadow less; layout(binding = 6) uniform usampler1D line;
      uint lit(samplerShadow how, float depth) { return uint(textureLod(sampler2DShadow(depths, how), vec3(0.5, 0.5, depth), 0)); }
      void main() { words[0] = texelFetch(layers, ivec3(0, 0, 1), 1).g; words[1] = textureLod(cube, vec3(0, -1, 0), 0).r;
        words[2] = imageAtomicAdd(volume, ivec3(1, 0, 1), 100); words[3] = lit(less, 0.25); words[4] = lit(less, 0.75);
        words[5] = textureLod(line, 7, 0).r; }`),
    buffers: out(6),
    samplers: {
      plain: {},
      less: at(5, { compare: "less" }),
      bordered: { wrap: "clampToBorder", border: "opaqueWhite" },
    },
    images: {
      layers: at(1, {
        type: "2dArray",
        format: "r8_uint",
        width: 2,
        height: 2,
        layers: 2,
        levels: 2,
        swizzle: "0r01",
        u8: counting(10),
        sampler: "plain",
      }),
      cube: at(2, { type: "cube", format: "r16_uint", width: 1, u16: counting(6), sampler: "plain" }),
      volume: at(3, { type: "3d", format: "r32_uint", width: 2, height: 2, depth: 2, u32: counting(8) }),
      depths: at(4, { format: "d32_sfloat", width: 1, height: 1, clear: 0.5 }),
      line: at(6, { type: "1d", format: "r32_uint", width: 2, u32: [8, 9], sampler: "bordered" }),
    },
  }),
  "multisampled images, read and written": () => ({
    shader:
      glsl(`${OUT} layout(binding = 1) uniform sampler2DMSArray seen; layout(binding = 2, r16ui) uniform uimage2DMS kept;
      void main() { words[0] = uint(round(255 * texelFetch(seen, ivec3(1, 1, 1), 2).g)); imageStore(kept, ivec2(2, 1), 3, uvec4(999)); }`),
    buffers: out(1),
    samplers: { plain: {} },
    images: {
      seen: at(1, { type: "2dArray", width: 2, height: 2, layers: 2, samples: 4, u8: counting(128), sampler: "plain" }),
      kept: at(2, { format: "r16_uint", width: 3, height: 2, samples: 4, u16: counting(24) }),
    },
  }),
  "a textured draw": () => {
    const { draw, ...resources } = referenceJob(8);
    return {
      ...resources,
      draws: [
        { ...draw, vertex: compileGlsl(REFERENCE_VERTEX, "vert"), fragment: compileGlsl(REFERENCE_FRAGMENT, "frag") },
      ],
    } as Job;
  },
  "a dispatch, then indexed and instanced draws with depth, blending and culling": () => {
    const draw = {
      vertex: glsl(
        `layout(location = 0) in vec2 corner; layout(location = 1) in float depth; layout(push_constant) uniform P { float shift; };
        void main() { gl_Position = vec4(corner.x + shift, corner.y, depth, 1); }`,
        "vert",
      ),
      fragment: glsl(
        "layout(location = 1) out vec4 color; void main() { color = vec4(0.25, gl_FragCoord.z, 1, 1); }",
        "frag",
      ),
      vertexBindings: [
        { binding: 0, buffer: "out", stride: 8 },
        { binding: 3, buffer: "depths", offset: 4, stride: 4, rate: "instance" as const, divisor: 2 },
      ],
      attributes: [
        { location: 0, binding: 0, format: "r32g32_sfloat" },
        { location: 1, binding: 3, format: "r32_sfloat" },
      ],
      indices: { buffer: "indices", type: "u16" as const, offset: 2 },
      baseVertex: -1,
      instances: 3,
      colors: [null, { image: "color", write: "rga", blend: { color: { dst: "one" as const } } }],
      depth: { image: "depth" },
    };
    return {
      shader: glsl(
        "layout(binding = 0) buffer Out { vec2 corners[]; }; void main() { corners[0] = vec2(-1); corners[1] = vec2(3, -1); corners[2] = vec2(-1, 3); }",
      ),
      buffers: { ...out(6), depths: { f32: [9, 0.75, 0.5] }, indices: { u16: [9, 1, 2, 3] } },
      images: {
        color: { format: "r32g32b32a32_sfloat", width: 4, height: 4 },
        depth: { format: "d32_sfloat", width: 4, height: 4, clear: 1 },
      },
      pushConstants: { f32: [0] },
      draws: [
        { ...draw, cull: "back" },
        { ...draw, cull: "front", pushConstants: { f32: [1] }, viewport: { y: 2, height: 2 } },
      ],
    };
  },
};

describe.skipIf(!hasVulkan || !tools.glslang)("a job on Vulkan", () => {
  // NVIDIA's driver gets one of the 16-bit cases wrong.
  test.skipIf(!hasCases || process.env.SHADERWRIGHT_TEST_ICD)("gives the expected buffers for the trap cases", () => {
    const cases = trapCases();
    const results = runOnVulkan(
      cases.map(({ bytes, groups, input }) => ({ shader: bytes, groups, buffers: { io: at(0, { u32: input }) } })),
    );
    expect(results.map(({ buffers }) => buffers.io.u32)).toEqual(cases.map((each) => each.expect));
  });

  test.each(Object.keys(JOBS))("gives what the interpreter gives for %s, by valid use of Vulkan", (name) => {
    const job = JOBS[name]();
    const [{ buffers, images }] = runValidated([job]);
    const expected = run(job);
    expect(buffers).toEqual(expected.buffers);
    expect(Object.keys(images)).toEqual(Object.keys(expected.images));
    for (const [image, { format, bytes }] of Object.entries(expected.images)) {
      // Vulkan lets a driver round to a fixed-point format either way.
      const errors = bytes.map((byte, index) => Math.abs(byte - images[image].bytes[index]));
      expect(Math.max(...errors), image).toBeLessThanOrEqual(
        name.includes("textured") && format.endsWith("unorm") ? 1 : 0,
      );
    }
  });

  const follow = (pointer: Partial<Job>): Job => ({
    shader: glsl(`layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
      layout(binding = 0) buffer Out { Word word; uint seen; }; void main() { seen = word.value++; }`),
    buffers: { out: at(0, { u32: [64, 0, 0] }), far: { u32: [5, 6] } },
    ...pointer,
  });
  const good = () => follow({ addresses: [{ in: "out", offset: 0, of: "far", plus: 4 }] });

  test("follows device addresses, and reads files through readFile", () => {
    const job = good();
    const [{ buffers }] = runOnVulkan([{ ...job, shader: "a.spv" }], { readFile: () => job.shader as Uint8Array });
    expect([buffers.out.u32[2], buffers.far.u32]).toEqual([6, [5, 7]]);
  });

  // A stray pointer may crash only a driver that runs on the CPU.
  test.skipIf(process.env.SHADERWRIGHT_TEST_ICD)("that crashes the driver is refused, and the others still run", () => {
    const outcomes = tryOnVulkan([good(), follow({}), good()]);
    expect(outcomes).toMatchObject([
      { buffers: { far: { u32: [5, 7] } } },
      { code: "vulkan/crash" },
      { buffers: { far: { u32: [5, 7] } } },
    ]);
  });

  test.skipIf(process.env.SHADERWRIGHT_TEST_ICD)("that does not finish is refused, and the others still run", () => {
    const shader = glsl(`${OUT} void main() { for (int i = 0; i < 60000; i++) atomicAdd(words[0], 1); }`);
    const outcomes = tryOnVulkan([{ shader, groups: [65535, 64], buffers: out(1) }, good()], { timeoutSeconds: 2 });
    expect(outcomes).toMatchObject([{ code: "vulkan/timeout" }, { buffers: { far: { u32: [5, 7] } } }]);
  });

  test("is refused in the words of the other engines, or for what the device lacks", () => {
    const far = glsl("layout(set = 31, binding = 0) buffer Out { uint word; }; void main() { word = 1; }");
    const outcomes = tryOnVulkan([
      follow({ buffers: {} }),
      { ...good(), entry: "other" },
      { shader: far, buffers: { out: { set: 31, binding: 0, size: 4 } }, pushConstants: { size: 4096 } },
    ]);
    expect(outcomes).toMatchObject([
      { code: "job/missing-binding" },
      { code: "job/entry-point" },
      { code: "vulkan/unsupported" },
    ]);
  });

  test("says what to install when there is no driver, and names the devices when none matches", () => {
    const env = { ...driverEnvironment(), VK_DRIVER_FILES: "absent.json", VK_ICD_FILENAMES: "absent.json" };
    expect(() => runOnVulkan([good()], { env })).toThrow(/no Vulkan driver could be started.*Install.*lavapipe/);
    expect(() => runOnVulkan([good()], { device: "abacus" })).toThrow(/"abacus".*The devices are: \w/);
  });
});
