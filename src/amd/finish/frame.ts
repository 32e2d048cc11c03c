import { Space } from "../../lane/ops.ts";
import type { ShaderInterface } from "../../lane/shader.ts";
import { File } from "../../machine/program.ts";
import type { Assignment } from "../../machine/registers.ts";
import { alignUp } from "../../semantics/integer.ts";
import type { Arguments } from "../interface/arguments.ts";
import type { Needs } from "../interface/needs.ts";
import { type Chip, Feature, Generation } from "../isa/chip.ts";
import { Reg } from "../isa/registers.ts";
import { SPILL_VGPRS } from "../machine.ts";

/** The registers above those that allocation handed out, which serve scans, scratch memory and spills. */
export class Frame {
  /** Without VCC. */
  readonly sgprCount: number;
  readonly vgprCount: number;
  /** For each lane: the shader's variables, then the spill slots. */
  readonly scratchBytes: number;
  readonly firstSlotOffset: number;
  /** GFX6 alone reaches scratch memory through a descriptor. */
  readonly scratchDescriptor: number = Reg.None;
  /** GFX6: the wave's offset. GFX9: zero, since its `scratch_*` needs some register. Later chips have none. */
  readonly scratchOffset: number = Reg.None;
  /** Where the wave's offset arrives. */
  readonly scratchOffsetArgument: number = Reg.None;
  readonly spareSgpr: number;
  readonly firstWaveVgpr: number;
  /** Their lanes are the scalar spill slots. */
  readonly firstLaneVgpr: number;
  /** Two of them. */
  readonly spareVgprs: number;

  constructor(
    readonly chip: Chip,
    shader: ShaderInterface,
    needs: Needs,
    args: Arguments,
    { counts }: Assignment,
    waveVgprs: number,
  ) {
    const hasSlots = counts[File.ScalarSlot] + counts[File.VectorSlot] > 0;
    this.firstSlotOffset = needs.accesses(Space.Scratch) ? shader.scratchBytes : 0;
    this.scratchBytes = this.firstSlotOffset + 4 * counts[File.VectorSlot];
    let sgprs = counts[File.Scalar];
    if (this.scratchBytes > 0 && !(chip.features & Feature.ScratchBase)) {
      this.scratchOffsetArgument = args.addScratchOffset();
      sgprs = Math.max(sgprs, args.sgprCount);
      if (chip.generation === Generation.Gfx6) {
        this.scratchDescriptor = alignUp(sgprs, 4);
        sgprs = this.scratchDescriptor + 4;
      }
      if (chip.generation <= Generation.Gfx9) this.scratchOffset = sgprs++;
    }
    this.spareSgpr = sgprs;
    this.sgprCount = sgprs + +hasSlots;
    this.firstWaveVgpr = Reg.V0 + counts[File.Vector];
    this.firstLaneVgpr = this.firstWaveVgpr + waveVgprs;
    this.spareVgprs = this.firstLaneVgpr + Math.ceil(counts[File.ScalarSlot] / chip.waveSize);
    this.vgprCount = this.spareVgprs - Reg.V0 + (counts[File.VectorSlot] > 0 ? SPILL_VGPRS : 0);
  }
}
