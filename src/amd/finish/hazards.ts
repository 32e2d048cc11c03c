// Inserts the wait states that GFX6 leaves to software. A wait state is any one instruction in between.
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isScalarRegister, Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { traitsOf, Unit, unitOf } from "../isa/table.ts";
import { newInstruction } from "../machine.ts";
import { isBranch, isLabel } from "./branches.ts";

const LONGEST = 5;

/** An instruction that ran, on some path, so many wait states ago. */
interface Earlier {
  inst: Instruction;
  distance: number;
}

function overlaps(writer: Instruction, first: number, words: number): boolean {
  if (first === Reg.None) return false;
  const carries = writer.sdst !== Reg.None && writer.sdst < first + words && first < writer.sdst + 2;
  return (
    carries || (writer.dst !== Reg.None && writer.dst < first + words && first < writer.dst + writer.resultWords())
  );
}

function writesScalarSource(writer: Instruction, reader: Instruction): boolean {
  for (let n = 0; n < 3; n++) {
    if (isScalarRegister(reader.source(n)) && overlaps(writer, reader.source(n), reader.sourceWords(n))) return true;
  }
  return false;
}

function isSensitive({ mnemonic }: Instruction): boolean {
  const unit = unitOf(mnemonic);
  if (unit === Unit.VectorMemory || unit === Unit.ScalarMemory) return true;
  return mnemonic === M.v_readfirstlane_b32 || (traitsOf(mnemonic) & Trait.OneLane) !== 0;
}

/** The wait states that must lie between the two. */
function distanceNeeded(writer: Instruction, reader: Instruction): number {
  const from = unitOf(writer.mnemonic);
  const to = unitOf(reader.mnemonic);
  if (from === Unit.ScalarAlu) {
    const readsDescriptor = to === Unit.ScalarMemory && reader.mnemonic >= M.s_buffer_load_dword;
    return readsDescriptor && overlaps(writer, reader.src0, 4) ? 4 : 0;
  }
  if (from === Unit.Interpolator) return to === Unit.VectorAlu && overlaps(writer, reader.src0, 1) ? 1 : 0;
  if (from !== Unit.VectorAlu) return 0;
  if (to === Unit.VectorAlu) return isScalarRegister(reader.src1) && overlaps(writer, reader.src1, 1) ? 4 : 0;
  if (!writesScalarSource(writer, reader)) return 0;
  return to === Unit.VectorMemory ? 5 : 4;
}

function statesOf(inst: Instruction): number {
  return inst.mnemonic === M.s_nop ? inst.imm + 1 : 1;
}

/** The most wait states that anything could need after the instruction. */
function worstCase({ mnemonic, dst }: Instruction): number {
  const unit = unitOf(mnemonic);
  if (unit === Unit.Interpolator) return 1;
  // No instruction that we emit takes VCC or EXEC as an address, a descriptor or a lane number.
  if (dst < 0 || dst >= Reg.Vcc) return 0;
  return unit === Unit.VectorAlu ? 5 : unit === Unit.ScalarAlu ? 4 : 0;
}

function shortfall(earlier: readonly Earlier[], reader: Instruction): number {
  let most = 0;
  for (const { inst, distance } of earlier) most = Math.max(most, distanceNeeded(inst, reader) - distance);
  return most;
}

/** The same instructions some wait states later, less those that can no longer matter. */
function aged(earlier: readonly Earlier[], states: number): Earlier[] {
  const live = earlier.filter(({ inst, distance }) => worstCase(inst) > distance + states);
  return live.map(({ inst, distance }) => ({ inst, distance: distance + states }));
}

export function insertWaitStates(instructions: readonly Instruction[]): Instruction[] {
  const inserter = new WaitStateInserter();
  for (let i = 0; i < instructions.length; i++) inserter.add(instructions[i]);
  return inserter.output;
}

class WaitStateInserter {
  readonly output: Instruction[] = [];
  /** By label: what may have run just before the branches to it. */
  private readonly arriving = new Map<number, Earlier[]>();
  private readonly labelPlaces = new Map<number, number>();

  add(inst: Instruction): void {
    let states = 0;
    if (isLabel(inst)) this.labelPlaces.set(inst.imm, this.output.length);
    else if (isBranch(inst)) states = this.branchTo(inst.imm, aged(this.recent(), 1));
    else if (isSensitive(inst)) states = shortfall(this.recent(), inst);
    if (states > 0) {
      const nop = newInstruction(M.s_nop);
      nop.imm = states - 1;
      this.output.push(nop);
    }
    this.output.push(inst);
  }

  /** What may have run in the last few wait states, along any path to the end of the output. */
  private recent(): Earlier[] {
    const found: Earlier[] = [];
    for (let n = this.output.length - 1, distance = 0; n >= 0 && distance < LONGEST; n--) {
      const inst = this.output[n];
      if (isLabel(inst)) {
        for (const other of aged(this.arriving.get(inst.imm) ?? [], distance)) found.push(other);
        continue;
      }
      if (inst.mnemonic === M.s_branch || inst.mnemonic === M.s_endpgm) break;
      if (worstCase(inst) > distance) found.push({ inst, distance });
      distance += statesOf(inst);
    }
    return found;
  }

  /** Code that is yet to come learns of `earlier`. Code that is already out cannot, so this returns what it lacks. */
  private branchTo(label: number, earlier: readonly Earlier[]): number {
    if (earlier.length === 0) return 0;
    const place = this.labelPlaces.get(label);
    if (place === undefined) {
      const known = this.arriving.get(label);
      if (known) known.push(...earlier);
      else this.arriving.set(label, [...earlier]);
      return 0;
    }
    let most = 0;
    for (let n = place, left = earlier; left.length > 0 && n < this.output.length; n++) {
      const inst = this.output[n];
      if (isLabel(inst)) continue;
      if (isSensitive(inst)) most = Math.max(most, shortfall(left, inst));
      left = aged(left, statesOf(inst));
      if (isBranch(inst)) most = Math.max(most, this.branchTo(inst.imm, left));
      if (inst.mnemonic === M.s_branch) break;
    }
    return most;
  }
}
