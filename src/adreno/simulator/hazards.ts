// What the hardware leaves to the compiler, by the rules that Mesa's ir3 follows for generation 7. They are checked
// along the path that each lane takes, so the two arms of a branch do not get in each other's way.
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { operandText } from "../isa/operand-fields.ts";
import { CONSTANT_WORDS, constant, isShared, Reg } from "../isa/operands.ts";
import { Trait } from "../isa/table.ts";
import { Lanes } from "./lanes.ts";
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

interface Access {
  lanes: Lanes;
  step: Step;
}

/** Accesses that are not over until a sync flag has waited for them, by cell. */
class Pending {
  private readonly accesses: Access[] = [];
  private readonly cells: number[] = [];

  /** @param marks By cell, a bit for each kind of access that is pending. Most checks end with a look at it. */
  constructor(
    private readonly marks: Uint8Array,
    private readonly bit: number,
  ) {}

  add(cell: number, lanes: Lanes, step: Step): void {
    this.accesses[cell] ??= { lanes, step };
    const access = this.accesses[cell];
    const isNew = (this.marks[cell] & this.bit) === 0;
    if (isNew) this.cells.push(cell);
    this.marks[cell] |= this.bit;
    access.lanes = isNew ? lanes : lanes.with(access.lanes);
    access.step = step;
  }

  find(cell: number, lanes: Lanes): Step | undefined {
    const isPending = (this.marks[cell] & this.bit) !== 0 && this.accesses[cell].lanes.overlaps(lanes);
    return isPending ? this.accesses[cell].step : undefined;
  }

  forget(): void {
    while (this.cells.length > 0) this.marks[this.cells.pop() as number] &= ~this.bit;
  }
}

/** The last ALU write of a cell. */
class Write {
  slot = 0;
  isHalf = false;
  lanes = Lanes.NONE;
  step: Step | undefined;
}

function isAlu({ category }: Step): boolean {
  return category >= 1 && category <= 3;
}

/** The delay slots that an instruction fills. */
export function slotsOf({ mnemonic, repeat, nops }: Instruction, category: number, isScalar: boolean): number {
  return nops + (category <= 3 && !isScalar && !UNCOUNTED.includes(mnemonic) ? 1 + repeat : 0);
}

/** The first of a register's cells. Address registers and predicates overlay nothing. */
export function cellOf(register: number, isHalf: boolean): number {
  if (!isHalf || register >= Reg.SharedEnd) return 2 * register;
  return isShared(register) ? Reg.FirstShared + register : register;
}

export class Hazards {
  private readonly marks = new Uint8Array(FIRST_CONSTANT_CELL + CONSTANT_WORDS);
  private readonly ssResults = new Pending(this.marks, 1 << 0);
  private readonly syResults = new Pending(this.marks, 1 << 1);
  /** Results of the scalar unit, by width. It needs no flag to read its own at the same width. */
  private readonly scalarResults = [new Pending(this.marks, 1 << 2), new Pending(this.marks, 1 << 3)];
  private readonly ssSources = new Pending(this.marks, 1 << 4);
  /** Of instructions whose result `(sy)` waits for: either flag shows that they have been read. */
  private readonly eitherSources = new Pending(this.marks, 1 << 5);
  private readonly scalarSources = new Pending(this.marks, 1 << 6);
  private readonly writes = new Array<Write | undefined>(FIRST_CONSTANT_CELL).fill(undefined);
  /** The cells that the current instruction reads. */
  private readonly sources: number[] = [];
  private sourceCount = 0;
  /** The flags that a barrier still waits for. */
  private owed = 0;
  private slot = 0;

  constructor(private readonly wave: Wave) {}

  reset(): void {
    this.sync(Modifier.Ss | Modifier.Sy);
    this.slot += 2 * OTHER_DELAY;
  }

  begin({ inst, isTarget }: Step): void {
    this.sourceCount = 0;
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
    this.ssResults.forget();
    this.scalarResults[0].forget();
    this.scalarResults[1].forget();
    this.ssSources.forget();
    this.scalarSources.forget();
  }

  /** `late` counts the slots from the start of the instruction to the read. */
  read(register: number, isHalf: boolean, late: number): void {
    const first = cellOf(register, isHalf);
    for (let cell = first; cell < first + (isHalf ? 1 : 2); cell++) {
      if (this.marks[cell] !== 0) this.checkResults(cell, register, isHalf, "reads");
      const write = this.writes[cell];
      if (write) this.checkDelay(write, register, isHalf, late);
      this.sources[this.sourceCount++] = cell;
    }
  }

  readConstant(word: number): void {
    const cell = FIRST_CONSTANT_CELL + word;
    if (this.marks[cell] !== 0) this.checkResults(cell, constant(word), false, "reads");
  }

  checkWrite(register: number, isHalf: boolean): void {
    const first = cellOf(register, isHalf);
    for (let cell = first; cell < first + (isHalf ? 1 : 2); cell++) {
      if (this.marks[cell] === 0) continue;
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
    return pending.find(cell, this.wave.active);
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
    if (between >= OTHER_DELAY || !write.step || wave.step.inst.mnemonic === Mnemonic.end) return;
    const needed = isAlu(wave.step) && write.isHalf === isHalf && register < Reg.SharedEnd ? ALU_DELAY : OTHER_DELAY;
    if (between >= needed || !write.lanes.overlaps(wave.active)) return;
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
      pending?.add(cell, isForWave ? Lanes.ALL : active, step);
      const write = this.writes[cell] ?? new Write();
      this.writes[cell] = write;
      write.slot = this.slot + late;
      write.isHalf = isHalf;
      write.lanes = active;
      write.step = pending ? undefined : step;
    }
  }

  wroteConstant(word: number): void {
    const { step } = this.wave;
    (step.traits & Trait.SyResult ? this.syResults : this.ssResults).add(FIRST_CONSTANT_CELL + word, Lanes.ALL, step);
  }

  end(step: Step): void {
    const { inst, category, traits, isScalar } = step;
    if (category === 7 && inst.mnemonic !== Mnemonic.alias) this.owed = Modifier.Ss | Modifier.Sy;
    this.slot += step.slots;
    if (!isScalar && !isShared(inst.dst) && (category < 4 || category === 7)) return;
    const pending = isScalar
      ? this.scalarSources
      : traits & Trait.SyResult && !isShared(inst.dst)
        ? this.eitherSources
        : this.ssSources;
    for (let i = 0; i < this.sourceCount; i++) {
      const cell = this.sources[i];
      pending.add(cell, isShared(cell >> 1) ? Lanes.ALL : this.wave.active, step);
    }
  }
}
