// What the hardware leaves to the compiler, by the rules that Mesa's ir3 follows for generation 7. They are checked
// along the path that each lane takes, so the two arms of a branch do not get in each other's way.
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { operandText } from "../isa/operand-fields.ts";
import { constant, isShared, Reg } from "../isa/operands.ts";
import { Trait } from "../isa/table.ts";
import { ALL_LANES, type Lanes } from "./lanes.ts";
import type { Step } from "./step.ts";
import type { Wave } from "./wave.ts";

/** Slots between an ALU instruction and an ALU instruction that reads its result at the same width. */
const ALU_DELAY = 2;
/** For every other reader, and for predicates and address registers. */
const OTHER_DELAY = 5;
/** A cell is half a register. The words of the constant file follow them. */
const FIRST_CONSTANT_CELL = 512;
/** These may be folded away, so they fill no slot. */
const UNCOUNTED = [Mnemonic.jump, Mnemonic.br, Mnemonic.braa, Mnemonic.brao];

/** Accesses that are not over until a sync flag has waited for them, by cell. */
class Pending extends Map<number, { lanes: bigint; step: Step }> {
  add(cell: number, lanes: bigint, step: Step): void {
    this.set(cell, { lanes: lanes | (this.get(cell)?.lanes ?? 0n), step });
  }

  forget(): void {
    if (this.size > 0) this.clear();
  }
}

/** The last ALU write of a cell. */
class Write {
  slot = 0;
  isHalf = false;
  lanes: Lanes | undefined;
  step: Step | undefined;
}

function isAlu({ category }: Step): boolean {
  return category >= 1 && category <= 3;
}

/** The first of a register's cells. Address registers and predicates overlay nothing. */
export function cellOf(register: number, isHalf: boolean): number {
  if (!isHalf || register >= Reg.SharedEnd) return 2 * register;
  return isShared(register) ? Reg.FirstShared + register : register;
}

export class Hazards {
  private readonly ssResults = new Pending();
  private readonly syResults = new Pending();
  /** Results of the scalar unit, by width. It needs no flag to read its own at the same width. */
  private readonly scalarResults = [new Pending(), new Pending()];
  private readonly ssSources = new Pending();
  /** Of instructions whose result `(sy)` waits for: either flag shows that they have been read. */
  private readonly eitherSources = new Pending();
  private readonly scalarSources = new Pending();
  private readonly writes = Array.from({ length: FIRST_CONSTANT_CELL }, () => new Write());
  /** The cells that the current instruction reads. */
  private readonly sources: number[] = [];
  /** The flags that a barrier still waits for. */
  private owed = 0;
  private slot = 0;

  constructor(private readonly wave: Wave) {}

  reset(): void {
    this.sync(Modifier.Ss | Modifier.Sy);
    this.slot += 2 * OTHER_DELAY;
  }

  begin({ inst, isTarget }: Step): void {
    this.sources.length = 0;
    // Mesa does not wait where a barrier is the last instruction before a loop.
    if (isTarget) this.owed = 0;
    if (inst.mnemonic === Mnemonic.shpe) this.owed = Modifier.Ss | Modifier.Sy;
    if (inst.modifiers & (Modifier.Ss | Modifier.Sy)) this.sync(inst.modifiers);
    if (this.owed === 0 || inst.mnemonic === Mnemonic.nop) return;
    const place = inst.mnemonic === Mnemonic.shpe ? "ends its preamble" : "goes on after a barrier";
    this.wave.stop("missing-sync", `${place} without ${this.owed & Modifier.Ss ? "(ss)" : "(sy)"}`);
  }

  private sync(flags: number): void {
    this.owed &= ~flags;
    this.eitherSources.forget();
    if (flags & Modifier.Sy) this.syResults.forget();
    if (!(flags & Modifier.Ss)) return;
    for (const pending of [this.ssResults, ...this.scalarResults, this.ssSources, this.scalarSources]) pending.forget();
  }

  /** `late` counts the slots from the start of the instruction to the read. */
  read(register: number, isHalf: boolean, late: number): void {
    const first = cellOf(register, isHalf);
    for (let cell = first; cell < first + (isHalf ? 1 : 2); cell++) {
      this.checkResults(cell, register, isHalf, "reads");
      this.checkDelay(this.writes[cell], register, isHalf, late);
      this.sources.push(cell);
    }
  }

