import { NO_ITEMS, withItem } from "../base/lists.ts";
import { NONE, type Value } from "../ir/code.ts";
import { type Differences, type State, Variables } from "../ir/variables.ts";
import type { LaneBuilder } from "./builder.ts";
import { Branch, isArithmetic, LaneOp, Space, spaceOf, Type } from "./ops.ts";

/** A forward target, and the edges that lead to it so far. */
export class Label {
  branches: readonly Value[] = NO_ITEMS;
  states: readonly State[] = NO_ITEMS;
  blocks: readonly number[] = NO_ITEMS;

  constructor(readonly id: number) {}
}

/** A loop being built: its Loop row, which the phis of these slots follow. */
export interface OpenLoop {
  row: Value;
  slots: readonly number[];
}

/** The most operations and selects that take the place of a branch. */
const FLATTENED_SIZE = 32;
/** Constants and parts of dead values take rows too. */
const SPECULATED_ROWS = 64;

/**
 * Builds control flow and the phis of variables. An edge that a constant rules out is never made, so code
 * behind it is never lowered. Short arms turn into selects when their label is bound.
 */
export class FlowBuilder {
  readonly variables = new Variables();
  reachable = true;
  /** By label number: the branch, if it is the only one that leads there. */
  private readonly soleBranch: Value[] = [];

  /** By condition: twice the block from which a branch has decided it, plus 1 if it holds there. */
  private readonly decided = new Map<Value, number>();

  /**
   * @param spend Is told of work before it is done, and may refuse it by throwing.
   * @param foldsRepeats Whether a branch on a condition that an earlier one has decided counts as constant.
   */
  constructor(
    private readonly b: LaneBuilder,
    private readonly spend?: (steps: number) => void,
    private readonly foldsRepeats = false,
  ) {}

  get labelCount(): number {
    return this.soleBranch.length;
  }

  label(): Label {
    return new Label(this.newLabelNumber());
  }

  jump(target: Label): void {
    if (!this.reachable) return;
    this.addEdge(target, this.b.row(LaneOp.Jump, Type.Void, target.id), 0);
    this.reachable = false;
  }

  /** Branches where `condition` equals `when`. */
  branch(condition: Value, when: boolean, target: Label): void {
    const { b } = this;
    if (!this.reachable) return;
    const decided = this.decided.get(condition);
    if (b.isConstant(condition)) {
      if (b.holds(condition, +when)) this.jump(target);
    } else if (decided !== undefined && b.dominators.offersValues(decided >> 1)) {
      if ((decided & 1) === +when) this.jump(target);
    } else if (b.code.opcode(condition) === LaneOp.Not) {
      this.branch(b.code.operand(condition, 0), !when, target);
    } else {
      this.addEdge(target, b.effect(LaneOp.BranchIf, Type.Void, target.id, condition), when ? 0 : Branch.Negated);
      b.dominators.enterChildOf(b.dominators.current);
      this.decide(condition, !when);
    }
  }

  kill(): void {
    this.b.effect(LaneOp.Kill, Type.Void, 0, NONE);
    this.reachable = false;
  }

  /** Continues at `label`, which the current point falls into. Returns whether anything reaches it. */
  bind(label: Label): boolean {
    if (label.branches.length === 0) return this.reachable;
    this.jump(label);
    this.reachable = true;
    if (label.branches.length === 1) this.bindSingle(label);
    else this.bindJoin(label);
    return true;
  }

  /** `slots` must include every slot that the loop writes. */
  beginLoop(slots: readonly number[]): OpenLoop {
    const { b, variables } = this;
    b.dominators.enterChildOf(b.dominators.current);
    b.forgetLoads();
    const row = b.row(LaneOp.Loop, Type.Void, this.newLabelNumber());
    for (const slot of slots) {
      const initial = variables.read(slot);
      variables.write(slot, b.withOperands(b.row(LaneOp.Phi, b.code.type(initial)), [initial, NONE]));
    }
    return { row, slots };
  }

