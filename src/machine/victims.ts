// Which runs to spill. One forward walk counts the live units, and where they are too many it gives up the live runs
// that free the most for the fewest accesses.
import { Scratch } from "../base/scratch.ts";
import type { Liveness } from "./liveness.ts";
import {
  type File,
  isVirtual,
  type MachineInstruction,
  type MachineProgram,
  type MachineTarget,
  type Operand,
  Pseudo,
  unitOf,
  wordsIn,
} from "./program.ts";

/** How much more a use counts for each loop around it. */
const LOOP_WEIGHT = 4;
const MAX_LOOP_WEIGHT = 256;
/** How much better it is to give up a run that needs no slot. */
const REPEAT_BONUS = 8;

export enum Fate {
  Kept,
  Slot,
  /** It is computed again at each use. */
  Repeated,
}

export interface Victims {
  /** By a run's first unit. Valid until the next choice. */
  fates: Int32Array;
  /** The first units of the runs that are not kept. */
  victims: number[];
}

/** What is kept for each unit. All but the first are of the run that starts there. */
enum Field {
  IsLive,
  LiveUnits,
  IsOffered,
  Weight,
  LastUse,
  IsUpdated,
  Count,
}

const fateSpace = new Scratch();
const fieldSpace = new Scratch();

export function chooseVictims<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  target: MachineTarget<Inst>,
  liveness: Liveness<Inst>,
  file: File,
  limit: number,
): Victims {
  return new Chooser(program, target, liveness, file, limit).run();
}

class Chooser<Inst extends MachineInstruction> {
  private readonly fates: Int32Array;
  private readonly victims: number[] = [];
  private readonly fields: Int32Array;
  private live = 0;
  /** Runs that have become live since registers were last short. Most are dead again by then. */
  private readonly offered: number[] = [];
  private readonly candidates = new Heap();

  constructor(
    private readonly program: MachineProgram<Inst>,
    private readonly target: MachineTarget<Inst>,
    private readonly liveness: Liveness<Inst>,
    private readonly file: File,
    private readonly limit: number,
  ) {
    this.fates = fateSpace.take(program.unitCount);
    this.fields = fieldSpace.take(program.unitCount * Field.Count);
  }

  run(): Victims {
    const { instructions, labels } = this.program;
    this.weighUses();
    for (let i = 0; i < instructions.length; i++) {
      const inst = instructions[i];
      const { dst, src0, src1, src2, src3 } = inst;
      if (inst.mnemonic === Pseudo.Label) for (const phi of labels[inst.imm].phis) this.enter(unitOf(phi));
      this.relieve(inst, this.reloads(src0) + this.reloads(src1) + this.reloads(src2) + this.reloads(src3));
      this.applyChanges(i);
      if (!isVirtual(dst) || this.liveness.definedAt[unitOf(dst)] !== i) continue;
      for (let n = 0; n < wordsIn(dst); n++) this.enter(unitOf(dst) + n);
      this.relieve(inst, 0);
      this.applyChanges(i);
    }
    return { fates: this.fates, victims: this.victims };
  }

  private weighUses(): void {
    const { program } = this;
    const { instructions, labels, copies, edges } = program;
    const loopEnds: number[] = [];
    for (let i = 0; i < instructions.length; i++) {
      const { mnemonic, imm, dst, src0, src1, src2, src3 } = instructions[i];
      while (loopEnds.length > 0 && loopEnds[loopEnds.length - 1] < i) loopEnds.pop();
      if (mnemonic === Pseudo.Label && labels[imm].loopEnd >= 0) loopEnds.push(labels[imm].loopEnd);
      const weight = loopEnds.length === 0 ? 1 : Math.min(LOOP_WEIGHT ** loopEnds.length, MAX_LOOP_WEIGHT);
      this.noteUse(dst, i, weight);
      this.noteUse(src0, i, weight);
      this.noteUse(src1, i, weight);
      this.noteUse(src2, i, weight);
      this.noteUse(src3, i, weight);
      if (mnemonic === Pseudo.Copy) for (const source of copies[imm]) this.noteUse(source, i, weight);
      if (mnemonic === Pseudo.Edge) for (const source of edges[imm].sources) this.noteUse(source, i, weight);
      if (isVirtual(dst) && this.liveness.definedAt[unitOf(dst)] !== i)
        this.fields[program.firstUnitOf(dst) * Field.Count + Field.IsUpdated] = 1;
    }
  }

  private noteUse(operand: Operand, position: number, weight: number): void {
    if (!isVirtual(operand)) return;
    const { fields } = this;
    const at = this.program.firstUnitOf(operand) * Field.Count;
    fields[at + Field.Weight] = Math.min(fields[at + Field.Weight] + weight * wordsIn(operand), 2 ** 30);
    fields[at + Field.LastUse] = position;
  }

