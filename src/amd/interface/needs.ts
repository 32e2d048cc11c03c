import { NONE } from "../../ir/code.ts";
import { writesDeviceMemory } from "../../lane/constant-loads.ts";
import { Access, Barrier, LaneOp, Part, Space, type SystemValue, spaceOf } from "../../lane/ops.ts";
import type { LaneShader } from "../../lane/shader.ts";
import { isDynamic } from "../../machine/descriptor-layout.ts";
import type { PlacedBinding } from "../program.ts";
import type { DescriptorLayout } from "./descriptor-layout.ts";

/** What the live code of a shader asks of the driver and the hardware. */
export class Needs {
  readonly systemValues = new Set<SystemValue>();
  /** By resource, for those in use. */
  readonly bindings: (PlacedBinding | undefined)[] = [];
  /** A bit for each descriptor set. */
  sets = 0;
  /** Binding numbers, ascending. */
  readonly vertexBuffers: number[] = [];
  /** The push-constant words that are read at fixed offsets. */
  readonly pushWords = new Set<number>();
  /** Whether anything else is read through the push-constant pointer. */
  pushPointer = false;
  /** A bit for each `Space` that is accessed. */
  spaces = 0;
  interpolates = false;
  discards = false;
  /** Whether anything can tell helper lanes from real ones, other than by discarding or writing. */
  seesHelpers = false;
  writesMemory = false;
  /** Whether any barrier is for buffers, device addresses or images. */
  ordersDeviceMemory = false;

  constructor(shader: LaneShader, layout: DescriptorLayout) {
    const { code, order } = shader;
    for (let i = 0; i < order.length; i++) {
      const inst = order[i];
      const op = code.opcode(inst);
      if (op < LaneOp.System) continue;
      const immediate = code.immediate(inst);
      const flags = code.flags(inst);
      if (op === LaneOp.System) this.systemValues.add(immediate);
      else if (op === LaneOp.Interpolate || op === LaneOp.FlatInput) this.interpolates = true;
      else if (op === LaneOp.Handle) this.noteHandle(shader, layout, immediate, flags);
      else if (op === LaneOp.Demote || op === LaneOp.Kill) this.discards = true;
      else if (op === LaneOp.IsHelper || op === LaneOp.Ballot || op === LaneOp.ReadFirst) this.seesHelpers = true;
      else if (op === LaneOp.Scan) this.seesHelpers = true;
      else if (op === LaneOp.Barrier && immediate & Barrier.Device) this.ordersDeviceMemory = true;
      if (op < LaneOp.Load || op > LaneOp.Image) continue;
      this.writesMemory ||= writesDeviceMemory(code, inst);
      if (op === LaneOp.Image) continue;
      this.spaces |= 1 << spaceOf(flags);
      if (spaceOf(flags) !== Space.Push) continue;
      if (code.operand(inst, 1) === NONE && !(flags & (Access.Byte | Access.Short))) this.pushWords.add(immediate >> 2);
      else this.pushPointer = true;
    }
    this.vertexBuffers.sort((a, b) => a - b);
  }

  accesses(space: Space): boolean {
    return (this.spaces & (1 << space)) !== 0;
  }

  private noteHandle(shader: LaneShader, layout: DescriptorLayout, index: number, part: Part): void {
    if (part === Part.VertexBuffer) {
      if (!this.vertexBuffers.includes(index)) this.vertexBuffers.push(index);
    } else if (!this.bindings[index]) {
      const binding = layout.find(shader, shader.resources[index]);
      this.bindings[index] = binding;
      if (isDynamic(binding)) this.pushPointer = true;
      else this.sets |= 1 << binding.set;
    }
  }
}
