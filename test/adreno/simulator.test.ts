// The simulator's rules, on listings written for each. Mesa's compiler is the source of the rules.
import { describe, expect, test } from "vitest";
import { SystemSlot } from "../../src/adreno/interface/slots.ts";
import { assembleListing } from "../../src/adreno/isa/listing.ts";
import { simulateCompute } from "../../src/adreno/simulator/engine.ts";
import { collectResult, loadJob } from "../../src/job/load.ts";
import { floatBits } from "../../src/semantics/bits.ts";

const LANES = 4;
const SETTLE = "(sy)(ss)(jp)(rpt5)nop";

/** Four lanes start with their number in r0.x, and give what they leave in r3.w. Lines are parted by `|`. */
function run(listing, record = {}) {
  const tail = `${SETTLE}|stib.b.untyped.1d.u32.1.imm.base0 r3.w, r0.x, 0|end`;
  const words = assembleListing(`${listing}|${tail}`.replaceAll("|", "\n"));
  const ir3 = {
    stage: "compute",
    code_dwords: words.length,
    constant_bytes: 64,
    upload_alignment_bytes: 64,
    max_full_register: 3,
    max_half_register: -1,
    branch_stack: 1,
    subgroup_size: 64,
    private_bytes_per_fiber: 8,
    shared_bytes: 16,
    workgroup_size: [LANES, 1, 1],
    allocations: [],
    ubo_ranges: [],
    source_reads: [],
    immediates: { destination_begin: 0, padded_words: 4, values: [10, 11, 12, floatBits(1.5)] },
    driver_parameters: [],
    buffer_slots: [],
    descriptors: [{ set: 0, binding: 0, type: "storageBuffer", count: 1, base: 0, index: 0, stride: 2 }],
    inputs: [{ slot: SystemSlot.LocalInvocationId, register_id: 0, component_mask: 1, system_value: true }],
    ...record,
  };
  const loaded = loadJob({
    shader: new Uint8Array(4),
    stepLimit: 1000,
    buffers: { io: { set: 0, binding: 0, u32: [5, 6, 7, 8] } },
  });
  simulateCompute({ code: new Uint8Array(words.buffer), ir3 }, loaded.dispatch.environment).dispatch([1, 1, 1]);
  return collectResult(loaded).buffers.io.u32;
}

const LOAD = "ldib.b.untyped.1d.u32.1.imm.base0 r1.x, r0.x, 0";
const IS_LOW = "cmps.u.lt p0.x, r0.x, 2|(rpt4)nop";
const each = (value) => Array(LANES).fill(value);

describe("runs, but stops without the part in braces:", () => {
  test.each([
    ["ALU to ALU", "add.u r1.x, r0.x, 1|{(rpt1)}nop|add.u r3.w, r1.x, 1", "missing-delay", [2, 3, 4, 5]],
    [
      "the third source of mad",
      "{(nop1) }add.u r1.x, r0.x, 1|mad.u24 r3.w, r0.x, r0.x, r1.x",
      "missing-delay",
      [1, 3, 7, 13],
    ],
    [
      "ALU to memory",
      `(nop3) xor.b r1.y, r0.x, 1|{(rpt1)}nop|${LOAD.replace("r0.x", "r1.y")}|(sy)mov.u32u32 r3.w, r1.x`,
      "missing-delay",
      [6, 5, 8, 7],
    ],
    [
      "half of a full register",
      "(nop3) shl.b r1.x, r0.x, 16|{(rpt1)}nop|cov.u16u32 r3.w, hr2.y",
      "missing-delay",
      [0, 1, 2, 3],
    ],
    [
      "a0.x",
      "(nop3) add.u hr2.x, r0.x, 0|mova a0.x, hr2.x|(rpt3)nop|{nop}|mov.u32u32 r3.w, c<a0.x>",
      "missing-delay",
      [10, 11, 12, floatBits(1.5)],
    ],
    [
      "a repeat's last result",
      "(rpt2)mov.u32u32 r1.x, (r)c0.x|{(rpt1)}nop|mov.u32u32 r3.w, r1.z",
      "missing-delay",
      each(12),
    ],
    ["a load's result", `${LOAD}|{(sy)}mov.u32u32 r3.w, r1.x`, "missing-sync", [5, 6, 7, 8]],
    ["a write over a load's result", `${LOAD}|{(sy)}mov.u32u32 r1.x, 1|mov.u32u32 r3.w, 2`, "missing-sync", each(2)],
    [
      "a special function's result",
      "rcp r1.x, (2.0)|{(ss)}mov.u32u32 r3.w, r1.x",
      "missing-sync",
      each(floatBits(0.5)),
    ],
    [
      "a store's source",
      "shl.b r1.x, r0.x, 2|(rpt4)nop|stl.u32 l[r1.x], r0.x, 1|ldl.u32 r3.w, l[r1.x], 1|{(ss)}mov.u32u32 r1.x, 0",
      "missing-sync",
      [0, 1, 2, 3],
    ],
    [
      "a load's source",
      `mov.u32u32 r1.y, 1|(rpt4)nop|${LOAD.replace("r1.x, r0.x", "r3.w, r1.y")}|{(sy)}mov.u32u32 r1.y, 0`,
      "missing-sync",
      each(6),
    ],
    [
      "a shared register",
      "add.u r48.x, c0.x, 1|add.u r48.y, r48.x, 1|{(ss)}add.u r3.w, r48.y, r0.x",
      "missing-sync",
      [12, 13, 14, 15],
    ],
    ["a barrier", "bar.g|(ss)nop|{(sy)}mov.u32u32 r3.w, 1", "missing-sync", each(1)],
    [
      "a preamble",
      "shps #main|add.u r48.x, c0.x, 1|(ss)nop|stc.u32 c[4], r48.x, 1|(sy){(ss)}shpe|main:|mov.u32u32 r3.w, c1.x",
      "missing-sync",
      each(11),
    ],
    [
      "lanes that meet",
      `mov.u32u32 r3.w, 1|${IS_LOW}|br p0.x, #on|mov.u32u32 r3.w, 2|on:|{(jp)}nop`,
      "missing-join",
      [1, 1, 2, 2],
    ],
    [
      "lanes that leave a loop",
      "mov.u32u32 r3.w, 0|(rpt1)nop|again:|(nop2) add.u r3.w, r3.w, 1|cmps.u.lt p0.x, r3.w, r0.x|(rpt4)nop|br p0.x, #again|{(jp)}nop",
      "missing-join",
      [1, 1, 2, 3],
    ],
  ])("%s", (_, listing, code, expected) => {
    expect(run(listing.replace(/[{}]/g, ""))).toEqual(expected);
    expect(() => run(listing.replace(/\{.*\}/, ""))).toThrow(expect.objectContaining({ code: `simulate/${code}` }));
  });
});

