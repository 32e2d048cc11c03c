// Kernels whose results are worked out here, without the project's code.
import { expect } from "vitest";
import { doubleBits, floatBits, highWord, lowWord } from "../../src/semantics/bits.ts";
import { compileGlsl } from "./oracles.ts";

export const THREADS = 96;
const range = (count, make = (i) => i) => Array.from({ length: count }, (_, i) => make(i));
const sum = (values) => values.reduce((a, b) => a + b, 0);
const waveOf = (i, size) => range(THREADS).filter((other) => (other ^ i) < size);
const halves = (value) => [lowWord(doubleBits(value)), highWord(doubleBits(value))];
const TABLE = range(40, (i) => (i * i * 7919) % 1000);

/** Thread `i` sets `r`, which `expected` gives too, for a size of wave. `zero` is a zero that the compiler cannot see. */
export const KERNELS = {
  "ids, counts and push constants": {
    declare: "layout(push_constant) uniform P { uint a; uint b[20]; };",
    body: "r = uvec4(gl_LocalInvocationID.y, gl_NumWorkGroups.x + gl_NumSubgroups, gl_SubgroupID, a + b[zero + 7]);",
    job: { pushConstants: { u32: range(21, (i) => 100 + i) } },
    expected: (i, size) => [i >> 3, 1 + Math.ceil(THREADS / size), Math.floor(i / size), 100 + 108],
  },
  "subgroup operations": {
    body: "r = uvec4(subgroupAdd(i), subgroupExclusiveAdd(i), subgroupBallot(i % 3 == 0).x, subgroupQuadSwapDiagonal(i));",
    expected: (i, size) => [
      sum(waveOf(i, size)),
      sum(waveOf(i, size).filter((k) => k < i)),
      0x49249249 << ((3 - (waveOf(i, size)[0] % 3)) % 3),
      i ^ 3,
    ],
  },
  "subgroup operations in a branch": {
    body: "if (i % 5 == 2) r = uvec4(subgroupBroadcastFirst(i), subgroupMax(i), subgroupElect(), subgroupInclusiveAdd(1));",
    expected: (i, size) => {
      const active = waveOf(i, size).filter((k) => k % 5 === 2);
      return active.includes(i) ? [active[0], active.at(-1), +(i === active[0]), active.indexOf(i) + 1] : [0, 0, 0, 0];
    },
  },
  "scratch space and constant data": {
    declare: `const uint table[40] = uint[](${TABLE});`,
    body: "uint big[200]; for (uint k = zero; k < 200; k++) big[k] = k * i; r.xy = uvec2(big[(i * 7) % 200], table[i % 40]);",
    expected: (i) => [((i * 7) % 200) * i, TABLE[i % 40], 0, 0],
  },
  "atomics in LDS": {
    declare: "shared uint total, low, swapped; shared int high;",
    body: `if (i == 0) { total = 0; low = 1000; high = -1000; swapped = 5; } barrier();
      atomicAdd(total, i); atomicMin(low, i + 7); atomicMax(high, -int(i) - 2); atomicCompSwap(swapped, i + zero, i + 1000);
      barrier(); r = uvec4(total, low, high, swapped);`,
    expected: () => [sum(range(THREADS)), 7, -2, 1005],
  },
  doubles: {
    body: "double d = double(i) * 0.25 - 7.0; r = uvec4(unpackDouble2x32(floor(d) * d + 0.5), int(d), floatBitsToUint(float(fract(d))));",
    expected: (i) => {
      const d = i / 4 - 7;
      return [...halves(Math.floor(d) * d + 0.5), Math.trunc(d), floatBits(d - Math.floor(d))];
    },
  },
  "float functions": {
    body: `float f = float(i) - 40.5; int e; float m = frexp(f, e);
      r = uvec4(floatBitsToUint(ldexp(m, e + 1)), packHalf2x16(vec2(i & 1, -2)), int(round(100 * sin(f))), int(round(sqrt(f * f) * 2)));`,
    expected: (i) => [
      floatBits(2 * i - 81),
      0xc0000000 | ((i & 1) * 0x3c00),
      Math.round(100 * Math.sin(i - 40.5)),
      Math.abs(2 * i - 81),
    ],
  },
  "64-bit integers": {
    body: "int64_t a = (int64_t(i) - 50) << (i % 40); r = uvec4(unpackInt2x32(a * 1000003 >> 3), a < int64_t(zero) - 9, uint64_t(a) / (i + 1));",
    expected: (i) => {
      const a = BigInt(i - 50) << BigInt(i % 40);
      const product = BigInt.asIntN(64, a * 1000003n) >> 3n;
      return [lowWord(product), highWord(product), +(a < -9n), lowWord(BigInt.asUintN(64, a) / BigInt(i + 1))];
    },
  },
  "device addresses and small types": {
    declare: `layout(buffer_reference, scalar) buffer Far { int8_t bytes[96]; uint16_t shorts[96]; uint words[96]; };
      layout(binding = 1) buffer Link { Far far; };`,
    body: "far.words[i] = i * 3; r.xyz = uvec3(int(far.bytes[i]), uint(far.shorts[i]), atomicAdd(far.words[i], 1));",
    job: {
      buffers: {
        link: { set: 0, binding: 1, size: 8 },
        far: { parts: [{ u8: range(96, (i) => 100 + i) }, { u16: range(96, (i) => 60000 + i) }, { size: 384 }] },
      },
      addresses: [{ in: "link", offset: 0, of: "far" }],
    },
    expected: (i) => [((100 + i) << 24) >> 24, 60000 + i, i * 3, 0],
  },
  "storage images and texel buffers": {
    declare: `layout(binding = 1, r32ui) uniform coherent uimage2DArray counts; layout(binding = 2) uniform usamplerBuffer texels;
      layout(binding = 3, rgba8ui) uniform coherent uimageBuffer stored;`,
    body: `ivec3 at = ivec3(i & 3, (i >> 2) & 7, i >> 5); imageStore(counts, at, uvec4(i)); imageStore(stored, int(i), uvec4(1, 2, i, 4));
      r.x = imageAtomicCompSwap(counts, at, i, 500 + i); r.y = imageLoad(counts, at).x + 1000 * imageSize(counts).z;
      r.z = texelFetch(texels, int(i)).y + 1000 * textureSize(texels); r.w = imageLoad(stored, int(i)).z;`,
    job: {
      images: { counts: { set: 0, binding: 1, type: "2dArray", format: "r32_uint", width: 4, height: 8, layers: 3 } },
      buffers: {
        texels: { set: 0, binding: 2, format: "r16g16_uint", u16: range(180) },
        stored: { set: 0, binding: 3, format: "r8g8b8a8_uint", size: 4 * THREADS },
      },
    },
    expected: (i) => [i, 3500 + i, 90_000 + (i < 90 ? 2 * i + 1 : 0), i],
  },
  "an array of buffers, and reads past their ends": {
    declare: "layout(set = 1, binding = 4) buffer In { uint v[]; } ins[3];",
    body: "r.xy = uvec2(ins[nonuniformEXT(i % 3)].v[i / 3], ins[nonuniformEXT(i % 3)].v.length());",
    job: {
      buffers: Object.fromEntries(
        range(3, (n) => [`in${n}`, { set: 1, binding: 4, element: n, u32: range(10 + n, (k) => 100 * n + k) }]),
      ),
    },
    expected: (i) => [i / 3 >= 10 + (i % 3) ? 0 : 100 * (i % 3) + Math.floor(i / 3), 10 + (i % 3), 0, 0],
  },
};

