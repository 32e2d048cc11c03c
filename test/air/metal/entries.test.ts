import { describe, expect, test } from "vitest";
import { compile, disassemble, type Job, type JobDraw, run } from "../../../src/index.ts";
import { floatBits } from "../../../src/semantics/bits.ts";
import {
  air,
  buffer,
  builtIn,
  checked,
  type Declared,
  ENGINES,
  lacksTools,
  outputOf,
  type Shader,
  THREAD,
} from "./support.ts";

const storeAll = (values: string[]) =>
  values
    .map(
      (value, n) =>
        `%to${n} = getelementptr i32, ptr addrspace(1) %out, i32 ${n}\nstore ${value}, ptr addrspace(1) %to${n}`,
    )
    .join("\n");
const textOf = (library: Uint8Array) => disassemble(compile(checked(library), { target: "spirv" }).stages[0].code);

describe.skipIf(lacksTools)("kernels", () => {
  test.each<[string, string, number[]]>([
    ["<3 x i32>", "thread_position_in_grid", [47, 14, 1]],
    ["<2 x i16>", "thread_position_in_threadgroup", [15 + (2 << 16), 0, 0]],
    ["<2 x i32>", "threadgroup_position_in_grid", [2, 4, 0]],
    ["<3 x i32>", "threads_per_grid", [48, 15, 2]],
    ["<3 x i32>", "threadgroups_per_grid", [3, 5, 1]],
    ["i16", "dispatch_threads_per_threadgroup", [16, 0, 0]],
    ["i32", "thread_index_in_threadgroup", [95, 0, 0]],
    ["i32", "thread_index_in_simdgroup", [31, 0, 0]],
    ["i32", "simdgroups_per_threadgroup", [2, 0, 0]],
    ["i32", "quadgroup_index_in_threadgroup", [23, 0, 0]],
  ])("the last thread's %s %s", (type, kind, expected) => {
    const body = `${[0, 1, 2].map((axis) => `%id${axis} = call i32 @air.get_global_id.i32(i32 ${axis})`).join("\n")}
      %xy = mul i32 %id0, %id1
      %product = mul i32 %xy, %id2
      %last = icmp eq i32 %product, ${47 * 14}
      br i1 %last, label %store, label %end
      store:
      store ${type} %value, ptr addrspace(1) %out
      br label %end
      end:`;
    const shader = checked(air({ inputs: [buffer("out", 0), builtIn(`${type} %value`, kind)], body }));
    expect(outputOf(shader, 3, { groups: [3, 5], workgroupSize: [16, 3, 2] })).toEqual(expected);
  });

  test("the threadgroup size is assumed, given, or specialized afterwards", () => {
    const library = air({
      inputs: [buffer("out", 0), builtIn("i32 %n", "threads_per_threadgroup")],
      body: storeAll(["i32 %n"]),
    });
    expect(compile(library, { target: "gfx600" }).stages).toMatchObject([
      { workgroupSize: [1, 1, 1], assumed: ["descriptors", "workgroupSize"] },
    ]);
    expect(compile(library, { target: "gfx600", workgroupSize: [8, 4] }).stages).toMatchObject([
      { workgroupSize: [8, 4, 1] },
    ]);
    const [{ code }] = compile(library, { target: "spirv" }).stages;
    expect(outputOf(code, 1, { specialization: { 50000: 24 } })).toEqual([24]);
    expect(() => outputOf(code, 1, { workgroupSize: [24] })).toThrow("is for Metal kernels");
    expect(() => outputOf(library, 1, { workgroupSize: [64, 64] })).toThrow("more than 1024 threads");
  });

  test("an unknown intrinsic, or a wrong form of one, is named with its function", () => {
    const kernel = (name: string, body: string): Shader => ({ name, inputs: [], body });
    const library = air([
      kernel("odd", "call void @air.frobnicate.f32()"),
      kernel("fine", ""),
      kernel("wrong", "call float @air.sin.f32(i32 1)"),
    ]);
    const { stages, errors } = compile(library, { target: "gfx600" });
    expect(stages.map(({ entry }) => entry)).toEqual(["fine"]);
    expect(errors.map(({ error }) => [error.code, error.message])).toEqual([
      ["air/unknown-intrinsic", expect.stringMatching(/^function "odd": air.frobnicate.f32 /)],
      ["air/signature", expect.stringMatching(/^function "wrong": air.sin.f32 is declared as float \(i32\)/)],
    ]);
  });

  test("an array of buffers takes a slot for each", () => {
    const array: Declared = [
      "ptr %all",
      `"air.buffer", "air.location_index", i32 3, i32 2, "air.address_space", i32 1`,
    ];
    const body = `%at = getelementptr ptr addrspace(1), ptr %all, i32 %id
      %from = load ptr addrspace(1), ptr %at
      %value = load i32, ptr addrspace(1) %from
      %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
      store i32 %value, ptr addrspace(1) %to`;
    const shader = checked(air({ inputs: [buffer("out", 0), array, THREAD], body }));
    const buffers = { a: { set: 0, binding: 3, u32: [5] }, b: { set: 0, binding: 4, u32: [6] } };
    expect(outputOf(shader, 2, { workgroupSize: [2], buffers })).toEqual([5, 6]);
  });

  const CONSTANTS = `
    @flag = internal addrspace(2) externally_initialized constant i8 undef
    @pair = internal addrspace(2) externally_initialized constant <2 x i16> undef
    @slot = internal addrspace(2) externally_initialized constant i32 undef
    @hasFlag = internal addrspace(2) global i8 0
    @nextSlot = internal addrspace(2) global i32 undef
    @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @initialize, ptr null }]
    define internal void @initialize() {
      %defined = call i1 @air.is_function_constant_defined(ptr addrspace(2) @flag)
      %byte = zext i1 %defined to i8
      store i8 %byte, ptr addrspace(2) @hasFlag
      %slot = load i32, ptr addrspace(2) @slot
      %next = add i32 %slot, 1
      store i32 %next, ptr addrspace(2) @nextSlot
      ret void
    }
    !air.function_constants = !{!100, !101, !102}
    !100 = !{ptr addrspace(2) @flag, !"bool", !"flag", i32 3}
    !101 = !{ptr addrspace(2) @pair, !"short2", !"pair", i32 7}
    !102 = !{ptr addrspace(2) @slot, !"uint", !"slot", i32 9}`;

  test("function constants, and whether each has a value", () => {
    const body = `%flag = load i8, ptr addrspace(2) @flag
      %has = load i8, ptr addrspace(2) @hasFlag
      %pair = load <2 x i16>, ptr addrspace(2) @pair
      ${storeAll(["i8 %flag", "i8 %has", "<2 x i16> %pair"])}`;
    const shader = checked(air({ inputs: [buffer("out", 0)], body }, CONSTANTS));
    expect(outputOf(shader, 3)).toEqual([0, 0, 0]);
    expect(outputOf(shader, 3, { specialization: { 3: false, 7: -2, 10007: 5 } })).toEqual([0, 1, 0x5fffe]);
    const [{ code }] = compile(shader, { target: "spirv", specialization: { 3: true } }).stages;
    expect(outputOf(code, 3)).toEqual([1, 1, 0]);
  });

  test("an optional buffer need not be bound, and a constant may choose its slot", () => {
    const optional: Declared = [
      "ptr addrspace(1) %extra",
      `"air.function_constant", !{ptr addrspace(2) @hasFlag}, "air.buffer", "air.location_index", ptr addrspace(2) @nextSlot, i32 1`,
    ];
    const body = `%has = load i8, ptr addrspace(2) @hasFlag
      %test = icmp ne i8 %has, 0
      br i1 %test, label %copy, label %end
      copy:
      %value = load i32, ptr addrspace(1) %extra
      store i32 %value, ptr addrspace(1) %out
      br label %end
      end:`;
    const shader = air({ inputs: [buffer("out", 0), optional], body }, CONSTANTS);
    expect(outputOf(shader, 1, { specialization: { 9: 4 } })).toEqual([0]);
    expect(
      outputOf(shader, 1, { specialization: { 3: true, 9: 4 }, buffers: { extra: { set: 0, binding: 5, u32: [8] } } }),
    ).toEqual([8]);
    expect(() => outputOf(shader, 1)).toThrow("depends on function constant 9");
  });
});

