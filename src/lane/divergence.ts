// Finds which values are the same in all active lanes, and which branches the whole subgroup can take as one.
//
// A branch on a uniform condition is not enough. The subgroup runs the code top to bottom, so it may not jump over
// a label at which other lanes wait. Such a branch is masked like a divergent one, its label becomes a place where
// lanes wait in turn, and the phis there are divergent. Loops feed all this back, so the walk repeats until it holds.
import { Scratch } from "../base/scratch.ts";
import { type Code, NONE, type Value } from "../ir/code.ts";
import { edgeOf, LaneOp, Type } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

export enum Spread {
  /** Uniform, and computed once for the subgroup. */
  Scalar,
  /** Uniform, but computed in each lane. */
  Uniform,
  Divergent,
}

export class LabelFacts {
  readonly phis: Value[] = [];
  /** Whether lanes may wait here while others run. */
  waiting = false;
  /** Whether lanes come here with the subgroup, by falling in or by a branch that is not masked. */
  reachedDirectly = false;
  /** For a loop: the row of its LoopBack, and the labels beyond it at which its lanes may wait. */
  end = NONE;
  readonly exits: LabelFacts[] = [];
  /** For a loop: whether lanes that go on afterwards can leave it in different rounds. */
  splitsLanes = false;

  constructor(
    readonly id: number,
    readonly row: Value,
  ) {}
}

/** What the machine decides: the least spread of an instruction's result, and whether its operands add theirs. */
export type SpreadRule = (inst: Value, operands: Spread) => Spread;

/** After this many walks, loop phis are taken for divergent, so that a long chain of them stays linear. */
const PATIENCE = 6;
const NEVER = 0x7fffffff;

const spreadSpace = new Scratch();
const limitSpace = new Scratch();
const escapeSpace = new Scratch();
const resumeSpace = new Scratch();

/** Valid until the next one is made. Rows stand for places, since control instructions never move. */
export class Divergence {
  readonly labels: LabelFacts[];
  /** Where killed lanes go. */
  readonly end: LabelFacts;
  /** The most labels at which lanes wait at one time. */
  mostWaiting = 0;
  private readonly code: Code;
  private readonly spreads: Int32Array;
  /** By value: the end of the innermost loop around it that splits lanes. */
  private readonly uniformUntil: Int32Array;
  private readonly escaping: Int32Array;
  /** By branch or label: twice (1 + the number of the nearest later label where lanes wait), plus 1 if masked. */
  private readonly resumes: Int32Array;
  /** The nearest is last. */
  private readonly waiting: LabelFacts[] = [];
  private readonly loops: LabelFacts[] = [];
  private changed = false;

  /** @param killsFrom The row from which a Demote acts as a Kill, since nothing needs helpers any more. */
  constructor(
    private readonly shader: LaneShader,
    private readonly rule: SpreadRule,
    private readonly killsFrom: Value,
  ) {
    const { code, labelCount } = shader;
    this.code = code;
    // Later passes add up to one row for each that there is.
    this.spreads = spreadSpace.take(2 * code.length);
    this.escaping = escapeSpace.take(2 * code.length);
    this.uniformUntil = limitSpace.take(code.length, NEVER);
    this.resumes = resumeSpace.take(code.length);
    this.end = new LabelFacts(labelCount, NEVER);
    this.labels = new Array(labelCount + 1);
    this.labels[labelCount] = this.end;
    this.findLabels();
    for (let walks = 1; this.walk(walks > PATIENCE); walks++);
  }

  /** For a Bool, Scalar means that the subgroup's condition flag can hold it. */
  spreadOf(value: Value): Spread {
    return this.spreads[value];
  }

  setSpread(value: Value, spread: Spread): void {
    this.spreads[value] = spread;
  }

  /** Whether the value is read after a loop that lanes leave at different times. Each lane needs its own copy. */
  escapes(value: Value): boolean {
    return this.escaping[value] !== 0;
  }

  isMasked(branch: Value): boolean {
    return (this.resumes[branch] & 1) !== 0;
  }

  /** Where the subgroup goes if no lane is active just after this branch or label. */
  resumeAfter(inst: Value): LabelFacts | undefined {
    const id = (this.resumes[inst] >> 1) - 1;
    return id < 0 ? undefined : this.labels[id];
  }

  /** The label that the instruction sends lanes forward to, if it does. */
  targetOf(inst: Value): LabelFacts | undefined {
    const op = this.code.opcode(inst);
    if (op === LaneOp.Jump || op === LaneOp.BranchIf) return this.labels[this.code.immediate(inst)];
    return op === LaneOp.Kill || (op === LaneOp.Demote && inst >= this.killsFrom) ? this.end : undefined;
  }

  /** NONE for a branch that all lanes take. */
  conditionOf(branch: Value): Value {
    return this.code.opcode(branch) === LaneOp.Jump ? NONE : this.code.operand(branch, 0);
  }

