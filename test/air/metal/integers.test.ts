import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { apply, lacksTools, type Scalar } from "./support.ts";

interface Range {
  bits: bigint;
  clamp(value: bigint): bigint;
}

const sorted = (...values: bigint[]) => values.sort((a, b) => Number(a - b));
const digits = (x: bigint, { bits }: Range) => BigInt.asUintN(Number(bits), x).toString(2).padStart(Number(bits), "0");

/** Each on whole numbers of any size. */
const MODELS: [name: string, operands: number, model: (range: Range, x: bigint, y: bigint, z: bigint) => bigint][] = [
  ["abs", 1, (_, x) => (x < 0n ? -x : x)],
  ["abs_diff", 2, (_, x, y) => (x < y ? y - x : x - y)],
  ["add_sat", 2, (range, x, y) => range.clamp(x + y)],
  ["sub_sat", 2, (range, x, y) => range.clamp(x - y)],
  ["hadd", 2, (_, x, y) => (x + y) >> 1n],
  ["rhadd", 2, (_, x, y) => (x + y + 1n) >> 1n],
  ["mul_hi", 2, ({ bits }, x, y) => (x * y) >> bits],
  ["mad_hi", 3, ({ bits }, x, y, z) => ((x * y) >> bits) + z],
  ["mad_sat", 3, (range, x, y, z) => range.clamp(x * y + z)],
  ["min3", 3, (_, x, y, z) => sorted(x, y, z)[0]],
  ["max", 2, (_, x, y) => sorted(x, y)[1]],
  ["median3", 3, (_, x, y, z) => sorted(x, y, z)[1]],
  ["popcount", 1, (range, x) => BigInt(digits(x, range).replaceAll("0", "").length)],
  ["clz", 1, (range, x) => BigInt(`${digits(x, range)}1`.indexOf("1"))],
  ["ctz", 1, (range, x) => range.bits - BigInt(`1${digits(x, range)}`.lastIndexOf("1"))],
  ["reverse_bits", 1, (range, x) => BigInt(`0b${[...digits(x, range)].reverse().join("")}`)],
  ["rotate", 2, (range, x, y) => BigInt(`0b${digits(x, range).repeat(2)}`) >> (range.bits - (y & (range.bits - 1n)))],
];
const TYPES = [
  ["s", 8],
  ["u", 16],
  ["s", 32],
  ["u", 64],
  ["u", 32],
  ["s", 64],
] as const;

