let decoder: InstanceType<typeof TextDecoder> | undefined;

/** A byte order mark is kept, as any other character. */
export function utf8(bytes: Uint8Array): string {
  decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
  return decoder.decode(bytes);
}

/** Until it is joined, a line is a tree of its pieces, which takes ten times the memory. */
const LINES_PER_JOIN = 1024;

/** Gathers a text that may have millions of lines. */
export class Lines {
  private joined = "";
  private readonly pending: string[] = [];

  add(line: string): void {
    if (this.pending.push(`${line}\n`) >= LINES_PER_JOIN) this.joined += this.pending.splice(0).join("");
  }

  get text(): string {
    return this.joined + this.pending.join("");
  }
}
