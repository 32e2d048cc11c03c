// Reads from other lanes. Like moves, they pass the mark of an unwritten value on.
import { LANES } from "../../job/engine.ts";
import { selectBits } from "../../semantics/integer.ts";
import { DPP, DPP8, readField } from "../isa/formats.ts";
import { type Instruction, Modifier, OpSel } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { DppControl } from "../isa/operand-controls.ts";
import { Reg } from "../isa/registers.ts";
import type { Action, Step } from "./step.ts";
import { TEMPORARY, type Wave } from "./wave.ts";

const QUAD_MODE = 0x8000;
/** From GFX9, a swizzle pattern from here up rotates or transforms. */
const OTHER_MODES = 0xc000;
const NO_LANE = -1;
/** In place of a lane: the one that reads is switched off. */
const MASKED = -2;

/** What a lane gets if the one that it reads is off, or does not exist. */
enum Absent {
  Zero,
  Nothing,
}

const before = new Int32Array(LANES);
const marks = new Int32Array(2);
const written = new Int32Array(2);

/** Leaves the mask of the lanes that got a value in `written`. */
function gather(
  wave: Wave,
  to: number,
  from: number,
  laneOf: (lane: number) => number,
  absent: Absent,
  readsInactive = false,
): void {
  const row = wave.row(to);
  before.set(wave.row(from));
  marks.fill(0);
  written.fill(0);
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const source = laneOf(lane);
    const isOn = source >= 0 && (readsInactive || wave.laneBit(Reg.Exec, source) === 1);
    if (source === MASKED || (!isOn && absent === Absent.Nothing)) continue;
    row[lane] = isOn ? before[source] : 0;
    written[lane >> 5] |= 1 << lane;
    if (isOn) marks[lane >> 5] |= ((wave.unwrittenLanesOf(from, source >> 5) >>> source) & 1) << lane;
  }
  for (let half = 0; half < 2; half++) wave.markLanes(to, half, written[half], marks[half]);
}

function dppLane(control: number, lane: number): number {
  const distance = control & 15;
  const inRow = (place: number): number => (place >>> 4 === 0 ? (lane & ~15) | place : NO_LANE);
  if (control < DppControl.RowShiftLeft) return selectBits(3, control >> (2 * (lane & 3)), lane);
  if (control < DppControl.RowShiftRight) return inRow((lane & 15) + distance);
  if (control < DppControl.RowRotateRight) return inRow((lane & 15) - distance);
  if (control < DppControl.WaveShiftLeft) return inRow((lane - distance) & 15);
  if (control >= DppControl.RowShare) return control >= DppControl.RowXor ? lane ^ distance : inRow(distance);
  switch (control) {
    case DppControl.WaveShiftLeft:
      return lane === LANES - 1 ? NO_LANE : lane + 1;
    case DppControl.WaveRotateLeft:
      return (lane + 1) % LANES;
    case DppControl.WaveShiftRight:
      return lane - 1;
    case DppControl.WaveRotateRight:
      return (lane + LANES - 1) % LANES;
    case DppControl.RowMirror:
      return lane ^ 15;
    case DppControl.RowHalfMirror:
      return lane ^ 7;
    case DppControl.Broadcast15:
      return (lane & ~15) - 1;
    default:
      return lane < 32 ? NO_LANE : 31;
  }
}

/** Brings the first source to `TEMPORARY`, and narrows EXEC to the lanes that are to be written. */
export function gatherDppSource(wave: Wave, { src0, imm, modifiers }: Instruction): void {
  if (modifiers & Modifier.Dpp8) {
    const lanes = readField(DPP8.lanes, imm);
    gather(wave, TEMPORARY, src0, (lane) => selectBits(7, lanes >> (3 * (lane & 7)), lane), Absent.Zero);
    return;
  }
  const isEnabled = (lane: number): number =>
    (readField(DPP.rowMask, imm) >> (lane >> 4)) & (readField(DPP.bankMask, imm) >> ((lane >> 2) & 3)) & 1;
  const laneOf = (lane: number): number => (isEnabled(lane) ? dppLane(readField(DPP.control, imm), lane) : MASKED);
  gather(
    wave,
    TEMPORARY,
    src0,
    laneOf,
    readField(DPP.zeroFill, imm) ? Absent.Zero : Absent.Nothing,
    readField(DPP.fetchInactive, imm) === 1,
  );
  wave.setExec(written[0], written[1]);
}

function swizzle(wave: Wave, { inst: { dst, src0, imm } }: Step): void {
  if (imm >= OTHER_MODES) wave.stop("unsupported", "swizzles in a mode other than quads or bit masks");
  const laneOf = (lane: number): number =>
    imm & QUAD_MODE
      ? selectBits(3, imm >> (2 * (lane & 3)), lane)
      : selectBits(31, ((lane & imm) | (imm >> 5)) ^ (imm >> 10), lane);
  gather(wave, dst, src0, laneOf, Absent.Zero);
}

/** From GFX10 a permute stays within its half of the wave. */
function permutedLane(wave: Wave, { src0, imm }: Instruction, lane: number): number {
  return selectBits(wave.around.chip.simdLanes - 1, (wave.row(src0)[lane] + imm) >> 2, lane);
}

function permute(wave: Wave, { inst }: Step): void {
  wave.checkWritten(inst.src0);
  const sources = new Int32Array(LANES).fill(NO_LANE);
  for (const lane of wave.lanes.subarray(0, wave.laneCount)) {
    if (inst.mnemonic === M.ds_bpermute_b32) sources[lane] = permutedLane(wave, inst, lane);
    else sources[permutedLane(wave, inst, lane)] = lane;
  }
  gather(wave, inst.dst, inst.src1, (lane) => sources[lane], Absent.Zero);
}

function permuteRows(wave: Wave, step: Step): void {
  const { mnemonic, dst, src0, mask } = step.inst;
  const otherRow = mnemonic === M.v_permlanex16_b32 ? 16 : 0;
  for (const code of step.reads) if (code < Reg.V0) wave.checkWritten(code);
  const laneOf = (lane: number): number =>
    selectBits(15, wave.scalarSource(step, lane & 8 ? 2 : 1) >> (4 * (lane & 7)), lane ^ otherRow);
  gather(
    wave,
    dst,
    src0,
    laneOf,
    mask & OpSel.ZeroFill ? Absent.Zero : Absent.Nothing,
    (mask & OpSel.FetchInactive) !== 0,
  );
}

export function crossLaneAction(mnemonic: M): Action | undefined {
  switch (mnemonic) {
    case M.ds_swizzle_b32:
      return swizzle;
    case M.ds_permute_b32:
    case M.ds_bpermute_b32:
      return permute;
    case M.v_permlane16_b32:
    case M.v_permlanex16_b32:
      return permuteRows;
    case M.v_permlane64_b32:
      return (wave, { inst }) => {
        if (wave.size === LANES) gather(wave, inst.dst, inst.src0, (lane) => lane ^ 32, Absent.Zero, true);
      };
    default:
      return undefined;
  }
}