  private repeats(first: number): boolean {
    const { program } = this;
    const definition = program.instructions[this.liveness.definedAt[first]];
    const isUpdated = this.fields[first * Field.Count + Field.IsUpdated] !== 0;
    if (definition.mnemonic < 0 || isUpdated || !this.target.canRepeat(definition)) return false;
    // Repeating it elsewhere would stretch the life of a source that cannot be spilled.
    return !isVirtual(definition.src0) || !program.pinned.has(program.firstUnitOf(definition.src0));
  }

  /** Registers freed over the run's life, for each access that it then costs. */
  private benefit(first: number): number {
    const at = first * Field.Count;
    const span = this.fields[at + Field.LastUse] - this.liveness.definedAt[first] + 1;
    const freed = span * wordsIn(this.program.runs[first]) * (this.repeats(first) ? REPEAT_BONUS : 1);
    return freed / (this.fields[at + Field.Weight] + 1);
  }

  private applyChanges(position: number): void {
    const { changes, changeEnd } = this.liveness;
    for (let n = changeEnd[position] - 1; n >= changeEnd[position + 1]; n--) {
      if (changes[n] < 0) this.enter(~changes[n]);
      else this.leave(changes[n]);
    }
  }

  private enter(unit: number): void {
    const { fields, program } = this;
    const first = unitOf(program.runs[unit]);
    if (program.files[unit] !== this.file || this.fates[first] !== Fate.Kept || fields[unit * Field.Count] !== 0)
      return;
    fields[unit * Field.Count + Field.IsLive] = 1;
    fields[first * Field.Count + Field.LiveUnits]++;
    this.live++;
    if (fields[first * Field.Count + Field.IsOffered] !== 0) return;
    fields[first * Field.Count + Field.IsOffered] = 1;
    this.offered.push(first);
  }

  private leave(unit: number): void {
    const { fields } = this;
    if (fields[unit * Field.Count + Field.IsLive] === 0) return;
    fields[unit * Field.Count + Field.IsLive] = 0;
    fields[unitOf(this.program.runs[unit]) * Field.Count + Field.LiveUnits]--;
    this.live--;
  }

  /** The words that an operand takes while it is reloaded. */
  private reloads(operand: Operand): number {
    return isVirtual(operand) && this.fates[this.program.firstUnitOf(operand)] !== Fate.Kept ? wordsIn(operand) : 0;
  }

  private relieve(inst: Inst, needed: number): void {
    if (this.live + needed <= this.limit) return;
    const { candidates, offered, program } = this;
    for (let first = offered.pop(); first !== undefined; first = offered.pop()) {
      const benefit = this.withdrawsIfDead(first) || program.pinned.has(first) ? 0 : this.benefit(first);
      if (benefit > 0) candidates.add(first, benefit);
    }
    while (this.live + needed > this.limit && candidates.size > 0) {
      const first = candidates.takeBest();
      if (this.withdrawsIfDead(first)) continue;
      if (inst.mnemonic !== Pseudo.Copy && this.uses(inst, first)) {
        offered.push(first);
        continue;
      }
      this.fates[first] = this.repeats(first) ? Fate.Repeated : Fate.Slot;
      this.victims.push(first);
      for (let n = 0; n < wordsIn(program.runs[first]); n++) this.leave(first + n);
    }
  }

  /** A dead run is offered again if it comes back to life. */
  private withdrawsIfDead(first: number): boolean {
    if (this.fields[first * Field.Count + Field.LiveUnits] > 0) return false;
    this.fields[first * Field.Count + Field.IsOffered] = 0;
    return true;
  }

  private uses({ dst, src0, src1, src2, src3 }: Inst, first: number): boolean {
    const isPart = (operand: Operand): boolean => isVirtual(operand) && this.program.firstUnitOf(operand) === first;
    return isPart(dst) || isPart(src0) || isPart(src1) || isPart(src2) || isPart(src3);
  }
}

/** Gives the item with the highest rank first, and of equal ones the lowest item. */
class Heap {
  size = 0;
  private readonly items: number[] = [];
  private readonly ranks: number[] = [];

  add(item: number, rank: number): void {
    let at = this.size++;
    for (this.set(at, item, rank); at > 0 && this.precedes(at, (at - 1) >> 1); at = (at - 1) >> 1)
      this.swap(at, (at - 1) >> 1);
  }

  takeBest(): number {
    this.swap(0, --this.size);
    for (let at = 0, child = 1; child < this.size; at = child, child = 2 * at + 1) {
      if (child + 1 < this.size && this.precedes(child + 1, child)) child++;
      if (!this.precedes(child, at)) break;
      this.swap(at, child);
    }
    return this.items[this.size];
  }

  private precedes(a: number, b: number): boolean {
    const { items, ranks } = this;
    return ranks[a] > ranks[b] || (ranks[a] === ranks[b] && items[a] < items[b]);
  }

  private swap(a: number, b: number): void {
    const item = this.items[a];
    const rank = this.ranks[a];
    this.set(a, this.items[b], this.ranks[b]);
    this.set(b, item, rank);
  }

  private set(at: number, item: number, rank: number): void {
    this.items[at] = item;
    this.ranks[at] = rank;
  }
}
