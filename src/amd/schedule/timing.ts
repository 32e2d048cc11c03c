// How long AMD instructions take, and what besides their virtual registers holds them in order.
import type { Timing } from "../../machine/dependences.ts";
import { ABSENT, File, isVirtual, type Operand, Pseudo } from "../../machine/program.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { Format } from "../isa/formats.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { formatOf, MNEMONIC_COUNT, sourceCount, traitsOf, Unit, unitOf } from "../isa/table.ts";
import { type AmdMachineProgram, Reserved } from "../machine.ts";

enum State {
  Scc = 1,
  /** Comparisons keep their order with the selects too, so that their masks can take turns in VCC. */
  Vcc = 2,
  Memory = 4,
  Lds = 8,
  Exports = 16,
}

/** In cycles. Anything this slow is worth starting early. */
export const LOAD_LATENCY = 30;
const LDS_LATENCY = 40;
export const MEMORY_LATENCY = 320;

/** Where each fact stands in the word that describes a mnemonic. */
enum Shift {
  Reads = 0,
  Writes = 5,
  Barrier = 10,
  Issue = 11,
  Latency = 16,
}
const FIELD_MASK = 31;

/** By chip, then by mnemonic. A word is 0 until it is first needed: a shader uses few of the thousand. */
const TABLES = new Map<Chip, Int32Array>();

function latencyOn(chip: Chip, mnemonic: M): number {
  const unit = unitOf(mnemonic);
  if (unit === Unit.ScalarMemory) return LOAD_LATENCY;
  if (unit === Unit.VectorMemory) return MEMORY_LATENCY;
  if (unit === Unit.Lds || mnemonic === M.lds_param_load) return LDS_LATENCY;
  // Before GFX10, four cycles of issue hide the ALU's latency.
  if (chip.generation < Generation.Gfx10 || unit === Unit.ScalarAlu) return 0;
  if (!(traitsOf(mnemonic) & Trait.Transcendental)) return 4;
  // A nearer reader on GFX11 needs a wait of its own.
  return chip.generation === Generation.Gfx11 ? 12 : 6;
}

/** The cycles in which a vector instruction issues. */
export function vectorPass(chip: Chip): number {
  return chip.generation < Generation.Gfx10 ? 4 : chip.waveSize / chip.simdLanes;
}

function describe(chip: Chip, mnemonic: M): number {
  const unit = unitOf(mnemonic);
  const traits = traitsOf(mnemonic);
  const memory = unit === Unit.Lds ? State.Lds : unit === Unit.VectorMemory ? State.Memory : 0;
  const pass = chip.generation >= Generation.Gfx10 && unit < Unit.VectorAlu ? 1 : vectorPass(chip);
  const issue = traits & Trait.QuarterRate ? 4 * pass : pass;
  const reads = (traits & Trait.ReadsScc ? State.Scc : 0) | (mnemonic === M.v_cndmask_b32 ? State.Vcc : 0) | memory;
  const writes =
    (traits & Trait.WritesScc ? State.Scc : 0) |
    (traits & Trait.Carries || formatOf(mnemonic) === Format.VOPC ? State.Vcc : 0) |
    (traits & Trait.Stores || (traits & Trait.Loads && unit === Unit.Lds) ? memory : 0) |
    (unit === Unit.Export ? State.Exports : 0);
  const invalidates = unit === Unit.VectorMemory && sourceCount(mnemonic) === 0;
  const isBarrier = unit === Unit.Control || invalidates || (traits & (Trait.WritesExec | Trait.ReadsVcc)) !== 0;
  return (
    (reads << Shift.Reads) |
    (writes << Shift.Writes) |
    (+isBarrier << Shift.Barrier) |
    (issue << Shift.Issue) |
    (latencyOn(chip, mnemonic) << Shift.Latency)
  );
}

function isWaveVgpr(operand: Operand): boolean {
  return operand >= Reserved.FirstWaveVgpr && !isVirtual(operand);
}

export class AmdTiming implements Timing<Instruction> {
  private readonly table: Int32Array;

  constructor(
    private readonly chip: Chip,
    private readonly program: AmdMachineProgram,
  ) {
    if (!TABLES.has(chip)) TABLES.set(chip, new Int32Array(MNEMONIC_COUNT));
    this.table = TABLES.get(chip) as Int32Array;
  }

  private factsOf(mnemonic: M): number {
    this.table[mnemonic] ||= describe(this.chip, mnemonic);
    return this.table[mnemonic];
  }

  isBarrier({ mnemonic, dst, src0 }: Instruction): boolean {
    if (mnemonic < 0) return (mnemonic as number) !== Pseudo.Copy;
    // Fixed registers and masks that are updated in place have readers that no arc leads from.
    return (
      (this.factsOf(mnemonic) & (1 << Shift.Barrier)) !== 0 ||
      (dst !== ABSENT && (!isVirtual(dst) || dst === src0)) ||
      isWaveVgpr(src0)
    );
  }

  slots({ mnemonic }: Instruction): number {
    return mnemonic < 0 ? 0 : (this.factsOf(mnemonic) >> Shift.Issue) & FIELD_MASK;
  }

  delay(): number {
    return 0;
  }

  latency({ mnemonic, imm }: Instruction): number {
    if (mnemonic >= 0) return this.factsOf(mnemonic) >> Shift.Latency;
    const source = (mnemonic as number) === Pseudo.Copy ? this.program.copies[imm][0] : ABSENT;
    return isVirtual(source) && this.program.fileOf(source) === File.VectorSlot ? MEMORY_LATENCY : 0;
  }

  reads({ mnemonic, src2 }: Instruction): number {
    return mnemonic < 0 ? 0 : (this.factsOf(mnemonic) & FIELD_MASK) | (src2 === Reg.Vcc ? State.Vcc : 0);
  }

  writes({ mnemonic, dst, modifiers }: Instruction): number {
    // A copy between SGPRs may have to swap two.
    if (mnemonic < 0) return this.program.fileOf(dst) === File.Scalar ? State.Scc : 0;
    const facts = this.factsOf(mnemonic);
    // Coherent loads keep their order. Those of LDS carry no mark, so all of them do.
    return ((facts >> Shift.Writes) & FIELD_MASK) | (modifiers & Modifier.Glc ? facts & State.Memory : 0);
  }
}

/** Lets comparisons, selects and the sums whose carry nothing reads pass one another, at the cost of longer encodings. */
export class LooseTiming extends AmdTiming {
  /** Both halves of each 64-bit sum. Selection puts them side by side. */
  private readonly carrying = new Set<Instruction>();

  constructor(chip: Chip, program: AmdMachineProgram) {
    super(chip, program);
    program.instructions.forEach((inst, i, all) => {
      if (inst.src2 === Reg.Vcc) this.carrying.add(all[i - 1]).add(inst);
    });
  }

  /** What merely spoils VCC counts as its reader, which keeps it from between those halves. */
  override reads(inst: Instruction): number {
    return super.reads(inst) | (super.writes(inst) & State.Vcc);
  }

  override writes(inst: Instruction): number {
    return this.carrying.has(inst) ? super.writes(inst) : super.writes(inst) & ~State.Vcc;
  }
}
