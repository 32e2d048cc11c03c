import { Dim } from "../../spirv/enums.generated.ts";
import type { ImageTraits } from "../../spirv/types.ts";
import type { MslShape } from "../program.ts";
import type { MslType } from "../types.ts";
import type { Entry } from "./entry.ts";
import type { Texture } from "./image-handle.ts";
import { Used } from "./usage.ts";

/** Of an atomic image in Metal, where a 1D one is 2D. */
export function shapeOf({ dim, arrayed }: ImageTraits): MslShape {
  if (dim === Dim.Buffer) return "buffer";
  if (dim === Dim.Dim3D) return "3d";
  if (dim === Dim.Cube) return arrayed ? "cubeArray" : "cube";
  return arrayed ? "2dArray" : "2d";
}

export function textureOf(
  entry: Entry,
  image: ImageTraits,
  sampled: MslType,
  used: number,
  hasWords: boolean,
): Texture {
  const { cx, options } = entry;
  const { dim, multisampled } = image;
  if (dim === Dim.Rect || dim > Dim.SubpassData) cx.lacks("rectangle or tile images");
  if (sampled.width !== 16 && sampled.width !== 32) cx.lacks(`images of ${sampled.width}-bit texels`);
  const arrayed = dim === Dim.SubpassData ? entry.hasLayeredViews : image.arrayed;
  const hasAtomics = (used & Used.Atomic) !== 0;
  const isNativeBuffer = options.nativeTextureBuffers ?? cx.options.version >= 20100;
  const isWidened =
    dim === Dim.Dim1D ? options.texture1DAs2D === true || hasWords : dim === Dim.Buffer && !isNativeBuffer;
  if (dim === Dim.Buffer && isNativeBuffer) cx.needsVersion(20100, "native texture buffers");
  if (dim === Dim.Buffer && isWidened && hasAtomics) {
    cx.fail("unsupported/atomic-shape", "an atomic on a texel buffer needs nativeTextureBuffers, which give its size");
  }
  let shape = dim === Dim.Dim3D ? "3d" : dim === Dim.Cube ? "cube" : "2d";
  if (!isWidened && (dim === Dim.Dim1D || dim === Dim.Buffer)) shape = dim === Dim.Buffer ? "_buffer" : "1d";
  if ((arrayed && (shape === "3d" || dim === Dim.Buffer)) || (multisampled && shape !== "2d"))
    cx.invalid("there is no such image");
  const canBeDepth = (shape === "2d" || shape === "cube") && !image.storage && sampled.name === "float";
  if (used & Used.Compared && !canBeDepth) {
    cx.fail(
      "unsupported/metal",
      "Metal compares only 2D and cube images of 32-bit floats",
      dim === Dim.Dim1D ? "Set texture1DAs2D." : undefined,
    );
  }
  // Vulkan ignores the type's own word on depth, and Metal reads a depth format through either kind of texture.
  const isDepth = (used & Used.Compared) !== 0;
  const isNativeAtomic = hasAtomics && !hasWords;
  let access: Texture["access"] = image.storage || multisampled || dim === Dim.Buffer ? "read" : "sample";
  if (used & Used.Written || isNativeAtomic) access = used & Used.Read || isNativeAtomic ? "read_write" : "write";
  if (multisampled && access !== "read") cx.lacks("writes to multisampled images");
  if (multisampled && arrayed) cx.needsVersion(20100, "arrays of multisampled images");
  const base = `${isDepth ? "depth" : "texture"}${shape}${multisampled ? "_ms" : ""}${arrayed ? "_array" : ""}`;
  const type = `${base}<${sampled.name}${access === "sample" ? "" : `, access::${access}`}>`;
  return { type, scalar: sampled.name, dim, arrayed, multisampled, isDepth, isWidened, access, hasAtomics };
}
