import { doubleBits, floatBits, highWord } from "../../semantics/bits.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { hex, printInstruction } from "../isa/print.ts";
import { inlineValue, isInlineConstant, isScalarRegister, isVgpr, Reg } from "../isa/registers.ts";
import { OperandType, Trait } from "../isa/row.ts";
import { sourceType, traitsOf, type Unit, unitOf } from "../isa/table.ts";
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
  /** Two words for each source that is a constant. */
  readonly constants = new Int32Array(8);
  readonly readsVccz: boolean;
  readonly readsExecz: boolean;
  readonly action: Action;
  readonly isMarkAware: boolean;

  /** `at` and `next` count words from the start of the code. */
  constructor(
    readonly inst: Instruction,
    readonly at: number,
    readonly next: number,
    behaviour: Action | MarkAware,
  ) {
    const { mnemonic } = inst;
    const traits = traitsOf(mnemonic);
    this.unit = unitOf(mnemonic);
    this.traits = traits;
    this.isMarkAware = typeof behaviour !== "function";
    this.action = typeof behaviour === "function" ? behaviour : behaviour.markAware;
    const sources = [inst.src0, inst.src1, inst.src2, inst.src3];
    this.readsVccz = sources.includes(Reg.Vccz) || mnemonic === M.s_cbranch_vccz || mnemonic === M.s_cbranch_vccnz;
    this.readsExecz = sources.includes(Reg.Execz);
    sources.forEach((code, index) => {
      if (isScalarRegister(code) || isVgpr(code)) this.reads.push(...registerRun(code, inst.sourceWords(index)));
      else this.constants.set(constantWords(inst, index), 2 * index);
    });
    this.writes = registerRun(inst.dst, inst.resultWords());
    if (traits & Trait.ReadsResult) this.reads.push(...this.writes);
    if (traits & Trait.ReadsScc || sources.includes(Reg.Scc)) this.reads.push(Reg.Scc);
    if (traits & Trait.ReadsVcc || this.readsVccz) this.reads.push(Reg.Vcc, Reg.VccHigh);
    if (traits & Trait.ReadsM0) this.reads.push(Reg.M0);
    if (traits & Trait.Carries) this.writes.push(inst.sdst, inst.sdst + 1);
    if (traits & Trait.WritesExec) this.writes.push(Reg.Exec, Reg.ExecHigh);
  }

  /** The byte offset in the code, and the text. */
  describe(): string {
    return `${hex(4 * this.at)}: ${printInstruction(this.inst)}`;
  }
}

function constantWords(inst: Instruction, index: number): [number, number] {
  const code = inst.source(index);
  const type = sourceType(inst.mnemonic, index);
  if (code === Reg.Literal) {
    if (type === OperandType.Float64) return [0, inst.literal];
    return [inst.literal, type === OperandType.Signed64 ? inst.literal >> 31 : 0];
  }
  if (!isInlineConstant(code)) return [0, 0];
  const value = inlineValue(code);
  if (code < Reg.Half) return [value, value >> 31];
  return inst.sourceWords(index) === 2 ? [0, highWord(doubleBits(value))] : [floatBits(value), 0];
}
