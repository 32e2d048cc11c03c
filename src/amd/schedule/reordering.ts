import { Scratch } from "../../base/scratch.ts";
import { Dependences, Node } from "../../machine/dependences.ts";
import type { Liveness } from "../../machine/liveness.ts";
import { isVirtual, type Operand, Pseudo, unitOf, wordsIn } from "../../machine/program.ts";
import type { Instruction } from "../isa/instruction.ts";
import type { AmdMachineProgram } from "../machine.ts";
import type { AmdTiming } from "./timing.ts";

const readSpace = new Scratch();

/** Goes through the stretches between barriers, and knows what running an instruction next does to the live words. */
export abstract class Reordering extends Dependences<Instruction> {
  private readonly output: Instruction[] = [];
  /** By unit: the reads of it that are still to come in this stretch, twice, plus 1 if the last ends its life. */
  private readonly reads: Int32Array;
  /** By file: the words that the instruction at hand adds if it runs now. */
  protected readonly growth = [0, 0, 0, 0];

  constructor(
    program: AmdMachineProgram,
    timing: AmdTiming,
    private readonly liveness: Liveness<Instruction>,
  ) {
    super(program, timing);
    this.reads = readSpace.take(program.unitCount);
  }

  run(): void {
    const { input, timing, output } = this;
    for (let i = 0; i < input.length; i++) {
      if (!timing.isBarrier(input[i])) continue;
      if (i - this.first > 2 && this.isWorthwhile(i)) this.reorder(i);
      else for (let n = this.first; n < i; n++) output.push(input[n]);
      output.push(input[i]);
      this.startStretch(i + 1);
    }
    this.program.instructions = output;
  }

  protected abstract isWorthwhile(end: number): boolean;

  /** Emits the instructions from `first` up to `end`. */
  protected abstract arrange(end: number): void;

  private reorder(end: number): void {
    const { input, reads } = this;
    const { changes, changeEnd } = this.liveness;
    for (let i = this.first; i < end; i++) {
      this.addNode(i);
      this.countReads(input[i], 2);
    }
    for (let n = changeEnd[end]; n < changeEnd[this.first]; n++) reads[changes[n]] |= 1;
    this.arrange(end);
    for (let n = changeEnd[end]; n < changeEnd[this.first]; n++) reads[changes[n]] = 0;
  }

  protected emit(i: number): void {
    this.nodes[i * Node.Size + Node.Waiting] = -1;
    this.output.push(this.input[i]);
    this.countReads(this.input[i], -2);
  }

  protected measureGrowth(inst: Instruction): void {
    const { growth, program } = this;
    const { dst, src0, src1, src2 } = inst;
    growth[0] = growth[1] = growth[2] = growth[3] = 0;
    if (isVirtual(dst) && this.input[this.liveness.definedAt[unitOf(dst)]] === inst)
      growth[program.fileOf(dst)] = wordsIn(dst);
    if ((inst.mnemonic as number) === Pseudo.Copy)
      for (const source of program.copies[inst.imm]) this.noteDeaths(source, 1);
    this.noteDeaths(src0, 1 + +(src1 === src0) + +(src2 === src0));
    if (src1 !== src0) this.noteDeaths(src1, 1 + +(src2 === src1));
    if (src2 !== src0 && src2 !== src1) this.noteDeaths(src2, 1);
    this.noteDeaths(inst.src3, 1);
  }

  private noteDeaths(operand: Operand, reads: number): void {
    if (!isVirtual(operand)) return;
    for (let unit = unitOf(operand), n = wordsIn(operand); n > 0; n--, unit++)
      if (this.reads[unit] === 2 * reads + 1) this.growth[this.program.files[unit]]--;
  }

  protected countReads(inst: Instruction, step: number): void {
    if ((inst.mnemonic as number) === Pseudo.Copy)
      for (const source of this.program.copies[inst.imm]) this.count(source, step);
    this.count(inst.src0, step);
    this.count(inst.src1, step);
    this.count(inst.src2, step);
    this.count(inst.src3, step);
  }

  private count(operand: Operand, step: number): void {
    if (!isVirtual(operand)) return;
    for (let unit = unitOf(operand), n = wordsIn(operand); n > 0; n--) this.reads[unit++] += step;
  }
}
