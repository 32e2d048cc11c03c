import { LANES } from "../job/engine.ts";
import { evaluate, evaluateWide } from "../lane/evaluate.ts";
import { LaneOp, Type } from "../lane/ops.ts";
import { highWord, joinWords, lowWord, SIGN_BIT } from "../semantics/bits.ts";
import { copyLanes, type LaneList, type RegisterFile, wordsOf } from "./lanes.ts";
import type { Step } from "./program.ts";

export type ArithmeticStep = Pick<Step, "op" | "type" | "result" | "operands" | "operandWords">;

export function runArithmetic(file: RegisterFile, active: LaneList, step: ArithmeticStep): void {
  const { op, result, operands } = step;
  if (op === LaneOp.Vec) {
    for (let word = 0; word < step.type; word++) copyLanes(file.words, active, result + word * LANES, operands[word]);
  } else if (op === LaneOp.Select) {
    for (let at = 0; at < wordsOf(step.type) * LANES; at += LANES) {
      runNarrow(file, active, step, result + at, operands[0], operands[1] + at, operands[2] + at);
    }
  } else if (step.type === Type.Pair || step.operandWords[0] === Type.Pair) {
    runWide(file.words, active, step);
  } else {
    runNarrow(file, active, step, result, operands[0], operands[1], operands[2]);
  }
}

/** The commonest operations have loops of their own, which saves a call for each lane. A test holds them to `evaluate`. */
export function runNarrow(
  { words, floats }: RegisterFile,
  { lanes, count }: LaneList,
  { op, type }: ArithmeticStep,
  d: number,
  a: number,
  b: number,
  c: number,
): void {
  switch (op) {
    case LaneOp.Select:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = words[a + n] ? words[b + n] : words[c + n];
      }
      return;
    case LaneOp.IAdd:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = words[a + n] + words[b + n];
      }
      return;
    case LaneOp.And:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = words[a + n] & words[b + n];
      }
      return;
    case LaneOp.Or:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = words[a + n] | words[b + n];
      }
      return;
    case LaneOp.Shl:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = words[a + n] << words[b + n];
      }
      return;
    case LaneOp.UShr:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = words[a + n] >>> words[b + n];
      }
      return;
    case LaneOp.IMul:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = Math.imul(words[a + n], words[b + n]);
      }
      return;
    case LaneOp.IEq:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = +(words[a + n] === words[b + n]);
      }
      return;
    case LaneOp.SLt:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = +(words[a + n] < words[b + n]);
      }
      return;
    case LaneOp.ULt:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = +(words[a + n] >>> 0 < words[b + n] >>> 0);
      }
      return;
    case LaneOp.FLt:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = +(floats[a + n] < floats[b + n]);
      }
      return;
    case LaneOp.FNeg:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = words[a + n] ^ SIGN_BIT;
      }
      return;
    case LaneOp.FAdd:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        floats[d + n] = floats[a + n] + floats[b + n];
      }
      return;
    case LaneOp.FMul:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        floats[d + n] = floats[a + n] * floats[b + n];
      }
      return;
    case LaneOp.FDiv:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        floats[d + n] = floats[a + n] / floats[b + n];
      }
      return;
    default:
      for (let i = 0; i < count; i++) {
        const n = lanes[i];
        words[d + n] = evaluate(op, type, words[a + n], words[b + n], words[c + n]);
      }
  }
}

export function readWide(words: Int32Array, at: number, wordCount: number): bigint {
  return joinWords(words[at], wordCount === Type.Pair ? words[at + LANES] : 0);
}

export function writeWide(words: Int32Array, at: number, wordCount: number, value: bigint): void {
  words[at] = lowWord(value);
  if (wordCount === Type.Pair) words[at + LANES] = highWord(value);
}

function haveSameOperands(words: Int32Array, step: ArithmeticStep, lane: number, other: number): boolean {
  for (let n = 0; n < 3; n++) {
    for (let word = 0, at = step.operands[n]; word < step.operandWords[n]; word++, at += LANES)
      if (words[at + lane] !== words[at + other]) return false;
  }
  return true;
}

function runWide(words: Int32Array, { lanes, count }: LaneList, step: ArithmeticStep): void {
  const { op, type, operands, operandWords } = step;
  for (let i = 0; i < count; i++) {
    const n = lanes[i];
    // Bigints are slow, and the lanes often agree, as on a ballot.
    if (i > 0 && haveSameOperands(words, step, n, lanes[i - 1])) {
      for (let word = 0, at = step.result; word < wordsOf(type); word++, at += LANES)
        words[at + n] = words[at + lanes[i - 1]];
      continue;
    }
    const a = readWide(words, operands[0] + n, operandWords[0]);
    const b = readWide(words, operands[1] + n, operandWords[1]);
    const c = readWide(words, operands[2] + n, operandWords[2]);
    writeWide(words, step.result + n, type, evaluateWide(op, type, a, b, c));
  }
}
