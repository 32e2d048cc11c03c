// Turns allocated Machine IR into real instructions. Copies and edges become moves and branches here; the target
// supplies those, and expands the rest. Labels remain, and the immediate of a branch is its label's number.

import { type Location, type Mover, resolveParallelCopy } from "./parallel-copy.ts";
import {
  ABSENT,
  type Edge,
  File,
  isVirtual,
  type MachineInstruction,
  type MachineProgram,
  type Operand,
  Pseudo,
  unitOf,
} from "./program.ts";
import type { Assignment } from "./registers.ts";
import type { Trace } from "./trace.ts";

export abstract class Expansion<Inst extends MachineInstruction, Program extends MachineProgram<Inst>> {
  readonly output: Inst[] = [];
  /** With the labels that lie after guarded copies. */
  labelCount: number;

  /** @param starts By file: the location of its first member. */
  constructor(
    protected readonly program: Program,
    private readonly assignment: Assignment,
    private readonly starts: readonly Location[],
  ) {
    this.labelCount = program.labels.length;
  }

  /** Anything but a copy or an edge. */
  protected abstract expand(inst: Inst): void;
  /** For a copy into this file. Edges ask for the Vector one, whatever their phis. */
  protected abstract moverFor(file: File): Mover;
  /** Starts a conditional edge's copies, so that only what leaves runs them. Gives what `leave` needs to end that. */
  protected abstract guard(inst: Inst, edge: Edge): number;
  /** Follows an edge's copies. `guard` is ABSENT where they have none. */
  protected abstract leave(inst: Inst, edge: Edge, guard: number): void;

  protected locateFixed(operand: Operand): Location {
    return operand;
  }

  /** Whether these moves may change what a branch after them tests. */
  protected changesCondition(_to: readonly Location[], _from: readonly Location[]): boolean {
    return false;
  }

  run(trace?: Trace<Inst>): void {
    const { instructions, edges } = this.program;
    for (let i = 0; i < instructions.length; i++) {
      const inst = instructions[i];
      if (inst.mnemonic === Pseudo.Copy) this.copy(inst, i);
      else if (inst.mnemonic === Pseudo.Edge) this.edge(inst, edges[inst.imm]);
      else this.expand(inst);
      trace?.noteExpanded(this.output, i);
    }
  }

  protected locate(operand: Operand): Location {
    if (!isVirtual(operand)) return this.locateFixed(operand);
    return this.starts[this.program.fileOf(operand)] + this.assignment.registers[unitOf(operand)];
  }

  private copy(inst: Inst, position: number): void {
    const sources = this.program.copies[inst.imm];
    const first = this.locate(inst.dst);
    const to: Location[] = [];
    const from: Location[] = [];
    for (let n = 0; n < sources.length; n++) {
      const source = this.locate(sources[n]);
      if (source === ABSENT || source === first + n || !this.assignment.isRead(unitOf(inst.dst) + n, position))
        continue;
      to.push(first + n);
      from.push(source);
    }
    resolveParallelCopy(to, from, this.moverFor(this.program.fileOf(inst.dst)));
  }

  private edge(inst: Inst, edge: Edge): void {
    const { lanes, sources, conditional } = edge;
    if (!lanes || sources.length === 0) {
      this.leave(inst, edge, ABSENT);
      return;
    }
    const to: Location[] = [];
    const from: Location[] = [];
    // Two files may number their locations alike, so these tell the file too.
    const written: number[] = [];
    for (let n = 0; n < sources.length; n++) {
      const phi = this.locate(lanes.phis[n]);
      const source = this.locate(sources[n]);
      if (phi === source) continue;
      to.push(phi);
      from.push(source);
      written.push(this.placeOf(unitOf(lanes.phis[n])));
    }
    // Copies may run before a conditional branch if they spoil neither its condition nor a value on the way on.
    const isGuarded = conditional && to.length > 0 && (this.changesCondition(to, from) || this.spoils(written, edge));
    const guard = isGuarded ? this.guard(inst, edge) : ABSENT;
    resolveParallelCopy(to, from, this.moverFor(File.Vector));
    this.leave(inst, edge, guard);
  }

  private placeOf(unit: number): number {
    return 4 * this.assignment.registers[unit] + this.program.files[unit];
  }

  private spoils(written: readonly number[], edge: Edge): boolean {
    const places = new Set(written);
    return this.assignment.someLiveOn(edge, (unit) => places.has(this.placeOf(unit)));
  }
}
