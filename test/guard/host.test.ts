import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  buildBindingTable,
  buildDescriptorGlobal,
  buildDescriptorHeap,
  buildRangeIndex,
  buildRangeTable,
  cHeader,
  decodeDescriptorRecord,
  decodeFaultRecord,
  decodeFaults,
  decodeFirstFault,
  decodeWrittenPages,
  faultBufferBytes,
  formatFaults,
  guard,
  rangeIndexBytes,
  readRangeTable,
  resetDescriptorRecord,
  run,
  ShaderError,
} from "../../src/index.ts";
import { compileGlsl, findTool, tools, withTemporaryFolder } from "../support/oracles.ts";
import { glsl, lacksTools, wordsOf } from "./engines.ts";

const MAP = {
  version: 1,
  hash: "1122334455667788",
  bindings: { log: { set: 1, binding: 0 } },
  siteCount: 2,
  entryPoints: [{ name: "main", stage: "Fragment", invocation: ["FragCoord.x", "FragCoord.y"] }],
  sites: [
    { id: 1, kind: "index", word: 9, instruction: "OpStore" },
    {
      id: 2,
      kind: "address",
      word: 40,
      instruction: "%7 = OpLoad",
      function: "walk",
      file: "a.frag",
      line: 12,
      source: "\tsum += n.value;",
      variable: "n.value",
      access: "read",
    },
  ],
};
const RANGES = [
  { name: "nodes", begin: 0x10000, size: 64 },
  { name: "edges", begin: "0x10050", size: 16, permissions: 1 },
];

function logWith(reason, address, root = 0, bytes = 4) {
  const log = new Uint32Array(4 + 16 * 2);
  log.set([1, 2, 0x55667788, 0x11223344]);
  log.set([3, 1, 1, 0, reason, 5, 6, 0, 0, address, 0, bytes, root, 0], 20);
  return log;
}

describe("the range table", () => {
  test("is sorted, with the compatible bytes", () => {
    const table = buildRangeTable([
      { begin: 0x2_0000_2000n, size: 16, device: 0xd020, permissions: 1 },
      { begin: 0x1000, end: 0x1010, device: 0xa000 },
    ]);
    expect(wordsOf(table)).toEqual([
      1, 2, 32, 0, 0x1000, 0, 0x1010, 0, 0xa000, 0, 3, 0, 0x2000, 2, 0x2010, 2, 0xd020, 0, 1, 0,
    ]);
    expect(wordsOf(buildRangeTable([]))).toEqual([1, 0, 32, 0]);
  });

  test("merges aliased buffers, and covers exactly what they cover", () => {
    const ranges = fc.array(
      fc.record({ begin: fc.integer({ min: 1, max: 60 }), size: fc.integer({ min: 1, max: 12 }) }),
    );
    const coversSame = fc.property(ranges, (given) => {
      const merged = readRangeTable(buildRangeTable(given));
      for (let at = 0; at < 75; at++) {
        const isCovered = given.some(({ begin, size }) => begin <= at && at < begin + size);
        expect(merged.filter(({ begin, end }) => begin <= at && at < end).length).toBe(Number(isCovered));
      }
    });
    fc.assert(coversSame, { seed: 1 });
    expect(
      readRangeTable(
        buildRangeTable([
          { begin: 8, size: 8 },
          { begin: 16, size: 8 },
        ]),
      ).length,
    ).toBe(2);
  });

  test.each([
    [
      [
        { name: "outer", begin: 0x1000, end: 0x1100, device: 0xa000 },
        { begin: 0x1010, end: 0x1020, device: 0xb000 },
      ],
      "`outer` and the range [0x1010, 0x1020) overlap, from 0x1010 on",
    ],
    [
      [
        { begin: 8, size: 8 },
        { begin: 12, size: 8, permissions: 1 },
      ],
      "only if their permissions are equal",
    ],
    [[{ name: "a", begin: 8, size: 0 }], "range `a` is empty"],
    [[{ begin: 2n ** 64n - 8n, size: 8 }], "range 0 wraps"],
    [[{ begin: 8, size: 16, device: 2n ** 64n - 4n }], "range 0 wraps"],
    [[{ begin: 8, size: 8, device: 0 }], "device address 0"],
    [[{ begin: 2 ** 60, size: 8 }], "the begin of range 0 must be a whole number"],
    [[{ begin: 8 }], "either a size or an end"],
    [[null], "range 0 must be an object"],
    [[{ begin: 8, size: 8, permission: 1 }], 'range 0 has the unknown key "permission"'],
  ])("is refused: %#", (ranges, message) => {
    expect(() => buildRangeTable(ranges)).toThrow(message);
  });
});

