// Generated source text as a tree, so that a failing program can be shrunk a piece at a time.

export interface Piece {
  /** Pieces of one kind may stand in for each other. */
  kind: string;
  parts: (string | Piece)[];
  /** The shortest text that may replace this piece. */
  simplest: string;
}

export function render(piece: Piece): string {
  return piece.parts.map((part) => (typeof part === "string" ? part : render(part))).join("");
}

/** The nearest pieces of a kind below `piece`. */
function nearest(piece: Piece, kind: string): Piece[] {
  return piece.parts.flatMap((part) => {
    if (typeof part === "string") return [];
    return part.kind === kind ? [part] : nearest(part, kind);
  });
}

/** Simplifies `root` in place, for as long as its text `stillFails`. */
export function shrink(root: Piece, stillFails: (text: string) => boolean): void {
  let text = render(root);
  const tryReplacing = (piece: Piece, parts: Piece["parts"]): boolean => {
    const original = piece.parts;
    piece.parts = parts;
    const shorter = render(root);
    const isBetter = shorter.length < text.length && stillFails(shorter);
    if (isBetter) text = shorter;
    else piece.parts = original;
    return isBetter;
  };
  const visit = (piece: Piece, onlyStatements: boolean): void => {
    if (onlyStatements && piece.simplest !== "") return;
    if (piece !== root && tryReplacing(piece, [piece.simplest])) return;
    while (nearest(piece, piece.kind).some((inner) => tryReplacing(piece, inner.parts)));
    for (const part of piece.parts.toReversed()) if (typeof part !== "string") visit(part, onlyStatements);
  };
  for (const onlyStatements of [true, true, false, true]) visit(root, onlyStatements);
}

/** A seeded source of choices (Mulberry32). */
export class Random {
  constructor(private state: number) {}

  word(): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return (mixed ^ (mixed >>> 14)) >>> 0;
  }

  words(count: number): number[] {
    return Array.from({ length: count }, () => this.word());
  }

  below(limit: number): number {
    return this.word() % limit;
  }

  between(low: number, high: number): number {
    return low + (this.word() / 2 ** 32) * (high - low);
  }

  chance(probability: number): boolean {
    return this.between(0, 1) < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }
}
