// The known kernels that the Adreno can run, and more for the instructions that those and the corpus do not reach.
import { floatBits } from "../../src/semantics/bits.ts";
import { KERNELS, THREADS } from "../support/known-kernels.ts";

const { doubles: _, ...WITHOUT_DOUBLES } = KERNELS;
const ALL = Array.from({ length: THREADS }, (_, i) => i);
const scrambled = (i) => Math.imul(i + 1, 0x9e3779b1);
const bytesOf = (word) => [0, 8, 16, 24].map((shift) => (word >>> shift) & 255);
const signed8 = (byte) => (byte << 24) >> 24;
const dot = (a, b) => a.reduce((sum, value, k) => sum + value * b[k], 0);

export const ADRENO_KERNELS = {
  ...WITHOUT_DOUBLES,
  "quad operations": {
    body: "uint v = i * i; r = uvec4(subgroupQuadSwapHorizontal(v), subgroupQuadSwapVertical(v), subgroupQuadBroadcast(v, 2), gl_SubgroupInvocationID);",
    expected: (i, size) => [(i ^ 1) ** 2, (i ^ 2) ** 2, ((i & ~3) + 2) ** 2, i % size],
  },
  shuffles: {
    extensions: ["KHR_shader_subgroup_shuffle", "KHR_shader_subgroup_shuffle_relative"],
    body: `uint v = i * i, lane = gl_SubgroupInvocationID, up = subgroupShuffleUp(v, 2 + zero);
      r = uvec4(subgroupBroadcast(v, 5), subgroupShuffleXor(v, 9), lane < 2 ? 0 : up, subgroupShuffle(v, lane * 7 % 32));`,
    expected: (i, size) => {
      const lane = i % size;
      return [(i - lane + 5) ** 2, (i ^ 9) ** 2, lane < 2 ? 0 : (i - 2) ** 2, (i - lane + ((lane * 7) % 32)) ** 2];
    },
  },
  "shuffles among some of the lanes": {
    extensions: ["KHR_shader_subgroup_shuffle", "KHR_shader_subgroup_shuffle_relative"],
    body: `uint v = i * i, lane = gl_SubgroupInvocationID; r = uvec4(0);
      if (i % 2 == 0) for (uint k = 0; k < 2 + zero; k++) {
        uint down = subgroupShuffleDown(v + k, lane % 4 * 3);
        r += uvec4(subgroupShuffleXor(v, 2 + 2 * k), lane % 16 < 8 ? down : 0, subgroupShuffle(v, lane & ~6), subgroupShuffle(v, lane ^ 30));
      }`,
    expected: (i) =>
      i % 2 === 0
        ? [
            (i ^ 2) ** 2 + (i ^ 4) ** 2,
            i % 16 < 8 ? 2 * (i + (i % 4) * 3) ** 2 + 1 : 0,
            2 * (i & ~6) ** 2,
            2 * (i ^ 30) ** 2,
          ]
        : [0, 0, 0, 0],
  },
  "bitwise atomics in local memory": {
    declare: "shared uint anded, ored, xored, last;",
    body: `if (i == 0) { anded = ~0u; ored = 0; xored = 0; last = 7; } barrier();
      atomicAnd(anded, ~(i & 0x55)); atomicOr(ored, i << 3); atomicXor(xored, i * i); if (i == 9) atomicExchange(last, 3);
      barrier(); r = uvec4(anded, ored, xored, last);`,
    expected: () => [~0x55, 127 << 3, ALL.reduce((all, k) => all ^ (k * k)), 3],
  },
  "64-bit atomics": {
    extensions: ["EXT_shader_atomic_int64"],
    declare: "layout(binding = 1) coherent buffer Wide { uint64_t q[]; };",
    body: `atomicAdd(q[i + 1], 0x1ffffffffUL); atomicAdd(q[i + 1], uint64_t(i + 1));
      r.xy = unpackUint2x32(atomicCompSwap(q[i + 1], 0x200000005UL, 77UL)); r.zw = unpackUint2x32(q[i + 1]);`,
    job: { buffers: { wide: { set: 0, binding: 1, size: 8 * (THREADS + 1) } } },
    expected: (i) => (i === 5 ? [5, 2, 77, 0] : [i, 2, i, 2]),
  },
  "dot products and narrow multiplies": {
    extensions: ["EXT_integer_dot_product"],
    body: `uint a = (i + 1) * 0x9e3779b1u, b = 0x80ff7f03u + zero;
      r = uvec4(dotPacked4x8EXT(a, b), dotPacked4x8EXT(int(a), int(b)), dotPacked4x8EXT(int(a), b), (a >> 20) * (b & 0xfff) + i);`,
    expected: (i) => {
      const [a, b] = [bytesOf(scrambled(i)), bytesOf(0x80ff7f03)];
      return [
        dot(a, b),
        dot(a.map(signed8), b.map(signed8)),
        dot(a.map(signed8), b),
        (scrambled(i) >>> 20) * 0xf03 + i,
      ];
    },
  },
  "bytes and halves in local and private memory": {
    declare: "shared int8_t bytes[96]; shared float16_t halves[96];",
    body: `bytes[i] = int8_t(i * 3); halves[i] = float16_t(i) * 0.25hf; barrier();
      int16_t own[300]; for (uint k = zero; k < 300; k++) own[k] = int16_t(k * i);
      r.xyz = uvec3(int(bytes[95 - i]), floatBitsToUint(float(halves[i ^ 1] - 1.0hf)), int(own[299 - i]));`,
    expected: (i) => [signed8((95 - i) * 3), floatBits((i ^ 1) / 4 - 1), (299 - i) * i, 0],
  },
};
