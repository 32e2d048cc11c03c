import { Space } from "../../lane/ops.ts";
import type { ShaderInterface } from "../../lane/shader.ts";
import { File } from "../../machine/program.ts";
import type { Assignment } from "../../machine/registers.ts";
import { alignUp } from "../../semantics/integer.ts";
import type { Arguments } from "../interface/arguments.ts";
import type { Needs } from "../interface/needs.ts";
import { Reg } from "../isa/registers.ts";
import { SPILL_VGPRS, WAVE_VGPRS } from "../machine.ts";
import { WAVE_SIZE } from "../options.ts";

/** The registers above those that allocation handed out, which serve scans, scratch memory and spills. */
export class Frame {
  /** Without VCC. */
  readonly sgprCount: number;
  readonly vgprCount: number;
  /** For each lane: the shader's variables, then the spill slots. */
  readonly scratchBytes: number;
  readonly firstSlotOffset: number;
  readonly scratchDescriptor: number = Reg.None;
  readonly scratchOffset: number = Reg.None;
  /** Where the wave's offset arrives. */
  readonly scratchOffsetArgument: number = Reg.None;
  readonly spareSgpr: number;
  readonly firstWaveVgpr: number;
  /** Their lanes are the scalar spill slots. */
  readonly firstLaneVgpr: number;
  /** Two of them. */
  readonly spareVgprs: number;

  constructor(shader: ShaderInterface, needs: Needs, args: Arguments, { counts }: Assignment) {
    const hasSlots = counts[File.ScalarSlot] + counts[File.VectorSlot] > 0;
    this.firstSlotOffset = needs.accesses(Space.Scratch) ? shader.scratchBytes : 0;
    this.scratchBytes = this.firstSlotOffset + 4 * counts[File.VectorSlot];
    let sgprs = counts[File.Scalar];
    if (this.scratchBytes > 0) {
      this.scratchOffsetArgument = args.addScratchOffset();
      this.scratchDescriptor = alignUp(Math.max(sgprs, args.sgprCount), 4);
      this.scratchOffset = this.scratchDescriptor + 4;
      sgprs = this.scratchOffset + 1;
    }
    this.spareSgpr = sgprs;
    this.sgprCount = sgprs + +hasSlots;
    this.firstWaveVgpr = Reg.V0 + counts[File.Vector];
    this.firstLaneVgpr = this.firstWaveVgpr + (needs.scans ? WAVE_VGPRS : 0);
    this.spareVgprs = this.firstLaneVgpr + Math.ceil(counts[File.ScalarSlot] / WAVE_SIZE);
    this.vgprCount = this.spareVgprs - Reg.V0 + (counts[File.VectorSlot] > 0 ? SPILL_VGPRS : 0);
  }
}
