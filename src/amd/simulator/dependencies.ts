// The dependencies that GFX11 does not interlock. Distances count vector ALU instructions.
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { registerName } from "../isa/print-operands.ts";
import { isVgpr, Reg, VGPR_COUNT } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { Unit } from "../isa/table.ts";
import { Dependency, NO_VECTOR_WAIT } from "../isa/wait-counts.ts";
import { EventKind } from "./counters.ts";
import type { HazardChecker } from "./hazards.ts";
import { Rules } from "./rules.ts";
import type { Step } from "./step.ts";
import type { Wave } from "./wave.ts";

const REGISTERS = Reg.V0 + VGPR_COUNT;

export class Dependencies implements HazardChecker {
  /** How many vector instructions, transcendental ones and scalar writes to EXEC have run. */
  private clock = 0;
  private transcendentals = 0;
  private execWrites = 0;
  /** The clock when all vector results were last known to be written, and at the last transcendental instruction. */
  private drainedAt = 0;
  private transcendentalAt = 0;
  /** By VGPR: those three counts just after the last vector instruction that wrote it, and the clock at its last use. */
  private readonly writtenAt = new Float64Array(REGISTERS);
  private readonly transcendentalsThen = new Float64Array(REGISTERS);
  private readonly execWritesThen = new Float64Array(REGISTERS);
  private readonly usedAt = new Float64Array(REGISTERS);
  private readonly writers: Step[] = new Array(REGISTERS);
  /** The last vector instruction to read an SGPR, and the SGPRs that were written since while it had them as its mask. */
  private scalarReader: Step | undefined;
  private readonly spoiledMasks = new Map<number, Step>();
  /** The memory instructions that may not have read their VGPRs yet. */
  private readonly memorySteps = new Set<Step>();
  private lastVector: Step | undefined;

  constructor(private readonly wave: Wave) {}

  reset(): void {
    this.drainedAt = this.clock;
    this.scalarReader = undefined;
    this.lastVector = undefined;
    this.spoiledMasks.clear();
    this.memorySteps.clear();
  }

  private stop(code: number, earlier: Step, cure: string): never {
    this.wave.stop("hazard", `uses ${registerName(code)} too soon after [${earlier.describe()}]; it needs ${cure}`);
  }

  check(step: Step): void {
    const { inst, reads, unit } = step;
    if (this.spoiledMasks.size > 0) this.checkSpoiledMasks(step);
    if (inst.mnemonic === M.lds_param_load) this.checkParameterLoad(step);
    if (unit !== Unit.VectorAlu) return;
    const permutes =
      inst.mnemonic === M.v_permlane16_b32 ||
      inst.mnemonic === M.v_permlanex16_b32 ||
      inst.mnemonic === M.v_permlane64_b32;
    if (permutes && this.lastVector?.writes.includes(Reg.Exec))
      this.stop(Reg.Exec, this.lastVector, "a vector instruction in between");
    for (let i = 0; i < reads.length; i++) {
      const code = reads[i];
      const since = this.clock - this.writtenAt[code];
      if (this.writtenAt[code] <= this.drainedAt || since > 5) continue;
      const isLate =
        this.writers[code].traits & Trait.Transcendental && this.transcendentals - this.transcendentalsThen[code] < 2;
      if (isLate || (since < 5 && this.followsExecWrite(code, reads)))
        this.stop(code, this.writers[code], "s_waitcnt_depctr 0x0fff");
    }
  }

  private checkSpoiledMasks({ unit, reads }: Step): void {
    if (this.wave.around.rules === Rules.Mesa22 || (unit !== Unit.ScalarAlu && unit !== Unit.VectorAlu)) return;
    for (const code of reads) {
      const writer = this.spoiledMasks.get(code);
      if (writer) this.stop(code, writer, "s_waitcnt_depctr 0xfffe");
    }
  }

  /** Whether another source was written shortly before `code`, with a scalar write to EXEC between the two. */
  private followsExecWrite(code: number, reads: readonly number[]): boolean {
    const { writtenAt, execWritesThen } = this;
    if (this.wave.size === 32) return false;
    return reads.some(
      (other) =>
        writtenAt[other] > this.drainedAt &&
        execWritesThen[other] < execWritesThen[code] &&
        writtenAt[code] - writtenAt[other] <= 3,
    );
  }

  private checkParameterLoad({ inst }: Step): void {
    const usedAt = this.usedAt[inst.dst];
    const since = this.clock - usedAt;
    const allowed = this.transcendentalAt >= usedAt ? 0 : since;
    if (usedAt > this.drainedAt && since < NO_VECTOR_WAIT && inst.format > allowed) {
      this.wave.stop(
        "hazard",
        `overwrites ${registerName(inst.dst)}, which a vector instruction may still use; it needs wait_vdst:${allowed}`,
      );
    }
    const { counters } = this.wave;
    for (const step of this.memorySteps) {
      const kind =
        step.unit === Unit.Lds ? EventKind.Lds : step.writes.length > 0 ? EventKind.VectorMemory : EventKind.Store;
      if (counters.isInFlight(kind) && step.reads.includes(inst.dst))
        this.stop(inst.dst, step, "s_waitcnt_depctr 0xffe3");
    }
  }

  record(step: Step): void {
    const { inst, unit, writes } = step;
    if (unit === Unit.VectorAlu) this.recordVector(step);
    else if (unit === Unit.ScalarAlu) {
      if (writes.includes(Reg.Exec) || writes.includes(Reg.ExecHigh)) this.execWrites++;
      const mask = this.wave.size === 64 ? (this.scalarReader?.laneMask ?? Reg.None) : Reg.None;
      for (const code of writes) if ((code & ~1) === mask && code < Reg.M0) this.spoiledMasks.set(code, step);
    } else if (inst.mnemonic === M.s_waitcnt_depctr) {
      if (!(inst.imm & Dependency.VectorWrites)) this.drainedAt = this.clock;
      if (!(inst.imm & Dependency.ScalarWrites)) this.spoiledMasks.clear();
      if (!(inst.imm & Dependency.MemoryReads)) this.memorySteps.clear();
    } else if (inst.mnemonic === M.lds_param_load) {
      if (inst.format === 0) this.drainedAt = this.clock;
      this.writtenAt[inst.dst] = 0;
    } else if (unit >= Unit.Lds) {
      // These wait for all vector results by themselves.
      this.drainedAt = this.clock;
      if (unit === Unit.Export) this.memorySteps.clear();
      else this.memorySteps.add(step);
    }
  }

  private recordVector(step: Step): void {
    const { reads, writes } = step;
    this.clock++;
    if (this.memorySteps.size > 0) this.memorySteps.clear();
    if (step.inst.mnemonic !== M.v_nop) this.lastVector = step;
    if (step.traits & Trait.Transcendental) {
      this.transcendentals++;
      this.transcendentalAt = this.clock;
    }
    for (let i = 0; i < reads.length; i++) {
      if (isVgpr(reads[i])) this.usedAt[reads[i]] = this.clock;
      else if (reads[i] < Reg.Exec) this.scalarReader = step;
    }
    for (let i = 0; i < writes.length && isVgpr(writes[i]); i++) {
      const code = writes[i];
      this.writtenAt[code] = this.usedAt[code] = this.clock;
      this.transcendentalsThen[code] = this.transcendentals;
      this.execWritesThen[code] = this.execWrites;
      this.writers[code] = step;
    }
  }
}
