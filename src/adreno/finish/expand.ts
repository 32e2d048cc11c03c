// Gives each instruction its registers, and each edge the fewest branches.

import { Expansion } from "../../machine/expand.ts";
import type { Mover } from "../../machine/parallel-copy.ts";
import { ABSENT, type Edge, type File, followsLanes, Pseudo } from "../../machine/program.ts";
import type { Assignment } from "../../machine/registers.ts";
import { Modifier, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Trait } from "../isa/table.ts";
import { type AdrenoMachineProgram, AdrenoPseudo, newStep, type Step } from "../machine.ts";
import type { Frame } from "./frame.ts";
import { Moves } from "./moves.ts";

/** Looking back over more would be quadratic. */
const MAX_ADJACENT_LABELS = 8;

export function isLabel(step: Step): boolean {
  return (step.mnemonic as number) === Pseudo.Label;
}

export class Expander extends Expansion<Step, AdrenoMachineProgram> {
  /** By output: its first register. */
  readonly outputRegisters: number[] = [];
  private readonly moves: Moves;

  constructor(program: AdrenoMachineProgram, assignment: Assignment, frame: Frame) {
    super(program, assignment, frame.starts);
    this.moves = new Moves(program, frame, this.output);
  }

  protected expand(step: Step): void {
    const opcode: number = step.mnemonic;
    if (opcode >= 0) this.real(step);
    else if (opcode === Pseudo.Label) this.bind(step);
    else if (opcode === AdrenoPseudo.Output) this.outputRegisters[step.imm] = this.locate(step.src0);
  }

  private real(step: Step): void {
    step.dst = this.locate(step.dst);
    step.src0 = this.locate(step.src0);
    step.src1 = this.locate(step.src1);
    step.src2 = this.locate(step.src2);
    step.src3 = this.locate(step.src3);
    if (step.mnemonic !== M.mov || step.dst !== step.src0 || step.type !== step.resultType) this.output.push(step);
  }

  protected moverFor(file: File): Mover {
    this.moves.type = followsLanes(file) ? Type.U32 : Type.U16;
    return this.moves;
  }

  /** Gives the label where the lanes that stay go on. */
  protected guard(step: Step): number {
    this.branch(M.br, this.labelCount, step.src0, step.modifiers ^ Modifier.Neg0);
    return this.labelCount++;
  }

  protected leave(step: Step, { lanes }: Edge, guard: number): void {
    if (!lanes) return;
    if (guard === ABSENT) {
      this.branch(step.mode, lanes.id, step.src0, step.modifiers);
      return;
    }
    this.branch(M.jump, lanes.id);
    const label = newStep(Pseudo.Label);
    label.imm = guard;
    this.output.push(label);
  }

  private branch(mnemonic: M, label: number, predicate = ABSENT, modifiers = 0): void {
    const step = newStep(mnemonic, ABSENT, predicate);
    step.modifiers = modifiers;
    step.imm = label;
    this.output.push(step);
  }

  /** Drops the branches that only lead here, and turns one over a jump into its opposite. */
  private bind(label: Step): void {
    const { output } = this;
    const here = [label.imm];
    const leadsHere = (step: Step | undefined): step is Step =>
      step !== undefined && (step.traits & Trait.Branch) !== 0 && here.includes(step.imm);
    let last = output.length - 1;
    for (; last >= 0 && here.length <= MAX_ADJACENT_LABELS; last--) {
      if (isLabel(output[last])) here.push(output[last].imm);
      else if (leadsHere(output[last])) output.splice(last, 1);
      else break;
    }
    const before = output[last - 1];
    if (
      last === output.length - 1 &&
      output[last]?.mnemonic === M.jump &&
      leadsHere(before) &&
      before.mnemonic === M.br
    ) {
      before.modifiers ^= Modifier.Neg0;
      before.imm = output[last].imm;
      output.pop();
    }
    output.push(label);
  }
}