  /** Goes around again from the current point, if it is reachable. */
  endLoop({ row, slots }: OpenLoop): void {
    const { code } = this.b;
    for (let n = 0; n < slots.length; n++) {
      const phi = row + 1 + n;
      code.setOperand(phi, 1, this.reachable ? this.variables.read(slots[n]) : phi);
    }
    if (!this.reachable) {
      code.setOpcode(row, LaneOp.Nop);
      return;
    }
    this.b.row(LaneOp.LoopBack, Type.Void, code.immediate(row));
    // Lanes leave a loop at different times, so reusing one of its values afterwards would cost it its uniformity.
    this.b.dominators.retireFrom(code.block(row));
    this.reachable = false;
  }

  /**
   * Runs `step` on the carried values until it gives a true condition, and returns their values then.
   * `step` gives that condition and the values for the next round.
   */
  repeat(initial: readonly Value[], step: (carried: Value[]) => { done: Value; next: Value[] }): Value[] {
    const { variables } = this;
    const slots = initial.map((value) => variables.add(value));
    const exit = this.label();
    const loop = this.beginLoop(slots);
    const { done, next } = step(slots.map((slot) => variables.read(slot)));
    for (let n = 0; n < slots.length; n++) variables.write(slots[n], next[n]);
    this.branch(done, true, exit);
    this.endLoop(loop);
    this.bind(exit);
    variables.release(slots[0], slots.length);
    return next;
  }

  private newLabelNumber(): number {
    return this.soleBranch.push(NONE) - 1;
  }

  private addEdge(target: Label, branch: Value, flags: number): void {
    this.b.code.setFlags(branch, flags | (target.branches.length << Branch.EdgeShift));
    target.branches = withItem(target.branches, branch);
    target.states = withItem(target.states, this.variables.save());
    target.blocks = withItem(target.blocks, this.b.dominators.current);
  }

  private bindSingle(label: Label): void {
    const { b } = this;
    const { code } = b;
    const branch = label.branches[0];
    this.variables.restore(label.states[0]);
    b.dominators.enter(label.blocks[0]);
    const last = this.previous(code.length);
    if (last === branch && code.opcode(branch) === LaneOp.Jump) {
      code.setOpcode(branch, LaneOp.Nop);
      return;
    }
    b.dominators.enterChildOf(label.blocks[0]);
    const isConditional = code.opcode(branch) === LaneOp.BranchIf;
    // Skipping a lone Kill is a Kill on the opposite condition.
    if (isConditional && code.opcode(last) === LaneOp.Kill && this.previous(last) === branch) {
      this.predicate(last, branch);
      code.setOpcode(branch, LaneOp.Nop);
      return;
    }
    b.row(LaneOp.Label, Type.Void, label.id);
    this.soleBranch[label.id] = branch;
    if (isConditional) this.decide(code.operand(branch, 0), !(code.flags(branch) & Branch.Negated));
  }

  private decide(condition: Value, holds: boolean): void {
    if (this.foldsRepeats) this.decided.set(condition, 2 * this.b.dominators.current + +holds);
  }

  private bindJoin(label: Label): void {
    const { b, variables } = this;
    const differences = variables.join(label.states, this.spend);
    const dominator = b.dominators.commonDominator(label.blocks);
    if (label.branches.length === 2 && this.flatten(label, dominator, differences)) return;
    b.dominators.enterChildOf(dominator);
    b.row(LaneOp.Label, Type.Void, label.id);
    const { slots, values } = differences;
    for (let n = 0; n < slots.length; n++) variables.write(slots[n], this.merge(values[n]));
  }

