import { Scratch } from "../base/scratch.ts";
import type { Value } from "../ir/code.ts";
import { Branch, isControl, LaneOp } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

const edgeSpace = new Scratch();

/**
 * Sends the branch of `c ? load : value` straight to the join. Its lanes then take their values before the load starts,
 * instead of afterwards, when writing the load's registers would have to wait for it.
 */
export function bypassEmptyArms(shader: LaneShader): void {
  const { code, order } = shader;
  const edgesTo = edgeSpace.take(shader.labelCount);
  let kept = 0;
  /** The last control instruction, and whether a load has come since. */
  let branch: Value = order[0];
  let loads = false;
  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    order[kept++] = inst;
    loads ||= op === LaneOp.Load || op === LaneOp.Image;
    if (!isControl(op)) continue;
    if (op === LaneOp.Jump || op === LaneOp.BranchIf) edgesTo[code.immediate(inst)]++;
    if (loads && op === LaneOp.Jump && code.opcode(branch) === LaneOp.BranchIf && i + 3 < order.length) {
      const [arm, jump, join] = order.slice(i + 1, i + 4);
      const isEmpty = code.opcode(arm) === LaneOp.Label && code.opcode(jump) === LaneOp.Jump;
      const rejoins = code.opcode(join) === LaneOp.Label && code.immediate(join) === code.immediate(inst);
      if (
        isEmpty &&
        rejoins &&
        code.immediate(arm) === code.immediate(branch) &&
        code.immediate(jump) === code.immediate(inst) &&
        edgesTo[code.immediate(arm)] === 1
      ) {
        code.setImmediate(branch, code.immediate(jump));
        code.setFlags(branch, code.flags(jump) | (code.flags(branch) & Branch.Negated));
        i += 2;
      }
    }
    branch = inst;
    loads = false;
  }
  order.length = kept;
}
