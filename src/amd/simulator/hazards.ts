// The dependencies that GFX6 and GFX9 do not interlock. Each needs some wait states: other instructions, or `s_nop`.
import { Generation } from "../isa/chip.ts";
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { registerName } from "../isa/print-operands.ts";
import { isScalarRegister, isVgpr, Reg, VGPR_COUNT } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { Unit } from "../isa/table.ts";
import { EventKind } from "./counters.ts";
import type { Step } from "./step.ts";
import type { Wave } from "./wave.ts";

/** An unused operand code, standing for the registers of `s_setreg`. */
const HARDWARE_REGISTER = 254;
const LONGEST_HAZARD = 5;

export interface HazardChecker {
  reset(): void;
  check(step: Step): void;
  /** Notes an instruction that has just run. */
  record(step: Step): void;
}

export class Hazards implements HazardChecker {
  /** Counts wait states. */
  private clock = 0;
  private readonly writtenAt = new Float64Array(Reg.V0 + VGPR_COUNT);
  private readonly writers: (Step | undefined)[] = new Array(Reg.V0 + VGPR_COUNT).fill(undefined);
  /** The scalar load that may have left VCCZ at odds with VCC. */
  private vcczSpoiler: Step | undefined;

  private previous: Step | undefined;
  private readonly isGfx6: boolean;

  constructor(private readonly wave: Wave) {
    this.isGfx6 = wave.around.chip.generation === Generation.Gfx6;
  }

  reset(): void {
    this.clock += LONGEST_HAZARD;
    this.vcczSpoiler = undefined;
  }

  check(step: Step): void {
    const { inst, reads, unit } = step;
    if (step.readsVccz && this.vcczSpoiler) {
      const cure = "wait for it, then write VCC again";
      this.wave.stop("hazard", `reads VCCZ, which [${this.vcczSpoiler.describe()}] may have corrupted; ${cure}`);
    }
    if (!this.isGfx6 && step.traits & Trait.ReadsM0 && unit !== Unit.VectorAlu)
      this.require(1, Unit.ScalarAlu, Reg.M0, 1);
    if (unit === Unit.VectorAlu || unit === Unit.Interpolator) this.checkStoreData(step);
    if (unit === Unit.VectorAlu) this.checkVectorAlu(step);
    else if (unit === Unit.VectorMemory || (unit === Unit.ScalarMemory && this.isGfx6)) {
      for (let i = 0; i < reads.length; i++) {
        if (isScalarRegister(reads[i])) this.require(unit === Unit.VectorMemory ? 5 : 4, Unit.VectorAlu, reads[i], 1);
      }
      if (unit === Unit.ScalarMemory && inst.sourceWords(0) === 4) this.require(4, Unit.ScalarAlu, inst.src0, 4);
    } else if (inst.mnemonic === M.s_sendmsg) this.require(1, Unit.ScalarAlu, Reg.M0, 1);
    else if (inst.mnemonic === M.s_getreg_b32 || setsHardwareRegister(step)) {
      this.require(2, Unit.ScalarAlu, HARDWARE_REGISTER, 1);
    }
  }

  /** A buffer store whose scalar offset is a register takes long enough by itself. */
  private checkStoreData({ writes }: Step): void {
    const { previous } = this;
    if (previous?.unit !== Unit.VectorMemory || isScalarRegister(previous.inst.src2)) return;
    const { src3 } = previous.inst;
    const words = previous.inst.sourceWords(3);
    const code = words > 2 ? writes.find((written) => written >= src3 && written < src3 + words) : undefined;
    if (code !== undefined)
      this.wave.stop(
        "hazard",
        `overwrites ${registerName(code)} too soon after [${previous.describe()}]: 0 of 1 wait states`,
      );
  }

  private checkVectorAlu(step: Step): void {
    const { inst, traits } = step;
    if (traits & Trait.OneLane && isScalarRegister(inst.src1)) this.require(4, Unit.VectorAlu, inst.src1, 1);
    if (traits & Trait.ReadsVcc) this.require(4, Unit.VectorAlu, Reg.Vcc, 2);
    if (step.readsVccz) this.require(5, Unit.VectorAlu, Reg.Vcc, 2);
    if (step.readsExecz) this.require(5, Unit.VectorAlu, Reg.Exec, 2);
    if (inst.modifiers & Modifier.Dpp) {
      this.require(5, Unit.VectorAlu, Reg.Exec, 2);
      this.require(2, Unit.VectorAlu, inst.src0, 1);
      this.require(2, Unit.Interpolator, inst.src0, 1);
    }
    if (
      this.isGfx6 &&
      (inst.mnemonic === M.v_readlane_b32 || inst.mnemonic === M.v_readfirstlane_b32) &&
      isVgpr(inst.src0)
    ) {
      this.require(1, Unit.Interpolator, inst.src0, 1);
    }
  }

  /** Stops if `unit` wrote one of the registers fewer than `states` wait states ago. */
  private require(states: number, unit: Unit, first: number, count: number): void {
    for (let code = first; code < first + count; code++) {
      const passed = this.clock - this.writtenAt[code];
      const writer = this.writers[code];
      if (passed >= states || writer?.unit !== unit) continue;
      const name = code === HARDWARE_REGISTER ? "a hardware register" : registerName(code);
      this.wave.stop(
        "hazard",
        `uses ${name} too soon after [${writer.describe()}]: ${passed} of ${states} wait states`,
      );
    }
  }

  record(step: Step): void {
    this.previous = step;
    const { inst, writes } = step;
    this.clock += inst.mnemonic === M.s_nop ? (inst.imm & 7) + 1 : 1;
    for (let i = 0; i < writes.length; i++) this.noteWrite(writes[i], step);
    if (setsHardwareRegister(step)) this.noteWrite(HARDWARE_REGISTER, step);
    if (step.unit === Unit.ScalarMemory && this.isGfx6) this.vcczSpoiler = step;
    else if (inst.sdst === Reg.Vcc || (inst.dst === Reg.Vcc && writes[1] === Reg.VccHigh)) {
      if (!this.wave.counters.isInFlight(EventKind.ScalarLoad)) this.vcczSpoiler = undefined;
    }
  }

  private noteWrite(code: number, step: Step): void {
    this.writtenAt[code] = this.clock;
    this.writers[code] = step;
  }
}

function setsHardwareRegister({ inst }: Step): boolean {
  return inst.mnemonic === M.s_setreg_b32 || inst.mnemonic === M.s_setreg_imm32_b32;
}
