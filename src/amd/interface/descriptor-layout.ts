// Where each descriptor lies in its set. The sizes and order are RADV's.
import { ShaderError } from "../../base/errors.ts";
import type { ShaderInterface } from "../../lane/shader.ts";
import { isDynamic, PipelineLayout } from "../../machine/descriptor-layout.ts";
import type { DescriptorBinding, DescriptorType, PipelineState } from "../../pipeline/state.ts";
import { alignUp } from "../../semantics/integer.ts";
import type { PlacedBinding } from "../program.ts";

const BYTES: Record<DescriptorType, number> = {
  sampler: 16,
  combinedImageSampler: 96,
  sampledImage: 64,
  storageImage: 32,
  uniformTexelBuffer: 16,
  storageTexelBuffer: 16,
  uniformBuffer: 16,
  storageBuffer: 16,
  uniformBufferDynamic: 16,
  storageBufferDynamic: 16,
  inputAttachment: 64,
};

export const COMBINED_SAMPLER_OFFSET = 80;
export const SAMPLE_MAP_OFFSET = 32;
const MAX_SET_BYTES = 2 ** 30;

export class DescriptorLayout extends PipelineLayout<PlacedBinding> {
  constructor(shaders: readonly ShaderInterface[], state: PipelineState) {
    super(shaders, state, place);
    if (state.pushConstantBytes === undefined && (this.pushConstantBytes > 0 || this.bindings.some(isDynamic))) {
      this.assumed.push("pushConstantBytes");
    }
  }
}

function place(sorted: readonly Required<DescriptorBinding>[], pushConstantBytes: number): PlacedBinding[] {
  let dynamicOffset = alignUp(pushConstantBytes, 16);
  let setOffset = 0;
  return sorted.map((given, i) => {
    const { set, binding, type, count } = given;
    const stride = BYTES[type];
    const offset = isDynamic(given) ? dynamicOffset : alignUp(setOffset, stride > 16 ? 32 : 16);
    if (isDynamic(given)) dynamicOffset += count * stride;
    else setOffset = offset + count * stride;
    if (Math.max(setOffset, dynamicOffset) > MAX_SET_BYTES) {
      throw new ShaderError({ code: "limit/descriptors", message: `descriptor set ${set} is larger than 1 GiB` });
    }
    if (sorted[i + 1]?.set !== set) setOffset = 0;
    return { set, binding, type, count, offset, stride };
  });
}
