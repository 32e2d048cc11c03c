// The MODE register. PGM_RSRC1 gives its first value.
import { hex } from "../isa/print-operands.ts";
import type { Wave } from "./wave.ts";

export enum Mode {
  Rounding = 0xf,
  KeepsInputDenormals32 = 1 << 4,
  KeepsOutputDenormals32 = 1 << 5,
  /** These two cover half floats too. */
  KeepsInputDenormals64 = 1 << 6,
  KeepsOutputDenormals64 = 1 << 7,
  /** The clamp modifier turns NaN into 0. */
  Dx10Clamp = 1 << 8,
}

export const MODE_REGISTER = 1;

export function initialMode(rsrc1: number): number {
  const dx10Clamp = (rsrc1 >> 21) & 1;
  const ieee = (rsrc1 >> 23) & 1;
  return ((rsrc1 >> 12) & 0xff) | (dx10Clamp << 8) | (ieee << 9);
}

export function setMode(wave: Wave, mode: number): void {
  if (mode & Mode.Rounding) wave.stop("unsupported", "asks for a rounding mode other than nearest even");
  if (mode >>> 9 !== 0) wave.stop("unsupported", `asks for IEEE mode or exceptions (MODE ${hex(mode)})`);
  wave.mode = mode;
}
