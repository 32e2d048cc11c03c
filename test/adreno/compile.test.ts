// What is particular to the Adreno code generator. The suites in test/compile run on its simulator too.
import { describe, expect, test } from "vitest";
import { MIN_REGISTERS } from "../../src/adreno/capabilities.ts";
import { listCode } from "../../src/adreno/isa/listing.ts";
import { compile } from "../../src/api/compile.ts";
import { runOn } from "../../src/api/run.ts";
import { adrenoSimulator } from "../../src/api/simulators.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { floatBits } from "../../src/semantics/bits.ts";
import { expectLanes, expectPixels, glslHeader, range, vertexShader } from "../compile/lane-table.ts";
import { mutateModule } from "../fuzz/mutate.ts";
import { corpusModules, hasCases, hasCorpus, takesAll, trapCases } from "../support/corpus.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { Random } from "../support/random.ts";

const STRIDE = takesAll ? 1 : 3;

function compileKernel(declarations, body, options = {}, size = 64) {
  const source = `${glslHeader()}layout(local_size_x = ${size}) in; ${declarations}
    void main() { uint id = gl_LocalInvocationID.x; ${body} }`;
  const [stage] = compile(compileGlsl(source, "comp", ["-g"]), { target: "a740", ...options }).stages;
  return { ...stage, text: listCode(new Uint32Array(stage.code.slice(0, stage.stats.codeBytes).buffer)) };
}

const FLOATS = "layout(binding = 0) buffer B { vec4 v[]; };";

