import { LANES } from "../../job/engine.ts";
import type { Memory } from "../../job/memory.ts";
import type { Stage } from "../../pipeline/state.ts";
import { trailingZeros } from "../../semantics/integer.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { registerName } from "../isa/print-operands.ts";
import { isVgpr, Reg, VGPR_COUNT } from "../isa/registers.ts";
import { Counters } from "./counters.ts";
import { Dependencies } from "./dependencies.ts";
import type { DescriptorCache } from "./descriptors.ts";
import { type HazardChecker, Hazards } from "./hazards.ts";
import type { Lds } from "./lds.ts";
import type { Rules } from "./rules.ts";
import type { Step } from "./step.ts";
import { type StopKind, stopped } from "./stop.ts";

/** What a register holds before it is written: a huge float, an unmapped address and an index out of any range. */
const POISON = 0xdeadbeef | 0;

/** The first of a few VGPRs beyond the real ones, for the simulator's own use. */
export const TEMPORARY = Reg.V0 + VGPR_COUNT;
const TEMPORARIES = 5;
/** Pairs of codes that no decoded instruction names. One takes what is written to the null register. */
export const DISCARDED = 112;
const HIDDEN_FLAT_SCRATCH = 114;

/** The hardware and the allocations around a shader's waves. */
export interface Surroundings {
  readonly chip: Chip;
  readonly rules: Rules;
  readonly stage: Stage;
  readonly memory: Memory;
  readonly descriptors: DescriptorCache;
  readonly codeAddress: number;
  readonly sgprCount: number;
  readonly vgprCount: number;
  readonly lds: Lds;
  /** The base address in the scratch descriptor, and how much of that space each wave owns. */
  readonly scratchAddress: number;
  readonly scratchBytes: number;
  readonly attributeRingAddress: number | undefined;
}

/** The fixed-function units that a graphics wave talks to. */
export interface StageUnits {
  interpolate(wave: Wave, step: Step): void;
  exportLanes(wave: Wave, step: Step): void;
  /** The message by which a primitive stage asks for export space. */
  allocateExports?(wave: Wave): void;
}

export enum Status {
  Running,
  AtBarrier,
  Ended,
}

/** The state of one wave. Masks of lanes come as two words, and `half` picks one. A wave of 32 has no lane in the second. */
export class Wave {
  /** By operand code. */
  readonly scalars = new Int32Array(Reg.V0);
  /** The bits of each that were never written. They are tracked singly, since lane masks get built piece by piece. */
  readonly unwrittenBits = new Int32Array(Reg.V0);
  private readonly vectors: Int32Array;
  private readonly rows: Int32Array[] = new Array(VGPR_COUNT + TEMPORARIES);
  private readonly floatRows: Float32Array[] = new Array(VGPR_COUNT + TEMPORARIES);
  /** A mask for each VGPR. */
  private readonly unwrittenLanes: Int32Array;
  /** Lanes that only serve derivatives. Whole quad mode may compute on whatever they hold. */
  readonly helpers = new Int32Array(2);
  /** Lanes of a primitive stage that have no vertex. They run only to fill a line of the attribute ring. */
  readonly padding = new Int32Array(2);

  /** The lanes that EXEC enables, in order. */
  readonly lanes = new Uint8Array(LANES);
  laneCount = 0;

  readonly counters: Counters = new Counters(this);
  /** None on GFX10.3, which interlocks everything. */
  readonly hazards: HazardChecker | undefined;
  readonly size: number;
  /** The code of the pair that holds the address of the wave's scratch space. */
  readonly flatScratch: number;
  /** The ticket of the last store to the attribute ring. */
  lastRingStore = 0;
  status = Status.Running;
  /** In words from the start of the code. */
  pc = 0;
  stepsRun = 0;
  step: Step | undefined;
  /** The MODE register. */
  mode = 0;

  /** `index` is the wave's place in its workgroup. */
  constructor(
    readonly around: Surroundings,
    readonly index: number,
    readonly units?: StageUnits,
  ) {
    const { generation, waveSize } = around.chip;
    this.size = waveSize;
    this.flatScratch = generation === Generation.Gfx9 ? Reg.FlatScratch : HIDDEN_FLAT_SCRATCH;
    if (generation !== Generation.Gfx10)
      this.hazards = generation === Generation.Gfx11 ? new Dependencies(this) : new Hazards(this);
    this.vectors = new Int32Array((around.vgprCount + TEMPORARIES) * LANES);
    this.unwrittenLanes = new Int32Array(2 * (VGPR_COUNT + TEMPORARIES));
    for (let n = 0; n < around.vgprCount + TEMPORARIES; n++) {
      const row = n < around.vgprCount ? n : VGPR_COUNT + n - around.vgprCount;
      this.rows[row] = new Int32Array(this.vectors.buffer, 4 * LANES * n, LANES);
      this.floatRows[row] = new Float32Array(this.vectors.buffer, 4 * LANES * n, LANES);
    }
  }

