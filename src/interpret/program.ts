// Lane IR, decoded once for running. Every word of every value gets a register of 64 lanes.

import { NO_ITEMS } from "../base/lists.ts";
import { NONE, type Value } from "../ir/code.ts";
import { LANES } from "../job/engine.ts";
import { JOB_LIMITS } from "../job/limits.ts";
import { writesDeviceMemory } from "../lane/constant-loads.ts";
import {
  Access,
  Barrier,
  edgeOf,
  imageNeedsQuad,
  isArithmetic,
  LaneOp,
  Space,
  spaceOf,
  type Type,
} from "../lane/ops.ts";
import { entryPointError, type LaneShader } from "../lane/shader.ts";
import { checkFloatMode, flushes } from "./float-mode.ts";
import { wordsOf } from "./lanes.ts";

/** An index into a subgroup's registers: lane `n` of word `w` is at `register + w * LANES + n`. */
export type Register = number;

/** Reads as zero, and stands for an absent operand. It is as long as the longest operand. */
export const ZERO: Register = 0;
export const ZERO_WORDS = 4;
const LEAST_OPERANDS = 5;

export class Step {
  readonly op: LaneOp;
  readonly type: Type;
  readonly immediate: number;
  readonly flags: number;
  readonly origin: number;
  readonly result: Register;
  readonly flushesDenormals: boolean;
  /** Whether it is plain arithmetic from single words to a single word. */
  isNarrow = false;
  /** At least five, padded with ZERO. */
  readonly operands: Register[];
  /** The words in each of them; 0 for an absent one. */
  operandWords: readonly number[] = NO_ITEMS;
  /** For a Loop, LoopBack, Jump or BranchIf: a target and a source register for each word of the phis on its edge. */
  moves: readonly Register[] = NO_ITEMS;
  /** The index of the Loop that a LoopBack returns to. */
  loop = 0;
  /** The index of the next Label, where running goes on once no lane is active. */
  nextLabel = 0;

  constructor({ code, floatMode }: LaneShader, inst: Value, result: Register) {
    this.op = code.opcode(inst);
    this.type = code.type(inst);
    this.immediate = code.immediate(inst);
    this.flags = code.flags(inst);
    this.origin = code.origin(inst);
    this.result = result;
    this.operands = new Array(Math.max(code.operandCount(inst), LEAST_OPERANDS));
    this.flushesDenormals = flushes(floatMode, this.op);
  }
}

export class Program {
  readonly shader: LaneShader;
  readonly constants: { register: Register; bits: number }[] = [];
  /** What is the same for all invocations, and cannot fail. It runs once. */
  readonly prologue: Step[] = [];
  readonly body: Step[] = [];
  /** The register that ends up holding each output word, by slot * 4 + component. */
  readonly outputs = new Map<number, Register>();
  /** The length of a subgroup's registers. */
  length = ZERO_WORDS * LANES;
  hasBarrier = false;
  needsHelpers: boolean;
  writesMemory = false;
  private readonly operandWords = new Map<number, readonly number[]>();
  private readonly registers: Int32Array;
  private readonly isInvariant: Uint8Array;

  constructor(shader: LaneShader) {
    const { code, order } = shader;
    checkFloatMode(shader);
    this.shader = shader;
    this.needsHelpers = shader.helpersVote;
    this.registers = new Int32Array(code.length);
    this.isInvariant = new Uint8Array(code.length);
    const phis: Value[][] = [];
    let label = 0;
    for (const inst of order) {
      const op = code.opcode(inst);
      if (op === LaneOp.Label || op === LaneOp.Loop) {
        label = code.immediate(inst);
        phis[label] = [];
      }
      if (op === LaneOp.Phi) phis[label].push(inst);
      else this.add(inst);
    }
    this.link(phis);
    this.checkRoomFor(1);
  }

  /** Refuses if this many subgroups at once would not fit in memory. */
  checkRoomFor(subgroups: number): void {
    const bytes = subgroups * (4 * this.length + LANES * this.shader.scratchBytes);
    if (bytes <= JOB_LIMITS.totalBytes) return;
    const cause = `needs ${bytes} bytes for its values and private variables, and the interpreter allows ${JOB_LIMITS.totalBytes}`;
    throw entryPointError(this.shader, "limit/scratch", cause);
  }

