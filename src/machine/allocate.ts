// Register allocation in one forward walk. In SSA form, two values interfere only if one is live where the other is
// defined, so taking any free register at each definition is safe. The choice among free ones is what removes copies:
// a value heads for the register of the phi or wide operand that it will feed, which is held for it meanwhile.
import { Scratch } from "../base/scratch.ts";
import { alignUp } from "../semantics/integer.ts";
import type { Liveness } from "./liveness.ts";
import {
  File,
  isVirtual,
  type MachineInstruction,
  type MachineLabel,
  type MachineProgram,
  type MachineTarget,
  type Operand,
  Pseudo,
  unitOf,
  wordsIn,
} from "./program.ts";
import { LOAD_SHADOW, repack } from "./repack.ts";

export interface Allocation {
  /** By unit: its register within its file. Valid until the next allocation. */
  registers: Int32Array;
  /** By file: how many registers are in use. */
  counts: number[];
}

const NO_REGISTER = -1;
/** Hardware hands out vector registers in groups, so the rest of a group is free to use. */
const GRANULE = 4;
/** Room for holes in a file of spill slots, which has no limit of its own. */
const SLOT_SLACK = 64;

const registerSpace = new Scratch();
const wishSpace = new Scratch();
const takenSpace = new Scratch();
const heldSpace = new Scratch();

/** Returns the file that had no room, if one had none. */
export function allocate<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  target: MachineTarget<Inst>,
  liveness: Liveness<Inst>,
  limits: readonly number[],
): Allocation | File {
  const result = new Allocator(program, target, liveness, limits).run();
  if (typeof result !== "number") repack(program, target, liveness, result.registers, result.counts);
  return result;
}

class Allocator<Inst extends MachineInstruction> {
  private readonly registers: Int32Array;
  /** By unit: the register planned for it before its definition. */
  private readonly wishes: Int32Array;
  /** These two are by `starts[file] + register`. */
  private readonly taken: Int32Array;
  private readonly heldUntil: Int32Array;
  private readonly starts = [0, 0, 0, 0, 0];
  private readonly limits: number[];
  /** By file: below this, a register costs nothing more. */
  private readonly budgets: number[];
  private readonly counts = [0, 0, 0, 0];
  /** By file: no register below this is free. */
  private readonly lowest = [0, 0, 0, 0];
  private position = 0;

  constructor(
    private readonly program: MachineProgram<Inst>,
    private readonly target: MachineTarget<Inst>,
    private readonly liveness: Liveness<Inst>,
    [scalars, vectors]: readonly number[],
  ) {
    const { peak } = liveness;
    this.limits = [scalars, vectors, slotLimit(peak[File.ScalarSlot]), slotLimit(peak[File.VectorSlot])];
    this.budgets = this.limits.map((limit, file) => Math.min(limit, alignUp(peak[file], GRANULE)));
    for (let file = 0; file < 4; file++) this.starts[file + 1] = this.starts[file] + this.limits[file];
    this.registers = registerSpace.take(program.unitCount, NO_REGISTER);
    this.wishes = wishSpace.take(program.unitCount, NO_REGISTER);
    this.taken = takenSpace.take(this.starts[4]);
    this.heldUntil = heldSpace.take(this.starts[4]);
  }

  run(): Allocation | File {
    const { instructions, labels } = this.program;
    const { changes, changeEnd, definedAt } = this.liveness;
    for (let i = 0; i < instructions.length; i++) {
      const inst = instructions[i];
      const { dst } = inst;
      this.position = i;
      if (inst.mnemonic === Pseudo.Label) {
        const full = this.enter(labels[inst.imm]);
        if (full !== undefined) return full;
      }
      let freesResult = false;
      for (let n = changeEnd[i] - 1; n >= changeEnd[i + 1]; n--) {
        const change = changes[n];
        if (change < 0) this.retake(~change);
        else if (definedAt[change] === i) freesResult = true;
        else this.release(change);
      }
      if (isVirtual(dst) && definedAt[unitOf(dst)] === i) {
        const register = inst.mnemonic === Pseudo.Argument ? inst.imm : this.choose(dst, inst);
        if (!this.assign(dst, register)) return this.program.fileOf(dst);
      }
      for (let n = changeEnd[i + 1]; freesResult && n < changeEnd[i]; n++) {
        const unit = changes[n];
        if (definedAt[unit] !== i) continue;
        this.release(unit);
        // A load writes its unread words late, and whatever took their registers would have to wait for it.
        if (inst.mnemonic >= 0 && wordsIn(dst) > 1)
          this.hold(this.program.files[unit], this.registers[unit], i + LOAD_SHADOW);
      }
    }
    return { registers: this.registers, counts: this.counts };
  }

  private enter(label: MachineLabel): File | undefined {
    const { files } = this.program;
    const { registers } = this;
    // Phis that can have a register they wish for go first, so that no other takes it by chance.
    for (let n = 0; n < label.phis.length; n++) {
      const phi = label.phis[n];
      let register = this.wishFor(phi);
      for (let e = label.incoming.length - 1; e >= 0 && register === NO_REGISTER; e--) {
        register = this.registerOf(label.incoming[e].sources[n], phi, 0);
      }
      this.assign(phi, register);
    }
    for (const phi of label.phis) {
      const unit = unitOf(phi);
      if (registers[unit] === NO_REGISTER && !this.assign(phi, this.search(files[unit], 1))) return files[unit];
      this.hold(files[unit], registers[unit], label.loopEnd);
    }
    return undefined;
  }

