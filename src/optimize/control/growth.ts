/** Inlining and unrolling together copy at most this many instructions, plus so many for each that the module has. */
const FREE_INSTRUCTIONS = 100_000;
const PER_INSTRUCTION = 4;

/** What is left for copying. Past it, calls and loops stay as they are. */
export class Growth {
  private left: number;

  constructor(instructionCount: number) {
    this.left = FREE_INSTRUCTIONS + PER_INSTRUCTION * instructionCount;
  }

  /** Takes that many instructions, if they are left. */
  allows(instructions: number): boolean {
    if (instructions > this.left) return false;
    this.left -= instructions;
    return true;
  }
}