test("the descriptor tables refuse what they cannot hold", () => {
  const heap = { set: 0, binding: 1, slots: [] };
  expect(() => buildBindingTable([heap, heap])).toThrow("set 0, binding 1 is listed twice");
  expect(() => buildBindingTable([{ ...heap, set: 32 }])).toThrow("a set must be a whole number from 0 to 31");
  expect(() => buildDescriptorGlobal({ live: [-1] })).toThrow("a cookie must be");
});

test.each([
  [() => buildDescriptorHeap({ slots: [{ mask: 1, cooky: 5 }] }), 'a slot has the unknown key "cooky"'],
  [() => buildDescriptorHeap(), "the heap must be an object"],
  [() => buildBindingTable([null]), "a binding must be an object"],
  [() => buildDescriptorGlobal({ alive: [1] }), 'the state has the unknown key "alive"'],
  [() => resetDescriptorRecord([]), "must be a Uint8Array or a Uint32Array"],
  [() => readRangeTable([]), "must be a Uint8Array or a Uint32Array"],
  [() => buildRangeIndex(5), "must be a Uint8Array or a Uint32Array"],
  [() => rangeIndexBytes("many"), "the number of ranges must be a whole number"],
  [() => faultBufferBytes("many"), "the number of page slots must be a whole number"],
  [() => decodeFaults(new Uint8Array(), MAP, { range: [] }), 'options has the unknown key "range"'],
  [() => cHeader(MAP, { name: 1 }), "name must be text"],
  [() => formatFaults({}), "the faults must be a list"],
])("a misspelt key or an argument of the wrong type is refused: %#", (call, message) => {
  expect(call).toThrow(ShaderError);
  expect(call).toThrow(message);
});

test("a descriptor record is reset in bytes as in words", () => {
  const [words, other] = [0, 1].map(() => new Uint32Array(16).fill(0x01010101));
  resetDescriptorRecord(words);
  resetDescriptorRecord(new Uint8Array(other.buffer));
  expect(decodeDescriptorRecord(words)).toBeUndefined();
  expect(other).toEqual(words);
});

