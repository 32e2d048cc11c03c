import { File } from "../../machine/program.ts";
import type { Assignment } from "../../machine/registers.ts";
import { FULL, HALF, SPILL_REGISTERS } from "../machine.ts";

/** Spill slots are numbered from here, above all registers. Each is a word of private memory. */
export const FIRST_SLOT = 1024;

/** Where the files lie: halves, full registers, then those for spilling; variables, then slots. */
export class Frame {
  /** By file: the location of its first member. */
  readonly starts: number[] = [];
  /** The first of `SPILL_REGISTERS`, or -1 if nothing is spilled. */
  readonly spillRegisters: number;
  readonly halves: number;
  /** Full registers in use, with those that the halves overlay. */
  readonly words: number;
  readonly privateBytes: number;

  constructor({ counts }: Assignment, variableBytes: number) {
    const firstFree = Math.ceil(variableBytes / 4);
    const slots = counts[File.VectorSlot] + counts[File.ScalarSlot];
    this.halves = counts[HALF];
    this.starts[HALF] = 0;
    this.starts[FULL] = Math.ceil(this.halves / 2);
    this.starts[File.ScalarSlot] = FIRST_SLOT + firstFree;
    this.starts[File.VectorSlot] = this.starts[File.ScalarSlot] + counts[File.ScalarSlot];
    const end = this.starts[FULL] + counts[FULL];
    this.spillRegisters = slots > 0 ? end : -1;
    this.words = slots > 0 ? end + SPILL_REGISTERS : end;
    this.privateBytes = 4 * (firstFree + slots);
  }
}
