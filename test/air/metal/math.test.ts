import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { floatBits, halfBits, toFloat, toHalf } from "../../../src/semantics/bits.ts";
import { apply, lacksTools } from "./support.ts";

const EDGES = [
  0,
  -0,
  1,
  -1,
  0.5,
  -0.5,
  2,
  -2,
  3,
  -3,
  1e-30,
  3e38,
  -3e38,
  88.7,
  89.3,
  -87,
  Infinity,
  -Infinity,
  Number.NaN,
];
const MIN_NORMAL = 2 ** -126;
const random = (min: number, max: number, count: number, seed: number) =>
  fc.sample(fc.noBias(fc.integer({ min, max })), { seed, numRuns: count });
const anySize = (count: number, seed = 1) =>
  random(0x00800000, 0x7f7fffff, count, seed).map((bits, n) => toFloat(bits) * (n % 2 ? 1 : -1));
const within = (limit: number, count: number, seed = 2) =>
  random(-1e9, 1e9, count, seed).map((n) => Math.fround((n / 1e9) * limit));
const SINGLES = [...EDGES, ...anySize(100), ...within(1.1, 150), ...within(10, 100), ...within(100, 50)].map(
  Math.fround,
);
const PAIRS = [
  ...EDGES.flatMap((x) => EDGES.map((y) => [x, y].map(Math.fround))),
  ...anySize(100).map((x, n) => [x, anySize(100, 5)[n]]),
  ...within(4, 100).map((x, n) => [x, within(60, 100, 6)[n]]),
  ...within(0.4, 100).map((x, n) => [Math.fround(1 + x), within(200, 100, 7)[n]]),
];

/** How many units in the last place of a float `actual` is from the real number. Denormals may be flushed. */
function ulps(actual: number, exact: number): number {
  const rounded = Math.fround(exact);
  if (Object.is(actual, rounded) || (Math.abs(exact) < MIN_NORMAL && Math.abs(actual) <= MIN_NORMAL)) return 0;
  if (!Number.isFinite(rounded) || !Number.isFinite(actual)) return Infinity;
  return Math.abs(actual - exact) / 2 ** (Math.floor(Math.log2(Math.abs(exact))) - 23);
}

const halfTurns = (x: number, shift: number) => {
  const turn = (x % 2) + shift;
  return Number.isInteger(turn) ? 0 : Math.sin(Math.PI * turn);
};
const power = (x: number, y: number) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y);

/** The limits are those of Metal's specification, but for rsqrt, which it wants correctly rounded. */
const PRECISE: [name: string, limit: number, exact: (...operands: number[]) => number][] = [
  ["sin", 4, Math.sin],
  ["cos", 4, Math.cos],
  ["tan", 6, Math.tan],
  ["sinpi", 4, (x) => halfTurns(x, 0)],
  ["cospi", 4, (x) => halfTurns(x, 0.5)],
  ["asin", 4, Math.asin],
  ["acos", 4, Math.acos],
  ["atan", 5, Math.atan],
  ["atan2", 6, Math.atan2],
  ["sinh", 4, Math.sinh],
  ["cosh", 4, Math.cosh],
  ["tanh", 5, Math.tanh],
  ["asinh", 4, Math.asinh],
  ["acosh", 4, Math.acosh],
  ["atanh", 5, Math.atanh],
  ["exp", 4, Math.exp],
  ["exp2", 4, (x) => 2 ** x],
  ["exp10", 4, (x) => 10 ** x],
  ["expm1", 4, Math.expm1],
  ["log", 4, Math.log],
  ["log2", 4, Math.log2],
  ["log10", 4, Math.log10],
  ["log1p", 4, Math.log1p],
  ["pow", 16, power],
  ["sqrt", 0.5, Math.sqrt],
  ["rsqrt", 2, (x) => 1 / Math.sqrt(x)],
  ["fmod", 0, (x, y) => x % y],
  ["floor", 0, Math.floor],
  ["ceil", 0, Math.ceil],
  ["trunc", 0, Math.trunc],
  ["round", 0, (x) => Math.sign(x) * Math.floor(Math.abs(x) + 0.5)],
  ["fabs", 0, Math.abs],
  ["sign", 0, (x) => Math.sign(x) || 0],
  ["saturate", 0, (x) => Math.min(Math.max(x || 0, 0), 1)],
  ["fract", 0, (x) => (Math.abs(x) === Infinity ? 0 : Math.min(Math.fround(x - Math.floor(x)), 1 - 2 ** -24))],
  ["fmin", 0, (x, y) => (Number.isNaN(x) || y < x ? y : x)],
  ["fmax", 0, (x, y) => (Number.isNaN(x) || y > x ? y : x)],
  ["fdim", 0, (x, y) => (x <= y ? 0 : Math.fround(x - y))],
];

const call = (name: string, count: number, type = "float", suffix = "f32") =>
  `${type} @air.${name}.${suffix}(${new Array(count).fill(type).join(", ")})`;

