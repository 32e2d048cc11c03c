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

export function insertWaitStates(instructions: readonly Instruction[]): Instruction[] {
  const output: Instruction[] = [];
  /** By label: what may have run just before the branches to it. */
  const arriving = new Map<number, Earlier[]>();
  const labelPlaces = new Map<number, number>();

  /** What may have run in the last few wait states, along any path to the end of the output. */
  const recent = (): Earlier[] => {
    const found: Earlier[] = [];
    for (let n = output.length - 1, distance = 0; n >= 0 && distance < LONGEST; n--) {
      const inst = output[n];
      if (isLabel(inst)) {
        for (const other of arriving.get(inst.imm) ?? []) {
          if (other.distance + distance < LONGEST)
            found.push({ inst: other.inst, distance: other.distance + distance });
        }
        continue;
      }
      if (inst.mnemonic === M.s_branch || inst.mnemonic === M.s_endpgm) break;
      if (unitOf(inst.mnemonic) !== Unit.Control) found.push({ inst, distance });
      distance += statesOf(inst);
    }
    return found;
  };
  const pad = (states: number): void => {
    if (states <= 0) return;
    const nop = newInstruction(M.s_nop);
    nop.imm = states - 1;
    output.push(nop);
  };
  const shortfall = (earlier: readonly Earlier[], reader: Instruction): number =>
    earlier.reduce((most, { inst, distance }) => Math.max(most, distanceNeeded(inst, reader) - distance), 0);

  /** For a back edge, whose target's code is already out. Past a branch there, it assumes the worst. */
  const shortfallAt = (place: number, earlier: readonly Earlier[]): number => {
    let most = 0;
    for (let n = place, between = 1; between < LONGEST && n < output.length; n++) {
      const inst = output[n];
      if (isLabel(inst)) continue;
      if (isSensitive(inst)) most = Math.max(most, shortfall(earlier, inst) - between);
      between += statesOf(inst);
      if (!isBranch(inst)) continue;
      return earlier.reduce((worst, other) => Math.max(worst, worstCase(other.inst) - other.distance - between), most);
    }
    return most;
  };

  for (let i = 0; i < instructions.length; i++) {
    const inst = instructions[i];
    if (isLabel(inst)) {
      labelPlaces.set(inst.imm, output.length);
    } else if (isBranch(inst)) {
      const earlier = recent();
      const place = labelPlaces.get(inst.imm);
      if (place !== undefined) pad(shortfallAt(place, earlier));
      else {
        const list = arriving.get(inst.imm) ?? [];
        for (const other of earlier) if (worstCase(other.inst) > ++other.distance) list.push(other);
        arriving.set(inst.imm, list);
      }
    } else if (isSensitive(inst)) {
      pad(shortfall(recent(), inst));
    }
    output.push(inst);
  }
  return output;
}

/** The most wait states that anything could need after the instruction. */
function worstCase({ mnemonic, dst, sdst }: Instruction): number {
  const unit = unitOf(mnemonic);
  // No instruction that we emit takes VCC or EXEC as an address, a descriptor or a lane number.
  const writesSgpr = (dst >= 0 && dst < Reg.Vcc) || (sdst >= 0 && sdst < Reg.Vcc);
  if (unit === Unit.VectorAlu) return writesSgpr ? 5 : 0;
  return unit === Unit.ScalarAlu && writesSgpr ? 4 : 0;
}
