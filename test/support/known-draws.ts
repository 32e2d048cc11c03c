// Draws whose pictures are worked out here, without the project's sampling code.
import { expect } from "vitest";
import { compileGlsl } from "./oracles.ts";

const SIZE = 8;
const CLEARED = [-9, -9, -9, -9];
const range = (count, make) => Array.from({ length: count }, (_, i) => make(i));
export const pixels = (size, make) => range(size * size, (n) => make(n % size, Math.floor(n / size)));

/** Texel n holds n, counted through rows, layers and levels, so a result tells which one was read. */
function numbered(binding, count, shape) {
  return { set: 0, binding, format: "r32_sfloat", sampler: "s", texels: range(count, (n) => n), ...shape };
}
const FLAT_8X8 = { width: 8, height: 8 };
/** Its levels hold 0, 1, 2 and 3. */
const MIPMAPPED = {
  ...numbered(0, 0, FLAT_8X8),
  levels: 4,
  texels: [64, 16, 4, 1].flatMap((count, level) => range(count, () => level)),
};
const FACE_DIRECTIONS =
  "const vec3 faces[6] = vec3[](vec3(1, 0, 0), vec3(-1, 0, 0), vec3(0, 1, 0), vec3(0, -1, 0), vec3(0, 0, 1), vec3(0, 0, -1));";
const footprint = (x, y) =>
  [
    [x, y + 1],
    [x + 1, y + 1],
    [x + 1, y],
    [x, y],
  ].map(([i, j]) => (i % 8) + 8 * (j % 8));

