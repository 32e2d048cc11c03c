// The addresses of `global_*` and `scratch_*`.
import { joinAddress, type Region } from "../../job/memory.ts";
import { Reg } from "../isa/registers.ts";
import { Addresser } from "./transfer.ts";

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

/** The words of a wave's lanes are interleaved. */
export class ScratchAddresser extends Addresser {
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