describe.skipIf(lacksTools)("Metal's integer functions", () => {
  // Each function takes three of the types, and its neighbour the others.
  const cases = MODELS.flatMap((model, n) =>
    TYPES.filter((_, type) => type < 3 === (n % 2 === 0)).map((type) => [model[0], ...type, model] as const),
  );
  test.each(cases)("%s.%s.i%d", (name, sign, width, [, count, model]) => {
    const max = (1n << BigInt(sign === "s" ? width - 1 : width)) - 1n;
    const min = sign === "s" ? -max - 1n : 0n;
    const range = { bits: BigInt(width), clamp: (value: bigint) => sorted(min, value, max)[1] };
    const number = fc.oneof(fc.bigInt({ min, max }), fc.constantFrom(min, max, 0n, 1n, 3n));
    const rows = fc.sample(fc.tuple(number, number, number), { seed: 3, numRuns: 60 });
    const signature = `i${width} @air.${name}.${sign}.i${width}(${new Array(count).fill(`i${width}`).join(", ")})`;
    expect(apply({ signature, rows })).toEqual(rows.map((row) => [BigInt.asUintN(width, model(range, ...row))]));
  });

  const unsigned = (rows: Scalar[][], width: number) =>
    rows.map((row) => row.map((value) => BigInt.asUintN(width, BigInt(value))));
  test.each<[string, Scalar[][], Scalar[][]]>([
    [
      "i32 @air.extract_bits.s.i32(i32, i32, i32)",
      [
        [0xf80, 4, 8],
        [5, 0, 32],
        [-1, 32, 0],
      ],
      [[-8], [5], [0]],
    ],
    ["<2 x i16> @air.extract_bits.u.v2i16(<2 x i16>, i32, i32)", [[0xf80, 0x1234, 4, 8]], [[0xf8, 0x23]]],
    [
      "i32 @air.insert_bits.u.i32(i32, i32, i32, i32)",
      [
        [-1, 0x305, 4, 8],
        [1, 9, 0, 32],
      ],
      [[0xfffff05f], [9]],
    ],
    ["i32 @air.clamp.s.i32(i32, i32, i32)", [[-9, -3, 4]], [[-3]]],
    ["i32 @air.mad24.s.i32(i32, i32, i32)", [[-9, 3, 4]], [[-23]]],
    ["i32 @air.convert.s.i32.f.f32(float)", [[-2.75], [Number.NaN], [1e20]], [[-2], [0], [2 ** 31 - 1]]],
    ["<2 x i8> @air.convert.u.v2i8.f.v2f16(<2 x half>)", [[300, -1]], [[255, 0]]],
    ["i32 @air.convert.s.i32.f.f32.rtn(float)", [[-2.25]], [[-3]]],
    ["i64 @air.convert.u.i64.s.i8(i8)", [[-2]], [[-2]]],
    ["i8 @air.convert.u.i8.s.i32.sat(i32)", [[-2], [300], [7]], [[0], [255], [7]]],
    ["i8 @air.convert.s.i8.u.i8.sat(i8)", [[200], [7]], [[127], [7]]],
    ["i1 @air.convert.u.i1.f.f32(float)", [[0.25], [-0]], [[1], [0]]],
    ["i32 @air.pack.unorm4x8.v4f32(<4 x float>)", [[0.2, 2, -1, 0.5]], [[0x8000ff33]]],
    ["i32 @air.pack.snorm2x16.v2f16(<2 x half>)", [[-1, 0.5]], [[0x40008001]]],
    ["i32 @air.pack.unorm4x8.srgb.v4f32(<4 x float>)", [[0.5, 0.001, 1, 0.2]], [[0x33ff03bc]]],
    ["i32 @air.pack.unorm.rgb10a2.v4f32(<4 x float>)", [[1, 0, 1 / 1023, 0.7]], [[0x801003ff]]],
    ["i16 @air.pack.unorm.rgb565.v3f32(<3 x float>)", [[1, 1 / 63, 0]], [[0x3f]]],
    ["i32 @air.pack.unorm.rg11b10f.v3f32(<3 x float>)", [[1, 1e9, 1.5]], [[0x3c0 + 0x7bf * 2 ** 11 + 0x1f0 * 2 ** 22]]],
    ["i32 @air.pack.unorm.rgb9e5.v3f32(<3 x float>)", [[1, 0.5, 0]], [[16 * 2 ** 27 + 128 * 512 + 256]]],
  ])("%s", (signature, rows, expected) => {
    expect(apply({ signature, rows })).toEqual(unsigned(expected, Number(/i(\d+)/.exec(signature)?.[1])));
  });

  test.each<[string, Scalar[][], number[][]]>([
    ["float @air.convert.f.f32.s.i16(i16)", [[-3]], [[-3]]],
    ["half @air.convert.f.f16.u.i1(i1)", [[1], [0]], [[1], [0]]],
    ["half @air.convert.f.f16.f.f32(float)", [[2049], [2051]], [[2048], [2052]]],
    ["<4 x half> @air.unpack.snorm4x8.v4f16(i32)", [[0x007f8180]], [[-1, -1, 1, 0]]],
    ["<3 x float> @air.unpack.unorm.rg11b10f.v3f32(i32)", [[0x3c0 + 2 ** 11 + 0x1f0 * 2 ** 22]], [[1, 2 ** -20, 1.5]]],
    ["<3 x float> @air.unpack.unorm.rgb9e5.v3f32(i32)", [[16 * 2 ** 27 + 128 * 512 + 256]], [[1, 0.5, 0]]],
  ])("%s", (signature, rows, expected) => {
    expect(apply({ signature, rows })).toEqual(expected);
  });

  test.each([
    ["<4 x float> @air.unpack.unorm4x8.v4f32(i32)", 255, 1],
    ["<4 x float> @air.unpack.snorm4x8.v4f32(i32)", 127, 1],
    ["<4 x float> @air.unpack.unorm.rgb10a2.v4f32(i32)", 1023, 1],
    ["<2 x float> @air.unpack.unorm2x16.v2f32(i32)", 65535, 85],
  ])("%s gives the nearest float", (signature, largest, step) => {
    const rows = Array.from({ length: largest / step + 1 }, (_, n) => [n * step]);
    expect(apply({ signature, rows }).map(([first]) => first)).toEqual(
      rows.map(([field]) => Math.fround(field / largest)),
    );
  });
});
