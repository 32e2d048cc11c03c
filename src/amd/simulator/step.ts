import { doubleBits, floatBits, halfBits, highWord, lowWord } from "../../semantics/bits.ts";
import { type Chip, Feature } from "../isa/chip.ts";
import { type Instruction, OpSel } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { printInstruction } from "../isa/print.ts";
import { hex } from "../isa/print-operands.ts";
import { inlineValue, isInlineConstant, isScalarRegister, isVgpr, Reg } from "../isa/registers.ts";
import { OperandType, Trait } from "../isa/row.ts";
import { isMix, sourceType, traitsOn, type Unit, unitOf } from "../isa/table.ts";
import type { Wave } from "./wave.ts";

/** What one instruction does to a wave. */
export type Action = (wave: Wave, step: Step) => void;

/** An action that deals with unwritten sources itself, as a move does by passing the mark on. */
export interface MarkAware {
  markAware: Action;
}

export function registerRun(first: number, count: number): number[] {
  return Array.from({ length: count }, (_, index) => first + index);
}

/** A decoded instruction, with all that can be worked out before it runs. */
export class Step {
  readonly unit: Unit;
  readonly traits: number;
  /** Every register that it reads or writes, implicit ones included, but for the EXEC that masks lanes. */
  readonly reads: number[] = [];
  readonly writes: number[];
  /** The reads that must have been written before it runs. A lane mask is checked later, for the active lanes alone. */
  private readonly checked: number[];
  /** The scalar registers that it takes as a lane mask, if any. */
  readonly laneMask: number;
  /** Two words for each source that is a constant. */
  readonly constants = new Int32Array(8);
  readonly readsVccz: boolean;
  readonly readsExecz: boolean;
  readonly action: Action;
  readonly isMarkAware: boolean;

  /** `at` and `next` count words from the start of the code. `shown` is the instruction for messages. */
  constructor(
    private readonly chip: Chip,
    readonly inst: Instruction,
    readonly at: number,
    readonly next: number,
    behaviour: Action | MarkAware,
    private readonly shown = inst,
  ) {
    const { mnemonic } = inst;
    const traits = traitsOn(chip, mnemonic);
    this.unit = unitOf(mnemonic);
    this.traits = traits;
    this.isMarkAware = typeof behaviour !== "function";
    this.action = typeof behaviour === "function" ? behaviour : behaviour.markAware;
    const sources = [inst.src0, inst.src1, inst.src2, inst.src3];
    this.readsVccz = sources.includes(Reg.Vccz) || mnemonic === M.s_cbranch_vccz || mnemonic === M.s_cbranch_vccnz;
    this.readsExecz = sources.includes(Reg.Execz);
    sources.forEach((code, index) => {
      if (isScalarRegister(code) || isVgpr(code))
        this.reads.push(...registerRun(code, inst.sourceWords(index, chip.maskWords)));
      else this.constants.set(constantWords(chip, inst, index), 2 * index);
    });
    this.writes = registerRun(inst.dst, inst.resultWords(chip.maskWords));
    this.reads.push(...(inst.addresses ?? []));
    if (mnemonic === M.v_swap_b32) this.writes.push(inst.src0);
    if (traits & Trait.ReadsResult) this.reads.push(...this.writes);
    if (traits & Trait.ReadsScc || sources.includes(Reg.Scc)) this.reads.push(Reg.Scc);
    if (traits & Trait.ReadsVcc || this.readsVccz) this.reads.push(...registerRun(Reg.Vcc, chip.maskWords));
    if (traits & Trait.ReadsM0) this.reads.push(Reg.M0);
    if (traits & Trait.Carries) this.writes.push(...registerRun(inst.sdst, chip.maskWords));
    if (traits & Trait.WritesExec) this.writes.push(...registerRun(Reg.Exec, chip.maskWords));
    const takesMask = sourceType(mnemonic, 2) === OperandType.LaneMask && isScalarRegister(inst.src2);
    this.laneMask = takesMask
      ? inst.src2
      : mnemonic === M.v_div_fmas_f32 || mnemonic === M.v_div_fmas_f64
        ? Reg.Vcc
        : Reg.None;
    this.checked = takesMask
      ? this.reads.slice(0, -chip.maskWords)
      : mnemonic === M.v_perm_b32
        ? permutedSources(inst, this.reads)
        : this.reads;
  }

  run(wave: Wave): void {
    if (this.isMarkAware) {
      this.action(wave, this);
      return;
    }
    const { checked, writes } = this;
    for (let i = 0; i < checked.length; i++) wave.checkWritten(checked[i]);
    this.action(wave, this);
    for (let i = 0; i < writes.length && isVgpr(writes[i]); i++) {
      wave.markLanes(writes[i], 0, wave.exec(0), 0);
      wave.markLanes(writes[i], 1, wave.exec(1), 0);
    }
  }

  /** The byte offset in the code, and the text. */
  describe(): string {
    return `${hex(4 * this.at)}: ${printInstruction(this.chip, this.shown)}`;
  }
}

/** A constant selector may leave a source out. */
function permutedSources({ src0, src1, src2, literal }: Instruction, reads: number[]): number[] {
  if (src2 !== Reg.Literal || src0 === src1) return reads;
  const sources = [0, 8, 16, 24]
    .map((bit) => (literal >>> bit) & 255)
    .map((selector) => (selector >= 12 ? Reg.None : selector & (selector < 8 ? 4 : 2) ? src0 : src1));
  return reads.filter((code) => sources.includes(code));
}

function constantWords(chip: Chip, inst: Instruction, index: number): [number, number] {
  const code = inst.source(index);
  const type = sourceType(inst.mnemonic, index);
  if (code === Reg.Literal) {
    if (type === OperandType.Float64) return [0, inst.literal];
    return [inst.literal, type === OperandType.Signed64 ? inst.literal >> 31 : 0];
  }
  if (!isInlineConstant(code)) return [0, 0];
  const value = inlineValue(code);
  if (code < Reg.Half) return [value, value >> 31];
  if (inst.sourceWords(index) === 2) return [lowWord(doubleBits(value)), highWord(doubleBits(value))];
  const isHalf =
    type === OperandType.Float16 ||
    type === OperandType.PackedFloat16 ||
    (isMix(inst.mnemonic) && inst.mask & (OpSel.MixHalf0 << index));
  return [isHalf && chip.features & Feature.Half ? halfBits(value) : floatBits(value), 0];
}
