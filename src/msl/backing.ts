// The host's half of safe image atomics. The shader keeps within the texture's size, and this proves that the words do too.
import { ShaderError, show } from "../base/errors.ts";
import { alignUp } from "../semantics/integer.ts";
import type { MslAtomicImage, MslShape } from "./program.ts";

/** What the host binds for one atomic image, or for one element of an array of them. */
export interface AtomicBacking {
  texture: {
    shape: MslShape;
    format: "r32ui" | "r32i";
    width: number;
    /** These are 1 by default. */
    height?: number;
    depth?: number;
    /** Metal's `arrayLength`, which counts cubes in a cube array. */
    layers?: number;
    samples?: number;
    levels?: number;
  };
  /** The buffer of words: its whole length in bytes, and the offset at which it is bound. */
  buffer: { length: number; offset?: number };
  /** The value of the alignment's function constant, if the host sets it. */
  alignment?: number;
  /** Given when the texture was made from a buffer, so that it sees the results. */
  shared?: { sameBuffer: boolean; offset: number; bytesPerRow: number; isView?: boolean };
}

/** Returns the bytes that the atomics can reach, and throws if the draw or dispatch would not be safe. */
export function checkAtomicBacking(image: MslAtomicImage, backing: AtomicBacking | undefined): number {
  if (typeof image !== "object" || image === null) {
    throw new ShaderError({ code: "options/image", message: "the image must be one of a stage's atomicImages" });
  }
  const refuse = (code: string, cause: string): never => {
    const message = `the atomic image ${image.name} (set ${image.set}, binding ${image.binding}) ${cause}`;
    throw new ShaderError({ code: `backing/${code}`, message });
  };
  const whole = (name: string, value: number, least: number): number =>
    Number.isSafeInteger(value) && value >= least
      ? value
      : refuse("size", `has ${show(value)} for its ${name}, which must be a whole number from ${least} up`);
  if (!backing?.texture || !backing.buffer) return refuse("missing", "needs both a texture and a buffer of words");
  const { texture, buffer, shared, alignment = image.alignment } = backing;
  const { shape, format, width, height = 1, depth = 1, layers = 1, samples = 1, levels = 1 } = texture;
  if (format !== image.format) refuse("format", `needs the format ${image.format}, not ${show(format)}`);
  if (shape !== image.shape) refuse("shape", `needs the shape ${image.shape}, not ${show(shape)}`);
  if (samples !== 1) refuse("samples", "cannot be multisampled");
  if (2 ** Math.round(Math.log2(whole("alignment", alignment, 4))) !== alignment) {
    refuse("alignment", `has a row alignment of ${alignment}, which is not a power of two`);
  }
  const packedRow = 4 * whole("width", width, 1);
  const row = shape === "buffer" ? packedRow : alignUp(packedRow, alignment);
  const faces = shape === "cube" || shape === "cubeArray" ? 6 : 1;
  const bytes = row * whole("height", height, 1) * whole("depth", depth, 1) * whole("layers", layers, 1) * faces;
  if (!Number.isSafeInteger(bytes)) refuse("overflow", "is so large that its size overflows");
  const offset = whole("buffer offset", buffer.offset ?? 0, 0);
  if (offset % 4 !== 0) refuse("offset", `is bound at offset ${offset}, which is not a multiple of 4`);
  const left = Math.max(whole("buffer length", buffer.length, 0) - offset, 0);
  if (bytes > left) refuse("short-buffer", `needs ${bytes} bytes, but its buffer has ${left} after the offset`);
  if (shared) {
    if (shared.sameBuffer !== true || shared.offset !== offset)
      refuse("shared", "must be bound with the buffer and offset that its texture was made from");
    if (levels !== 1 || shared.isView)
      refuse("shared", "shares its storage, so it must have one level and not be a view");
    if (shape !== "buffer" && shared.bytesPerRow !== row)
      refuse("row-pitch", `has rows of ${shared.bytesPerRow} bytes, but the shader steps by ${row}`);
  }
  return bytes;
}
