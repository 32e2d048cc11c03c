import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { buildRangeIndex, rangeIndexBytes } from "../../src/guard/address/range-index.ts";
import { tools } from "../support/oracles.ts";
import { ENGINES, jobFor, outcomeOf, SHAPES } from "./address-harness.ts";
import { predict } from "./address-model.ts";

const TOP = 2n ** 64n;
const ALL_SHAPES = Object.keys(SHAPES);
const HALVES = [
  ALL_SHAPES.filter((shape) => shape.startsWith("read")),
  ALL_SHAPES.filter((shape) => !shape.startsWith("read")),
];

const spans = fc.array(
  fc.record({
    gap: fc.constantFrom(0, 0, 0, 1, 4, 16),
    size: fc.oneof(fc.integer({ min: 1, max: 48 }), fc.constantFrom(16, 32, 64)),
    skew: fc.constantFrom(0, 0, 0, 1, 2, 4),
    permissions: fc.constantFrom(3, 3, 3, 3, 1, 2, 0, 7),
  }),
  { minLength: 1, maxLength: 9 },
);

const stepsOf = (shapes) =>
  fc.array(
    fc.record({
      shape: fc.constantFrom(...shapes),
      near: fc.nat(),
      atEnd: fc.boolean(),
      by: fc.oneof(fc.constant(0), fc.integer({ min: -20, max: 20 })),
      wild: fc.constantFrom(0n, 16n, 2n ** 63n, TOP - 4n, TOP - 16n, TOP - 64n),
      isWild: fc.nat(11).map((n) => n === 0),
      index: fc.oneof(
        { weight: 9, arbitrary: fc.integer({ min: -3, max: 5 }) },
        { weight: 1, arbitrary: fc.integer() },
      ),
      value: fc.array(fc.integer(), { minLength: 4, maxLength: 4 }),
      wideIndex: fc.constantFrom([0, 0], [1, 0], [-1, -1], [1, 1], [1, 0x40000000], [0, 0x80000000]),
    }),
    { minLength: 40, maxLength: 40 },
  );

/** Ranges lie around a page boundary. In the bounds profile, pointers keep the alignment that the shader declares. */
function scenarios(options, shapes) {
  const isBounds = options.profile !== "translate";
  const origins = fc.constantFrom(0n, 2n ** 32n - 0x1000n, 2n ** 52n, TOP - 0x2000n);
  return fc.tuple(spans, stepsOf(shapes), origins, fc.nat()).map(([spans, steps, origin, pick]) => {
    const place = (offset) => (isBounds ? { device: offset } : origin + BigInt(offset));
    let end = 0xfc0;
    const bounds = spans.map(({ gap, size }) => {
      end += gap + size;
      return [end - size, end];
    });
    const ranges = spans.map(({ skew, permissions }, i) => ({
      begin: place(bounds[i][0]),
      end: place(bounds[i][1]),
      device: { device: isBounds ? bounds[i][0] : 0x5000 - 0x100 * (i + 1) + (bounds[i][0] % 16) + skew },
      permissions,
    }));
    const { begin, permissions } = ranges[pick % ranges.length];
    const { size } = spans[pick % ranges.length];
    return {
      options: { ...options, trackPages: true },
      shapes,
      ranges,
      window: { begin, readable: permissions & 1 ? size : 0, writable: permissions & 2 ? size : 0 },
      steps: steps.map(({ shape, near, atEnd, by, wild, isWild, index, value, wideIndex }) => {
        const offset = bounds[near % bounds.length][atEnd ? 1 : 0] + by;
        const root = isWild ? wild : place(isBounds ? offset & (shape === "read64" ? ~7 : ~3) : offset);
        return { shape, root, index, value: shape === "readWideIndex" ? [0, 0, ...wideIndex] : value };
      }),
    };
  });
}

const MODES = [{}, { rangeIndex: false }, { profile: "translate" }, { profile: "translate", probes: false }];

