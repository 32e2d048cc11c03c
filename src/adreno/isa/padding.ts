import { alignUp } from "../../semantics/integer.ts";

/** A group of 16 instructions. */
export const GROUP_BYTES = 128;
/** Four nops follow the code, since the chip fetches past its end. */
const TRAILING_BYTES = 32;

/** The length of the code with the zeros that must follow it. */
export function paddedBytes(codeBytes: number): number {
  return alignUp(codeBytes + TRAILING_BYTES, GROUP_BYTES);
}
