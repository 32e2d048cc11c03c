// The Adreno 740 in Machine IR. Full registers are the Vector file. Half registers take the place of the Scalar one,
// and are packed two to a word below the full ones, so that no register is ever read at another width than it was written.

import type { Timing } from "../machine/dependences.ts";
import { ABSENT, File, isVirtual, MachineProgram, type MachineTarget, type Operand } from "../machine/program.ts";
import { alignUp } from "../semantics/integer.ts";
import { Instruction, type Type } from "./isa/instruction.ts";
import { Mnemonic } from "./isa/mnemonic.ts";
import { immediate, isPredicate, isShared, Kind, kindOf, LITERAL, operandOf, Reg, valueIn } from "./isa/operands.ts";
import { rowOf, Trait } from "./isa/table.ts";

export const FULL = File.Vector;
export const HALF = File.Scalar;

export enum AdrenoPseudo {
  /** Reads `src0`, which must hold the output numbered by the immediate when the shader ends. */
  Output = -16,
}

/** What instructions depend on besides their operands. */
export enum State {
  DeviceMemory = 1 << 0,
  SharedMemory = 1 << 1,
  PrivateMemory = 1 << 2,
  Predicate = 1 << 3,
  A1 = 1 << 4,
  SharedRegisters = 1 << 5,
  Helpers = 1 << 6,
}

export enum Category {
  Pseudo = -1,
  Flow,
  Move,
  TwoSources,
  ThreeSources,
  Special,
  Texture,
  Memory,
  Barrier,
}

/** Delay slots between an ALU instruction and a reader of its result. */
const ALU_DELAY = 2;
export const OTHER_DELAY = 5;

export const MAX_PRIVATE_BYTES = 128 * 1024;
/** The most that a load or store adds to its address. */
export const MAX_MEMORY_OFFSET = 4095;
/** The address of private memory, and two words on their way between spill slots. */
export const SPILL_REGISTERS = 3;
const MAX_IMMEDIATE = 511;
const FIRST_LITERAL = operandOf(Kind.Literal, 0) - (2 << 16);

/** An instruction with what the passes ask of it again and again. Its operands are virtual until registers are assigned. */
export class Step extends Instruction {
  category: Category = Category.Pseudo;
  traits = 0;
  /** Sets of `State` bits. */
  reads = 0;
  writes = 0;
  origin = 0;

  get isAlu(): boolean {
    return this.category >= Category.Move && this.category <= Category.ThreeSources;
  }

  /** How many delay slots the instruction fills, without its repeats. */
  get slots(): number {
    if (this.category === Category.Flow) return this.traits & Trait.Branch ? 0 : 1;
    return this.isAlu && !isShared(this.dst) ? 1 : 0;
  }

  /** The slots that must lie between an ALU instruction and this one, if it reads the result as source `index`. */
  delayOf(index: number): number {
    if (!this.isAlu) return OTHER_DELAY;
    return index === 2 && this.traits & Trait.ReadsThirdLate ? ALU_DELAY - 1 : ALU_DELAY;
  }
}

export function newStep(opcode: number, dst = ABSENT, a = ABSENT, b = ABSENT, c = ABSENT): Step {
  const step = new Step();
  step.mnemonic = opcode;
  step.dst = dst;
  step.src0 = a;
  step.src1 = b;
  step.src2 = c;
  if (opcode >= 0) {
    const row = rowOf(opcode);
    step.category = row.category;
    step.traits = row.traits;
  }
  return step;
}

/** Whether the operand is a number that `AdrenoMachineProgram.bitsOf` knows. */
export function isNumber(operand: Operand): boolean {
  return operand <= FIRST_LITERAL || kindOf(operand) === Kind.Immediate;
}

export class AdrenoMachineProgram extends MachineProgram<Step> {
  private readonly literals: number[] = [];

  /** Any 32 bits as an operand. Whatever reads it must first make it fit. */
  number(bits: number): Operand {
    return Math.abs(bits | 0) <= MAX_IMMEDIATE ? immediate(bits) : FIRST_LITERAL + 1 - this.literals.push(bits | 0);
  }

  bitsOf(operand: Operand): number {
    return operand <= FIRST_LITERAL ? this.literals[FIRST_LITERAL - operand] : valueIn(operand);
  }

  /** A move of any operand. */
  move(dst: Operand, source: Operand, type: Type): Step {
    const step = newStep(Mnemonic.mov, dst, source);
    step.type = step.resultType = type;
    if (isNumber(source)) {
      step.src0 = LITERAL;
      step.imm = this.bitsOf(source);
    }
    return step;
  }
}

export class AdrenoTarget implements MachineTarget<Step> {
  readonly mostLive = [MAX_PRIVATE_BYTES / 4, MAX_PRIVATE_BYTES / 4];

  /** @param words The full registers that the code may use in all. */
  constructor(private readonly words: number) {}

  create(opcode: number, dst: Operand, imm: number): Step {
    const step = newStep(opcode, dst);
    step.imm = imm;
    return step;
  }

  alignment(): number {
    return 1;
  }

  preferredSource(): Operand {
    return ABSENT;
  }

  changesLanes(): boolean {
    return false;
  }

  canRepeat({ mnemonic, src0 }: Step): boolean {
    return mnemonic === Mnemonic.mov && !isVirtual(src0) && !isShared(src0);
  }

  repeat(step: Step, _first: number, dst: Operand): Step {
    return Object.assign(new Step(), step, { dst, origin: 0 });
  }

  /** Halves may take a quarter of the file. */
  limits(halfSlots: number, fullSlots: number, halfPeak: number): readonly number[] {
    const halves = alignUp(Math.min(halfPeak, this.words >> 1), 2);
    return [halves, this.words - halves / 2 - (halfSlots + fullSlots > 0 ? SPILL_REGISTERS : 0)];
  }
}

/** About how many slots `(ss)` and `(sy)` wait. */
const SHORT_LATENCY = 8;
const LONG_LATENCY = 24;

export const ADRENO_TIMING: Timing<Step> = {
  isBarrier: ({ mnemonic, category }) =>
    category === Category.Barrier || mnemonic === Mnemonic.kill || mnemonic === Mnemonic.end,
  slots: (step) => step.slots,
  delay(producer, consumer, source) {
    if (source < 0) return isPredicate(producer.dst) || producer.dst === Reg.A1 ? OTHER_DELAY : 0;
    return producer.isAlu && consumer.category !== Category.Pseudo ? consumer.delayOf(source) : 0;
  },
  latency({ traits }) {
    if (traits & Trait.SyResult) return LONG_LATENCY;
    return traits & Trait.SsResult ? SHORT_LATENCY : 0;
  },
  reads: (step) => step.reads,
  writes: (step) => step.writes,
};