describe.skipIf(!tools.glslang)("a740 code", () => {
  test("has a mad only where the source allows one", () => {
    expect(compileKernel(FLOATS, "vec4 a = v[id]; v[id].x = a.x * a.y + a.z;").text).toContain("mad.f32");
    const precise = "vec4 a = v[id]; precise float sum = a.x * a.y + a.z; v[id].x = sum;";
    expect(compileKernel(FLOATS, precise).text).not.toContain("mad.f32");
  });

  test("rounds a required fma once", () => {
    const fused = 'spirv_instruction(extensions = ["SPV_KHR_fma"], capabilities = [6030], id = 4427)';
    const near = (id) => 1 + id * 2 ** -13;
    expectLanes({
      extensions: ["EXT_spirv_intrinsics"],
      declarations: `${fused} float fused(float x, float y, float z);`,
      rows: [
        [
          "float x = 1.0 + float(id) / 8192.0; precise float square = x * x; floatBitsToUint(fused(x, x, -square))",
          (id) => floatBits(near(id) ** 2 - Math.fround(near(id) ** 2)),
        ],
      ],
    });
  });

  test("computes on half floats in half registers, two to a word", () => {
    const halves = "layout(binding = 0) buffer B { f16vec4 h[]; };";
    const { text, ir3 } = compileKernel(halves, "h[id] = h[id] * h[id + 1u] - abs(h[id + 2u]);");
    expect(text).toMatch(/mul\.f hr/);
    expect(text).not.toMatch(/cov\./);
    expect(ir3.max_half_register).toBeGreaterThan(0);
    expect(ir3.max_full_register).toBeLessThanOrEqual(2);
  });

  test("chooses between half floats and clamps them without widening", () => {
    const halves = "layout(binding = 0) buffer B { float16_t h[]; };";
    const { text } = compileKernel(
      halves,
      "float16_t a = h[id], b = h[id + 1u]; h[id] = clamp(a < b ? a : -b, 0.0hf, 1.0hf);",
    );
    expect(text).toContain("sel.b16");
    expect(text).not.toMatch(/cov\.f/);
    const chosen =
      "float16_t a = float16_t(id) / 32.0hf, b = a - 1.25hf; clamp(id % 2u == 0u ? a : -b, 0.0hf, 1.0hf) * 32.0hf";
    expectLanes({ rows: [[chosen, (id) => Math.max(0, Math.min(id % 2 ? 40 - id : id, 32))]] });
  });

  test("fills delay slots with independent work, and repeats what is alike", () => {
    const { text } = compileKernel(FLOATS, `vec4 a = v[id], b = a; ${"b = b * a + a;".repeat(8)} v[id] = b;`);
    const lines = text.split("\n");
    const chain = lines.slice(
      lines.findIndex((line) => line.includes("mad.f32")),
      lines.findLastIndex((line) => line.includes("mad.f32")),
    );
    expect(chain.join()).not.toContain("nop");
    expect(chain.join()).toContain("(rpt3)mad.f32");
  });

  test("needs a branch stack only where lanes part", () => {
    const branchStack = (body) => compileKernel(FLOATS, body).ir3.branch_stack;
    expect(branchStack("if (gl_WorkGroupID.x > 1u) v[id].x = 1.0;")).toBe(0);
    expect(branchStack("if (id > 1u) v[id].x = 1.0;")).toBe(1);
    expect(branchStack("if (id > 1u) { if (id > 5u) v[id].y = 2.0; v[id].x = 1.0; }")).toBe(2);
  });

  test("leaves room for all the waves that meet at a barrier", () => {
    const loads = Array.from({ length: 30 }, (_, n) => `vec4 a${n} = v[id + ${n}u];`).join("");
    const stores = Array.from({ length: 30 }, (_, n) => `v[id + ${29 - n}u] = a${n};`).join("");
    const { stats } = compileKernel(FLOATS, `${loads} barrier(); ${stores}`, {}, 1024);
    expect(stats.fullRegisters).toBeLessThanOrEqual(12);
    expect(stats.spilledRegisters).toBeGreaterThan(0);
  });

  test("is refused for doubles, with the line", () => {
    expect(() => compileKernel(FLOATS, "v[id].x = float(sqrt(double(v[id].y)));")).toThrow(
      /no hardware for double precision.*OpFConvert.*:\d+/,
    );
  });

  test("asks for residency in a second access", () => {
    const rows = [
      "sparseTextureLodARB(picture, vec2(id / 64.0, 0.5), 0.0, t)",
      "sparseTexelFetchARB(picture, ivec2(id, 0), 0, t)",
      "sparseImageLoadARB(stored, ivec2(id, 0), t)",
    ].map((call) => [`vec4 t; int code = ${call}; sparseTexelsResidentARB(code) ? t.x : 99.0`, (id) => id]);
    const image = { set: 0, format: "r32_sfloat", width: 64, height: 1, f32: range(64) };
    const declarations =
      "layout(binding = 1) uniform sampler2D picture; layout(binding = 2, r32f) uniform image2D stored;";
    const images = { picture: { ...image, binding: 1, sampler: "nearest" }, stored: { ...image, binding: 2 } };
    expectLanes({
      extensions: ["ARB_sparse_texture2"],
      declarations,
      job: { samplers: { nearest: {} }, images },
      rows,
    });
  });

  test("reaches far, divergent and separate descriptors", () => {
    const [pictures, samplers] = [300, 20];
    const image = (element) => ({
      set: 1,
      binding: 0,
      element,
      format: "r32_sfloat",
      width: 2,
      height: 1,
      f32: [element, -1],
    });
    const sampler = (set, element) => ({ set, binding: 1, element, wrap: element === 17 ? "repeat" : "clampToEdge" });
    const pick = (picture, from, x = 0.25) =>
      `textureLod(sampler2D(pictures[${picture}], ${from}), vec2(${x}, 0.5), 0.0).x`;
    expectLanes({
      extensions: ["EXT_nonuniform_qualifier"],
      declarations: `layout(set = 1, binding = 0) uniform texture2D pictures[${pictures}];
        layout(set = 1, binding = 1) uniform sampler near[${samplers}]; layout(set = 2, binding = 1) uniform sampler apart[${samplers}];`,
      job: {
        images: Object.fromEntries(range(pictures).map((n) => [`picture${n}`, image(n)])),
        samplers: Object.fromEntries(
          [1, 2].flatMap((set) => range(samplers).map((n) => [`sampler${set}_${n}`, sampler(set, n)])),
        ),
      },
      rows: [
        [pick(3, "apart[2]"), () => 3],
        [pick(4, "apart[3]", 1.25), () => -1],
        [pick(299, "apart[17]", 1.25), () => 299],
        [pick(16, "near[17]", 1.25), () => 16],
        [
          pick("nonuniformEXT(id * 4u)", "apart[nonuniformEXT(id % 20u)]", 1.25),
          (id) => (id % 20 === 17 ? 4 * id : -1),
        ],
      ].map(([glsl, answer]) => [`int(${glsl})`, answer]),
    });
  });

  test("still computes once the constant file is full", () => {
    const words = range(2400).map((n) => Math.imul(n + 1, 0x9e3779b1) >>> 0);
    const reads = range(600).map((n) => `sum += u[${n}].${"xyzw"[n % 4]} ^ ${words[n]}u;`);
    expectLanes({
      declarations: "layout(binding = 1) uniform U { uvec4 u[600]; };",
      job: { buffers: { u: { set: 0, binding: 1, u32: words } } },
      rows: [
        [
          `uint sum = id; ${reads.join("")} sum`,
          (id) => range(600).reduce((sum, n) => sum + (words[4 * n + (n % 4)] ^ words[n]), id),
        ],
        [
          "float x = float(id); max(x * 3.25 + 7.75, -x) + (x < 12.5 ? 100.5 : 300.5)",
          (id) => Math.floor(3.25 * id + 7.75 + (id < 12.5 ? 100.5 : 300.5)),
        ],
        ["float16_t(id) * 3.0hf + 5.0hf", (id) => 3 * id + 5],
        ["u[id * 9u][id % 4u]", (id) => words[36 * id + (id % 4)]],
      ],
    });
  });

  test("passes as many attributes and varyings as there can be", () => {
    const declare = (way, name) =>
      range(31)
        .map((n) => `layout(location = ${n}) ${way} uvec4 ${name}${n};`)
        .join("");
    const turned = range(31).map((n) => `v${n} = a${30 - n}.wzyx + a${n}.x;`);
    const vertex = vertexShader(declare("in", "a") + declare("flat out", "v"), turned.join(""));
    const attributes = range(31).map((location) => ({
      location,
      binding: 0,
      format: "r32g32b32a32_uint",
      offset: 16 * location,
    }));
    expectPixels(
      {
        declarations: declare("flat in", "v"),
        job: { buffers: { data: { u32: range(3 * 124) } } },
        rows: range(31).map((n) => [`v${n}.x + 1000u * (v${n}.y + v${n}.z + v${n}.w)`, () => 123 + 1000 * 363]),
      },
      { vertex, vertexBindings: [{ binding: 0, buffer: "data", stride: 496 }], attributes },
    );
  });

  test("spills half registers, and reaches slots beyond an instruction's offset", () => {
    const names = Array.from({ length: 40 }, (_, n) => `h${n}`);
    const halves = names.map((name, n) => `float16_t ${name} = float16_t(id % 8u + ${n}u);`).join("");
    const own = "uint own[1100]; own[id] = id; own[id + 1000u] = 7u;";
    expectLanes({
      rows: [
        [
          `${own} ${halves} barrier(); float sum = 0.0; ${names.map((name) => `sum += float(${name} * ${name});`).join("")} uint(sum / 1e9) + own[id] + own[id + 1000u] + uint(${names.slice(0, 20).join(" + ")})`,
          (id) => id + 7 + 20 * (id % 8) + 190,
        ],
      ],
    });
  });
});

