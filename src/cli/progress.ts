import { isTerminal, printError, STDERR, STDOUT } from "./terminal.ts";

const WIDTH = 30;
const INTERVAL_MS = 100;

/** A bar on standard error. */
export class Progress {
  private readonly sharesTerminal = isTerminal(STDOUT);
  private isDrawn = false;
  private drawnAt = 0;

  static onTerminal(): Progress | undefined {
    return isTerminal(STDERR) ? new Progress() : undefined;
  }

  show(fraction: number, done: number): void {
    if (Date.now() - this.drawnAt < INTERVAL_MS) return;
    const bar = "#".repeat(Math.floor(WIDTH * fraction)).padEnd(WIDTH, "-");
    printError(`\r[${bar}] ${Math.floor(100 * fraction)}%, ${done} done`);
    this.isDrawn = true;
    this.drawnAt = Date.now();
  }

  /** Makes room for a message. */
  clear(): void {
    if (this.isDrawn) printError("\r\x1b[K");
    this.isDrawn = false;
  }

  clearForOutput(): void {
    if (this.sharesTerminal) this.clear();
  }
}
