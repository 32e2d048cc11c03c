import { type Environment, resourcesAt } from "../job/engine.ts";
import type { Region } from "../job/memory.ts";
import type { Resource, Sampler } from "../job/resources.ts";
import { rowOfTexels } from "../job/resources.ts";
import { Texture } from "../job/texture.ts";
import type { LaneShader } from "../lane/shader.ts";

export interface Descriptor {
  /** A buffer is the `size` bytes from `start` in `data`. */
  data: DataView;
  start: number;
  size: number;
  /** Of an image, or of a texel buffer seen as one row. */
  texture: Texture | undefined;
  sampler: Sampler | undefined;
}

/** Reads zero and drops writes. */
const NULL_DESCRIPTOR: Descriptor = {
  data: new DataView(new ArrayBuffer(0)),
  start: 0,
  size: 0,
  texture: undefined,
  sampler: undefined,
};

/** What a shader can reach. A handle is an index into `descriptors`, where 0 is the null descriptor. */
export class DescriptorTable {
  readonly descriptors: Descriptor[] = [NULL_DESCRIPTOR];
  private readonly ranges: { first: number; count: number }[];

  constructor(shader: LaneShader, environment: Environment) {
    this.ranges = shader.resources.map(({ set, binding, count }) => {
      const elements = resourcesAt(environment, set, binding).slice(0, count || undefined);
      const first = this.descriptors.length;
      for (const element of elements) this.descriptors.push(element ? describe(element, environment) : NULL_DESCRIPTOR);
      return { first, count: elements.length };
    });
  }

  handleOf(resource: number, element: number): number {
    const { first, count } = this.ranges[resource];
    return element >>> 0 < count ? first + element : 0;
  }

  at(handle: number): Descriptor {
    return this.descriptors[handle] ?? NULL_DESCRIPTOR;
  }
}

function describe({ buffer, image, sampler }: Resource, { memory }: Environment): Descriptor {
  if (!buffer) return { ...NULL_DESCRIPTOR, texture: image && new Texture(memory, image), sampler };
  const { address, size, format } = buffer;
  const region = memory.find(address, size) as Region;
  const texture = format && new Texture(memory, rowOfTexels(buffer, format));
  return { data: region.view, start: address - region.address, size, texture, sampler };
}
