import fc from "fast-check";
import { encode } from "fast-png";
import { describe, expect, test } from "vitest";
import { ShaderError } from "../../src/base/errors.ts";
import { collectResult, loadJob } from "../../src/job/load.ts";
import { encodePng } from "../../src/job/png.ts";
import { decodeTexel, encodeTexel } from "../../src/job/texel.ts";
import { parseFormat } from "../../src/pipeline/formats.ts";
import { toFloat } from "../../src/semantics/bits.ts";

const shader = new Uint8Array(4);
const contents = (job) => collectResult(loadJob({ shader, ...job }));
const target = { width: 2, height: 2 };
const drawing = (more) => ({
  images: { t: target },
  draws: [{ vertex: shader, fragment: shader, count: 3, colors: ["t"], ...more }],
});

describe("formats", () => {
  test.each([
    ["VK_FORMAT_B8G8R8A8_SRGB", 4, [8, 8, 8, 8], [2, 1, 0, 3]],
    ["a2r10g10b10_snorm_pack32", 4, [10, 10, 10, 2], [2, 1, 0, 3]],
    ["b10g11r11_ufloat_pack32", 4, [11, 11, 10], [0, 1, 2]],
    ["x8_d24_unorm_pack32", 4, [24], [0]],
    ["r64g64b64_sfloat", 24, [64, 64, 64], [0, 1, 2]],
  ])("%s", (name, bytes, widths, components) => expect(parseFormat(name)).toMatchObject({ bytes, widths, components }));

  test.each(["r8_sfloat", "r32_unorm", "bc1_rgb_unorm_block", ""])("%j is refused", (name) => {
    expect(() => parseFormat(name)).toThrow(ShaderError);
  });

  test("encoding a decoded texel keeps its value", () => {
    const names = [
      "b8g8r8a8_srgb",
      "r16g16_snorm",
      "r5g6b5_unorm_pack16",
      "a2b10g10r10_sint_pack32",
      "r16g16_sfloat",
      "r8_sscaled",
    ];
    const formats = fc
      .constantFrom(...names, "b10g11r11_ufloat_pack32", "e5b9g9r9_ufloat_pack32", "d24_unorm_s8_uint")
      .map(parseFormat);
    const keepsValue = fc.property(formats, fc.integer(), (format, bits) => {
      const view = new DataView(Int32Array.of(bits).buffer);
      const [first, second] = [new Int32Array(4), new Int32Array(4)];
      decodeTexel(format, view, 0, first);
      encodeTexel(format, view, 0, first);
      decodeTexel(format, view, 0, second);
      expect([...second].map(toFloat)).toEqual([...first].map(toFloat));
    });
    fc.assert(keepsValue, { seed: 1, numRuns: 2000 });
  });
});

describe("contents", () => {
  test("parts, size and fill", () => {
    const data = { parts: [{ f32: [1] }, { u16: [1, 2] }, { i32: [-1] }], size: 20, fill: 7 };
    expect(contents({ buffers: { data } }).buffers.data.u32).toEqual([0x3f800000, 0x20001, 0xffffffff, 7, 7]);
  });

  test("further levels are filtered from the first", () => {
    const image = { ...target, format: "r8_unorm", levels: "all", u8: [0, 40, 80, 120] };
    expect([...contents({ images: { image } }).images.image.bytes]).toEqual([0, 40, 80, 120, 60]);
  });

  test("a PNG comes back as it went in, through another channel order", () => {
    const png = encode({ width: 2, height: 1, data: Uint8Array.of(1, 2, 3, 4, 250, 128, 0, 255), channels: 4 });
    const { image } = contents({ images: { image: { png, format: "b8g8r8a8_srgb" } } }).images;
    expect([...image.bytes]).toEqual([3, 2, 1, 4, 0, 128, 250, 255]);
    expect(encodePng(image)).toEqual(png);
  });

  test.each([
    [{ data: Uint8Array.of(5, 200), channels: 1 }, [5, 5, 5, 255, 200, 200, 200, 255]],
    [{ data: Uint8Array.of(0b01000000), channels: 1, depth: 1 }, [0, 0, 0, 255, 255, 255, 255, 255]],
    [{ data: Uint16Array.of(0xffff, 0x8080, 0, 0xffff), channels: 2, depth: 16 }, [255, 255, 255, 128, 0, 0, 0, 255]],
    [
      {
        data: Uint8Array.of(1, 0),
        channels: 1,
        palette: [
          [1, 2, 3],
          [4, 5, 6],
        ],
      },
      [4, 5, 6, 255, 1, 2, 3, 255],
    ],
  ])("PNG kind %#", (picture, bytes) => {
    expect([
      ...contents({ images: { image: { png: encode({ width: 2, height: 1, ...picture }) } } }).images.image.bytes,
    ]).toEqual(bytes);
  });
});

