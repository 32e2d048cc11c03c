/** Takes a shader in whatever form a user has it. The content decides, never a file's name. */
import { ShaderError } from "../base/errors.ts";
import { MAX_INPUT_BYTES } from "../base/limits.ts";
import { byteOrderOf, damaged, MAGIC, SWAPPED_MAGIC } from "./binary.ts";
import { foreignBinary, foreignText } from "./foreign.ts";
import { readHexDump } from "./hex-dump.ts";
import { type AssembleOptions, assembleText } from "./text/assemble.ts";

/** UTF-8, or the UTF-16 that its byte order mark shows. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  const mark = (bytes[0] << 8) | bytes[1];
  return new TextDecoder(mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8").decode(bytes);
}

export function checkInputSize(byteLength: number): void {
  if (byteLength <= MAX_INPUT_BYTES) return;
  throw new ShaderError({
    code: "input/too-large",
    message: `the input is past the limit of ${MAX_INPUT_BYTES} bytes`,
  });
}

/** Whether the first line that is not blank or a `;` comment starts an instruction. Comments alone count too. */
function isAssembly(text: string): boolean {
  const first = text.search(/^[ \t]*[^\s;]/m);
  return first < 0 || /^\s*(Op[A-Z]|%[^\s=]+\s*=|!\d)/.test(text.slice(first, first + 10_000));
}

/** A binary cut within its magic number, or one whose magic number alone is wrong. */
function damagedMagic(bytes: Uint8Array): ShaderError | undefined {
  const startsAs = (magic: number): boolean => bytes.every((byte, i) => byte === ((magic >>> (8 * i)) & 0xff));
  if (bytes.length < 4 && (startsAs(MAGIC) || startsAs(SWAPPED_MAGIC))) {
    return damaged("truncated", "the module is cut short in its header", 0);
  }
  const hasVersion = bytes[4] === 0 && bytes[7] === 0 && bytes[6] === 1 && bytes[5] <= 6;
  const hasMostOfMagic = [0, 1, 2, 3].filter((i) => bytes[i] === ((MAGIC >>> (8 * i)) & 0xff)).length >= 2;
  return hasVersion && hasMostOfMagic ? damaged("header", "the SPIR-V header's first word is damaged", 0) : undefined;
}

/**
 * The SPIR-V binary that the bytes are or spell, not yet checked. A binary comes back as it is.
 * By default, ids that a text writes as numbers keep them, so that messages name them as the user does.
 */
export function readShader(bytes: Uint8Array, options: AssembleOptions = PRESERVE_IDS): Uint8Array {
  return byteOrderOf(bytes) === undefined ? readOtherForm(bytes, options) : bytes;
}

const PRESERVE_IDS: AssembleOptions = { preserveIds: true };

function readOtherForm(bytes: Uint8Array, options: AssembleOptions): Uint8Array {
  checkInputSize(bytes.length);
  const refusal = bytes.length === 0 ? undefined : (foreignBinary(bytes) ?? damagedMagic(bytes));
  if (refusal !== undefined) throw refusal;
  const text = decodeText(bytes);
  if (!/\S/.test(text)) throw new ShaderError({ code: "input/empty", message: "the input is empty" });
  if (isAssembly(text)) return assembleText(text, options);
  const binary = readHexDump(text);
  if (binary === undefined) throw foreignText(text);
  return binary;
}
