/** Builds ASCII and UTF-8 text in bytes, four at a time, which is faster than joining strings. */
import { ShaderError } from "../../base/errors.ts";
import { MAX_TEXT_LENGTH } from "../../base/limits.ts";
import { grown } from "../../base/scratch.ts";

const SMALLEST = 1 << 16;
/** A buffer above this size is let go when the next text starts. */
const OUTSIZED = 1 << 22;

/** Short ASCII texts that are written again and again. Each is its length and then its bytes, padded to words. */
export class Spellings {
  words: Int32Array = new Int32Array(SMALLEST / 16);
  private length = 1;

  clear(): void {
    if (this.words.length * 4 > OUTSIZED) this.words = new Int32Array(SMALLEST / 16);
    this.length = 1;
  }

  /** Returns its handle, which is never 0. */
  add(text: string): number {
    const handle = this.length;
    this.length += 1 + ((text.length + 3) >> 2);
    if (this.length >= this.words.length) this.words = grown(this.words, this.length + 1);
    const { words } = this;
    words[handle] = text.length;
    let word = 0;
    for (let i = 0; i < text.length; i++) {
      word = (i & 3 ? word : 0) | (text.charCodeAt(i) << (8 * (i & 3)));
      words[handle + 1 + (i >> 2)] = word;
    }
    return handle;
  }
}

export function digitsOf(value: number): number {
  if (value < 1e5) return value < 100 ? (value < 10 ? 1 : 2) : value < 1e3 ? 3 : value < 1e4 ? 4 : 5;
  return value < 1e7 ? (value < 1e6 ? 6 : 7) : value < 1e8 ? 8 : value < 1e9 ? 9 : 10;
}

/** Room for any one write of a fixed size, and for the padding of the others. */
const SLACK = 32;
const FOUR_SPACES = 0x20202020;

export class TextWriter {
  length = 0;
  private bytes = new Uint8Array(SMALLEST);
  private view = new DataView(this.bytes.buffer);
  private limit = SMALLEST - SLACK;

  clear(): void {
    this.length = 0;
    if (this.bytes.length > OUTSIZED) this.resize(SMALLEST);
  }

  /** A view that lasts until the next write. */
  written(): Uint8Array {
    return this.bytes.subarray(0, this.length);
  }

  /** Up to four bytes, the first in the low bits. */
  packed(word: number, count: number): void {
    this.reserve(0);
    this.view.setInt32(this.length, word, true);
    this.length += count;
  }

  /** Up to 16. */
  spaces(count: number): void {
    this.reserve(0);
    const { view, length } = this;
    for (let i = 0; i < count; i += 4) view.setInt32(length + i, FOUR_SPACES);
    this.length = length + count;
  }

  number(value: number): void {
    this.reserve(0);
    const { bytes, length } = this;
    const end = length + digitsOf(value);
    for (let at = end - 1, rest = value; at >= length; at--) {
      const tens = (rest / 10) >>> 0;
      bytes[at] = 0x30 + rest - tens * 10;
      rest = tens;
    }
    this.length = end;
  }

  spelling({ words }: Spellings, handle: number): void {
    const count = words[handle];
    this.reserve(count);
    const { view, length } = this;
    for (let i = 0, at = handle + 1; i < count; i += 4) view.setInt32(length + i, words[at++], true);
    this.length = length + count;
  }

  ascii(text: string): void {
    this.reserve(text.length);
    const { bytes, length } = this;
    for (let i = 0; i < text.length; i++) bytes[length + i] = text.charCodeAt(i);
    this.length = length + text.length;
  }

  /** The literal string in `words` from `start` to `end`, with its escapes. Returns whether it is all ASCII. */
  escaped(words: Uint32Array, start: number, end: number): boolean {
    this.reserve(8 * (end - start));
    const { bytes } = this;
    let { length } = this;
    let all = 0;
    for (let at = start * 4; at < end * 4; at++) {
      const byte = (words[at >> 2] >>> (8 * (at & 3))) & 0xff;
      if (byte === 0) break;
      if (byte === 0x22 || byte === 0x5c) bytes[length++] = 0x5c;
      bytes[length++] = byte;
      all |= byte;
    }
    this.length = length;
    return all < 0x80;
  }

  private reserve(count: number): void {
    if (this.length + count > this.limit) this.grow(this.length + count);
  }

  private grow(needed: number): void {
    checkTextLength(needed);
    this.resize(Math.min(needed * 2, MAX_TEXT_LENGTH) + SLACK);
  }

  private resize(size: number): void {
    const bytes = new Uint8Array(size);
    bytes.set(this.written());
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
    this.limit = size - SLACK;
  }
}

export function checkTextLength(length: number): void {
  if (length <= MAX_TEXT_LENGTH) return;
  const message = `the disassembly is longer than the limit of ${MAX_TEXT_LENGTH} characters`;
  throw new ShaderError({ code: "spirv/too-large", message });
}
