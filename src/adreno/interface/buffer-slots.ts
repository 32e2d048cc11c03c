// Which buffers take the packer's 16 slots.
import type { ShaderInterface } from "../../lane/shader.ts";
import { placeOf } from "../../machine/descriptor-layout.ts";
import type { MetalFunction } from "../../pipeline/metal-function.ts";
import { type BufferSlot, MAX_BINDINGS } from "../program.ts";

const CONSTANT_ADDRESS_SPACE = 2;

/** A read-only buffer, or the push constants, at one of the packer's slots. */
export interface SlottedBuffer {
  record: BufferSlot;
  /** The most that the source can read of it. Infinite for a pointer. */
  maximumBytes: number;
  /** Whether real loads use `ldc`. If not, they go through its descriptor. */
  isUniform: boolean;
}

/** For SPIR-V: the push constants, then the uniform buffers in order of set and binding. */
export function uniformSlots({ pushConstantBytes, resources }: ShaderInterface): SlottedBuffer[] {
  const records: BufferSlot[] = [];
  if (pushConstantBytes > 0)
    records.push({ slot: 0, loaded: false, minimum_bytes: pushConstantBytes, kind: "push_constants" });
  const blocks = resources.filter(({ bytes }) => bytes !== undefined).sort((a, b) => placeOf(a) - placeOf(b));
  for (const block of blocks) {
    const { set, binding, bytes = 0 } = block;
    const last = records[records.length - 1];
    if (last?.kind === "buffer" && placeOf(last) === placeOf(block)) {
      last.minimum_bytes = Math.max(last.minimum_bytes, bytes);
    } else if (records.length < MAX_BINDINGS) {
      records.push({ slot: records.length, loaded: false, minimum_bytes: bytes, kind: "buffer", set, binding });
    }
  }
  return records.map((record) => ({ record, maximumBytes: record.minimum_bytes, isUniform: true }));
}

/** For Metal: each read-only buffer keeps its own slot. Optional arguments may share one, and any of them may be bound. */
export function metalSlots({ inputs }: MetalFunction): SlottedBuffer[] {
  const own = inputs.filter(
    ({ kind, binding, offset, unused }) =>
      kind === "air.buffer" && binding !== undefined && offset === undefined && !unused,
  );
  const buffers: SlottedBuffer[] = [];
  for (let slot = 0; slot < MAX_BINDINGS; slot++) {
    const sharers = own.filter(({ index }) => index === slot);
    if (sharers.length === 0 || sharers.some(({ access }) => access !== "read")) continue;
    const [{ set = 0, binding = 0 }] = sharers;
    const sizes = sharers.map(({ minimumBytes = 0 }) => minimumBytes);
    const areReferences = sharers.every(({ boundSource }) => boundSource === "air.buffer_size");
    buffers.push({
      record: {
        slot,
        loaded: false,
        minimum_bytes: sizes.reduce((a, b) => Math.min(a, b)),
        kind: "buffer",
        set,
        binding,
      },
      maximumBytes: areReferences ? sizes.reduce((a, b) => Math.max(a, b)) : Number.POSITIVE_INFINITY,
      isUniform: sharers.every(({ addressSpace }) => addressSpace === CONSTANT_ADDRESS_SPACE),
    });
  }
  return buffers;
}
