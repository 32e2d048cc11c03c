// Inserts the waits for the dependencies that GFX11 leaves to software. Each is found by a short search backwards,
// along every path that leads to the instruction.
import { Scratch } from "../../base/scratch.ts";
import type { Chip } from "../isa/chip.ts";
import { Format } from "../isa/formats.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isScalarRegister, isVgpr, Reg } from "../isa/registers.ts";
import { OperandType, Trait } from "../isa/row.ts";
import { formatOf, sourceType, traitsOf, Unit, unitOf } from "../isa/table.ts";
import { Dependency, NO_VECTOR_WAIT } from "../isa/wait-counts.ts";
import { newInstruction } from "../machine.ts";
import { isBranch, isLabel } from "./branches.ts";
import { readsRegisters, writesRegisters } from "./register-use.ts";

/** A search that has seen this many instructions assumes the worst. */
const SEARCH_BUDGET = 256;
/** Vector instructions after which a transcendental result, or a write to EXEC, is of no more concern. */
const TRANSCENDENTAL_REACH = 6;
const FORWARDING_REACH = 5;
const FORWARDING_GAP = 3;

/** What a probe gives in place of its next state. */
const FOUND = -1;
const SAFE = -2;
type Probe = (earlier: Instruction, unit: Unit, state: number) => number;

const waitSpace = new Scratch();
const maskSpace = new Scratch();

export function insertDependencyWaits(chip: Chip, instructions: readonly Instruction[]): Instruction[] {
  return new DependencyFinder(chip, instructions).run();
}

function laneMaskOf(inst: Instruction): number {
  if (traitsOf(inst.mnemonic) & Trait.ReadsVcc) return Reg.Vcc;
  if (sourceType(inst.mnemonic, 2) !== OperandType.LaneMask || inst.src2 >= Reg.M0) return Reg.None;
  return inst.src2 === Reg.None ? Reg.Vcc : inst.src2;
}

function isTranscendental(inst: Instruction): boolean {
  return (traitsOf(inst.mnemonic) & Trait.Transcendental) !== 0;
}

function isPermutation({ mnemonic }: Instruction): boolean {
  return mnemonic === M.v_permlane16_b32 || mnemonic === M.v_permlanex16_b32 || mnemonic === M.v_permlane64_b32;
}

class DependencyFinder {
  /** By position: the `Dependency` bits that are waited for just before it. */
  private readonly waits: Int32Array;
  /** By label: the positions of the branches to it. */
  private readonly branches = new Map<number, number[]>();
  /** By SGPR: whether any vector instruction takes it as a lane mask. */
  private readonly isLaneMask = maskSpace.take(Reg.Zero + 1);
  private hasTranscendentals = false;
  private budget = 0;

  constructor(
    private readonly chip: Chip,
    private readonly instructions: readonly Instruction[],
  ) {
    this.waits = waitSpace.take(instructions.length + 1);
    for (let at = 0; at < instructions.length; at++) {
      const inst = instructions[at];
      if (isBranch(inst) && !this.branches.get(inst.imm)?.push(at)) this.branches.set(inst.imm, [at]);
      if (isLabel(inst) || unitOf(inst.mnemonic) < Unit.VectorAlu) continue;
      this.hasTranscendentals ||= isTranscendental(inst);
      const mask = chip.waveSize === 32 ? Reg.None : laneMaskOf(inst);
      if (mask !== Reg.None) this.isLaneMask[mask] = this.isLaneMask[mask + 1] = 1;
    }
  }

  run(): Instruction[] {
    const { instructions, waits } = this;
    const output: Instruction[] = [];
    // Vector instructions since the last of each. A label counts as both, since any may lie behind it.
    let sinceTranscendental = TRANSCENDENTAL_REACH;
    let sinceExecWrite = FORWARDING_REACH + FORWARDING_GAP;
    for (let at = 0; at < instructions.length; at++) {
      const inst = instructions[at];
      const unit = isLabel(inst) ? undefined : unitOf(inst.mnemonic);
      if (unit === undefined) sinceTranscendental = sinceExecWrite = 0;
      else if (unit === Unit.VectorAlu) {
        const isLate =
          sinceTranscendental++ < TRANSCENDENTAL_REACH && this.hasTranscendentals && this.readsTranscendental(at);
        const isSplit = sinceExecWrite++ < FORWARDING_REACH + FORWARDING_GAP && this.readsAcrossExecWrite(at);
        if (isLate || isSplit) waits[at] |= Dependency.VectorWrites;
        if (isTranscendental(inst)) sinceTranscendental = 0;
      } else if (unit === Unit.ScalarAlu) {
        if (writesRegisters(this.chip, inst, Reg.Exec, 2)) sinceExecWrite = 0;
        if (this.writesLaneMask(inst) && this.overwritesLaneMask(at)) waits[at + 1] |= Dependency.ScalarWrites;
      } else if (formatOf(inst.mnemonic) === Format.LDSDIR) this.protectParameterLoad(at);
      if (waits[at] !== 0) {
        output.push(newInstruction(M.s_waitcnt_depctr));
        output[output.length - 1].imm = 0xffff & ~waits[at];
      }
      if (isPermutation(inst) && this.permutesAfterCompare(at))
        output.push(newInstruction(M.v_mov_b32, inst.src0, inst.src0));
      output.push(inst);
    }
    return output;
  }

  /** Whether the probe finds something on a path to position `at` that has no wait for `dependency`. */
  private search(at: number, dependency: number, probe: Probe): boolean {
    this.budget = SEARCH_BUDGET;
    return this.searchPaths(at, dependency, probe, 0);
  }

