import type { Location, Mover } from "../../machine/parallel-copy.ts";
import { ABSENT } from "../../machine/program.ts";
import { Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isShared } from "../isa/operands.ts";
import { type AdrenoMachineProgram, MAX_MEMORY_OFFSET, newStep, type Step } from "../machine.ts";
import { FIRST_SLOT, type Frame } from "./frame.ts";

/** Copies between registers, spill slots and constants. */
export class Moves implements Mover {
  /** Of the registers in the copy at hand. */
  type = Type.U32;
  /** Holds 0 between spills. The two registers after it carry words. */
  private readonly address: Location;
  /** The address that the last far slot needed, and the move that took it back. Neighbours share the two moves. */
  private lastFar = 0;
  private lastReset: Step | undefined = undefined;

  constructor(
    private readonly program: AdrenoMachineProgram,
    frame: Frame,
    private readonly output: Step[],
  ) {
    this.address = frame.spillRegisters;
    if (this.address >= 0) this.setAddress(0);
  }

  move(to: Location, from: Location): void {
    const { address, type } = this;
    if (to < FIRST_SLOT) {
      if (from < FIRST_SLOT) this.output.push(this.program.move(to, from, type));
      else this.access(from, to, ABSENT, type);
    } else if (from >= 0 && from < FIRST_SLOT && !isShared(from)) {
      this.access(to, ABSENT, from, type);
    } else {
      if (from < FIRST_SLOT) this.output.push(this.program.move(address + 1, from, Type.U32));
      else this.access(from, address + 1, ABSENT, Type.U32);
      this.access(to, ABSENT, address + 1, Type.U32);
    }
  }

  /** Only phis form cycles, and those are full words. */
  swap(a: Location, b: Location): void {
    if (a < FIRST_SLOT && b < FIRST_SLOT) {
      const step = newStep(M.swz, a, b, a);
      step.dst1 = b;
      this.output.push(step);
      return;
    }
    const spare = this.address + 2;
    this.move(spare, a);
    this.move(a, b);
    this.move(b, spare);
  }

  private setAddress(bytes: number): void {
    this.output.push(this.program.move(this.address, this.program.number(bytes), Type.U32));
  }

  /** A load into `dst`, or a store of `data`. */
  private access(slot: Location, dst: Location, data: Location, type: Type): void {
    const bytes = 4 * (slot - FIRST_SLOT);
    const far = bytes & ~MAX_MEMORY_OFFSET;
    const isStillFar = far === this.lastFar && this.output.at(-1) === this.lastReset;
    if (far !== 0 && isStillFar) this.output.pop();
    else if (far !== 0) this.setAddress(far);
    const step = newStep(dst === ABSENT ? M.stp : M.ldp, dst, this.address, ABSENT, data);
    step.type = type;
    step.imm = bytes - far;
    this.output.push(step);
    if (far === 0) return;
    this.setAddress(0);
    this.lastFar = far;
    this.lastReset = this.output.at(-1);
  }
}
