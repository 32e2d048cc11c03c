import { describe, expect, test } from "vitest";
import { tools } from "../support/oracles.ts";
import { expectLanes, FOLD, fold, type LaneRow, range } from "./lane-table.ts";
import { I32, I64, max, min, U32, U64 } from "./scalar-table.ts";

const extensions = [
  "KHR_memory_scope_semantics",
  "EXT_shader_atomic_int64",
  "EXT_shader_atomic_float",
  "EXT_shader_atomic_float2",
  "EXT_shader_image_int64",
  "EXT_buffer_reference",
];
const SIZE = 96;
const OPERATIONS: Record<string, (a: bigint, b: bigint) => bigint> = {
  Add: (a, b) => a + b,
  Min: min,
  Max: max,
  Exchange: (_, b) => b,
  And: (a, b) => a & b,
  Or: (a, b) => a | b,
  Xor: (a, b) => a ^ b,
};
const TYPES = [
  { ...U32, format: "r32ui", vulkan: "r32_uint", prefix: "u" },
  { ...I32, format: "r32i", vulkan: "r32_sint", prefix: "i" },
  { ...U64, format: "r64ui", vulkan: "r64_uint", prefix: "u64" },
  { ...I64, format: "r64i", vulkan: "r64_sint", prefix: "i64" },
  // Floats hold small whole numbers, so that sums are exact in any order.
  { glsl: "float", decode: (a: bigint) => BigInt.asIntN(12, a), format: "r32f", vulkan: "r32_sfloat", prefix: "" },
  { glsl: "double", decode: (a: bigint) => BigInt.asIntN(12, a), format: "", vulkan: "", prefix: "" },
];

describe.skipIf(!tools.glslang)("atomics", () => {
  test.each(TYPES)("on $glsl in each kind of memory", ({ glsl: T, decode, format, vulkan, prefix }) => {
    const isFloat = prefix === "";
    const value = (id: number) => decode(BigInt(id + 1) * 0x9e3779b97f4a7c15n);
    const digest = (a: bigint) => fold(isFloat ? a : decode(a));
    const places = [
      ...["cells[#]", "sharedCells[#]", "pointer.cells[#]"].map((at) => `atomic@(${at}`),
      ...(format ? ["picture, ivec3((#) % 8u, (#) / 8u % 4u, (#) / 32u)", "texels, int(#)"] : []).map(
        (at) => `imageAtomic@(${at}`,
      ),
    ];
    const rows = places.flatMap((call) => {
      const atomic = (name: string, at: string, rest: string) =>
        `${call.replace("@", name).replaceAll("#", at)}, ${rest})`;
      const order = "gl_ScopeDevice, 0, gl_SemanticsRelaxed";
      const store = (at: string) => `${atomic("Store", at, `value(${at}), ${order}`)};`;
      const load = (at: string) => `digest(${atomic("Load", at, order)})`;
      const meet = "memoryBarrier(); barrier();";
      const each = Object.entries(OPERATIONS)
        .slice(0, isFloat ? 4 : 7)
        .flatMap(([name, combine]): LaneRow[] => [
          [`${meet} ${store("id")} digest(${atomic(name, "id", "value(id + 7u)")})`, (id) => digest(value(id))],
          [load("id"), (id) => digest(combine(value(id), value(id + 7)))],
          // Many lanes meet at a few cells, and then at one.
          ...["id % 3u", "0u"].map(
            (at): LaneRow => [
              `${meet} ${store("id")} ${meet} if (id % 8u == 5u) ${atomic(name, at, "value(id)")}; ${meet} ${load(at)}`,
              (id) => {
                const cell = at === "0u" ? 0 : id % 3;
                const given = range(SIZE).filter((other) => other % 8 === 5 && (at === "0u" || other % 3 === cell));
                return name === "Exchange" ? undefined : digest(given.map(value).reduce(combine, value(cell)));
              },
            ],
          ),
        ]);
      const swaps: LaneRow[] = [
        [
          `${meet} ${store("id")} digest(${atomic("CompSwap", "id", "value(id & ~1u), value(200u)")})`,
          (id) => digest(value(id)),
        ],
        [load("id"), (id) => digest(value(id % 2 ? id : 200))],
      ];
      return isFloat ? each : [...each, ...swaps];
    });
    const images = `layout(binding = 2, ${format}) uniform ${prefix}image2DArray picture;
      layout(binding = 3, ${format}) uniform ${prefix}imageBuffer texels;`;
    expectLanes({
      extensions,
      size: SIZE,
      apart: T.endsWith("64_t") ? /sharedCells|imageAtomic/ : undefined,
      declarations: `layout(buffer_reference, buffer_reference_align = 8) buffer Far { ${T} cells[]; };
        layout(binding = 1) buffer Cells { Far pointer; ${T} cells[]; };
        ${FOLD}
        shared ${T} sharedCells[${SIZE}];
        ${format && images}
        ${T} value(uint id) { return ${T}(int64_t((id + 1u) * 0x9e3779b97f4a7c15ul) ${isFloat ? "<< 52 >> 52" : ""}); }
        uint digest(${T} x) { return fold(uint64_t(int64_t(x))); }`,
      job: {
        buffers: {
          cells: { set: 0, binding: 1, size: 8 + 8 * SIZE },
          far: { size: 8 * SIZE },
          texels: { set: 0, binding: 3, format: vulkan || "r32_uint", size: 8 * SIZE },
        },
        images: {
          picture: {
            set: 0,
            binding: 2,
            type: "2dArray",
            format: vulkan || "r32_uint",
            width: 8,
            height: 4,
            layers: 3,
          },
        },
        addresses: [{ in: "cells", offset: 0, of: "far" }],
      },
      rows,
    });
  });

  test("a uniform add gives each lane its own ticket", () => {
    const runs = expectLanes({
      size: SIZE,
      groups: 2,
      declarations: "layout(binding = 1) buffer Queue { uint next; uint items[]; };",
      job: { buffers: { queue: { set: 0, binding: 1, size: 4 + 4 * 64 } } },
      rows: [["if (id % 3u == 0u) items[atomicAdd(next, 1u)] = id; id", (id) => id]],
    });
    for (const [next, ...items] of runs.map(({ buffers }) => buffers.queue.u32)) {
      expect([next, items.toSorted((a, b) => a - b)]).toEqual([64, range(64).map((index) => 3 * index)]);
    }
  });
});
