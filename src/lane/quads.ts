import { type Code, NONE, type Value } from "../ir/code.ts";
import { imageNeedsQuad, isControl, LaneOp, Space, spaceOf } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

function seesOtherLanes(op: LaneOp): boolean {
  return op >= LaneOp.Ballot && op <= LaneOp.IsHelper && op !== LaneOp.CountBelow;
}

/** The place in `order` of the last instruction that needs helper lanes, or -1. In a loop, that is the loop's end. */
function lastQuadUse({ code, order, helpersVote }: LaneShader): number {
  let last = -1;
  let depth = 0;
  let usedInLoop = false;
  for (let i = 0; i < order.length; i++) {
    const op = code.opcode(order[i]);
    if (op === LaneOp.Loop) {
      depth++;
    } else if (op === LaneOp.LoopBack) {
      if (usedInLoop) last = i;
      if (--depth === 0) usedInLoop = false;
    } else if (
      op === LaneOp.QuadSwizzle ||
      (helpersVote && seesOtherLanes(op)) ||
      (op === LaneOp.Image && imageNeedsQuad(code.flags(order[i])))
    ) {
      last = i;
      usedInLoop = depth > 0;
    }
  }
  return last;
}

/**
 * Keeps discarded lanes as helpers where later derivatives would miss them. SPIR-V leaves those derivatives undefined,
 * but shaders ported from Direct3D count on them. A lane is kept only if nothing ahead could go wrong for it, since
 * the discard may be what keeps it from spinning in a loop, or from a bad pointer or descriptor index,
 * and a subgroup operation must not count it.
 */
export function keepKilledLanesAsHelpers(shader: LaneShader): void {
  const { code, order } = shader;
  const lastUse = lastQuadUse(shader);
  for (let i = order.length - 1; i >= 0 && lastUse >= 0; i--) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (op === LaneOp.LoopBack || (op === LaneOp.Load && spaceOf(code.flags(inst)) === Space.Global)) return;
    if (seesOtherLanes(op) && op !== LaneOp.QuadSwizzle) return;
    if (op === LaneOp.Descriptor && !isFixedHandle(code, code.operand(inst, 0))) return;
    if (op === LaneOp.Kill && i < lastUse && code.operand(inst, 0) !== NONE) code.setOpcode(inst, LaneOp.Demote);
  }
}

function isFixedHandle(code: Code, handle: Value): boolean {
  return code.opcode(handle) === LaneOp.Handle && code.opcode(code.operand(handle, 0)) === LaneOp.Const;
}

/**
 * The place in `order` from which no helper lane is needed and all lanes run together, so that the helpers can be
 * switched off for good. It is 0 if nothing needs them.
 */
export function endOfHelpers(shader: LaneShader): number {
  const { code, order } = shader;
  const lastUse = lastQuadUse(shader);
  const open = new Set<number>();
  for (let i = 0; i < order.length && lastUse >= 0; i++) {
    if (i > lastUse && open.size === 0) return i;
    const op = code.opcode(order[i]);
    if (op === LaneOp.Label || op === LaneOp.LoopBack) open.delete(code.immediate(order[i]));
    else if (op > LaneOp.Label) open.add(code.immediate(order[i]));
  }
  return lastUse < 0 ? 0 : order.length;
}

/** The row from which a Demote may act as a Kill. */
export function firstControlWithoutHelpers(shader: LaneShader): Value {
  const { code, order, stage } = shader;
  if (stage !== "fragment") return NONE;
  for (let i = endOfHelpers(shader); i < order.length; i++) if (isControl(code.opcode(order[i]))) return order[i];
  return code.length;
}