  readConstant(word: number): void {
    this.checkResults(FIRST_CONSTANT_CELL + word, constant(word), false, "reads");
  }

  checkWrite(register: number, isHalf: boolean): void {
    const first = cellOf(register, isHalf);
    for (let cell = first; cell < first + (isHalf ? 1 : 2); cell++) {
      this.checkResults(cell, register, isHalf, "overwrites");
      const reader =
        this.find(this.ssSources, cell) ??
        this.find(this.eitherSources, cell) ??
        (this.wave.step.isScalar ? undefined : this.find(this.scalarSources, cell));
      if (!reader) continue;
      this.wave.stop(
        "missing-sync",
        `overwrites ${operandText(register, isHalf)} without (ss), while ${this.wave.describe(reader)} may yet read it`,
      );
    }
  }

  private find(pending: Pending, cell: number): Step | undefined {
    const access = pending.size > 0 ? pending.get(cell) : undefined;
    return access && (access.lanes & this.wave.active.bits) !== 0n ? access.step : undefined;
  }

  private checkResults(cell: number, operand: number, isHalf: boolean, verb: string): void {
    const { wave, scalarResults } = this;
    const bySy = this.find(this.syResults, cell);
    const writer =
      bySy ??
      this.find(this.ssResults, cell) ??
      this.find(scalarResults[+!isHalf], cell) ??
      (wave.step.isScalar ? undefined : this.find(scalarResults[+isHalf], cell));
    if (!writer) return;
    wave.stop(
      "missing-sync",
      `${verb} ${operandText(operand, isHalf)} without ${bySy ? "(sy)" : "(ss)"} after ${wave.describe(writer)}`,
    );
  }

  private checkDelay(write: Write, register: number, isHalf: boolean, late: number): void {
    const { wave } = this;
    const between = this.slot + late - write.slot - 1;
    if (between >= OTHER_DELAY || !write.step || !write.lanes || wave.step.inst.mnemonic === Mnemonic.end) return;
    const needed = isAlu(wave.step) && write.isHalf === isHalf && register < Reg.SharedEnd ? ALU_DELAY : OTHER_DELAY;
    if (between >= needed || (write.lanes.bits & wave.active.bits) === 0n) return;
    const cause = `reads ${operandText(register, isHalf)} after ${Math.max(between, 0)} of the ${needed} delay slots that must follow ${wave.describe(write.step)}`;
    wave.stop("missing-delay", cause);
  }

  /** `isForWave` says that the register holds one value for all lanes. */
  wrote(register: number, isHalf: boolean, late: number, isForWave: boolean): void {
    const { step, active } = this.wave;
    let pending: Pending | undefined;
    if (step.traits & Trait.SyResult) pending = this.syResults;
    else if (step.isScalar && isShared(register)) pending = this.scalarResults[+isHalf];
    else if (isForWave || step.traits & Trait.SsResult) pending = this.ssResults;
    const first = cellOf(register, isHalf);
    for (let cell = first; cell < first + (isHalf ? 1 : 2); cell++) {
      pending?.add(cell, isForWave ? ALL_LANES : active.bits, step);
      const write = this.writes[cell];
      write.slot = this.slot + late;
      write.isHalf = isHalf;
      write.lanes = active;
      write.step = pending ? undefined : step;
    }
  }

  wroteConstant(word: number): void {
    const { step } = this.wave;
    (step.traits & Trait.SyResult ? this.syResults : this.ssResults).add(FIRST_CONSTANT_CELL + word, ALL_LANES, step);
  }

  end(step: Step): void {
    const { inst, category, traits, isScalar } = step;
    if (category === 7 && inst.mnemonic !== Mnemonic.alias) this.owed = Modifier.Ss | Modifier.Sy;
    if (category <= 3 && !isScalar && !UNCOUNTED.includes(inst.mnemonic)) this.slot += 1 + inst.repeat;
    this.slot += inst.nops;
    if (!isScalar && !isShared(inst.dst) && (category < 4 || category === 7)) return;
    const pending = isScalar
      ? this.scalarSources
      : traits & Trait.SyResult && !isShared(inst.dst)
        ? this.eitherSources
        : this.ssSources;
    for (const cell of this.sources) pending.add(cell, isShared(cell >> 1) ? ALL_LANES : this.wave.active.bits, step);
  }
}
