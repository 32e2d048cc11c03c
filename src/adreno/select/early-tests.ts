// A branch must wait five slots for its comparison. In a chain of tests, such as a switch, one wait serves four: the
// later ones are made early, into the other components of the predicate. Each lane has its own, so the code that other
// lanes run meanwhile does no harm.
import { NONE, type Value } from "../../ir/code.ts";
import { isControl, LaneOp } from "../../lane/ops.ts";
import type { Operand } from "../../machine/program.ts";
import { Reg } from "../isa/operands.ts";
import { isComparison, selectCondition } from "./conditions.ts";
import type { Selection } from "./selection.ts";

const PREDICATES = 4;
/** A longer block fills the slots itself. */
const SHORT_BLOCK = 6;
const SEVERAL = -1;

export class EarlyTests {
  private readonly predicates = new Map<Value, Operand>();
  /** By label: its place in the order, if one branch alone leads there. */
  private places: number[] | undefined;

  constructor(private readonly s: Selection) {}

  /** Where the branch's condition is already, if anywhere. */
  predicateOf(branch: Value): Operand | undefined {
    return this.predicates.get(branch);
  }

  /** Makes the tests that follow the conditional branch at this place in the order. */
  makeAfter(place: number): void {
    const { s } = this;
    const { code, order } = s.shader;
    const first = order[place];
    for (let n = 1, at = place; n < PREDICATES; n++) {
      this.places ??= this.findLabels();
      const atTarget = this.testAfter(this.places[code.immediate(order[at])], first);
      at = atTarget >= 0 ? atTarget : this.testAfter(at, first);
      if (at < 0) return;
      const condition = code.operand(order[at], 0);
      this.predicates.set(order[at], selectCondition(s, condition, code.opcode(condition), Reg.P0 + n));
    }
  }

  /** The place of the branch that ends a short block, if it compares what is known at the row `first`; or else -1. */
  private testAfter(start: number, first: Value): number {
    const { s } = this;
    const { code, order } = s.shader;
    if (start < 0) return -1;
    const end = Math.min(start + SHORT_BLOCK, order.length - 1);
    let at = start + 1;
    while (at < end && !isControl(code.opcode(order[at]))) at++;
    const condition = at <= end && code.opcode(order[at]) === LaneOp.BranchIf ? code.operand(order[at], 0) : NONE;
    if (!isComparison(code.opcode(condition))) return -1;
    const isKnown = (value: Value): boolean => value < first || s.bitsOf(value) !== undefined;
    return isKnown(code.operand(condition, 0)) && isKnown(code.operand(condition, 1)) ? at : -1;
  }

  private findLabels(): number[] {
    const { code, order, labelCount } = this.s.shader;
    const edges: number[] = new Array(labelCount).fill(0);
    const places: number[] = new Array(labelCount).fill(SEVERAL);
    for (let i = 0; i < order.length; i++) {
      const op = code.opcode(order[i]);
      const label = code.immediate(order[i]);
      if (op === LaneOp.Jump || op === LaneOp.BranchIf) edges[label]++;
      else if (op === LaneOp.Label && edges[label] === 1 && code.opcode(order[i - 1]) === LaneOp.Jump)
        places[label] = i;
    }
    return places;
  }
}