describe("reports", () => {
  test("give the place, the cause, the count and the first invocation", () => {
    expect(formatFaults(decodeFaults(logWith(1, 0x10044), MAP, { ranges: RANGES }))).toBe(
      `a.frag:12: address fault: read of 4 bytes through \`n.value\` at 0x10044, 4 bytes past the end of \`nodes\` (64 bytes)
    12 |     sum += n.value;
    in walk (site 2, %7 = OpLoad at word 40)
    4294967299 times, first in Fragment entry point main, FragCoord (5, 6)
    the read gave zero
    a loop then ran out of its budget of iterations, and was left early

4294967299 faults at 1 site
`,
    );
    expect(formatFaults(decodeFaults(new Uint8Array(145).subarray(1), MAP))).toBe("no faults\n");
  });

  test.each([
    [[1, 0x1004c], "4 bytes before the start of `edges` (16 bytes)"],
    [[1, 0x1003e], "running 2 bytes past the end of `nodes` (64 bytes)"],
    [[1, 0x10050, 0x10000], "16 bytes past the end of `nodes` (64 bytes), and inside `edges`"],
    [[1, 8], "8 bytes from a null pointer"],
    [[2, 0x10054], "4 bytes into `edges` (16 bytes), which is read-only"],
    [[3, 0x10000, 0, 0], "whose offset leaves the address space"],
    [[4, 0x10000], "bind it with exactly its size"],
    [[7, 0x10002], "which is not aligned, 2 bytes into `nodes` (64 bytes)"],
    [[6, 0x10000], "for reason 6"],
  ])("tell the address beside the nearest range: %j", (fault, ending) => {
    const [{ message }] = decodeFaults(logWith(...fault), MAP, { ranges: RANGES });
    expect(message.slice(-ending.length)).toBe(ending);
  });

  test("come from the compatible record too", () => {
    const record = Uint32Array.of(2, 1, 0x1020, 0, 1, 4, 2, 1);
    expect(decodeFaultRecord(record)).toEqual({ reason: 1, address: 0x1020n, bytes: 1, stage: 4, site: 2 });
    expect(decodeFirstFault(record, MAP)).toMatchObject([{ line: 12, address: "0x1020", reason: "unmapped" }]);
    expect(decodeFaultRecord(new Uint32Array(8))).toBeUndefined();
    const pages = Uint32Array.of(...record, 1, 0, 6, 2, 0, 0, 4, 1);
    expect(decodeWrittenPages(pages)).toEqual({ pages: [3n, 2n ** 26n + 5n], overflowed: true });
  });

  test.each([
    [
      () => decodeFaults(logWith(1, 8).subarray(0, 30), MAP),
      "for 2 sites is too short: it has 120 bytes, and needs 144",
    ],
    [() => decodeFaults(new Uint8Array(0), MAP), "the fault log is too short"],
    [
      () => decodeFaults(logWith(1, 8), { ...MAP, hash: "0".repeat(16), siteCount: 9 }),
      "the site map is from another shader",
    ],
    [() => decodeFaults(logWith(1, 8), { ...MAP, version: 2 }), "the site map has version 2"],
    [() => decodeFaults(logWith(1, 8), {}), "this is not a site map"],
    [() => decodeFaults(logWith(1, 8).fill(0, 0, 4), MAP), "has no header"],
    [() => decodeFaults(logWith(1, 8).fill(2, 0, 1), MAP), "not a fault log of version 1"],
    [() => decodeFaultRecord(new Uint8Array(31)), "the fault buffer is too short"],
    [() => decodeFaultRecord(Uint32Array.of(1, 0, 0, 0, 0, 0, 0, 0)), "half written"],
    [() => decodeFaultRecord(Uint32Array.of(0, 1, 0, 0, 0, 0, 0, 0)), "marked empty but holds data"],
    [() => decodeFirstFault(Uint32Array.of(2, 1, 0, 0, 1, 4, 1, 0), MAP), "from another shader"],
  ])("are refused, with the cause: %#", (decode, message) => {
    expect(decode).toThrow(message);
  });

  test("are printable text or a diagnostic, whatever a site map holds", () => {
    const keys = ["siteCount", "entryPoints", "sites", "bindings"];
    const siteKeys = [...Object.keys(MAP.sites[1]), "facts", "column"];
    const isHandled = fc.property(
      fc.constantFrom(...keys, ...siteKeys),
      fc.oneof(fc.jsonValue(), fc.constant("\x1b[2J")),
      (key, value) => {
        const map = keys.includes(key)
          ? { ...MAP, [key]: value }
          : { ...MAP, sites: [{ ...MAP.sites[1], [key]: value }] };
        try {
          return !(formatFaults(decodeFaults(logWith(1, 8), map)) + cHeader(map)).includes("\x1b");
        } catch (error) {
          return error instanceof ShaderError;
        }
      },
    );
    fc.assert(isHandled, { seed: 2, numRuns: 1000 });
  });

  test.skipIf(lacksTools).each([["-g"], ["-gVS"]])("quote the source of a module built with %s", (flag) => {
    const padding = `// ${"long enough to be continued ".repeat(40)}\n`.repeat(300);
    const shader = compileGlsl(
      `#version 460\nlayout(binding = 0) buffer Io { uint a[]; };\n${padding}void main() {\n  a[a[0]] = 1; // é\n}`,
      "comp",
      [flag],
    );
    const { faults } = run({ shader, buffers: { io: { set: 0, binding: 0, u32: [4] } } }, { guard: true });
    expect(faults).toMatchObject([{ line: 304, source: "  a[a[0]] = 1; // é", variable: "a", index: 4, length: 1 }]);
  });
});

