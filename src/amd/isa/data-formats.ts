// How descriptors and typed buffer instructions name a format.

import type { NumericKind } from "../../pipeline/formats.ts";
import { type Chip, Feature, Generation } from "./chip.ts";

/** Channel widths from the lowest bit up, by data format. Those from 16 on are for images only. */
export const DATA_FORMATS: Record<number, string> = {
  1: "8",
  2: "16",
  3: "8,8",
  4: "32",
  5: "16,16",
  6: "11,11,10",
  8: "2,10,10,10",
  9: "10,10,10,2",
  10: "8,8,8,8",
  11: "32,32",
  12: "16,16,16,16",
  13: "32,32,32",
  14: "32,32,32,32",
  16: "5,6,5",
  17: "5,5,5,1",
  18: "1,5,5,5",
  19: "4,4,4,4",
  20: "24",
  34: "9,9,9",
  57: "4,4",
};

export const NUMBER_FORMATS: Record<NumericKind, number> = {
  unorm: 0,
  snorm: 1,
  uscaled: 2,
  sscaled: 3,
  uint: 4,
  sint: 5,
  sfloat: 7,
  ufloat: 7,
  srgb: 9,
};

export function dataFormatOf(widths: readonly number[]): number | undefined {
  const found = Object.entries(DATA_FORMATS).find(([, channels]) => channels === widths.join());
  return found && Number(found[0]);
}

/**
 * From GFX10 one code counts through the pairs that exist. Each entry is a data format and the set of its number
 * formats; a plain number is where the count goes on.
 */
type FormatRun = readonly [dataFormat: number, numberFormats: number] | number;
const [FIXED, WIDE, ALL, FLOAT, UNORM, SRGB] = [0x3f, 0xb0, 0xbf, 0x80, 0x01, 0x200];
// biome-ignore format: a table
const formatRuns = (packedFloats: number, lowAlpha: number, imagesOnly: number, gap: number): FormatRun[] => [
  1, [1, FIXED], [2, ALL], [3, FIXED], [4, WIDE], [5, ALL], [6, packedFloats], [7, packedFloats], [8, lowAlpha],
  [9, FIXED], [10, FIXED], [11, WIDE], [12, ALL], [13, WIDE], [14, WIDE],
  imagesOnly, [1, SRGB], [3, SRGB], [10, SRGB],
  imagesOnly + 3 + gap, [34, FLOAT], [16, UNORM], [17, UNORM], [18, UNORM], [19, UNORM], [57, UNORM],
  imagesOnly + 12 + gap, [20, UNORM],
];

/** By generation, then by code: data format * 16 + number format. */
const unifiedFormats: number[][] = [];

function unifiedFormatsOf({ generation }: Chip): number[] {
  if (unifiedFormats[generation]) return unifiedFormats[generation];
  const pairs: number[] = [];
  for (const run of generation === Generation.Gfx10 ? formatRuns(ALL, FIXED, 128, 1) : formatRuns(FLOAT, 0x33, 64, 0)) {
    if (typeof run === "number") pairs.length = run;
    else for (let kind = 0; kind < 16; kind++) if ((run[1] >> kind) & 1) pairs.push(16 * run[0] + kind);
  }
  unifiedFormats[generation] = pairs;
  return pairs;
}

/** The format field of a typed instruction and, from GFX10, of descriptors; -1 if the chip lacks the format. */
export function formatCode(chip: Chip, dataFormat: number, numberFormat: number): number {
  if (chip.features & Feature.UnifiedFormats) return unifiedFormatsOf(chip).indexOf(16 * dataFormat + numberFormat);
  return dataFormat > 15 || numberFormat > 7 ? -1 : dataFormat + 16 * numberFormat;
}

/** The data format, which is 0 for a code that names none, and the number format. */
export function splitFormatCode(chip: Chip, code: number): [number, number] {
  if (!(chip.features & Feature.UnifiedFormats)) return [code & 15, code >> 4];
  const pair = unifiedFormatsOf(chip)[code] ?? 0;
  return [pair >> 4, pair & 15];
}