describe.skipIf(!hasCases)("with the fewest registers, the trap case", () => {
  test.each(trapCases())("$name", ({ bytes, groups, input, expect: expected }) => {
    const job = { shader: bytes, groups, buffers: { io: { set: 0, binding: 0, u32: input } } };
    expect(runOn(adrenoSimulator({ maxRegisters: MIN_REGISTERS }), job).buffers.io.u32).toEqual(expected);
  });
});

/** The refusals. Any other exception passes through. */
function refusals(bytes, options) {
  try {
    return compile(bytes, options).errors.map(({ error }) => error.message);
  } catch (error) {
    if (error instanceof ShaderError) return [error.message];
    throw error;
  }
}

describe.skipIf(!hasCorpus)("the corpus on a740", { timeout: 120_000 }, () => {
  const sample = corpusModules().filter((_, index) => index % STRIDE === 0);

  test("98% of what compiles for GFX6 compiles, doubles aside", () => {
    const outcomes = sample
      .filter(({ bytes }) => refusals(bytes, { target: "gfx600" }).length === 0)
      .map(({ bytes }) => refusals(bytes, { target: "a740" }))
      .filter((messages) => !messages.some((message) => message.includes("double precision")));
    const compiled = outcomes.filter((messages) => messages.length === 0).length;
    console.info(`a740 compiles ${compiled} of ${outcomes.length}`);
    expect(compiled / outcomes.length).toBeGreaterThanOrEqual(0.98);
  });

  test("a damaged module gives code or a diagnostic", () => {
    const small = sample.filter(({ valid, bytes }) => valid && bytes.length < 8000);
    const outcomes = small.map(({ bytes }, seed) =>
      refusals(mutateModule(bytes, new Random(seed)), { target: "a740", maxRegisters: MIN_REGISTERS }),
    );
    expect(outcomes.filter((messages) => messages.length === 0).length).toBeGreaterThan(small.length / 20);
  });
});