test("a stop names the instruction, and the one that it needed to wait for", () => {
  expect(() => run("rcp r1.x, (2.0)|mov.u32u32 r3.w, r1.x")).toThrow(
    'the compute shader reads r1.x without (ss) after instruction 0, "rcp r1.x, (2.0)" (at instruction 1, "mov.u32u32 r3.w, r1.x")',
  );
});

test.each([
  [
    "one arm does not wait for the other's load",
    `${IS_LOW}|br p0.x, #low|${LOAD.replace("r1.x", "r3.w")}|jump #on|low:|(jp)mov.u32u32 r3.w, 1|on:`,
    [1, 1, 7, 8],
  ],
  ["predication", `${IS_LOW}|predt|mov.u32u32 r3.w, 1|predf|mov.u32u32 r3.w, 2|prede`, [1, 1, 2, 2]],
  ["two halves make a full register", "mov.u16u16 hr7.z, 1|mov.u16u16 hr7.w, 2", each(0x20001)],
  [
    "a half source narrows a constant",
    "(nop2) add.f hr2.x, hc0.w, h(1.0)|cov.f16f32 r3.w, hr2.x",
    each(floatBits(2.5)),
  ],
  ["a conversion rounds toward zero", "cov.u32f32 r3.w, 0xffffffff", each(floatBits(2 ** 32) - 1)],
  ["unless it says otherwise", "cov.u32f32 (even)r3.w, 0xffffffff", each(floatBits(2 ** 32))],
  [
    "mad rounds its product",
    "mov.u32u32 r1.x, 0x3f800800|mov.u32u32 r1.y, 0xbf801000|(rpt1)nop|mad.f32 r3.w, r1.x, r1.x, r1.y",
    each(0),
  ],
  ["denormals are flushed", "mov.u32u32 r1.x, 5|(rpt1)nop|add.f r3.w, r1.x, r1.x", each(0)],
  ["swz swaps", "mov.u32u32 r3.w, 1|mov.u32u32 r1.x, 2|(rpt1)nop|swz.u32u32 r1.x, r3.w, r3.w, r1.x", each(2)],
  [
    "the first lane writes a shared register",
    `${IS_LOW}|br p0.x, #on|mov.u32u32 r48.x, r0.x|on:|(ss)(jp)mov.u32u32 r3.w, r48.x`,
    each(2),
  ],
  ["a ballot", `${IS_LOW}|br p0.x, #on|movmsk.w64 r48.x|on:|(ss)(jp)mov.u32u32 r3.w, r48.x`, each(12)],
  ["a read past a buffer's end gives zero", LOAD.replace("r1.x, r0.x", "r3.w, r0.x+2"), [7, 8, 0, 0]],
])("%s", (_, listing, expected) => {
  expect(run(listing)).toEqual(expected);
});

test.each([
  ["register-count", "mov.u32u32 r4.x, 0"],
  ["constants", "mov.u32u32 r1.x, c4.x"],
  ["local-range", "ldl.u32 r1.x, l[r0.x+16], 1"],
  ["private-range", "ldp.u32 r1.x, p[r0.x], 3"],
  ["misaligned-address", "ldl.u32 r1.x, l[r0.x], 1"],
  ["unmapped-address", "ldg.u32 r1.x, g[r0.x], 1"],
  ["descriptor", LOAD.replace("base0", "base1")],
  ["descriptor", "ldc.offset0.1.imm r1.x, 0, 3"],
  ["branch-stack", `${IS_LOW}|br p0.x, #on|nop|on:`, { branch_stack: 0 }],
  ["operands", "add.u r1.x, c0.x, c0.y"],
  ["operands", "add.u r1.x, 1, 2"],
  ["operands", "add.u r48.x, r0.x, 2"],
  ["operands", "mad.u24 r1.x, r0.x, r48.x, r0.x"],
  ["operands", "ldc.offset2.3.imm r1.x, 0, 3"],
  ["missing-delay", "(rpt1)mov.u32u32 r1.y, (r)r1.x"],
  ["step-limit", "again:|jump #again"],
  ["unsupported", "raw 0xffffffffffffffff"],
  ["unsupported", "jump #-5"],
])("stops with %s on %s", (code, listing, record) => {
  expect(() => run(listing, record)).toThrow(expect.objectContaining({ code: `simulate/${code}` }));
});
