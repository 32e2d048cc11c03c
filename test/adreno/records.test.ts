// What the compiler tells a driver, held against the listing, the packers and a model of the constant image.

import { describe, expect, test } from "vitest";
import { assembleListing } from "../../src/adreno/isa/listing.ts";
import { compile, constantLayoutOf, listing, PackStatus, packConstants, run, ShaderError } from "../../src/index.ts";
import { sample, samplePaths } from "../air/metal/support.ts";
import { corpusModules, hasCorpus, takesAll } from "../support/corpus.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { OWN, packInC, packInTypeScript, UNTOUCHED } from "./packer/scenario.ts";

const byteOf = (slot, i) => (29 * slot + 7 * i) % 256;

function stagesOf(bytes) {
  try {
    return compile(bytes, { target: "a740" }).stages;
  } catch (error) {
    if (error instanceof ShaderError) return [];
    throw error;
  }
}

/** Gives every buffer exactly its minimum. */
function scenarioOf({ ir3, interface: declared }) {
  const { ranges, reads, immediates, ...layout } = constantLayoutOf(ir3);
  const buffers = declared.inputs.filter(
    ({ kind, index }) => kind === "air.buffer" && ranges.some(({ binding }) => binding === index),
  );
  const bindingOf = ({ index, minimum_bytes }) => {
    const values = Array.from({ length: minimum_bytes }, (_, i) => byteOf(index, i));
    return [index, { place: OWN, values, bytes: minimum_bytes, minimum_bytes }];
  };
  return {
    ...layout,
    capacity: ir3.constant_bytes,
    range_count: ranges.length,
    read_count: reads.length,
    ranges: {
      place: OWN,
      values: ranges.flatMap((r) => [r.binding, r.source_begin, r.source_end, r.destination_begin]),
    },
    reads: { place: OWN, values: reads.flatMap((read) => [read.binding, read.offset, read.bytes]) },
    immediates: { place: OWN, values: immediates },
    bindings: Object.fromEntries(buffers.map(bindingOf)),
  };
}

function modelOf({ constant_bytes, ubo_ranges, source_reads, immediates }, { bindings }) {
  const image = Buffer.alloc(constant_bytes, UNTOUCHED);
  const counts = { written_bytes: 4 * immediates.padded_words, padded_bytes: 0 };
  for (const { binding, source_begin, source_end, destination_begin } of ubo_ranges) {
    for (let i = source_begin; i < source_end; i++, counts.written_bytes++) {
      const isPadding = i >= bindings[binding].bytes;
      image[destination_begin + i - source_begin] = isPadding ? 0 : byteOf(binding, i);
      counts.padded_bytes += isPadding;
    }
  }
  for (const { binding, offset, bytes } of source_reads)
    expect(offset + bytes).toBeLessThanOrEqual(bindings[binding].bytes);
  immediates.values.forEach((word, i) => void image.writeUInt32LE(word, immediates.destination_begin + 4 * i));
  return { status: PackStatus.OK, ...counts, changed: true, image: image.toString("hex") };
}

function expectListing(stage) {
  const { code, ir3 } = stage;
  const text = listing(stage);
  expect(Buffer.from(assembleListing(text).buffer).equals(code)).toBe(true);
  expect([ir3.binary_bytes, code.length % 128, ir3.allocations.length]).toEqual([code.length, 0, 13]);
  expect(ir3.constant_bytes).toBeLessThanOrEqual(8192);
  const allocations = [...text.matchAll(/^; (\w+) c(\d+)\.x \((\d+) vec4\)$/gm)].map(([, name, at, size]) => [
    name,
    16 * at,
    16 * size,
  ]);
  expect(allocations).toEqual(
    ir3.allocations.filter(({ bytes }) => bytes > 0).map(({ name, begin, bytes }) => [name, begin, bytes]),
  );
  const pool = [...text.matchAll(/^@const\(c\d+\.x\) (.*)$/gm)].flatMap(([, words]) => words.split(", ").map(Number));
  expect(pool).toEqual(ir3.immediates.values);
}

