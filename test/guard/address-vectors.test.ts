import { beforeAll, describe, expect, test } from "vitest";
import { tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { ENGINES, guardedFor, jobFor, outcomeOf } from "./address-harness.ts";

/** The vectors' device addresses start at A000. */
const device = (address) => ({ device: address - 0xa000 });
const range = (begin, end, at, permissions = 3) => ({
  begin,
  end,
  device: typeof at === "number" ? device(at) : at,
  permissions,
});
const T = [
  range(0x1000n, 0x1010n, 0xa000),
  range(0x1010n, 0x1016n, 0xb040),
  range(0x1016n, 0x1020n, 0xc082),
  range(0x2000n, 0x2010n, 0xd020, 1),
  range(0x2ff8n, 0x3008n, 0xe0f0),
  range(0x4000n, 0x4010n, 0xf050, 2),
];
/** In the bounds profile an address is the device's own, so these are offsets into its memory. */
const own = (offset) => ({ device: offset });
const I = [0x1000, 0x1010].map((begin) => range(own(begin), own(begin + 16), own(begin)));
const V = [0xaabbccdd];
const TOP = 2n ** 64n;

const step = (shape, root, value, index) => ({ shape, root, value, index });
const bytesAt = (address, ...bytes) => Object.fromEntries(bytes.map((byte, i) => [address - 0xa000 + i, byte]));
const A1 = [step("read32", 0x1004n)];

/** `value` is the last step's. `stops` tells that the last step ends the invocation in stop mode. */
const VECTORS = [
  { name: "A1", steps: A1, value: [0x07060504] },
  { name: "A2", steps: [step("read32", 0x1001n)], value: [0x04030201] },
  { name: "A3", steps: [step("read16", 0x100fn)], value: [0x400f] },
  { name: "A4", steps: [step("read128", 0x100cn)], value: [0x0f0e0d0c, 0x43424140, 0x83824544, 0x87868584] },
  { name: "A5", steps: [step("read32", 0x101en)], value: [0x8b8a], record: [1, 0x1020n, 1], stops: true },
  { name: "A6", steps: [step("readFirstHalf", 0x2008n)], value: [0x2b2a2928, 0x2f2e2d2c, 0, 0] },
  {
    name: "A7",
    steps: [step("read128", 0x2008n)],
    value: [0x2b2a2928, 0x2f2e2d2c, 0, 0],
    record: [1, 0x2010n, 1],
    stops: true,
  },
  { name: "A8", steps: [step("read32", 0x4000n, V)], value: [0], record: [2, 0x4000n, 1], stops: true },
  { name: "A9", steps: [step("read32", TOP - 4n, V)], value: [0], record: [3, TOP - 4n, 4], stops: true },
  {
    name: "A10",
    steps: [step("read32", TOP - 16n, V, 0x1014 / 4)],
    value: [0],
    record: [3, TOP - 16n, 0],
    stops: true,
  },
  {
    name: "A11",
    steps: [step("write32", 0x2000n, V), step("read32", 0x5000n, V)],
    value: [0],
    record: [2, 0x2000n, 4],
    faults: 2,
    stops: true,
  },
  {
    name: "A12",
    steps: [step("write32", 0x1014n, V)],
    changes: { ...bytesAt(0xb044, 0xdd, 0xcc), ...bytesAt(0xc082, 0xbb, 0xaa) },
    pages: [1n],
  },
  {
    name: "A13",
    steps: [step("write32", 0x101en, V)],
    changes: bytesAt(0xc08a, 0xdd, 0xcc),
    pages: [1n],
    record: [1, 0x1020n, 1],
  },
  {
    name: "A14",
    steps: [step("write128", 0x2ff8n, [1, 2, 3, 4])],
    changes: bytesAt(0xe0f0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0),
    pages: [2n, 3n],
  },
  {
    name: "A15",
    steps: [step("write64", 0x3004n, [1, 2])],
    changes: bytesAt(0xe0fc, 1, 0, 0, 0),
    pages: [3n],
    record: [1, 0x3008n, 4],
  },
  { name: "A16", steps: [step("add32", 0x1008n, [1])], value: [0x0b0a0908], changes: bytesAt(0xa008, 9), pages: [1n] },
  { name: "A17", steps: [step("add64", 0x1004n, [1])], value: [0, 0], record: [7, 0x1004n, 8] },
  { name: "A18", steps: [step("add32", 0x4000n, [1])], value: [0], record: [2, 0x4000n, 4] },
  { name: "A19, version 2", steps: A1, version: 2, value: [0], record: [4, 0x1004n, 1], stops: true },
  { name: "A19, spare bytes", steps: A1, spareBytes: 32, value: [0], record: [4, 0x1004n, 1], stops: true },
  { name: "A20", steps: A1, ranges: [], value: [0], record: [1, 0x1004n, 1], stops: true },
  { name: "A21", steps: A1, ranges: [range(0x1000n, 0x1010n, 0n)], value: [0], record: [4, 0x1004n, 1], stops: true },
  {
    name: "A22",
    steps: [step("write32", 0x1000n, V)],
    ranges: [range(0x1000n, 0x1010n, TOP - 4n)],
    record: [3, 0x1000n, 4],
  },
  {
    name: "A23",
    steps: [step("read32", 0x1040n, V)],
    ranges: [range(0x1000n, 0x1100n, 0xa000), range(0x1010n, 0x1020n, 0xb000)],
    value: [0],
    record: [1, 0x1040n, 1],
    stops: true,
  },
  { name: "A24", ranges: I, steps: [step("write32", own(0x1000), V, 4)], record: [1, own(0x1010), 4] },
  {
    name: "A25",
    ranges: I,
    steps: [step("read64At12", own(0x1010), V)],
    value: [0, 0],
    record: [1, own(0x101c), 8],
    stops: true,
  },
  { name: "A26", ranges: I, steps: [step("read32", own(0x1020), V, -1)], value: [0x1f1e1d1c] },
];

const MODES = { "continue mode": {}, "stop mode": { stop: true }, "no probes": { probes: false } };

function scenarioOf(vector, options) {
  const isBounds = vector.ranges === I;
  const window = { begin: vector.name === "A24" ? own(0x1000) : own(0x1010), readable: 16, writable: 16 };
  return {
    ranges: T,
    ...vector,
    window,
    options: { profile: isBounds ? "bounds" : "translate", trackPages: true, ...options },
  };
}

const CASES = VECTORS.flatMap((vector) =>
  Object.entries(MODES).map(([mode, options]) => ({ mode, vector, scenario: scenarioOf(vector, options) })),
);

describe.skipIf(!tools.glslang)("the address vectors", () => {
  test.skipIf(!tools.spirvVal)("have valid shaders", { timeout: 60_000 }, () => {
    const modules = new Map(CASES.map(({ scenario }) => guardedFor(scenario).code).map((code) => [code.join(), code]));
    expect([...modules.values()].map(validationErrors).join("")).toBe("");
  });

  for (const engine of ENGINES) {
    describe.skipIf(!engine.isPresent)(`on ${engine.name}`, () => {
      let outcomes = [];
      beforeAll(() => {
        outcomes = engine.runAll(CASES.map(({ scenario }) => jobFor(scenario))).map(outcomeOf);
      }, 120_000);

      test.each(CASES.map((item, i) => [item.vector.name, item.mode, item, i]))(
        "%s, %s",
        (_name, _mode, { vector, scenario }, i) => {
          const { values, changes, record, faults, pages, base } = outcomes[i];
          const hasStopped = scenario.options.stop && vector.stops;
          expect(values.length).toBe(vector.steps.length - (hasStopped ? 1 : 0));
          if (vector.value && !hasStopped) expect(values.at(-1).slice(0, vector.value.length)).toEqual(vector.value);
          expect(changes).toEqual(vector.changes ?? {});
          expect(pages).toEqual(vector.pages ?? []);
          expect(faults).toBe(vector.faults ?? (vector.record ? 1 : 0));
          if (vector.record) {
            const [reason, at, bytes] = vector.record;
            const address = typeof at === "bigint" ? at : base + BigInt(at.device);
            expect(record).toEqual([2, reason, Number(address % 2n ** 32n), Number(address >> 32n), bytes, 4, 1, 0]);
          } else expect(record).toEqual(new Array(8).fill(0));
        },
      );
    });
  }
});
