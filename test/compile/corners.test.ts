// Places where two features of the back end meet.
import { describe, test } from "vitest";
import { tools } from "../support/oracles.ts";
import { expectLanes, expectPixels, type LaneRow, range } from "./lane-table.ts";

const banks = Object.fromEntries(
  range(4).map((n) => [`bank${n}`, { set: 0, binding: 1, element: n, u32: range(4 + n).map((x) => 100 * n + x) }]),
);
const pictures = Object.fromEntries(
  range(4).map((n) => [
    `picture${n}`,
    {
      set: 0,
      binding: 2,
      element: n,
      sampler: "nearest",
      format: "r32_uint",
      width: 2,
      height: 2,
      u32: range(4).map((x) => 100 * n + x),
    },
  ]),
);
const resources = {
  extensions: [
    "EXT_nonuniform_qualifier",
    "EXT_shader_atomic_float",
    "EXT_shader_atomic_float2",
    "EXT_demote_to_helper_invocation",
    "EXT_buffer_reference2",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_vote",
    "KHR_shader_subgroup_shuffle",
  ],
  declarations: `layout(binding = 1) readonly buffer Bank { uint words[]; } banks[4];
    layout(binding = 2) uniform usampler2D pictures[4];
    layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
    layout(binding = 3) buffer Cells { Word far; float sums[]; };`,
  job: {
    buffers: { ...banks, cells: { set: 0, binding: 3, size: 8 + 4 * 64 }, far: { u32: range(128) } },
    addresses: [{ in: "cells", offset: 0, of: "far" }],
    samplers: { nearest: {} },
    images: pictures,
  },
};

describe.skipIf(!tools.glslang)("corners", () => {
  test("values that leave a loop in different rounds", () => {
    const uses: [string, (i: number) => number][] = [
      ["banks[nonuniformEXT(i)].words[#]", (i) => 200 * i + 3],
      ["banks[nonuniformEXT(i)].words[#] + banks[nonuniformEXT(i)].words.length()", (i) => 202 * i + 11],
      ["texelFetch(pictures[nonuniformEXT(i)], ivec2(# - 1, 1), 0).x", (i) => 200 * i + 5],
      ["textureLod(pictures[nonuniformEXT(i)], vec2(# / 3.0, 0.25), 0).x", (i) => 200 * i + 1],
      ["texelFetch(pictures[nonuniformEXT(i)], ivec2(0), 0)[# + 1]", () => 1],
      ["far[i].value * #", (i) => 3 * i],
      ["uint(-abs(float(i)) * -3.0 + #)", (i) => 6 * i + 3],
      ["uint(-double(i) * -double(#))", (i) => 3 * i],
      ["(i & 7u) * 9u + #", (i) => 18 * i + 3],
      ["(!(i < 2u) ? 10u : 20u) * #", (i) => (i < 2 ? 60 : 30)],
      ["uint((uint64_t(i) << 31) >> (29 + #))", (i) => 3 * i],
    ];
    const rows = uses.map(
      ([use, answer]): LaneRow => [
        `uint sum; for (uint i = 0u;; i++) { sum = ${use.replaceAll("#", "1")}; if (i == id % 4u) { sum += ${use.replaceAll("#", "2")}; break; } } sum`,
        (id) => answer(id % 4),
      ],
    );
    rows.push(
      ...uses.map(
        ([use, answer]): LaneRow => [
          `uint sum, i = ~0u; do { i++; sum = ${use.replaceAll("#", "1")}; } while (i < id % 4u); sum + ${use.replaceAll("#", "2")}`,
          (id) => answer(id % 4),
        ],
      ),
    );
    expectLanes({ ...resources, rows, apart: /double/ });
  });

  test("constant offsets below a pointer", () => {
    expectLanes({
      ...resources,
      rows: [
        ["(far + 9)[-3].value", () => 6],
        ["(far + 9 + id)[-3].value", (id) => id + 6],
        ["(far + 9 * gl_NumWorkGroups.x)[-3].value", () => 6],
        ["(far + 2000 + id)[-2000].value", (id) => id],
      ],
    });
  });

  test("helpers beside atomics and subgroup operations", () => {
    const isReal = (id: number) => id % 3 !== 0;
    const rows: LaneRow[] = [
      ["if (id % 3u == 0u) demote; atomicAdd(sums[id], 2.0) + 1.0", () => 1],
      ["atomicMax(sums[id], 5.0)", () => 2],
      ["subgroupBroadcastFirst(id) == subgroupMin(id) || subgroupAny(true)", () => true],
      [
        "uint turns = 0u; for (;;) { turns++; if (subgroupBroadcastFirst(id % 4u) == id % 4u) break; } turns <= 4u",
        () => true,
      ],
      ["dFdxFine(float(x * 3u)) + sums[id]", () => 8],
    ];
    expectPixels({ ...resources, rows: rows.map(([glsl, answer]) => [glsl, (id) => (isReal(id) ? answer(id) : 0)]) });
  });

  test("spills beyond the reach of an offset field, and more live values than there are registers", () => {
    const names = range(300);
    const value = (n: number, id: number) => (n + 1) * (id % 128) + n;
    expectLanes({
      ...resources,
      size: 130,
      rows: [
        [
          `uint own[1500]; for (uint i = 0u; i < 8u; i++) own[i * 200u] = i; uint at = id % 128u, sum = 0u;
          ${names.map((n) => `uint v${n} = ${n + 1}u * far[at].value + ${n}u, s${n} = banks[${n % 4}].words[1] * (gl_NumWorkGroups.x + ${n}u);`).join(" ")}
          for (uint i = 0u; i < id % 3u; i++) { ${names.map((n) => `sum = sum * 3u + (v${n} ^ s${n}); v${n}++;`).join(" ")} }
          sum + own[id % 8u * 200u]`,
          (id) =>
            range(id % 3).reduce(
              (outer, i) =>
                names.reduce((sum, n) => (sum * 3 + ((value(n, id) + i) ^ ((100 * (n % 4) + 1) * (n + 1)))) | 0, outer),
              0,
            ) +
            (id % 8),
        ],
      ],
    });
  });

  test("a group of 1,024", () => {
    expectLanes({
      ...resources,
      size: 1024,
      options: { waveSize: 64 },
      declarations: "shared uint cells[1024];",
      rows: [
        [
          "cells[id] = subgroupInclusiveAdd(id); barrier(); cells[1023u - id]",
          (id) => range(64 - (id % 64)).reduce((sum, n) => sum + 1023 - id - n, 0),
        ],
        ["gl_SubgroupID * 100u + gl_NumSubgroups", (id) => 100 * (id >> 6) + 16],
        ["subgroupShuffle(id, uint(float(gl_NumWorkGroups.x) * 5.5))", (id) => id - (id % 64) + 5],
      ],
    });
  });

  test("discarded lanes still serve later derivatives", () => {
    expectPixels({ rows: [["if (id % 3u == 0u) discard; dFdyFine(float(5u * y))", (id) => (id % 3 ? 5 : 0)]] });
  });
});
