import { describe, expect, test } from "vitest";
import { guard } from "../../src/api/guard.ts";
import { run } from "../../src/api/run.ts";
import { assemble, disassemble } from "../../src/api/text.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { ENGINES } from "./address-harness.ts";
import { entriesOf, guardedJob, PRELUDE, resultsOf } from "./one-range.ts";

const PROFILES = [{}, { profile: "translate" }];
const floats = (count) => [...new Uint32Array(Float32Array.from({ length: count }, (_, i) => i + 1).buffer)];
const compile = (declarations, body, flags) =>
  compileGlsl(
    `${PRELUDE.replace("layout", `${EXTENSIONS}layout`)}${declarations}\nvoid main() { ${body} }`,
    "comp",
    flags,
  );
const EXTENSIONS = ["EXT_shader_16bit_storage", "EXT_shader_8bit_storage", "KHR_memory_scope_semantics"]
  .map((name) => `#extension GL_${name} : require\n`)
  .join("");
const block = (members) => `layout(buffer_reference, buffer_reference_align = 8) buffer Block { ${members} };`;

/** Each touches its last byte at `bytes`, and moves some data. */
const SHAPES = [
  [
    "a struct with padding",
    `struct S { float a; vec3 b; vec2 c; }; ${block("S s[];")}`,
    "Block(data).s[1] = Block(data).s[0];",
    88,
  ],
  ["a column-major matrix", block("mat3 m[2];"), "Block(data).m[1] = transpose(Block(data).m[0]);", 92],
  [
    "a row-major matrix",
    block("layout(row_major) mat2x3 m[2];"),
    "Block(data).m[1] = Block(data).m[0] * mat2(0, 1, 2, 0);",
    48,
  ],
  [
    "a column of a row-major matrix",
    block("vec4 v; layout(row_major) mat4 m;"),
    "Block(data).v = Block(data).m[results[0] + 1];",
    72,
  ],
  [
    "a struct that holds pointers",
    `struct S { Words p[2]; uint v; }; ${block("S s[];")}`,
    "Block(data).s[0] = Block(data).s[1];",
    44,
  ],
  ["halves that are only stored", block("f16vec2 h[];"), "Block(data).h[0] = f16vec2(vec2(Block(data).h[2]).yx);", 12],
  [
    "bytes that are only stored",
    block("i8vec4 b[];"),
    "results[0] = int(Block(data).b[0].z); results[1] = ivec4(Block(data).b[1]).w;",
    8,
  ],
  ["doubles", block("dvec2 d[];"), "Block(data).d[0] = Block(data).d[1].yx;", 32],
  ["an atomic load", "", "results[0] = atomicLoad(data.at[3], gl_ScopeQueueFamily, 0, 0);", 16],
  [
    "a coherent word in Vulkan's memory model",
    `#pragma use_vulkan_memory_model\n${block("queuefamilycoherent uint v[];")}`,
    "Block(data).v[0] = Block(data).v[2];",
    12,
  ],
];

