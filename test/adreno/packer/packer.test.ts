import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { PackStatus, packConstants } from "../../../src/index.ts";
import { findTool, tools, withTemporaryFolder } from "../../support/oracles.ts";
import { ABSENT, OWN, packInC, packInTypeScript, runtimeFolder, STRICT, TOP_OF_MEMORY } from "./scenario.ts";

const { OK, ARGUMENT, CAPACITY, LAYOUT, BINDING, READ, ALIAS } = PackStatus;

const counting = (first, bytes) => ({
  place: OWN,
  values: Array.from({ length: bytes }, (_, i) => first + i),
  bytes,
  minimum_bytes: bytes,
});

/** A sound call with the fields at these paths changed. */
function scenarioWith(changes) {
  const scenario = {
    capacity: 256,
    constant_bytes: 256,
    upload_alignment: 64,
    ubo_begin: 64,
    ubo_bytes: 128,
    range_count: 2,
    read_count: 2,
    immediate_begin: 208,
    immediate_words: 4,
    ranges: { place: OWN, values: [3, 0, 64, 64, 7, 64, 128, 128] },
    reads: { place: OWN, values: [3, 0, 8, 7, 64, 16] },
    immediates: { place: OWN, values: [0x11223344, 0x89abcdef, 0, 0xffffffff] },
    bindings: { 3: counting(0x10, 8), 7: counting(0x40, 80) },
  };
  for (const [path, value] of Object.entries(changes)) {
    const keys = path.split(".");
    keys.slice(0, -1).reduce((object, key) => object[key], scenario)[keys.at(-1)] = value;
  }
  return scenario;
}

const thirdRead = (...read) => ({ read_count: 3, "reads.values": [3, 0, 8, 7, 64, 16, ...read] });

const CASES = [
  [{}, OK, 144, 104],
  [{ range_count: 0, read_count: 0 }, OK, 16, 0],
  [{ capacity: 255 }, CAPACITY],
  [{ constant_bytes: 16400 }, ARGUMENT],
  [{ upload_alignment: 0 }, LAYOUT],
  [{ range_count: 33 }, ARGUMENT],
  [{ read_count: 4097 }, ARGUMENT],
  [{ "ranges.place": ABSENT }, ARGUMENT],
  [{ "reads.place": ABSENT }, ARGUMENT],
  [{ "immediates.place": ABSENT }, ARGUMENT],
  [{ immediate_begin: 128 }, LAYOUT],
  [{ immediate_begin: 209 }, LAYOUT],
  [{ immediate_words: 3 }, LAYOUT],
  [{ immediate_words: 4097 }, ARGUMENT],
  [{ immediate_begin: 256 }, LAYOUT],
  [{ ubo_begin: 256 }, LAYOUT],
  [{ ubo_bytes: 127 }, LAYOUT],
  [{ "bindings.3.bytes": 7 }, BINDING],
  [{ "bindings.3.place": ABSENT }, BINDING],
  [{ "bindings.3.bytes": 4, "bindings.3.minimum_bytes": 4 }, READ],
  [{ "ranges.values.0": 16 }, LAYOUT],
  [{ "ranges.values.1": 4 }, LAYOUT],
  [{ "ranges.values.2": 0 }, LAYOUT],
  [{ "ranges.values.3": 0 }, LAYOUT],
  [{ "ranges.values.7": 64 }, LAYOUT],
  [{ "reads.values.0": 16 }, READ],
  [{ "reads.values.2": 0 }, READ],
  [{ "reads.values.1": 1 }, READ],
  [{ read_count: 1 }, READ],
  [{ "bindings.3.place": 64 }, ALIAS],
  [{ "immediates.place": 32 }, ALIAS],
  [{ "bindings.3.place": TOP_OF_MEMORY }, ALIAS],
  [{ "ranges.place": 0 }, ALIAS],
  // Beyond the contract's 33.
  [{ missing: 0 }, ARGUMENT],
  [{ missing: 1 }, ARGUMENT],
  [{ missing: 2 }, ARGUMENT],
  [thirdRead(7, 0, 4), READ],
  [thirdRead(7, 60, 8), READ],
  [thirdRead(7, 0xfffffffc, 8), READ],
  [{ ubo_begin: 0xfffffff0, ubo_bytes: 32 }, LAYOUT],
  [{ immediate_words: 0, immediate_begin: 257 }, LAYOUT],
  [{ immediate_words: 0, immediate_begin: 65 }, OK, 128, 104],
  [{ "bindings.3.minimum_bytes": 0 }, BINDING],
  [{ capacity: 300, "bindings.3.place": 256 }, OK, 144, 104],
];

