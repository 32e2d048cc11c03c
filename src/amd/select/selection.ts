import { Scratch } from "../../base/scratch.ts";
import type { Code, Value } from "../../ir/code.ts";
import { type Divergence, Spread } from "../../lane/divergence.ts";
import { LaneOp } from "../../lane/ops.ts";
import type { LaneShader } from "../../lane/shader.ts";
import { Uses } from "../../lane/uses.ts";
import { ABSENT, File, isVirtual, type MachineLabel, type Operand, partOf } from "../../machine/program.ts";
import type { Arguments } from "../interface/arguments.ts";
import type { Needs } from "../interface/needs.ts";
import type { Interpolant } from "../interface/varyings.ts";
import { type Chip, Feature, hasFeature } from "../isa/chip.ts";
import { inlineConstant64, Reg } from "../isa/registers.ts";
import { Emitter } from "./emitter.ts";
import type { Half } from "./half-sources.ts";

const operandSpace = new Scratch();
const stretchSpace = new Scratch();
/** In place of a stretch: the value has left its loop, and only its operand stands for it now. */
const SEALED = -1;

export interface SelectionInput {
  chip: Chip;
  shader: LaneShader;
  divergence: Divergence;
  needs: Needs;
  args: Arguments;
  interpolants: readonly Interpolant[];
  addressHigh: number;
  /** Whether any vector instruction goes to a device address. */
  reachesAddresses: boolean;
}

/** What the prologue sets up. */
export interface Entry {
  /** By register: the argument that it starts with. */
  sgprs: Operand[];
  vgprs: Operand[];
  /** 64-bit pointers, by set number. */
  sets: Operand[];
  pushConstants: Operand;
  vertexBuffers: Operand;
  /** Buffer descriptors for the constant table, and for reaching any address. */
  table: Operand;
  addresses: Operand;
  /** The lanes that are no helpers, while helpers run too; otherwise ABSENT. */
  realLanes: Operand;
  /** In the primitive stage: where a wave with no vertices goes. */
  idleEnd?: MachineLabel;
}

/**
 * The state of instruction selection: where each Lane value is.
 * A value that its reader can fold in, or that is cheaper to remake than to keep, is computed only on demand.
 */
export class Selection extends Emitter {
  readonly shader: LaneShader;
  readonly code: Code;
  readonly divergence: Divergence;
  readonly uses: Uses;
  readonly entry: Entry = {
    sgprs: [],
    vgprs: [],
    sets: [],
    pushConstants: ABSENT,
    vertexBuffers: ABSENT,
    table: ABSENT,
    addresses: ABSENT,
    realLanes: ABSENT,
  };
  /** Numbered as `Uses` does. */
  block = 0;
  /** The regions of control flow around this place at whose end lanes may be waiting. */
  openRegions = 0;
  /** Values of several words that are not in one run. */
  readonly scattered = new Map<Value, Operand[]>();
  /** Bools that are held as 0 or 1 in a register: phis, and those that leave a loop. */
  readonly boolWords = new Map<Value, Operand>();
  /** By FloatToHalf: where its result is, once that is computed. */
  readonly halves = new Map<Value, Half>();
  /** Whether the chip has 16-bit arithmetic, and the shader the float mode under which that gives the same. */
  readonly computesHalves: boolean;
  /** Whether any conversion from a half has been left to its readers. */
  hasWaitingHalves = false;
  private readonly operands: Int32Array;
  /** The stretch in which an operand that was made on demand is valid; 0 for any. */
  private readonly stretches: Int32Array;

  constructor(
    readonly input: SelectionInput,
    private readonly compute: (s: Selection, inst: Value) => Operand,
  ) {
    super(input.chip);
    this.shader = input.shader;
    this.code = input.shader.code;
    this.divergence = input.divergence;
    const { flushDenormals64, towardZero32, towardZero64 } = input.shader.floatMode;
    this.computesHalves = hasFeature(input.chip, Feature.Half) && !flushDenormals64 && !towardZero32 && !towardZero64;
    this.uses = new Uses(input.shader);
    this.operands = operandSpace.take(this.code.length, ABSENT);
    this.stretches = stretchSpace.take(this.code.length);
  }

