// How EXEC is rebuilt at each label where lanes wait.
//
// A label's region is the shortest stretch of code before it that holds all its edges and that lanes enter only at
// the top. If no lane leaves the region for a later label, EXEC at the label is what it was at the top, and the edges
// need no bookkeeping. Otherwise each edge adds its lanes to a mask.
import { NONE, type Value } from "../../ir/code.ts";
import type { Divergence, LabelFacts } from "../../lane/divergence.ts";
import { isControl, LaneOp } from "../../lane/ops.ts";
import type { LaneShader } from "../../lane/shader.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";

export enum JoinKind {
  Restore,
  /** The label starts the second arm of an `if`: it gets the lanes from the top that the first arm did not. */
  Else,
  Gather,
}

export interface Join {
  kind: JoinKind;
  label: LabelFacts;
  /** EXEC at the top of the region or, for Gather, the lanes that wait so far. */
  mask: Operand;
}

export interface Joins {
  /** By label number. */
  at: Map<number, Join>;
  /** By the row at the top of their region. */
  startingAt: Map<Value, Join[]>;
}

/** A stretch of control flow that ends at `row`, and the furthest row that an edge from it goes to. */
interface Stretch {
  start: Value;
  row: Value;
  reach: Value;
}

export function planJoins({ code, order }: LaneShader, divergence: Divergence): Joins {
  const joins: Joins = { at: new Map(), startingAt: new Map() };
  const stack: Stretch[] = [];
  const edges = new Map<LabelFacts, { first: Value; count: number }>();
  const close = (start: Value, row: Value): Stretch => {
    const merged = { start, row, reach: NONE };
    for (let top = stack.at(-1); top && top.row >= merged.start; top = stack.at(-1)) {
      merged.start = Math.min(merged.start, top.start);
      merged.reach = Math.max(merged.reach, top.reach);
      stack.pop();
    }
    return merged;
  };

  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (!isControl(op)) continue;
    const target = divergence.targetOf(inst);
    if (target) {
      const known = edges.get(target);
      if (known) known.count++;
      else edges.set(target, { first: inst, count: 1 });
      stack.push({ start: inst, row: inst, reach: target.row });
    } else if (op === LaneOp.LoopBack) {
      stack.push(close(divergence.labels[code.immediate(inst)].row, inst));
    } else if (op === LaneOp.Label) {
      const label = divergence.labels[code.immediate(inst)];
      const { first, count } = edges.get(label) as { first: Value; count: number };
      const jump = code.opcode(order[i - 1]) === LaneOp.Jump && first !== order[i - 1] ? stack.pop() : undefined;
      const region = close(first, inst);
      const isElse =
        jump && count === 1 && region.start === first && region.reach <= inst && code.opcode(first) === LaneOp.BranchIf;
      region.reach = Math.max(region.reach, jump?.reach ?? NONE);
      stack.push(region);
      if (!label.waiting) continue;
      const kind = region.reach <= inst ? JoinKind.Restore : isElse ? JoinKind.Else : JoinKind.Gather;
      const join = { kind, label, mask: ABSENT };
      joins.at.set(label.id, join);
      const others = joins.startingAt.get(region.start);
      if (others) others.push(join);
      else joins.startingAt.set(region.start, [join]);
    }
  }
  return joins;
}