  private searchPaths(from: number, dependency: number, probe: Probe, initial: number): boolean {
    for (let at = from, state = initial; at > 0 && !(this.waits[at] & dependency); at--) {
      const inst = this.instructions[at - 1];
      if (this.budget-- < 0) return true;
      if (isLabel(inst)) {
        for (const branch of this.branches.get(inst.imm) ?? []) {
          if (this.searchPaths(branch, dependency, probe, state)) return true;
        }
        continue;
      }
      if (inst.mnemonic === M.s_branch || inst.mnemonic === M.s_endpgm) return false;
      const unit = unitOf(inst.mnemonic);
      // Memory instructions and exports wait for all vector results by themselves.
      if (dependency === Dependency.VectorWrites && unit >= Unit.Lds) return false;
      state = probe(inst, unit, state);
      if (state < 0) return state === FOUND;
    }
    return false;
  }

  private feeds(writer: Instruction, reader: Instruction): boolean {
    return isVgpr(writer.dst) && readsRegisters(this.chip, reader, writer.dst, writer.resultWords());
  }

  /** The state counts vector instructions, and 16 for each transcendental one. */
  private readsTranscendental(at: number): boolean {
    const reader = this.instructions[at];
    return this.search(at, Dependency.VectorWrites, (earlier, unit, state) => {
      if (unit !== Unit.VectorAlu) return state;
      if (isTranscendental(earlier) && this.feeds(earlier, reader)) return FOUND;
      const next = state + (isTranscendental(earlier) ? 17 : 1);
      return next >= 32 || (next & 15) >= TRANSCENDENTAL_REACH ? SAFE : next;
    });
  }

  /**
   * Two sources that were written on either side of a scalar write to EXEC. The state counts vector instructions, 16
   * for each that may still lie before the earlier write, and 256 once past the write to EXEC.
   */
  private readsAcrossExecWrite(at: number): boolean {
    const { chip } = this;
    const reader = this.instructions[at];
    let vgprs = traitsOf(reader.mnemonic) & Trait.ReadsResult ? 1 : 0;
    for (let index = 0; index < 3; index++) if (isVgpr(reader.source(index))) vgprs += reader.sourceWords(index);
    if (chip.waveSize === 32 || vgprs < 2) return false;
    return this.search(at, Dependency.VectorWrites, (earlier, unit, state) => {
      const passed = state & 15;
      const room = (state >> 4) & 15;
      if (unit === Unit.ScalarAlu && room > 0 && writesRegisters(chip, earlier, Reg.Exec, 2)) return state | 256;
      if (unit !== Unit.VectorAlu) return state;
      const feeds = this.feeds(earlier, reader) || earlier.mnemonic === M.v_swap_b32;
      if (feeds && state & 256) return FOUND;
      if (feeds && passed < FORWARDING_REACH) return passed + 1 + 16 * FORWARDING_GAP;
      if (room > 1) return state + 1 - 16;
      return passed + 1 < FORWARDING_REACH ? passed + 1 : SAFE;
    });
  }

  private writesLaneMask(inst: Instruction): boolean {
    const { isLaneMask } = this;
    if (!isScalarRegister(inst.dst)) return false;
    return (isLaneMask[inst.dst] | isLaneMask[inst.dst + inst.resultWords() - 1]) !== 0;
  }

  /** A vector instruction that reads any other SGPR frees the mask. */
  private overwritesLaneMask(at: number): boolean {
    const { chip } = this;
    const writer = this.instructions[at];
    return this.search(at, 0, (earlier, unit) => {
      if (unit !== Unit.VectorAlu) return 0;
      const mask = laneMaskOf(earlier);
      if (mask !== Reg.None) return writesRegisters(chip, writer, mask, 2) ? FOUND : SAFE;
      return readsRegisters(chip, earlier, Reg.S0, Reg.M0) ? SAFE : 0;
    });
  }

  private protectParameterLoad(at: number): void {
    const { chip } = this;
    const load = this.instructions[at];
    const uses = (inst: Instruction): boolean =>
      readsRegisters(chip, inst, load.dst, 1) || writesRegisters(chip, inst, load.dst, 1);
    let allowed = NO_VECTOR_WAIT;
    // Transcendental instructions overtake others, so that a count past one of them says nothing.
    const gaveUp = this.search(at, Dependency.VectorWrites, (earlier, unit, state) => {
      if (unit !== Unit.VectorAlu) return state;
      const next = isTranscendental(earlier) ? state | 16 : state;
      if (uses(earlier)) allowed = Math.min(allowed, next & 16 ? 0 : next);
      return (next & 15) + 1 >= allowed ? SAFE : next + 1;
    });
    load.format = gaveUp ? 0 : allowed;
    const isHeld = this.search(at, Dependency.MemoryReads, (earlier, unit) => {
      if (unit === Unit.VectorAlu || unit === Unit.Export) return SAFE;
      return unit >= Unit.Lds && uses(earlier) ? FOUND : 0;
    });
    if (isHeld) this.waits[at] |= Dependency.MemoryReads;
  }

  private permutesAfterCompare(at: number): boolean {
    return this.search(at, 0, (earlier, unit) => {
      if (unit !== Unit.VectorAlu || earlier.mnemonic === M.v_nop) return 0;
      return writesRegisters(this.chip, earlier, Reg.Exec, 2) ? FOUND : SAFE;
    });
  }
}
