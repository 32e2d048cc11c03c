// Turns allocated Machine IR into real instructions. Labels remain, and the immediate of a branch is its label's number.

import { type Location, resolveParallelCopy } from "../../machine/parallel-copy.ts";
import { ABSENT, type Edge, followsLanes, isVirtual, type Operand, Pseudo, unitOf } from "../../machine/program.ts";
import type { Assignment } from "../../machine/registers.ts";
import type { Trace } from "../../machine/trace.ts";
import { Modifier, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/operands.ts";
import { Trait } from "../isa/table.ts";
import { type AdrenoMachineProgram, AdrenoPseudo, newStep, type Step } from "../machine.ts";
import type { Frame } from "./frame.ts";
import { Moves } from "./moves.ts";

export function isLabel(step: Step): boolean {
  return (step.mnemonic as number) === Pseudo.Label;
}

export class Expander {
  readonly output: Step[] = [];
  /** By output: its first register. */
  readonly outputRegisters: number[] = [];
  labelCount: number;
  private readonly moves: Moves;

  constructor(
    private readonly program: AdrenoMachineProgram,
    private readonly assignment: Assignment,
    private readonly frame: Frame,
  ) {
    this.labelCount = program.labels.length;
    this.moves = new Moves(program, frame, this.output);
  }

  run(trace?: Trace<Step>): void {
    const { instructions, edges } = this.program;
    for (let i = 0; i < instructions.length; i++) {
      const step = instructions[i];
      const opcode: number = step.mnemonic;
      if (opcode >= 0) this.real(step);
      else if (opcode === Pseudo.Copy) this.copy(step, i);
      else if (opcode === Pseudo.Edge) this.edge(step, edges[step.imm]);
      else if (opcode === Pseudo.Label) this.bind(step);
      else if (opcode === AdrenoPseudo.Output) this.outputRegisters[step.imm] = this.locate(step.src0);
      trace?.noteExpanded(this.output, i);
    }
  }

  private locate(operand: Operand): Location {
    if (!isVirtual(operand)) return operand;
    return this.frame.starts[this.program.fileOf(operand)] + this.assignment.registers[unitOf(operand)];
  }

  private real(step: Step): void {
    step.dst = this.locate(step.dst);
    step.src0 = this.locate(step.src0);
    step.src1 = this.locate(step.src1);
    step.src2 = this.locate(step.src2);
    step.src3 = this.locate(step.src3);
    if (step.mnemonic !== M.mov || step.dst !== step.src0 || step.type !== step.resultType) this.output.push(step);
  }

  private copy(step: Step, position: number): void {
    const sources = this.program.copies[step.imm];
    const first = this.locate(step.dst);
    const to: Location[] = [];
    const from: Location[] = [];
    for (let n = 0; n < sources.length; n++) {
      const source = this.locate(sources[n]);
      if (source === ABSENT || source === first + n || !this.assignment.isRead(unitOf(step.dst) + n, position))
        continue;
      to.push(first + n);
      from.push(source);
    }
    this.moves.type = followsLanes(this.program.fileOf(step.dst)) ? Type.U32 : Type.U16;
    resolveParallelCopy(to, from, this.moves);
  }

  private edge(step: Step, { lanes, sources, conditional, liveOn }: Edge): void {
    if (!lanes) return;
    const to: Location[] = [];
    const from: Location[] = [];
    for (let n = 0; n < sources.length; n++) {
      const phi = this.locate(lanes.phis[n]);
      const source = this.locate(sources[n]);
      if (phi === source) continue;
      to.push(phi);
      from.push(source);
    }
    // Copies may run before a conditional branch, in its delay slots, if they spoil no value on the way on.
    const over = conditional && to.length > 0 && (!liveOn || this.spoils(to, liveOn)) ? this.labelCount++ : -1;
    if (over >= 0) this.branch(M.br, step.modifiers ^ Modifier.Neg0, over);
    this.moves.type = Type.U32;
    resolveParallelCopy(to, from, this.moves);
    if (over < 0) {
      this.branch(step.mode, step.modifiers, lanes.id);
      return;
    }
    this.branch(M.jump, 0, lanes.id);
    const label = newStep(Pseudo.Label);
    label.imm = over;
    this.output.push(label);
  }

  private spoils(to: readonly Location[], liveOn: readonly number[]): boolean {
    const written = new Set(to);
    const { files } = this.program;
    const { starts } = this.frame;
    return liveOn.some(
      (unit) => followsLanes(files[unit]) && written.has(starts[files[unit]] + this.assignment.registers[unit]),
    );
  }

  private branch(mnemonic: M, modifiers: number, label: number): void {
    const step = newStep(mnemonic, ABSENT, mnemonic === M.br ? Reg.P0 : ABSENT);
    step.modifiers = modifiers;
    step.imm = label;
    this.output.push(step);
  }

  /** Drops the branches that only lead here, and turns one over a jump into its opposite. */
  private bind(label: Step): void {
    const { output } = this;
    const leadsHere = (step: Step | undefined): step is Step =>
      step !== undefined && (step.traits & Trait.Branch) !== 0 && step.imm === label.imm;
    let last = output.length - 1;
    while (last >= 0 && isLabel(output[last])) last--;
    while (leadsHere(output[last])) output.splice(last--, 1);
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
