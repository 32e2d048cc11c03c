import { describe, test } from "vitest";
import type { JobImage } from "../../src/job/job.ts";
import { tools } from "../support/oracles.ts";
import { expectLanes, expectPixels, type LaneRow, range } from "./lane-table.ts";

const SHAPES = {
  "1D": { type: "1d", size: [16], layers: 1 },
  "1DArray": { type: "1dArray", size: [16], layers: 3 },
  "2D": { type: "2d", size: [16, 8], layers: 1 },
  "2DArray": { type: "2dArray", size: [16, 8], layers: 3 },
  "3D": { type: "3d", size: [16, 8, 8], layers: 1 },
  Cube: { type: "cube", size: [8, 8], layers: 6 },
  CubeArray: { type: "cubeArray", size: [8, 8], layers: 18 },
} as const;
type Shape = (typeof SHAPES)[keyof typeof SHAPES];
const LEVELS = 3;
const extensions = ["ARB_sparse_texture_clamp", "EXT_shader_image_load_formatted", "EXT_nonuniform_qualifier"];

/** Each texel holds its own place, so a nearest sample tells where it was taken. */
const code = ([x, y = 0, z = 0]: number[], layer: number, level: number) =>
  x + 16 * y + 256 * (z + layer) + 8192 * level;
const CHANNEL = 32768;

function labelled(
  { type, size, layers }: Shape,
  format: string,
  texel: (code: number) => number[],
  levels = LEVELS,
): JobImage {
  const [width, height = 1, depth = 1] = size as readonly number[];
  const texels = range(levels).flatMap((level) => {
    const [w, h, d] = [width, height, depth].map((extent) => Math.max(extent >> level, 1));
    return range(w * h * d * layers).flatMap((n) =>
      texel(code([n % w, Math.floor(n / w) % h], Math.floor(n / w / h), level)),
    );
  });
  return { type, format, width, height, depth, layers, levels, texels };
}
const channels = (place: number) => range(4).map((channel) => place + channel * CHANNEL);
const vec = (parts: (string | number)[], prefix = "") =>
  parts.length === 1 ? `${prefix ? "int" : "float"}(${parts})` : `${prefix}vec${parts.length}(${parts})`;

