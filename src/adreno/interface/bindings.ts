// How a shader reaches its resources: the first buffers through slots, and everything through bindless descriptors.
import { ShaderError } from "../../base/errors.ts";
import { NONE, type Value } from "../../ir/code.ts";
import { LaneOp, Space, spaceOf } from "../../lane/ops.ts";
import type { LaneShader, ShaderInterface } from "../../lane/shader.ts";
import { PipelineLayout, placeOf } from "../../machine/descriptor-layout.ts";
import type { DescriptorBinding, DescriptorType, PipelineState } from "../../pipeline/state.ts";
import { type BindlessBinding, type BufferSlot, MAX_BINDINGS } from "../program.ts";
import type { SlottedBuffer } from "./buffer-slots.ts";

const BINDLESS_BASES = 8;
const MAX_DESCRIPTORS_PER_BASE = 2 ** 24;
const TAKE_TWO: DescriptorType[] = ["combinedImageSampler", "storageBuffer", "storageBufferDynamic"];
/** The first slot that is the driver's own. */
const CONSTANT_DATA_SLOT = MAX_BINDINGS;

export type Layout = PipelineLayout<BindlessBinding>;

export function layoutOf(shaders: readonly ShaderInterface[], state: PipelineState): Layout {
  return new PipelineLayout(shaders, state, place);
}

/** A set's base is its number, or its rank where some set's number is too high for that. */
function place(sorted: readonly Required<DescriptorBinding>[]): BindlessBinding[] {
  const isRanked = sorted.some(({ set }) => set >= BINDLESS_BASES);
  let rank = -1;
  let next = 0;
  return sorted.map(({ set, binding, type, count }, i) => {
    if (sorted[i - 1]?.set !== set) [rank, next] = [rank + 1, 0];
    const index = next;
    const stride = TAKE_TWO.includes(type) ? 2 : 1;
    next += count * stride;
    if (rank >= BINDLESS_BASES || next > MAX_DESCRIPTORS_PER_BASE) {
      const cause = rank >= BINDLESS_BASES ? `is more than the ${BINDLESS_BASES} sets of a740` : "is larger than 1 GiB";
      throw new ShaderError({ code: "limit/descriptors", message: `descriptor set ${set} ${cause}` });
    }
    return { set, binding, type, count, base: isRanked ? rank : set, index, stride };
  });
}

/** One stage's resources. */
export class Bindings {
  private readonly byResource: (SlottedBuffer | undefined)[];
  private readonly pushConstants: SlottedBuffer | undefined;
  private readsTable = false;

  constructor(
    private readonly shader: LaneShader,
    private readonly layout: Layout,
    readonly buffers: readonly SlottedBuffer[],
  ) {
    this.pushConstants = buffers.find(({ record }) => record.kind === "push_constants");
    this.byResource = shader.resources.map((resource) =>
      resource.count === 1
        ? buffers.find(({ record }) => record.kind === "buffer" && placeOf(record) === placeOf(resource))
        : undefined,
    );
  }

  /** For the immediate of a Handle. */
  descriptorOf(resource: number): BindlessBinding {
    const buffer = this.byResource[resource];
    if (buffer) buffer.record.loaded = true;
    return this.layout.find(this.shader, this.shader.resources[resource]);
  }

  /** The slot from which `ldc` can make a load that was not promoted, or -1. */
  slotFor(load: Value): number {
    if (spaceOf(this.shader.code.flags(load)) === Space.Table) {
      this.readsTable = true;
      return CONSTANT_DATA_SLOT;
    }
    const buffer = this.bufferOf(load);
    if (!buffer?.isUniform) return -1;
    buffer.record.loaded = true;
    return buffer.record.slot;
  }

  /** The slotted buffer that a load reads, if it is one. */
  bufferOf(load: Value): SlottedBuffer | undefined {
    const { code, resources } = this.shader;
    const space = spaceOf(code.flags(load));
    if (space !== Space.Buffer) return space === Space.Push ? this.pushConstants : undefined;
    const descriptor = code.operand(load, 0);
    const handle = code.opcode(descriptor) === LaneOp.Descriptor ? code.operand(descriptor, 0) : NONE;
    if (code.opcode(handle) !== LaneOp.Handle) return undefined;
    const buffer = this.byResource[code.immediate(handle)];
    // A layout that lacks the buffer is refused even though no descriptor is read.
    if (buffer) this.layout.find(this.shader, resources[code.immediate(handle)]);
    return buffer;
  }

  /** Once the code is selected. */
  slots(): BufferSlot[] {
    const slots = this.buffers.map(({ record }) => record);
    const minimum_bytes = 4 * this.shader.table.length;
    if (this.readsTable) slots.push({ slot: CONSTANT_DATA_SLOT, loaded: true, minimum_bytes, kind: "constant_data" });
    return slots;
  }
}
