// Vector instructions that only copy bits. They pass the mark of an unwritten value on, and leave the stop to its user.
import { SIGN_BIT } from "../../semantics/bits.ts";
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isVgpr, Reg } from "../isa/registers.ts";
import { crossLaneAction } from "./cross-lane.ts";
import { readMask, sourceLanes, unwrittenLanes } from "./operands.ts";
import type { Action, Step } from "./step.ts";
import type { Wave } from "./wave.ts";

export function moveAction(mnemonic: M): Action | undefined {
  switch (mnemonic) {
    case M.v_mov_b32:
      return (wave, step) => {
        for (let half = 0; half < 2; half++) copyLanes(wave, step, 0, step.inst.dst, half, wave.exec(half));
      };
    case M.v_swap_b32:
      return swap;
    case M.v_cndmask_b32:
      return select;
    case M.v_readfirstlane_b32:
      return (wave, step) => readLane(wave, step, wave.laneCount > 0 ? wave.lanes[0] : 0);
    case M.v_readlane_b32:
      return (wave, step) => readLane(wave, step, namedLane(wave, step));
    case M.v_writelane_b32:
      return (wave, step) => {
        const lane = namedLane(wave, step);
        copyLanes(wave, step, 0, step.inst.dst, lane >> 5, 1 << lane);
      };
    case M.v_movrels_b32:
    case M.v_movreld_b32:
    case M.v_movrelsd_b32:
      return moveRelative;
    default:
      return crossLaneAction(mnemonic);
  }
}

/** Copies a source to the lanes in one half of a mask. */
function copyLanes(wave: Wave, step: Step, index: number, to: number, half: number, mask: number): void {
  if (mask === 0) return;
  const { modifiers } = step.inst;
  const kept = modifiers & (Modifier.Abs0 << index) ? ~SIGN_BIT : -1;
  const flipped = modifiers & (Modifier.Neg0 << index) ? SIGN_BIT : 0;
  const from = sourceLanes(wave, step, index);
  const row = wave.row(to);
  for (let lane = 32 * half; lane < 32 * half + 32; lane++) {
    if ((mask >>> lane) & 1) row[lane] = (from[lane] & kept) ^ flipped;
  }
  wave.markLanes(to, half, mask, unwrittenLanes(wave, step, index, half));
}

function select(wave: Wave, step: Step): void {
  const mask = readMask(wave, step, 2);
  for (let half = 0; half < 2; half++) {
    copyLanes(wave, step, 0, step.inst.dst, half, wave.exec(half) & ~mask[half]);
    copyLanes(wave, step, 1, step.inst.dst, half, wave.exec(half) & mask[half]);
  }
}

function namedLane(wave: Wave, step: Step): number {
  if (step.inst.src1 < Reg.Zero) wave.checkWritten(step.inst.src1);
  return wave.scalarSource(step, 1) & (wave.size - 1);
}

function readLane(wave: Wave, step: Step, lane: number): void {
  // Subgroup operations read lanes that are off, and blocks that EXEC has emptied still run: neither is a fault.
  const isUnwritten = (unwrittenLanes(wave, step, 0, lane >> 5) >>> lane) & wave.laneBit(Reg.Exec, lane);
  wave.setScalar(step.inst.dst, sourceLanes(wave, step, 0)[lane], -isUnwritten);
}

function moveRelative(wave: Wave, step: Step): void {
  const { mnemonic, dst, src0 } = step.inst;
  wave.checkWritten(Reg.M0);
  const shift = wave.scalars[Reg.M0] >>> 0;
  const to = mnemonic === M.v_movrels_b32 ? dst : dst + shift;
  wave.checkLateAccess(step, to, true);
  if (mnemonic === M.v_movreld_b32 || !isVgpr(src0)) {
    for (let half = 0; half < 2; half++) copyLanes(wave, step, 0, to, half, wave.exec(half));
    return;
  }
  wave.checkLateAccess(step, src0 + shift, false);
  for (let i = 0; i < wave.laneCount; i++) wave.row(to)[wave.lanes[i]] = wave.row(src0 + shift)[wave.lanes[i]];
  for (let half = 0; half < 2; half++)
    wave.markLanes(to, half, wave.exec(half), wave.unwrittenLanesOf(src0 + shift, half));
}

function swap(wave: Wave, step: Step): void {
  const { dst, src0 } = step.inst;
  const old = wave.row(dst).slice();
  for (let half = 0; half < 2; half++) {
    const unwritten = wave.unwrittenLanesOf(dst, half);
    copyLanes(wave, step, 0, dst, half, wave.exec(half));
    wave.markLanes(src0, half, wave.exec(half), unwritten);
  }
  for (let i = 0; i < wave.laneCount; i++) wave.row(src0)[wave.lanes[i]] = old[wave.lanes[i]];
}
