import { inflateSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MAX_ENTRY_BYTES } from "../../src/base/limits.ts";
import { assemble } from "../../src/index.ts";
import { unpackModule } from "../../src/spirv/archive/entry.ts";
import { ArchiveScanner } from "../../src/spirv/archive/scanner.ts";
import { ARCHIVE_HEADER, archiveEntry, hashName, moduleEntry, modulePayload } from "../support/fossilize.ts";
import { refusalOf } from "./helpers.ts";
import { DOUBLER, triangle } from "./samples.ts";

const [a, b] = [assemble(DOUBLER), assemble(triangle("vs"))];
const inflate = (stored, maxOutputLength) => inflateSync(stored, { maxOutputLength });
const archiveOf = (...entries) => Buffer.concat([ARCHIVE_HEADER, ...entries]);

/** Each entry's name, and its module or the code of its refusal. */
function read(archive, pieceSize = 1 << 16, unpack = inflate) {
  const scanner = new ArchiveScanner();
  const entries = [];
  for (let at = 0; at < archive.length; at += pieceSize)
    entries.push(...scanner.push(archive.subarray(at, at + pieceSize)));
  return [...entries, ...scanner.finish()].map((entry) => {
    let module: Uint8Array | undefined;
    const refusal = refusalOf(() => {
      module = unpackModule(entry, unpack);
    });
    return [entry.name, refusal?.code ?? module];
  });
}

describe("an archive", () => {
  const old = { shaderModules: { [hashName(3)]: { codeSize: b.length, code: Buffer.from(b).toString("base64") } } };
  const whole = archiveOf(
    moduleEntry(0, a),
    archiveEntry(9, Buffer.from("{}"), { tag: 6 }),
    moduleEntry(2, b, { format: 1, checksum: 0 }),
    moduleEntry(2, a),
    archiveEntry(3, Buffer.from(JSON.stringify(old))),
  );
  const modules = [
    [hashName(0), a],
    [hashName(2), b],
    [hashName(3), b],
  ];

  test.each([1, 7, 56, 1000, 1 << 16])("gives its modules, the first of a hash, in pieces of %i bytes", (size) => {
    expect(read(whole, size)).toEqual(modules);
  });

  test("may be cut anywhere in its last entry", () => {
    const last = moduleEntry(4, a);
    for (let length = 0; length < last.length; length += 5) {
      expect(read(Buffer.concat([whole, last.subarray(0, length)]), 300)).toEqual(modules);
    }
  });

  const stored = moduleEntry(2, b).length - 56;
  test.each([
    ["CRC", moduleEntry(2, b, { checksum: 1 })],
    ["format", moduleEntry(2, b, { format: 3 })],
    ["decoded size, too small", moduleEntry(2, b, { decodedSize: 10 })],
    ["decoded size, too large", moduleEntry(2, b, { decodedSize: 1e6, format: 1 })],
    ["stored size, too small", moduleEntry(2, b, { storedSize: stored - 90 })],
    ["stored size, too large", moduleEntry(2, b, { storedSize: stored + 90 })],
    ["stored size, past the end", moduleEntry(2, b, { storedSize: 1e6 })],
    ["stored size, past the limit", moduleEntry(2, b, { storedSize: 2 ** 32 - 1 })],
    ["JSON", archiveEntry(2, Buffer.from("null"))],
    ["codeSize", archiveEntry(2, modulePayload(2, b, { codeSize: b.length - 4 }))],
    ["varintSize", archiveEntry(2, modulePayload(2, b, { varintSize: 1e6 }))],
    ["varintOffset", archiveEntry(2, modulePayload(2, b, { varintOffset: -1 }))],
  ])("loses one entry alone to a wrong %s", (_, entry) => {
    expect(read(archiveOf(moduleEntry(1, a), entry, moduleEntry(3, a)), 100)).toEqual([
      [hashName(1), a],
      [hashName(2), "archive/damaged"],
      [hashName(3), a],
    ]);
  });

  test("refuses an entry past the limit without inflating it", () => {
    const bomb = archiveOf(moduleEntry(1, a, { decodedSize: MAX_ENTRY_BYTES + 1 }));
    expect(read(bomb, 100, () => expect.unreachable())).toEqual([[hashName(1), "archive/too-large"]]);
  });

  test("keeps the other entries whatever byte of one is changed", () => {
    const middle = moduleEntry(2 ** 40 + 0x222, b);
    const property = fc.property(fc.nat(middle.length - 1), fc.integer({ min: 1, max: 255 }), (at, flip) => {
      const changed = Buffer.from(middle);
      changed[at] ^= flip;
      const found = read(archiveOf(moduleEntry(1, a), changed, moduleEntry(3, a)), 97);
      expect([found[0], found.at(-1)]).toEqual([
        [hashName(1), a],
        [hashName(3), a],
      ]);
      for (const [, module] of found.slice(1, -1)) if (typeof module !== "string") expect(module).toEqual(b);
    });
    fc.assert(property, { seed: 6, numRuns: 400 });
  });

  test("says so if it holds no SPIR-V, or has another version", () => {
    const cache = archiveOf(archiveEntry(1, Buffer.alloc(5 << 20, "0"), { tag: 0xabcdef, format: 1 }));
    expect(refusalOf(() => read(cache))?.message).toContain("holds no SPIR-V");
    expect(refusalOf(() => read(Buffer.from(whole).fill(9, 15, 16)))?.code).toBe("archive/version");
  });
});
