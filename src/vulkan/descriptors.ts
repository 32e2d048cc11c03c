// The pipeline layout and descriptor sets of one dispatch or draw. Types come from its shaders, contents from the job.
import { ShaderError } from "../base/errors.ts";
import { needs } from "../job/check-shader.ts";
import { type Environment, resourcesAt } from "../job/engine.ts";
import {
  BORDERS,
  type BufferView,
  COMPARISONS,
  FILTERS,
  type ImageView,
  type Resource,
  type Sampler,
  WRAPS,
} from "../job/resources.ts";
import { isIntegerFormat } from "../pipeline/formats.ts";
import { DESCRIPTOR_TYPES, type DescriptorType } from "../pipeline/state.ts";
import { FormatFeature, ImageLayout, ImageUsage, ShaderStage, type VkWriteDescriptorSet } from "./api.generated.ts";
import { bufferFormat } from "./formats.ts";
import type { Handle } from "./library.ts";
import type { DeviceMemory } from "./memory.ts";
import type { DescriptorUse, ReflectedShader } from "./reflect.ts";
import type { Scope } from "./scope.ts";

export interface Binding extends DescriptorUse {
  /** `count` of them. A gap is a null descriptor. */
  elements: (Resource | undefined)[];
}

export interface PassLayout {
  pipelineLayout: Handle;
  sets: BigUint64Array;
  /** Padded with zeros to the device's limit. */
  pushConstants: Uint8Array;
}

export type ViewOf = (image: ImageView) => Handle;

const WHOLE_SIZE = 2n ** 64n - 1n;
const MAX_DESCRIPTORS = 1 << 20;
const SAMPLING: DescriptorType[] = ["sampler", "sampledImage", "combinedImageSampler"];

export const IMAGE_USAGES: Partial<Record<DescriptorType, ImageUsage>> = {
  combinedImageSampler: ImageUsage.Sampled,
  sampledImage: ImageUsage.Sampled,
  storageImage: ImageUsage.Storage,
  inputAttachment: ImageUsage.InputAttachment,
};

/** The bindings that the shaders use, with what the job puts in each. What only dead code uses may be missing. */
export function bindingsOf(shaders: ReflectedShader[], environment: Environment): Binding[] {
  const uses = new Map<string, DescriptorUse>();
  for (const use of shaders.flatMap(({ descriptors }) => descriptors)) {
    const place = `set ${use.set}, binding ${use.binding}`;
    const other = uses.get(place) ?? use;
    if (other.type !== use.type && !(SAMPLING.includes(other.type) && SAMPLING.includes(use.type))) {
      const message = `${place} is used as ${other.type} and as ${use.type}, and on Vulkan it can be only one`;
      throw new ShaderError({ code: "vulkan/unsupported", message });
    }
    const type = other.type === use.type ? use.type : "combinedImageSampler";
    uses.set(place, {
      ...use,
      type,
      count: Math.max(use.count, other.count),
      compares: use.compares || other.compares,
    });
  }
  return [...uses].map(([place, use]) => {
    const given = resourcesAt(environment, use.set, use.binding);
    const { fits } = needs(use.type);
    const count = Math.max(use.count, given.length);
    if (count > MAX_DESCRIPTORS) {
      throw new ShaderError({
        code: "limit/descriptors",
        message: `${place} has more than ${MAX_DESCRIPTORS} descriptors`,
      });
    }
    return {
      ...use,
      count,
      elements: Array.from({ length: count }, (_, index) =>
        given[index] && fits(given[index]) ? given[index] : undefined,
      ),
    };
  });
}

