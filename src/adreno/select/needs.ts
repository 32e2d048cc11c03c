import { writesDeviceMemory } from "../../lane/constant-loads.ts";
import { Barrier, imageNeedsQuad, LaneOp, Space, spaceOf } from "../../lane/ops.ts";
import { endOfHelpers } from "../../lane/quads.ts";
import type { LaneShader } from "../../lane/shader.ts";

/** What the live code of a shader asks of the hardware. */
export class Needs {
  /** Whether helper lanes must run. */
  readonly fullQuads: boolean;
  /** The place in the order at which to end them, or -1 if nothing is left that they would slow down or disturb. */
  readonly helpersStop: number = -1;
  readonly derivatives: boolean = false;
  readonly asksForHelpers: boolean = false;
  readonly discards: boolean = false;
  readonly writesMemory: boolean = false;
  readonly waitsForWorkgroup: boolean = false;
  readonly privateMemory: boolean = false;

  constructor(shader: LaneShader) {
    const { code, order } = shader;
    const helpersEnd = shader.stage === "fragment" ? endOfHelpers(shader) : 0;
    this.fullQuads = helpersEnd > 0;
    for (let i = 0; i < order.length; i++) {
      const inst = order[i];
      const op = code.opcode(inst);
      if (op < LaneOp.Load) continue;
      const flags = code.flags(inst);
      if (op <= LaneOp.Store) this.privateMemory ||= spaceOf(flags) === Space.Scratch;
      else if (op === LaneOp.Barrier) this.waitsForWorkgroup ||= (code.immediate(inst) & Barrier.Execution) !== 0;
      else if (op === LaneOp.IsHelper) this.asksForHelpers = true;
      else if (op === LaneOp.Demote || op === LaneOp.Kill) this.discards = true;
      this.derivatives ||= op === LaneOp.QuadSwizzle || (op === LaneOp.Image && imageNeedsQuad(flags));
      this.writesMemory ||= writesDeviceMemory(code, inst);
      const mindsHelpers = (op >= LaneOp.Image && op <= LaneOp.Scan) || op === LaneOp.Loop;
      if (this.fullQuads && i >= helpersEnd && mindsHelpers) this.helpersStop = helpersEnd;
    }
  }
}