/** One triangle covers the picture. `uv` runs from 0 to 1 across it, and `p` is the pixel. */
export const DRAWS = {
  derivatives: {
    body: "float f = float(p.x * p.x + 3 * p.y * p.x); o = vec4(dFdxFine(f), dFdyFine(f), dFdxCoarse(f), 8 * fwidth(uv.x));",
    expected: (x, y) => [2 * (x & ~1) + 1 + 3 * y, 3 * x, 2 * (x & ~1) + 1 + 3 * (y & ~1), 1],
  },
  discard: {
    body: "if (p.x > p.y || p.y == 7) discard; o = vec4(uv, 0, 1);",
    expected: (x, y) => (x > y || y === 7 ? CLEARED : [(x + 0.5) / 8, (y + 0.5) / 8, 0, 1]),
  },
  "a discard of whole waves": { body: "if (uv.x < 2) discard; o = vec4(uv, 0, 1);", expected: () => CLEARED },
  "demoted lanes that still serve derivatives, and store nothing": {
    declare: "layout(binding = 0) buffer B { uint count; };",
    body: "if (p.x % 2 == 1) demote; atomicAdd(count, 1); o = vec4(dFdx(uv.x * 8), 0, 0, 0);",
    job: { buffers: { counter: { set: 0, binding: 0, u32: [0] } } },
    expected: (x) => (x % 2 ? CLEARED : [1, 0, 0, 0]),
    check: ({ buffers }) => expect(buffers.counter.u32).toEqual([32]),
  },
  "flat inputs, and base vertex and instance": {
    vertex: ["layout(location = 1) flat out ivec2 ids;", "ids = ivec2(gl_VertexIndex, gl_InstanceIndex);"],
    declare: "layout(location = 1) flat in ivec2 ids;",
    body: "o = vec4(ids, gl_PrimitiveID, gl_FrontFacing);",
    draw: { count: 6, baseVertex: 30, baseInstance: 4, instances: 2, frontFace: "clockwise" },
    expected: () => [33, 5, 1, 1],
  },
  "perspective, and the fragment's position": {
    vertex: ["layout(location = 1) noperspective out float straight;", "straight = uv.x; gl_Position *= 1 + uv.x;"],
    declare: "layout(location = 1) noperspective in float straight;",
    body: "o = vec4(straight, uv.x, gl_FragCoord.zw);",
    expected: (x) => {
      const share = (x + 0.5) / 16;
      const inverseW = 1 - share + share / 3;
      return [2 * share, (2 * share) / 3 / inverseW, 0.5, inverseW];
    },
  },
  "clip distances": {
    vertex: ["", "gl_PointSize = 1; gl_ClipDistance[0] = 1; gl_ClipDistance[1] = uv.y - 0.5;"],
    body: "o = vec4(1);",
    expected: (_, y) => (y < 4 ? CLEARED : [1, 1, 1, 1]),
  },
  "uniform buffers and push constants": {
    vertex: [
      "layout(set = 2, binding = 1) uniform V { vec4 tint; }; layout(location = 1) out vec4 tinted;",
      "tinted = tint;",
    ],
    declare: `layout(location = 1) in vec4 tinted; layout(binding = 3) uniform U { vec4 rows[8]; };
      layout(push_constant) uniform P { float scale; float list[8]; };`,
    body: "o = vec4(rows[p.y].z, rows[1].x * scale, list[int(scale)], tinted.w);",
    job: {
      buffers: {
        rows: { set: 0, binding: 3, f32: range(32, (n) => n) },
        tint: { set: 2, binding: 1, f32: [0, 0, 0, 7] },
      },
      pushConstants: { f32: [3, 10, 11, 12, 13, 14, 15, 16, 17] },
    },
    expected: (_, y) => [4 * y + 2, 12, 13, 7],
  },
  "depth, a sample mask, and targets with a gap": {
    declare: "layout(location = 2) out ivec4 second;",
    body: "o = vec4(1); second = ivec4(-p.x); gl_FragDepth = uv.x; gl_SampleMask[0] = p.y;",
    job: {
      images: { depth: { ...FLAT_8X8, format: "d32_sfloat", clear: 0.5 }, second: { ...FLAT_8X8, format: "r32_sint" } },
    },
    draw: { depth: { image: "depth", compare: "less" }, colors: ["target", null, "second"] },
    expected: (x, y) => (x < 4 && y % 2 ? [1, 1, 1, 1] : CLEARED),
    check: ({ images }) => expect([...new Int32Array(images.second.bytes.buffer, 32, 5)]).toEqual([0, -1, -2, -3, 0]),
  },
  "levels of detail": {
    declare: "layout(binding = 0) uniform sampler2D t;",
    body: "o = vec4(texture(t, uv * 4).x, texture(t, uv, 1.5).x, textureLod(t, uv, p.x).x, textureGrad(t, uv, vec2(0), vec2(0, 0.25)).x);",
    job: { images: { t: MIPMAPPED }, samplers: { s: { mipFilter: "linear" } } },
    expected: (x) => [2, 1.5, Math.min(x, 3), 1],
  },
  "a sample at the edge of a triangle": {
    vertex: ["", "gl_Position.xy = uv - 1.01;"],
    declare: "layout(binding = 0) uniform sampler2D t;",
    body: "o = texture(t, uv * 2);",
    job: { images: { t: MIPMAPPED } },
    expected: (x, y) => (x + y < 7 ? [2, 0, 0, 1] : CLEARED),
  },
  queries: {
    declare: "layout(binding = 0) uniform sampler2D t; layout(binding = 1) uniform sampler1DArray line;",
    body: "o = vec4(textureQueryLod(t, uv * 2).y, textureSize(t, 2).x + 10 * textureQueryLevels(t), textureSize(line, 0));",
    job: { images: { t: MIPMAPPED, line: numbered(1, 15, { type: "1dArray", width: 5, layers: 3 }) } },
    expected: () => [1, 42, 5, 3],
  },
  "offsets, fetches, and a separate sampler": {
    declare: "layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler s;",
    body: `o = vec4(textureOffset(sampler2D(t, s), uv, ivec2(-2, 3)).x, texelFetch(sampler2D(t, s), p.yx, 0).x,
      texture(sampler2D(t, s), vec2(5.5 / 8, 0.5)).x, texture(sampler2D(t, s), vec2(0.5 / 8, 3)).x);`,
    job: {
      images: { t: { ...numbered(0, 64, FLAT_8X8), sampler: undefined } },
      samplers: {
        s: { set: 0, binding: 1, filter: "linear", wrap: ["repeat", "clampToBorder", "repeat"], border: "opaqueWhite" },
      },
    },
    expected: (x, y) => [y + 3 > 7 ? 1 : ((x + 6) % 8) + 8 * (y + 3), y + 8 * x, 33, 1],
  },
  "taps that share their rows and columns": {
    declare: "layout(binding = 0) uniform sampler2D t;",
    body: `o = vec4(0);
      for (int j = 0; j < 3; j++) for (int i = 0; i < 3; i++) o[j] += (i + 1) * texture(t, uv + vec2(i, j) / 8).x;
      o.w = texture(t, uv.yx).x + textureOffset(t, uv, ivec2(1, 0)).x + textureOffset(t, uv, ivec2(0, 1)).x;`,
    job: { images: { t: numbered(0, 64, FLAT_8X8) } },
    expected: (x, y) => {
      const at = (i, j) => ((x + i) % 8) + 8 * ((y + j) % 8);
      return [...range(3, (j) => at(0, j) + 2 * at(1, j) + 3 * at(2, j)), y + 8 * x + at(1, 0) + at(0, 1)];
    },
  },
  "varyings that are constant or repeated": {
    vertex: [
      "layout(location = 1) out vec4 some; layout(location = 2) flat out vec2 first;",
      "some = vec4(uv.yx, 2.5, 0); first = vec2(uv.x, 7);",
    ],
    declare: "layout(location = 1) in vec4 some; layout(location = 2) flat in vec2 first;",
    body: "o = vec4(some.xy + uv, some.z + some.w, first.x + first.y);",
    expected: (x, y) => [(x + y + 1) / 8, (x + y + 1) / 8, 2.5, 7],
  },
  "varyings that are first read in branches, and a load in each arm": {
    declare: "layout(binding = 0) uniform sampler2D t;",
    body: "if (p.x > p.y) o = textureLod(t, uv, 0); else o = textureLod(t, uv.yx, 0); for (int i = 0; i < p.x; i++) o.y += uv.y;",
    job: { images: { t: numbered(0, 64, FLAT_8X8) } },
    expected: (x, y) => [x > y ? x + 8 * y : y + 8 * x, (x * (y + 0.5)) / 8, 0, 1],
  },
  "arrays and volumes": {
    declare:
      "layout(binding = 0) uniform sampler2DArray a; layout(binding = 1) uniform sampler3D v; layout(binding = 2) uniform sampler1DArray l;",
    body: "o = vec4(texture(a, vec3(uv, p.x - 1.4)).x, texture(v, uv.xxy).x, texture(l, vec2(uv.x, p.y)).x, texelFetch(a, ivec3(1, 0, 2), 0).x);",
    job: {
      images: {
        a: numbered(0, 12, { type: "2dArray", width: 2, height: 2, layers: 3 }),
        v: numbered(1, 8, { type: "3d", width: 2, height: 2, depth: 2 }),
        l: numbered(2, 64, { type: "1dArray", width: 8, layers: 8 }),
      },
    },
    expected: (x, y) => [
      (x >> 2) + 2 * (y >> 2) + 4 * Math.min(Math.max(x - 1, 0), 2),
      3 * (x >> 2) + 4 * (y >> 2),
      x + 8 * y,
      9,
    ],
  },
  cubes: {
    declare: `layout(binding = 0) uniform samplerCube c; layout(binding = 1) uniform samplerCubeArray a; ${FACE_DIRECTIONS}`,
    body: "o = vec4(texture(c, vec3(1, 1 - 2 * uv.y, 1 - 2 * uv.x)).x, texture(a, vec4(faces[p.x % 6], p.y - 1)).x, textureSize(a, 0).xz);",
    job: {
      images: {
        c: numbered(0, 384, { type: "cube", ...FLAT_8X8 }),
        a: numbered(1, 18, { type: "cubeArray", width: 1, height: 1, layers: 18 }),
      },
    },
    expected: (x, y) => [x + 8 * y, (x % 6) + 6 * Math.min(Math.max(y - 1, 0), 2), 1, 3],
  },
  shadows: {
    declare: "layout(binding = 0) uniform sampler2DShadow t; layout(binding = 1) uniform sampler2DArrayShadow a;",
    body: "o = vec4(texture(t, vec3(uv, 20)), texture(a, vec4(uv, 1, 70)), textureGather(t, uv + 0.03, 9).xw);",
    job: {
      images: { t: numbered(0, 64, FLAT_8X8), a: numbered(1, 128, { ...FLAT_8X8, type: "2dArray", layers: 2 }) },
      samplers: { s: { compare: "less", wrap: "repeat" } },
    },
    expected: (x, y) => [+(20 < x + 8 * y), +(6 < x + 8 * y), +(9 < footprint(x, y)[0]), +(9 < footprint(x, y)[3])],
  },
  "a gather": {
    declare: "layout(binding = 0) uniform sampler2D t;",
    body: "o = textureGatherOffset(t, uv + 0.03, ivec2(2, 1), 1);",
    job: { images: { t: numbered(0, 64, { ...FLAT_8X8, swizzle: "0r01" }) }, samplers: { s: { wrap: "repeat" } } },
    expected: (x, y) => footprint(x + 2, y + 1),
  },
  "a gather of integers": {
    declare: "layout(binding = 0) uniform isampler2D t;",
    body: "o = textureGather(t, uv + 0.03);",
    job: { images: { t: numbered(0, 64, { ...FLAT_8X8, format: "r16_sint" }) }, samplers: { s: { wrap: "repeat" } } },
    expected: footprint,
  },
  "a gather from a cube of bytes": {
    declare: "layout(binding = 0) uniform usamplerCube t;",
    body: "o = textureGather(t, vec3(1, 0.1, 0.1));",
    job: { images: { t: numbered(0, 96, { type: "cube", width: 2, height: 2, format: "r8g8b8a8_uint" }) } },
    expected: () => [8, 12, 4, 0],
  },
  "a multisampled fetch, and reversed channels": {
    declare: "layout(binding = 0) uniform sampler2DMS m; layout(binding = 1) uniform sampler2D reversed;",
    body: "o = vec4(texelFetch(m, p, p.x & 3).x, textureSamples(m), texture(reversed, uv).xz * 255);",
    job: {
      images: {
        m: numbered(0, 256, { ...FLAT_8X8, samples: 4 }),
        reversed: { set: 0, binding: 1, sampler: "s", format: "b8g8r8a8_unorm", width: 1, height: 1, u8: [1, 2, 3, 4] },
      },
    },
    expected: (x, y) => [4 * (x + 8 * y) + (x & 3), 4, 3, 1],
  },
  "scratch space": {
    body: "float big[200]; for (int k = p.x; k < 200; k++) big[k] = k * p.y; o = vec4(big[p.x * 9]);",
    expected: (x, y) => Array(4).fill(9 * x * y),
  },
};

