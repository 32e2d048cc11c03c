import { convertIndexedToRgb, type DecodedPng, decode, encode, hasPngSignature } from "fast-png";
import { ShaderError } from "../base/errors.ts";
import { isIntegerFormat, parseFormat } from "../pipeline/formats.ts";
import { causeOf, type Field } from "./field.ts";
import type { ImageContents, ReadFile } from "./job.ts";
import { JOB_LIMITS } from "./limits.ts";
import { decodeTexel, encodeTexel, storedValues } from "./texel.ts";

/** RGBA samples from 0 to `largest`. */
export interface Picture {
  width: number;
  height: number;
  largest: number;
  samples: Uint16Array;
}

const HEADER_BYTES = 24;

export function readPng(field: Field, readFile: ReadFile | undefined): Picture {
  const bytes = field.file(readFile);
  if (bytes.length < HEADER_BYTES || !hasPngSignature(bytes)) throw field.error("bad-png", "is not a PNG file");
  const header = new DataView(bytes.buffer, bytes.byteOffset, HEADER_BYTES);
  const [width, height] = [header.getUint32(16), header.getUint32(20)];
  if (Math.max(width, height) > JOB_LIMITS.imageSize || width * height * 4 > JOB_LIMITS.totalBytes) {
    throw field.error("too-large", `is ${width} by ${height} pixels, which is past the limit for an image`);
  }
  try {
    return toRgba(decode(bytes, { checkCrc: true }));
  } catch (error) {
    throw field.error("bad-png", `is a damaged PNG file: ${causeOf(error)}`);
  }
}

function toRgba(png: DecodedPng): Picture {
  const { width, height, transparency } = png;
  const palette = png.channels === 1 ? png.palette : undefined;
  const data = palette ? convertIndexedToRgb(png) : png.data;
  const channels = palette ? palette[0].length : png.channels;
  const depth = palette ? 8 : png.depth;
  const largest = 2 ** depth - 1;
  const samples = new Uint16Array(width * height * 4);
  const colors = channels < 3 ? 1 : 3;
  for (let pixel = 0; pixel < width * height; pixel++) {
    let isKeyColor = transparency !== undefined;
    for (let component = 0; component < 3; component++) {
      const value = depth < 8 ? packedGrey(png, pixel) : data[pixel * channels + (component % colors)];
      samples[pixel * 4 + component] = value;
      isKeyColor &&= value === transparency?.[component % colors];
    }
    samples[pixel * 4 + 3] = channels > colors ? data[pixel * channels + colors] : isKeyColor ? 0 : largest;
  }
  return { width, height, largest, samples };
}

/** Grey of under eight bits comes packed from the top of each byte, each row starting a new one. */
function packedGrey({ data, depth, width }: DecodedPng, pixel: number): number {
  const bit = (pixel % width) * depth;
  const byte = data[Math.floor(pixel / width) * Math.ceil((width * depth) / 8) + (bit >> 3)];
  return (byte >> (8 - depth - (bit & 7))) & (2 ** depth - 1);
}

/** The first level and layer of an image as an 8-bit RGBA PNG. Floats are clamped to [0, 1] and integers to [0, 255]. */
export function encodePng(image: ImageContents): Uint8Array {
  const { width, height, samples, bytes } = image ?? {};
  const format = typeof image?.format === "string" ? storedValues(parseFormat(image.format)) : undefined;
  const hasSizes = [width, height, samples].every((size) => Number.isInteger(size) && size > 0);
  if (
    !format ||
    !hasSizes ||
    !(bytes instanceof Uint8Array) ||
    bytes.length < width * height * samples * format.bytes
  ) {
    throw new ShaderError({
      code: "options/image",
      message: "the image must be as `run` gives it, with all its bytes",
    });
  }
  if (format.widths[0] === 64) {
    throw new ShaderError({ code: "job/no-picture", message: `a PNG cannot show the 64-bit format ${format.name}` });
  }
  const rgba = parseFormat(isIntegerFormat(format) ? "r8g8b8a8_uint" : "r8g8b8a8_unorm");
  const source = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const data = new Uint8Array(width * height * 4);
  const target = new DataView(data.buffer);
  const texel = new Int32Array(8);
  for (let pixel = 0; pixel < width * height; pixel++) {
    decodeTexel(format, source, pixel * samples * format.bytes, texel);
    if (format.aspect !== "color") texel.fill(texel[0], 1, 3);
    if (format.kind === "sint")
      for (let component = 0; component < 4; component++) texel[component] = Math.max(texel[component], 0);
    encodeTexel(rgba, target, pixel * 4, texel);
    if (!format.components.includes(3)) data[pixel * 4 + 3] = 255;
  }
  return encode({ width, height, data, channels: 4 });
}
