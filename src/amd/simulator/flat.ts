// The addresses of `global_*` and `scratch_*`.
import { joinAddress, type Region } from "../../job/memory.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { traitsOf } from "../isa/table.ts";
import type { Action, MarkAware } from "./step.ts";
import { Addresser, transferAction } from "./transfer.ts";

export class GlobalAddresser extends Addresser {
  private address = 0;

  selectLane(lane: number): void {
    const { wave } = this;
    const { src0, src1, imm } = this.step.inst;
    const low = wave.row(src0)[lane];
    if (src1 === Reg.None) this.address = joinAddress(low, wave.row(src0 + 1)[lane]) + imm;
    else this.address = joinAddress(wave.scalars[src1], wave.scalars[src1 + 1]) + (low >>> 0) + imm;
  }

  locate(skipped: number, bytes: number, alignment: number): Region {
    return this.resolve(this.address + skipped, bytes, alignment);
  }
}

export function scratchAction(inst: Instruction): Action | MarkAware {
  const action = transferAction(inst, ScratchAddresser);
  if (!(traitsOf(inst.mnemonic) & Trait.Stores)) return action;
  // A parameter may be spilled among the stores to the attribute ring, when the lanes that pad those are on.
  const markAware: Action = (wave, step) => {
    const words = inst.sourceWords(3);
    for (const code of step.reads.slice(0, -words)) wave.checkWritten(code);
    for (const code of step.reads.slice(-words)) {
      for (const half of [0, 1]) wave.checkLanes(code, half, wave.unwrittenLanesOf(code, half) & ~wave.padding[half]);
    }
    action(wave, step);
  };
  return { markAware };
}

/** The words of a wave's lanes are interleaved. */
class ScratchAddresser extends Addresser {
  private lane = 0;
  private laneOffset = 0;

  selectLane(lane: number): void {
    const { wave, step } = this;
    const { src0, imm } = step.inst;
    this.lane = lane;
    this.laneOffset = (src0 === Reg.None ? 0 : wave.row(src0)[lane] >>> 0) + (wave.scalarSource(step, 1) >>> 0) + imm;
  }

  locate(skipped: number, bytes: number, alignment: number): Region {
    const { scalars, unwrittenBits, flatScratch, size } = this.wave;
    if (unwrittenBits[flatScratch] | unwrittenBits[flatScratch + 1]) {
      this.wave.stop("unwritten-register", "uses scratch space before it has set flat_scratch");
    }
    const offset = this.laneOffset + skipped;
    const address =
      joinAddress(scalars[flatScratch], scalars[flatScratch + 1]) +
      4 * (Math.floor(offset / 4) * size + this.lane) +
      (offset & 3);
    this.checkScratch(address, bytes);
    return this.resolve(address, bytes, alignment);
  }
}
