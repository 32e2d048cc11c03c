// Calibrates the model of Metal: it takes what SPIRV-Cross writes, and rejects what Metal would.
import { beforeAll, describe, expect, test } from "vitest";
import { hasCorpus, takesAll } from "../support/corpus.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { checkMetal, hasClang } from "./clang.ts";
import { crossMsl, metalModules } from "./corpus.ts";

/** Modules for which SPIRV-Cross 1.3.239 writes source that is not valid Metal, by the cause. */
const INVALID_FROM_CROSS = {
  "ends a function without a value": /OpUnreachable_TestGeneral/,
  "uses double": /n(clamp|max|min)\.vk\.nocompat|OpConstantNull_TestScalar|f64\.spvasm|inf-nan-constant-double/,
  "calls a function of GLSL": /rasterize_backward|debug-printf/,
  "writes [[unsupported-built-in]]": /fragment_shading_rate.*scene\.frag/,
  "uses an undeclared name": /TestUndefImage|binding-buffer-arrays|builtin-output-initializer|block-io-use-in-function/,
  "takes a keyword as a name": /spv\/padding\.spvasm|interface\.vertex|comp\/logical\.asm/,
  "mixes a pointer with its target": /bda-to-array-in|variable-ssbo-array-arg|pointer-to-std140|pointer_in_struct_2/,
  "assigns across types": /array-copy-physical-layout-mismatch|image-query-lod-vec4|array-builtin-bitcast-load-store/,
  "writes malformed text": /rayquery_init_ps|variable-pointers-vector-to-scalar|cfg-selection-to-unreachable-access/,
};

const kernel = (body) => `#include <metal_stdlib>
using namespace metal;
struct S { float4 v; packed_float3 p; float2x2 m; uint n; };
kernel void main0(device S& d [[buffer(0)]], constant S& c [[buffer(1)]], texture2d<float> t [[texture(0)]], texture2d<uint, access::write> w [[texture(1)]], sampler s [[sampler(0)]])
{
    threadgroup S g;
    S own = c;
    ${body}
}`;

/** Each good line beside a bad one that differs only in the fault. */
const PAIRS = [
  ["device S* p = &d;", "thread S* p = &d;"],
  ["constant S* p = &c;", "constant S* p = &d;"],
  ["threadgroup S* p = &g;", "device S* p = &g;"],
  ["thread S& r = own;", "device S& r = own;"],
  ["device uint* p = (device uint*)&d;", "threadgroup uint* p = (threadgroup uint*)&d;"],
  ["device float4& r = d.v;", "float4& r = d.v;"],
  ["device float2& r = d.m[0];", "thread float2& r = d.m[0];"],
  ["d = g; g = own;", "c.n = 1;"],
  ["d.v = float4(int4(1));", "d.v = int4(1);"],
  ["d.v = float4(d.p, 1.0);", "d.v = float4(d.p, 1.0, 1.0);"],
  ["d.p = d.v.xyz + c.p;", "d.p = d.v + c.p;"],
  ["d.v.x = d.p.z;", "d.v.x = d.p.w;"],
  ["d.v.xy = float2(1);", "d.v.xx = float2(1);"],
  ["thread float4& r = own.v;", "thread float& r = own.v.x;"],
  ["if (any(d.v < c.v)) return;", "if (d.v < c.v) return;"],
  ["d.n = max(d.n, 1u);", "d.n = max(d.n, 1);"],
  ["d.v = fmod(d.v, c.v);", "d.v = d.v % c.v;"],
  ["d.v.x = length(d.v);", "d.v.x = length(d.v.x);"],
  ["d.n = as_type<uint>(half2(1));", "d.n = as_type<uint>(half(1));"],
  ["d.v.xy = d.m * d.v.xy;", "d.v = d.m * d.v;"],
  ["d.v.xy = transpose(d.m)[1] + array<float2, 1>{}[0];", "transpose(d.m)[1] = d.v.xy;"],
  ["float x = 1;", "double x = 1;"],
  [
    "atomic_store_explicit((device atomic_uint*)&d.n, 1, memory_order_relaxed);",
    "atomic_store_explicit(&d.n, 1, memory_order_relaxed);",
  ],
  ["d.v = t.read(uint2(1));", "d.v = t.read(int2(1));"],
  ["d.v = t.sample(s, float2(0), level(1));", "d.v = t.sample(s, float3(0), level(1));"],
  ["w.write(uint4(1), uint2(1));", "t.write(float4(1), uint2(1));"],
  ["w.get_width();", "w.read(uint2(1));"],
  ["w.fence();", "w.atomic_fetch_add(uint2(1), uint4(1));"],
];

describe.skipIf(!hasClang)("the test header", () => {
  let faults: (string | undefined)[];
  beforeAll(async () => {
    faults = await checkMetal(PAIRS.flat().map((body) => ({ code: kernel(body) })));
  });

  test.each(PAIRS.map((pair, index) => [...pair, index]))("takes `%s` and rejects `%s`", (_good, _bad, index) => {
    expect(faults[2 * +index]).toBeUndefined();
    expect(faults[2 * +index + 1]).toBeDefined();
  });

  test.each([
    ["buffer(0)", /twice/],
    ["buffer(31)", /out of range/],
    ["bufer(1)", /unknown/],
  ])("rejects a second buffer with [[%s]]", async (attribute, cause) => {
    expect((await checkMetal([{ code: kernel("").replace("buffer(1)", attribute) }]))[0]).toMatch(cause);
  });

  test.skipIf(!tools.spirvCross || !tools.glslang)(
    "rejects SPIRV-Cross's 3D atomic, and takes its 2D one",
    async () => {
      const sources = [2, 3].map((n) => {
        const glsl = `#version 450
        layout(binding = 0, r32ui) uniform uimage${n}D counts;
        void main() { imageAtomicAdd(counts, ivec${n}(1), 1u); }`;
        return { code: crossMsl(compileGlsl(glsl, "comp")) as string };
      });
      expect(await checkMetal(sources)).toEqual([undefined, expect.stringMatching(/operator\[\]/)]);
    },
  );

  test.skipIf(!tools.spirvCross || !hasCorpus)("takes SPIRV-Cross's source for the corpus", async () => {
    const sources = metalModules()
      .filter((_, index) => takesAll || index % 8 === 0)
      .flatMap(({ name, bytes }) => [crossMsl(bytes)].flatMap((code) => (code ? [{ name, code }] : [])));
    const found = await checkMetal(sources);
    const isListed = (name) => Object.values(INVALID_FROM_CROSS).some((pattern) => pattern.test(name));
    expect(sources.flatMap(({ name }, i) => (found[i] && !isListed(name) ? [`${name}: ${found[i]}`] : []))).toEqual([]);
    expect(found.filter((fault) => !fault).length).toBeGreaterThan(0.95 * sources.length);
  });
});
