// What keeps a740 code short. Each shape is also run, on all engines.
import { describe, expect, test } from "vitest";
import { listCode } from "../../src/adreno/isa/listing.ts";
import { compile } from "../../src/api/compile.ts";
import { floatBits } from "../../src/semantics/bits.ts";
import { expectLanes, expectPixels, glslHeader, range, rowStatements, vertexShader } from "../compile/lane-table.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const textOf = ({ code, stats }) => listCode(new Uint32Array(code.slice(0, stats.codeBytes).buffer));
const count = (text, pattern) => text.match(pattern)?.length ?? 0;

/** Checks the rows' answers, and gives their code. */
function checked(rows, table = {}) {
  const { extensions, declarations = "" } = table;
  expectLanes({ ...table, rows });
  const source = `${glslHeader(extensions)}layout(local_size_x = 64) in;
    layout(binding = 0) buffer Results { uint results[]; }; ${declarations}
    void main() { uint id = gl_GlobalInvocationID.x; ${rowStatements(rows)} }`;
  return textOf(compile(compileGlsl(source, "comp"), { target: "a740" }).stages[0]);
}

describe.skipIf(!tools.glslang)("a740 code", () => {
  test("unrolls a loop that indexes an array, but not one that would only grow", () => {
    const indexing = "uint a[9]; for (uint i = 0u; i < 9u; i++) a[i] = id + i; a[2] * a[8]";
    expect(checked([[indexing, (id) => (id + 2) * (id + 8)]])).not.toMatch(/br |sel\./);
    const hash = (id) => range(30).reduce((h, i) => Math.imul(h ^ (h >>> 7), h | i), id);
    const growing = "uint h = id; for (uint i = 0u; i < 30u; i++) h = (h ^ h >> 7) * (h | i); h";
    expect(count(checked([[growing, hash]]), /mull\.u/g)).toBe(1);
  });

  test("tests a condition once along any path", () => {
    const body = `uint r = 1u;
      if (id < 9u) { results[id] = 7u; if (id < 9u) r = results[id] + 1u; else results[id] = r = 3u; }
      else { if (id < 9u) results[id] = r = 4u; results[id] = r; }
      if (id < 9u) results[id] = r += 10u;
      r`;
    expect(count(checked([[body, (id) => (id < 9 ? 18 : 1)]]), /br /g)).toBe(2);
  });

  test("makes the tests of a switch four at a time, while its cases branch and fall through", () => {
    const cases = range(7).map(
      (n) =>
        `case ${n - 2}: results[id] = r += ${n + 1}u; if (id > 40u) results[id] = r *= 3u; ${n % 3 ? "break;" : ""}`,
    );
    const answer = (id) => {
      const add = (r, n) => (r + n + 1) * (id > 40 ? 3 : 1);
      const n = (id % 10) - 1;
      return n < 0 || n > 6 ? 99 : n % 3 || n === 6 ? add(0, n) : add(add(0, n), n + 1);
    };
    const body = `uint r = 0u; switch (int(id % 10u) - 3) { default: r = 99u; break; ${cases.join("")} } r`;
    const text = checked([[body, answer]]);
    expect(text).toMatch(/br !?p0\.w/);
    expect(count(text, /cmps\.s\.eq/g)).toBeLessThanOrEqual(7);
  });

  test("needs no branch for tests against push constants", () => {
    const declarations = "layout(push_constant) uniform Bounds { uint low, high; };";
    const rows = [
      ["uint r = 0u; if (id > 2u && id > low && id < high) r = id * low; r", (id) => (id > 5 && id < 40 ? 5 * id : 0)],
    ];
    expect(checked(rows, { declarations, job: { pushConstants: { u32: [5, 40] } } })).not.toContain("br ");
  });

  test("joins a shift with a mask or a merge, and two sums", () => {
    const start = "uint v = id * 0x9e3779b9u; ";
    const value = (id) => Math.imul(id, 0x9e3779b9);
    const text = checked([
      [`${start}v << (id & 31u) & 500u`, (id) => (value(id) << id) & 500],
      [`${start}v >> 3 & id`, (id) => (value(id) >>> 3) & id],
      [`${start}v << 5 | id`, (id) => (value(id) << 5) | id],
      [`${start}v >> 9 | 3u`, (id) => (value(id) >>> 9) | 3],
      [`${start}v >> 11 | 0xfffffffcu`, (id) => (value(id) >>> 11) | -4],
      [
        `${start}uint w = ~v ^ id; uint u = v ^ 77u; v + w + u`,
        (id) => value(id) + (~value(id) ^ id) + (value(id) ^ 77),
      ],
    ]);
    for (const mnemonic of ["shlm", "shrm", "shlg", "shrg", "sad.s32"]) expect(text).toContain(mnemonic);
  });

  test.each([4, 16])("reduces clusters of %i with gaps, and does not visit each lane", (size) => {
    const isOn = (id) => (id * 7) % 5 < 2;
    const total = (id) => range(64).reduce((sum, n) => sum + (isOn(n) && (n ^ id) < size ? n * n : 0), 0);
    const body = `uint r = 0u; if (id * 7u % 5u < 2u) r = subgroupClusteredAdd(id * id, ${size}); r`;
    const text = checked([[body, (id) => (isOn(id) ? total(id) : 0)]], {
      extensions: ["KHR_shader_subgroup_clustered"],
    });
    expect(text).toContain(size === 4 ? "shfl" : "brcst.active");
  });

  test("leaves an attribute where it is to be an output", () => {
    const source = `${glslHeader()}layout(location = 0) in vec3 place; layout(location = 1) in vec2 uv;
      layout(location = 0) out vec2 passed;
      void main() { gl_Position = vec4(place, 1); passed = uv; }`;
    const [stage] = compile(compileGlsl(source, "vert"), { target: "a740" }).stages;
    expect(stage.stats.instructions).toBe(2);
  });

  test("takes the constant varyings of a linked pair into the fragment shader", () => {
    const varyings = (way) =>
      `layout(location = 0) ${way} vec2 half_fixed; layout(location = 1) flat ${way} uint code;`;
    const vertex = vertexShader(varyings("out"), "half_fixed = vec2(2.5, gl_InstanceIndex); code = 41u;");
    const rows = [
      ["floatBitsToUint(half_fixed.x + half_fixed.y)", () => floatBits(2.5)],
      ["code + id", (id) => 41 + id],
    ];
    expectPixels({ declarations: varyings("in"), rows }, { vertex });
    const source = `${glslHeader()}${varyings("in")} layout(location = 0) out vec4 color;
      void main() { color = vec4(half_fixed, code, 1); }`;
    const { stages } = compile([vertex, compileGlsl(source, "frag")], { target: "a740" });
    const masks = (list) =>
      list.filter(({ slot, system_value }) => slot >= 32 && !system_value).map((io) => io.component_mask);
    expect([masks(stages[0].ir3.outputs), masks(stages[1].ir3.inputs)]).toEqual([[2], [2]]);
  });
});