  private choose(dst: Operand, inst: Inst): number {
    const file = this.program.fileOf(dst);
    let register = NO_REGISTER;
    if (inst.mnemonic === Pseudo.Copy) {
      const sources = this.program.copies[inst.imm];
      for (let n = 0; n < sources.length && register === NO_REGISTER; n++)
        register = this.registerOf(sources[n], dst, n);
    }
    if (register === NO_REGISTER) register = this.wishFor(dst);
    if (register === NO_REGISTER && inst.mnemonic >= 0)
      register = this.registerOf(this.target.preferredSource(inst), dst, 0);
    if (register === NO_REGISTER) register = this.planWideGoal(dst);
    return register === NO_REGISTER ? this.search(file, wordsIn(dst)) : register;
  }

  /** Where `dst` starts if its word `index` takes over the register of `source`, provided that it fits there. */
  private registerOf(source: Operand, dst: Operand, index: number): number {
    if (!isVirtual(source) || this.program.fileOf(source) !== this.program.fileOf(dst)) return NO_REGISTER;
    const register = this.registers[unitOf(source)];
    return register === NO_REGISTER ? register : this.ifFree(dst, register - index);
  }

  private wishFor(dst: Operand): number {
    const first = unitOf(dst);
    for (let n = 0; n < wordsIn(dst); n++) {
      const goal = this.liveness.goals[first + n];
      let register = goal === 0 || this.wishes[goal] < 0 ? NO_REGISTER : this.ifFree(dst, this.wishes[goal] - n);
      if (register === NO_REGISTER && this.wishes[first + n] >= 0)
        register = this.ifFree(dst, this.wishes[first + n] - n);
      if (register !== NO_REGISTER) return register;
    }
    return NO_REGISTER;
  }

  /** Finds room for the whole of the wide operand that `dst` is the first part of to be defined. */
  private planWideGoal(dst: Operand): number {
    const goal = this.liveness.goals[unitOf(dst)];
    const run = this.program.runs[goal];
    if (wordsIn(run) <= wordsIn(dst) || this.wishes[goal] !== NO_REGISTER) return NO_REGISTER;
    const file = this.program.fileOf(dst);
    const base = this.search(file, wordsIn(run));
    return base === NO_REGISTER ? base : this.ifFree(dst, base + goal - unitOf(run));
  }

  private ifFree(dst: Operand, register: number): number {
    const file = this.program.fileOf(dst);
    const words = wordsIn(dst);
    const limit = file === File.Vector ? this.budgets[file] : this.limits[file];
    if (register < 0 || register + words > limit) return NO_REGISTER;
    if (words > 1 && register % this.target.alignment(file, words) !== 0) return NO_REGISTER;
    for (let n = this.starts[file] + register, end = n + words; n < end; n++)
      if (this.taken[n] !== 0) return NO_REGISTER;
    return register;
  }

  /** The lowest free run that nothing has a claim on; failing that within the budget, any. */
  private search(file: File, words: number): number {
    const { taken, heldUntil, position } = this;
    const start = this.starts[file];
    const limit = this.limits[file];
    while (this.lowest[file] < limit && taken[start + this.lowest[file]] !== 0) this.lowest[file]++;
    const step = words === 1 ? 1 : this.target.alignment(file, words);
    let fallback = NO_REGISTER;
    for (let base = alignUp(this.lowest[file], step); base + words <= limit; base += step) {
      if (fallback !== NO_REGISTER && base + words > this.budgets[file]) break;
      let n = 0;
      let isHeld = false;
      for (; n < words && taken[start + base + n] === 0; n++) isHeld ||= heldUntil[start + base + n] > position;
      if (n < words) continue;
      if (!isHeld) return base;
      if (fallback === NO_REGISTER) fallback = base;
    }
    return fallback;
  }

  /** Returns false if there is no such register. */
  private assign(dst: Operand, register: number): boolean {
    const first = unitOf(dst);
    const words = wordsIn(dst);
    const file = this.program.files[first];
    if (register === NO_REGISTER || register + words > this.limits[file]) return false;
    for (let n = 0; n < words; n++) {
      this.registers[first + n] = this.wishes[first + n] = register + n;
      this.taken[this.starts[file] + register + n] = 1;
      const goal = this.liveness.goals[first + n];
      if (goal !== 0 && this.wishes[goal] === NO_REGISTER) this.plan(goal, file, register + n);
    }
    if (register + words > this.counts[file]) {
      this.counts[file] = register + words;
      this.budgets[file] = Math.min(
        this.limits[file],
        Math.max(this.budgets[file], alignUp(register + words, GRANULE)),
      );
    }
    return true;
  }

  /** Plans a goal's run around `register`, and holds it until the run is defined. */
  private plan(goal: number, file: File, register: number): void {
    const run = this.program.runs[goal];
    const first = unitOf(run);
    const words = wordsIn(run);
    const base = register - (goal - first);
    if (base < 0 || base + words > this.limits[file] || (words > 1 && base % this.target.alignment(file, words) !== 0))
      return;
    for (let n = 0; n < words; n++) {
      this.wishes[first + n] = base + n;
      this.hold(file, base + n, this.liveness.definedAt[first]);
    }
  }

  private hold(file: File, register: number, until: number): void {
    const at = this.starts[file] + register;
    if (until > this.heldUntil[at]) this.heldUntil[at] = until;
  }

  private retake(unit: number): void {
    this.taken[this.starts[this.program.files[unit]] + this.registers[unit]] = 1;
  }

  private release(unit: number): void {
    const file = this.program.files[unit];
    const register = this.registers[unit];
    this.taken[this.starts[file] + register] = 0;
    if (register < this.lowest[file]) this.lowest[file] = register;
  }
}

function slotLimit(peak: number): number {
  // Each live slot can keep at most one run of 16 from fitting.
  return peak === 0 ? 0 : 16 * peak + SLOT_SLACK;
}