describe.skipIf(!hasCorpus || !tools.clang)("listings agree with records, and both packers with a model", () => {
  const stride = takesAll ? 1 : 7;
  test.each([
    ["every Metal sample", () => samplePaths().map(sample), 100],
    [
      "corpus modules",
      () => corpusModules().flatMap((module, i) => (module.valid && i % stride === 0 ? [module.bytes] : [])),
      150,
    ],
  ])("for %s", (_, inputs, least) => {
    const stages = inputs().flatMap(stagesOf);
    expect(stages.length).toBeGreaterThan(least);
    stages.forEach(expectListing);
    const packed = stages.filter(({ ir3 }) => ir3.ubo_ranges.length + ir3.immediates.padded_words > 0);
    expect(packed.filter(({ ir3 }) => ir3.ubo_ranges.length > 0).length).toBeGreaterThan(5);
    const scenarios = packed.map(scenarioOf);
    const expected = packed.map(({ ir3 }, i) => modelOf(ir3, scenarios[i]));
    expect(packInTypeScript(scenarios)).toEqual(expected);
    expect(packInC(scenarios)).toEqual(expected);
  });
});

describe.skipIf(!tools.glslang)("promotion", () => {
  const WORDS = 16384;
  const u32 = Array.from({ length: WORDS }, (_, i) => Math.imul(i, 0x9e3779b1) >>> 0);

  /** Sums the x of these vectors of a uniform buffer, checks the sum on the simulator, and gives the record. */
  function recordOf(indices, extra = "0") {
    const shader = compileGlsl(
      `#version 450
      layout(binding = 1) uniform Table { uvec4 table[${WORDS / 4}]; };
      layout(binding = 0) buffer Result { uint sum; };
      void main() { uint total = ${extra}; ${indices.map((i) => `total += table[${i}].x;`).join("")} sum = total; }`,
      "comp",
    );
    const job = { shader, buffers: { sum: { set: 0, binding: 0, u32: [3] }, table: { set: 0, binding: 1, u32 } } };
    expect(run(job, { on: "a740" }).buffers.sum).toEqual(run(job).buffers.sum);
    const [stage] = compile(shader, { target: "a740" }).stages;
    expect(/\bldc/.test(listing(stage))).toBe(stage.ir3.remaining_ubo_slots > 0);
    return stage.ir3;
  }
  const spaced = (count, step) => Array.from({ length: count }, (_, i) => i * step);

  test("rounds and merges fixed reads, and lists them as they are", () => {
    expect(recordOf([1, 5, 40])).toMatchObject({
      ubo_ranges: [
        { binding: 0, source_begin: 0, source_end: 128, destination_begin: 0 },
        { binding: 0, source_begin: 640, source_end: 704, destination_begin: 128 },
      ],
      source_reads: [16, 80, 640].map((offset) => ({ binding: 0, offset, bytes: 4 })),
      buffer_slots: [{ slot: 0, kind: "buffer", set: 0, binding: 1, loaded: false }],
      app_ubo_slots: 1,
      remaining_ubo_slots: 0,
    });
  });

  test("asks for no byte past a block that ends within a word", () => {
    const shader = compileGlsl(
      `#version 450
      #extension GL_EXT_shader_16bit_storage : require
      layout(binding = 1) uniform Table { uint word; uint16_t last; };
      layout(binding = 0) buffer Result { uint sum; };
      void main() { sum = word + uint(last); }`,
      "comp",
    );
    const buffers = { sum: { set: 0, binding: 0, size: 4 }, table: { set: 0, binding: 1, u8: [1, 0, 0, 0, 2, 1] } };
    expect(run({ shader, buffers }, { on: "a740" }).buffers.sum.u32).toEqual([259]);
    expect(compile(shader, { target: "a740" }).stages[0].interface.inputs[0].minimum_bytes).toBe(6);
  });

  test("leaves a run-time offset as a load", () => {
    expect(recordOf([1], "table[sum].y")).toMatchObject({ source_reads: [{ offset: 16 }], remaining_ubo_slots: 1 });
  });

  test("leaves a 33rd range as a load", () => {
    const { ubo_ranges, source_reads, remaining_ubo_slots } = recordOf(spaced(40, 16));
    expect([ubo_ranges.length, source_reads.length, remaining_ubo_slots]).toEqual([32, 32, 1]);
  });

  test("leaves what a full file cannot hold as loads", () => {
    const { ubo_ranges, source_reads, remaining_ubo_slots } = recordOf(spaced(700, 1));
    expect([ubo_ranges[0].source_end, source_reads.length, remaining_ubo_slots]).toEqual([508 * 16, 508, 1]);
  });
});

test("what is no record is refused", () => {
  expect(() => constantLayoutOf({})).toThrow(ShaderError);
  for (const given of [5, { allocations: [] }])
    expect(packConstants(given, [], new Uint8Array(16)).status).toBe(PackStatus.ARGUMENT);
});
