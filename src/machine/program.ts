// Machine IR: a target's instructions in one flat list, over virtual registers.
//
// A virtual register is a run of one-word units, and an operand may name any part of a run. So taking a wide result
// apart is free, and each word dies on its own. A unit is defined once; a later write to it updates it in place.
//
// There are two graphs. Vector registers live along the edges that lanes take, and scalar ones along the edges
// that the wave takes.

import { ShaderError } from "../base/errors.ts";

/** Below `FIRST_VIRTUAL` an operand is the target's own: a fixed register or a constant. */
export type Operand = number;
export const ABSENT: Operand = -1;

const SIZE_BITS = 5;
const FIRST_UNIT = 32;
const FIRST_VIRTUAL = FIRST_UNIT << SIZE_BITS;
/** One operation may take dozens of instructions, so the limit on Lane IR alone does not bound memory. */
const MAX_SIZE = 2_500_000;

export function isVirtual(operand: Operand): boolean {
  return operand >= FIRST_VIRTUAL;
}

export function unitOf(operand: Operand): number {
  return operand >> SIZE_BITS;
}

export function wordsIn(operand: Operand): number {
  return operand & ((1 << SIZE_BITS) - 1);
}

export function runAt(unit: number, words: number): Operand {
  return (unit << SIZE_BITS) | words;
}

export function partOf(operand: Operand, first: number, words = 1): Operand {
  return runAt(unitOf(operand) + first, words);
}

/**
 * A target without scalar registers may keep another class there, such as half registers, if its two graphs are one.
 * Spill slots are register files too, so that one allocator places them and one resolver copies between them.
 */
export enum File {
  Scalar,
  Vector,
  ScalarSlot,
  VectorSlot,
}

export function followsLanes(file: File): boolean {
  return (file & 1) !== 0;
}

/** Opcodes of every target. Its own pseudo-instructions run from -16 down, and its real ones from 0 up. */
export enum Pseudo {
  /** The immediate indexes `labels`. No instruction falls into a label: an Edge leads there. */
  Label = -1,
  /** The immediate indexes `edges`. */
  Edge = -2,
  /** Sets all words of `dst` at once. The immediate indexes `copies`, which has an operand for each word. */
  Copy = -3,
  /** Defines `dst` in the register that the immediate gives. These come first. */
  Argument = -4,
  /** Nothing runs after it. */
  End = -5,
}

export interface MachineInstruction {
  mnemonic: number;
  dst: Operand;
  src0: Operand;
  src1: Operand;
  src2: Operand;
  src3: Operand;
  imm: number;
  /** Word offset of the SPIR-V instruction that it came from, or 0 if a later pass added it. */
  origin: number;
}

export class MachineLabel {
  /** One-word runs that each incoming lane edge sets. */
  readonly phis: Operand[] = [];
  readonly incoming: Edge[] = [];
  /** These three are filled by liveness analysis. The first is a `SavedSet`. */
  liveIn = 0;
  position = 0;
  loopEnd = -1;

  constructor(readonly id: number) {}
}

export class Edge {
  /** For each phi of `lanes`. */
  sources: Operand[] = [];
  /** For a conditional edge with phis: the `SavedSet` of what stays live on the way on. */
  liveOn = 0;

  /** Without `conditional`, nothing goes on to the next instruction. */
  constructor(
    readonly lanes: MachineLabel | undefined,
    readonly wave: MachineLabel | undefined,
    readonly conditional: boolean,
  ) {}
}

export class MachineProgram<Inst extends MachineInstruction> {
  instructions: Inst[] = [];
  readonly labels: MachineLabel[] = [];
  readonly edges: Edge[] = [];
  readonly copies: Operand[][] = [];
  /** By unit: its file, and the whole run that it was made in. */
  readonly files: File[] = new Array(FIRST_UNIT).fill(0);
  readonly runs: Operand[] = new Array(FIRST_UNIT).fill(0);
  /** First units of the runs that must stay in registers. */
  readonly pinned = new Set<number>();
  /** Whether live ranges are taken to have no holes, so that what is live before a label is live after it. */
  hasIntervals = false;

  get unitCount(): number {
    return this.files.length;
  }

  newRun(file: File, words: number): Operand {
    if (this.files.length > MAX_SIZE || this.instructions.length > MAX_SIZE)
      throw new ShaderError({
        code: "limit/code-size",
        message: `the machine code would have more than ${MAX_SIZE} instructions or words of results`,
      });
    const run = runAt(this.files.length, words);
    for (let i = 0; i < words; i++) {
      this.files.push(file);
      this.runs.push(run);
    }
    return run;
  }

  newLabel(): MachineLabel {
    const label = new MachineLabel(this.labels.length);
    this.labels.push(label);
    return label;
  }

  /** Names the run that an operand is a part of. */
  firstUnitOf(operand: Operand): number {
    return unitOf(this.runs[unitOf(operand)]);
  }

  fileOf(operand: Operand): File {
    return this.files[unitOf(operand)];
  }
}

/** What the shared passes need to know of a target. */
export interface MachineTarget<Inst extends MachineInstruction> {
  /** For the Scalar and Vector files: the live words beyond which not even spilling can help. */
  readonly mostLive: readonly number[];
  /** If given, the most Vector registers that cost no more than `count`. Allocation closes holes that cost more. */
  roundVectors?(count: number, scalarSlots: number, vectorSlots: number): number;
  create(opcode: number, dst: Operand, imm: number): Inst;
  /** Of a run of this length in a register file. */
  alignment(file: File, words: number): number;
  /** The source whose register the result had better take over, or ABSENT. */
  preferredSource(inst: Inst): Operand;
  /** Whether the instruction changes which lanes are active. */
  changesLanes(inst: Inst): boolean;
  /** Whether running the instruction again, anywhere that it dominates, is cheaper than a spill slot. */
  canRepeat(inst: Inst): boolean;
  /** A repeat of `inst` that gives its result from word `first` on, in `dst`. */
  repeat(inst: Inst, first: number, dst: Operand): Inst;
  /** The registers that allocation may use in the Scalar and Vector files, given the spill slots in use so far. */
  limits(scalarSlots: number, vectorSlots: number, scalarPeak: number): readonly number[];
}