describe("refusals", () => {
  const bound = { set: 0, binding: 1, size: 4 };
  const cutPng = encode({ width: 1, height: 1, data: new Uint8Array(4) }).subarray(0, 40);

  test.each([
    [{ bufers: {} }, "job.bufers is not a known key"],
    [{ shader: "a.spv" }, "job.shader is a path, but no readFile was given"],
    [{ shader: undefined }, "job has neither a shader nor draws"],
    [{ groups: [1, "2"] }, 'job.groups[1] must be an integer from 0 to 65535, not "2"'],
    [{ groups: [65535, 65535] }, "job.groups makes more than 4194304 workgroups"],
    [
      { buffers: { "a b": { u32: [0, -1] } } },
      'job.buffers["a b"].u32[1] must be an integer from 0 to 4294967295, not -1',
    ],
    [{ buffers: { a: { u32: [0], f32: [0] } } }, "job.buffers.a.f32 cannot be given together with u32"],
    [{ buffers: { a: { size: 2 ** 40 } } }, "job.buffers.a.size must be an integer from 0 to 67108864"],
    [{ buffers: { a: { binding: 0, size: 4 } } }, "job.buffers.a.set is missing"],
    [{ buffers: { a: bound, b: bound } }, "job.buffers.b is at set 0, binding 1, element 0, as job.buffers.a is"],
    [{ addresses: [{ in: "toString", offset: 0, of: "a" }] }, 'job.addresses[0].in names "toString", which is not in'],
    [{ images: { a: { width: 16384, height: 16384 } } }, "job.images.a brings the job to 1073741824 bytes"],
    [{ images: { a: { ...target, texels: [0, 0, 0, 0] } } }, "job.images.a.texels gives 1 texels, but the image has 4"],
    [{ images: { a: { png: cutPng } } }, "job.images.a.png is a damaged PNG file"],
    [{ specialization: { size: 1 } }, "job.specialization.size is not a SpecId"],
    [
      drawing({ depth: { image: "t" } }),
      "job.draws[0].depth.image cannot be a depth target: its format is r8g8b8a8_unorm",
    ],
    [
      drawing({ attributes: [{ location: 0, binding: 2, format: "r8_uint" }] }),
      "job.draws[0].attributes[0].binding is 2",
    ],
  ])("%#: $1", (job, message) => expect(() => contents(job)).toThrow(message));

  test("any value in any place loads or is refused", () => {
    const valid = () => ({
      ...drawing({
        indices: { buffer: "b", type: "u16" },
        viewport: { x: 0 },
        vertexBindings: [{ binding: 0, buffer: "b", stride: 4 }],
      }),
      buffers: { b: { parts: [{ u32: [0, 1] }], size: 16, set: 0, binding: 0 } },
      samplers: { s: { wrap: ["repeat"], maxLod: 2 } },
      images: { t: { ...target, clear: [0, 0, 0, 1], sampler: "s", levels: 2, type: "2d" } },
      addresses: [{ in: "b", offset: 8, of: "b" }],
    });
    const places = (value) =>
      Object.keys(value).flatMap((key) => [
        [value, key],
        ...(typeof value[key] === "object" && value[key] !== shader ? places(value[key]) : []),
      ]);
    const neverCrashes = fc.property(fc.nat(), fc.jsonValue({ maxDepth: 2 }), (choice, value) => {
      const job = valid();
      const [holder, key] = places(job)[choice % places(job).length];
      holder[key] = value;
      try {
        loadJob(job);
      } catch (error) {
        expect(error).toBeInstanceOf(ShaderError);
        expect(error.message).toMatch(/^job/);
      }
    });
    expect(loadJob(valid()).draws).toHaveLength(1);
    fc.assert(neverCrashes, { seed: 2, numRuns: 2000 });
  });
});
