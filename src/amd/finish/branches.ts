import { Pseudo } from "../../machine/program.ts";
import type { Chip } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import { onLaneMasks } from "../isa/lane-masks.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { traitsOf, Unit, unitOf } from "../isa/table.ts";
import { EdgeFlag } from "../machine.ts";
import { invertedBranch } from "./expand.ts";

/** Skipping this few instructions costs about as much as running them for no lane. */
const NOT_WORTH_SKIPPING = 8;

export function isLabel(inst: Instruction): boolean {
  return (inst.mnemonic as number) === Pseudo.Label;
}

export function isBranch(inst: Instruction): boolean {
  return inst.mnemonic >= M.s_branch && inst.mnemonic <= M.s_cbranch_execnz;
}

/** Removes the branches and the writes to EXEC that make no difference. It works from the end. */
export function simplifyBranches(chip: Chip, instructions: readonly Instruction[]): Instruction[] {
  const move = onLaneMasks(chip, M.s_mov_b64);
  /** In reverse, so that what follows the instruction at hand is on top. */
  const kept: Instruction[] = [];
  for (let i = instructions.length - 1; i >= 0; i--) {
    const inst = instructions[i];
    if (isBranch(inst)) {
      if (isLabelWithin(kept, kept.length - 1, inst.imm, inst.mask & EdgeFlag.OptionalSkip ? NOT_WORTH_SKIPPING : 0))
        continue;
      const next = kept[kept.length - 1];
      if (
        inst.mnemonic !== M.s_branch &&
        next.mnemonic === M.s_branch &&
        isLabelWithin(kept, kept.length - 2, inst.imm, 0)
      ) {
        next.mnemonic = invertedBranch(inst.mnemonic);
        continue;
      }
    } else if (inst.mnemonic === move && inst.dst === Reg.Exec && ignoresExec(kept, move)) {
      continue;
    }
    kept.push(inst);
  }
  return kept.reverse();
}

/** Whether `label` comes after at most `reach` instructions that are harmless with no lane active. */
function isLabelWithin(kept: readonly Instruction[], top: number, label: number, reach: number): boolean {
  for (let n = top, left = reach; n >= 0; n--) {
    const inst = kept[n];
    if (isLabel(inst)) {
      if (inst.imm === label) return true;
      if (left < reach) return false;
    } else if (left-- === 0 || !isHarmless(inst)) {
      return false;
    }
  }
  return false;
}

function isHarmless({ mnemonic }: Instruction): boolean {
  if (mnemonic < 0 || mnemonic === M.v_readfirstlane_b32 || traitsOf(mnemonic) & Trait.OneLane) return false;
  const unit = unitOf(mnemonic);
  return unit === Unit.ScalarAlu || unit === Unit.VectorAlu || unit === Unit.Interpolator;
}

function ignoresExec(kept: readonly Instruction[], move: M): boolean {
  const next = kept.findLast((inst) => !isLabel(inst));
  if (next?.mnemonic === move) return next.dst === Reg.Exec && next.src0 !== Reg.Exec;
  return next?.mnemonic === M.s_endpgm;
}