const IMAGE = [
  "6b".repeat(64),
  "1011121314151617".padEnd(128, "0"),
  "808182838485868788898a8b8c8d8e8f".padEnd(128, "0"),
  "6b".repeat(16),
  "44332211efcdab8900000000ffffffff",
  "6b".repeat(32),
].join("");

function expectCases(pack, cases) {
  const results = pack(cases.map(([changes]) => scenarioWith(changes)));
  expect(results[0].image).toBe(IMAGE);
  cases.forEach(([changes, status, written_bytes = 0, padded_bytes = 0], i) => {
    const expected = { status, written_bytes, padded_bytes, changed: status === OK };
    expect(results[i], JSON.stringify(changes)).toMatchObject(expected);
  });
}

test("packConstants gives each case's outcome", () => {
  const hasNoAddress = ([changes]) => changes["bindings.3.place"] !== TOP_OF_MEMORY;
  expectCases(packInTypeScript, CASES.filter(hasNoAddress));
});

test("packConstants refuses numbers that no C field could hold", () => {
  for (const ubo_begin of [-16, 64.5, Number.NaN, "64", 2 ** 32 + 64]) {
    expect(packInTypeScript([scenarioWith({ ubo_begin })])[0]).toMatchObject({ status: LAYOUT, changed: false });
  }
  expect(packConstants({}, [], new Uint8Array(64)).status).toBe(ARGUMENT);
});

describe.skipIf(!tools.clang)("the C packer", () => {
  test("gives each case's outcome", () => expectCases(packInC, CASES));

  test("agrees with packConstants on damaged layouts", () => {
    const words = (name, count) => Array.from({ length: count }, (_, i) => `${name}.values.${i}`);
    const fields = ["constant_bytes", "upload_alignment", "ubo_begin", "ubo_bytes", "immediate_begin"];
    const paths = [...fields, ...words("ranges", 8), ...words("reads", 6), "bindings.7.minimum_bytes"];
    const values = [0, 3, 4, 7, 8, 16, 32, 64, 68, 128, 192, 256, 2 ** 31, 2 ** 32 - 64, 2 ** 32 - 4];
    const changes = fc.dictionary(fc.constantFrom(...paths), fc.constantFrom(...values), { minKeys: 1, maxKeys: 3 });
    const scenarios = fc.sample(changes, { seed: 5, numRuns: 3000 }).map(scenarioWith);
    const results = packInTypeScript(scenarios);
    expect(packInC(scenarios)).toEqual(results);
    expect(new Set(results.map(({ status }) => status))).toEqual(new Set([OK, ARGUMENT, LAYOUT, BINDING, READ]));
    expect(results.filter(({ status, changed }) => changed !== (status === OK))).toEqual([]);
  });
});

const nm = findTool("llvm-nm-22");

describe.skipIf(!tools.clang || !nm)("for arm64 iOS", () => {
  const FLAGS = ["--target=arm64-apple-ios17.0", "-O2", "-ffreestanding", "-fstack-protector-strong", ...STRICT];

  function build(name, text, flags) {
    return withTemporaryFolder((folder) => {
      const object = join(folder, "out.o");
      writeFileSync(join(folder, name), text);
      execFileSync(tools.clang, [...FLAGS, ...flags, "-I", runtimeFolder, "-c", join(folder, name), "-o", object]);
      const imports = execFileSync(nm, ["-u", "-j", object], { encoding: "utf8" }).split("\n").filter(Boolean);
      return { bytes: readFileSync(object), imports };
    });
  }

  test("the packer is a plain Mach-O object that imports next to nothing", () => {
    const { bytes, imports } = build("packer.c", readFileSync(join(runtimeFolder, "air_constants.c")), ["-std=c11"]);
    const word = (at) => bytes.readUInt32LE(at);
    expect([0, 4, 8, 12].map(word)).toEqual([0xfeedfacf, 0x0100000c, 0, 1]);
    const versions = [];
    for (let i = 0, at = 32; i < word(16); i++, at += word(at + 4)) {
      if (word(at) === 0x32) versions.push([word(at + 8), word(at + 12)]);
    }
    expect(versions).toEqual([[2, 17 << 16]]);
    expect(["_memcpy", "_memset", "___stack_chk_fail", "___stack_chk_guard"]).toEqual(expect.arrayContaining(imports));
  });

  test("a C++ caller imports the packer by its plain name", () => {
    const caller = `#include "air_constants.h"
      air_constant_result call(const air_constant_layout *layout, const air_constant_binding *bindings, uint8_t *image) {
        return air_pack_constants(layout, bindings, image, AIR_CONSTANT_MAX_BYTES);
      }`;
    const { imports } = build("caller.cpp", caller, ["-std=c++17", "-fno-exceptions", "-fno-rtti"]);
    expect(imports).toEqual(["_air_pack_constants"]);
  });
});
