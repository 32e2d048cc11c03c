import { CHIPS, findChip } from "../amd/isa/chip.ts";
import type { Field } from "../job/field.ts";

/** `target` is a known target or engine. Only AMD's chips have a choice. */
export function readWaveSize(field: Field, target: string): 32 | 64 | undefined {
  if (!field.given) return undefined;
  const size = field.oneOf([32, 64] as const);
  if (findChip(target, size)) return size;
  const first = CHIPS.find(({ waveSize }) => waveSize === size)?.name;
  throw field.error(
    "wave-size",
    `cannot be set to ${size} for ${target}; the first target that takes ${size} is ${first}`,
  );
}
