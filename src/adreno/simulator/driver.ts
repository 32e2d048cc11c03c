// What a driver does for a program, from its records alone: it binds buffers and descriptors, and packs the constants.

import { type Environment, resourcesAt } from "../../job/engine.ts";
import { type BufferView, type ImageView, rowOfTexels, type Sampler } from "../../job/resources.ts";
import { Texture } from "../../job/texture.ts";
import { parseFormat } from "../../pipeline/formats.ts";
import { type ConstantBinding, PackStatus, packConstants } from "../constants/pack.ts";
import {
  type AdrenoProgram,
  type BindlessBinding,
  type BufferSlot,
  type DriverParameter,
  MAX_BINDINGS,
} from "../program.ts";
import { stopped } from "./step.ts";

/** A null descriptor has none of these. */
export interface Descriptor {
  buffer?: DataView;
  /** An image, or a buffer that has a format. */
  texture?: Texture;
  sampler?: Sampler;
}

export type LaunchValues = Partial<Record<DriverParameter, number>>;

/** What the packer does not write keeps this byte. */
const UNWRITTEN = 0x6b;
const NO_BYTES = new Uint8Array(0);

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export class Driver {
  /** By base, then index; made on first use. */
  private readonly descriptors: Map<number, Descriptor | undefined>[] = [];
  private readonly slots = new Map<number, Descriptor>();

  constructor(
    private readonly program: AdrenoProgram,
    private readonly environment: Environment,
  ) {
    for (const slot of program.ir3.buffer_slots) {
      if (slot.loaded) this.slots.set(slot.slot, { buffer: viewOf(this.contents(slot)) });
    }
  }

  private bytesOf(view: BufferView | undefined): Uint8Array {
    const region = view && this.environment.memory.find(view.address, view.size);
    if (!view || !region) return NO_BYTES;
    return region.bytes.subarray(view.address - region.address).subarray(0, view.size);
  }

  private contents(slot: BufferSlot): Uint8Array {
    if (slot.kind === "push_constants") return this.environment.pushConstants;
    if (slot.kind === "buffer") return this.bytesOf(resourcesAt(this.environment, slot.set, slot.binding)[0]?.buffer);
    const { constant_data_offset: offset, constant_data_bytes: bytes } = this.program.ir3;
    return this.program.code.subarray(offset, offset + bytes);
  }

  /** A buffer that is shorter than the shader's declaration reads as zero past its end. */
  private binding(slot: BufferSlot): ConstantBinding {
    const { minimum_bytes } = slot;
    const given = this.contents(slot);
    if (given.length >= minimum_bytes) return { data: given, minimum_bytes };
    const data = new Uint8Array(minimum_bytes);
    data.set(given);
    return { data, minimum_bytes };
  }

  fillConstants(words: Int32Array, values: LaunchValues): void {
    const { ir3 } = this.program;
    const image = new Uint8Array(words.buffer).fill(UNWRITTEN);
    if (ir3.constant_bytes === 0) return;
    const bindings = new Array<ConstantBinding | null>(MAX_BINDINGS).fill(null);
    for (const slot of ir3.buffer_slots) {
      if (ir3.ubo_ranges.some(({ binding }) => binding === slot.slot)) bindings[slot.slot] = this.binding(slot);
    }
    const { status } = packConstants(ir3, bindings, image);
    if (status !== PackStatus.OK)
      throw stopped(ir3.stage, "constants", `has constants that the packer refuses with ${PackStatus[status]}`);
    const begin = ir3.allocations.find(({ name }) => name === "driver_params")?.begin ?? 0;
    words.set(
      ir3.driver_parameters.map((name) => values[name] ?? 0),
      begin / 4,
    );
  }

  /** Undefined where nothing is bound. Without a base, the index is a buffer slot. */
  descriptor(base: number, index: number): Descriptor | undefined {
    if (base < 0) return this.slots.get(index);
    this.descriptors[base] ??= new Map();
    const made = this.descriptors[base];
    if (!made.has(index)) made.set(index, this.make(base, index));
    return made.get(index);
  }

  private make(base: number, index: number): Descriptor | undefined {
    let slot: BindlessBinding | undefined;
    for (const other of this.program.ir3.descriptors) {
      if (other.base === base && other.index <= index && other.index >= (slot?.index ?? 0)) slot = other;
    }
    if (!slot) return undefined;
    const elements = resourcesAt(this.environment, slot.set, slot.binding);
    const element = Math.floor((index - slot.index) / slot.stride);
    const isSecond = (index - slot.index) % slot.stride === 1;
    // The last binding of a set may be longer than the layout says, as with a variable descriptor count.
    const { buffer, image, sampler } = elements[element] ?? {};
    if (slot.type === "sampler" || (slot.type === "combinedImageSampler" && isSecond)) return { sampler };
    if (!slot.type.includes("Buffer")) return { texture: image && this.texture(image) };
    if (!buffer) return {};
    const format = isSecond ? parseFormat("r8_uint") : slot.type.endsWith("TexelBuffer") ? buffer.format : undefined;
    return format ? { texture: this.texture(rowOfTexels(buffer, format)) } : { buffer: viewOf(this.bytesOf(buffer)) };
  }

  private texture(view: ImageView): Texture {
    return new Texture(this.environment.memory, view);
  }
}
