/** The physical layout of a module: bytes, words, the header and literal strings. */
import { ShaderError } from "../base/errors.ts";
import { MAX_INSTRUCTIONS, MAX_MODULE_BYTES } from "../base/limits.ts";
import { utf8 } from "../base/text.ts";
import { opcodeName } from "./grammar.ts";
import { OPCODE_LIMIT, SHAPE_PAIRS } from "./shapes.generated.ts";

export const MAGIC = 0x07230203;
export const SWAPPED_MAGIC = 0x03022307;
export const HEADER_WORDS = 5;
export const LATEST_MINOR_VERSION = 6;
export const LATEST_VERSION = `1.${LATEST_MINOR_VERSION}`;

export type ByteOrder = "little" | "big";

export function damaged(cause: string, message: string, word: number, instruction?: string): ShaderError {
  return new ShaderError({ code: `spirv/${cause}`, message, at: { word, instruction } });
}

/** The byte order that the magic number shows, if the bytes start with it. */
export function byteOrderOf(bytes: Uint8Array): ByteOrder | undefined {
  const first = bytes[0] | (bytes[1] << 8) | (bytes[2] << 16) | (bytes[3] << 24);
  return first === MAGIC ? "little" : first === SWAPPED_MAGIC ? "big" : undefined;
}

/** Checks the header and gives the words. They are a view of aligned little-endian input, and otherwise a copy. */
export function wordsOf(bytes: Uint8Array): Uint32Array {
  const order = byteOrderOf(bytes);
  if (order === undefined) throw damaged("not-spirv", "this does not start as a SPIR-V binary does", 0);
  checkModuleSize(bytes.length);
  const count = bytes.length >>> 2;
  if (count < HEADER_WORDS) throw damaged("truncated", "the module is cut short in its header", count);
  if (bytes.length & 3) {
    throw damaged("truncated", `the module is cut short: ${bytes.length} bytes are not a whole number of words`, count);
  }
  let words: Uint32Array;
  if (order === "little" && (bytes.byteOffset & 3) === 0) {
    words = new Uint32Array(bytes.buffer, bytes.byteOffset, count);
  } else {
    words = new Uint32Array(new Uint8Array(bytes).buffer);
    if (order === "big") swapBytes(words);
  }
  const version = words[1];
  if ((version & 0xffff00ff) !== 0x10000 || version > 0x10000 + (LATEST_MINOR_VERSION << 8)) {
    const known = `SPIR-V 1.0 to ${LATEST_VERSION}`;
    throw damaged("version", `the version word 0x${version.toString(16).padStart(8, "0")} is none of ${known}`, 1);
  }
  if (count > MAX_INSTRUCTIONS) checkInstructionCount(words);
  return words;
}

export function checkModuleSize(bytes: number): void {
  if (bytes <= MAX_MODULE_BYTES) return;
  const message = `the module has ${bytes} bytes, and the limit is ${MAX_MODULE_BYTES}`;
  throw new ShaderError({ code: "spirv/too-large", message });
}

function checkInstructionCount(words: Uint32Array): void {
  for (let at = HEADER_WORDS, count = 0; words[at] >>> 16 > 0; at += words[at] >>> 16) {
    if (++count > MAX_INSTRUCTIONS) throw tooManyInstructions();
  }
}

export function tooManyIds(): ShaderError {
  return new ShaderError({ code: "limit/ids", message: `the module names more than ${MAX_INSTRUCTIONS} ids` });
}

export function tooManyInstructions(): ShaderError {
  const message = `the module has more than ${MAX_INSTRUCTIONS} instructions`;
  return new ShaderError({ code: "limit/instructions", message });
}

/** A copy of the words as bytes. */
export function bytesOf(words: Uint32Array, order: ByteOrder = "little"): Uint8Array {
  const copy = words.slice();
  if (order === "big") swapBytes(copy);
  return new Uint8Array(copy.buffer);
}

function swapBytes(words: Uint32Array): void {
  const view = new DataView(words.buffer, words.byteOffset, words.byteLength);
  for (let i = 0; i < words.length; i++) words[i] = view.getUint32(i * 4, false);
}

let shapes: Uint8Array | undefined;

/** By opcode: 4 times the least word count, plus the word that holds the result id (0 if none). */
export function instructionShapes(): Uint8Array {
  if (shapes === undefined) {
    // An opcode outside the grammar needs one word and has no known result.
    shapes = new Uint8Array(OPCODE_LIMIT + 1).fill(4);
    for (let i = 0; i < SHAPE_PAIRS.length; i += 2) shapes[SHAPE_PAIRS[i]] = SHAPE_PAIRS[i + 1];
  }
  return shapes;
}

/** The word of an instruction that holds its result id: 1, 2 (after a result type), or 0 if it has none. */
export function resultPosition(opcode: number): number {
  return instructionShapes()[Math.min(opcode, OPCODE_LIMIT)] & 3;
}

/** The refusal for an instruction that is shorter than its opcode allows, or runs past the end. */
export function badWordCount(words: Uint32Array, at: number): ShaderError {
  const count = words[at] >>> 16;
  const name = opcodeName(words[at] & 0xffff);
  if (count === 0) return damaged("word-count", "an instruction has a word count of 0", at, name);
  const left = words.length - at;
  if (count > left) {
    return damaged("truncated", `the module is cut short: an instruction has ${left} of its ${count} words`, at, name);
  }
  return damaged("word-count", `a word count of ${count} is too small for the instruction's operands`, at, name);
}

/** The offset just past the literal string at `at`, or `end + 1` if it is not terminated before `end`. */
export function stringEnd(words: Uint32Array, at: number, end: number): number {
  let next = at;
  while (next < end && ((words[next] - 0x01010101) & ~words[next] & 0x80808080) === 0) next++;
  return next + 1;
}

/** The literal string at `at`. One that lacks its terminator stops at `end`. */
export function stringAt(words: Uint32Array, at: number, end: number): string {
  let text = "";
  for (let next = at; next < end; next++) {
    const word = words[next];
    // Names are short and ASCII, and a decoder costs more than all their characters.
    if (word & 0x80808080 || next - at > 16) return decodeString(words, at, end);
    for (let shift = 0; shift < 32; shift += 8) {
      const byte = (word >>> shift) & 0xff;
      if (byte === 0) return text;
      text += String.fromCharCode(byte);
    }
  }
  return text;
}

function decodeString(words: Uint32Array, at: number, end: number): string {
  const bytes = new Uint8Array(words.buffer, words.byteOffset + at * 4, (Math.min(end, words.length) - at) * 4);
  const terminator = bytes.indexOf(0);
  return utf8(terminator < 0 ? bytes : bytes.subarray(0, terminator));
}
