import { ShaderError } from "../../base/errors.ts";
import { utf8 } from "../../base/text.ts";
import type { Row, Table } from "../grammar.ts";

export enum Char {
  Newline = 0x0a,
  Space = 0x20,
  Bang = 0x21,
  Quote = 0x22,
  Percent = 0x25,
  Zero = 0x30,
  Nine = 0x39,
  Semicolon = 0x3b,
  Equals = 0x3d,
  UpperA = 0x41,
  UpperO = 0x4f,
  UpperZ = 0x5a,
  Backslash = 0x5c,
  LowerP = 0x70,
  Bar = 0x7c,
}

/** After the text: a blank that ends a token, a line break that ends a comment, and a mark that ends the blanks. */
const SENTINELS = [Char.Space, Char.Newline, Char.Bang, 0, 0, 0, 0];
const FOUR_SPACES = 0x20202020;
const BORROWED_BYTES = 1 << 21;
const BUCKETS = 1 << 11;

/** A word of the grammar that has been met, so that it can be found by its hash with no string made. */
interface Word {
  table: Table;
  bytes: Uint8Array;
  row: Row;
  next: Word | undefined;
}

const vocabulary: (Word | undefined)[] = [];
let borrowed: Uint8Array | undefined;

/** A cursor over the tokens of assembly text, as UTF-8. It holds positions, and makes a string only when asked. */
export class Lexer {
  readonly bytes: Uint8Array;
  readonly length: number;
  start = 0;
  end = 0;
  /** The current token's first byte, or 0 at the end of the text. */
  first = 0;
  /** Of the current token, unless that is a string. */
  hash = 0;
  /** Where the token after the current one starts. */
  private following: number;
  private readonly view: DataView;
  /** The text, if its characters are its bytes. */
  private readonly ascii: string | undefined;

  constructor(text: string) {
    const encoder = new TextEncoder();
    borrowed ??= new Uint8Array(BORROWED_BYTES + SENTINELS.length);
    const room = Math.max(text.length, BORROWED_BYTES);
    let bytes = room === BORROWED_BYTES ? borrowed : new Uint8Array(room + SENTINELS.length);
    let { read, written } = encoder.encodeInto(text, bytes.subarray(0, room));
    if (read < text.length) {
      bytes = encoder.encode(text + " ".repeat(SENTINELS.length));
      written = bytes.length - SENTINELS.length;
    }
    bytes.set(SENTINELS, written);
    if (vocabulary.length === 0) vocabulary.length = BUCKETS;
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.length = written;
    this.ascii = written === text.length ? text : undefined;
    this.following = this.skipBlanks(0);
    this.advance();
  }

  advance(): void {
    const { bytes } = this;
    const start = this.following;
    this.start = start;
    if (start >= this.length) {
      this.first = 0;
      this.end = start;
      return;
    }
    let end = start;
    let char = bytes[start];
    this.first = char;
    if (char === Char.Quote) {
      end = this.closingQuote(start) + 1;
    } else {
      let hash = 0;
      for (; char > Char.Space && char !== Char.Semicolon; char = bytes[++end])
        hash = (Math.imul(hash, 131) + char) | 0;
      this.hash = (hash ^ (hash >>> 30)) & 0x3fffffff;
    }
    this.end = end;
    this.following = this.skipBlanks(end);
  }

  slice(start: number, end: number): string {
    if (this.ascii !== undefined) return this.ascii.slice(start, end);
    return utf8(this.bytes.subarray(start, Math.min(end, this.length)));
  }

  token(): string {
    return this.slice(this.start, this.end);
  }

  /** The row that the token names after its first `skip` characters. */
  lookUp(table: Table, skip: number): Row | undefined {
    const { bytes } = this;
    const start = this.start + skip;
    const count = this.end - start;
    const bucket = this.hash & (BUCKETS - 1);
    for (let word = vocabulary[bucket]; word !== undefined; word = word.next) {
      const known = word.bytes;
      if (word.table !== table || known.length !== count) continue;
      let same = 0;
      while (same < count && known[same] === bytes[start + same]) same++;
      if (same === count) return word.row;
    }
    const row = table.byName(this.slice(start, this.end));
    if (row) vocabulary[bucket] = { table, bytes: bytes.slice(start, this.end), row, next: vocabulary[bucket] };
    return row;
  }

  /** The current token for a message. */
  quoted(): string {
    if (this.first === 0) return "the end of the text";
    const token = this.token();
    return JSON.stringify(token.length > 60 ? `${token.slice(0, 60)}...` : token);
  }

  /** The token after its first `skip` characters as a plain decimal of up to nine digits, or else -1. */
  smallDecimal(skip: number): number {
    const { bytes, end } = this;
    const start = this.start + skip;
    if (start === end || end - start > 9 || (bytes[start] === Char.Zero && end - start > 1)) return -1;
    let value = 0;
    for (let at = start; at < end; at++) {
      const char = bytes[at];
      if (char < Char.Zero || char > Char.Nine) return -1;
      value = value * 10 + char - Char.Zero;
    }
    return value;
  }

  atOpcode(): boolean {
    if (this.first !== Char.UpperO || this.bytes[this.start + 1] !== Char.LowerP) return false;
    const third = this.bytes[this.start + 2];
    return third >= Char.UpperA && third <= Char.UpperZ;
  }

  atResult(): boolean {
    return this.first === Char.Percent && this.bytes[this.following] === Char.Equals;
  }

  /** Line breaks mean nothing, so an instruction lasts until the next one starts. */
  atInstructionEnd(): boolean {
    return this.first === 0 || this.atResult() || this.atOpcode();
  }

  /** If a short ASCII pattern matches at the current token, moves past the match. */
  take(pattern: RegExp): RegExpExecArray | null {
    const match = pattern.exec(this.slice(this.start, this.start + 100));
    if (match !== null) {
      this.following = this.skipBlanks(this.start + match[0].length);
      this.advance();
    }
    return match;
  }

  error(cause: string, message: string, position: number = this.start): ShaderError {
    let line = 1;
    let lineStart = 0;
    for (let at = 0; at < position; at++) {
      if (this.bytes[at] !== Char.Newline) continue;
      line++;
      lineStart = at + 1;
    }
    const column = this.slice(lineStart, position).length + 1;
    return new ShaderError({ code: `text/${cause}`, message, at: { line, column } });
  }

  private skipBlanks(from: number): number {
    const { bytes } = this;
    for (let at = from; ; at++) {
      const char = bytes[at];
      if (char > Char.Space) {
        if (char !== Char.Semicolon) return Math.min(at, this.length);
        at = bytes.indexOf(Char.Newline, at);
      } else if (char === Char.Newline) {
        while (this.view.getInt32(at + 1) === FOUR_SPACES) at += 4;
      }
    }
  }

  private closingQuote(start: number): number {
    const { bytes, length } = this;
    for (let at = start + 1; at < length; at++) {
      const char = bytes[at];
      if (char === Char.Quote) return at;
      if (char === Char.Backslash) at++;
    }
    throw this.error("string", "a string has no closing quote", start);
  }
}
