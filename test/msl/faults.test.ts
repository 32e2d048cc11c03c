// Ten kinds of fault that other translators have had. Each shader runs as Metal source, beside the interpreter.
import { beforeAll, describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { run } from "../../src/api/run.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { spirvOpt } from "../support/spirv-opt.ts";
import { atomicJob, atomicShader } from "./atomic-jobs.ts";
import { checkMetal, hasClang } from "./clang.ts";
import { runAsMetal } from "./run.ts";

const HEAD = "#version 450\n#extension GL_EXT_scalar_block_layout : require\n";
const io = { set: 0, binding: 0, f32: Array.from({ length: 32 }, (_, index) => index + 1) };
const kernel = (source, change = (module) => module) => ({
  shader: change(compileGlsl(HEAD + source, "comp")),
  groups: [1, 1, 1],
  buffers: { io },
});
const VERTEX_SHADER = `#version 450
  void main() { gl_Position = vec4(vec2[](vec2(-3, -1), vec2(2.25, -1), vec2(-3, 4.25))[gl_VertexIndex], 0, 1); }`;
const WORDS = "layout(binding = 0) buffer Io { float w[]; };";
const inSsa = (module) => spirvOpt(module, "--ssa-rewrite");
const NAMES = `layout(binding = 0) buffer device { float fract, kernel, thread; } metal;
  float saturate(float level) { return level + 5.0; }
  float rsqrt(float x) { float select = x, float4 = 2.0, fmod = 3.0; return mix(select, float4, x > fmod); }
  struct array { float access; };
  void main() { array as_type = array(metal.kernel); metal.fract = saturate(rsqrt(as_type.access)) + inversesqrt(metal.thread + 1.0); }`;

const FAULTS = {
  "a 3D atomic indexes its words with a vector": () =>
    atomicJob(atomicShader("uimage3D counts", "imageAtomicAdd(counts, c.xyz, 1u)"), "3d", [4, 3, 2], [[1, 2, 1]]),
  "an atomic on an element of an array of images does not parse": () => {
    const shader = atomicShader("uimage2D counts[2]", "imageAtomicAdd(counts[c.z], c.xy, 1u)");
    const job = atomicJob(
      shader,
      "2d",
      [4, 3],
      [
        [1, 2, 1],
        [3, 0, 0],
      ],
    );
    return { ...job, images: { ...job.images, second: { ...job.images?.counts, element: 1 } } };
  },
  "the atomic address exchanges x and y": () =>
    atomicJob(
      atomicShader("uimage2D counts", "imageAtomicAdd(counts, c.xy, 1u)"),
      "2d",
      [5, 3],
      [
        [1, 2],
        [4, 0],
      ],
    ),
  "restructured control flow loses blocks": () =>
    kernel(
      `${WORDS} void main() { int i = 0;
        do { switch (i) { case 1: continue; case 2: w[i] = 0.0; default: if (w[i] > 6.0) return; } w[20] += w[i]; } while (++i < 9); }`,
      spirvOpt,
    ),
  "a temporary is used where it was never declared": () =>
    kernel(
      `${WORDS} void main() { float last; for (int i = 0; ; i++) { last = w[i] * 3.0; if (last > 10.0) break; w[i] = last; } w[9] = last; }`,
      inSsa,
    ),
  "a row-major 4x3 matrix takes 64 bytes": () =>
    kernel(`layout(binding = 0, row_major) buffer Io { mat4x3 m; vec3 after; float last; };
      void main() { last = after.x; after = m * vec4(1, 2, 3, 4); m[3] = m[0]; }`),
  "array padding displaces the member after it": () =>
    kernel(`layout(binding = 0, scalar) buffer Io { vec3 a[2]; float after; vec2 b[2]; };
      void main() { b[1] = a[1].yz + after; a[1] = a[0]; }`),
  "threads that write to one vec4 overwrite each other": () =>
    kernel(`layout(local_size_x = 4) in; layout(binding = 0) buffer Io { vec4 v, copy; }; shared vec4 s;
      void main() { uint i = gl_LocalInvocationID.x; barrier(); s[i] = v[i] * 2.0; barrier(); copy[i] = s[3 - i]; if (i == 1) v.y = 0.0; if (i == 2) v.z = 0.0; }`),
  "a discarded fragment still writes": () => ({
    buffers: { io },
    images: { target: { format: "r32_sfloat", width: 4, height: 4, clear: 0 } },
    draws: [
      {
        vertex: compileGlsl(VERTEX_SHADER, "vert"),
        fragment: compileGlsl(
          `${HEAD}#extension GL_EXT_demote_to_helper_invocation : require
          layout(binding = 0) buffer Io { uint count; float w[]; }; layout(location = 0) out float colour;
          void main() { ivec2 p = ivec2(gl_FragCoord.xy); if (p.x == 1) discard; if (p.y == 2) demote;
            w[4 * p.y + p.x] = -1.0; atomicAdd(count, 1u); colour = 1.0; }`,
          "frag",
        ),
        count: 3,
        colors: ["target"],
      },
    ],
  }),
  "names collide with Metal's": () => kernel(NAMES),
};

describe.skipIf(!hasClang || !tools.glslang || !tools.spirvOpt)("known kinds of fault", () => {
  let jobs: ReturnType<(typeof FAULTS)[keyof typeof FAULTS]>[];
  let results: Awaited<ReturnType<typeof runAsMetal>>;
  beforeAll(async () => {
    jobs = Object.values(FAULTS).map((job) => job());
    results = await runAsMetal(jobs, { sanitize: true });
  });

  test.each(Object.keys(FAULTS).map((name, index) => [name, index] as const))("%s", (_, index) => {
    const { buffers, images } = run(jobs[index]);
    expect(results[index]).toEqual(expect.objectContaining({ buffers, images }));
  });

  test("names are not ambiguous at global scope", async () => {
    expect(await checkMetal(compile(kernel(NAMES).shader, { target: "msl" }).stages, true)).toEqual([undefined]);
  });
});
