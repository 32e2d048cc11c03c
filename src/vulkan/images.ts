// Images and samplers on the device. An image's texels travel through the buffer that twins its region, and it stays
// in the general layout throughout.

import { BORDERS, COMPARISONS, FILTERS, IMAGE_TYPES, type ImageView, type Sampler, WRAPS } from "../job/resources.ts";
import { imageBytes, minify } from "../job/texture.ts";
import type { Format } from "../pipeline/formats.ts";
import {
  Access,
  ComponentSwizzle,
  FORMATS,
  ImageAspect,
  ImageCreate,
  ImageLayout,
  ImageUsage,
  PipelineStage,
  type VkImageSubresourceRange,
} from "./api.generated.ts";
import type { Device } from "./device.ts";
import type { Handle } from "./library.ts";
import type { DeviceMemory } from "./memory.ts";
import type { Scope } from "./scope.ts";

const ASPECTS = { color: ImageAspect.Color, depth: ImageAspect.Depth, stencil: ImageAspect.Stencil };
/** In the order of `Swizzle`. */
const SWIZZLES = (["R", "G", "B", "A", "Zero", "One"] as const).map((name) => ComponentSwizzle[name]);
const WRITING = ImageUsage.Storage | ImageUsage.ColorAttachment | ImageUsage.DepthStencilAttachment;

export function formatNumber(device: Device, { name }: Pick<Format, "name">): number {
  const number = FORMATS[name];
  if (number === undefined) throw device.unsupported(`use the format ${name}, which is not in Vulkan 1.3`);
  return number;
}

/** Refuses a format that a buffer cannot hold for this purpose. */
export function bufferFormat(device: Device, format: Pick<Format, "name">, feature: number, purpose: string): number {
  const number = formatNumber(device, format);
  const { bufferFeatures } = device.library.query("VkFormatProperties", (out) =>
    device.vk.GetPhysicalDeviceFormatProperties(device.physical, number, out),
  );
  if ((bufferFeatures & feature) === 0) throw device.unsupported(`use the format ${format.name} for ${purpose}`);
  return number;
}

export class DeviceImage {
  readonly view: Handle;
  readonly isWritten: boolean;
  private readonly image: Handle;
  private readonly twin: Handle;

  constructor(
    private readonly memory: DeviceMemory,
    private readonly shape: ImageView,
    usage: number,
  ) {
    const { scope } = memory;
    const { vk, device } = scope;
    const { type, width, height, depth, levels, layers, samples, swizzle } = shape;
    const region = memory.regionAt(shape.address);
    const isSwizzled = swizzle.some((source, component) => source !== component);
    if (isSwizzled && usage & WRITING)
      throw device.unsupported(`use ${region.name} as a storage image, as it has a swizzle`);
    if (samples > 1) throw device.unsupported(`fill ${region.name}, which has several samples`);
    const info = {
      flags: type.startsWith("cube") ? ImageCreate.CubeCompatible : 0,
      imageType: type.startsWith("1d") ? 0 : type === "3d" ? 2 : 1,
      format: formatNumber(device, shape.format),
      extent: { width, height, depth },
      mipLevels: levels,
      arrayLayers: layers,
      samples,
      usage: usage | ImageUsage.TransferSrc | ImageUsage.TransferDst,
    };
    if (!this.isSupported(info)) {
      const uses = [...Array(8).keys()].flatMap((bit) => (usage & (1 << bit) ? [ImageUsage[1 << bit]] : []));
      throw device.unsupported(
        `make ${region.name}: an image of this size and of format ${shape.format.name}, used as ${uses.join(" and ")}`,
      );
    }
    this.twin = memory.bufferOf(region);
    this.isWritten = (usage & WRITING) !== 0;
    const image = scope.create("Image", info);
    this.image = image;
    const needs = device.library.query("VkMemoryRequirements", (out) =>
      vk.GetImageMemoryRequirements(device.handle, image, out),
    );
    vk.BindImageMemory(device.handle, image, ...scope.place(needs));
    const [r, g, b, a] = swizzle.map((source) => SWIZZLES[source]);
    this.view = scope.create("ImageView", {
      image,
      viewType: IMAGE_TYPES.indexOf(type),
      format: info.format,
      components: { r, g, b, a },
      subresourceRange: this.whole(),
    });
  }

