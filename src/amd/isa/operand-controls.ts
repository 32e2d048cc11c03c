// The `imm` of a vector instruction under DPP or SDWA: the extra word, less what an `Instruction` holds elsewhere.
import { DPP, SDWA } from "./formats.ts";

/** The first of each kind of DPP control. A row is 16 lanes, and a shift to the right reads from lower lanes. */
export enum DppControl {
  /** Plus two bits for each lane of a quad. */
  Quad = 0,
  /** Each plus a distance from 1 to 15. */
  RowShiftLeft = 0x100,
  RowShiftRight = 0x110,
  RowRotateRight = 0x120,
  WaveShiftLeft = 0x130,
  WaveRotateLeft = 0x134,
  WaveShiftRight = 0x138,
  WaveRotateRight = 0x13c,
  RowMirror = 0x140,
  RowHalfMirror = 0x141,
  /** Lane 15 of each row goes to the next row, or lane 31 to the last two. */
  Broadcast15 = 0x142,
  Broadcast31 = 0x143,
  /** Each plus a lane number. */
  RowShare = 0x150,
  RowXor = 0x160,
}

/** Lanes outside the masks stay as they are. So do those whose source is off or out of range, unless `zeroFill`. */
export function dppImmediate(control: number, zeroFill = true, rowMask = 15, bankMask = 15): number {
  return (control << DPP.control) | (+zeroFill << DPP.zeroFill) | (rowMask << DPP.rowMask) | (bankMask << DPP.bankMask);
}

export enum SdwaSelect {
  Byte0,
  Byte1,
  Byte2,
  Byte3,
  Word0,
  Word1,
  Dword,
}

/** What becomes of the result's other bits. */
export enum SdwaUnused {
  Pad,
  SignExtend,
  Preserve,
}

/** Give 0 for a source that the instruction lacks, and for the result of a comparison. */
export function sdwaImmediate(first: number, second: number, result: SdwaSelect, unused = SdwaUnused.Pad): number {
  return (
    (first << SDWA.select[0]) | (second << SDWA.select[1]) | (result << SDWA.dstSelect) | (unused << SDWA.dstUnused)
  );
}

/** The bits of the extra word that `imm` keeps. */
export const DPP_BITS = 0xff0dff00 | 0;
export const DPP8_BITS = 0xffffff00 | 0;
export const SDWA_SOURCE_BITS = [0x000f0000, 0x0f000000];
export const SDWA_RESULT_BITS = 0x1f00;
