import fc from "fast-check";
import { expect, test } from "vitest";
import * as bits from "../../src/semantics/bits.ts";
import { cubeFace, cubeMajor, cubeS, cubeT } from "../../src/semantics/cube.ts";
import * as float from "../../src/semantics/float.ts";
import { DOUBLE, doubles, exact, floats, HALF, rounded, SCALE, SINGLE, words } from "./values.ts";

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 2000 });
const ordinary = (values) => values.filter((value) => Number.isFinite(value) && value !== 0);

test.each([
  ["single", floats, SINGLE, Math.fround, (a, b, c) => bits.toFloat(float.fusedMultiplyAdd32(a, b, c))],
  ["double", doubles, DOUBLE, Number, float.fusedMultiplyAdd64],
])("a fused multiply-add of %s precision rounds once", (_, values, format, narrow, fused) => {
  const expected = (a, b, c) => {
    if (!Number.isFinite(a) || !Number.isFinite(b) || a === 0 || b === 0) return a * b + c;
    return Number.isFinite(c) ? rounded(((exact(a) * exact(b)) >> SCALE) + exact(c), format) : c;
  };
  check(values, values, values, fc.boolean(), (a, b, other, cancels) => {
    const c = cancels ? narrow(-a * b) : other;
    expect(fused(a, b, c)).toBe(expected(a, b, c));
  });
});

test("a tiny addend breaks the tie in a product", () => {
  const factor = 1 + 2 ** -12;
  const results = [-1, 0, 1].map((sign) => bits.toFloat(float.fusedMultiplyAdd32(factor, factor, sign * 2 ** -100)));
  expect(results).toEqual([1 + 2 ** -11, 1 + 2 ** -11, 1 + 2 ** -11 + 2 ** -23]);
});

test("scaling by a power of two rounds once", () => {
  check(ordinary(doubles), fc.noBias(fc.integer({ min: -1120, max: 2200 })), (a, exponent) => {
    expect(float.scaleByPowerOfTwo(a, exponent)).toBe(rounded(exact(a) << BigInt(exponent), DOUBLE));
  });
  expect([2 ** 31 - 1, -(2 ** 31)].map((exponent) => float.scaleByPowerOfTwo(-3, exponent))).toEqual([-Infinity, -0]);
  expect([1, 1.5, 3].map((a) => float.scaleByPowerOfTwo(a, -1075) / Number.MIN_VALUE)).toEqual([0, 1, 2]);
});

test("a significand and an exponent make up the number", () => {
  check(ordinary(doubles), (a) => {
    const significand = float.significand(a);
    expect(Math.floor(2 * Math.abs(significand))).toBe(1);
    expect(exact(significand) << BigInt(float.binaryExponent(a))).toBe(exact(a));
  });
  for (const a of [0, -0, Infinity, NaN]) expect([float.significand(a), float.binaryExponent(a)]).toEqual([a, 0]);
});

test("roundEven takes the nearest whole number, and keeps the sign", () => {
  check(ordinary(doubles), (a) => {
    expect(bits.roundEven(a)).toBe(rounded(exact(a), { ...DOUBLE, leastExponent: 0 }));
  });
});

test("conversions to integers truncate and saturate", () => {
  const clamp = (value, least, most) => Math.max(least, Math.min(Number(value), most)) | 0;
  check(ordinary(doubles), (a) => {
    const whole = exact(a) / exact(1);
    expect(float.toInt32(a)).toBe(clamp(whole, -(2 ** 31), 2 ** 31 - 1));
    expect(float.toUint32(a)).toBe(clamp(whole, 0, 2 ** 32 - 1));
  });
  expect([NaN, Infinity, -Infinity].map(float.toInt32)).toEqual([0, 2 ** 31 - 1, -(2 ** 31)]);
  expect([NaN, Infinity, -Infinity].map(float.toUint32)).toEqual([0, -1, 0]);
});

test("every half float comes back from its value", () => {
  const all = Array.from({ length: 1 << 16 }, (_, half) => half);
  const expected = (half) => ((half & 0x7fff) > 0x7c00 ? 0x7e00 : half);
  expect(all.filter((half) => bits.halfBits(bits.toHalf(half)) !== expected(half))).toEqual([]);
  expect([1, 0x400, 0x3c00, 0xc100, 0x7bff].map(bits.toHalf)).toEqual([2 ** -24, 2 ** -14, 1, -2.5, 65504]);
});

test("rounding to a half float, at and around ties", () => {
  const between = fc
    .tuple(fc.nat(0x7bff), fc.constantFrom(0.5, 0.499, 0.501, 0.999), fc.constantFrom(1, -1))
    .map(
      ([half, part, sign]) => sign * ((1 - part) * bits.toHalf(half) + part * Math.min(bits.toHalf(half + 1), 65536)),
    );
  check(fc.oneof(between, ordinary(doubles)), fc.boolean(), (a, towardZero) => {
    expect(bits.toHalf(bits.halfBits(a, towardZero))).toBe(rounded(exact(a), HALF, towardZero));
  });
});

test("NaN, signed zeros and the edge of a fraction", () => {
  const pairs = [
    [NaN, 2],
    [2, NaN],
    [0, -0],
    [-0, 0],
    [1, 2],
    [NaN, NaN],
  ];
  expect(pairs.map(([a, b]) => float.minNumber(a, b))).toEqual([2, 2, -0, -0, 1, NaN]);
  expect(pairs.map(([a, b]) => float.maxNumber(a, b))).toEqual([2, 2, 0, 0, 2, NaN]);
  expect([NaN, -0, -1, 0.25, 7].map(float.saturate)).toEqual([0, 0, 0, 0.25, 1]);
  expect([-(2 ** -60), -0.25, 3].map(float.fraction32)).toEqual([1 - 2 ** -24, 0.75, 0]);
});

test("two words join and split", () => {
  check(words, words, (low, high) => {
    const joined = bits.joinWords(low, high);
    expect([bits.lowWord(joined), bits.highWord(joined), joined >> 64n]).toEqual([low, high, 0n]);
  });
});

test.each([
  [
    [3, 1, 2],
    [0, -2, -1, 3],
  ],
  [
    [-3, 1, 2],
    [1, 2, -1, -3],
  ],
  [
    [1, 3, 2],
    [2, 1, 2, 3],
  ],
  [
    [1, -3, 2],
    [3, 1, -2, -3],
  ],
  [
    [1, 2, 3],
    [4, 1, -2, 3],
  ],
  [
    [1, 2, -3],
    [5, -1, -2, -3],
  ],
  [
    [2, 2, 2],
    [4, 2, -2, 2],
  ],
  [
    [2, 2, 1],
    [2, 2, 1, 2],
  ],
])("the cube direction %j has the face, s, t and major coordinate %j", (direction, expected) => {
  expect([cubeFace, cubeS, cubeT, cubeMajor].map((part) => part(...direction))).toEqual(expected);
});
