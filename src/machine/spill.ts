// Spilling moves a whole run to a file of slots for all its life. Instructions then reach it through short-lived
// registers, while copies and phis reach the slots themselves. A value that is cheap to compute again needs no slot.
import type { Liveness } from "./liveness.ts";
import {
  File,
  isVirtual,
  type MachineInstruction,
  type MachineProgram,
  type MachineTarget,
  type Operand,
  Pseudo,
  partOf,
  runAt,
  unitOf,
  wordsIn,
} from "./program.ts";

/** A reloaded value serves this many more instructions, where registers are not too scarce for that. */
const REUSE_REACH = 12;
const REUSE_ROOM = 6;
const ROOMY_FILE = 40;
/** How much more a use counts for each loop around it. */
const LOOP_WEIGHT = 4;
const MAX_LOOP_WEIGHT = 256;

/** Up to this many victims are quicker to pick one by one than by sorting. */
const FEW = 8;

/** Brings the pressure in `file` down to `limit`. Returns how many units went to slots, or -1 if none could go. */
export function spill<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  target: MachineTarget<Inst>,
  liveness: Liveness<Inst>,
  file: File,
  limit: number,
): number {
  const isRoomy = limit >= ROOMY_FILE;
  const costs = new Costs(program, target, liveness);
  const victims = chooseVictims(program, liveness, costs, file, isRoomy ? limit - REUSE_ROOM : limit);
  if (victims.size === 0) return -1;
  const repeated = new Map<number, Inst>();
  let units = 0;
  for (const first of victims) {
    if (costs.repeats(first)) {
      repeated.set(first, program.instructions[liveness.definedAt[first]]);
    } else {
      const words = wordsIn(program.runs[first]);
      program.files.fill(file === File.Scalar ? File.ScalarSlot : File.VectorSlot, first, first + words);
      units += words;
    }
  }
  new Rewriter(program, target, liveness, file, victims, repeated, isRoomy ? REUSE_REACH : 0).run();
  return units;
}

function forEachOperand<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  inst: Inst,
  visit: (operand: Operand) => void,
): void {
  const operands = [inst.dst, inst.src0, inst.src1, inst.src2, inst.src3];
  if (inst.mnemonic === Pseudo.Copy) operands.push(...program.copies[inst.imm]);
  for (const operand of operands) if (isVirtual(operand)) visit(operand);
  if (inst.mnemonic !== Pseudo.Edge) return;
  for (const source of program.edges[inst.imm].sources) if (isVirtual(source)) visit(source);
}

function firstUnitOf(program: MachineProgram<MachineInstruction>, operand: Operand): number {
  return unitOf(program.runs[unitOf(operand)]);
}

/** What spilling each run would cost, by its first unit. */
class Costs<Inst extends MachineInstruction> {
  private readonly weights: Float64Array;
  private readonly lastUse: Int32Array;
  private readonly updated = new Set<number>();

  constructor(
    private readonly program: MachineProgram<Inst>,
    private readonly target: MachineTarget<Inst>,
    private readonly liveness: Liveness<Inst>,
  ) {
    const { instructions, labels, unitCount } = program;
    this.weights = new Float64Array(unitCount);
    this.lastUse = new Int32Array(unitCount);
    const loopEnds: number[] = [];
    instructions.forEach((inst, i) => {
      while (loopEnds.length > 0 && loopEnds[loopEnds.length - 1] < i) loopEnds.pop();
      if (inst.mnemonic === Pseudo.Label && labels[inst.imm].loopEnd >= 0) loopEnds.push(labels[inst.imm].loopEnd);
      const weight = Math.min(LOOP_WEIGHT ** loopEnds.length, MAX_LOOP_WEIGHT);
      forEachOperand(program, inst, (operand) => {
        const first = firstUnitOf(program, operand);
        this.weights[first] += weight * wordsIn(operand);
        this.lastUse[first] = i;
      });
      if (isVirtual(inst.dst) && liveness.definedAt[unitOf(inst.dst)] !== i)
        this.updated.add(firstUnitOf(program, inst.dst));
    });
  }

