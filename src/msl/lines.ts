/** Up to this length, appending is quickest. */
const SHORT = 1 << 18;
const LONG_PIECE = 1 << 12;
const PIECES_IN_A_CHUNK = 128;

/**
 * Text that grows at its end. A string that is appended to keeps every piece as an object of its own, and the
 * collector copies them all, so long text is joined a chunk at a time.
 */
export class Lines {
  private text = "";
  private recent: string[] | undefined = undefined;

  /** It may lack the last chunk, but is 0 only if there is no text. */
  get length(): number {
    return this.text.length;
  }

  add(piece: string): void {
    if (this.text.length < SHORT) {
      this.text += piece;
    } else if (piece.length > LONG_PIECE) {
      // Joining it would copy a nested block once for each block around it.
      this.text = this.toString() + piece;
    } else {
      this.recent ??= [];
      if (this.recent.push(piece) === PIECES_IN_A_CHUNK) this.toString();
    }
  }

  toString(): string {
    if (this.recent) this.text += this.recent.join("");
    this.recent = undefined;
    return this.text;
  }
}
