// Images on the device. Texels travel through the buffer that twins an image's region. The layout is always general.
import { IMAGE_TYPES, type ImageView } from "../job/resources.ts";
import { imageBytes, minify } from "../job/texture.ts";
import {
  Access,
  ComponentSwizzle,
  ImageAspect,
  ImageCreate,
  ImageLayout,
  ImageUsage,
  ImageViewType,
  PipelineStage,
  type VkImageSubresourceRange,
  type VkImageViewCreateInfo,
} from "./api.generated.ts";
import { formatNumber } from "./formats.ts";
import type { Handle } from "./library.ts";
import type { DeviceMemory, Direction } from "./memory.ts";
import { copySamples, rawFormat } from "./multisample.ts";

const ASPECTS = { color: ImageAspect.Color, depth: ImageAspect.Depth, stencil: ImageAspect.Stencil };
/** In the order of `Swizzle`. */
const SWIZZLES = (["R", "G", "B", "A", "Zero", "One"] as const).map((name) => ComponentSwizzle[name]);
const WRITING = ImageUsage.Storage | ImageUsage.ColorAttachment | ImageUsage.DepthStencilAttachment;

export class DeviceImage {
  readonly view: Handle;
  readonly isWritten: boolean;
  private readonly image: Handle;
  private readonly twin: Handle;
  /** Of a multisampled image. */
  private readonly rawView: Handle | undefined;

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
    const isMultisampled = samples > 1;
    if (isMultisampled && shape.format.aspect !== "color") {
      throw device.unsupported(`be given the samples of ${region.name}, which holds no colours`);
    }
    const reinterpreted = isMultisampled ? ImageCreate.MutableFormat | ImageCreate.ExtendedUsage : 0;
    const info = {
      flags: type.startsWith("cube") ? ImageCreate.CubeCompatible : reinterpreted,
      imageType: type.startsWith("1d") ? 0 : type === "3d" ? 2 : 1,
      format: formatNumber(device, shape.format),
      extent: { width, height, depth },
      mipLevels: levels,
      arrayLayers: layers,
      samples,
      usage: usage | (isMultisampled ? ImageUsage.Storage : ImageUsage.TransferSrc | ImageUsage.TransferDst),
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
    const createView = (viewUsage: number, more: VkImageViewCreateInfo): Handle => {
      const pNext = device.library.chained("VkImageViewUsageCreateInfo", { usage: viewUsage });
      return scope.create("ImageView", { pNext, image, subresourceRange: this.whole(), ...more });
    };
    this.view = createView(usage, {
      viewType: IMAGE_TYPES.indexOf(type),
      format: info.format,
      components: { r, g, b, a },
    });
    if (isMultisampled) {
      const format = formatNumber(device, rawFormat(shape.format));
      this.rawView = createView(ImageUsage.Storage, { viewType: ImageViewType.Of2dArray, format });
    }
  }

  /** Records the copy of the texels from the region's twin into the image, or back. */
  transfer(commands: Handle, direction: Direction): void {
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
    if (direction === "upload") {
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
    }
    if (this.rawView) copySamples(this.memory, commands, shape, this.rawView, direction);
    else if (direction === "upload")
      vk.CmdCopyBufferToImage(commands, twin, image, ImageLayout.General, copies.length, copies);
    else vk.CmdCopyImageToBuffer(commands, image, ImageLayout.General, twin, copies.length, copies);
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
