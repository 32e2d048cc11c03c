// A shader's float controls. JS keeps denormals and rounds to nearest, which is right unless the shader says otherwise.
import { evaluate, evaluateWide } from "../lane/evaluate.ts";
import { LAST_ARITHMETIC, LaneOp, Type } from "../lane/ops.ts";
import { entryPointError, type FloatMode, type LaneShader } from "../lane/shader.ts";
import { lowWord } from "../semantics/bits.ts";
import { type ArithmeticStep, readWide, writeWide } from "./arithmetic.ts";
import type { LaneList } from "./lanes.ts";

const FROM_BITS = [LaneOp.SToF, LaneOp.UToF, LaneOp.HalfToFloat];
const TO_BITS = [LaneOp.FExponent, LaneOp.FToS, LaneOp.FToU, LaneOp.FloatToHalf, LaneOp.PackHalves];

export function checkFloatMode(shader: LaneShader): void {
  if (!shader.floatMode.towardZero32 && !shader.floatMode.towardZero64) return;
  throw entryPointError(shader, "unsupported/rounding", "rounds toward zero, which the interpreter cannot do");
}

/** Whether the operation must go through `runFlushing`. */
export function flushes({ flushDenormals32, flushDenormals64 }: FloatMode, op: LaneOp): boolean {
  const computesFloats = op >= LaneOp.FEq && op <= LAST_ARITHMETIC && op !== LaneOp.FNeg && op !== LaneOp.FAbs;
  return computesFloats && (flushDenormals32 || flushDenormals64);
}

function flush(mode: FloatMode, bits: bigint, words: number): bigint {
  if (words === Type.Pair) return mode.flushDenormals64 && (bits >> 52n) % 2048n === 0n ? bits & (1n << 63n) : bits;
  return mode.flushDenormals32 && (bits >> 23n) % 256n === 0n ? bits & (1n << 31n) : bits;
}

export function runFlushing(
  words: Int32Array,
  { lanes, count }: LaneList,
  step: ArithmeticStep,
  mode: FloatMode,
): void {
  const { op, type, operands, operandWords } = step;
  const floatOperands = FROM_BITS.includes(op) ? 0 : op === LaneOp.FLdexp ? 1 : 3;
  const givesFloat = type !== Type.Bool && !TO_BITS.includes(op);
  for (const lane of lanes.subarray(0, count)) {
    const [a, b, c] = [0, 1, 2].map((n) => {
      const bits = readWide(words, operands[n] + lane, operandWords[n]);
      return n < floatOperands ? flush(mode, bits, operandWords[n]) : bits;
    });
    const isWide = type === Type.Pair || operandWords[0] === Type.Pair;
    const result = isWide
      ? evaluateWide(op, type, a, b, c)
      : BigInt(evaluate(op, type, lowWord(a), lowWord(b), lowWord(c)) >>> 0);
    writeWide(words, step.result + lane, type, givesFloat ? flush(mode, result, type) : result);
  }
}
