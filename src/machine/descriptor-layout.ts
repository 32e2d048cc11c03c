import { ShaderError } from "../base/errors.ts";
import type { Resource, ShaderInterface } from "../lane/shader.ts";
import type { DescriptorBinding, DescriptorType, PipelineState } from "../pipeline/state.ts";

export const MAX_DESCRIPTOR_SETS = 32;
/** Elements assumed for an array of unknown length, unless it is the last binding of its set. */
const ASSUMED_ARRAY_LENGTH = 1024;

/** The layout types that can stand behind a variable of each type, other than that type itself. */
const ALSO_SERVED_BY: Partial<Record<DescriptorType, DescriptorType[]>> = {
  sampler: ["combinedImageSampler"],
  sampledImage: ["combinedImageSampler"],
  uniformBuffer: ["uniformBufferDynamic"],
  storageBuffer: ["storageBufferDynamic"],
};

const FULLNESS: Partial<Record<DescriptorType, number>> = {
  storageImage: 1,
  sampledImage: 2,
  inputAttachment: 2,
  combinedImageSampler: 3,
};

export function isDynamic({ type }: DescriptorBinding): boolean {
  return type === "uniformBufferDynamic" || type === "storageBufferDynamic";
}

/** The descriptor sets and push constants of a pipeline, as given or as derived from its shaders. */
export class PipelineLayout<Placed extends Required<DescriptorBinding>> {
  readonly bindings: Placed[];
  readonly pushConstantBytes: number;
  readonly assumed: string[] = [];
  private readonly isGiven: boolean;
  private readonly byPlace = new Map<number, Placed>();

  /** `place` gets the bindings in order of set and binding, and says where the machine keeps each. */
  constructor(
    shaders: readonly ShaderInterface[],
    state: PipelineState,
    place: (sorted: Required<DescriptorBinding>[], pushConstantBytes: number) => Placed[],
  ) {
    const declaredBytes = shaders.reduce((most, shader) => Math.max(most, shader.pushConstantBytes), 0);
    this.pushConstantBytes = state.pushConstantBytes ?? declaredBytes;
    this.isGiven = state.descriptors !== undefined;
    const sorted = (state.descriptors?.slice() ?? derive(shaders)).sort((a, b) => placeOf(a) - placeOf(b));
    if (!this.isGiven && sorted.length > 0) this.assumed.push("descriptors");
    const counted = sorted.map(({ set, binding, type, count = 1 }, i) => {
      const assumedCount = sorted[i + 1]?.set === set ? ASSUMED_ARRAY_LENGTH : 1;
      return { set, binding, type, count: count === 0 && !this.isGiven ? assumedCount : count };
    });
    this.bindings = place(counted, this.pushConstantBytes);
    for (const placed of this.bindings) this.byPlace.set(placeOf(placed), placed);
  }

  /** The binding behind a resource that the shader uses. */
  find(shader: ShaderInterface, resource: Resource): Placed {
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
}

export function placeOf({ set, binding }: Pick<DescriptorBinding, "set" | "binding">): number {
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

/** For variables that share a binding. An image and a sampler make a combined one; otherwise the fuller holds both. */
function sharedType(a: DescriptorType, b: DescriptorType): DescriptorType {
  if (a !== b && (a === "sampler" || b === "sampler")) return "combinedImageSampler";
  return (FULLNESS[a] ?? 0) > (FULLNESS[b] ?? 0) || a === "storageBuffer" ? a : b;
}
