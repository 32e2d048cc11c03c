import { ShaderError } from "../../base/errors.ts";
import { Scratch } from "../../base/scratch.ts";
import type { Code, Value } from "../../ir/code.ts";
import { type Divergence, Spread } from "../../lane/divergence.ts";
import { LaneOp, Type as LaneType } from "../../lane/ops.ts";
import type { LaneShader } from "../../lane/shader.ts";
import { Uses } from "../../lane/uses.ts";
import { ABSENT, type Operand, partOf } from "../../machine/program.ts";
import { Type } from "../isa/instruction.ts";
import { HALF, isNumber } from "../machine.ts";
import type { StageContext } from "../stage.ts";
import { Emitter } from "./emitter.ts";
import { Inputs } from "./inputs.ts";

const operandSpace = new Scratch();
const blockSpace = new Scratch();
const halfSpace = new Scratch();

/**
 * The state of instruction selection: where each Lane value is. A Bool is 0 or 1 in a full register.
 * Most values are computed where they stand, and what all their readers fold in is removed afterwards.
 */
export class Selection extends Emitter {
  readonly code: Code;
  readonly uses: Uses;
  readonly inputs: Inputs;
  /** What was worked out on the side in this block, under keys of the asker's making. */
  readonly remembered = new Map<number, Operand>();
  /** What a1.x holds in this block, or -1. */
  a1 = -1;
  /** Whether a branch was made that Lane IR does not have. */
  hasOwnBranches = false;
  private readonly operands: Int32Array;
  /** The block in which an operand that was made on demand is valid; 0 for any. */
  private readonly blocks: Int32Array;
  /** The half register of a value that was made in one. */
  private readonly halves: Int32Array;
  private readonly scattered = new Map<Value, Operand[]>();

  constructor(
    readonly shader: LaneShader,
    readonly context: StageContext,
    readonly divergence: Divergence,
    private readonly compute: (s: Selection, inst: Value) => Operand,
  ) {
    super(context.constants);
    this.code = shader.code;
    this.uses = new Uses(shader);
    this.inputs = new Inputs(this);
    this.operands = operandSpace.take(this.code.length, ABSENT);
    this.blocks = blockSpace.take(this.code.length);
    this.halves = halfSpace.take(this.code.length, ABSENT);
  }

  override newBlock(): void {
    super.newBlock();
    this.a1 = -1;
    if (this.remembered.size > 0) this.remembered.clear();
  }

  /** `feature` follows "has no hardware for" in the sentence. */
  refuse(inst: Value, feature: string): never {
    const at = this.shader.locate(this.code.origin(inst));
    throw new ShaderError({ code: "unsupported/hardware", message: `a740 has no hardware for ${feature}`, at });
  }

  isDivergent(value: Value): boolean {
    return this.divergence.spreadOf(value) === Spread.Divergent || this.divergence.escapes(value);
  }

  /** Whether no code has been made for the value so far. */
  isPending(value: Value): boolean {
    return this.operands[value] === ABSENT;
  }

  define(value: Value, operand: Operand): void {
    this.operands[value] = operand;
  }

  operand(value: Value): Operand {
    const block = this.blocks[value];
    if (this.operands[value] !== ABSENT && (block === 0 || block === this.block)) return this.operands[value];
    const { origin } = this;
    // A constant is made once for all its readers, so where it was first met says nothing.
    if (this.code.opcode(value) > LaneOp.Undef) this.origin = this.code.origin(value);
    const operand = this.compute(this, value);
    this.origin = origin;
    this.operands[value] = operand;
    this.blocks[value] = operand < 0 ? 0 : this.block;
    return operand;
  }

  source(inst: Value, index: number): Operand {
    return this.operand(this.code.operand(inst, index));
  }

  /** The bits of a constant, or undefined. */
  bitsOf(value: Value): number | undefined {
    const op = this.code.opcode(value);
    return op === LaneOp.Const || op === LaneOp.Undef ? this.code.immediate(value) : undefined;
  }

  word(value: Value, index: number): Operand {
    if (this.code.type(value) <= LaneType.Word) return this.operand(value);
    if (this.code.opcode(value) === LaneOp.Vec) return this.source(value, index);
    return this.isPending(value)
      ? (this.scattered.get(value) as Operand[])[index]
      : partOf(this.operands[value], index);
  }

  words(value: Value): Operand[] {
    const words: Operand[] = new Array(this.code.type(value));
    for (let n = 0; n < words.length; n++) words[n] = this.word(value, n);
    return words;
  }

  /** Defines a value by its words. Returns what stands for it from then on. */
  scatter(value: Value, words: Operand[]): Operand {
    if (this.code.type(value) === LaneType.Word) return words[0];
    this.scattered.set(value, words);
    return ABSENT;
  }

  /** Notes that the value is in a half register. Returns it extended, for the readers that need that. */
  fromHalf(value: Value, half: Operand): Operand {
    this.halves[value] = half;
    return this.convert(half, Type.U16, Type.U32);
  }

  /** Whether one was made in a half register, and the other was too or is a constant that fits one. */
  areInHalves(x: Value, y: Value): boolean {
    const { halves } = this;
    if (halves[x] !== ABSENT && halves[y] !== ABSENT) return true;
    if (halves[x] === ABSENT && halves[y] === ABSENT) return false;
    return (this.bitsOf(halves[x] === ABSENT ? x : y) ?? -1) >>> 16 === 0;
  }

  /** Whether the value is made in the block that is being selected. */
  isLocal(value: Value): boolean {
    return this.uses.blockOf(value) === this.block - 1;
  }

  /** The low 16 bits of a value, in a half register. */
  half(value: Value): Operand {
    const { code } = this;
    if (this.halves[value] !== ABSENT) return this.halves[value];
    if (code.opcode(value) === LaneOp.And && this.bitsOf(code.operand(value, 1)) === 0xffff)
      return this.half(code.operand(value, 0));
    let half = this.remembered.get(-value);
    if (half === undefined) {
      const full = this.operand(value);
      if (isNumber(full))
        half = this.move(this.program.newRun(HALF, 1), this.number(this.program.bitsOf(full) & 0xffff), Type.U16).dst;
      else half = this.convert(this.register(full), Type.U32, Type.U16);
      this.remembered.set(-value, half);
    }
    return half;
  }
}