  /** Records the copy of the texels from the region's twin into the image, or back. */
  transfer(commands: Handle, direction: "upload" | "download"): void {
    const { vk } = this.memory.scope;
    const { shape, image, twin } = this;
    const copies = Array.from({ length: shape.levels }, (_, level) => ({
      bufferOffset: imageBytes(shape, level),
      imageSubresource: { aspectMask: ASPECTS[shape.format.aspect], mipLevel: level, layerCount: shape.layers },
      imageExtent: {
        width: minify(shape.width, level),
        height: minify(shape.height, level),
        depth: minify(shape.depth, level),
      },
    }));
    if (direction === "download") {
      vk.CmdCopyImageToBuffer(commands, image, ImageLayout.General, twin, copies.length, copies);
      return;
    }
    const subresourceRange = this.whole(shape.format.name.endsWith("s8_uint") ? ImageAspect.Stencil : 0);
    const barrier = { dstAccessMask: Access.MemoryWrite, newLayout: ImageLayout.General, image, subresourceRange };
    vk.CmdPipelineBarrier(
      commands,
      PipelineStage.TopOfPipe,
      PipelineStage.AllCommands,
      0,
      0,
      null,
      0,
      null,
      1,
      barrier,
    );
    vk.CmdCopyBufferToImage(commands, twin, image, ImageLayout.General, copies.length, copies);
  }

  private whole(moreAspects = 0): VkImageSubresourceRange {
    const { format, levels, layers } = this.shape;
    return { aspectMask: ASPECTS[format.aspect] | moreAspects, levelCount: levels, layerCount: layers };
  }

  private isSupported({
    format,
    imageType,
    usage,
    flags,
  }: Record<"format" | "imageType" | "usage" | "flags", number>): boolean {
    const { vk, library, physical } = this.memory.scope.device;
    const { width, height, depth, layers, levels, samples } = this.shape;
    try {
      const { maxExtent, maxArrayLayers, maxMipLevels, sampleCounts } = library.query(
        "VkImageFormatProperties",
        (out) => vk.GetPhysicalDeviceImageFormatProperties(physical, format, imageType, 0, usage, flags, out),
      );
      const most = [maxExtent.width, maxExtent.height, maxExtent.depth, maxArrayLayers, maxMipLevels];
      return (
        (sampleCounts & samples) !== 0 &&
        [width, height, depth, layers, levels].every((size, at) => size <= (most[at] ?? 0))
      );
    } catch {
      return false;
    }
  }
}

/** Vulkan's sampler, unlike the job's, must say whether it compares, and whether its border is made of integers. */
export function createSampler(scope: Scope, sampler: Sampler, compares: boolean, hasIntegers: boolean): Handle {
  const [addressModeU, addressModeV, addressModeW] = sampler.wrap.map((wrap) => WRAPS.indexOf(wrap));
  return scope.create("Sampler", {
    magFilter: FILTERS.indexOf(sampler.magFilter),
    minFilter: FILTERS.indexOf(sampler.minFilter),
    mipmapMode: sampler.unnormalized ? 0 : FILTERS.indexOf(sampler.mipFilter),
    addressModeU,
    addressModeV,
    addressModeW,
    mipLodBias: sampler.lodBias,
    compareEnable: +compares,
    compareOp: COMPARISONS.indexOf(sampler.compare),
    minLod: sampler.minLod,
    maxLod: sampler.maxLod,
    borderColor: 2 * BORDERS.indexOf(sampler.border) + +hasIntegers,
    unnormalizedCoordinates: +sampler.unnormalized,
  });
}
