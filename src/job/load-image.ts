// The images and samplers of a job.
import { type Format, isIntegerFormat } from "../pipeline/formats.ts";
import { floatBits } from "../semantics/bits.ts";
import { CONTENT_KEYS, DATA_KEYS, readData, soleKey } from "./data.ts";
import { Field, INT32_MAX, UINT32_MAX } from "./field.ts";
import type { ReadFile } from "./job.ts";
import { JOB_LIMITS } from "./limits.ts";
import type { Memory, Region } from "./memory.ts";
import { type Picture, readPng } from "./png.ts";
import { BORDERS, COMPARISONS, FILTERS, IDENTITY_SWIZZLE, IMAGE_TYPES, type Sampler, WRAPS } from "./resources.ts";
import { SamplePoint, sample } from "./sample.ts";
import { encodeTexel, repeatFirst, storedValues } from "./texel.ts";
import { type ImageShape, imageBytes, minify, Texture } from "./texture.ts";

const SHAPE_KEYS = ["type", "format", "width", "height", "depth", "layers", "levels", "samples"] as const;
export const IMAGE_KEYS = [...SHAPE_KEYS, "swizzle", "sampler", "png", "texels", "clear", ...DATA_KEYS] as const;
type ImageFields = Record<(typeof IMAGE_KEYS)[number], Field>;

const FILTER_KEYS = ["filter", "magFilter", "minFilter", "mipFilter"] as const;
export const SAMPLER_KEYS = [
  ...FILTER_KEYS,
  "wrap",
  "lodBias",
  "minLod",
  "maxLod",
  "compare",
  "border",
  "unnormalized",
] as const;

/** Any level past this one would be smaller than a texel. */
const MAX_LOD = 15;

export function readSampler(fields: Record<(typeof SAMPLER_KEYS)[number], Field>): Sampler {
  const filter = fields.filter.or("nearest").oneOf(FILTERS);
  const wraps = Array.isArray(fields.wrap.value) ? fields.wrap.items(3) : [fields.wrap];
  const unnormalized = fields.unnormalized.or(false).boolean();
  const wrapAt = (axis: number): Field => wraps[Math.min(axis, wraps.length - 1)] ?? fields.wrap;
  const minLod = fields.minLod.or(0).number(0, unnormalized ? 0 : MAX_LOD);
  return {
    magFilter: fields.magFilter.or(filter).oneOf(FILTERS),
    minFilter: fields.minFilter.or(filter).oneOf(FILTERS),
    mipFilter: fields.mipFilter.or(filter).oneOf(FILTERS),
    wrap: [0, 1, 2].map((axis) =>
      unnormalized
        ? wrapAt(axis).or("clampToEdge").oneOf(["clampToEdge", "clampToBorder"])
        : wrapAt(axis).or("repeat").oneOf(WRAPS),
    ),
    lodBias: fields.lodBias.or(0).number(-MAX_LOD, MAX_LOD),
    minLod,
    maxLod: Math.min(
      unnormalized ? fields.maxLod.or(0).number(0, 0) : fields.maxLod.or(MAX_LOD).number(minLod, 1000),
      MAX_LOD,
    ),
    compare: fields.compare.or("lessOrEqual").oneOf(COMPARISONS),
    border: fields.border.or("transparentBlack").oneOf(BORDERS),
    unnormalized,
  };
}

/** Makes an image in the region that `allocate` gives, and fills it. */
export function loadImage(
  fields: ImageFields,
  memory: Memory,
  allocate: (size: number) => Region,
  readFile: ReadFile | undefined,
): Texture {
  const source = soleKey(fields, ["png", "texels", "clear", ...CONTENT_KEYS]);
  if (source === "png" || source === "texels" || source === "clear") {
    soleKey(fields, [source, "size"]);
    soleKey(fields, [source, "fill"]);
  }
  const picture = source === "png" ? readPng(fields.png, readFile) : undefined;
  const shape = readShape(fields, picture);
  const letters = fields.swizzle.or("rgba").matching(/^[rgba01]{4}$/, "four of the letters rgba01");
  const region = allocate(imageBytes(shape));
  const plain = new Texture(memory, { ...shape, address: region.address, swizzle: IDENTITY_SWIZZLE });

  let filled = region.bytes.length;
  if (picture) filled = storePicture(fields.png, picture, shape.format, region);
  else if (source === "texels") filled = storeTexels(fields.texels, shape.format, region);
  else if (source === "clear") storeClear(fields.clear, shape.format, region);
  else {
    const bytes = readData({ ...fields, size: source ? fields.size : fields.size.or(filled) }, filled, readFile);
    region.bytes.set(bytes);
    filled = bytes.length;
  }
  if (filled !== region.bytes.length) {
    if (filled !== imageBytes(shape, 1)) throw wrongAmount(fields[source ?? "size"], shape, filled);
    generateLevels(plain);
  }
  return new Texture(memory, { ...plain.view, swizzle: [...letters].map((letter) => "rgba01".indexOf(letter)) });
}

function wrongAmount(field: Field, shape: ImageShape, bytes: number): Error {
  const texels = (count: number): number => count / shape.format.bytes;
  const all = shape.levels > 1 ? ` in its first level and ${texels(imageBytes(shape))} in all` : "";
  return field.error(
    "wrong-size",
    `gives ${texels(bytes)} texels, but the image has ${texels(imageBytes(shape, 1))}${all}`,
  );
}