  /** Forgets all, and enables the first `laneCount` lanes. */
  restart(laneCount: number): void {
    this.scalars.fill(POISON);
    this.unwrittenBits.fill(-1, 0, Reg.Zero);
    this.unwrittenBits[Reg.Scc] = -1;
    this.vectors.fill(POISON);
    this.unwrittenLanes.fill(-1);
    this.helpers.fill(0);
    this.padding.fill(0);
    this.counters.reset();
    this.hazards?.reset();
    this.lastRingStore = 0;
    this.status = Status.Running;
    this.pc = 0;
    this.stepsRun = 0;
    this.step = undefined;
    this.setScalar(Reg.Exec, laneCount >= 32 ? -1 : ~(-1 << laneCount));
    this.setScalar(Reg.ExecHigh, laneCount > 32 ? -1 >>> (LANES - laneCount) : 0);
    this.listLanes();
  }

  /** The first slot belongs to no wave, so that code which ignores this offset is caught. */
  get scratchOffset(): number {
    return (this.index + 1) * this.around.scratchBytes;
  }

  stop(kind: StopKind, cause: string): never {
    throw stopped(this.around.stage, kind, cause, this.step?.describe());
  }

  exec(half: number): number {
    return 32 * half < this.size ? this.scalars[Reg.Exec + half] : 0;
  }

  setExec(low: number, high: number): void {
    this.setScalar(Reg.Exec, low);
    if (this.size > 32) this.setScalar(Reg.ExecHigh, high);
  }

  /** Whether a lane's bit is set in the pair of scalar registers at `code`. */
  laneBit(code: number, lane: number): number {
    return (this.scalars[code + (lane >> 5)] >>> lane) & 1;
  }

  private listLanes(): void {
    let count = 0;
    for (let lane = 0; lane < this.size; lane++) {
      if (this.laneBit(Reg.Exec, lane)) this.lanes[count++] = lane;
    }
    this.laneCount = count;
  }

  setScalar(code: number, value: number, unwritten = 0): void {
    const changesExec = (code | 1) === Reg.ExecHigh && this.scalars[code] !== (value | 0);
    this.scalars[code] = value;
    this.unwrittenBits[code] = unwritten;
    if (unwritten !== 0 && (code | 1) === Reg.ExecHigh) {
      this.stop("unwritten-register", "sets EXEC from bits that were never written");
    }
    if (changesExec) this.listLanes();
  }

  /** One word of a source that is not a VGPR. */
  scalarSource(step: Step, index: number, word = 0): number {
    const code = step.inst.source(index);
    if (code < Reg.Zero) return code === Reg.None ? 0 : this.scalars[code + word];
    if (code < Reg.Vccz || code === Reg.Literal || word > 0) return step.constants[2 * index + word];
    if (code === Reg.Scc) return this.scalars[code];
    return +this.isZeroMask(code === Reg.Vccz ? Reg.Vcc : Reg.Exec);
  }

  unwrittenSourceBits(step: Step, index: number, word = 0): number {
    const code = step.inst.source(index);
    return code < Reg.Zero || code === Reg.Scc ? this.unwrittenBits[code + word] : 0;
  }

  isZeroMask(code: number): boolean {
    return (this.scalars[code] | (this.size > 32 ? this.scalars[code + 1] : 0)) === 0;
  }

  /** The lanes of a VGPR. */
  row(code: number): Int32Array {
    return this.rows[code - Reg.V0];
  }

  floatRow(code: number): Float32Array {
    return this.floatRows[code - Reg.V0];
  }

  /** A VGPR that the hardware fills in before the wave starts. */
  inputRow(number: number): Int32Array {
    this.checkAllocated(Reg.V0 + number);
    this.unwrittenLanes.fill(0, 2 * number, 2 * number + 2);
    return this.rows[number];
  }

  unwrittenLanesOf(code: number, half: number): number {
    return this.unwrittenLanes[2 * (code - Reg.V0) + half];
  }

  /** Of the given `lanes`, marks those in `unwritten` as never written, and the others as written. */
  markLanes(code: number, half: number, lanes: number, unwritten: number): void {
    const at = 2 * (code - Reg.V0) + half;
    this.unwrittenLanes[at] = (this.unwrittenLanes[at] & ~lanes) | (unwritten & lanes);
  }

  checkWritten(code: number): void {
    if (!isVgpr(code)) {
      if (this.unwrittenBits[code] !== 0) this.stopOnUnwritten(code, "");
      return;
    }
    for (let half = 0; half < 2; half++) this.checkLanes(code, half, this.unwrittenLanesOf(code, half));
  }

  /** Stops if any of the `unwritten` lanes of a register is active. */
  checkLanes(code: number, half: number, unwritten: number): void {
    const used = unwritten & this.exec(half) & ~this.helpers[half];
    if (used !== 0) this.stopOnUnwritten(code, ` in lane ${32 * half + trailingZeros(used)}`);
  }

  private stopOnUnwritten(code: number, where: string): never {
    this.stop("unwritten-register", `uses ${registerName(code)}, which was never written${where}`);
  }

  checkAllocated(code: number): void {
    const { sgprCount, vgprCount } = this.around;
    if (isVgpr(code) ? code - Reg.V0 < vgprCount : code < sgprCount || code >= this.around.chip.sgprs) return;
    const granted = isVgpr(code) ? `${vgprCount} VGPRs` : `${sgprCount} SGPRs`;
    this.stop("register-count", `uses ${registerName(code)}, but PGM_RSRC1 grants ${granted}`);
  }

  /** The checks for a register whose number is known only as the instruction runs. */
  checkLateAccess(step: Step, code: number, isWrite: boolean): void {
    this.checkAllocated(code);
    this.counters.checkRegister(step, code, isWrite);
  }
}
