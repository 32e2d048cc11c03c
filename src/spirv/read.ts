/** Takes a shader in whatever form a user has it. The content decides, never a file's name. */
import { ShaderError } from "../base/errors.ts";
import { MAX_INPUT_BYTES } from "../base/limits.ts";
import { byteOrderOf, damaged, HEADER_WORDS, LATEST_VERSION, MAGIC, SWAPPED_MAGIC, stringEnd } from "./binary.ts";
import { Op, StorageClass } from "./enums.generated.ts";
import { foreignBinary, foreignText } from "./foreign.ts";
import { readHexDump } from "./hex-dump.ts";
import { assembleText } from "./text/assemble.ts";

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

/** Undoes spirv-dis's colours and old Macs' line ends. Strings in a clean text may hold either, and stay as they are. */
function plainText(text: string): string {
  const lines = text.includes("\n") ? text : text.replaceAll("\r", "\n");
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the escape character starts each colour code
  return lines.split('"', 1)[0].includes("\u001b[") ? lines.replace(/\u001b\[[\d;]*m/g, "") : lines;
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
 * From SPIR-V 1.4 an entry point lists every global that it uses, and before that only inputs and outputs.
 * A text that names no version gets one under which its lists are right.
 */
function versionByInterface(words: Uint32Array): string {
  const listed = new Set<number>();
  let hasOtherGlobals = false;
  for (let at = HEADER_WORDS, end = at; at < words.length; at = end) {
    const opcode = words[at] & 0xffff;
    end = Math.min(at + (words[at] >>> 16), words.length);
    if (opcode === Op.Function || end === at) break;
    if (opcode === Op.EntryPoint) {
      for (const id of words.subarray(stringEnd(words, at + 3, end), end)) listed.add(id);
    } else if (opcode === Op.Variable || opcode === Op.UntypedVariableKHR) {
      if (words[at + 3] === StorageClass.Input || words[at + 3] === StorageClass.Output) continue;
      if (listed.has(words[at + 2])) return LATEST_VERSION;
      hasOtherGlobals = true;
    }
  }
  return hasOtherGlobals ? "1.3" : LATEST_VERSION;
}

/** Ids that the text writes as numbers keep them, so that messages name them as the user does. */
function assembleAsWritten(text: string): Uint8Array {
  return assembleText(text, { preserveIds: true }, versionByInterface);
}

/** The SPIR-V binary that the bytes are or spell, not yet checked. A binary comes back as it is. */
export function readShader(bytes: Uint8Array, assemble: (text: string) => Uint8Array = assembleAsWritten): Uint8Array {
  if (byteOrderOf(bytes) !== undefined) return bytes;
  checkInputSize(bytes.length);
  const refusal = bytes.length === 0 ? undefined : (foreignBinary(bytes) ?? damagedMagic(bytes));
  if (refusal !== undefined) throw refusal;
  const text = plainText(decodeText(bytes));
  if (!/\S/.test(text)) throw new ShaderError({ code: "input/empty", message: "the input is empty" });
  if (isAssembly(text)) return assemble(text);
  const binary = readHexDump(text);
  if (binary === undefined) throw foreignText(text);
  return binary;
}
