import { Lines } from "../base/text.ts";
import type { Annotate } from "../machine/annotate.ts";
import { hex, listCode, PADDING_LINE } from "./isa/listing.ts";
import type { AdrenoProgram } from "./program.ts";

/** The constant file's plan, then the instructions, then any constant data. */
export function adrenoListing({ code, ir3 }: AdrenoProgram, annotate?: Annotate): string {
  const { allocations, immediates, constant_data_offset, constant_data_bytes } = ir3;
  let text = "";
  for (const { name, begin, bytes } of allocations)
    if (bytes > 0) text += `; ${name} c${begin / 16}.x (${bytes / 16} vec4)\n`;
  for (let first = 0; first < immediates.padded_words; first += 4) {
    const register = (immediates.destination_begin + 4 * first) / 16;
    text += `@const(c${register}.x) ${immediates.values
      .slice(first, first + 4)
      .map((word) => `0x${hex(word)}`)
      .join(", ")}\n`;
  }
  const words = new Uint32Array(new Uint8Array(code).buffer);
  text += listCode(words.subarray(0, ir3.code_dwords), annotate);
  text += `${PADDING_LINE}\n`;
  if (constant_data_bytes === 0) return text;
  const data = new Lines();
  for (let low = constant_data_offset / 4; low < words.length; low += 2) {
    data.add(`raw 0x${hex(words[low + 1])}${hex(words[low])}`);
  }
  return `${text}; constant data\n${data.text}`;
}
