// Where each descriptor lies in its set. The sizes and order are RADV's.
import { ShaderError } from "../../base/errors.ts";
import type { Resource, ShaderInterface } from "../../lane/shader.ts";
import type { DescriptorBinding, DescriptorType, PipelineState } from "../../pipeline/state.ts";
import { alignUp } from "../../semantics/integer.ts";
import { MAX_DESCRIPTOR_SETS } from "../options.ts";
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
/** Elements assumed for an array of unknown length, unless it is the last binding of its set. */
const ASSUMED_ARRAY_LENGTH = 1024;
const MAX_SET_BYTES = 2 ** 30;

/** The layout types that can stand behind a variable of each type, other than that type itself. */
const ALSO_SERVED_BY: Partial<Record<DescriptorType, DescriptorType[]>> = {
  sampler: ["combinedImageSampler"],
  sampledImage: ["combinedImageSampler"],
  uniformBuffer: ["uniformBufferDynamic"],
  storageBuffer: ["storageBufferDynamic"],
};

export function isDynamic({ type }: DescriptorBinding): boolean {
  return type === "uniformBufferDynamic" || type === "storageBufferDynamic";
}

/** The descriptor sets and push constants of a pipeline, as given or as derived from its shaders. */
export class DescriptorLayout {
  readonly bindings: PlacedBinding[] = [];
  readonly pushConstantBytes: number;
  readonly assumed: string[] = [];
  private readonly isGiven: boolean;
  private readonly byPlace = new Map<number, PlacedBinding>();

  constructor(shaders: readonly ShaderInterface[], state: PipelineState) {
    const declaredBytes = shaders.reduce((most, shader) => Math.max(most, shader.pushConstantBytes), 0);
    this.pushConstantBytes = state.pushConstantBytes ?? declaredBytes;
    this.isGiven = state.descriptors !== undefined;
    const sorted = (state.descriptors?.slice() ?? derive(shaders)).sort((a, b) => placeOf(a) - placeOf(b));
    if (!this.isGiven && sorted.length > 0) this.assumed.push("descriptors");
    if (state.pushConstantBytes === undefined && (declaredBytes > 0 || sorted.some(isDynamic))) {
      this.assumed.push("pushConstantBytes");
    }
    this.place(sorted);
  }

  /** The binding behind a resource that the shader uses. */
  find(shader: ShaderInterface, resource: Resource): PlacedBinding {
    const placed = this.byPlace.get(placeOf(resource));
    const fits = placed && (placed.type === resource.type || ALSO_SERVED_BY[resource.type]?.includes(placed.type));
    if (placed && (fits || !this.isGiven)) return placed;
    const used = `the shader uses set ${resource.set}, binding ${resource.binding} as ${resource.type}`;
    throw new ShaderError({
      code: "pipeline/descriptor",
      message: placed ? `${used}, but the layout has ${placed.type} there` : `${used}, which the layout lacks`,
      at: shader.locate(resource.origin),
    });
  }

  private place(sorted: readonly DescriptorBinding[]): void {
    let dynamicOffset = alignUp(this.pushConstantBytes, 16);
    let setOffset = 0;
    sorted.forEach((given, i) => {
      const { set, binding, type } = given;
      const stride = BYTES[type];
      const isLast = sorted[i + 1]?.set !== set;
      const count = given.count === 0 && !this.isGiven ? (isLast ? 1 : ASSUMED_ARRAY_LENGTH) : (given.count ?? 1);
      const offset = isDynamic(given) ? dynamicOffset : alignUp(setOffset, stride > 16 ? 32 : 16);
      if (isDynamic(given)) dynamicOffset += count * stride;
      else setOffset = offset + count * stride;
      if (Math.max(setOffset, dynamicOffset) > MAX_SET_BYTES) {
        throw new ShaderError({ code: "limit/descriptors", message: `descriptor set ${set} is larger than 1 GiB` });
      }
      if (isLast) setOffset = 0;
      const placed = { set, binding, type, count, offset, stride };
      this.bindings.push(placed);
      this.byPlace.set(placeOf(placed), placed);
    });
  }
}

function placeOf({ set, binding }: DescriptorBinding): number {
  return set * 2 ** 32 + binding;
}

function derive(shaders: readonly ShaderInterface[]): DescriptorBinding[] {
  const found = new Map<number, Required<DescriptorBinding>>();
  for (const shader of shaders) {
    for (const { set, binding, type, count, origin } of shader.resources) {
      if (set >= MAX_DESCRIPTOR_SETS) {
        const message = `descriptor set ${set} is past the last that is supported, ${MAX_DESCRIPTOR_SETS - 1}`;
        throw new ShaderError({ code: "limit/descriptors", message, at: shader.locate(origin) });
      }
      const own = { set, binding, type, count };
      const other = found.get(placeOf(own));
      if (!other) {
        found.set(placeOf(own), own);
        continue;
      }
      other.count = count === 0 || other.count === 0 ? 0 : Math.max(count, other.count);
      other.type = sharedType(type, other.type);
    }
  }
  return [...found.values()];
}

/** For variables that share a binding. An image and a sampler make a combined one; otherwise the larger holds both. */
function sharedType(a: DescriptorType, b: DescriptorType): DescriptorType {
  if (a !== b && (a === "sampler" || b === "sampler")) return "combinedImageSampler";
  return BYTES[a] > BYTES[b] || a === "storageBuffer" ? a : b;
}
