import type { Chip } from "./chip.ts";
import { Mnemonic } from "./mnemonic.ts";

const narrowed: Mnemonic[] = [];

/** The form of a 64-bit scalar instruction, such as `s_and_b64` or `s_cmp_lg_u64`, that works on the chip's lane masks. */
export function onLaneMasks(chip: Chip, wide: Mnemonic): Mnemonic {
  if (chip.waveSize === 64) return wide;
  narrowed[wide] ??= Mnemonic[Mnemonic[wide].replace(/64$/, "32") as keyof typeof Mnemonic];
  return narrowed[wide];
}
