import { decode } from "../../src/adreno/isa/decode.ts";
import type { Instruction } from "../../src/adreno/isa/instruction.ts";
import type { Row } from "../../src/adreno/isa/table.ts";
import type { Random } from "../support/seeded-values.ts";

export interface Sample {
  low: number;
  high: number;
  inst: Instruction;
}

const FLIPS_PER_SAMPLE = 40;

/** Encodings of one row, met on a random walk that flips a bit at a time and keeps to that row. */
export function sampleWords({ mnemonic, fixed }: Row, count: number, random: Random): Sample[] {
  const samples: Sample[] = [];
  let current = { low: fixed.low >>> 0, high: fixed.high >>> 0 };
  for (let flips = 0; samples.length < count; flips++) {
    const bit = Math.floor(64 * random());
    const low = (current.low ^ (bit < 32 ? 1 << bit : 0)) >>> 0;
    const high = (current.high ^ (bit < 32 ? 0 : 1 << bit)) >>> 0;
    const inst = decode(low, high);
    if (inst?.mnemonic !== mnemonic) continue;
    current = { low, high };
    if (flips >= FLIPS_PER_SAMPLE * samples.length) samples.push({ low, high, inst });
  }
  return samples;
}
