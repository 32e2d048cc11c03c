// What the chips after GFX6 do differently around a shader: in groups of the primitive stage, and in register values.
import { describe, expect, test } from "vitest";
import { CHIPS, GFX900, GFX1030, GFX1100 } from "../../src/amd/isa/chip.ts";
import { MIN_SGPRS, MIN_VGPRS } from "../../src/amd/options.ts";
import { runOn } from "../../src/api/run.ts";
import { simulator } from "../../src/api/simulators.ts";
import { compile, listing, run } from "../../src/index.ts";
import { labelOf, targetOf } from "../support/chips.ts";
import { assembleListings, hasLlvmMc } from "../support/llvm-mc.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const FEWEST = { maxVgprs: MIN_VGPRS, maxSgprs: MIN_SGPRS };
const [GFX1030_32, GFX1100_32] = CHIPS.slice(-2);
const LATER = CHIPS.slice(1).map((chip) => [labelOf(chip), chip] as const);
const glsl = (stage, source) => compileGlsl(`#version 460\n${source}`, stage);
const PLAIN = "void main() { gl_Position = vec4(1); }";

function stageOf(chip, stage, source, options = {}) {
  const [program] = compile(glsl(stage, source), { ...targetOf(chip), ...options }).stages;
  const text = listing(program);
  if (hasLlvmMc) expect(assembleListings([text], chip)).toEqual([program.code]);
  return { ...program, text };
}

function picture(chip, options, vertex, fragment, draw, job = {}) {
  const images = { target: { width: 8, height: 8, format: "r32g32b32a32_sfloat" } };
  const draws = [{ vertex, fragment, colors: ["target"], ...draw }];
  const result = runOn(simulator({ ...targetOf(chip), ...options }), { ...job, images, draws });
  return [...new Float32Array(result.images.target.bytes.slice().buffer)];
}

const pixels = (color) => Array.from({ length: 64 }, (_, n) => color(n % 8, n >> 3, n)).flat();

describe.skipIf(!tools.glslang).each(LATER)("on %s", (_, chip) => {
  // A small triangle for each pixel, so that the vertices fill several waves and each has values of its own.
  const manyVertices = () =>
    glsl(
      "vert",
      `layout(location = 0) flat out vec4 v[12]; layout(push_constant) uniform P { float words[28]; };
      void main() {
        int n = gl_VertexIndex / 3, corner = gl_VertexIndex % 3;
        gl_Position = vec4((vec2(n % 8, n / 8) + 1.4 * vec2(corner == 1, corner == 2)) / 4 - 1, 0, 1);
        float sum = ${Array.from({ length: 28 }, (_, i) => `words[${i}]`).join(" + ")};
        ${Array.from({ length: 12 }, (_, i) => `v[${i}] = vec4(n + ${i}, n * ${i + 1}, sum - n - ${i}, gl_InstanceIndex + ${i});`).join("")}
      }`,
    );
  const total = Array.from({ length: 12 }, (_, i) => `v[${i}]`).join(" + ");

  test.each(chip.name === "gfx1100" ? [64, 63, 21] : [64])(
    "each of %i triangles keeps its own values and its id",
    (count) => {
      for (const id of ["0", "gl_PrimitiveID"]) {
        const fragment = glsl(
          "frag",
          `layout(location = 0) flat in vec4 v[12]; layout(location = 0) out vec4 o;
        void main() { o = ${total} + vec4(0, 0, 0, 1000 * ${id}); }`,
        );
        const job = { pushConstants: { f32: new Array(28).fill(2) } };
        const expected = pixels((_x, _y, n) =>
          n < count ? [12 * n + 66, 78 * n, 606 - 12 * n, 102 + (id === "0" ? 0 : 1000 * n)] : [0, 0, 0, 0],
        );
        const options = count === 63 ? {} : FEWEST;
        expect(picture(chip, options, manyVertices(), fragment, { count: 3 * count, baseInstance: 3 }, job)).toEqual(
          expected,
        );
      }
    },
  );

  const covering = () =>
    glsl(
      "vert",
      `layout(location = 0) out vec2 at; layout(location = 1) flat out float five;
      void main() { at = 16 * vec2(gl_VertexIndex == 1, gl_VertexIndex == 2); five = 5; gl_Position = vec4(at / 4 - 1, 0, 1); }`,
    );
  const INPUTS = "layout(location = 0) in vec2 at; layout(location = 1) flat in float five;";

  test("interpolating in a branch leaves the other lanes' values alone", () => {
    const fragment = glsl(
      "frag",
      `${INPUTS} layout(location = 0) out vec4 o;
      void main() {
        o = gl_FragCoord.xyxy;
        for (int i = int(gl_FragCoord.y); i > 0; i--) if (int(gl_FragCoord.x) % 2 == 1) o = vec4(at, five, i);
      }`,
    );
    const expected = pixels((x, y) => [x + 0.5, y + 0.5, ...(x % 2 && y > 0 ? [5, 1] : [x + 0.5, y + 0.5])]);
    expect(picture(chip, {}, covering(), fragment, { count: 3 })).toEqual(expected);
  });

  test("the first of two blend sources reaches pixels whose neighbours are discarded", () => {
    const source = `${INPUTS} layout(location = 0, index = 0) out vec4 a; layout(location = 0, index = 1) out vec4 b;
      void main() { if (int(at.x + at.y) % 3 == 0) discard; a = vec4(at, five, 1); b = -a; }`;
    const expected = pixels((x, y) => ((x + y + 1) % 3 ? [x + 0.5, y + 0.5, 5, 1] : [0, 0, 0, 0]));
    for (const options of [{}, FEWEST])
      expect(picture(chip, options, covering(), glsl("frag", source), { count: 3 })).toEqual(expected);
    expect(/dual_src_blend0[^\n]*\n.*dual_src_blend1.*done/.test(stageOf(chip, "frag", source).text)).toBe(
      chip.name === "gfx1100",
    );
  });
});