describe.skipIf(lacksTools)("Metal's math functions", () => {
  test.each(PRECISE)("the precise %s is within %d ulps, at the edges too", (name, limit, exact) => {
    const rows = exact.length === 2 ? PAIRS : SINGLES.map((x) => [x]);
    // Apple's compiler marks even a call of a precise function as fast.
    const flags = limit > 2 ? "fast " : "";
    const results = apply({ signature: flags + call(name, exact.length), rows, on: "gfx600" });
    const wrong = rows.map((row, n) => [...row, results[n][0], ulps(Number(results[n][0]), exact(...row))]);
    expect(wrong.filter((row) => !(Number(row.at(-1)) <= limit)).slice(0, 5)).toEqual([]);
  });

  const FAST = [
    "sin",
    "cos",
    "tan",
    "sinpi",
    "asin",
    "atan2",
    "tanh",
    "exp",
    "exp10",
    "log",
    "log10",
    "pow",
    "sqrt",
    "fmod",
    "fract",
  ];
  test.each(PRECISE.filter(([name]) => FAST.includes(name)))("fast_%s is near, in each lane", (name, _, exact) => {
    const operands = [
      [0.25, 0.875],
      [0.625, 0.375],
    ].slice(0, exact.length);
    const [results] = apply({
      signature: `fast ${call(`fast_${name}`, exact.length, "<2 x float>", "v2f32")}`,
      rows: [operands.flat()],
    });
    for (const lane of [0, 1]) expect(results[lane]).toBeCloseTo(exact(...operands.map((operand) => operand[lane])), 4);
  });

  test("halves are rounded once, and a fast power keeps the sign of an odd one", () => {
    expect(apply({ signature: call("exp", 1, "half", "f16"), rows: [[1], [12]] })).toEqual([
      [toHalf(halfBits(Math.E))],
      [Infinity],
    ]);
    expect(apply({ signature: `fast ${call("pow", 2, "half", "f16")}`, rows: [[-2, 3]] })).toEqual([[-8]]);
  });

  test.each(["cpu", "gfx600"] as const)("fma rounds once on %s, whatever its flags", (on) => {
    const x = 1 + 2 ** -12;
    expect(apply({ signature: `fast ${call("fma", 3)}`, rows: [[x, x, -(1 + 2 ** -11)]], on })).toEqual([[2 ** -24]]);
    // The product lies halfway between two halves, and the addend is lost in 32 bits.
    const rows = [
      [683, 3, 2 ** -14],
      [683, 3, -(2 ** -14)],
      [683, 3, 0],
    ];
    expect(apply({ signature: call("fma", 3, "half", "f16"), rows, on })).toEqual([[2050], [2048], [2048]]);
  });

  test.each<[string, number[][], (number | bigint)[][], string?]>([
    [
      "float @air.frexp.f32(float, ptr)",
      [[12], [0], [-0.25]],
      [
        [0.75, 4n],
        [0, 0n],
        [-0.5, 0xffffffffn],
      ],
      "i32",
    ],
    ["float @___metal_frexp_float_pthreadint32(float, ptr)", [[12]], [[0.75, 4n]], "i32"],
    [
      "half @air.modf.f16(half, ptr)",
      [[-2.5], [Infinity]],
      [
        [-0.5, -2],
        [0, Infinity],
      ],
      "half",
    ],
    ["float @air.sincos.f32(float, ptr)", [[0]], [[0, 1]], "float"],
    [
      "float @air.ldexp.f32(float, i32)",
      [
        [3, 4],
        [2 ** -120, 240],
        [1, 1000],
        [1, -1000],
      ],
      [[48], [2 ** 120], [Infinity], [0]],
    ],
    ["i32 @air.ilogb.f32(float)", [[12], [0]], [[3n], [0x80000000n]]],
    [
      call("nextafter", 2),
      [
        [1, 2],
        [-1, 0],
        [3, 3],
      ],
      [[1 + 2 ** -23], [toFloat(floatBits(-1) - 1)], [3]],
    ],
    [call("rint", 1), [[2.5], [3.5]], [[2], [4]]],
    [call("copysign", 2), [[2, -0]], [[-2]]],
    [
      call("powr", 2),
      [
        [2, 3],
        [-2, 2],
        [0, 0],
      ],
      [[8], [Number.NaN], [Number.NaN]],
    ],
    [call("tanpi", 1), [[3]], [[0]]],
    [call("mix", 3), [[2, 10, 0.25]], [[4]]],
    [
      call("fast_clamp", 3),
      [
        [5, 1, 2],
        [-5, 1, 2],
      ],
      [[2], [1]],
    ],
    [
      call("fast_fmedian3", 3),
      [
        [5, 1, 2],
        [1, 7, 9],
      ],
      [[2], [7]],
    ],
    [call("fmax3", 3), [[5, 1, 7]], [[7]]],
    [
      call("step", 2),
      [
        [1, 0.5],
        [1, 1],
      ],
      [[0], [1]],
    ],
    [call("smoothstep", 3), [[2, 6, 3]], [[0.15625]]],
    ["half @air.dot.v3f16(<3 x half>, <3 x half>)", [[1, 2, 3, 4, 5, 6]], [[32]]],
    ["half @air.length.v2f16(<2 x half>)", [[300, 400]], [[500]]],
    ["float @air.distance.v2f32(<2 x float>, <2 x float>)", [[4, 6, 1, 2]], [[5]]],
    [call("normalize", 1, "<2 x float>", "v2f32"), [[0, -4]], [[0, -1]]],
    [call("cross", 2, "<3 x float>", "v3f32"), [[1, 2, 3, 4, 5, 6]], [[-3, 6, -3]]],
    [call("reflect", 2, "<2 x float>", "v2f32"), [[1, -1, 0, 1]], [[1, 1]]],
    ["<2 x i1> @air.isnan.v2f32(<2 x float>)", [[Number.NaN, Infinity]], [[1n, 0n]]],
    ["<4 x i1> @air.isnormal.v4f16(<4 x half>)", [[0, 2 ** -15, 1, Infinity]], [[0n, 0n, 1n, 0n]]],
    [
      "i1 @air.all.v3i1(<3 x i1>)",
      [
        [1, 1, 1],
        [1, 0, 1],
      ],
      [[1n], [0n]],
    ],
    [
      "i1 @air.any.v2i1(<2 x i1>)",
      [
        [0, 0],
        [0, 1],
      ],
      [[0n], [1n]],
    ],
  ])("%s", (signature, rows, expected, second) => {
    expect(apply({ signature, rows, second })).toEqual(expected);
  });
});