  repeats(first: number): boolean {
    const definition = this.program.instructions[this.liveness.definedAt[first]];
    if (definition.mnemonic < 0 || this.updated.has(first) || !this.target.canRepeat(definition)) return false;
    // Repeating it elsewhere would stretch the life of a source that cannot be spilled.
    return !isVirtual(definition.src0) || !this.program.pinned.has(firstUnitOf(this.program, definition.src0));
  }

  /** Registers freed over the run's life, for each access that it then costs. */
  benefit(first: number): number {
    const span = this.lastUse[first] - this.liveness.definedAt[first] + 1;
    return (span * wordsIn(this.program.runs[first]) * (this.repeats(first) ? 8 : 1)) / (this.weights[first] + 1);
  }
}

function chooseVictims<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  { deaths, deathEnd, definedAt }: Liveness<Inst>,
  costs: Costs<Inst>,
  file: File,
  limit: number,
): Set<number> {
  const { files, runs, pinned } = program;
  const victims = new Set<number>();
  const live = new Set<number>();
  const benefits = new Float64Array(program.unitCount);
  const enter = (unit: number): void => {
    if (files[unit] === file && !victims.has(unitOf(runs[unit]))) live.add(unit);
  };
  const relieve = (inst: Inst, needed: number): void => {
    if (live.size + needed <= limit) return;
    const operands = inst.mnemonic === Pseudo.Copy ? [] : [inst.dst, inst.src0, inst.src1, inst.src2, inst.src3];
    const inUse = operands.filter(isVirtual).map((operand) => firstUnitOf(program, operand));
    const candidates: number[] = [];
    for (const unit of live) {
      const first = unitOf(runs[unit]);
      benefits[first] ||= pinned.has(first) ? -1 : costs.benefit(first);
      if (benefits[first] > 0 && !inUse.includes(first)) candidates.push(first);
    }
    const isSorted = live.size + needed - limit > FEW;
    if (isSorted) candidates.sort((a, b) => benefits[a] - benefits[b]);
    while (live.size + needed > limit && candidates.length > 0) {
      const best = isSorted ? candidates.length - 1 : indexOfBest(candidates, benefits);
      const [first] = candidates.splice(best, 1);
      victims.add(first);
      for (let n = 0; n < wordsIn(runs[first]); n++) live.delete(first + n);
    }
  };
  const reloadWords = (operand: Operand): number =>
    isVirtual(operand) && victims.has(firstUnitOf(program, operand)) ? wordsIn(operand) : 0;

  program.instructions.forEach((inst, i) => {
    if (inst.mnemonic === Pseudo.Label) {
      const label = program.labels[inst.imm];
      if (!program.hasIntervals) {
        live.clear();
        for (const unit of label.liveIn) enter(unit);
      }
      for (const phi of label.phis) enter(unitOf(phi));
    }
    relieve(inst, reloadWords(inst.src0) + reloadWords(inst.src1) + reloadWords(inst.src2) + reloadWords(inst.src3));
    for (let n = deathEnd[i + 1]; n < deathEnd[i]; n++) live.delete(deaths[n]);
    if (!isVirtual(inst.dst) || definedAt[unitOf(inst.dst)] !== i) return;
    for (let n = 0; n < wordsIn(inst.dst); n++) enter(unitOf(inst.dst) + n);
    relieve(inst, 0);
    for (let n = deathEnd[i + 1]; n < deathEnd[i]; n++) live.delete(deaths[n]);
  });
  return victims;
}

function indexOfBest(candidates: readonly number[], benefits: Float64Array): number {
  let best = 0;
  for (let n = 1; n < candidates.length; n++) if (benefits[candidates[n]] > benefits[candidates[best]]) best = n;
  return best;
}