export function createLayout(
  memory: DeviceMemory,
  bindings: Binding[],
  givenConstants: Uint8Array,
  viewOf: ViewOf,
): PassLayout {
  const { scope } = memory;
  const { vk, device } = scope;
  const setCount = Math.max(0, ...bindings.map(({ set }) => set + 1));
  device.checkLimit(setCount, device.limits.maxBoundDescriptorSets, "descriptor sets");
  device.checkLimit(givenConstants.length, device.limits.maxPushConstantsSize, "bytes of push constants");
  const pushConstants = new Uint8Array(device.limits.maxPushConstantsSize);
  pushConstants.set(givenConstants);

  const typeOf = ({ type }: Binding): number => DESCRIPTOR_TYPES.indexOf(type);
  const pSetLayouts = BigUint64Array.from({ length: setCount }, (_, set) => {
    const pBindings = bindings
      .filter((each) => each.set === set)
      .map((each) => ({
        binding: each.binding,
        descriptorType: typeOf(each),
        descriptorCount: each.count,
        stageFlags: ShaderStage.All,
      }));
    return scope.create("DescriptorSetLayout", { pBindings });
  });
  const pPushConstantRanges = [{ stageFlags: ShaderStage.All, size: pushConstants.length }];
  const pipelineLayout = scope.create("PipelineLayout", { pSetLayouts, pPushConstantRanges });
  const sets = new BigUint64Array(setCount);
  if (setCount > 0) {
    const pPoolSizes = bindings.map((each) => ({ type: typeOf(each), descriptorCount: each.count }));
    const descriptorPool = scope.create("DescriptorPool", { maxSets: setCount, pPoolSizes });
    vk.AllocateDescriptorSets(device.handle, { descriptorPool, pSetLayouts }, sets);
  }
  for (const each of bindings) {
    if (each.elements.includes(undefined)) device.require("nullDescriptor", "leave a gap in a descriptor array");
    const write = { dstSet: sets[each.set], dstBinding: each.binding, descriptorType: typeOf(each) };
    vk.UpdateDescriptorSets(device.handle, 1, { ...write, ...contentsOf(memory, each, viewOf) }, 0, null);
  }
  return { pipelineLayout, sets, pushConstants };
}

function contentsOf(memory: DeviceMemory, { type, elements, compares }: Binding, viewOf: ViewOf): VkWriteDescriptorSet {
  const { scope } = memory;
  const { device } = scope;
  const offsetOf = ({ address }: BufferView): number => memory.locate(address).offset;
  const { minTexelBufferOffsetAlignment, minUniformBufferOffsetAlignment, minStorageBufferOffsetAlignment } =
    device.limits;
  const ofBlocks = type === "uniformBuffer" ? minUniformBufferOffsetAlignment : minStorageBufferOffsetAlignment;
  const alignment = Number(type.endsWith("TexelBuffer") ? minTexelBufferOffsetAlignment : ofBlocks);
  if (elements.some((each) => each?.buffer && offsetOf(each.buffer) % alignment !== 0)) {
    throw device.unsupported(`bind a ${type} at an offset that is no multiple of ${alignment}`);
  }
  if (type.endsWith("TexelBuffer")) {
    const feature = type === "storageTexelBuffer" ? FormatFeature.StorageTexelBuffer : FormatFeature.UniformTexelBuffer;
    const view = ({ address, format, size }: BufferView): Handle =>
      scope.create("BufferView", {
        ...memory.locate(address),
        format: format && bufferFormat(device, format, feature, `a ${type}`),
        range: size - (size % (format?.bytes ?? 1)),
      });
    return { pTexelBufferView: BigUint64Array.from(elements, (each) => (each?.buffer ? view(each.buffer) : 0n)) };
  }
  if (type.endsWith("Buffer")) {
    const most = type === "uniformBuffer" ? device.limits.maxUniformBufferRange : device.limits.maxStorageBufferRange;
    const range = ({ address, size }: BufferView) => ({ ...memory.locate(address), range: Math.min(size, most) });
    return { pBufferInfo: elements.map((each) => (each?.buffer ? range(each.buffer) : { range: WHOLE_SIZE })) };
  }
  // A job's input attachment is any image, which is no part of the render pass. Only lavapipe is known to take that.
  if (type === "inputAttachment" && !device.name.startsWith("llvmpipe")) {
    throw device.unsupported("read a job's image as an input attachment");
  }
  // There is no null sampler.
  const spare = /sampler$/i.test(type) ? scope.create("Sampler", { compareEnable: +compares }) : 0n;
  return {
    pImageInfo: elements.map(({ image, sampler } = {}) => ({
      sampler:
        spare && sampler ? createSampler(scope, sampler, compares, !!image && isIntegerFormat(image.format)) : spare,
      imageView: image && type !== "sampler" ? viewOf(image) : 0n,
      imageLayout: ImageLayout.General,
    })),
  };
}

/** Vulkan's sampler, unlike the job's, must say whether it compares, and whether its border is made of integers. */
function createSampler(scope: Scope, sampler: Sampler, compares: boolean, hasIntegers: boolean): Handle {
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