  private merge(values: readonly Value[]): Value {
    const { b } = this;
    const { code } = b;
    let sole = NONE;
    for (const value of values) {
      if (value === sole || code.opcode(value) === LaneOp.Undef) continue;
      if (sole !== NONE || !b.dominators.dominatesCurrent(code.block(value))) {
        return b.withOperands(b.row(LaneOp.Phi, code.type(value)), values);
      }
      sole = value;
    }
    return sole || values[0];
  }

  /** Replaces a short `if` or `if`-`else` that ends here by selects. */
  private flatten(label: Label, dominator: number, { slots, values }: Differences): boolean {
    const { b } = this;
    const { code } = b;
    const [first, last] = label.branches;
    const hasElse = code.opcode(first) === LaneOp.Jump;
    let elseRow = hasElse ? first + 1 : NONE;
    while (hasElse && code.opcode(elseRow) <= LaneOp.Undef) elseRow++;
    if (code.opcode(last) !== LaneOp.Jump || (hasElse && code.opcode(elseRow) !== LaneOp.Label)) return false;
    const branch = hasElse ? this.soleBranch[code.immediate(elseRow)] : first;
    if (code.opcode(branch) !== LaneOp.BranchIf || code.length - branch > SPECULATED_ROWS) return false;
    const isMarker = (inst: Value): boolean => inst === branch || inst === first || inst === last || inst === elseRow;
    let cost = 0;
    for (let inst = branch; inst < code.length; inst++) {
      if (!isMarker(inst)) cost += this.speculationCost(inst, hasElse);
    }
    if (cost > b.can.speculatedOperations || cost + slots.length > FLATTENED_SIZE) return false;

    for (let inst = branch + 1; inst < code.length; inst++) {
      if (code.opcode(inst) === LaneOp.Demote) this.predicate(inst, branch);
      if (isMarker(inst)) code.setOpcode(inst, LaneOp.Nop);
      else if (code.block(inst) !== 0) code.setBlock(inst, dominator);
    }
    code.setOpcode(branch, LaneOp.Nop);
    b.dominators.enter(dominator);
    const condition = code.operand(branch, 0);
    // The edge whose values the lanes that branched bring, and the one for a true condition.
    const taken = hasElse ? 1 : 0;
    const ifTrue = code.flags(branch) & Branch.Negated ? 1 - taken : taken;
    for (let n = 0; n < slots.length; n++) {
      this.variables.write(slots[n], b.select(condition, values[n][ifTrue], values[n][1 - ifTrue]));
    }
    return true;
  }

  private speculationCost(inst: Value, hasElse: boolean): number {
    const { code } = this.b;
    const op = code.opcode(inst);
    if (op <= LaneOp.Undef || op === LaneOp.Vec || op === LaneOp.Extract) return 0;
    if (op === LaneOp.FNeg || op === LaneOp.FAbs || op === LaneOp.Not || op === LaneOp.System) return 0;
    if (isArithmetic(op) || op === LaneOp.Interpolate || op === LaneOp.FlatInput) return 1;
    const isFixedPush =
      op === LaneOp.Load && spaceOf(code.flags(inst)) === Space.Push && code.operand(inst, 1) === NONE;
    if (isFixedPush && this.b.can.pushConstantOperands) return 0;
    if (op === LaneOp.Demote && !hasElse && this.b.isConstant(code.operand(inst, 0))) return 0;
    return SPECULATED_ROWS;
  }

  /** Limits a Kill or Demote to the lanes that do not take `branch`. */
  private predicate(inst: Value, branch: Value): void {
    const { code } = this.b;
    code.setOperand(inst, 0, code.operand(branch, 0));
    code.setFlags(inst, ~code.flags(branch) & Branch.Negated);
  }

  /** The last row before `inst` that does something. Only a near one is of interest, so the search is short. */
  private previous(inst: Value): Value {
    const { code } = this.b;
    for (let row = inst - 1; row > NONE && inst - row < SPECULATED_ROWS; row--) {
      if (code.opcode(row) > LaneOp.Undef) return row;
    }
    return NONE;
  }
}