export function compileDraw({ vertex = ["", ""], declare = "", body }) {
  const vertexSource = `#version 450
    layout(location = 0) out vec2 uv; ${vertex[0]}
    void main() { uv = 2 * vec2(gl_VertexIndex % 3 == 1, gl_VertexIndex % 3 == 2); gl_Position = vec4(2 * uv - 1, 0.5, 1); ${vertex[1]} }`;
  const fragmentSource = `#version 450
    #extension GL_EXT_demote_to_helper_invocation : require
    layout(location = 0) in vec2 uv; layout(location = 0) out vec4 o; ${declare}
    void main() { ivec2 p = ivec2(gl_FragCoord.xy); ${body} }`;
  return [compileOnce(vertexSource), compileGlsl(fragmentSource, "frag")];
}

const vertexModules = new Map();
function compileOnce(source) {
  if (!vertexModules.has(source)) vertexModules.set(source, compileGlsl(source, "vert"));
  return vertexModules.get(source);
}

/** `run` takes a job with one `draw`, which lacks its shaders. */
export function expectPicture({ job = {}, draw, expected, check }, run) {
  const target = { ...FLAT_8X8, format: "r32g32b32a32_sfloat", clear: CLEARED };
  const images = { ...job.images, target };
  const result = run({
    samplers: { s: {} },
    ...job,
    images,
    draw: { count: 3, colors: ["target"], ...draw },
  });
  const floats = new Float32Array(result.images.target.bytes.buffer);
  const picture = range(SIZE * SIZE, (n) => [...floats.subarray(4 * n, 4 * n + 4)]);
  expect(picture).toEqual(pixels(SIZE, (x, y) => expected(x, y).map((value) => expect.closeTo(value, 3))));
  check?.(result);
}

/** From a job as `expectPicture` gives it. */
export function withShaders({ draw, ...job }, [vertex, fragment]) {
  return { ...job, draws: [{ ...draw, vertex, fragment }] };
}
