// Inserts the wait states that GFX6 and GFX9 leave to software. A wait state is any one instruction in between.
import { type Chip, Generation } from "../isa/chip.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isScalarRegister, isVgpr, Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { traitsOf, Unit, unitOf } from "../isa/table.ts";
import { newInstruction } from "../machine.ts";
import { isBranch, isLabel } from "./branches.ts";
import { writesRegisters } from "./register-use.ts";

const LONGEST = 5;

/** An instruction that ran, on some path, so many wait states ago. */
interface Earlier {
  inst: Instruction;
  distance: number;
}

function writesScalarSource(chip: Chip, writer: Instruction, reader: Instruction): boolean {
  for (let n = 0; n < 3; n++) {
    if (isScalarRegister(reader.source(n)) && writesRegisters(chip, writer, reader.source(n), reader.sourceWords(n)))
      return true;
  }
  return false;
}

function isSensitive(chip: Chip, { mnemonic, modifiers }: Instruction): boolean {
  const unit = unitOf(mnemonic);
  if (unit === Unit.VectorMemory || traitsOf(mnemonic) & (Trait.OneLane | Trait.ReadsVcc)) return true;
  if (chip.generation === Generation.Gfx6) return unit === Unit.ScalarMemory || mnemonic === M.v_readfirstlane_b32;
  return (modifiers & Modifier.Dpp) !== 0 || (unit !== Unit.Lds && (traitsOf(mnemonic) & Trait.ReadsM0) !== 0);
}

/** The wait states that must lie between the two, of which the second is sensitive. */
function distanceNeeded(chip: Chip, writer: Instruction, reader: Instruction): number {
  const from = unitOf(writer.mnemonic);
  const to = unitOf(reader.mnemonic);
  const traits = traitsOf(reader.mnemonic);
  if (from === Unit.ScalarAlu) {
    if (traits & Trait.ReadsM0) return +(writer.dst === Reg.M0);
    const readsDescriptor = to === Unit.ScalarMemory && reader.mnemonic >= M.s_buffer_load_dword;
    return readsDescriptor && writesRegisters(chip, writer, reader.src0, 4) ? 4 : 0;
  }
  if (reader.modifiers & Modifier.Dpp) {
    if (writesRegisters(chip, writer, Reg.Exec, 2)) return 5;
    return isVgpr(writer.dst) &&
      [reader.src0, reader.src1, reader.dst].some((code) => writesRegisters(chip, writer, code, 1))
      ? 2
      : 0;
  }
  if (from === Unit.Interpolator) {
    return +(
      chip.generation === Generation.Gfx6 &&
      to === Unit.VectorAlu &&
      writesRegisters(chip, writer, reader.src0, 1)
    );
  }
  if (to !== Unit.VectorAlu) return !writesScalarSource(chip, writer, reader) ? 0 : to === Unit.VectorMemory ? 5 : 4;
  if (traits & Trait.ReadsVcc) return writesRegisters(chip, writer, Reg.Vcc, 2) ? 4 : 0;
  return isScalarRegister(reader.src1) && writesRegisters(chip, writer, reader.src1, 1) ? 4 : 0;
}

/** On GFX6 the wait for `expcnt` already stands between the two. */
function overwritesStoreData(chip: Chip, store: Instruction, inst: Instruction): boolean {
  const unit = unitOf(inst.mnemonic);
  if (unitOf(store.mnemonic) !== Unit.VectorMemory || (unit !== Unit.VectorAlu && unit !== Unit.Interpolator))
    return false;
  return store.sourceWords(3) > 2 && writesRegisters(chip, inst, store.src3, store.sourceWords(3));
}

function statesOf(inst: Instruction): number {
  return inst.mnemonic === M.s_nop ? inst.imm + 1 : 1;
}

/** The most wait states that anything could need after the instruction. */
function worstCase(chip: Chip, { mnemonic, dst, sdst }: Instruction): number {
  const unit = unitOf(mnemonic);
  const isGfx6 = chip.generation === Generation.Gfx6;
  if (unit === Unit.Interpolator) return isGfx6 ? 1 : 2;
  if (unit === Unit.VectorAlu) return isScalarRegister(dst) || sdst !== Reg.None ? 5 : isVgpr(dst) && !isGfx6 ? 2 : 0;
  if (unit !== Unit.ScalarAlu) return 0;
  return !isGfx6 ? +(dst === Reg.M0) : dst >= 0 && dst < Reg.Vcc ? 4 : 0;
}

function shortfall(chip: Chip, earlier: readonly Earlier[], reader: Instruction): number {
  let most = 0;
  for (const { inst, distance } of earlier) most = Math.max(most, distanceNeeded(chip, inst, reader) - distance);
  return most;
}

/** The same instructions some wait states later, less those that can no longer matter. */
function aged(chip: Chip, earlier: readonly Earlier[], states: number): Earlier[] {
  const live = earlier.filter(({ inst, distance }) => worstCase(chip, inst) > distance + states);
  return live.map(({ inst, distance }) => ({ inst, distance: distance + states }));
}

export function insertWaitStates(chip: Chip, instructions: readonly Instruction[]): Instruction[] {
  const inserter = new WaitStateInserter(chip);
  for (let i = 0; i < instructions.length; i++) inserter.add(instructions[i]);
  return inserter.output;
}

class WaitStateInserter {
  readonly output: Instruction[] = [];
  /** By label: what may have run just before the branches to it. */
  private readonly arriving = new Map<number, Earlier[]>();
  private readonly labelPlaces = new Map<number, number>();

  /** The instruction before, if it stores. Only falling through keeps it so: a branch is a wait state. */
  private store: Instruction | undefined;

  constructor(private readonly chip: Chip) {}

  add(inst: Instruction): void {
    let states = 0;
    if (isLabel(inst)) this.labelPlaces.set(inst.imm, this.output.length);
    else if (isBranch(inst)) states = this.branchTo(inst.imm, aged(this.chip, this.recent(), 1));
    else if (isSensitive(this.chip, inst)) states = shortfall(this.chip, this.recent(), inst);
    if (!isLabel(inst)) {
      if (this.store && overwritesStoreData(this.chip, this.store, inst)) states = Math.max(states, 1);
      this.store = inst.src3 === Reg.None ? undefined : inst;
    }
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
        for (const other of aged(this.chip, this.arriving.get(inst.imm) ?? [], distance)) found.push(other);
        continue;
      }
      if (inst.mnemonic === M.s_branch || inst.mnemonic === M.s_endpgm) break;
      if (worstCase(this.chip, inst) > distance) found.push({ inst, distance });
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
      if (isSensitive(this.chip, inst)) most = Math.max(most, shortfall(this.chip, left, inst));
      left = aged(this.chip, left, statesOf(inst));
      if (isBranch(inst)) most = Math.max(most, this.branchTo(inst.imm, left));
      if (inst.mnemonic === M.s_branch) break;
    }
    return most;
  }
}
