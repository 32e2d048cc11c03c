// The buffers, images and samplers of a job, placed in memory and at their bindings.

import { CONTENT_KEYS, DATA_KEYS, readData, soleKey } from "./data.ts";
import type { Field } from "./field.ts";
import type { ReadFile } from "./job.ts";
import { JOB_LIMITS } from "./limits.ts";
import { IMAGE_KEYS, loadImage, readSampler, SAMPLER_KEYS } from "./load-image.ts";
import type { Memory, Region } from "./memory.ts";
import type { BoundResources, Resource, Sampler } from "./resources.ts";
import { describeResource } from "./resources.ts";
import type { Texture } from "./texture.ts";

/** That of the widest vector. A real device may ask for more. */
const VIEW_ALIGNMENT = 16;

const BINDING_KEYS = ["set", "binding", "element"] as const;

export const RESOURCE_KEYS = ["buffers", "images", "samplers", "addresses"] as const;

export class JobResources {
  readonly bindings: BoundResources[] = [];
  readonly buffers = new Map<string, Region>();
  readonly images = new Map<string, Texture>();
  private readonly samplers = new Map<string, Sampler>();
  /** By set and binding: what is bound, and the path of each element's entry. */
  private readonly occupied = new Map<
    number,
    { elements: BoundResources["elements"]; paths: string[]; kind: string }
  >();
  private totalBytes = 0;

  constructor(
    readonly memory: Memory,
    fields: Record<(typeof RESOURCE_KEYS)[number], Field>,
    readFile: ReadFile | undefined,
  ) {
    for (const [name, field] of fields.buffers.entries()) this.addBuffer(name, field, readFile);
    for (const [name, field] of fields.samplers.entries()) this.addSampler(name, field);
    for (const [name, field] of fields.images.entries()) this.addImage(name, field, readFile);
  }

  private addBuffer(name: string, field: Field, readFile: ReadFile | undefined): void {
    const fields = field.members([...BINDING_KEYS, ...DATA_KEYS, "format", "of", "offset"]);
    const format = fields.format.given ? fields.format.format() : undefined;
    if (fields.of.given || fields.offset.given) {
      soleKey(fields, ["of", "fill", ...CONTENT_KEYS]);
      const { address, bytes } = fields.of.lookUp(this.buffers, "buffers");
      const offset = fields.offset.or(0).integer(0, bytes.length - 1);
      if (offset % VIEW_ALIGNMENT !== 0) throw fields.offset.expected(`a multiple of ${VIEW_ALIGNMENT}`);
      const size = fields.size.or(bytes.length - offset).integer(1, bytes.length - offset);
      this.bind(field, fields, { buffer: { address: address + offset, size, format } });
      return;
    }
    const bytes = readData(fields, JOB_LIMITS.bufferBytes, readFile);
    if (bytes.length === 0) throw field.error("wrong-size", "is empty", "Give its contents, such as u32, or a size.");
    const region = this.allocate(field, bytes.length);
    region.bytes.set(bytes);
    this.buffers.set(name, region);
    this.bind(field, fields, { buffer: { address: region.address, size: bytes.length, format } });
  }

  private addSampler(name: string, field: Field): void {
    const fields = field.members([...BINDING_KEYS, ...SAMPLER_KEYS]);
    const sampler = readSampler(fields);
    this.samplers.set(name, sampler);
    this.bind(field, fields, { sampler });
  }

  private addImage(name: string, field: Field, readFile: ReadFile | undefined): void {
    const fields = field.members([...BINDING_KEYS, ...IMAGE_KEYS]);
    const texture = loadImage(fields, this.memory, (size) => this.allocate(field, size), readFile);
    this.images.set(name, texture);
    const sampler = fields.sampler.given ? fields.sampler.lookUp(this.samplers, "samplers") : undefined;
    this.bind(field, fields, { image: texture.view, sampler });
  }

  private allocate(field: Field, size: number): Region {
    this.totalBytes += size;
    if (this.totalBytes > JOB_LIMITS.totalBytes) {
      throw field.error(
        "too-large",
        `brings the job to ${this.totalBytes} bytes, past the limit of ${JOB_LIMITS.totalBytes}`,
      );
    }
    return this.memory.allocate(field.path, size);
  }

  private bind(field: Field, fields: Record<(typeof BINDING_KEYS)[number], Field>, resource: Resource): void {
    if (BINDING_KEYS.every((key) => !fields[key].given)) return;
    const set = fields.set.integer(0, JOB_LIMITS.sets - 1);
    const binding = fields.binding.integer(0, JOB_LIMITS.bindings - 1);
    const element = fields.element.or(0).integer(0, JOB_LIMITS.elements - 1);
    const kind = describeResource(resource);
    const key = set * JOB_LIMITS.bindings + binding;
    let place = this.occupied.get(key);
    if (!place) {
      place = { elements: [], paths: [], kind };
      this.occupied.set(key, place);
      this.bindings.push({ set, binding, elements: place.elements });
    }
    const where = `set ${set}, binding ${binding}`;
    if (place.paths[element])
      throw field.error("overlap", `is at ${where}, element ${element}, as ${place.paths[element]} is`);
    if (kind !== place.kind) throw field.error("overlap", `is ${kind}, but ${where} already holds ${place.kind}`);
    place.elements[element] = resource;
    place.paths[element] = field.path;
  }
}
