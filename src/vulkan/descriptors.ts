// The pipeline layout and descriptor sets of one dispatch or draw. Types come from its shaders, contents from the job.
import { ShaderError } from "../base/errors.ts";
import { type Environment, resourcesAt } from "../job/engine.ts";
import { JOB_LIMITS } from "../job/limits.ts";
import { describeResource } from "../job/load.ts";
import type { BufferView, ImageView, Resource } from "../job/resources.ts";
import { isIntegerFormat } from "../pipeline/formats.ts";
import { DESCRIPTOR_TYPES, type DescriptorType } from "../pipeline/state.ts";
import { FormatFeature, ImageLayout, ImageUsage, ShaderStage, type VkWriteDescriptorSet } from "./api.generated.ts";
import { bufferFormat, createSampler } from "./images.ts";
import type { Handle } from "./library.ts";
import type { DeviceMemory } from "./memory.ts";
import type { DescriptorUse, ReflectedShader } from "./reflect.ts";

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
const SAMPLING: DescriptorType[] = ["sampler", "sampledImage", "combinedImageSampler"];

export const IMAGE_USAGES: Partial<Record<DescriptorType, ImageUsage>> = {
  combinedImageSampler: ImageUsage.Sampled,
  sampledImage: ImageUsage.Sampled,
  storageImage: ImageUsage.Storage,
};

/** The bindings that the shaders use, with what the job puts in each. */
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
    const example = given.find((resource) => resource !== undefined);
    if (!example || !serves(example, use.type)) {
      const message = `a shader needs a ${use.type} at ${place}, where the job has ${example ? describeResource(example) : "nothing"}`;
      throw new ShaderError({ code: "job/binding", message });
    }
    const count = Math.max(use.count, given.length);
    if (count > JOB_LIMITS.elements * 16) {
      throw new ShaderError({
        code: "limit/descriptors",
        message: `${place} has more than ${JOB_LIMITS.elements * 16} descriptors`,
      });
    }
    return { ...use, count, elements: Array.from({ length: count }, (_, index) => given[index]) };
  });
}

function serves({ buffer, image, sampler }: Resource, type: DescriptorType): boolean {
  if (type.endsWith("Buffer")) return (type.endsWith("TexelBuffer") ? buffer?.format : buffer) !== undefined;
  return (type === "sampler" || image !== undefined) && (type.endsWith("Image") || sampler !== undefined);
}

export function createLayout(
  memory: DeviceMemory,
  bindings: Binding[],
  environment: Environment,
  viewOf: ViewOf,
): PassLayout {
  const { scope } = memory;
  const { vk, device } = scope;
  const setCount = Math.max(0, ...bindings.map(({ set }) => set + 1));
  device.checkLimit(setCount, device.limits.maxBoundDescriptorSets, "descriptor sets");
  device.checkLimit(environment.pushConstants.length, device.limits.maxPushConstantsSize, "bytes of push constants");
  const pushConstants = new Uint8Array(device.limits.maxPushConstantsSize);
  pushConstants.set(environment.pushConstants);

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
  if (type.endsWith("TexelBuffer")) {
    const feature = type === "storageTexelBuffer" ? FormatFeature.StorageTexelBuffer : FormatFeature.UniformTexelBuffer;
    const view = ({ address, format }: BufferView): Handle =>
      scope.create("BufferView", {
        ...memory.locate(address),
        format: format && bufferFormat(device, format, feature, `a ${type}`),
        range: WHOLE_SIZE,
      });
    return { pTexelBufferView: BigUint64Array.from(elements, (each) => (each?.buffer ? view(each.buffer) : 0n)) };
  }
  if (type.endsWith("Buffer")) {
    const most = type === "uniformBuffer" ? device.limits.maxUniformBufferRange : device.limits.maxStorageBufferRange;
    const range = ({ address, size }: BufferView) => ({ ...memory.locate(address), range: Math.min(size, most) });
    return { pBufferInfo: elements.map((each) => (each?.buffer ? range(each.buffer) : { range: WHOLE_SIZE })) };
  }
  // There is no null sampler.
  const spare = type.endsWith("Image") ? 0n : scope.create("Sampler", { compareEnable: +compares });
  return {
    pImageInfo: elements.map(({ image, sampler } = {}) => ({
      sampler:
        spare && sampler ? createSampler(scope, sampler, compares, !!image && isIntegerFormat(image.format)) : spare,
      imageView: image && type !== "sampler" ? viewOf(image) : 0n,
      imageLayout: ImageLayout.General,
    })),
  };
}