describe.skipIf(!tools.glslang)("images", () => {
  test.each(Object.entries(SHAPES))("sampling, gathering and querying %s", (name, shape) => {
    const { size } = shape;
    const [isCube, isArray] = [name.startsWith("Cube"), name.endsWith("Array")];
    // A quad shares its face and layer. From pixel to pixel the point moves by 2 texels, which selects level 1.
    const point = ["(2.0 * (x % 4u) + 0.75)", "(2.0 * (y % 4u) + 0.75)", "5.25"].slice(0, size.length);
    const unit = point.map((texels, axis) => `${texels} / ${size[axis]}.0`);
    const layer = isArray ? ["float(id / 16u) * 1.25 - 0.75"] : [];
    const place = [...(isCube ? [`direction(vec2(${unit}) * 2.0 - 1.0, (x / 2u + y / 2u) % 6u)`] : unit), ...layer];
    const count = (isCube ? 3 : size.length) + layer.length;
    const P = count === 1 ? place[0] : `vec${count}(${place})`;
    const at = (id: number, level: number, offset = [0, 0, 0], shift = 0) => {
      const [x, y] = [id % 8, id >> 3];
      const slice = isArray ? [0, 0, 2, 2][id >> 4] : 0;
      const texels = [2 * (x % 4) + 0.75, 2 * (y % 4) + 0.75, 5.25].slice(0, size.length);
      const whole = texels.map(
        (t, axis) => (Math.floor(t / 2 ** level - shift) + offset[axis]) & ((size[axis] >> level) - 1),
      );
      return code(whole, isCube ? 6 * slice + (((x >> 1) + (y >> 1)) % 6) : slice, level);
    };
    const offset = [-3, 2, 1];
    const O = vec(offset.slice(0, size.length), "i");
    const step = (axis: number, texels: number) =>
      isCube
        ? `(direction(vec2(${axis === 0 ? [texels / 4, 0] : [0, texels / 4]}), (x / 2u + y / 2u) % 6u) - direction(vec2(0), (x / 2u + y / 2u) % 6u))`
        : vec(size.map((extent, i) => (i === axis ? texels / extent : 0)));
    const G = `${step(0, 4)}, ${step(size.length - 1, 1)}`;
    const samples: [call: string, level: number, applies?: boolean][] = [
      ["texture(#)", 1],
      ["texture(#, 1.0)", 2],
      ["texture(#, -1.0)", 0],
      ["textureLod(#, 0.0)", 0],
      ["textureLod(#, 2.0)", 2],
      [`textureGrad(#, ${G})`, 2],
      ["textureClampARB(#, 2.0)", 2],
      [`textureOffset(#, ${O})`, 1, !isCube],
      [`textureOffset(#, ${O}, 1.0)`, 2, !isCube],
      [`textureLodOffset(#, 0.0, ${O})`, 0, !isCube],
      [`textureGradOffset(#, ${G}, ${O})`, 2, !isCube],
      [`textureGradOffsetClampARB(#, ${step(0, 1)}, ${step(0, 1)}, ${O}, 1.0)`, 1, !isCube],
    ];
    const rows: LaneRow[] = [];
    const REFERENCE = "float(id * 509u % 24576u) + 0.5";
    const passes = (id: number, texel: number) => (id * 509) % 24576 < texel;
    const reference = `(${REFERENCE}) / ${CHANNEL}.0`;
    for (const [call, level, applies = true] of samples) {
      if (!applies) continue;
      const texel = (id: number) => at(id, level, call.includes("Offset") ? offset : undefined);
      rows.push([`${call.replace("#", `colors, ${P}`)}.z`, (id) => texel(id) + 2 * CHANNEL]);
      const isProjective = !isCube && !isArray && !call.includes("Clamp");
      const projected = call.replace("texture", "textureProj");
      if (isProjective)
        rows.push([
          `${projected.replace("#", `words, vec${count + 1}(${P}, 1) * 3.0`)}.y`,
          (id) => texel(id) + CHANNEL,
        ]);
      // GLSL has no gradients for a shadow cube array, and glslang drops its bias.
      if (name === "3D" || (name === "CubeArray" && /Grad|Clamp|texture\(#,/.test(call))) continue;
      const padded = name === "1D" ? `${P}, 0` : P;
      const compared = count === 4 ? `${P}, ${reference}` : `vec${Math.max(count + 1, 3)}(${padded}, ${reference})`;
      rows.push([call.replace("#", `depths, ${compared}`), (id) => passes(id, texel(id))]);
      if (isProjective)
        rows.push([
          projected.replace("#", `depths, vec4(${P}, ${name === "1D" ? "0, " : ""}${reference}, 1) * 4.0`),
          (id) => passes(id, texel(id)),
        ]);
    }
    if (size.length === 2) {
      const corners = [
        [0, 1],
        [1, 1],
        [1, 0],
        [0, 0],
      ];
      const apart = [
        [-8, 7],
        [3, 1],
        [0, 0],
        [2, -5],
      ];
      corners.forEach(([i, j], corner) => {
        const texel = (id: number, [x, y] = [0, 0]) => at(id, 0, [i + x, j + y], 0.5);
        rows.push(
          [`textureGather(colors, ${P}, 3)[${corner}]`, (id) => texel(id) + 3 * CHANNEL],
          [`textureGather(depths, ${P}, ${reference})[${corner}]`, (id) => passes(id, texel(id))],
        );
        if (isCube) return;
        rows.push(
          [`textureGather(words, ${P}, 1)[${corner}]`, (id) => texel(id) + CHANNEL],
          [
            `textureGatherOffset(words, ${P}, ivec2(int(x) - 4, y))[${corner}]`,
            (id) => texel(id, [(id % 8) - 4, id >> 3]),
          ],
          [
            `textureGatherOffsets(colors, ${P}, ivec2[](${apart.map((pair) => vec(pair, "i"))}))[${corner}]`,
            (id) => at(id, 0, apart[corner], 0.5),
          ],
        );
      });
    }
    if (!isCube) {
      const whole = vec([...["x % 2u", "y % 2u", "1"].slice(0, size.length), ...(isArray ? ["id % 3u"] : [])], "i");
      const fetched = (id: number, level: number, dx = 0) =>
        code([(id % 2) + dx, (id >> 3) % 2, 1].slice(0, size.length), isArray ? id % 3 : 0, level);
      rows.push(
        [`texelFetch(words, ${whole}, 0).w`, (id) => fetched(id, 0) + 3 * CHANNEL],
        [
          `texelFetchOffset(colors, ${whole}, int(id % 3u), ${vec([2, 0, 0].slice(0, size.length), "i")}).x`,
          (id) => fetched(id, id % 3, 2),
        ],
      );
    }
    const extents = [...size, ...(isArray ? [3] : [])];
    const flat = isCube ? place[0] : vec(unit);
    rows.push(
      ...extents.map(
        (extent, axis): LaneRow => [
          `textureSize(colors, int(id % 3u))${extents.length > 1 ? `[${axis}]` : ""}`,
          (id) => (axis < size.length ? extent >> (id % 3) : extent),
        ],
      ),
      ["textureQueryLevels(words)", () => LEVELS],
      [`round(textureQueryLod(colors, ${flat}).x * 4.0)`, () => 4],
      [`round(textureQueryLod(colors, ${flat} * ${isCube ? 1 : 8}.0).y * 4.0)`, () => (isCube ? 4 : 16)],
      [`texture(many[nonuniformEXT(id % 3u % 2u)], ${P}).x`, (id) => at(id, 1) + ((id % 3) % 2) * CHANNEL],
      [
        `uint got = 0u; if (x < 4u) got = uint(texture(many[nonuniformEXT(id % 3u % 2u)], ${P}).x); got`,
        (id) => (id % 8 < 4 ? at(id, 1) + ((id % 3) % 2) * CHANNEL : 0),
      ],
    );
    const sampled = (binding: number, image: JobImage, element = 0) => ({
      set: 0,
      binding,
      element,
      sampler: "nearest",
      ...image,
    });
    const colors = labelled(shape, "r32g32b32a32_sfloat", channels);
    expectPixels({
      extensions: [...extensions, "EXT_texture_shadow_lod"],
      declarations: `layout(binding = 1) uniform sampler${name} colors;
        layout(binding = 2) uniform usampler${name} words;
        ${name === "3D" ? "" : `layout(binding = 3) uniform sampler${name}Shadow depths;`}
        layout(binding = 4) uniform sampler${name} many[2];
        vec3 direction(vec2 p, uint face) {
          return 3.0 * vec3[](vec3(1, -p.y, -p.x), vec3(-1, -p.y, p.x), vec3(p.x, 1, p.y), vec3(p.x, -1, -p.y), vec3(p.x, -p.y, 1), vec3(-p.x, -p.y, -1))[face];
        }`,
      job: {
        samplers: { nearest: {} },
        images: {
          colors: sampled(1, colors),
          words: sampled(2, labelled(shape, "r32g32b32a32_uint", channels)),
          depths: sampled(
            3,
            labelled(shape, "d32_sfloat", (texel) => [texel / CHANNEL]),
          ),
          first: sampled(4, colors),
          second: sampled(4, { ...colors, swizzle: "gbar" }, 1),
        },
      },
      rows,
    });
  });

  test.each(Object.entries(SHAPES))("loading, storing and querying %s", (name, shape) => {
    const { size, layers } = shape;
    const axes = [...size, ...(layers > 1 ? [layers] : [])];
    const whole = (id: number) => [(id % 16) % size[0], id >> 3, id % 7].map((n, axis) => n % (axes[axis] ?? 1));
    const P = vec(
      ["id % 16u", "id >> 3", "id % 7u"].slice(0, axes.length).map((n, axis) => `(${n}) % ${axes[axis]}u`),
      "i",
    );
    const texel = (id: number) => code(whole(id).slice(0, size.length), layers > 1 ? whole(id)[size.length] : 0, 0);
    const extents = [...size, ...(name.endsWith("Array") ? [3] : [])];
    expectLanes({
      extensions,
      size: 16,
      declarations: `layout(binding = 1, rgba32i) uniform iimage${name} words; layout(binding = 2) uniform image${name} colors;`,
      job: {
        images: {
          words: { set: 0, binding: 1, ...labelled(shape, "r32g32b32a32_sint", channels, 1) },
          colors: { set: 0, binding: 2, ...labelled(shape, "r8g8_unorm", () => [0, 0], 1) },
        },
      },
      rows: [
        [`imageLoad(words, ${P}).w`, (id) => texel(id) + 3 * CHANNEL],
        [`imageStore(words, ${P}, ivec4(1, 2, -id, 4)); imageLoad(words, ${P}).z`, (id) => -id],
        [
          `imageStore(colors, ${P}, vec4(2, id / 255.0, 1, 0)); dot(round(imageLoad(colors, ${P}) * 255.0), vec4(1, 256, 7, 1e4))`,
          (id) => 2550255 + 256 * id,
        ],
        ...extents.map(
          (extent, axis): LaneRow => [`imageSize(words)${extents.length > 1 ? `[${axis}]` : ""}`, () => extent],
        ),
      ],
    });
  });

  test("a texel buffer that is shorter than a texel is empty", () => {
    expectLanes({
      declarations: "layout(binding = 1) uniform usamplerBuffer texels;",
      job: { buffers: { texels: { set: 0, binding: 1, format: "r32g32b32a32_uint", u32: [7] } } },
      rows: [["texelFetch(texels, 0).x + uint(textureSize(texels))", () => 0]],
    });
  });

  test("texel buffers, multisampled images and linear filtering", () => {
    const multisampled = {
      type: "2dArray" as const,
      format: "r32_uint",
      width: 4,
      height: 2,
      layers: 2,
      samples: 4,
      u32: range(64),
    };
    const where = "ivec3(id / 4u % 4u, id / 16u % 2u, id / 32u), int(id % 4u)";
    expectLanes({
      declarations: `layout(binding = 1) uniform samplerBuffer halves; layout(binding = 2, rgba8i) uniform iimageBuffer bytes;
        layout(binding = 3) uniform usampler2DMSArray fetched; layout(binding = 4, r32ui) uniform uimage2DMSArray stored;
        layout(binding = 5) uniform sampler2D ramp;`,
      job: {
        buffers: {
          halves: { set: 0, binding: 1, format: "r16g16_unorm", u16: range(140) },
          bytes: { set: 0, binding: 2, format: "r8g8b8a8_sint", u8: range(256) },
        },
        samplers: { linear: { filter: "linear", wrap: "clampToEdge" }, nearest: {} },
        images: {
          fetched: { set: 0, binding: 3, sampler: "nearest", ...multisampled },
          stored: { set: 0, binding: 4, ...multisampled },
          ramp: { set: 0, binding: 5, sampler: "linear", format: "r32_sfloat", width: 2, height: 1, f32: [0, 640] },
        },
      },
      apart: /stored/,
      rows: [
        ["round(texelFetch(halves, int(id)).y * 65535.0)", (id) => 2 * id + 1],
        ["dot(texelFetch(halves, 3).zw, vec2(1, 2))", () => 2],
        ["textureSize(halves) + 1000 * imageSize(bytes)", () => 64070],
        ["imageLoad(bytes, int(id)).z", (id) => ((4 * id + 2) << 24) >> 24],
        ["imageStore(bytes, int(id), ivec4(0, -id, 0, 0)); imageLoad(bytes, int(id)).y", (id) => -id],
        [`texelFetch(fetched, ${where}).x`, (id) => id],
        [`imageAtomicAdd(stored, ${where}, 5u); imageLoad(stored, ${where}).x`, (id) => id + 5],
        [`imageStore(stored, ${where}, uvec4(id * 3u)); imageLoad(stored, ${where}).x`, (id) => id * 3],
        [
          "textureSamples(fetched) + 10 * imageSamples(stored) + 100 * textureSize(fetched).z + 1000 * imageSize(stored).x",
          () => 4244,
        ],
        ["round(textureLod(ramp, vec2(0.25 + id / 128.0, 0.5), 0).x)", (id) => 10 * id],
      ],
    });
  });
});
