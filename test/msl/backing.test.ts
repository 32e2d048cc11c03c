import fc from "fast-check";
import { expect, test } from "vitest";
import { checkAtomicBacking } from "../../src/msl/backing.ts";

const MIB = 1 << 20;

function check(texture = {}, more = {}, shape = "2dArray") {
  const image = { name: "counts", set: 0, binding: 1, shape, format: "r32ui", alignment: 4 };
  const backing = {
    texture: { shape, format: "r32ui", width: 480, height: 270, layers: 3, ...texture },
    buffer: { length: 3 * MIB },
    ...more,
  };
  return checkAtomicBacking(image as never, backing as never);
}
const shared = { sameBuffer: true, offset: 0, bytesPerRow: 1920 };

test("gives the bytes that each shape needs", () => {
  expect(check()).toBe(1_555_200);
  expect(check({}, { shared })).toBe(1_555_200);
  expect(check({ width: 17, height: 3, layers: 2 }, { alignment: 256 })).toBe(1536);
  expect(check({ width: 4, height: 4, layers: 2 }, {}, "cubeArray")).toBe(768);
  expect(check({ width: 4, height: 3, depth: 2, layers: 1 }, {}, "3d")).toBe(96);
  expect(check({ width: 17, height: 1, layers: 1 }, { alignment: 256 }, "buffer")).toBe(68);
});

test.each([
  ["short-buffer", {}, { buffer: { length: 64 << 10 } }],
  ["short-buffer", {}, { buffer: { length: 3 * MIB, offset: 2 * MIB } }],
  ["short-buffer", {}, { buffer: { length: 3 * MIB, offset: 4 * MIB } }],
  ["missing", {}, { buffer: undefined }],
  ["format", { format: "r32f" }, {}],
  ["shape", { shape: "2d" }, {}],
  ["samples", { samples: 4 }, {}],
  ["size", { height: 0 }, {}],
  ["size", { width: Number.NaN }, {}],
  ["size", {}, { buffer: {} }],
  ["alignment", {}, { alignment: 24 }],
  ["overflow", { width: 2 ** 31, height: 2 ** 31 }, {}],
  ["offset", {}, { buffer: { length: 3 * MIB, offset: 2 } }],
  ["shared", {}, { shared: { ...shared, sameBuffer: false } }],
  ["shared", {}, { shared: { ...shared, offset: 256 } }],
  ["shared", {}, { shared: { ...shared, isView: true } }],
  ["shared", { levels: 2 }, { shared }],
  ["row-pitch", {}, { shared: { ...shared, bytesPerRow: 2048 } }],
])("refuses with backing/%s: %j %j", (code, texture, more) => {
  expect(() => check(texture, more)).toThrow(expect.objectContaining({ code: `backing/${code}` }));
});

test("a buffer that passes holds the last texel", () => {
  const size = fc.integer({ min: 1, max: 40 });
  const holds = fc.property(size, size, size, fc.constantFrom(4, 16, 256), (width, height, layers, alignment) => {
    const stride = (width + alignment / 4 - 1) & -(alignment / 4);
    const last = stride * (layers * height - 1) + width - 1;
    expect(check({ width, height, layers }, { alignment })).toBeGreaterThan(4 * last);
    expect(() => check({ width, height, layers }, { alignment, buffer: { length: 4 * last } })).toThrow(/needs/);
  });
  fc.assert(holds, { seed: 1 });
});
