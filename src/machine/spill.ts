// Spilling moves a whole run to a file of slots for all its life. Instructions then reach it through short-lived
// registers, while copies and phis reach the slots themselves. A value that is cheap to compute again needs no slot.
import type { Liveness } from "./liveness.ts";
import {
  ABSENT,
  File,
  isVirtual,
  type MachineInstruction,
  type MachineProgram,
  type MachineTarget,
  type Operand,
  Pseudo,
  partOf,
  unitOf,
  wordsIn,
} from "./program.ts";
import { chooseVictims, Fate } from "./victims.ts";

/** A reloaded value serves this many more instructions, where registers are not too scarce for that. */
const REUSE_REACH = 12;
const REUSE_ROOM = 6;
const ROOMY_FILE = 40;

/** A register that holds a spilled operand for now, and the position that last used it. */
interface Reload {
  operand: Operand;
  register: Operand;
  position: number;
  stretch: number;
  /** Of another length. */
  other: Reload | undefined;
}

/** Brings the pressure in `file` down to `limit`. Returns how many units went to slots, or -1 if none could go. */
export function spill<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  target: MachineTarget<Inst>,
  liveness: Liveness<Inst>,
  file: File,
  limit: number,
): number {
  const isRoomy = limit >= ROOMY_FILE;
  const { fates, victims } = chooseVictims(program, target, liveness, file, isRoomy ? limit - REUSE_ROOM : limit);
  if (victims.length === 0) return -1;
  return moveOut(program, target, liveness, file, victims, fates, isRoomy ? REUSE_REACH : 0);
}

/** Sends the runs with these first units to slots. Returns how many units they have. */
export function spillRuns<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  target: MachineTarget<Inst>,
  liveness: Liveness<Inst>,
  file: File,
  victims: readonly number[],
): number {
  const fates = new Int32Array(program.unitCount);
  for (const first of victims) fates[first] = Fate.Slot;
  return moveOut(program, target, liveness, file, victims, fates, REUSE_REACH);
}

function moveOut<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  target: MachineTarget<Inst>,
  liveness: Liveness<Inst>,
  file: File,
  victims: readonly number[],
  fates: Int32Array,
  reach: number,
): number {
  let units = 0;
  for (const first of victims) {
    if (fates[first] === Fate.Repeated) continue;
    const end = first + wordsIn(program.runs[first]);
    for (let unit = first; unit < end; unit++)
      program.files[unit] = file === File.Scalar ? File.ScalarSlot : File.VectorSlot;
    units += end - first;
  }
  new Rewriter(program, target, liveness, file, fates, reach).run();
  return units;
}

class Rewriter<Inst extends MachineInstruction> {
  private readonly output: Inst[] = [];
  /** By unit: the last reload of an operand that starts there, which leads to those before it. */
  private readonly recent: (Reload | undefined)[];
  /** Counts the points that no reload outlasts. */
  private stretch = 0;
  private position = 0;
  /** Units from here on are the rewriter's own. */
  private readonly firstTemporary: number;

  constructor(
    private readonly program: MachineProgram<Inst>,
    private readonly target: MachineTarget<Inst>,
    private readonly liveness: Liveness<Inst>,
    private readonly file: File,
    private readonly fates: Int32Array,
    private readonly reach: number,
  ) {
    this.firstTemporary = program.unitCount;
    this.recent = new Array(program.unitCount);
  }

  run(): void {
    const { instructions } = this.program;
    for (let i = 0; i < instructions.length; i++) {
      const inst = instructions[i];
      this.position = i;
      this.rewrite(inst);
      const isBoundary = inst.mnemonic === Pseudo.Label || inst.mnemonic === Pseudo.Edge;
      if (isBoundary || (inst.mnemonic >= 0 && this.target.changesLanes(inst))) this.stretch++;
    }
    this.program.instructions = this.output;
  }

  private rewrite(inst: Inst): void {
    const { program } = this;
    const { dst } = inst;
    if (this.fateOf(dst) === Fate.Repeated) return;
    const isCopy = inst.mnemonic === Pseudo.Copy;
    if (isCopy || inst.mnemonic === Pseudo.Edge) {
      const sources = isCopy ? program.copies[inst.imm] : program.edges[inst.imm].sources;
      for (let n = 0; n < sources.length; n++)
        if (this.fateOf(sources[n]) === Fate.Repeated) sources[n] = this.reload(sources[n]);
    }
    const writesSlot = this.fateOf(dst) !== Fate.Kept && !isCopy;
    // An update may leave some lanes or bits as they were, so it works on the reloaded value.
    const updated =
      writesSlot && this.liveness.definedAt[unitOf(dst)] !== this.position ? program.runs[unitOf(dst)] : ABSENT;
    const register = updated !== ABSENT ? this.reload(updated) : writesSlot ? this.temporary(wordsIn(dst)) : dst;
    inst.src0 = this.source(inst.src0, updated, register);
    inst.src1 = this.source(inst.src1, updated, register);
    inst.src2 = this.source(inst.src2, updated, register);
    inst.src3 = this.source(inst.src3, updated, register);
    inst.dst = updated === ABSENT ? register : this.source(dst, updated, register);
    this.output.push(inst);
    if (updated !== ABSENT) {
      this.stretch++;
      this.copy(updated, register);
    } else if (writesSlot) {
      this.copy(dst, register);
      this.remember(dst, register);
    }
  }

  /** @param register Holds the run `updated`, if there is one. */
  private source(operand: Operand, updated: Operand, register: Operand): Operand {
    if (this.fateOf(operand) === Fate.Kept) return operand;
    if (this.program.runs[unitOf(operand)] !== updated) return this.reload(operand);
    return partOf(register, unitOf(operand) - unitOf(updated), wordsIn(operand));
  }

  private fateOf(operand: Operand): Fate {
    if (!isVirtual(operand) || unitOf(operand) >= this.firstTemporary) return Fate.Kept;
    return this.fates[this.program.firstUnitOf(operand)];
  }

  private reload(operand: Operand): Operand {
    const { program, position } = this;
    const known = this.lastReload(operand);
    if (known?.stretch === this.stretch && position - known.position <= this.reach) {
      known.position = position;
      return known.register;
    }
    const register = this.temporary(wordsIn(operand));
    if (this.fateOf(operand) === Fate.Repeated) {
      const first = program.firstUnitOf(operand);
      const definition = program.instructions[this.liveness.definedAt[first]];
      this.rewrite(this.target.repeat(definition, unitOf(operand) - first, register));
    } else {
      this.copy(register, operand);
    }
    this.remember(operand, register);
    return register;
  }

  private lastReload(operand: Operand): Reload | undefined {
    let known = this.recent[unitOf(operand)];
    while (known && known.operand !== operand) known = known.other;
    return known;
  }

  private remember(operand: Operand, register: Operand): void {
    const { position, stretch, recent } = this;
    const known = this.lastReload(operand);
    if (known) Object.assign(known, { register, position, stretch });
    else recent[unitOf(operand)] = { operand, register, position, stretch, other: recent[unitOf(operand)] };
  }

  private temporary(words: number): Operand {
    const run = this.program.newRun(this.file, words);
    this.program.pinned.add(unitOf(run));
    return run;
  }

  private copy(to: Operand, from: Operand): void {
    const sources = new Array<Operand>(wordsIn(from));
    for (let n = 0; n < sources.length; n++) sources[n] = partOf(from, n);
    this.output.push(this.target.create(Pseudo.Copy, to, this.program.copies.push(sources) - 1));
  }
}
