// Which of a Metal function's buffers are promoted, which stay loads, and what the driver is told.
import { describe, expect, test } from "vitest";
import { UNIFORM_REACH } from "../../src/adreno/capabilities.ts";
import { compile, listing, run } from "../../src/index.ts";
import { air, buffer, builtIn, type Declared, lacksTools, THREAD } from "../air/metal/support.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const OUT = buffer("out", 0);
const stageOf = (library) => compile(library, { target: "a740" }).stages[0];

/** With `isReference`, as `constant T &`, and otherwise as `constant T *`. */
function constant(name, index, bytes, isReference = true, condition = ""): Declared {
  const size = isReference ? `"air.buffer_size", i32 ${bytes}, ` : "";
  return [
    `ptr addrspace(2) %${name}`,
    `${condition}"air.buffer", ${size}"air.location_index", i32 ${index}, i32 1, "air.read", "air.arg_type_size", i32 ${bytes}`,
  ];
}

/** The first `words` of `out`, with `data` at buffer 1. */
function resultOf(shader, data, words, job = {}) {
  const buffers = {
    out: { set: 0, binding: 0, size: 4 * words },
    data: { set: 0, binding: 1, ...data },
    ...job.buffers,
  };
  return run({ ...job, shader, buffers }, { on: "a740" }).buffers.out.u32;
}

const copy = (type, offset, from = "data") => `%at = getelementptr i8, ptr addrspace(2) %${from}, i32 ${offset}
  %value = load ${type}, ptr addrspace(2) %at
  store ${type} %value, ptr addrspace(1) %out`;

