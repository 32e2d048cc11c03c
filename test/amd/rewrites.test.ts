// Each rewrite must show in the listing of a chip that has it, and leave the results as JavaScript gives them.
import { describe, expect, test } from "vitest";
import { CHIPS, GFX600, GFX900, GFX1030, GFX1100 } from "../../src/amd/isa/chip.ts";
import { listing } from "../../src/amd/isa/listing.ts";
import { compile, run } from "../../src/index.ts";
import { floatBits, halfBits, toHalf } from "../../src/semantics/bits.ts";
import { assembleSpirv, glslHeader, range } from "../compile/lane-table.ts";
import { labelOf, targetOf } from "../support/chips.ts";
import { estimateCycles } from "../support/cycles.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const LANES = 32;
const INPUTS = range(256).map((n) => Math.imul(n + 1, 0x9e3779b1) >>> 0);
/** What the shaders call `a`, `b` and `c`, and as small floats `x`, `y` and `z`. */
const valuesOf = (id) => {
  const [a, b, c] = [0, 32, 64].map((n) => INPUTS[id + n]);
  const [x, y, z] = [a, b, c].map((word) => ((word >>> 20) - 2048) / 64);
  return { id, a, b, c, x, y, z };
};
const half = (value) => toHalf(halfBits(value));
const halves = (low, high) => halfBits(low) | (halfBits(high) << 16);
const sum = (count, term) => range(count).reduce((total, n) => total + term(n), 0);

function build(body) {
  const shader = compileGlsl(
    `${glslHeader(["EXT_control_flow_attributes", "KHR_shader_subgroup_quad"])}
    layout(local_size_x = ${LANES}) in;
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) readonly buffer Inputs { uint inputs[]; };
    layout(binding = 2) uniform Settings { uint count, step; };
    #define BITS floatBitsToUint
    void main() {
      uint id = gl_LocalInvocationID.x, a = inputs[id], b = inputs[id + 32], c = inputs[id + 64];
      float x = float(int(a >> 20) - 2048) / 64, y = float(int(b >> 20) - 2048) / 64, z = float(int(c >> 20) - 2048) / 64;
      uint r = 0;
      ${body};
      results[4 * id] = r;
    }`,
    "comp",
  );
  const buffers = {
    results: { set: 0, binding: 0, size: 16 * LANES },
    inputs: { set: 0, binding: 1, u32: INPUTS },
    settings: { set: 0, binding: 2, u32: [5, 3] },
  };
  const programOn = (chip, options = {}) => compile(shader, { ...targetOf(chip), ...options }).stages[0];
  const codeOn = (chip) => {
    const { code, stats } = programOn(chip);
    return code.subarray(0, stats.codeBytes);
  };
  const resultsOn = (chip) => {
    const { results } = run({ shader, buffers, groups: [1] }, { on: chip.name, waveSize: chip.waveSize }).buffers;
    return range(LANES).map((id) => results.u32[4 * id]);
  };
  return { programOn, codeOn, resultsOn };
}

const NO_LOOP = /^(?![\s\S]*s_c?branch)/;
const ONE_STORE = /^(?![\s\S]*buffer_store[\s\S]*buffer_store)/;

