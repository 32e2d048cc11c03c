import { ShaderError } from "../../base/errors.ts";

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
}

/** A cursor over the tokens of assembly text. It holds positions, and makes a string only when asked. */
export class Lexer {
  readonly text: string;
  start = 0;
  end = 0;
  /** The current token's first character, or 0 at the end of the text. */
  first = 0;
  /** Where the token after the current one starts. */
  private following: number;

  constructor(text: string) {
    this.text = text;
    this.following = this.skipBlanks(0);
    this.advance();
  }

  advance(): void {
    const { text } = this;
    const start = this.following;
    let end = start;
    this.start = start;
    this.first = start < text.length ? text.charCodeAt(start) : 0;
    if (this.first === Char.Quote) {
      end = this.closingQuote(start) + 1;
    } else {
      for (; end < text.length; end++) {
        const char = text.charCodeAt(end);
        if (char <= Char.Space || char === Char.Semicolon) break;
      }
    }
    this.end = end;
    this.following = this.skipBlanks(end);
  }

  token(): string {
    return this.text.slice(this.start, this.end);
  }

  /** The current token for a message. */
  quoted(): string {
    if (this.first === 0) return "the end of the text";
    const token = this.token();
    return JSON.stringify(token.length > 60 ? `${token.slice(0, 60)}...` : token);
  }

  /** The token after its first `skip` characters as a plain decimal of up to nine digits, or else -1. */
  smallDecimal(skip: number): number {
    const { text, end } = this;
    const start = this.start + skip;
    if (start === end || end - start > 9 || (text.charCodeAt(start) === Char.Zero && end - start > 1)) return -1;
    let value = 0;
    for (let at = start; at < end; at++) {
      const char = text.charCodeAt(at);
      if (char < Char.Zero || char > Char.Nine) return -1;
      value = value * 10 + char - Char.Zero;
    }
    return value;
  }

  atOpcode(): boolean {
    if (this.first !== Char.UpperO || this.text.charCodeAt(this.start + 1) !== Char.LowerP) return false;
    const third = this.text.charCodeAt(this.start + 2);
    return third >= Char.UpperA && third <= Char.UpperZ;
  }

  atResult(): boolean {
    const { text, following } = this;
    return this.first === Char.Percent && following < text.length && text.charCodeAt(following) === Char.Equals;
  }

  /** Line breaks mean nothing, so an instruction lasts until the next one starts. */
  atInstructionEnd(): boolean {
    return this.first === 0 || this.atResult() || this.atOpcode();
  }

  /** If a sticky pattern matches at the current token, moves past the match. */
  take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.start;
    const match = pattern.exec(this.text);
    if (match !== null) {
      this.following = this.skipBlanks(pattern.lastIndex);
      this.advance();
    }
    return match;
  }

  error(cause: string, message: string, position: number = this.start): ShaderError {
    let line = 1;
    let lineStart = 0;
    for (let at = 0; at < position; at++) {
      if (this.text.charCodeAt(at) !== Char.Newline) continue;
      line++;
      lineStart = at + 1;
    }
    return new ShaderError({ code: `text/${cause}`, message, at: { line, column: position - lineStart + 1 } });
  }

  private skipBlanks(from: number): number {
    const { text } = this;
    for (let at = from; at < text.length; at++) {
      const char = text.charCodeAt(at);
      if (char === Char.Semicolon) {
        at = text.indexOf("\n", at);
        if (at < 0) break;
      } else if (char > Char.Space) {
        return at;
      }
    }
    return text.length;
  }

  private closingQuote(start: number): number {
    const { text } = this;
    for (let at = start + 1; at < text.length; at++) {
      const char = text.charCodeAt(at);
      if (char === Char.Quote) return at;
      if (char === Char.Backslash) at++;
    }
    throw this.error("string", "a string has no closing quote", start);
  }
}
