// AMD instructions in Machine IR. An `Instruction` holds virtual operands until registers are assigned.
import { ABSENT, File, MachineProgram, type MachineTarget, type Operand, wordsIn } from "../machine/program.ts";
import { alignUp } from "../semantics/integer.ts";
import { canAccumulate } from "./finish/shorten.ts";
import type { Chip } from "./isa/chip.ts";
import { Instruction } from "./isa/instruction.ts";
import { Mnemonic } from "./isa/mnemonic.ts";
import { inlineConstant, Reg, VGPR_COUNT } from "./isa/registers.ts";
import { Trait } from "./isa/row.ts";
import { traitsOf, Unit, unitOf } from "./isa/table.ts";

export enum AmdPseudo {
  /** Waits for earlier accesses to the memories in the immediate, a set of `Barrier` bits. */
  Fence = -16,
  /** Sets the pair `dst` to the address of the constant data. */
  TableAddress = -17,
}

/** In the `mask` of an Edge. Its `format` is the branch that it becomes, unless only lanes take it. */
export enum EdgeFlag {
  /** The wave goes on with no lane active. */
  ClearsExec = 1,
  /** For an edge of lanes alone: `src0` is the mask of the lanes that stay, not of those that leave. */
  MaskStays = 2,
  /** Running the skipped code with no lane active would only waste time. */
  OptionalSkip = 4,
}

/** Operands for registers whose numbers are known only after allocation. */
export enum Reserved {
  ScratchDescriptor = 512,
  ScratchOffset = 513,
  /** `waveVgprs` of them, whose inactive lanes hold nothing. */
  FirstWaveVgpr = 514,
}

export const MAX_BUFFER_OFFSET = 4095;
/** What the 13 bits of the wave size, in KiB, can say. */
export const MAX_SCRATCH_BYTES_PER_LANE = (8191 * 1024) / 64;
/**
 * By generation. All have one to copy through. GFX6 adds four for the descriptor, up to three to align it and one for
 * the wave's offset, which GFX10 needs only on entry, and GFX9 beside a zero.
 */
const SCRATCH_SGPRS = [9, 3, 2, 1];
/** One for the data of a copy between slots, and one for a far address. */
export const SPILL_VGPRS = 2;

export function newInstruction(
  opcode: number,
  dst = ABSENT,
  a = ABSENT,
  b = ABSENT,
  c = ABSENT,
  d = ABSENT,
): Instruction {
  return new Instruction().reset(opcode, dst, a, b, c, d);
}

/** Until the end, a literal is an operand below ABSENT, so that a copy can hold any number of them. */
export function isLiteral(operand: Operand): boolean {
  return operand < ABSENT;
}

export function scalarLoadOf(first: Mnemonic, words: number): Mnemonic {
  return first + 31 - Math.clz32(words);
}

export class AmdMachineProgram extends MachineProgram<Instruction> {
  waveVgprs = 0;
  private readonly literals: number[] = [];
  private readonly literalOperands = new Map<number, Operand>();

  constant(bits: number): Operand {
    const inline = inlineConstant(bits);
    if (inline !== Reg.None) return inline;
    let operand = this.literalOperands.get(bits | 0);
    if (operand === undefined) {
      operand = ABSENT - this.literals.push(bits | 0);
      this.literalOperands.set(bits | 0, operand);
    }
    return operand;
  }

  literalBits(operand: Operand): number {
    return this.literals[ABSENT - 1 - operand];
  }
}

export class AmdTarget implements MachineTarget<Instruction> {
  readonly mostLive: readonly number[];

  /** The limits are what the code may use in all, without VCC. */
  constructor(
    private readonly chip: Chip,
    private readonly sgprLimit: number,
    private readonly vgprLimit: number,
    private readonly hasScratchVariables: boolean,
    private readonly waveVgprs: number,
  ) {
    this.mostLive = [(VGPR_COUNT / 2) * chip.waveSize, VGPR_COUNT + MAX_SCRATCH_BYTES_PER_LANE / 4];
  }

  create(opcode: number, dst: Operand, imm: number): Instruction {
    const inst = newInstruction(opcode, dst);
    inst.imm = imm;
    return inst;
  }

  alignment(file: File, words: number): number {
    if (file !== File.Scalar || words === 1) return 1;
    return words === 2 ? 2 : 4;
  }

  /** With its addend in its result's register, a multiply-add has a short form. */
  preferredSource(inst: Instruction): Operand {
    return canAccumulate(this.chip, inst) ? inst.src2 : ABSENT;
  }

  changesLanes(inst: Instruction): boolean {
    return inst.dst === Reg.Exec || inst.dst === Reg.ExecHigh || (traitsOf(inst.mnemonic) & Trait.WritesExec) !== 0;
  }

  /** Scalar loads are only ever of memory that stays as it is. */
  canRepeat(inst: Instruction): boolean {
    if (inst.mnemonic === Mnemonic.s_mov_b32) return isLiteral(inst.src0);
    return (
      unitOf(inst.mnemonic) === Unit.ScalarMemory &&
      inst.src1 === ABSENT &&
      inst.imm + 4 * wordsIn(inst.dst) <= this.chip.maxScalarOffset
    );
  }

  repeat(inst: Instruction, first: number, dst: Operand): Instruction {
    if (inst.mnemonic === Mnemonic.s_mov_b32) return newInstruction(inst.mnemonic, dst, inst.src0);
    const family = inst.mnemonic < Mnemonic.s_buffer_load_dword ? Mnemonic.s_load_dword : Mnemonic.s_buffer_load_dword;
    const load = newInstruction(scalarLoadOf(family, wordsIn(dst)), dst, inst.src0);
    load.imm = inst.imm + 4 * first;
    return load;
  }

  limits(scalarSlots: number, vectorSlots: number): readonly number[] {
    const reservedSgprs =
      this.hasScratchVariables || vectorSlots > 0 ? SCRATCH_SGPRS[this.chip.generation] : +(scalarSlots > 0);
    const reservedVgprs = this.reservedVgprs(scalarSlots, vectorSlots);
    return [Math.max(0, this.sgprLimit - reservedSgprs), Math.max(0, this.vgprLimit - reservedVgprs)];
  }

  roundVectors(count: number, scalarSlots: number, vectorSlots: number): number {
    const reserved = this.reservedVgprs(scalarSlots, vectorSlots);
    return alignUp(count + reserved, this.chip.vgprGranule) - reserved;
  }

  /** Those above the ones that allocation hands out. */
  reservedVgprs(scalarSlots: number, vectorSlots: number): number {
    return this.waveVgprs + Math.ceil(scalarSlots / this.chip.waveSize) + (vectorSlots > 0 ? SPILL_VGPRS : 0);
  }
}