describe.skipIf(lacksTools)("vertex and fragment functions", () => {
  const varying = (llvm: string, name: string, type: string): Declared => [
    llvm,
    `"air.vertex_output", "user(${name})", "air.arg_type_name", "${type}"`,
  ];
  const input = (llvm: string, name: string, type: string, mode = `"air.center", "air.perspective"`): Declared => [
    llvm,
    `"air.fragment_input", "user(${name})", ${mode}, "air.arg_type_name", "${type}"`,
  ];
  const color = (llvm: string): Declared => [llvm, `"air.render_target", i32 0, i32 0`];

  /** One triangle over the target. `x` is clip space's, `seven` is a signed short, and `own` comes from buffer 0. */
  const VERTEX: Shader = {
    stage: "vertex",
    name: "corner",
    inputs: [builtIn("i16 %id", "vertex_id"), buffer("data", 0, 2)],
    body: `%right = icmp eq i16 %id, 1
      %down = icmp eq i16 %id, 2
      %x = select i1 %right, float 3.0, float -1.0
      %y = select i1 %down, float 3.0, float -1.0
      %p0 = insertelement <4 x float> <float 0.0, float 0.0, float 0.5, float 1.0>, float %x, i32 0
      %p = insertelement <4 x float> %p0, float %y, i32 1
      %own = load float, ptr addrspace(2) %data`,
    outputs: [
      varying("float %own", "own", "float"),
      builtIn("<4 x float> %p", "position"),
      varying("i16 -7", "seven", "short"),
      varying("float %x", "x", "float"),
    ],
  };

  /** The four pixels of a row, on every engine. */
  function row(fragment: Omit<Shader, "stage">, more: Partial<JobDraw> = {}, image = "color", globals = ""): number[] {
    const library = checked(air([VERTEX, { ...fragment, stage: "fragment" }], globals));
    const target = { width: 4, height: 1, clear: 1 };
    const job: Job = {
      buffers: { ofVertex: { set: 0, binding: 0, f32: [100] }, ofFragment: { set: 1, binding: 0, f32: [20] } },
      images: { color: { ...target, format: "R32_SFLOAT" }, depth: { ...target, format: "D32_SFLOAT" } },
      draws: [{ vertex: library, fragment: library, count: 3, colors: ["color"], ...more }],
    };
    const [first, ...others] = ENGINES.map((on) => [
      ...new Float32Array(run(job, { on }).images[image].bytes.slice().buffer),
    ]);
    for (const other of others) expect(other).toEqual(first);
    return first;
  }

  test("varyings link by identity, and each stage has its own buffers", () => {
    const inputs = [
      input("float %x", "x", "float"),
      input("i16 %seven", "seven", "short", `"air.flat"`),
      input("float %own", "own", "float"),
      buffer("data", 0, 2),
    ];
    const body = `%mine = load float, ptr addrspace(2) %data
      %signed = call float @air.convert.f.f32.s.i16(i16 %seven)
      %a = fadd float %x, %own
      %b = fadd float %mine, %signed
      %sum = fadd float %a, %b`;
    expect(row({ inputs, body, outputs: [color("float %sum")] })).toEqual([112.25, 112.75, 113.25, 113.75]);
    const library = air([VERTEX, { stage: "fragment", inputs, body, outputs: [color("float %sum")] }]);
    const { stages } = compile([library], { target: "gfx600" });
    expect(stages[1].metal?.inputs.slice(0, 3).map(({ index, location }) => [index, location])).toEqual([
      [0, 2],
      [1, 1],
      [2, 0],
    ]);
  });

  test.each([0, 1])("of two optional varyings with one identity, number %d exists", (chosen) => {
    const optional = ([llvm, metadata]: Declared, n: number): Declared => [
      llvm,
      `"air.function_constant", !{ptr addrspace(2) @has${n}}, ${metadata}`,
    ];
    const either = ["float 10.0", "float 11.0"].map((llvm, n) => optional(varying(llvm, "v", "float"), n));
    const fragment: Shader = {
      stage: "fragment",
      inputs: [input("float %v", "v", "float")],
      body: "",
      outputs: [color("float %v")],
    };
    const library = air(
      [{ ...VERTEX, outputs: [builtIn("<4 x float> %p", "position"), ...either] }, fragment],
      [0, 1].map((n) => `@has${n} = internal addrspace(2) global i8 ${+(n === chosen)}`).join("\n"),
    );
    const draw = { vertex: library, fragment: library };
    expect(row(fragment, draw)).toEqual(new Array(4).fill(10 + chosen));
  });

  test("a varying that the vertex function lacks does not link", () => {
    const library = air([
      VERTEX,
      { stage: "fragment", inputs: [input("float %v", "other", "float")], body: "", outputs: [color("float %v")] },
    ]);
    expect(() => compile([library], { target: "msl" })).toThrow(
      'as user(other), but the vertex function "corner" does not write it',
    );
  });

  test("a discarded thread still serves derivatives", () => {
    const body = `%left = fcmp olt float %x, -0.5
      br i1 %left, label %discard, label %end
      discard:
      call void @air.discard_fragment()
      br label %end
      end:
      %slope = call float @air.dfdx.f32(float %x)`;
    expect(row({ inputs: [input("float %x", "x", "float")], body, outputs: [color("float %slope")] })).toEqual([
      1, 0.5, 0.5, 0.5,
    ]);
  });

  test("each column of a quad has its own derivative", () => {
    const body = `%y = extractelement <4 x float> %position, i32 1
      %product = fmul float %x, %y
      %slope = call float @air.dfdy.f32(float %product)`;
    const inputs = [input("float %x", "x", "float"), builtIn("<4 x float> %position", "position")];
    expect(row({ inputs, body, outputs: [color("float %slope")] })).toEqual([-0.75, -0.25, 0.25, 0.75]);
  });

  test("an interpolant's offset is measured from the pixel's corner", () => {
    const body =
      "%v = call float @air.interpolate_offset_perspective.f32(ptr addrspace(1) %x, <2 x float> <float 0.0, float 0.5>)";
    const inputs = [input("ptr addrspace(1) %x", "x", "float", `"air.interpolation_function", "air.perspective"`)];
    expect(row({ inputs, body, outputs: [color("float %v")] })).toEqual([-1, -0.5, 0, 0.5]);
  });

  test.each([
    [1, 0.25],
    [0, 0.5],
  ])("an optional depth output whose predicate is %d", (predicate, depth) => {
    const output: Declared = [
      "float 0.25",
      `"air.function_constant", !{ptr addrspace(2) @has}, "air.depth", "air.depth_qualifier", "air.any"`,
    ];
    const state = { depth: { image: "depth", compare: "always", write: true } } as const;
    const globals = `@has = internal addrspace(2) global i8 ${predicate}`;
    const depths = row({ inputs: [], body: "", outputs: [color("float 0.0"), output] }, state, "depth", globals);
    expect(depths.map(floatBits)).toEqual(new Array(4).fill(floatBits(depth)));
  });

  test("the sample count and positions are the pipeline's", () => {
    const body = `%count = call i32 @air.get_num_samples.i32(i32 0)
      %position = call <2 x float> @air.get_sample_position.v2f32(i32 1, i32 0)
      %x = extractelement <2 x float> %position, i32 0
      ${storeAll(["i32 %count", "float %x"])}`;
    const [{ code }] = compile(air({ inputs: [buffer("out", 0)], body }), { target: "spirv", samples: 4 }).stages;
    expect(outputOf(code, 2)).toEqual([4, floatBits(0.875)]);
  });

  test("every other vertex input and output has its built-in", () => {
    const inputs = ["instance_id", "base_vertex", "base_instance"].map((kind, n) => builtIn(`i32 %in${n}`, kind));
    const outputs: Declared[] = [
      ["<4 x float> zeroinitializer", `"air.position", "air.invariant"`],
      builtIn("float 2.0", "point_size"),
      builtIn("[2 x float] [float 1.0, float 2.0]", "clip_distance"),
      builtIn("i8 1", "render_target_array_index"),
      builtIn("i32 %in2", "viewport_array_index"),
    ];
    const text = textOf(air({ stage: "vertex", inputs, outputs, body: "" }));
    for (const name of [
      "InstanceIndex",
      "BaseVertex",
      "BaseInstance",
      "PointSize",
      "ClipDistance",
      "Layer",
      "ViewportIndex",
    ])
      expect(text).toContain(`BuiltIn ${name}`);
    expect(text).toContain("Invariant");
  });

  test("every other fragment input and output has its built-in or decoration", () => {
    const inputs: Declared[] = [
      builtIn("i1 %front", "front_facing"),
      builtIn("<2 x float> %point", "point_coord"),
      builtIn("i32 %sample", "sample_id"),
      builtIn("i32 %mask", "sample_mask_in"),
      builtIn("i32 %primitive", "primitive_id"),
      builtIn("i16 %layer", "render_target_array_index"),
      input("half %a", "a", "half", `"air.centroid", "air.no_perspective"`),
      input("float %b", "b", "float", `"air.sample", "air.perspective"`),
      ["<4 x half> %below", `"air.render_target", i32 0`],
    ];
    const outputs: Declared[] = [
      color("<4 x half> %below"),
      ["half %a", `"air.render_target", i32 0, i32 1`],
      ["float %b", `"air.depth", "air.depth_qualifier", "air.greater"`],
      builtIn("i32 %mask", "sample_mask"),
      builtIn("i32 %sample", "stencil"),
    ];
    const text = textOf(air({ stage: "fragment", inputs, outputs, body: "" }));
    const words = [
      "FrontFacing",
      "PointCoord",
      "SampleId",
      "SampleMask",
      "PrimitiveId",
      "Layer",
      "Centroid",
      "NoPerspective",
      "Index 1",
    ];
    for (const word of [...words, "InputAttachmentIndex 0", "DepthGreater", "FragStencilRefEXT"])
      expect(text).toContain(word);
    expect(textOf(air({ stage: "fragment", inputs: [], body: "", attributes: '!"early_fragment_tests"' }))).toContain(
      "EarlyFragmentTests",
    );
  });
});