describe.skipIf(lacksTools)("Metal buffers", () => {
  test("a vertex function of the plainest kind needs only the packer", () => {
    const attribute: Declared = ["<2 x float> %p", `"air.vertex_input", "air.location_index", i32 15, i32 1`];
    const [llvm, metadata] = constant("spare", 7, 4);
    const stage = stageOf(
      air({
        stage: "vertex",
        inputs: [
          builtIn("i16 %id", "vertex_id"),
          attribute,
          constant("data", 15, 4, false),
          [llvm, `${metadata}, "air.arg_unused"`],
        ],
        body: `%at = getelementptr float, ptr addrspace(2) %data, i64 16382
          %scale = load <2 x float>, ptr addrspace(2) %at, align 8
          %far = icmp ugt i16 %id, 1
          %corner = select fast i1 %far, <2 x float> <float 0.5, float 3.25>, <2 x float> zeroinitializer
          %xy = call fast <2 x float> @air.fma.v2f32(<2 x float> %p, <2 x float> %scale, <2 x float> %corner)
          %position = shufflevector <2 x float> %xy, <2 x float> <float 0.0, float 1.0>, <4 x i32> <i32 0, i32 1, i32 2, i32 3>`,
        outputs: [
          builtIn("<4 x float> %position", "position"),
          builtIn("float 1.0", "point_size"),
          ["<2 x float> %xy", `"air.vertex_output", "generated(2uvDv2_f)"`],
        ],
      }),
    );
    expect(stage.ir3).toMatchObject({
      constant_data_bytes: 0,
      private_bytes_per_fiber: 0,
      app_ubo_slots: 1,
      remaining_ubo_slots: 0,
      driver_parameter_words: 0,
      ubo_ranges: [{ binding: 15, source_begin: 65472, source_end: 65536, bindless: false, global: false }],
      source_reads: [65528, 65532].map((offset) => ({ binding: 15, offset, bytes: 4 })),
      outputs: [{ slot: 0 }, { slot: 12 }, { slot: 32 }],
    });
    expect(stage.interface).toMatchObject({
      inputs: [{}, { index: 15 }, { minimum_bytes: 65536, minimum_alignment: 8 }, { unused: true }],
      outputs: [{ slot: 0 }, { slot: 1 }, { slot: 2, location: 0 }],
    });
  });

  test("threadgroup memory of the same index is another thing", () => {
    const shader = air({ inputs: [buffer("local", 1, 3), OUT, constant("data", 1, 8)], body: copy("i32", 4) });
    expect(resultOf(shader, { u32: [5, 6] }, 1)).toEqual([6]);
    expect(stageOf(shader).interface.inputs.map(({ address_space }) => address_space)).toEqual([3, 1, 2]);
  });

  test.each([
    ["i8", 4, [1, 2, 3, 4, 5], 5],
    ["i16", 4, [1, 2, 3, 4, 5, 6], 0x605],
    ["i8", 0, [9], 9],
  ])("an %s at byte %d, in a last word that the buffer does not fill", (type, offset, u8, expected) => {
    for (const isReference of [true, false]) {
      const inputs = [OUT, constant("data", 1, u8.length, isReference), THREAD];
      for (const body of [copy(type, offset), `%own = add i32 %id, ${offset}\n${copy(type, "%own")}`])
        expect(resultOf(air({ inputs, body }), { u8 }, 1)).toEqual([expected]);
    }
  });

  describe("optional arguments that share a slot", () => {
    const when = (name) => `"air.function_constant", !{ptr addrspace(2) @${name}}, `;
    const PREDICATES = "@yes = internal addrspace(2) global i8 1\n@no = internal addrspace(2) global i8 0";

    test.each([
      [64, 8],
      [4, 8],
    ])("one of %d bytes is absent, and one of %d is bound", (absent, bound) => {
      const inputs = [
        OUT,
        constant("other", 1, absent, true, when("no")),
        constant("data", 1, bound, true, when("yes")),
      ];
      const shader = air({ inputs, body: copy("i32", 4) }, PREDICATES);
      expect(stageOf(shader).ir3.buffer_slots[0].minimum_bytes).toBeLessThanOrEqual(bound);
      expect(resultOf(shader, { u32: [5, 6] }, 1)).toEqual([6]);
    });

    test("one that is written is never read as a constant", () => {
      const [llvm, metadata] = buffer("data", 1);
      const shader = air(
        {
          inputs: [OUT, constant("other", 1, 8, true, when("no")), [llvm, when("yes") + metadata], THREAD],
          body: `%at = getelementptr i32, ptr addrspace(1) %data, i32 %id
            store i32 7, ptr addrspace(1) %at
            %value = load i32, ptr addrspace(1) %data
            store i32 %value, ptr addrspace(1) %out`,
        },
        PREDICATES,
      );
      expect(listing(stageOf(shader))).not.toContain("ldc");
      expect(resultOf(shader, { u32: [5, 6] }, 1)).toEqual([7]);
    });
  });

  describe("a constant buffer that is larger than ldc reaches", () => {
    const WORDS = UNIFORM_REACH / 4 + 64;
    const u32 = Uint32Array.from({ length: WORDS }, (_, i) => Math.imul(i, 0x9e3779b1));
    const around = (unit) => [-2, 1, 0, -1, 3].map((n) => UNIFORM_REACH / unit + n).concat(0, 17, 1000);

    test.each([
      ["i32", 4, true],
      ["<2 x i32>", 8, true],
      ["<4 x i32>", 16, true],
      ["i16", 2, false],
    ])("is read as %s on both sides of the limit", (type, unit, usesLdc) => {
      const shader = air({
        inputs: [OUT, constant("data", 1, unit, false), buffer("places", 2), THREAD],
        body: `%own = getelementptr i32, ptr addrspace(1) %places, i32 %id
          %place = load i32, ptr addrspace(1) %own
          %at = getelementptr ${type}, ptr addrspace(2) %data, i32 %place
          %value = load ${type}, ptr addrspace(2) %at
          %to = getelementptr ${type}, ptr addrspace(1) %out, i32 %id
          store ${type} %value, ptr addrspace(1) %to`,
      });
      const places = around(unit);
      const job = { workgroupSize: [places.length], buffers: { places: { set: 0, binding: 2, u32: places } } };
      const expected = Buffer.concat(places.map((place) => new Uint8Array(u32.buffer, place * unit, unit)));
      const words = resultOf(shader, { u32 }, expected.length / 4, job);
      expect(Buffer.from(Uint32Array.from(words).buffer)).toEqual(expected);
      const stage = stageOf(shader);
      expect([listing(stage).includes("ldc"), stage.ir3.remaining_ubo_slots]).toEqual([usesLdc, 1]);
    });

    test("needs no second load where its type bounds it", () => {
      const shader = air({ inputs: [OUT, constant("data", 1, 4096), THREAD], body: copy("i8", "%id") });
      expect(listing(stageOf(shader))).not.toContain("ldib");
    });

    test.skipIf(!tools.glslang)("is refused as a uniform buffer of SPIR-V", () => {
      const shader = compileGlsl(
        `#version 450
        layout(binding = 1) uniform Table { uvec4 table[${WORDS / 4}]; };
        layout(binding = 0) buffer Result { uint value; };
        void main() { value = table[value].x; }`,
        "comp",
      );
      expect(() => stageOf(shader)).toThrow(`past byte ${UNIFORM_REACH}`);
    });
  });
});
