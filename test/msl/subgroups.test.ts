// Subgroup operations as Metal source beside the interpreter. The test header cannot run SIMD-group functions, so
// they are swapped for ones that pass values through barriers, which serves while all 64 lanes are active.
import { describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { run } from "../../src/api/run.ts";
import { glslHeader, rowStatements } from "../compile/lane-table.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { checkMetal, hasClang } from "./clang.ts";
import { runAsMetal } from "./run.ts";

const fold = (name, combine, first, end, start) => `template <typename T> T ${name}(T x) {
  uint me = whoami(); T r = ${start};
  for (uint i = 0; i < 64; i++) { T o = lanes_shuffle(x, i); if (i >= (${first}) && i < (${end})) r = T(${combine}); }
  return r;
}`;
const COMBINE = {
  sum: ["r + o", "T(0)"],
  product: ["r * o", "T(1)"],
  xor: ["r ^ o", "T(0)"],
  and: ["r & o", "x"],
  or: ["r | o", "x"],
  min: ["min(r, o)", "x"],
  max: ["max(r, o)", "x"],
};

/** Each lane is a thread of the host, by which it finds its index in any function. */
const LANES = `
extern "C" ulong pthread_self();
static thread ulong& thread_of(uint lane) { static ulong threads[64]; return ((thread ulong*)(ulong)threads)[lane]; }
static uint whoami() { uint me = 0; while (thread_of(me) != pthread_self()) me++; return me; }
template <typename T> T lanes_shuffle(T x, ushort from) {
  static char slots[64][sizeof(T)];
  uint me = whoami();
  threadgroup_barrier(mem_flags::mem_none);
  *(thread T*)(ulong)slots[me] = x;
  threadgroup_barrier(mem_flags::mem_none);
  return *(thread T*)(ulong)slots[from % 64];
}
template <typename T> T lanes_broadcast_first(T x) { return lanes_shuffle(x, 0); }
template <typename T> T four_broadcast(T x, ushort i) { return lanes_shuffle(x, (whoami() & ~3u) + i); }
template <typename T> T four_shuffle_xor(T x, ushort i) { return lanes_shuffle(x, whoami() ^ i); }
${Object.entries(COMBINE)
  .flatMap(([name, [combine, start]]) => [
    fold(`lanes_${name}`, combine, "0", "64", start),
    fold(`four_${name}`, combine, "me & ~3u", "(me | 3u) + 1", start),
    fold(`lanes_prefix_inclusive_${name}`, combine, "0", "me + 1", start),
    fold(`lanes_prefix_exclusive_${name}`, combine, "0", "me", start),
  ])
  .join("\n")}
struct lanes_vote { typedef ulong vote_t; };
static ulong lanes_ballot(bool x) { return lanes_or(ulong(x) << whoami()); }
static bool lanes_all(bool x) { return lanes_ballot(x) == ~0ul; }
static bool lanes_any(bool x) { return lanes_ballot(x) != 0ul; }
static bool lanes_is_first() { return whoami() == 0; }
`;

function withLanes(program) {
  const code = program.code
    .replace(/\bsimd_(?=\w+[(:])/g, "lanes_")
    .replace(/\bquad_(?=\w+\()/g, "four_")
    .replace("[[thread_index_in_simdgroup]]", "[[thread_index_in_threadgroup]]")
    .replace(/,\s+uint (\w+) \[\[(?:threads_per_simdgroup|thread_execution_width)\]\]([^{]*\{)/, "$2 uint $1 = 64;")
    .replace(/uint (\w+) \[\[thread_index_in_threadgroup\]\][^{]*\{/, "$& thread_of($1) = pthread_self();");
  return { ...program, code: code.replace("using namespace metal;", `$&${LANES}`) };
}

const OPERANDS = {
  Add: ["u", "float(s)", "wide"],
  Mul: ["(u | 1u)"],
  Min: ["u", "s", "float(u % 99u)", "int64_t(s)"],
  Max: ["u", "s"],
  And: ["(u | 0xff0u)", "(id != 40u)"],
  Or: ["(1u << id % 29u)", "(id == 9u)"],
  Xor: ["u", "(s < 0)"],
};

const ROWS = [
  ...Object.entries(OPERANDS).flatMap(([name, operands]) =>
    operands.flatMap((x) => [
      `word(subgroup${name}(${x}))`,
      `word(subgroupInclusive${name}(${x}))`,
      `word(subgroupExclusive${name}(${x}))`,
      `word(subgroupClustered${name}(${x}, 4u))`,
      `word(subgroupClustered${name}(${x}, 16u))`,
    ]),
  ),
  ..."subgroupElect(); subgroupAll(s < 90); subgroupAny(s == 3); subgroupAllEqual(uvec2(1u, id / 64u)); subgroupAllEqual(u)".split(
    "; ",
  ),
  ..."subgroupBroadcast(s < 0, 7u); word(subgroupBroadcastFirst(wide)); subgroupShuffle(u, id * 5u % 64u)".split("; "),
  ..."subgroupShuffleXor(s, 9u); subgroupQuadBroadcast(u, 2u); subgroupQuadSwapVertical(u); mask.y".split("; "),
  "subgroupShuffleUp(u, 3u) * uint(id >= 3u)",
  "subgroupShuffleDown(u, 3u) * uint(id < 61u)",
  "subgroupInverseBallot(mask)",
  "subgroupBallotBitExtract(mask, 63u - id)",
  ...["BitCount", "InclusiveBitCount", "ExclusiveBitCount", "FindLSB", "FindMSB"].map(
    (name) => `subgroupBallot${name}(mask)`,
  ),
];

const FEATURES = ["basic", "vote", "ballot", "arithmetic", "clustered", "shuffle", "shuffle_relative", "quad"];
const SOURCE = `${glslHeader([...FEATURES.map((name) => `KHR_shader_subgroup_${name}`), "EXT_shader_subgroup_extended_types_int64"])}
  layout(local_size_x = 64) in;
  layout(binding = 0) buffer Results { uint results[]; };
  uint word(uint x) { return x; } uint word(int x) { return uint(x); } uint word(bool x) { return uint(x); }
  uint word(float x) { return floatBitsToUint(x); }
  uint word(uint64_t x) { return uint(x) + 3u * uint(x >> 32); } uint word(int64_t x) { return word(uint64_t(x)); }
  void main() {
    uint id = gl_SubgroupInvocationID, u = id * 2654435761u + 12345u;
    int s = int(u % 101u) - 50;
    uint64_t wide = uint64_t(u) << 20;
    uvec4 mask = subgroupBallot(s > 5);
    ${rowStatements(ROWS.map((row) => [row, () => undefined]))}
  }`;

describe.skipIf(!hasClang || !tools.glslang)("subgroups in Metal", () => {
  test("compile as SIMD-groups, as quads and emulated", async () => {
    const module = compileGlsl(SOURCE, "comp");
    const programs = [{}, { platform: "ios" }, { emulateSubgroups: true }].map(
      (msl) => compile(module, { target: "msl", msl }).stages[0],
    );
    expect(await checkMetal(programs)).toEqual([undefined, undefined, undefined]);
    expect(programs.map(({ code }) => [/simd_sum/.test(code), /quad_sum/.test(code)])).toEqual([
      [true, true],
      [false, true],
      [false, false],
    ]);
  });

  test("each operation gives the interpreter's results", async () => {
    const results = { set: 0, binding: 0, size: 4 * 64 * ROWS.length };
    const job = { shader: compileGlsl(SOURCE, "comp"), buffers: { results } };
    const [result] = await runAsMetal([job], { replace: withLanes });
    if (result instanceof Error) throw result;
    const expected = run(job).buffers.results.u32;
    const wrong = result.buffers.results.u32.flatMap((word, i) => (word === expected[i] ? [] : ROWS[i % ROWS.length]));
    expect([...new Set(wrong)]).toEqual([]);
  });
});
