import { Scratch } from "../base/scratch.ts";
import { NONE, type Value } from "../ir/code.ts";
import { isControl, LaneOp } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

const userSpace = new Scratch();
const wordSpace = new Scratch();
const blockSpace = new Scratch();
const countSpace = new Scratch();
const lastSpace = new Scratch();
const SEVERAL = -1;

/** Who reads each value. Valid until the next one is made. */
export class Uses {
  private readonly users: Int32Array;
  private readonly words: Int32Array;
  private readonly blocks: Int32Array;
  private readonly counts: Int32Array;
  private readonly lasts: Int32Array;

  constructor({ code, order }: LaneShader) {
    const users = userSpace.take(code.length);
    const words = wordSpace.take(code.length);
    const blocks = blockSpace.take(code.length);
    const counts = countSpace.take(code.length);
    const lasts = lastSpace.take(code.length);
    let block = 0;
    for (let i = 0; i < order.length; i++) {
      const inst = order[i];
      const op = code.opcode(inst);
      const read = op === LaneOp.Extract ? 1 << code.immediate(inst) : -1;
      for (let n = code.operandCount(inst) - 1; n >= 0; n--) {
        const operand = code.operand(inst, n);
        users[operand] = users[operand] === NONE && op !== LaneOp.Phi ? inst : SEVERAL;
        words[operand] |= read;
        counts[operand]++;
        lasts[operand] = i;
      }
      blocks[inst] = block;
      if (isControl(op)) block++;
    }
    this.users = users;
    this.words = words;
    this.blocks = blocks;
    this.counts = counts;
    this.lasts = lasts;
  }

  /** The instruction that reads the value, if only one does, only once, and in the value's own block. */
  soleUser(value: Value): Value {
    const user = this.users[value];
    return user > NONE && this.blocks[user] === this.blocks[value] ? user : NONE;
  }

  /** Whether `a` is read at least as often as `b`, and for the last time before it. */
  endsSooner(a: Value, b: Value): boolean {
    return this.counts[a] >= this.counts[b] && this.lasts[a] < this.lasts[b];
  }

  /** A bit for each word of the value that something reads. */
  wordsRead(value: Value): number {
    return this.words[value];
  }

  /** Counts the stretches between control instructions. */
  blockOf(value: Value): number {
    return this.blocks[value];
  }
}
