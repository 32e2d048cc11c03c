import { beforeAll, describe, expect, test } from "vitest";
import {
  buildBindingTable,
  buildDescriptorGlobal,
  buildDescriptorHeap,
  decodeDescriptorRecord,
  decodeFaults,
  guard,
  resetDescriptorRecord,
} from "../../src/index.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { EVERY_ENGINE, glsl, lacksTools, runAll } from "./engines.ts";

const N = 8;
const HASH = 0x1122334455667788n;
const NONE = 0xabcdef;
const heap = {
  id: 77,
  slots: [
    [5, 3, 0x1],
    [33, 7, 0x118],
    [6, 2, 0x8],
    [34, 8, 0x2],
    [0, 0, 0x17f],
    undefined,
    [6, 9, 0x1],
    [64, 0, 0x8],
  ].map((slot) => slot && { cookie: slot[0], timestamp: slot[1], mask: slot[2] }),
};

/** `record` is the fault bits, the cookie and the slot's mask. */
const VECTORS = [
  { name: "D1", index: 0, wanted: 0x1 },
  { name: "D2", index: 0, wanted: 0x8, record: [2, 5, 0x1], reason: "wrong-type" },
  { name: "D3", index: 1, wanted: 0x8 },
  { name: "D4", index: 1, wanted: 0x100 },
  { name: "D5", index: 1, wanted: 0x140, record: [2, 33, 0x118], reason: "wrong-type" },
  { name: "D6", index: 2, wanted: 0x8, record: [4, 6, 0x8], reason: "destroyed" },
  { name: "D7", index: 3, wanted: 0x2, record: [8, 34, 0x2], reason: "too-new" },
  { name: "D8", index: 3, wanted: 0x2, timestamp: 8 },
  { name: "D9", index: 4, wanted: 0x2 },
  { name: "D10", index: 5, wanted: 0x8, record: [2, 0, 0xffffffff], reason: "never-written" },
  { name: "D11", index: 6, wanted: 0x2, record: [14, 6, 0x1], reason: "wrong-type+destroyed+too-new" },
  { name: "D12", index: 7, wanted: 0x8, record: [4, 64, 0x8], reason: "destroyed" },
  { name: "D13", index: 8, wanted: 0x8, record: [1, 0, 0], reason: "out-of-bounds" },
  { name: "D14", index: 0xffffffff, wanted: 0x1, record: [1, 0, 0], reason: "out-of-bounds" },
];

const SHADER = `layout(binding = 0) buffer Io { uint first; uint second; };
layout(binding = 1) buffer Slot { uint value; } slots[];
void main() {
  if (first != ${NONE}) first = slots[first].value;
  if (second != ${NONE}) second = slots[second].value;
}`;

const freshGlobal = (timestamp = 7) => buildDescriptorGlobal({ timestamp, live: [5, 33, 34] });

test("the tables are those of the vectors, word for word", () => {
  expect([...freshGlobal()]).toEqual([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7, 0x21, 0x6]);
  expect([...buildDescriptorHeap(heap)]).toEqual([
    8, 77, 5, 3, 1, 33, 7, 0x118, 6, 2, 8, 34, 8, 2, 0, 0, 0x17f, 0, 0, 0xffffffff, 6, 9, 1, 64, 0, 8,
  ]);
});

describe.skipIf(lacksTools).each(["heap", "per-binding"])("the %s layout", (layout) => {
  const guarded = new Map();
  /** Slot i holds 100 + i, and so does the one after the heap, to show which index was used. */
  const onFault = layout === "heap" ? 100 + N : 0;

  function jobFor(wanted, indices, global) {
    if (!guarded.has(wanted)) {
      const descriptors = { layout, hash: HASH, wanted: [{ set: 0, binding: 1, mask: wanted }] };
      guarded.set(wanted, guard(glsl(SHADER), { descriptors }));
      expect(validationErrors(guarded.get(wanted).code)).toBe("");
    }
    const { code, bindings, logBytes } = guarded.get(wanted);
    const table = layout === "heap" ? buildDescriptorHeap(heap) : buildBindingTable([{ set: 0, binding: 1, ...heap }]);
    const slots = Array.from({ length: N + 1 }, (_, element) => [
      `slot${element}`,
      { set: 0, binding: 1, element, u32: [100 + element] },
    ]);
    const buffers = {
      io: { set: 0, binding: 0, u32: indices },
      ...Object.fromEntries(slots),
      log: { ...bindings.log, size: logBytes },
      global: { ...bindings.descriptorGlobal, u32: global },
      heap: { ...bindings.descriptorHeap, u32: table },
    };
    return { shader: code, buffers };
  }

  const recordOf = ({ buffers }) => decodeDescriptorRecord(Uint32Array.from(buffers.global.u32));
  const faultsOf = ({ buffers }, wanted) => decodeFaults(Uint32Array.from(buffers.log.u32), guarded.get(wanted));
  const D2 = { hash: HASH, index: 0, heapId: 77, cookie: 5, site: 2, wantedMask: 8, slotMask: 1, faultBits: 2 };
  const D6 = { ...D2, index: 2, cookie: 6, site: 1, slotMask: 8, faultBits: 4 };

  describe.each(EVERY_ENGINE)("on %s", (engine) => {
    let results = [];
    beforeAll(() => {
      const jobs = VECTORS.map(({ index, wanted, timestamp }) => jobFor(wanted, [index, NONE], freshGlobal(timestamp)));
      results = runAll(engine, [...jobs, jobFor(0x8, [2, 0], freshGlobal())]);
    });

    test.each(VECTORS.map((vector, i) => ({ ...vector, i })))("$name", ({ i, index, wanted, record, reason }) => {
      const result = results[i];
      expect(result.buffers.io.u32[0]).toBe(record ? onFault : 100 + index);
      const [faultBits, cookie, slotMask] = record ?? [];
      expect(recordOf(result)).toEqual(
        record && { hash: HASH, index, heapId: 77, cookie, count: 1, site: 1, wantedMask: wanted, slotMask, faultBits },
      );
      expect(faultsOf(result, wanted)).toMatchObject(record ? [{ kind: "descriptor", count: 1, line: 4, reason }] : []);
    });

    test("the global words after D11", () => {
      expect(results[10].buffers.global.u32.slice(0, 11)).toEqual([
        0x55667788, 0x11223344, 6, 77, 6, 1, 1, 2, 1, 14, 7,
      ]);
    });

    test("D15", () => {
      expect(recordOf(results.at(-1))).toEqual({ ...D6, count: 2 });
      expect(faultsOf(results.at(-1), 0x8)).toMatchObject([
        { site: 1, count: 1, reason: "destroyed" },
        { site: 2, count: 1, reason: "wrong-type" },
      ]);
    });

    test("D16", () => {
      const global = Uint32Array.from(results[5].buffers.global.u32);
      resetDescriptorRecord(global);
      expect(recordOf(runAll(engine, [jobFor(0x8, [NONE, 0], global)])[0])).toEqual({ ...D2, count: 1 });
    });
  });
});
