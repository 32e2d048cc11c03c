import type { Code, Value } from "../ir/code.ts";
import { hasEffect } from "./dead-code.ts";
import { Access, Barrier, ImageDim, imageDimOf, LaneOp, Space, spaceOf } from "./ops.ts";
import type { LaneShader, Resource } from "./shader.ts";

/** Whether the instruction writes a buffer, an image or a device address. */
export function writesDeviceMemory(code: Code, inst: Value): boolean {
  const op = code.opcode(inst);
  if (op === LaneOp.Image) return hasEffect(code, inst);
  return (op === LaneOp.Store || op === LaneOp.Atomic) && spaceOf(code.flags(inst)) <= Space.Global;
}

/** An image shares no texels with a buffer, unless it is a texel buffer. */
function writesBuffers(code: Code, inst: Value): boolean {
  if (code.opcode(inst) === LaneOp.Image && imageDimOf(code.flags(inst)) !== ImageDim.Buffer) return false;
  return writesDeviceMemory(code, inst);
}

/** Marks as Constant the loads from memory that this shader leaves alone, so that they may move or use a scalar cache. */
export function markConstantLoads({ code, order, resources }: LaneShader): void {
  const loads: Value[] = [];
  let writes = false;
  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (op === LaneOp.Load) {
      const flags = code.flags(inst);
      if (spaceOf(flags) <= Space.Global && !(flags & (Access.Constant | Access.Coherent))) loads.push(inst);
    } else if (op > LaneOp.Load) {
      // A barrier may publish what another shader wrote.
      writes ||= writesBuffers(code, inst) || (op === LaneOp.Barrier && (code.immediate(inst) & Barrier.Device) !== 0);
    }
  }
  if (loads.length === 0) return;
  const bindingOf = ({ set, binding }: Resource): string => `${set} ${binding}`;
  const written = new Set(resources.filter((resource) => resource.written).map(bindingOf));
  const untouched = resources.map((resource) => !written.has(bindingOf(resource)));
  for (const load of loads) {
    const flags = code.flags(load);
    if (writes) {
      if (!(flags & Access.ReadOnly) || spaceOf(flags) !== Space.Buffer) continue;
      const handle = code.operand(code.operand(load, 0), 0);
      if (code.opcode(handle) !== LaneOp.Handle || !untouched[code.immediate(handle)]) continue;
    }
    code.setFlags(load, (flags & (Access.SpaceMask | Access.Byte | Access.Short)) | Access.Constant);
  }
}