describe.skipIf(!tools.glslang || !tools.spirvVal)("accesses through addresses", () => {
  const [interpreter] = ENGINES;

  test.each(SHAPES)("cover exactly the bytes of %s", { timeout: 30_000 }, (_name, declarations, body, bytes) => {
    const module = compile(declarations, body);
    const data = floats(bytes / 4);
    for (const options of PROFILES) {
      const fitting = guardedJob(module, data, options);
      const [plain, guarded, short] = interpreter.runAll([
        { ...fitting, shader: module },
        fitting,
        guardedJob(module, data.slice(0, -1), options),
      ]);
      expect(validationErrors(fitting.shader)).toBe("");
      expect([guarded.buffers.data, guarded.buffers.io]).toEqual([plain.buffers.data, plain.buffers.io]);
      expect(entriesOf(guarded).filter(({ count }) => count > 0)).toEqual([]);
      expect(entriesOf(short).filter(({ count }) => count > 0).length).toBe(1);
    }
  });

  test.each(PROFILES)("check each side of a memory copy, with %j", (options) => {
    const text = disassemble(compile("", "data.at[0] = data.at[5];"));
    const [, value, source] = /(%\w+) = OpLoad %uint (%\w+) Aligned 4/.exec(text);
    const copying = text
      .replace(`${value} = OpLoad %uint ${source} Aligned 4`, "")
      .replace(new RegExp(`OpStore (%\\w+) ${value} `), `OpCopyMemory $1 ${source} `);
    expect(copying).toContain("OpCopyMemory");
    const job = guardedJob(assemble(copying), [7, 7], options);
    const result = run(job);
    expect(validationErrors(job.shader)).toBe("");
    expect(result.buffers.data.u32).toEqual([0, 7]);
    expect(entriesOf(result).map(({ count }) => count)).toEqual([1, 0]);
  });

  test("work in SPIR-V 1.0", () => {
    const job = guardedJob(compile("", "results[0] = data.at[1] + data.at[2];", ["--target-env", "vulkan1.0"]), [3, 4]);
    expect(validationErrors(job.shader)).toBe("");
    expect(resultsOf(run(job), 1)).toEqual([4]);
  });

  test("are refused where the bytes cannot be told", () => {
    const text = disassemble(
      compile(block("float f;"), "float whole; results[0] = uint(modf(Block(data).f, whole));", [
        "--target-env",
        "vulkan1.0",
      ]),
    );
    const [, value, pointer] = /(%\w+) = OpLoad %float (%\w+) Aligned \d+/.exec(text);
    const module = assemble(
      text.replace(/OpReturn/, `%fraction = OpExtInst %float %1 Modf ${value} ${pointer}\nOpReturn`),
    );
    expect(() => guard(module)).toThrow(/cannot tell which bytes OpExtInst touches through a device address/);
  });
});

/** No engine here runs cooperative matrices, so they are taken out again, and the checks run alone. */
function withoutMatrices(module) {
  const gone = new Set();
  const kept = disassemble(module, { rawIds: true })
    .split("\n")
    .filter((line) => {
      const ids = line.match(/%\d+/g) ?? [];
      const goes = /Cooperative|Tensor/.test(line) || ids.some((id) => gone.has(id));
      if (goes && line.includes(" = ")) gone.add(ids[0]);
      return !goes;
    });
  return assemble(kept.filter((line) => !(line.match(/%\d+/g) ?? []).some((id) => gone.has(id))).join("\n"));
}

describe.skipIf(!tools.glslang || !tools.spirvVal)("a cooperative matrix", () => {
  const matrix = "coopmat<float, gl_ScopeSubgroup, 8, 4, gl_MatrixUseAccumulator> m";
  const tensor = "tensorLayoutNV<2> t = setTensorLayoutDimensionNV(createTensorLayoutNV(2), 20, 10)";

  test.each([
    ["in rows", "coopMatLoad(m, data.at, 2, 10, gl_CooperativeMatrixLayoutRowMajor);", 2 + 7 * 10 + 4],
    ["in columns", "coopMatStore(m, data.at, 0, 10, gl_CooperativeMatrixLayoutColumnMajor);", 3 * 10 + 8],
    [
      "in a slice of a tensor",
      `${tensor}; coopMatLoadTensorNV(m, data.at, 1, sliceTensorLayoutNV(t, 2, 8, 3, 4));`,
      1 + 9 * 10 + 7,
    ],
    [
      "in a tensor with its own strides",
      `${tensor}; t = setTensorLayoutStrideNV(t, 12, 1); coopMatStoreTensorNV(m, data.at, 0, t);`,
      19 * 12 + 10,
    ],
  ])("%s is checked up to its last element", (_name, body, words) => {
    const extensions =
      "#extension GL_KHR_cooperative_matrix : require\n#extension GL_NV_cooperative_matrix2 : require\n";
    const module = compile(extensions, `${matrix}; ${body}`, ["--target-env", "vulkan1.3"]);
    const counts = [words, words - 1].map((size) => {
      const job = guardedJob(module, floats(size));
      expect(validationErrors(job.shader)).toBe("");
      return entriesOf(run({ ...job, shader: withoutMatrices(job.shader) }))[0].count;
    });
    expect(counts).toEqual([0, 1]);
  });
});
