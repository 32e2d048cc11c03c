// How descriptors and typed buffer instructions name a format.
import type { NumericKind } from "../../pipeline/formats.ts";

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