class Rewriter<Inst extends MachineInstruction> {
  private readonly output: Inst[] = [];
  /** Registers that hold spilled operands for now, and the position that last used each. */
  private readonly recent = new Map<Operand, { register: Operand; position: number }>();
  private position = 0;

  constructor(
    private readonly program: MachineProgram<Inst>,
    private readonly target: MachineTarget<Inst>,
    private readonly liveness: Liveness<Inst>,
    private readonly file: File,
    private readonly victims: ReadonlySet<number>,
    private readonly repeated: ReadonlyMap<number, Inst>,
    private readonly reach: number,
  ) {}

  run(): void {
    const { program } = this;
    program.instructions.forEach((inst, i) => {
      this.position = i;
      this.rewrite(inst);
      const isBoundary = inst.mnemonic === Pseudo.Label || inst.mnemonic === Pseudo.Edge;
      if (isBoundary || (inst.mnemonic >= 0 && this.target.changesLanes(inst))) this.recent.clear();
    });
    program.instructions = this.output;
  }

  private rewrite(inst: Inst): void {
    const { program } = this;
    const { dst } = inst;
    if (this.isRepeated(dst)) return;
    const isCopy = inst.mnemonic === Pseudo.Copy;
    if (isCopy || inst.mnemonic === Pseudo.Edge) {
      const sources = isCopy ? program.copies[inst.imm] : program.edges[inst.imm].sources;
      for (let n = 0; n < sources.length; n++) if (this.isRepeated(sources[n])) sources[n] = this.reload(sources[n]);
    }
    const writesSlot = this.isVictim(dst) && !isCopy;
    // An update may leave some lanes or bits as they were, so it works on the reloaded value.
    const updates = writesSlot && this.liveness.definedAt[unitOf(dst)] !== this.position;
    const whole = updates ? program.runs[unitOf(dst)] : dst;
    const register = updates ? this.reload(whole) : writesSlot ? this.temporary(wordsIn(dst)) : dst;
    const source = (operand: Operand): Operand => {
      if (!this.isVictim(operand)) return operand;
      const isUpdated = updates && program.runs[unitOf(operand)] === whole;
      return isUpdated ? partOf(register, unitOf(operand) - unitOf(whole), wordsIn(operand)) : this.reload(operand);
    };
    inst.src0 = source(inst.src0);
    inst.src1 = source(inst.src1);
    inst.src2 = source(inst.src2);
    inst.src3 = source(inst.src3);
    inst.dst = updates ? source(dst) : register;
    this.output.push(inst);
    if (updates) this.recent.clear();
    if (writesSlot) this.copy(whole, register);
    if (writesSlot && !updates) this.recent.set(whole, { register, position: this.position });
  }

  private isVictim(operand: Operand): boolean {
    return isVirtual(operand) && this.victims.has(firstUnitOf(this.program, operand));
  }

  private isRepeated(operand: Operand): boolean {
    return isVirtual(operand) && this.repeated.has(firstUnitOf(this.program, operand));
  }

  private reload(operand: Operand): Operand {
    const { program, position } = this;
    const known = this.recent.get(operand);
    if (known && position - known.position <= this.reach) {
      known.position = position;
      return known.register;
    }
    const register = this.temporary(wordsIn(operand));
    const first = firstUnitOf(program, operand);
    const definition = this.repeated.get(first);
    if (definition) this.rewrite(this.target.repeat(definition, unitOf(operand) - first, register));
    else this.copy(register, operand);
    this.recent.set(operand, { register, position });
    return register;
  }

  private temporary(words: number): Operand {
    const run = this.program.newRun(this.file, words);
    this.program.pinned.add(unitOf(run));
    return run;
  }

  private copy(to: Operand, from: Operand): void {
    const sources = Array.from({ length: wordsIn(from) }, (_, n) => runAt(unitOf(from) + n, 1));
    this.output.push(this.target.create(Pseudo.Copy, to, this.program.copies.push(sources) - 1));
  }
}
