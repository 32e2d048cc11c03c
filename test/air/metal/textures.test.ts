import { describe, expect, test } from "vitest";
import { compile, type Job, type JobImage, run } from "../../../src/index.ts";
import { toFloat } from "../../../src/semantics/bits.ts";
import { hasLavapipe, runOnLavapipe } from "../../support/lavapipe.ts";
import {
  air,
  buffer,
  checked,
  type Declared,
  ENGINES,
  lacksTools,
  outputOf,
  SAMPLER,
  THREAD,
  texture,
} from "./support.ts";

const T = "ptr addrspace(1) %t";
const S = "ptr addrspace(2) %s";
const vector = (type: string, ...lanes: (number | string)[]) =>
  `<${lanes.length} x ${type}> <${lanes.map((lane) => `${type} ${lane}`).join(", ")}>`;
const floats = (...lanes: number[]) => vector("float", ...lanes.map((lane) => lane.toFixed(4)));
const ints = (...lanes: number[]) => vector("i32", ...lanes);
const NO_OFFSET = "i1 true, <2 x i32> zeroinitializer";
const BASE_LEVEL = "i1 false, float 0.0, float 0.0, i32 0";

/** Each texel holds its own number, counted through all layers and levels. */
function numbered(count: number, image: JobImage): JobImage {
  return { set: 0, binding: 100, format: "R32_SFLOAT", texels: Array.from({ length: count }, (_, n) => n), ...image };
}
const IMAGES: Record<string, JobImage> = {
  "1d": numbered(4, { type: "1d", width: 4 }),
  "1d_array": numbered(8, { type: "1dArray", width: 4, layers: 2 }),
  "2d": numbered(20, { width: 4, height: 4, levels: 2 }),
  "2d_array": numbered(12, { type: "2dArray", width: 2, height: 2, layers: 3 }),
  "3d": numbered(12, { type: "3d", width: 2, height: 2, depth: 3 }),
  cube: numbered(24, { type: "cube", width: 2, height: 2, layers: 6 }),
  cube_array: numbered(48, { type: "cubeArray", width: 2, height: 2, layers: 12 }),
};

/** A job whose kernel calls a texture function. */
function calling(type: string, name: string, operands: string, more = ""): Job & { shader: Uint8Array } {
  const [, family, shape] = /_(texture|depth)_([123]d|cube)(?:_array)?/.exec(name.replace("get_depth", "")) ?? [];
  const key = shape + (name.includes(`${shape}_array`) ? "_array" : "");
  const inner = /^\{ (.*), i8 \}$/.exec(type)?.[1];
  const body = `%r = call ${type} @air.${name}(${T}${operands && ", "}${operands})
    %v = ${inner ? `extractvalue ${type} %r, 0` : `freeze ${type} %r`}
    store ${inner ?? type} %v, ptr addrspace(1) %out`;
  const inputs = [buffer("out", 0), texture("t", 0, `${family}${key}<float, sample>`), SAMPLER];
  const job: Job = { images: { t: IMAGES[key] }, samplers: { s: { set: 0, binding: 300, compare: "less" } } };
  return { ...job, shader: air({ inputs, body }, more), buffers: { out: { set: 0, binding: 0, size: 16 } } };
}

function result(type: string, name: string, operands: string, more = ""): number[] {
  const job = calling(type, name, operands, more);
  return channels(type, name, outputOf(checked(job.shader), 4, job));
}

/** The first, or all four of a gather. */
function channels(type: string, name: string, words: number[]): number[] {
  return words.slice(0, name.startsWith("gather") ? 4 : 1).map((word) => (type === "i32" ? word : toFloat(word)));
}