function readShape(fields: ImageFields, picture: Picture | undefined): ImageShape {
  const { imageSize, imageLayers } = JOB_LIMITS;
  const type = fields.type.or("2d").oneOf(IMAGE_TYPES);
  const isCube = type.startsWith("cube");
  const faces = isCube ? 6 : 1;
  const layers = fields.layers.or(faces).integer(faces, type.endsWith("Array") ? imageLayers : faces);
  if (layers % faces !== 0) throw fields.layers.expected("a multiple of 6");
  const depth = fields.depth.or(1).integer(1, type === "3d" ? imageLayers : 1);
  const width = fields.width.or(picture?.width).integer(picture?.width ?? 1, picture?.width ?? imageSize);
  const fixedHeight = isCube ? width : type.startsWith("1d") ? 1 : undefined;
  // A picture holds the layers or slices one below another.
  const height = fields.height
    .or(fixedHeight ?? (picture && Math.ceil(picture.height / layers / depth)))
    .integer(fixedHeight ?? 1, fixedHeight ?? imageSize);
  const samples = fields.samples.or(1).oneOf(type.startsWith("2d") ? [1, 2, 4, 8] : [1]);
  const mostLevels = samples > 1 ? 1 : 32 - Math.clz32(Math.max(width, height, depth));
  const levels = fields.levels.value === "all" ? mostLevels : fields.levels.or(1).integer(1, mostLevels);
  return { type, format: fields.format.or("r8g8b8a8_unorm").format(), width, height, depth, layers, levels, samples };
}

/** Checks a list of channel values against the format, and gives each as the bits that a shader would see. */
function channelBits(field: Field, format: Format): Int32Array {
  if (format.widths[0] === 64)
    throw field.error("conflict", `cannot fill a ${format.name} image`, "Give its words as u32.");
  if (!isIntegerFormat(format)) return new Int32Array(new Float32Array(field.numbers()).buffer);
  return new Int32Array(field.numbers(format.kind === "uint" ? [0, UINT32_MAX] : [-INT32_MAX - 1, INT32_MAX]));
}

/** Each of these two returns the bytes that its source amounts to, and stores those that fit. */
function storeTexels(field: Field, format: Format, region: Region): number {
  const values = channelBits(field, format);
  const components = format.components.toSorted();
  const bytes = (values.length / components.length) * format.bytes;
  const texel = new Int32Array(4);
  for (let offset = 0, next = 0; offset < Math.min(bytes, region.bytes.length); offset += format.bytes) {
    for (const component of components) texel[component] = values[next++];
    encodeTexel(format, region.view, offset, texel);
  }
  return bytes;
}

function storePicture(field: Field, { samples, largest }: Picture, format: Format, region: Region): number {
  if (format.widths[0] === 64) throw field.error("conflict", `cannot fill a ${format.name} image`);
  const stored = storedValues(format);
  const bytes = (samples.length / 4) * format.bytes;
  const texel = new Int32Array(4);
  for (let offset = 0, next = 0; offset < Math.min(bytes, region.bytes.length); offset += format.bytes) {
    for (let component = 0; component < 4; component++, next++) {
      texel[component] = isIntegerFormat(format) ? samples[next] : floatBits(samples[next] / largest);
    }
    encodeTexel(stored, region.view, offset, texel);
  }
  return bytes;
}

function storeClear(field: Field, format: Format, { view, bytes }: Region): void {
  const list = typeof field.value === "number" ? new Field([field.value], field.path) : field;
  const values = channelBits(list, format);
  const least = Math.max(...format.components) + 1;
  if (values.length < least || values.length > 4) {
    throw field.error("wrong-size", `has ${values.length} values, but ${format.name} needs ${least}`);
  }
  encodeTexel(format, view, 0, values);
  repeatFirst(bytes, format.bytes);
}

const SHRINKING_SAMPLER: Sampler = {
  magFilter: "linear",
  minFilter: "linear",
  mipFilter: "nearest",
  wrap: ["clampToEdge", "clampToEdge", "clampToEdge"],
  lodBias: 0,
  minLod: 0,
  maxLod: MAX_LOD,
  compare: "never",
  border: "transparentBlack",
  unnormalized: false,
};

/** Fills each level from the one before, as a linear blit does. */
function generateLevels(texture: Texture): void {
  const { view } = texture;
  const at = new SamplePoint();
  const texel = new Int32Array(8);
  const faces = view.type.startsWith("cube") ? 6 : 1;
  for (let level = 1; level < view.levels; level++) {
    const [width, height, depth] = [view.width, view.height, view.depth].map((size) => minify(size, level));
    at.lod = level - 1;
    for (let z = 0; z < depth * view.layers; z++) {
      at.r = view.type === "3d" ? (z + 0.5) / depth : z % faces;
      at.layer = Math.floor(z / faces);
      for (let y = 0; y < height; y++) {
        for (let x = 0; x < width; x++) {
          at.s = (x + 0.5) / width;
          at.t = (y + 0.5) / height;
          sample(texture, SHRINKING_SAMPLER, at, texel);
          texture.write(x, y, z, level, 0, texel);
        }
      }
    }
  }
}