  /** The operation that a reader may fold in. */
  opcode(value: Value): LaneOp {
    return this.stretches[value] === SEALED ? LaneOp.Copy : this.code.opcode(value);
  }

  /** Whether no code has been made for the value so far. */
  isPending(value: Value): boolean {
    return this.operands[value] === ABSENT;
  }

  isScalar(value: Value): boolean {
    return this.divergence.spreadOf(value) === Spread.Scalar;
  }

  isDivergent(value: Value): boolean {
    return this.divergence.spreadOf(value) === Spread.Divergent;
  }

  define(value: Value, operand: Operand): void {
    this.operands[value] = operand;
    if (this.stretches[value] !== SEALED) this.stretches[value] = 0;
  }

  seal(value: Value, operand: Operand): void {
    this.operands[value] = operand;
    this.stretches[value] = SEALED;
    this.divergence.setSpread(value, Spread.Divergent);
  }

  /** A Word, or the lane mask of a Bool. */
  operand(value: Value): Operand {
    const stretch = this.stretches[value];
    if (this.operands[value] !== ABSENT && (stretch <= 0 || stretch === this.stretch)) return this.operands[value];
    const { origin } = this;
    // A constant is made once for all its readers, so where it was first met says nothing.
    if (this.code.opcode(value) > LaneOp.Undef) this.origin = this.code.origin(value);
    const operand = this.compute(this, value);
    this.origin = origin;
    if (stretch === SEALED) return operand;
    this.operands[value] = operand;
    this.stretches[value] = isVirtual(operand) ? this.stretch : 0;
    return operand;
  }

  source(inst: Value, index: number): Operand {
    return this.operand(this.code.operand(inst, index));
  }

  vgpr(value: Value): Operand {
    return this.toVector(this.operand(value));
  }

  /** The bits of a constant Word, or undefined. */
  bitsOf(value: Value): number | undefined {
    const op = this.code.opcode(value);
    return op === LaneOp.Const || op === LaneOp.Undef ? this.code.immediate(value) : undefined;
  }

  word(value: Value, index: number): Operand {
    if (this.code.type(value) === 1) return this.operand(value);
    if (this.opcode(value) === LaneOp.Vec) return this.source(value, index);
    const words = this.scattered.get(value);
    if (words) return words[index];
    const whole = this.operand(value);
    // Computing it on demand may have scattered it.
    return whole === ABSENT ? this.word(value, index) : partOf(whole, index);
  }

  words(value: Value): Operand[] {
    const words: Operand[] = new Array(this.code.type(value));
    for (let n = 0; n < words.length; n++) words[n] = this.word(value, n);
    return words;
  }

  /** Defines a value by its words. Returns ABSENT, which stands for it from then on. */
  scatter(value: Value, words: Operand[]): Operand {
    this.scattered.set(value, words);
    return ABSENT;
  }

  /** A 64-bit source for an ALU instruction. */
  pair(value: Value): Operand {
    if (this.opcode(value) === LaneOp.Vec) {
      const low = this.bitsOf(this.code.operand(value, 0));
      const high = this.bitsOf(this.code.operand(value, 1));
      const inline = low === undefined || high === undefined ? Reg.None : inlineConstant64(low, high);
      if (inline !== Reg.None) return inline;
    }
    const words = this.words(value);
    return words.some((word) => this.isVector(word)) ? this.vectorRun(value) : this.join(File.Scalar, words);
  }

  /** The value's words in consecutive VGPRs. Later readers of those words then read them there, which saves copies. */
  vectorRun(value: Value): Operand {
    const { code } = this;
    const words = this.words(value);
    const run = this.join(File.Vector, words.slice());
    if (this.opcode(value) === LaneOp.Vec) {
      for (let n = 0; n < words.length; n++) {
        const part = code.operand(value, n);
        const isOwn = this.isVector(words[n]) && this.stretches[part] === 0 && this.uses.blockOf(part) === this.block;
        if (isOwn) this.operands[part] = partOf(run, n);
      }
    } else if (
      this.scattered.has(value) &&
      this.uses.blockOf(value) === this.block &&
      words.every((word) => this.isVector(word))
    ) {
      this.scattered.set(value, this.split(run));
    }
    return run;
  }
}
