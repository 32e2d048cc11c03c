// Which buffers take the packer's 16 slots.
import type { ShaderInterface } from "../../lane/shader.ts";
import { placeOf } from "../../machine/descriptor-layout.ts";
import type { MetalFunction } from "../../pipeline/metal-function.ts";
import { MAX_BINDINGS } from "../constants/pack.ts";
import type { BufferSlot } from "../program.ts";

const CONSTANT_ADDRESS_SPACE = 2;

/** A read-only buffer, or the push constants, at one of the packer's slots. */
export interface SlottedBuffer {
  record: BufferSlot;
  /** The least that the driver may bind. */
  minimumBytes: number;
  /** Whether the source fixes that size, so that promotion must not raise it. */
  isBounded: boolean;
  /** Whether `ldc` reaches all of it. If not, real loads go through its descriptor. */
  isUniform: boolean;
}

/** For SPIR-V: the push constants, then the uniform buffers in order of set and binding. */
export function uniformSlots(shader: ShaderInterface): SlottedBuffer[] {
  const buffers: SlottedBuffer[] = [];
  const add = (record: BufferSlot, minimumBytes: number): void =>
    void buffers.push({ record, minimumBytes, isBounded: false, isUniform: true });
  if (shader.pushConstantBytes > 0) add({ slot: 0, loaded: false, kind: "push_constants" }, shader.pushConstantBytes);
  const blocks = shader.resources.filter(({ bytes }) => bytes !== undefined).sort((a, b) => placeOf(a) - placeOf(b));
  blocks.forEach(({ set, binding, bytes = 0 }, i) => {
    const last = buffers[buffers.length - 1];
    if (last?.record.kind === "buffer" && placeOf(last.record) === placeOf(blocks[i])) {
      last.minimumBytes = Math.max(last.minimumBytes, bytes);
    } else if (buffers.length < MAX_BINDINGS) {
      add({ slot: buffers.length, loaded: false, kind: "buffer", set, binding }, bytes);
    }
  });
  return buffers;
}

/** For Metal: each read-only buffer keeps its own slot. */
export function metalSlots({ inputs }: MetalFunction): SlottedBuffer[] {
  const buffers: SlottedBuffer[] = [];
  for (const { kind, access, index, set, binding, offset, count = 1, minimumBytes = 0, addressSpace } of inputs) {
    const isOwnBuffer = kind === "air.buffer" && offset === undefined && count === 1;
    if (!isOwnBuffer || set === undefined || binding === undefined || access !== "read" || index >= MAX_BINDINGS)
      continue;
    // Optional arguments may share a slot.
    if (buffers.some(({ record }) => record.slot === index)) continue;
    const record: BufferSlot = { slot: index, loaded: false, kind: "buffer", set, binding };
    buffers.push({ record, minimumBytes, isBounded: true, isUniform: addressSpace === CONSTANT_ADDRESS_SPACE });
  }
  return buffers.sort((a, b) => a.record.slot - b.record.slot);
}
