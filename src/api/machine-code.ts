/** Raw machine code as text, and Adreno's text as code. */

import { assembleListing, listCode } from "../adreno/isa/listing.ts";
import { CHIP_NAMES, type Chip, type ChipName, type WaveSize } from "../amd/isa/chip.ts";
import { listing } from "../amd/isa/listing.ts";
import { chipOf } from "../amd/program.ts";
import { ShaderError } from "../base/errors.ts";
import { checkInputSize } from "../spirv/read.ts";

/** Other keys are allowed, so that a compiled stage or the options of `compile` will do. */
export interface CodeOptions {
  target: ChipName | "a740";
  /** Whether lane masks are one SGPR or two; 64 by default. The bytes do not tell. */
  waveSize?: WaveSize;
}

export const CODE_TARGETS = [...CHIP_NAMES, "a740"] as const;

/** Far beyond any real shader. Its listing is some ten times as long. */
const MAX_CODE_BYTES = 1 << 24;
const ADRENO_INSTRUCTION_BYTES = 8;
/** The bytes after the last whole Adreno instruction. They end the text. */
const LAST_BYTES = /^[ \t]*\.byte (\d{1,3}(?:, ?\d{1,3}){0,6})[ \t]*(?:;.*)?$/m;

function refuse(code: string, message: string, hint?: string): never {
  throw new ShaderError({ code, message, hint });
}

/** The AMD chip, or undefined for Adreno. */
export function chipFor(options: CodeOptions): Chip | undefined {
  const { target, waveSize = 64 } = options ?? {};
  if (!CODE_TARGETS.includes(target))
    refuse("options/target", `the target must be one of ${CODE_TARGETS.join(", ")}, not ${JSON.stringify(target)}`);
  if (waveSize !== 32 && waveSize !== 64) refuse("options/wave-size", "the wave size must be 32 or 64");
  if (target !== "a740") return chipOf({ target, waveSize });
  return waveSize === 64 ? undefined : refuse("options/wave-size", "a740 has no waves of 32 lanes");
}

/**
 * Any bytes as a listing that assembles back to them: with llvm-mc for AMD, and with `assembleCode` for Adreno.
 * Words that are no instruction are listed as data, and marked.
 */
export function disassembleCode(code: Uint8Array, options: CodeOptions): string {
  const chip = chipFor(options);
  if (!(code instanceof Uint8Array)) refuse("options/code", "the code must be a Uint8Array");
  if (code.length > MAX_CODE_BYTES) refuse("input/too-large", `the code is past the limit of ${MAX_CODE_BYTES} bytes`);
  if (chip) return listing(chip, code);
  const whole = code.length - (code.length % ADRENO_INSTRUCTION_BYTES);
  const text = listCode(new Uint32Array(new Uint8Array(code.subarray(0, whole)).buffer));
  return whole === code.length ? text : `${text}.byte ${code.subarray(whole).join(", ")} ; no instruction\n`;
}

/** The bytes of an Adreno listing. */
export function assembleCode(text: string, options: { target: "a740" }): Uint8Array {
  if (chipFor(options))
    refuse("options/target", "only a740 code is assembled", `For ${options.target}, llvm-mc takes the listings.`);
  if (typeof text !== "string") refuse("options/text", "the text must be a string");
  checkInputSize(text.length);
  const last = LAST_BYTES.exec(text);
  const given = last?.[1].split(",").map(Number) ?? [];
  // Anywhere else, or with other numbers, the line is left to be refused as no instruction.
  const ends = last && given.every((byte) => byte < 256) && text.slice(last.index + last[0].length).trim() === "";
  const words = assembleListing(ends ? text.slice(0, last.index) : text);
  const rest = ends ? given : [];
  const code = new Uint8Array(words.byteLength + rest.length);
  code.set(new Uint8Array(words.buffer));
  code.set(rest, words.byteLength);
  return code;
}