describe.skipIf(lacksTools)("texture functions", () => {
  const TEXEL = "{ <4 x float>, i8 }";
  const DEPTH = "{ float, i8 }";
  const UV = floats(0.375, 0.625);
  const CALLS: [string, string, string, number[]][] = [
    ["<4 x float>", "sample_texture_2d.v4f32", `${S}, ${UV}, ${NO_OFFSET}, i1 false, float 0.0`, [9]],
    ["<4 x float>", "sample_texture_2d.v4f32", `${S}, ${UV}, i1 true, ${ints(1, -2)}, i1 false, float 0.0, i32 0`, [2]],
    [TEXEL, "sample_texture_2d.v4f32", `${S}, ${UV}, ${NO_OFFSET}, i1 true, float 1.0, float 0.0, i32 0`, [18]],
    [TEXEL, "sample_texture_2d.v4f32", `${S}, ${UV}, ${NO_OFFSET}, i1 false, float 0.0, float 1.0, i32 0`, [18]],
    [
      TEXEL,
      "sample_texture_2d_grad.v4f32",
      `${S}, ${UV}, ${floats(0.5, 0)}, ${floats(0, 0.5)}, float 0.0, ${NO_OFFSET}, i32 0`,
      [18],
    ],
    [
      "<4 x float>",
      "sample_texture_2d_grad.v4f32",
      `${S}, ${UV}, ${floats(0.25, 0)}, ${floats(0, 0.25)}, ${NO_OFFSET}`,
      [9],
    ],
    [TEXEL, "sample_texture_1d.v4f32", `${S}, float 0.625, i1 false, i32 0, ${BASE_LEVEL}`, [2]],
    [TEXEL, "sample_texture_1d_array.v4f32", `${S}, float 0.625, i32 1, i1 false, i32 0, ${BASE_LEVEL}`, [6]],
    [TEXEL, "sample_texture_2d_array.v4f32", `${S}, ${UV}, i32 2, ${NO_OFFSET}, ${BASE_LEVEL}`, [10]],
    [
      TEXEL,
      "sample_texture_3d.v4f32",
      `${S}, ${floats(0.75, 0.25, 0.5)}, i1 true, ${ints(0, 0, 1)}, ${BASE_LEVEL}`,
      [9],
    ],
    [TEXEL, "sample_texture_cube.v4f32", `${S}, ${floats(0.5, -0.5, 1)}, ${BASE_LEVEL}`, [19]],
    [TEXEL, "sample_texture_cube_array.v4f32", `${S}, ${floats(0.5, -0.5, 1)}, i32 1, ${BASE_LEVEL}`, [43]],
    [DEPTH, "sample_depth_2d.f32", `${S}, i32 1, ${UV}, ${NO_OFFSET}, ${BASE_LEVEL}`, [9]],
    [DEPTH, "sample_compare_depth_2d.f32", `${S}, i32 1, ${UV}, float 0.5, ${NO_OFFSET}, ${BASE_LEVEL}`, [1]],
    [
      DEPTH,
      "sample_compare_depth_2d_array.f32",
      `${S}, i32 1, ${floats(0.25, 0.25)}, i32 0, float 0.5, ${NO_OFFSET}, ${BASE_LEVEL}`,
      [0],
    ],
    [TEXEL, "gather_texture_2d.v4f32", `${S}, ${floats(0.5, 0.5)}, ${NO_OFFSET}, i32 0, i32 0`, [9, 10, 6, 5]],
    [
      TEXEL,
      "gather_texture_2d_array.v4f32",
      `${S}, ${floats(0.5, 0.5)}, i32 1, ${NO_OFFSET}, i32 3, i32 0`,
      [1, 1, 1, 1],
    ],
    [TEXEL, "gather_depth_2d.v4f32", `${S}, i32 1, ${floats(0.5, 0.5)}, i1 true, ${ints(1, 0)}, i32 0`, [10, 11, 7, 6]],
    [
      TEXEL,
      "gather_compare_depth_2d.f32",
      `${S}, i32 1, ${floats(0.25, 0.25)}, float 0.5, ${NO_OFFSET}, i32 0`,
      [1, 1, 1, 0],
    ],
    ["<4 x float>", "read_texture_2d.v4f32", `${ints(1, 1)}, i32 1`, [19]],
    [TEXEL, "read_texture_2d.i16.v4f32", `${vector("i16", 3, 1)}, i16 0, i32 0`, [7]],
    [TEXEL, "read_texture_2d.v4f32", `ptr addrspace(2) null, ${ints(3, 1)}, ${ints(-1, 1)}, i32 0, i32 0`, [10]],
    [TEXEL, "read_texture_1d_array.v4f32", `${S}, i32 2, i32 1, i32 0, i32 0`, [6]],
    [TEXEL, "read_texture_3d.v4f32", `${ints(1, 0, 2)}, i32 0, i32 0`, [9]],
    [DEPTH, "read_depth_2d_array.f32", `i32 1, ${ints(1, 0)}, i32 2, i32 0, i32 0`, [9]],
    [TEXEL, "read_texture_cube_array.v4f32", `${ints(1, 0)}, i32 2, i32 1, i32 0, i32 0`, [33]],
    ["i32", "get_width_texture_2d", "i32 1", [2]],
    ["i32", "get_depth_texture_3d", "i32 0", [3]],
    ["i32", "get_array_size_texture_cube_array", "", [2]],
    ["i32", "get_num_mip_levels_depth_2d", "", [2]],
  ];
  test.each(CALLS)("%s %s(%s)", (type, name, operands, expected) => {
    expect(result(type, name, operands)).toEqual(expected);
  });

  test("every texel of a cube can be read", () => {
    const body = `%x = and i32 %id, 1
      %row = lshr i32 %id, 1
      %y = and i32 %row, 1
      %face = lshr i32 %id, 2
      %x0 = insertelement <2 x i32> undef, i32 %x, i32 0
      %xy = insertelement <2 x i32> %x0, i32 %y, i32 1
      %r = call <4 x float> @air.read_texture_cube.v4f32(${T}, <2 x i32> %xy, i32 %face, i32 0)
      %v = extractelement <4 x float> %r, i32 0
      %to = getelementptr float, ptr addrspace(1) %out, i32 %id
      store float %v, ptr addrspace(1) %to`;
    const shader = checked(
      air({ inputs: [buffer("out", 0), texture("t", 0, "texturecube<float, read>", "read"), THREAD], body }),
    );
    expect(outputOf(shader, 24, { groups: [24], images: { t: IMAGES.cube } }).map(toFloat)).toEqual(IMAGES.cube.texels);
  });

  /** Address modes in octal, r first. */
  const state = (bits: number) =>
    `@state = internal addrspace(2) constant [2 x i64] [i64 ${(0x7bffn << 40n) + BigInt(bits)}, i64 0]`;
  const [LINEAR, MIPS, PIXELS] = [0xa00, 0x2000, 0x8000];
  const STATES: [string, number, string, number][] = [
    ["clamp_to_edge", 0o111, `${floats(1.375, 0.125)}, ${NO_OFFSET}, ${BASE_LEVEL}`, 3],
    ["repeat", 0o222, `${floats(1.375, 0.125)}, ${NO_OFFSET}, ${BASE_LEVEL}`, 1],
    ["mirrored_repeat", 0o333, `${floats(1.375, 0.125)}, ${NO_OFFSET}, ${BASE_LEVEL}`, 2],
    ["clamp_to_zero", 0o000, `${floats(1.375, 0.625)}, ${NO_OFFSET}, ${BASE_LEVEL}`, 0],
    ["a linear filter", 0o111 + LINEAR, `${floats(0.5, 0.5)}, ${NO_OFFSET}, ${BASE_LEVEL}`, 7.5],
    ["no mip filter", 0o111, `${UV}, ${NO_OFFSET}, i1 true, float 1.0, float 0.0, i32 0`, 9],
    ["a mip filter", 0o111 + MIPS, `${UV}, ${NO_OFFSET}, i1 true, float 1.0, float 0.0, i32 0`, 18],
    ["pixel coordinates", 0o111 + PIXELS, `${floats(3, 1)}, i1 true, ${ints(-1, 1)}, ${BASE_LEVEL}`, 10],
  ];
  test.each(STATES)("a constexpr sampler with %s", (_, bits, operands, expected) => {
    expect(result(TEXEL, "sample_texture_2d.v4f32", `ptr addrspace(2) @state, ${operands}`, state(bits))).toEqual([
      expected,
    ]);
  });

  test.skipIf(!hasLavapipe)("lavapipe gives the same", () => {
    // It compares only with depth formats.
    const calls = CALLS.filter(([, name]) => !name.includes("compare"));
    const name = "sample_texture_2d.v4f32";
    const outcomes = runOnLavapipe([
      ...calls.map(([type, name, operands]) => calling(type, name, operands)),
      ...STATES.map(([, bits, operands]) => calling(TEXEL, name, `ptr addrspace(2) @state, ${operands}`, state(bits))),
    ]);
    const found = outcomes.map((outcome, n) =>
      outcome instanceof Error
        ? outcome
        : channels(calls[n]?.[0] ?? TEXEL, calls[n]?.[1] ?? name, outcome.buffers.out.u32),
    );
    expect(found).toEqual([...calls.map((call) => call[3]), ...STATES.map((each) => [each[3]])]);
  });

  test("a constexpr sampler may be its state, cast to a pointer", () => {
    const operands = `ptr addrspace(2) inttoptr (i64 ${0o222} to ptr addrspace(2)), ${floats(1.375, 0.125)}, ${NO_OFFSET}, ${BASE_LEVEL}`;
    expect(result(TEXEL, "sample_texture_2d.v4f32", operands)).toEqual([1]);
  });

  test("threads choose among samplers, and between a texture and none", () => {
    const body = `%odd = trunc i32 %id to i1
      %late = icmp ugt i32 %id, 1
      %none = call ptr addrspace(1) @air.get_null_texture_2d()
      %chosen = select i1 %late, ptr addrspace(1) %none, ${T}
      %sampler = select i1 %odd, ptr addrspace(2) @state, ${S}
      %texel = call <4 x float> @air.sample_texture_2d.v4f32(ptr addrspace(1) %chosen, ptr addrspace(2) %sampler, ${floats(1.375, 0.125)}, ${NO_OFFSET}, i1 false, float 0.0)
      %red = extractelement <4 x float> %texel, i32 0
      %isNull = call i1 @air.is_null_texture_2d(ptr addrspace(1) %chosen)
      %v = select i1 %isNull, float -1.0, float %red
      %to = getelementptr float, ptr addrspace(1) %out, i32 %id
      store float %v, ptr addrspace(1) %to`;
    const inputs = [buffer("out", 0), texture("t", 0, "texture2d<float, sample>"), SAMPLER, THREAD];
    const job = { workgroupSize: [3], images: { t: IMAGES["2d"] }, samplers: { s: { set: 0, binding: 300 } } };
    expect(outputOf(checked(air({ inputs, body }, state(0o111))), 3, job).map(toFloat)).toEqual([1, 3, -1]);
  });

  test("a gather in pixel coordinates", () => {
    const operands = `ptr addrspace(2) @state, ${floats(2, 2)}, ${NO_OFFSET}, i32 0, i32 0`;
    expect(result(TEXEL, "gather_texture_2d.v4f32", operands, state(0o111 + PIXELS))).toEqual([9, 10, 6, 5]);
  });

  test.each(ENGINES)("signed shorts are written, and atomics counted, on %s", (on) => {
    const body = `call void @air.write_texture_2d_array.s.v4i16(${T}, ${ints(1, 0)}, i32 1, ${vector("i16", -5, 0, 0, 0)}, i32 0, i32 2)
      call <4 x i32> @air.atomic_fetch_add_explicit_texture_2d.u.v4i32(ptr addrspace(1) %u, ${ints(0, 0)}, ${ints(1, 0)}, ${ints(3, 0, 0, 0)}, i32 0, i32 3)`;
    const inputs = [
      texture("t", 0, "texture2d_array<short, write>", "write"),
      texture("u", 5, "texture2d<uint, read_write>", "read_write"),
    ];
    const images: Job["images"] = {
      t: { set: 0, binding: 100, type: "2dArray", format: "R32_SINT", width: 2, height: 1, layers: 2 },
      u: { set: 0, binding: 105, format: "R32_UINT", width: 2, height: 1 },
    };
    const { t, u } = run({ shader: checked(air({ inputs, body })), workgroupSize: [4], images }, { on }).images;
    expect([t, u].map(({ bytes }) => [...new Int32Array(bytes.slice().buffer)])).toEqual([
      [0, 0, 0, -5],
      [0, 12],
    ]);
  });

  const WIDTH_OF = `%w = call i32 @air.get_width_texture_2d(ptr addrspace(1) %t, i32 0)
    %to = getelementptr i32, ptr addrspace(1) %out, i32 %id`;
  const ofWidths = (binding: number) =>
    Object.fromEntries(
      [3, 5, 7].map((width, element) => [`t${element}`, { set: 0, binding, element, width, height: 1 }]),
    );

  test("each thread picks its own element of an array of textures", () => {
    const array: Declared = [
      "ptr %all",
      `"air.texture", "air.location_index", i32 2, i32 3, "air.arg_type_name", "array<texture2d<float, sample>, 3>"`,
    ];
    const body = `%at = getelementptr ptr addrspace(1), ptr %all, i32 %id
      %t = load ptr addrspace(1), ptr %at
      ${WIDTH_OF}
      store i32 %w, ptr addrspace(1) %to`;
    const shader = checked(air({ inputs: [buffer("out", 0), array, THREAD], body }));
    expect(outputOf(shader, 3, { workgroupSize: [3], images: ofWidths(102) })).toEqual([3, 5, 7]);
  });

  test("an argument buffer holds a constant, a pointer and textures", () => {
    const layout = `!{i32 0, i32 4, i32 0, "uint", "factor", "air.indirect_argument", !{i32 0, "air.indirect_constant"},
      i32 8, i32 8, i32 0, "uint", "data", "air.indirect_argument", !{i32 1, "air.buffer"},
      i32 16, i32 8, i32 3, "texture2d<float, sample>", "all", "air.indirect_argument", !{i32 2, "air.texture", "air.sample"}}`;
    const argumentBuffer: Declared = [
      "ptr addrspace(2) %args",
      `"air.indirect_buffer", "air.buffer_size", i32 40, "air.location_index", i32 1, i32 1, "air.read", "air.struct_type_info", ${layout}, "air.arg_type_size", i32 40`,
    ];
    const struct = "{ i32, ptr addrspace(1), [3 x ptr addrspace(1)] }, ptr addrspace(2) %args, i32 0";
    const body = `%at = getelementptr ${struct}, i32 2, i32 %id
      %t = load ptr addrspace(1), ptr addrspace(2) %at
      ${WIDTH_OF}
      %factor = load i32, ptr addrspace(2) %args
      %data.at = getelementptr ${struct}, i32 1
      %data = load ptr addrspace(1), ptr addrspace(2) %data.at
      %term = load i32, ptr addrspace(1) %data
      %product = mul i32 %w, %factor
      %sum = add i32 %product, %term
      store i32 %sum, ptr addrspace(1) %to`;
    const shader = checked(air({ inputs: [buffer("out", 0), argumentBuffer, THREAD], body }));
    const buffers = { args: { set: 0, binding: 1, u32: [10], size: 40 }, data: { u32: [1] } };
    const job = {
      workgroupSize: [3],
      images: ofWidths(2002),
      buffers,
      addresses: [{ in: "args", offset: 8, of: "data" }],
    };
    expect(outputOf(shader, 3, job)).toEqual([31, 51, 71]);
  });

  test("the shapes that jobs cannot fill are valid, and compile", () => {
    const inputs = [
      texture("m", 0, "texture2d_ms_array<half, read>", "read"),
      texture("b", 1, "texture_buffer<uint, read_write>", "read_write"),
      texture("c", 2, "texturecube<half, write>", "write"),
      texture("t", 3, "depthcube_array<float, sample>"),
      SAMPLER,
    ];
    const body = `%a = call <4 x half> @air.read_texture_2d_ms_array.v4f16(ptr addrspace(1) %m, ${ints(1, 1)}, i32 1, i32 3)
      call void @air.write_texture_cube.v4f16(ptr addrspace(1) %c, ${ints(1, 1)}, i32 4, <4 x half> %a, i32 0, i32 2)
      %n = call i32 @air.get_num_samples_texture_2d_ms_array(ptr addrspace(1) %m)
      %v = call <4 x i32> @air.read_texture_buffer_1d.u.v4i32(ptr addrspace(1) %b, i32 %n, i32 3)
      call void @air.fence_texture_buffer_1d(ptr addrspace(1) %b)
      call void @air.write_texture_buffer_1d.u.v4i32(ptr addrspace(1) %b, i32 0, <4 x i32> %v, i32 3)
      %level = call float @air.calculate_unclamped_lod_depth_cube_array(${T}, ${S}, ${floats(1, 0, 0)}, i32 0)
      %lit = call float @air.sample_compare_depth_cube_array.f32(${T}, ${S}, i32 1, ${floats(1, 0, 0)}, i32 1, float 0.5, i1 false, float %level)`;
    const shader = checked(
      air({ stage: "fragment", inputs, outputs: [["float %lit", `"air.render_target", i32 0`]], body }),
    );
    expect(
      compile(shader, { target: "spirv" }).stages[0].metal?.inputs.map(({ set, binding }) => [set, binding]),
    ).toEqual([100, 101, 102, 103, 300].map((binding) => [1, binding]));
  });
});