  /** A value that only renames another, or a word of it, shares its register. */
  private registerOf(value: Value): Register {
    const { code } = this.shader;
    const op = code.opcode(value);
    if (value === NONE || op === LaneOp.Undef) return ZERO;
    if (this.registers[value] !== 0) return this.registers[value];
    if (op === LaneOp.Descriptor || op === LaneOp.Copy) return this.registerOf(code.operand(value, 0));
    if (op === LaneOp.Extract) return this.registerOf(code.operand(value, 0)) + code.immediate(value) * LANES;
    const register = this.allocate(wordsOf(code.type(value)));
    this.registers[value] = register;
    if (op === LaneOp.Const) this.constants.push({ register, bits: code.immediate(value) });
    return register;
  }

  private allocate(words: number): Register {
    this.length += words * LANES;
    return this.length - words * LANES;
  }

  private add(inst: Value): void {
    const { code } = this.shader;
    const step = new Step(this.shader, inst, this.registerOf(inst));
    const { op, flags } = step;
    let isInvariant = isArithmetic(op) || (op >= LaneOp.Handle && op <= LaneOp.BufferSize) || isConstantLoad(step);
    const words: number[] = new Array(step.operands.length);
    for (let index = 0; index < step.operands.length; index++) {
      const operand = index < code.operandCount(inst) ? code.operand(inst, index) : NONE;
      step.operands[index] = this.registerOf(operand);
      words[index] = operand === NONE ? 0 : wordsOf(code.type(operand));
      isInvariant &&= code.opcode(operand) <= LaneOp.Undef || this.isInvariant[operand] === 1;
    }
    step.operandWords = this.shared(words);
    step.isNarrow =
      isArithmetic(op) && op !== LaneOp.Vec && !step.flushesDenormals && wordsOf(step.type) === 1 && words[0] === 1;
    this.isInvariant[inst] = Number(isInvariant);
    this.hasBarrier ||= op === LaneOp.Barrier && (step.immediate & Barrier.Execution) !== 0;
    this.needsHelpers ||= op === LaneOp.QuadSwizzle || (op === LaneOp.Image && imageNeedsQuad(flags));
    this.writesMemory ||= writesDeviceMemory(code, inst);
    if (op === LaneOp.Output) this.outputs.set(step.immediate, step.operands[0]);
    else if (op > LaneOp.Copy && op !== LaneOp.Extract && op !== LaneOp.Descriptor) {
      (isInvariant ? this.prologue : this.body).push(step);
    }
  }

  /** Most steps have operands of the same few sizes. */
  private shared(words: readonly number[]): readonly number[] {
    if (words.length > LEAST_OPERANDS) return words;
    let key = 0;
    for (let n = 0; n < words.length; n++) key = key * 64 + words[n];
    const known = this.operandWords.get(key);
    if (!known) this.operandWords.set(key, words);
    return known ?? words;
  }

  private link(phis: readonly Value[][]): void {
    const { body } = this;
    const loops: number[] = [];
    body.forEach((step, index) => {
      if (step.op <= LaneOp.Label) return;
      if (step.op === LaneOp.Loop) loops[step.immediate] = index;
      if (step.op === LaneOp.LoopBack) step.loop = loops[step.immediate];
      const edge = step.op === LaneOp.Loop ? 0 : step.op === LaneOp.LoopBack ? 1 : edgeOf(step.flags);
      step.moves = this.movesOf(phis[step.immediate], edge);
    });
    let nextLabel = body.length;
    for (let index = body.length - 1; index >= 0; index--) {
      body[index].nextLabel = nextLabel;
      if (body[index].op === LaneOp.Label) nextLabel = index;
    }
  }

  /** Phis change together, so a source that is itself one of them is saved first. */
  private movesOf(phis: readonly Value[], edge: number): readonly Register[] {
    if (phis.length === 0) return NO_ITEMS;
    const { code } = this.shader;
    const moves: Register[] = [];
    const targets = new Set<Register>();
    for (const phi of phis) {
      const target = this.registerOf(phi);
      const source = this.registerOf(code.operand(phi, edge));
      if (target === source) continue;
      for (let at = 0; at < wordsOf(code.type(phi)) * LANES; at += LANES) {
        moves.push(target + at, source + at);
        targets.add(target + at);
      }
    }
    const saves: Register[] = [];
    for (let n = 1; n < moves.length; n += 2) {
      if (!targets.has(moves[n])) continue;
      const saved = this.allocate(1);
      saves.push(saved, moves[n]);
      moves[n] = saved;
    }
    return saves.concat(moves);
  }
}

function isConstantLoad({ op, flags }: Step): boolean {
  const space = spaceOf(flags);
  if (op !== LaneOp.Load) return false;
  return space === Space.Push || space === Space.Table || (space === Space.Buffer && (flags & Access.Constant) !== 0);
}
