// Control flow. Each lane branches for itself: the wave runs those with the lowest address, and the others join in
// at the next instruction that is marked as a target. So Lane IR's branches carry over as they are.
import { NONE, type Value } from "../../ir/code.ts";
import type { LabelFacts } from "../../lane/divergence.ts";
import { Branch, edgeOf, LaneOp } from "../../lane/ops.ts";
import { ABSENT, type MachineLabel, type Operand, Pseudo } from "../../machine/program.ts";
import { Condition, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { immediate, Reg } from "../isa/operands.ts";
import { FULL, State } from "../machine.ts";
import { setPredicate } from "./conditions.ts";
import { EarlyTests } from "./early-tests.ts";
import type { Selection } from "./selection.ts";
import { initialHelpers } from "./stage-io.ts";

export class ControlFlow {
  /** 1 in the lanes that are helpers by now, if the shader asks. */
  private helpers = ABSENT;
  private readonly labels: MachineLabel[] = [];
  private fallsThrough = true;
  private readonly earlyTests: EarlyTests;

  constructor(private readonly s: Selection) {
    this.earlyTests = new EarlyTests(s);
  }

  trackHelpers(): void {
    this.helpers = this.s.newPlacedRun(FULL, 1);
    initialHelpers(this.s, this.helpers);
  }

  isHelper(): Operand {
    return this.s.move(this.s.newRun(), this.helpers).dst;
  }

  select(place: number, op: LaneOp): void {
    const { s } = this;
    const inst = s.shader.order[place];
    const { code, divergence } = s;
    const target = divergence.targetOf(inst);
    const facts = target ?? divergence.labels[code.immediate(inst)];
    if (op === LaneOp.Kill || op === LaneOp.Demote) this.discard(inst, target);
    else if (target) this.branch(place, target);
    else if (op === LaneOp.LoopBack) this.jump(facts, 1);
    else this.bind(facts);
    s.newBlock();
  }

  finish(): void {
    const { s } = this;
    const { end } = s.divergence;
    if (this.labels[end.id]) this.bind(end);
    s.emit(M.end);
    s.emit(Pseudo.End);
  }

  private labelOf(facts: LabelFacts): MachineLabel {
    const { s } = this;
    let label = this.labels[facts.id];
    if (!label) {
      label = this.labels[facts.id] = s.program.newLabel();
      for (let n = 0; n < facts.phis.length; n++) label.phis.push(s.newRun());
    }
    return label;
  }

  private phiSources(target: LabelFacts, edge: number): Operand[] {
    return target.phis.map((phi) => this.s.source(phi, edge));
  }

  private jump(target: LabelFacts, edge: number): void {
    this.s.edge(this.labelOf(target), M.jump, false, this.phiSources(target, edge));
    this.fallsThrough = false;
  }

  private branch(place: number, target: LabelFacts): void {
    const { s } = this;
    const inst = s.shader.order[place];
    const flags = s.code.flags(inst);
    const condition = s.divergence.conditionOf(inst);
    if (condition === NONE) {
      this.jump(target, edgeOf(flags));
      return;
    }
    const sources = this.phiSources(target, edgeOf(flags));
    const predicate = this.earlyTests.predicateOf(inst);
    if (predicate === undefined) {
      setPredicate(s, condition);
      this.earlyTests.makeAfter(place);
    }
    s.edge(this.labelOf(target), M.br, (flags & Branch.Negated) !== 0, sources, predicate);
  }

  private bind(facts: LabelFacts): void {
    const { s } = this;
    if (this.fallsThrough) this.jump(facts, 0);
    const label = this.labelOf(facts);
    s.label(label);
    for (let n = 0; n < facts.phis.length; n++) s.define(facts.phis[n], label.phis[n]);
    this.fallsThrough = true;
  }

  /** `kill` only makes helpers of the lanes. With `end`, they also leave. */
  private discard(inst: Value, end: LabelFacts | undefined): void {
    const { s } = this;
    const condition = s.code.operand(inst, 0);
    const isNegated = condition !== NONE && (s.code.flags(inst) & Branch.Negated) !== 0;
    if (condition === NONE) s.compare(M.cmps_s, Condition.Eq, immediate(0), immediate(0), 0, Reg.P0);
    else setPredicate(s, condition);
    const kill = s.emit(M.kill, ABSENT, Reg.P0);
    kill.reads = State.Predicate;
    if (isNegated) kill.modifiers = Modifier.Neg0;
    if (end && condition === NONE) {
      this.jump(end, 0);
    } else if (end) {
      s.edge(this.labelOf(end), M.br, isNegated);
    } else if (this.helpers !== ABSENT) {
      const demoted = isNegated ? s.aluWith(M.xor_b, s.operand(condition), 1) : s.operand(condition);
      s.aluInto(this.helpers, M.or_b, this.helpers, demoted, 0);
    }
  }
}
