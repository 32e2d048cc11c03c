import { describe, expect, test } from "vitest";
import { floatBits } from "../../../src/semantics/bits.ts";
import { air, apply, buffer, builtIn, checked, lacksTools, outputOf, THREAD } from "./support.ts";

const WIDTH = 64;
const VALUES = Array.from({ length: WIDTH }, (_, lane) => ((lane * 37 + 11) % 101) - 50);
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

describe.skipIf(lacksTools)("SIMD-groups and quad-groups", () => {
  /** From the group's values and the thread's place. A second operand is 3, and a filling is the data plus 1,000. */
  const MODELS: [string, string, (group: number[], place: number) => number][] = [
    ["sum", "", (group) => sum(group)],
    ["min", "", (group) => Math.min(...group)],
    ["xor", "", (group) => group.reduce((all, value) => all ^ value)],
    ["prefix_exclusive_sum", "", (group, place) => sum(group.slice(0, place))],
    [
      "prefix_inclusive_product",
      "",
      (group, place) => group.slice(0, place + 1).reduce((all, value) => Math.imul(all, value)),
    ],
    ["broadcast_first", "", (group) => group[0]],
    ["broadcast", ", i16", (group) => group[3]],
    ["shuffle_xor", ", i16", (group, place) => group[place ^ 3]],
    ["shuffle_up", ", i16", (group, place) => group[place - 3] ?? group[place]],
    ["shuffle_down", ", i16", (group, place) => group[place + 3] ?? group[place]],
    ["shuffle_rotate_up", ", i16", (group, place) => group[(place + group.length - 3) % group.length]],
    [
      "shuffle_and_fill_down",
      ", i32, i16",
      (group, place) => group[place + 3] ?? group[place + 3 - group.length] + 1000,
    ],
  ];
  describe.each([
    ["simd", WIDTH],
    ["quad", 4],
  ])("%s", (kind, size) => {
    const groupOf = (lane: number) => VALUES.slice(lane - (lane % size)).slice(0, size);
    test.each(MODELS)("%s", (name, more, model) => {
      const rows = VALUES.map((value) => (more.includes("i32") ? [value, value + 1000, 3] : [value, 3]));
      const expected = VALUES.map((_, lane) => BigInt(model(groupOf(lane), lane % size) >>> 0));
      const signature = `i32 @air.${kind}_${name}.s.i32(i32${more})`;
      for (const on of ["gfx600", "a740"] as const)
        expect(apply({ signature, rows, workgroupSize: WIDTH, on }).flat()).toEqual(expected);
    });

    test.each<[string, string, (votes: boolean[], place: number) => bigint]>([
      ["i1", "any", (votes) => BigInt(votes.includes(true))],
      ["i1", "all", (votes) => BigInt(!votes.includes(false))],
      ["i1", "is_first", (_, place) => BigInt(place === 0)],
      ["i64", "ballot", (votes) => BigInt(`0b${votes.map(Number).reverse().join("")}`)],
    ])("%s %s", (type, name, model) => {
      const rows = VALUES.map((value) => [Number(value > -35)]);
      const results = apply({ signature: `${type} @air.${kind}_${name}(i1)`, rows, workgroupSize: WIDTH });
      expect(results.flat()).toEqual(
        VALUES.map((_, lane) =>
          model(
            groupOf(lane).map((value) => value > -35),
            lane % size,
          ),
        ),
      );
    });
  });
});

describe.skipIf(lacksTools)("atomics and barriers", () => {
  test("each operation on device memory", () => {
    const operations = ["add.u", "sub.s", "min.s", "max.u", "and.u", "or.u", "xor.u"];
    const body = operations.map(
      (operation, n) => `%p${n} = getelementptr i32, ptr addrspace(1) %out, i32 ${n}
      call i32 @air.atomic.global.${operation}.i32(ptr addrspace(1) %p${n}, i32 %v, i32 0, i32 2, i1 true)`,
    );
    const shader = checked(
      air({ inputs: [buffer("out", 0), THREAD], body: `%v = sub i32 %id, 2\n${body.join("\n")}` }),
    );
    const out = { set: 0, binding: 0, u32: [100, 100, 0, 0, 255, 0, 0] };
    expect(outputOf(shader, 0, { workgroupSize: [7], buffers: { out } }).map((word) => word | 0)).toEqual([
      107, 93, -2, -1, 0, -1, 5,
    ]);
  });

  test("floats add, and a failed exchange reports what it found", () => {
    const body = `call float @air.atomic.global.add.f32(ptr addrspace(1) %out, float 0.5, i32 5, i32 2, i1 true)
      %expected = alloca i32
      store i32 1, ptr %expected
      %cell = getelementptr i32, ptr addrspace(1) %out, i32 1
      call i32 @air.atomic.global.cmpxchg.weak.i32(ptr addrspace(1) %cell, ptr %expected, i32 9, i32 0, i32 0, i32 2, i1 true)
      %found = load i32, ptr %expected
      %total = getelementptr i32, ptr addrspace(1) %out, i32 2
      call i32 @air.atomic.global.add.u.i32(ptr addrspace(1) %total, i32 %found, i32 0, i32 2, i1 true)`;
    const out = { set: 0, binding: 0, u32: [0, 1, 0] };
    const shader = checked(air({ inputs: [buffer("out", 0)], body }));
    expect(outputOf(shader, 0, { workgroupSize: [5], buffers: { out } })).toEqual([floatBits(2.5), 9, 1 + 4 * 9]);
  });

  test.each([[undefined], [[0, 0, 1024]]])(
    "threads meet in a threadgroup argument of %j bytes",
    (threadgroupMemory) => {
      const body = `%own = getelementptr i32, ptr addrspace(3) %shared, i32 %id
      call void @air.atomic.local.store.i32(ptr addrspace(3) %own, i32 %id, i32 0, i32 1, i1 true)
      call void @air.wg.barrier(i32 2, i32 1)
      %last = sub i32 %size, 1
      %mirror = sub i32 %last, %id
      %other = getelementptr i32, ptr addrspace(3) %shared, i32 %mirror
      %value = load i32, ptr addrspace(3) %other
      %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
      store i32 %value, ptr addrspace(1) %to`;
      const inputs = [
        buffer("out", 0),
        buffer("shared", 2, 3),
        THREAD,
        builtIn("i32 %size", "threads_per_threadgroup"),
      ];
      const words = outputOf(checked(air({ inputs, body })), 256, { workgroupSize: [256], threadgroupMemory });
      expect(words).toEqual(Array.from({ length: 256 }, (_, id) => 255 - id));
    },
  );
});
