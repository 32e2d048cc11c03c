import { describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { simulatePrograms } from "../support/aco-run.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { Random } from "../support/random.ts";
import { runOnBoth } from "./engines.ts";
import { CORNER, expectPixels, glslHeader, type LaneRow, range, SIDE, vertexShader } from "./lane-table.ts";
import { F16, F32, F64 } from "./scalar-table.ts";

const fragmentShader = (source: string) =>
  compileGlsl(glslHeader(["EXT_demote_to_helper_invocation"]) + source, "frag");
/** A pixel's weights for the second and third corners, on the screen. */
const weights = (id: number) => [((id % SIDE) + 0.5) / 16, (Math.floor(id / SIDE) + 0.5) / 16];
/** A row for a float that must be within 0.01 of its answer, which the shader gets in a table. */
const near = (glsl: string, answer: (id: number) => number): LaneRow => [
  `abs(${glsl} - float[](${range(SIDE * SIDE).map((id) => answer(id).toFixed(4))})[id]) < 0.01`,
  () => true,
];

/** A format's channels from the lowest bit up, as the component and width of each. */
function channelsOf(format: string): [number, number][] {
  const fields = [...format.split("_")[0].matchAll(/([rgba])(\d+)/g)].map(([, letter, width]): [number, number] => [
    "rgba".indexOf(letter),
    Number(width),
  ]);
  return format.includes("pack") ? fields.reverse() : fields;
}

/** What a shader should see of a texel. */
function decode(format: string, bytes: Uint8Array): number[] {
  let bits = bytes.reduceRight((all, byte) => (all << 8n) | BigInt(byte), 0n);
  const kind = format.split("_")[1];
  const texel = [0, 0, 0, 1];
  for (const [component, width] of channelsOf(format)) {
    const field = BigInt.asUintN(width, bits);
    const whole = Number(kind[0] === "s" ? BigInt.asIntN(width, field) : field);
    if (kind === "sfloat") texel[component] = { 16: F16, 32: F32, 64: F64 }[width]?.decode(field) ?? NaN;
    else if (kind === "ufloat") texel[component] = F16.decode(field << BigInt(15 - width));
    else
      texel[component] = kind.endsWith("norm")
        ? Math.max(whole / (2 ** (width - Number(kind[0] === "s")) - 1), -1)
        : whole;
    bits >>= BigInt(width);
  }
  return texel;
}
const sizeOf = (format: string) => channelsOf(format).reduce((sum, [, width]) => sum + width / 8, 0);
const prefixOf = (format: string) => (format.includes("_uint") ? "u" : format.includes("_sint") ? "i" : "");
const family = (layouts: string, kinds: string) =>
  layouts.split(" ").flatMap((layout) => kinds.split(" ").map((kind) => layout.replace(/(_pack\d+)?$/, `_${kind}$1`)));

describe.skipIf(!tools.glslang)("draws", () => {
  test("interpolation qualifiers and the types of varyings", () => {
    const varyings = (
      way: string,
    ) => `layout(location = 0) ${way} float curved; layout(location = 1) noperspective ${way} vec2 straight;
      layout(location = 2) flat ${way} ivec3 whole; layout(location = 3) centroid ${way} float inner;
      layout(location = 4) sample ${way} float sampled; layout(location = 5) flat ${way} dvec3 wide;
      layout(location = 0, component = 2) ${way} vec2 upper; layout(location = 7) ${way} mat2 matrix;
      layout(location = 9) ${way} Block { float list[3]; flat int16_t small; float16_t narrow; flat uint64_t big; } block;
      layout(location = 30) ${way} float unread;`;
    const vertex = vertexShader(
      varyings("out"),
      `int n = gl_VertexIndex; float v = float[](1, 17, 50)[n];
      gl_Position = vec4(${CORNER}, 0.25 * n, 1) * float[](1, 2, 4)[n];
      curved = inner = sampled = unread = v; straight = vec2(3, v); whole = ivec3(n, -5, n + 9); wide = dvec3(1, 2, n + 1e10lf);
      upper = vec2(-v, 2 * v); matrix = mat2(1, 2, v, 4); for (int i = 0; i < 3; i++) block.list[(i + n) % 3] = v * ((i + n) % 3);
      block.small = int16_t(n - 3); block.narrow = float16_t(v); block.big = 7ul << 40;`,
    );
    const inverseW = ([i, j]: number[]) => 1 - i - j + i / 2 + j / 4;
    const curve = ([i, j]: number[]) => (1 - i - j + (17 * i) / 2 + (50 * j) / 4) / inverseW([i, j]);
    const curved = (id: number) => curve(weights(id));
    const straight = (id: number) => 1 + 16 * weights(id)[0] + 49 * weights(id)[1];
    expectPixels(
      {
        declarations: varyings("in"),
        apart: /wide/,
        rows: [
          ...[
            "curved",
            "inner",
            "sampled",
            "-upper.x",
            "upper.y / 2",
            "matrix[1][0]",
            "interpolateAtCentroid(curved)",
            "interpolateAtSample(inner, 0)",
          ].map((glsl) => near(glsl, curved)),
          near("straight.y", straight),
          near("interpolateAtOffset(straight, vec2(0.25, -0.375)).y", (id) => straight(id) + 0.25 - (49 * 0.375) / 16),
          // An offset follows the slope across the quad, as on real chips, which is only close under perspective.
          near(
            "interpolateAtOffset(curved, vec2(0.25, 0)) / 8.0",
            (id) => curve([weights(id)[0] + 1 / 64, weights(id)[1]]) / 8,
          ),
          near("block.list[id % 3u]", (id) => curved(id) * (id % 3)),
          near("interpolateAtCentroid(block.list[id % 3u])", (id) => curved(id) * (id % 3)),
          near("block.narrow / 4.0", (id) => curved(id) / 4),
          near("gl_FragCoord.w * 10.0", (id) => 10 * inverseW(weights(id))),
          near("gl_FragCoord.z * 10.0", (id) => 2.5 * weights(id)[0] + 5 * weights(id)[1]),
          ["whole[id % 3u]", (id) => [0, -5, 9][id % 3]],
          ["wide.z / 1e5 + wide.y", () => 100002],
          ["block.small + int(block.big >> 38)", () => 25],
        ],
      },
      { vertex },
    );
  });

  test("built-ins", () => {
    const vertex = vertexShader(
      "layout(location = 0) flat out ivec4 numbers; out float gl_ClipDistance[5]; out float gl_CullDistance[2];",
      `numbers = ivec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex, gl_BaseInstance + gl_DrawID); gl_PointSize = 2.0;
      for (int i = 0; i < 5; i++) gl_ClipDistance[i] = i + 1; gl_ClipDistance[4] = 0.5 - gl_Position.x;
      gl_CullDistance[0] = gl_InstanceIndex == 6 ? 1 : -1; gl_CullDistance[1] = 7;`,
    );
    const rows: LaneRow[] = [
      ["numbers[id % 4u]", (id) => [9, 6, 9, 5][id % 4]],
      ["gl_FrontFacing ? 1 : 2", () => 2],
      ["gl_PrimitiveID + gl_Layer + gl_ViewportIndex + gl_SampleID + 1", () => 1],
      ["gl_SampleMaskIn[0] + int(gl_HelperInvocation)", () => 1],
      ["dot(gl_SamplePosition + fract(gl_FragCoord.xy), vec2(10, 100))", () => 110],
      ["round(gl_ClipDistance[id % 4u] + 10.0 * gl_CullDistance[1])", (id) => 71 + (id % 4)],
      ["round(gl_ClipDistance[4] * 8.0)", (id) => 11 - 2 * (id % 8)],
    ];
    expectPixels(
      {
        declarations:
          "layout(location = 0) flat in ivec4 numbers; in float gl_ClipDistance[5]; in float gl_CullDistance[2];",
        rows: rows.map(([glsl, answer]) => [glsl, (id) => (id % 8 < 6 ? answer(id) : 0)]),
      },
      { vertex, baseVertex: 9, baseInstance: 5, instances: 3 },
    );
  });

  test("derivatives, and helpers after demotion", () => {
    const f = (id: number) => (id % 8) ** 2 * ((id >> 3) + 1) + 3 * (id >> 3);
    const F = "float(x * x * (y + 1u) + 3u * y)";
    const [dx, dy] = [1, 8].map((bit) => (id: number) => f(id | bit) - f(id & ~bit));
    const isDemoted = (id: number) => id % 3 === 0;
    const later: LaneRow[] = [
      [`if (id % 3u == 0u) demote; dFdxFine(${F})`, dx],
      [
        "dFdyFine(float(helperInvocationEXT())) + 2.0",
        (id) => 2 + Number(isDemoted(id | 8)) - Number(isDemoted(id & ~8)),
      ],
      ["subgroupQuadSwapHorizontal(id)", (id) => id ^ 1],
      [
        "float sum = 0.0; for (uint i = 0u; i < x / 2u; i++) sum += dFdxFine(sum + float(x)); sum",
        (id) => (id % 8) >> 1,
      ],
    ];
    expectPixels({
      extensions: ["EXT_demote_to_helper_invocation", "KHR_shader_subgroup_quad"],
      rows: [
        [`dFdxFine(${F})`, dx],
        [`dFdyFine(vec2(1, ${F})).y`, dy],
        [`fwidthFine(-${F})`, (id) => dx(id) + dy(id)],
        ["dFdx(3.0 * x + y) + 10.0 * dFdyCoarse(x + 5.0 * y) + 100.0 * fwidth(2.0 * x - y)", () => 353],
        [`dFdyFine(dFdxFine(${F}))`, (id) => dx(id | 8) - dx(id & ~8)],
        ["dFdx(float(results.length()))", () => 0],
        ...later.map(([glsl, answer]): LaneRow => [glsl, (id) => (isDemoted(id) ? 0 : answer(id))]),
      ],
    });
  });

  const FIXED = "unorm snorm uscaled sscaled uint sint";
  test.each([
    ["8-bit", family("r8 r8g8 r8g8b8", FIXED)],
    ["four-byte", family("r8g8b8a8 b8g8r8a8 a8b8g8r8_pack32 b8g8r8", FIXED)],
    ["16-bit", family("r16 r16g16 r16g16b16 r16g16b16a16", `${FIXED} sfloat`)],
    ["packed", [...family("a2b10g10r10_pack32 a2r10g10b10_pack32", FIXED), "b10g11r11_ufloat_pack32"]],
    ["32-bit", family("r32 r32g32 r32g32b32 r32g32b32a32", "uint sint sfloat")],
    ["64-bit", family("r64 r64g64 r64g64b64 r64g64b64a64", "sfloat")],
  ])("%s vertex formats, by vertex and by instance", (_, formats) => {
    const stride = 400;
    // Without bit 6 in any byte, no float is infinite or not a number.
    const data = new Uint8Array(new Uint32Array(new Random(2).words(stride * 4)).buffer).map((byte) =>
      formats[0].includes("r64") ? (byte & 0x80) | 0x3f : byte & 0xbb,
    );
    const rates = [{}, ...[1, 0, 2, 3].map((divisor) => ({ rate: "instance" as const, divisor }))];
    const isWide = formats[0].startsWith("r64");
    let end = 0;
    const attributes = formats.map((format, index) => {
      const alignment = format.includes("pack") ? 4 : channelsOf(format)[0][1] / 8;
      const offset = Math.ceil(end / alignment) * alignment;
      end = offset + sizeOf(format);
      return { location: isWide ? 2 * index : index, binding: index % rates.length, offset, format };
    });
    const inputs = attributes.map(
      ({ location, format }, n) =>
        `layout(location = ${location}) in ${isWide ? ["double", "dvec2", "dvec3", "dvec4"][n] : `${prefixOf(format)}vec4`} input${n};`,
    );
    const stores = attributes.map(
      (_, n) =>
        `seen[(gl_InstanceIndex - 2) * 3 + gl_VertexIndex - 1][${n}] = vec4(input${n}${isWide ? [", 0, 0, 1", ", 0, 1", ", 1", ""][n] : ""});`,
    );
    const vertex = vertexShader(
      `${inputs.join("\n")} layout(binding = 0) buffer Seen { vec4 seen[][${formats.length}]; };`,
      stores.join("\n"),
    );
    const vertexBindings = rates.map((rate, binding) => ({ binding, buffer: "data", stride, ...rate }));
    const runs = runOnBoth({
      buffers: { data: { u8: data }, seen: { set: 0, binding: 0, size: 15 * 16 * formats.length } },
      images: { target: { width: 2, height: 2 } },
      draws: [
        {
          vertex,
          fragment: fragmentShader("void main() {}"),
          vertexBindings,
          attributes,
          count: 3,
          baseVertex: 1,
          instances: 5,
          baseInstance: 2,
          colors: ["target"],
        },
      ],
    });
    const wrong = runs.flatMap(([engine, { buffers }]) => {
      const seen = new Float32Array(new Uint32Array(buffers.seen.u32).buffer);
      return attributes.flatMap(({ binding, offset, format }, n) =>
        range(15)
          .flatMap((index) => {
            const { divisor } = vertexBindings[binding] as { divisor?: number };
            const element = divisor === undefined ? 1 + (index % 3) : 2 + (divisor && Math.floor(index / 3 / divisor));
            const expected = decode(format, data.subarray(element * stride + offset).subarray(0, sizeOf(format)));
            const found = seen.subarray(4 * (index * formats.length + n)).subarray(0, 4);
            const isRight = expected.every((value, i) => Math.abs(found[i] - value) <= 1e-6 * Math.abs(value) + 1e-37);
            return isRight ? [] : [`${engine}: ${format} is ${found}, not ${expected}`];
          })
          .slice(0, 1),
      );
    });
    expect(wrong).toEqual([]);
  });

  const COLOR_FORMATS = [
    ...family("r8 r8g8 r8g8b8a8 b8g8r8a8 r16 r16g16 r16g16b16a16", "unorm snorm uint sint"),
    ...family("r16 r16g16b16a16", "sfloat"),
    ...family("r32 r32g32 r32g32b32a32", "uint sint sfloat"),
    ...family("a2b10g10r10_pack32 a2r10g10b10_pack32", "unorm uint"),
    ...family("r5g6b5_pack16 a1r5g5b5_pack16 r4g4b4a4_pack16", "unorm"),
    ..."b10g11r11_ufloat_pack32 a8_unorm".split(" "),
  ];
  test.each(range(Math.ceil(COLOR_FORMATS.length / 7)).map((n) => [COLOR_FORMATS.slice(7 * n, 7 * n + 7), n] as const))(
    "colour formats %j",
    (formats, gap) => {
      const values = (format: string) => {
        const width = channelsOf(format)[0][1];
        if (prefixOf(format))
          return prefixOf(format) === "u" ? [2 ** width - 2, 5, 100, 3] : [1 - 2 ** (width - 1), 5, -100, -1];
        return [0.7001, format.includes("_s") ? -0.3 : 0.3, 0.1234, 1];
      };
      const location = (n: number) => (n < gap ? n : n + 1);
      const fragment =
        fragmentShader(`${formats.map((format, n) => `layout(location = ${location(n)}) out ${prefixOf(format)}vec4 out${n};`).join("\n")}
      void main() { ${formats.map((format, n) => `out${n} = ${prefixOf(format)}vec4(${values(format).map((v) => `${v}${prefixOf(format) === "u" ? "u" : ""}`)}) * int(gl_FragCoord.x * 2.0);`).join("\n")} }`);
      const runs = runOnBoth({
        images: Object.fromEntries(formats.map((format) => [format, { format, width: 1, height: 1 }])),
        draws: [
          {
            vertex: vertexShader(),
            fragment,
            count: 3,
            colors: (formats as (string | null)[]).toSpliced(gap, 0, null),
          },
        ],
      });
      const wrong = runs.flatMap(([engine, { images }]) =>
        formats.flatMap((format) => {
          const found = decode(format, images[format].bytes);
          const error = (width: number) =>
            prefixOf(format)
              ? 0
              : format.includes("norm")
                ? (1.6 / 2 ** width) * (format.includes("snorm") ? 2 : 1)
                : ({ 32: 1e-7, 16: 1e-3 }[width] ?? 0.02);
          const isRight = channelsOf(format).every(
            ([i, width]) => Math.abs(found[i] - values(format)[i]) <= error(width),
          );
          return isRight ? [] : [`${engine}: ${format} is ${found}, not ${values(format)}`];
        }),
      );
      expect(wrong).toEqual([]);
    },
  );

  test.each([
    ["depth", "gl_FragDepth = x / 8.0;", (x: number) => (x < 6 ? x / 8 : undefined)],
    [
      "depth and discard",
      "if (x == 1) discard; gl_FragDepth = x / 8.0;",
      (x: number) => (x < 6 && x !== 1 ? x / 8 : undefined),
    ],
    ["the sample mask", "gl_SampleMask[0] = x;", (x: number) => (x % 2 ? 0.5 : undefined)],
    [
      "depth and the sample mask",
      "gl_FragDepth = 0.25; gl_SampleMask[0] = x;",
      (x: number) => (x % 2 ? 0.25 : undefined),
    ],
    ["nothing, as all is discarded", "if (x < 99) demote; gl_FragDepth = 0.25;", () => undefined],
  ])("exporting %s", (_, statements, depthAt) => {
    const fragment = fragmentShader(
      `layout(location = 0) out uint color; void main() { int x = int(gl_FragCoord.x); color = 9u; ${statements} }`,
    );
    const vertex = vertexShader();
    for (const colors of [["color"], []]) {
      const runs = runOnBoth({
        images: {
          color: { format: "r8_uint", width: 8, height: 1 },
          depth: { format: "d32_sfloat", width: 8, height: 1, clear: 0.75 },
        },
        draws: [{ vertex, fragment, count: 3, colors, depth: { image: "depth" } }],
      });
      for (const [, { images }] of runs) {
        expect([...new Float32Array(images.depth.bytes.slice().buffer)]).toEqual(
          range(8).map((x) => depthAt(x) ?? 0.75),
        );
        expect([...images.color.bytes]).toEqual(
          range(8).map((x) => (depthAt(x) === undefined ? 0 : 9 * colors.length)),
        );
      }
    }
  });

  test("stages compiled apart draw what linked ones do", () => {
    const varyings = (way: string) => `layout(location = 1) ${way} vec3 a; layout(location = 4) flat ${way} uvec2 b;
      layout(location = 6, component = 1) ${way} float c; layout(location = 7) ${way} vec4 d; layout(location = 31) noperspective ${way} float e;`;
    const vertex = vertexShader(
      varyings("out"),
      "a = gl_Position.xyz * 8.0; b = uvec2(3, 4); c = 5.0; d = a.yyxx; e = a.y;",
    );
    const fragment = fragmentShader(`${varyings("in")} layout(location = 0) out ivec4 color;
      void main() { color = ivec4(round(vec4(a.x, b.y + c, d.y + a.z, e))); }`);
    const options = { target: "gfx600" as const, colorFormats: ["r8g8b8a8_sint"] };
    const apart = [vertex, fragment].map((module) => compile(module, options).stages[0]);
    for (const programs of [apart, compile([vertex, fragment], options).stages]) {
      const target = { format: "r8g8b8a8_sint", width: 2, height: 2 };
      const { images } = simulatePrograms(programs, { images: { target }, draw: { count: 3, colors: ["target"] } });
      expect([...new Int8Array(images.target.bytes)]).toEqual(
        [-4, 4].flatMap((y) => [-4, 4].flatMap((x) => [x, 9, y + 4, y])),
      );
    }
  });
});