  private findLabels(): void {
    const { code, labels } = this;
    const { order } = this.shader;
    let label = this.end;
    for (let i = 0; i < order.length; i++) {
      const inst = order[i];
      const op = code.opcode(inst);
      if (op === LaneOp.Phi) {
        label.phis.push(inst);
      } else if (op === LaneOp.Label || op === LaneOp.Loop) {
        label = new LabelFacts(code.immediate(inst), inst);
        labels[label.id] = label;
      } else if (op === LaneOp.LoopBack) {
        labels[code.immediate(inst)].end = inst;
      }
    }
  }

  /** Returns whether something changed that an earlier instruction depends on. */
  private walk(isImpatient: boolean): boolean {
    const { code, spreads, loops } = this;
    const { order } = this.shader;
    const limits = [NEVER];
    let fallsThrough = true;
    this.changed = false;
    this.waiting.length = 0;
    for (let i = 0; i < order.length; i++) {
      const inst = order[i];
      const op = code.opcode(inst);
      this.uniformUntil[inst] = limits[limits.length - 1];
      if (op === LaneOp.Label) {
        this.bind(this.labels[code.immediate(inst)], fallsThrough);
        fallsThrough = true;
      } else if (op === LaneOp.Loop) {
        const loop = this.labels[code.immediate(inst)];
        this.feedPhis(loop, 0, inst, isImpatient ? Spread.Divergent : Spread.Scalar);
        for (const exit of loop.exits) this.wait(exit);
        loops.push(loop);
        limits.push(loop.splitsLanes ? loop.end : limits[limits.length - 1]);
      } else if (op === LaneOp.LoopBack) {
        if (this.feedPhis(loops[loops.length - 1], 1, inst, Spread.Scalar)) this.changed = true;
        loops.pop();
        limits.pop();
        fallsThrough = false;
      } else if (op !== LaneOp.Phi) {
        let operands = Spread.Scalar;
        for (let n = code.operandCount(inst) - 1; n >= 0; n--) {
          operands = Math.max(operands, this.spreadAt(code.operand(inst, n), inst));
        }
        const target = op >= LaneOp.Demote ? this.targetOf(inst) : undefined;
        if (target) fallsThrough = this.branch(inst, target, operands);
        else spreads[inst] = this.rule(inst, operands);
      }
    }
    return this.changed;
  }

  private spreadAt(value: Value, place: Value): Spread {
    if (place <= this.uniformUntil[value]) return this.spreads[value];
    this.escaping[value] = 1;
    return Spread.Divergent;
  }

  /** Returns whether any phi's spread grew. */
  private feedPhis(label: LabelFacts, edge: number, place: Value, least: Spread): boolean {
    const { code, spreads } = this;
    let grew = false;
    for (const phi of label.phis) {
      let spread = Math.max(least, this.spreadAt(code.operand(phi, edge), place));
      if (spread === Spread.Uniform && code.type(phi) === Type.Bool) spread = Spread.Scalar;
      if (spread <= spreads[phi]) continue;
      spreads[phi] = spread;
      grew = true;
    }
    return grew;
  }

  /** Returns whether any lane goes on. */
  private branch(inst: Value, target: LabelFacts, condition: Spread): boolean {
    const { waiting } = this;
    const isMasked =
      condition === Spread.Divergent || (waiting.length > 0 && waiting[waiting.length - 1].row < target.row);
    this.feedPhis(target, edgeOf(this.code.flags(inst)), inst, Spread.Scalar);
    if (isMasked) {
      this.wait(target);
      for (let i = this.loops.length - 1; i >= 0 && this.loops[i].end < target.row; i--) {
        const loop = this.loops[i];
        if (loop.exits.includes(target)) continue;
        loop.exits.push(target);
        loop.splitsLanes ||= target !== this.end;
        this.changed = true;
      }
    } else {
      target.reachedDirectly = true;
    }
    this.resumes[inst] = this.nearest() + +isMasked;
    return this.conditionOf(inst) !== NONE;
  }

  private wait(label: LabelFacts): void {
    const { waiting } = this;
    label.waiting = true;
    let at = waiting.length;
    while (at > 0 && waiting[at - 1].row < label.row) at--;
    if (at === 0 || waiting[at - 1] !== label) waiting.splice(at, 0, label);
    this.mostWaiting = Math.max(this.mostWaiting, waiting.length);
  }

  private bind(label: LabelFacts, fallsThrough: boolean): void {
    label.reachedDirectly ||= fallsThrough;
    if (label.waiting) {
      this.waiting.pop();
      for (const phi of label.phis) this.spreads[phi] = Spread.Divergent;
    }
    this.resumes[label.row] = this.nearest();
  }

  private nearest(): number {
    return this.waiting.length === 0 ? 0 : 2 * (1 + this.waiting[this.waiting.length - 1].id);
  }
}