describe.skipIf(lacksTools || !tools.cc)("the C header", () => {
  const ranges = [
    [0x7000_0100, 0x40, 1],
    [0x7000_0000, 0x100, 3],
    [0x9_0000_0000, 0x1_4000_0000, 3],
  ];
  const PROGRAM = `#include <stdio.h>
#include "a.h"
#include "b.h"
int main(void) {
  sw_range ranges[] = {${ranges.map(([begin, size, permissions]) => `{${begin}, ${begin + size}, ${begin}, ${permissions}, 0}`)}};
  static uint64_t table[14], index[2 + 2 * 4096];
  if (sw_write_range_table(table, ranges, 3)) return 1;
  sw_write_range_index(index, 4096, ranges, 3);
  fwrite(table, 1, sw_range_table_bytes(3), stdout);
  fwrite(index, 1, sw_range_index_bytes(4096), stdout);
  ranges[0].end++;
  printf("%s|%u %u %u|%s|%u", sw_write_range_table(table, ranges, 3), A_B_LOG_SET, A_B_DESCRIPTOR_HEAP_BINDING, A_B_LOG_BYTES,
    shader2_sites()[1].source, sw_directory_row(1, 2));
  return 0;
}`;

  test("compiles as C and C++, keeps text as text, and builds the tables that the library does", () => {
    const source = '*/ "??/\\\n%s é';
    const map = guard(glsl("layout(binding = 0) buffer B { uint i; } b[]; void main() { b[b[0].i].i = 1; }"));
    const output = withTemporaryFolder((folder) => {
      writeFileSync(join(folder, "a.h"), cHeader(map, { name: "a.b" }));
      writeFileSync(
        join(folder, "b.h"),
        cHeader({ ...MAP, sites: [MAP.sites[0], { ...MAP.sites[1], source }] }, { name: "2" }),
      );
      writeFileSync(join(folder, "main.c"), PROGRAM);
      const strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", "main.c"];
      const cxx = findTool("c++");
      if (cxx) execFileSync(cxx, ["-std=c++11", "-fsyntax-only", "-x", "c++", ...strict], { cwd: folder });
      execFileSync(tools.cc, ["-std=c99", "-o", "main", ...strict], { cwd: folder });
      return execFileSync(join(folder, "main"));
    });
    const table = buildRangeTable(ranges.map(([begin, size, permissions]) => ({ begin, size, permissions })));
    expect(new Uint8Array(output.subarray(0, table.length))).toEqual(table);
    const index = output.subarray(table.length);
    const windowAt = (address) => {
      const at = 16 + 16 * Number((BigInt(address) >> BigInt(index.readUInt32LE(0))) & BigInt(index.readUInt32LE(4)));
      return [Number(index.readBigUInt64LE(at)), index.readUInt32LE(at + 8), index.readUInt32LE(at + 12)];
    };
    // A window may be missing, but none may permit more than a range does.
    for (let slot = 0; slot < 4096; slot++) {
      const [begin, readable, writable] = windowAt(slot * 2 ** index.readUInt32LE(0));
      const holder = ranges.find(([first, size]) => first <= begin && begin + readable <= first + size);
      expect(readable + writable === 0 || writable === (holder[2] === 3 ? readable : 0)).toBe(true);
    }
    const [begin, readable] = windowAt(0xa_3000_0000);
    expect(begin <= 0xa_3000_0000 && 0xa_3000_0000 < begin + readable).toBe(true);
    expect(index.subarray(16 + 16 * 4096).toString()).toBe(`two ranges overlap|1 5 144|${source}|66`);
  });
});

test("a host's records may have fields of its own", () => {
  const range = { begin: 8, size: 8 };
  expect(buildRangeTable([{ ...range, buffer: {}, id: 3, base: 0 }])).toEqual(buildRangeTable([range]));
  expect(buildDescriptorHeap({ slots: [{ mask: 1, view: 7 }], label: "" })).toEqual(
    buildDescriptorHeap({ slots: [{ mask: 1 }] }),
  );
});