/** The source, its result, and a chip with what its listing must show. */
// biome-ignore format: a table
const REWRITES = [
  ["r = a + b + c", (v) => v.a + v.b + v.c, GFX900, /v_add3_u32/],
  ["r = (a << 3) + b ^ (b & 63u | c) ^ (a + c << 5)", (v) => ((v.a << 3) + v.b) ^ ((v.b & 63) | v.c) ^ ((v.a + v.c) << 5), GFX1030, /v_xor3_b32/],
  ["r = 7u << ((a + b) & 31u) | c", (v) => (7 << (v.a + v.b)) | v.c, GFX900, /v_lshl_or_b32/],
  ["r = (count << 2) + step", () => 23, GFX900, /s_lshl2_add_u32/],
  ["r = count * 0x7fffffffu / 7u", () => Math.floor(((5 * 0x7fffffff) % 2 ** 32) / 7), GFX900, /s_mul_hi_u32/],
  ["r = uint(clamp(int(a) >> 24, -5, 60))", (v) => Math.min(60, Math.max(-5, v.a >> 24)), GFX600, /v_med3_i32/],
  ["r = min(max(a, 60u), 5u)", () => 5, GFX600, /^(?![\s\S]*med3)/],
  ["r = BITS(max(max(x, -y), abs(z)))", (v) => floatBits(Math.max(v.x, -v.y, Math.abs(v.z))), GFX600, /v_max3_f32/],
  ["r = max(min(a, b), c)", (v) => Math.max(Math.min(v.a, v.b), v.c), GFX1100, /v_minmax_u32/],
  ["r = BITS(z - x * y)", (v) => floatBits(v.z - v.x * v.y), GFX1030, /v_fma/],
  ["precise float f = x * 0.3 + z; r = BITS(f)", (v) => floatBits(Math.fround(v.x * Math.fround(0.3)) + v.z), GFX1030, /^(?![\s\S]*v_fma)/],
  ["r = BITS(min(x, y) * 4.0)", (v) => floatBits(Math.min(v.x, v.y) * 4), GFX600, /mul:4/],
  ["r = BITS(subgroupQuadSwapHorizontal(x) - abs(y))", (v) => floatBits(valuesOf(v.id ^ 1).x - Math.abs(v.y)), GFX900, /v_add_f32_dpp/],
  ["r = a < b ? 1000u : c", (v) => (v.a < v.b ? 1000 : v.c), GFX1030, /v_cndmask.*0x3e8/],
  ["precise float16_t h = float16_t(x) * float16_t(y) - float16_t(z); r = float16BitsToUint16(h)", (v) => halfBits(half(half(v.x) * half(v.y)) - half(v.z)), GFX900, /v_mul_f16[\s\S]*v_sub_f16/],
  ["r = float16BitsToUint16(float16_t(a & 15u) * float16_t(b & 15u) + float16_t(c & 7u))", (v) => halfBits((v.a & 15) * (v.b & 15) + (v.c & 7)), GFX1030, /v_fmac?_f16/],
  ["r = uint(float16_t(x) < -float16_t(y))", (v) => +(half(v.x) < -half(v.y)), GFX1100, /v_cmp_\w+_f16/],
  ["f16vec2 h = unpackFloat2x16(a & 0xbbffbbffu | 1u); r = packFloat2x16(min(h - h.yx, f16vec2(0.25, 1)))", (v) => {
    const [low, high] = [(v.a & 0xbbff) | 1, (v.a >>> 16) & 0xbbff].map(toHalf);
    return halves(Math.min(low - high, 0.25), Math.min(high - low, 1));
  }, GFX900, /v_pk_add_f16[\s\S]*v_pk_min_f16/],
  ["f16vec2 h = f16vec2(a & 15u, b & 15u); r = packFloat2x16(h * h.x - f16vec2(3, 2))", (v) => halves((v.a & 15) ** 2 - 3, (v.b & 15) * (v.a & 15) - 2), GFX1100, /v_pk_fma_f16/],
  ["r = BITS(3.0 * unpackHalf2x16(a & 0x3c000000u).y + x)", (v) => floatBits(3 * toHalf((v.a >>> 16) & 0x3c00) + v.x), GFX1030, /v_fma_mix_f32/],
  ["r = a ^ inputs[id + 1] ^ inputs[id + 2]", (v) => v.a ^ INPUTS[v.id + 1] ^ INPUTS[v.id + 2], GFX900, /buffer_load_dwordx3/],
  ["results[4 * id] = a; results[4 * id] = b; r = c", (v) => v.c, GFX600, ONE_STORE],
  ["results[4 * id] = a; r = results[id * (count - 1)] + 1", (v) => v.a + 1, GFX600, /buffer_store[\s\S]*buffer_load[\s\S]*buffer_store/],
  ["results[4 * id + 2] = a; results[4 * id + 1] = b; results[4 * id + 3] = a; r = c", (v) => v.c, GFX900, /buffer_store_dwordx[34]/],
  ["uint t[80]; for (int i = 0; i < 9; i++) t[i] = a + i * b; for (int i = 8; i > 0; i -= 2) r += t[i]", (v) => 4 * v.a + 20 * v.b, GFX600, NO_LOOP],
  ["for (uint i = 0; i < 3; i++) for (uint j = 0; j < 3; j++) if (i != j) r += inputs[id + 3 * i + j]", (v) => sum(9, (n) => (n % 4 ? INPUTS[v.id + n] : 0)), GFX1030, NO_LOOP],
  ["for (uint i = 0; i < 4; i++) { if ((a >> i & 1u) == 0) break; r++; }", (v) => Math.min(4, 31 - Math.clz32(~v.a & (v.a + 1))), GFX900, /s_c?branch/],
  ["for (uint i = 0; i < 8; i++) for (uint j = 0; j < 16; j++) r = (r ^ r >> 3) + a", (v) => range(128).reduce((r) => ((r ^ (r >>> 3)) + v.a) | 0, 0), GFX900, /s_c?branch/],
  ["[[unroll]] for (uint i = 0; i < 8; i++) for (uint j = 0; j < 16; j++) r = (r ^ r >> 3) + a", (v) => range(128).reduce((r) => ((r ^ (r >>> 3)) + v.a) | 0, 0), GFX900, NO_LOOP],
  ["uint s = (a & 1u) != 0 ? inputs[id + 7] : 5, t = (b & 1u) != 0 ? inputs[id + 9] : 6; r = s * t", (v) => Math.imul(v.a & 1 ? INPUTS[v.id + 7] : 5, v.b & 1 ? INPUTS[v.id + 9] : 6), GFX1100, /v_mov_b32_e32 v\d+, 5\n[\s\S]*offset:28/],
  ["[[dont_unroll]] for (uint i = 0; i < 2; i++) r += a", (v) => 2 * v.a, GFX900, /s_c?branch/],
  ["for (uint i = 0; i < count; i++) r += a * step", (v) => 15 * v.a, GFX900, /^(?![\s\S]*\.L\d+:[\s\S]*s_buffer_load)/],
];