test.skipIf(!tools.glslang)("parameters may spill while lanes with no vertex pad their stores", () => {
  const sum = Array.from({ length: 3 }, (_, i) => `v[${i}]`).join(" + ");
  const vertex = glsl(
    "vert",
    `layout(location = 0) flat out vec4 v[3];
    void main() {
      int n = gl_VertexIndex;
      gl_Position = vec4(n == 1 ? 3 : -1, n == 2 ? 3 : -1, 0, 1);
      for (int i = 0; i < 3; i++) v[i] = vec4(n + 4 * i, n + 4 * i + 1, n + 4 * i + 2, n + 4 * i + 3);
    }`,
  );
  const fragment = glsl(
    "frag",
    `layout(location = 0) flat in vec4 v[3]; layout(location = 0) out vec4 o; void main() { o = ${sum}; }`,
  );
  for (const chip of [GFX1100, GFX1100_32])
    expect(picture(chip, FEWEST, vertex, fragment, { count: 3 })).toEqual(pixels(() => [12, 15, 18, 21]));
});

describe.skipIf(!tools.glslang)("register values", () => {
  test.each([
    [GFX900, 0x10000],
    [GFX1030, 0x10000],
    [GFX1030_32, 0x810000],
    [GFX1100, 0x6012010],
    [GFX1100_32, 0x6412010],
  ])("name the vertex stage and its wave size, %#", (chip, VGT_SHADER_STAGES_EN) => {
    expect(stageOf(chip, "vert", PLAIN).registers).toMatchObject({
      VGT_SHADER_STAGES_EN,
      SPI_VS_OUT_CONFIG: chip === GFX900 ? 0 : 0x80,
    });
  });

  test("ask for waves of 32 in the other stages", () => {
    for (const [chip, bit] of [
      [GFX1030, 0],
      [GFX1100_32, 0x8000],
    ] as const) {
      expect(stageOf(chip, "comp", "void main() {}").registers.COMPUTE_DISPATCH_INITIATOR).toBe(bit);
      expect(stageOf(chip, "frag", "void main() {}").registers.SPI_PS_IN_CONTROL & 0x8000).toBe(bit);
    }
  });

  test("give the primitive stage ids, LDS and its own provoking vertices", () => {
    const { registers } = stageOf(GFX1100, "vert", PLAIN, { passPrimitiveId: true });
    expect([registers.PGM_RSRC1 >>> 24, registers.PGM_RSRC2 >>> 16]).toEqual([0x42, 0x10]);
    expect(registers).toMatchObject({ VGT_PRIMITIVEID_EN: 5, VGT_GS_MODE: 0, VGT_SHADER_STAGES_EN: 0x12010 });
  });
});

