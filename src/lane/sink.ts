// Front ends read whole vectors and structs long before they use them, so values that are cheap to delay sink to their
// first use in their block. The machine's scheduler raises the loads again.
import { Scratch } from "../base/scratch.ts";
import type { Code, Value } from "../ir/code.ts";
import { Access, isControl, LaneOp } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

const stateSpace = new Scratch();
/** Keeps the recursion that places a value's operands shallow. */
const MAX_SINK_CHAIN = 8;

/** Whether delaying the instruction frees more registers than it holds. */
function sinks(code: Code, inst: Value): boolean {
  const op = code.opcode(inst);
  if (op === LaneOp.Load) return (code.flags(inst) & Access.Constant) !== 0;
  if (op >= LaneOp.IEq && op <= LaneOp.FLessOrGreater) return true;
  if (op >= LaneOp.System && op <= LaneOp.FlatInput) return true;
  return (
    op === LaneOp.Extract ||
    op === LaneOp.Not ||
    op === LaneOp.FNeg ||
    op === LaneOp.FAbs ||
    op === LaneOp.Handle ||
    op === LaneOp.Descriptor
  );
}

export function sinkToUses(shader: LaneShader): void {
  const { code, order } = shader;
  /** For a value that is held back: the length of its chain of held operands. */
  const held = stateSpace.take(code.length);
  // Nothing is placed before it has been read, so the list is rewritten in place.
  let placed = 0;
  const waiting: Value[] = [];
  const place = (inst: Value): void => {
    held[inst] = 0;
    for (let n = 0, count = code.operandCount(inst); n < count; n++) {
      if (held[code.operand(inst, n)] !== 0) place(code.operand(inst, n));
    }
    order[placed++] = inst;
  };
  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (sinks(code, inst)) {
      let chain = 1;
      for (let n = code.operandCount(inst) - 1; n >= 0; n--) chain = Math.max(chain, held[code.operand(inst, n)] + 1);
      if (chain <= MAX_SINK_CHAIN) {
        held[inst] = chain;
        waiting.push(inst);
        continue;
      }
    } else if (isControl(op)) {
      for (let n = 0; n < waiting.length; n++) if (held[waiting[n]] !== 0) place(waiting[n]);
      if (waiting.length > 0) waiting.length = 0;
    }
    place(inst);
  }
  order.length = placed;
}