for (const [seed, engine] of ENGINES.entries()) {
  describe.skipIf(!tools.glslang || !engine.isPresent)(`random tables and pointers on ${engine.name}`, () => {
    test.each(MODES)(
      "change only permitted bytes and report each bad access, with %j",
      { timeout: 120_000 },
      (options) => {
        const numRuns = engine.name === "the interpreter" ? 8 : 2;
        const cases = HALVES.flatMap((shapes) => fc.sample(scenarios(options, shapes), { seed, numRuns }));
        const outcomes = engine.runAll(cases.map(jobFor)).map(outcomeOf);
        outcomes.forEach(({ values, changes, faults, pages, record, base }, i) => {
          const { fault, ...expected } = predict(cases[i], base);
          expect({ values, changes, faults, pages }).toEqual(expected);
          expect([record[1], BigInt(record[2]) + (BigInt(record[3]) << 32n), record[4]]).toEqual(fault ?? [0, 0n, 0]);
        });
        expect(outcomes.some(({ faults }) => faults > 0)).toBe(true);
        expect(outcomes.some(({ changes }) => Object.keys(changes).length > 0)).toBe(true);
      },
    );
  });
}

describe("the range index", () => {
  const tableOf = (ranges, version = 1) => {
    const fields = ranges.flatMap(({ begin, end, permissions }) => [begin, end, begin, BigInt(permissions)]);
    return new Uint8Array(BigUint64Array.of(BigInt(version) + (BigInt(ranges.length) << 32n), 32n, ...fields).buffer);
  };
  const windowAt = (index, address) => {
    const view = new DataView(index.buffer);
    const at = 16 + 16 * Number((address >> BigInt(view.getUint32(0, true))) & BigInt(view.getUint32(4, true)));
    return {
      begin: view.getBigUint64(at, true),
      sizes: [8, 12].map((field) => BigInt(view.getUint32(at + field, true))),
    };
  };
  const sizes = fc.tuple(fc.integer({ min: 1, max: 999 }), fc.nat(26)).map(([n, shift]) => BigInt(n) << BigInt(shift));

  test("never grants more than the table does", () => {
    const property = fc.property(fc.array(fc.tuple(fc.oneof(fc.constant(0n), sizes), sizes, fc.nat(3))), (spans) => {
      let end = 4096n;
      const ranges = spans.map(([gap, size, permissions]) => {
        end += gap + size;
        return { begin: end - size, end, permissions };
      });
      const index = buildRangeIndex(tableOf(ranges));
      expect(index.length).toBeLessThanOrEqual(rangeIndexBytes(ranges.length));
      for (const address of ranges.flatMap(({ begin, end }) => [
        begin - 1n,
        begin,
        (begin + end) / 2n,
        end - 1n,
        end,
      ])) {
        const { begin, sizes } = windowAt(index, address);
        sizes.forEach((size, bit) => {
          const grants = (range) => range.begin <= begin && begin + size <= range.end && range.permissions & (1 << bit);
          expect(size === 0n || (size <= 2n ** 31n && ranges.some(grants))).toBe(true);
        });
      }
    });
    fc.assert(property, { seed: 3, numRuns: 60 });
  });

  test("finds each of 1,200 adjacent buffers at its first and last byte", () => {
    const starts = Array.from({ length: 1200 }, (_, i) => 0x7f00_0000_0300n + BigInt(i) * 0x500n);
    const index = buildRangeIndex(tableOf(starts.map((begin) => ({ begin, end: begin + 0x4f0n, permissions: 3 }))));
    expect(starts.map((begin) => windowAt(index, begin).begin)).toEqual(starts);
    expect(starts.map((begin) => windowAt(index, begin + 0x4efn).begin)).toEqual(starts);
  });

  test("is empty for a table that is damaged or overlaps itself", () => {
    const range = { begin: 4096n, end: 8192n, permissions: 3 };
    for (const table of [tableOf([range], 2), tableOf([range, range]), tableOf([range]).subarray(0, 40)]) {
      expect(windowAt(buildRangeIndex(table), 4096n).sizes).toEqual([0n, 0n]);
    }
  });
});