const EXTENSIONS = [
  ...["basic", "arithmetic", "ballot", "quad"].map((name) => `KHR_shader_subgroup_${name}`),
  ...["shader_explicit_arithmetic_types", "buffer_reference", "scalar_block_layout", "nonuniform_qualifier"].map(
    (name) => `EXT_${name}`,
  ),
];

export function compileKernel({ extensions = [], declare = "", body }) {
  const source = `#version 450
    ${[...EXTENSIONS, ...extensions].map((name) => `#extension GL_${name} : require`).join("\n")}
    layout(local_size_x = 8, local_size_y = ${THREADS / 8}) in;
    layout(binding = 0) buffer Out { uvec4 results[${THREADS}]; uint zero; };
    ${declare}
    void main() { uint i = gl_LocalInvocationIndex; uvec4 r = uvec4(0); ${body} results[i] = r; }`;
  return compileGlsl(source, "comp");
}

/** `run` takes a job that lacks its shader. */
export function expectKernel({ job = {}, expected }, run, waveSize = 64) {
  const buffers = { ...job.buffers, out: { set: 0, binding: 0, size: 16 * THREADS + 4 } };
  const { u32 } = run({ ...job, buffers }).buffers.out;
  expect(range(THREADS, (i) => u32.slice(4 * i, 4 * i + 4))).toEqual(
    range(THREADS, (i) => expected(i, waveSize).map((word) => word >>> 0)),
  );
}