describe.skipIf(!tools.glslang)("hardware rules", () => {
  test("from GFX9 the viewport lies above the layer", () => {
    const source = `#extension GL_ARB_shader_viewport_layer_array : require
      void main() { gl_Position = vec4(1); gl_Layer = 3; gl_ViewportIndex = 5; }`;
    expect(stageOf(GFX900, "vert", source).text).toMatch(/(v\d+), 0x50003[\s\S]*exp pos1 off, off, \1, off done/);
  });

  test("from GFX10 a vertex shader's stores are done before its fragments can start", () => {
    const source =
      "layout(binding = 0) buffer B { int n; }; void main() { n = gl_VertexIndex; gl_Position = vec4(1); }";
    for (const chip of [GFX1030, GFX1100])
      expect(stageOf(chip, "vert", source).text).toMatch(/buffer_store[\s\S]*vscnt[\s\S]*exp pos0/);
  });

  test("from GFX10 a barrier for buffers empties the compute unit's cache", () => {
    const source = `layout(local_size_x = 64) in; layout(binding = 0) buffer B { uint d[]; };
      void main() { uint i = gl_LocalInvocationID.x; d[i] = i; memoryBarrierBuffer(); barrier(); d[i + 64] = d[63 - i]; }`;
    expect(stageOf(GFX1030_32, "comp", source).text).toMatch(/s_barrier[\s\S]*buffer_gl0_inv[\s\S]*buffer_load/);
    expect(stageOf(GFX1030, "comp", source).text).not.toMatch(/s_barrier|buffer_gl0_inv/);
  });

  test("GFX11 takes the alpha for coverage with the depth", () => {
    const source = "layout(location = 0) out vec4 o; void main() { o = gl_FragCoord; gl_FragDepth = 0.5; }";
    const { text, registers } = stageOf(GFX1100, "frag", source, { alphaToCoverage: true });
    expect([registers.SPI_SHADER_Z_FORMAT, /mrtz v\d+, off, off, v\d+/.test(text)]).toEqual([9, true]);
    expect(stageOf(GFX1030, "frag", source, { alphaToCoverage: true }).registers.SPI_SHADER_Z_FORMAT).toBe(1);
  });

  test("the primitive stage's user SGPRs start at s8", () => {
    const withList = (vertex) =>
      stageOf(GFX1100, "vert", "void main() { gl_Position = vec4(gl_VertexIndex); }", { userSgprs: { vertex } });
    expect(withList([{ kind: "scratch" }, { kind: "baseVertex" }]).arguments.sgprs).toContainEqual({
      kind: "baseVertex",
      sgpr: 8,
    });
    expect(withList([{ kind: "baseVertex", sgpr: 39 }]).registers.PGM_RSRC2).toBe(1 << 27);
    expect(() => withList([{ kind: "baseVertex", sgpr: 2 }])).toThrow("below s8");
    expect(() => withList([{ kind: "scratch", sgpr: 8 }])).toThrow("in s0");
  });
});

describe.skipIf(!tools.glslang)("what a chip lacks is named with the first target that has it", () => {
  const compiling =
    (source, options, stage = "comp") =>
    () =>
      compile(glsl(stage, source), options);

  test("waves of 32", () => {
    const advice = /waveSize cannot be set to 32 for \w+; the first target that takes 32 is gfx1030/;
    expect(compiling("void main() {}", { target: "gfx900", waveSize: 32 })).toThrow(advice);
    expect(() => run({}, { on: "cpu", waveSize: 32 })).toThrow(advice);
    expect(compiling("void main() {}", { target: "gfx1030", waveSize: 16 })).toThrow("one of 32, 64");
  });

  test("shared memory", () => {
    const source = `layout(local_size_x = 64) in; shared uint s[10000]; layout(binding = 0) buffer B { uint n; };
      void main() { s[n] = 1; barrier(); n = s[gl_LocalInvocationIndex]; }`;
    expect(compiling(source, { target: "gfx600" })).toThrow(/40000 bytes of shared memory.*first target.* gfx900/);
    expect(compiling(source, { target: "gfx900" })().stages[0].stats.ldsBytes).toBe(40448);
  });

  test("hardware that the compiler does not use", () => {
    const source = `#extension GL_EXT_fragment_shading_rate : require
      layout(location = 0) out int o; void main() { o = gl_ShadingRateEXT; }`;
    expect(compiling(source, { target: "gfx900" }, "frag")).toThrow(
      /gfx900 has no hardware for shading rates.* gfx1030/,
    );
    expect(compiling(source, { target: "gfx1100" }, "frag")).toThrow(/gfx1100 has hardware .* does not support it/);
  });
});
