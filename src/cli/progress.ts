import { isatty } from "node:tty";
import { printError } from "./terminal.ts";

const WIDTH = 30;
const INTERVAL_MS = 100;

/** A bar on standard error, if that is a terminal. */
export class Progress {
  private readonly isShown = isatty(2);
  private isDrawn = false;
  private drawnAt = 0;

  constructor(private readonly total: number) {}

  show(done: number): void {
    if (!this.isShown || (this.isDrawn && Date.now() - this.drawnAt < INTERVAL_MS)) return;
    const bar = "#".repeat(Math.floor((WIDTH * done) / this.total)).padEnd(WIDTH, "-");
    printError(`\r[${bar}] ${done}/${this.total}`);
    this.isDrawn = true;
    this.drawnAt = Date.now();
  }

  /** Makes room for other text. */
  clear(): void {
    if (this.isDrawn) printError("\r\x1b[K");
    this.isDrawn = false;
  }
}
