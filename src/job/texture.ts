import { ShaderError } from "../base/errors.ts";
import type { Memory, Region } from "./memory.ts";
import { type ImageView, Swizzle } from "./resources.ts";
import { decodeTexel, encodeTexel, oneBits } from "./texel.ts";

export type ImageShape = Omit<ImageView, "address" | "swizzle">;

/** A width, height or depth at a mip level. */
export function minify(size: number, level: number): number {
  return Math.max(size >> level, 1);
}

/** Texels of one layer in the first `levels` levels. */
export function texelsInLevels(
  { width, height, depth }: Pick<ImageShape, "width" | "height" | "depth">,
  levels: number,
): number {
  let texels = 0;
  for (let level = 0; level < levels; level++)
    texels += minify(width, level) * minify(height, level) * minify(depth, level);
  return texels;
}

/** Bytes in the first `levels` levels of an image. */
export function imageBytes(shape: ImageShape, levels = shape.levels): number {
  return texelsInLevels(shape, levels) * shape.layers * shape.samples * shape.format.bytes;
}

const unswizzled = new Int32Array(8);

/**
 * An image view joined to its memory. Make one for each view and keep it. In every method, `z` is the slice of a 3D
 * image and the layer of any other, a cube's faces being layers; `y` is 0 for a 1D image. Texels are as in texel.ts.
 */
export class Texture {
  readonly view: ImageView;
  readonly region: Region;
  private readonly levelOffsets: number[] = [];
  private readonly swizzles: boolean;

  constructor(memory: Memory, view: ImageView) {
    const region = memory.find(view.address, imageBytes(view));
    if (!region) {
      const message = `an image descriptor points to unmapped memory at 0x${view.address.toString(16)}`;
      throw new ShaderError({ code: "run/unmapped-address", message });
    }
    this.view = view;
    this.region = region;
    this.swizzles = view.swizzle.some((source, component) => source !== component);
    for (let level = 0; level < view.levels; level++) {
      this.levelOffsets.push(view.address - region.address + imageBytes(view, level));
    }
  }

  /** Where a texel starts in `region`, or -1 if it is outside the image. */
  offsetOf(x: number, y: number, z: number, level: number, sample: number): number {
    const { view } = this;
    if (level >>> 0 >= view.levels || sample >>> 0 >= view.samples) return -1;
    const width = minify(view.width, level);
    const height = minify(view.height, level);
    if (x >>> 0 >= width || y >>> 0 >= height || z >>> 0 >= minify(view.depth, level) * view.layers) return -1;
    return this.levelOffsets[level] + (((z * height + y) * width + x) * view.samples + sample) * view.format.bytes;
  }

  /** Outside the image, all four components are zero. */
  read(x: number, y: number, z: number, level: number, sample: number, out: Int32Array): void {
    const offset = this.offsetOf(x, y, z, level, sample);
    if (offset < 0) {
      out.fill(0, 0, 4);
      return;
    }
    decodeTexel(this.view.format, this.region.view, offset, out);
    this.swizzle(out);
  }

  /** A write outside the image is dropped. */
  write(x: number, y: number, z: number, level: number, sample: number, texel: Int32Array): void {
    const offset = this.offsetOf(x, y, z, level, sample);
    if (offset < 0) return;
    const { format, swizzle } = this.view;
    if (this.swizzles) {
      unswizzled.fill(0);
      for (let component = 3; component >= 0; component--) unswizzled[swizzle[component]] = texel[component];
    }
    encodeTexel(format, this.region.view, offset, this.swizzles ? unswizzled : texel);
  }

  /** Applies the view's swizzle in place. */
  swizzle(texel: Int32Array): void {
    if (!this.swizzles) return;
    for (let component = 0; component < 4; component++) unswizzled[component] = texel[component];
    unswizzled[Swizzle.Zero] = 0;
    unswizzled[Swizzle.One] = oneBits(this.view.format);
    for (let component = 0; component < 4; component++) texel[component] = unswizzled[this.view.swizzle[component]];
  }
}