describe.skipIf(!tools.glslang)("a rewrite", () => {
  const codes = [];
  test.each(REWRITES)("%s", (body, answer, shownOn, pattern) => {
    const { codeOn, resultsOn } = build(body);
    const expected = range(LANES).map((id) => answer(valuesOf(id)) >>> 0);
    for (const chip of CHIPS) expect(resultsOn(chip), labelOf(chip)).toEqual(expected);
    expect(listing(shownOn, codeOn(shownOn))).toMatch(pattern);
    codes.push(CHIPS.map(codeOn));
  });

  test.skipIf(!hasLlvmMc).each([0, 1, 2, 3])("has a listing that llvm-mc assembles to our bytes on chip %i", (n) => {
    const ours = codes.map((code) => code[n]);
    const assembled = assembleListings(
      ours.map((code) => listing(CHIPS[n], code)),
      CHIPS[n],
    );
    expect(assembled.map((code) => [...code])).toEqual(ours.map((code) => [...code]));
  });

  test("sums up values as they are made, where keeping them all would spill", () => {
    const terms = range(300).map((n) => `t${n}`);
    const { codeOn, resultsOn } = build(
      `${terms.map((t, n) => `uint ${t} = a ^ ${n + 1}u;`).join("")} r = ${terms.join("+")}`,
    );
    expect(resultsOn(GFX900)).toEqual(range(LANES).map((id) => sum(300, (n) => INPUTS[id] ^ (n + 1)) >>> 0));
    expect(listing(GFX900, codeOn(GFX900))).not.toMatch(/scratch_|v\d\d/);
  });

  test("makes values when they are needed, where they are used in another order", () => {
    const order = range(100).map((n) => (37 * n + 99) % 100);
    const { programOn, resultsOn } = build(
      `${range(100)
        .map((n) => `uint t${n} = a ^ ${n + 1}u;`)
        .join("")} ${order.map((n) => `r = r * b + t${n};`).join("")}`,
    );
    const answer = ({ a, b }) => order.reduce((r, n) => (Math.imul(r, b) + (a ^ (n + 1))) >>> 0, 0);
    expect(resultsOn(GFX1030)).toEqual(range(LANES).map((id) => answer(valuesOf(id))));
    expect(programOn(GFX1030).stats.vgprs).toBeLessThanOrEqual(16);
  });

  test("spills a few idle values for a wave, if it has scratch memory", () => {
    // Each value is loaded before the stores, which may alias, and read after them.
    const { programOn, resultsOn } = build(
      `${range(62)
        .map((n) => `uint t${n} = results[id * (count - 1) + ${n}] + inputs[id + ${2 * n}];`)
        .join("")}
      ${range(62)
        .map((n) => `r = r * b + t${n};`)
        .join("")} barrier();
      ${"r = (r ^ r >> 3) * b + a;".repeat(400)} results[4 * id + 1] = 0; barrier();
      ${range(62)
        .map((n) => `r = r * c + t${n};`)
        .join("")}`,
    );
    const answer = ({ id, a, b, c }) => {
      const fold = (first, factor) =>
        range(62).reduce((r, n) => (Math.imul(r, factor) + INPUTS[id + 2 * n]) | 0, first);
      return (
        fold(
          range(400).reduce((r) => (Math.imul(r ^ (r >>> 3), b) + a) | 0, fold(0, b)),
          c,
        ) >>> 0
      );
    };
    for (const chip of CHIPS)
      expect(resultsOn(chip), labelOf(chip)).toEqual(range(LANES).map((id) => answer(valuesOf(id))));
    const parked = programOn(GFX900).stats;
    const kept = programOn(GFX900, { userSgprs: { compute: [{ kind: "descriptorSet", set: 0 }] } }).stats;
    expect([kept.spilledVgprs, kept.wavesPerSimd]).toEqual([0, 3]);
    expect(parked.spilledVgprs).toBeGreaterThan(0);
    expect(parked.wavesPerSimd).toBeGreaterThan(3);
  });

  test("starts reloads early where values must spill", () => {
    const { programOn, codeOn, resultsOn } = build(
      `${range(300)
        .map((n) => `uint t${n} = r = r * b + a;`)
        .join("")} ${range(300)
        .map((n) => `r = r * c + t${299 - n};`)
        .join("")}`,
    );
    const answer = ({ a, b, c }) => {
      const terms = [a | 0];
      while (terms.length < 300) terms.unshift((Math.imul(terms[0], b) + a) | 0);
      return terms.reduce((r, term) => (Math.imul(r, c) + term) | 0, terms[0]) >>> 0;
    };
    expect(resultsOn(GFX900)).toEqual(range(LANES).map((id) => answer(valuesOf(id))));
    const { cycles, issueCycles } = estimateCycles(GFX900, codeOn(GFX900));
    const { spilledVgprs } = programOn(GFX900).stats;
    expect(spilledVgprs).toBeGreaterThan(40);
    expect(cycles - issueCycles).toBeLessThan(80 * spilledVgprs);
  });

  test("does not wait for each round of a loop over descriptors", () => {
    const shader = compileGlsl(
      `${glslHeader(["EXT_nonuniform_qualifier"])}
      layout(local_size_x = ${LANES}) in;
      layout(binding = 0) buffer Data { uint words[]; } data[4];
      void main() { uint id = gl_LocalInvocationID.x; data[0].words[id] = data[nonuniformEXT(id & 3)].words[id] + 1; }`,
      "comp",
    );
    for (const chip of CHIPS) {
      const [{ code }] = compile(shader, targetOf(chip)).stages;
      expect(listing(chip, code), labelOf(chip)).toMatch(/buffer_load((?!vmcnt)[\s\S])*s_cbranch_execnz[\s\S]*vmcnt/);
    }
  });

  test("keeps a pointer's step whole where it can be negative", () => {
    const shader = assembleSpirv(`OpCapability Shader
      OpCapability VariablePointersStorageBuffer
      OpMemoryModel Logical GLSL450
      OpEntryPoint GLCompute %main "main" %data
      OpExecutionMode %main LocalSize 1 1 1
      OpDecorate %array ArrayStride 4
      OpDecorate %toWord ArrayStride 4
      OpDecorate %block Block
      OpMemberDecorate %block 0 Offset 0
      OpDecorate %data DescriptorSet 0
      OpDecorate %data Binding 0
      %void = OpTypeVoid
      %function = OpTypeFunction %void
      %int = OpTypeInt 32 1
      %array = OpTypeRuntimeArray %int
      %block = OpTypeStruct %array
      %toBlock = OpTypePointer StorageBuffer %block
      %toWord = OpTypePointer StorageBuffer %int
      ${[0, 1, 2, 5].map((n) => `%c${n} = OpConstant %int ${n}`).join("\n")}
      %data = OpVariable %toBlock StorageBuffer
      %main = OpFunction %void None %function
      %entry = OpLabel
      %first = OpAccessChain %toWord %data %c0 %c0
      %last = OpAccessChain %toWord %data %c0 %c5
      %given = OpLoad %int %first
      %fourfold = OpShiftLeftLogical %int %given %c2
      %step = OpIAdd %int %fourfold %c1
      %earlier = OpPtrAccessChain %toWord %last %step
      %found = OpLoad %int %earlier
      OpStore %first %found
      OpReturn
      OpFunctionEnd`);
    const job = { shader, groups: [1], buffers: { data: { set: 0, binding: 0, i32: [-1, 11, 22, 33, 44, 55] } } };
    for (const on of ["cpu", "gfx600", "gfx1030", "a740"]) expect(run(job, { on }).buffers.data.u32[0], on).toBe(22);
  });

  test("lets loads that are far apart wait together", () => {
    const { codeOn } = build(
      "r = a; for (int i = 0; i < 20; i++) r = (r ^ r >> 3) + i ^ r << 1 ^ r >> 7; r += inputs[id + 100]",
    );
    const { cycles, issueCycles } = estimateCycles(GFX900, codeOn(GFX900));
    expect(cycles - issueCycles).toBeLessThan(400);
  });
});
