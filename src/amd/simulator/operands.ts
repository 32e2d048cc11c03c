// Vector operands to and from plain numbers. The arrays hold one number for each active lane, in order.
import { LANES } from "../../job/engine.ts";
import { halfBits, toHalf } from "../../semantics/bits.ts";
import { flush, SMALLEST_NORMAL_32, saturate } from "../../semantics/float.ts";
import { Modifier, OMOD_SHIFT } from "../isa/instruction.ts";
import { isVgpr } from "../isa/registers.ts";
import { OperandType } from "../isa/row.ts";
import { isFloat, resultType, sourceType } from "../isa/table.ts";
import { Mode } from "./mode.ts";
import { Denormals } from "./operations.ts";
import type { Step } from "./step.ts";
import type { Wave } from "./wave.ts";

const OUTPUT_SCALES = [1, 2, 4, 0.5];

const broadcasts = Array.from({ length: 6 }, () => new Int32Array(LANES));
const floatBroadcasts = broadcasts.map((lanes) => new Float32Array(lanes.buffer));
const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);

/** One word of a source, for every lane, without modifiers. */
export function sourceLanes(wave: Wave, step: Step, index: number, word = 0): Int32Array {
  const code = step.inst.source(index);
  return isVgpr(code) ? wave.row(code + word) : broadcasts[2 * index + word].fill(wave.scalarSource(step, index, word));
}

export function unwrittenLanes(wave: Wave, step: Step, index: number, half: number): number {
  const code = step.inst.source(index);
  return isVgpr(code) ? wave.unwrittenLanesOf(code, half) : -(wave.unwrittenSourceBits(step, index) !== 0);
}

export function smallestNormal(type: OperandType): number {
  return type === OperandType.Float32 ? SMALLEST_NORMAL_32 : type === OperandType.Float64 ? 2 ** -1022 : 2 ** -14;
}

/** The magnitude under which values of a float type become zero. */
function flushLimit(wave: Wave, type: OperandType, denormals: Denormals, isOutput: boolean): number {
  const keeping = type === OperandType.Float32 ? Mode.KeepsInputDenormals32 : Mode.KeepsInputDenormals64;
  const keeps =
    denormals === Denormals.AsModeSays ? wave.mode & (keeping << +isOutput) : denormals === Denormals.AlwaysKept;
  return keeps ? 0 : smallestNormal(type);
}

export function readSource(wave: Wave, step: Step, index: number, denormals: Denormals, out: Float64Array): void {
  const { inst } = step;
  const { lanes, laneCount } = wave;
  const type = sourceType(inst.mnemonic, index);
  if (type === OperandType.LaneMask) {
    const mask = readMask(wave, step, index);
    for (let i = 0; i < laneCount; i++) out[i] = (mask[lanes[i] >> 5] >>> lanes[i]) & 1;
    return;
  }
  const words = sourceLanes(wave, step, index);
  readWords(wave, step, index, type, denormals, words, out);
}

/** The old value of the result, for an instruction that adds to it. */
export function readAddend(wave: Wave, step: Step, denormals: Denormals, out: Float64Array): void {
  const { mnemonic, dst } = step.inst;
  const type = resultType(mnemonic);
  if (type === OperandType.Float32) readFloats(wave, wave.floatRow(dst), flushLimit(wave, type, denormals, false), out);
  else readWords(wave, step, 2, type, denormals, wave.row(dst), out);
}

function readWords(
  wave: Wave,
  step: Step,
  index: number,
  type: OperandType,
  denormals: Denormals,
  words: Int32Array,
  out: Float64Array,
): void {
  const { inst } = step;
  const { lanes, laneCount } = wave;
  if (!isFloat(type)) {
    const kept = type === OperandType.Bits16 ? 0xffff : -1;
    for (let i = 0; i < laneCount; i++) out[i] = words[lanes[i]] & kept;
    return;
  }
  const limit = flushLimit(wave, type, denormals, false);
  if (type === OperandType.Float32) {
    const code = inst.source(index);
    readFloats(wave, isVgpr(code) ? wave.floatRow(code) : floatBroadcasts[2 * index], limit, out);
  } else if (type === OperandType.Float16) {
    for (let i = 0; i < laneCount; i++) out[i] = flush(toHalf(words[lanes[i]]), limit);
  } else {
    const highWords = sourceLanes(wave, step, index, 1);
    for (let i = 0; i < laneCount; i++) {
      doubleWords[0] = words[lanes[i]];
      doubleWords[1] = highWords[lanes[i]];
      out[i] = flush(double[0], limit);
    }
  }
  if (inst.modifiers & (Modifier.Abs0 << index)) for (let i = 0; i < laneCount; i++) out[i] = Math.abs(out[i]);
  if (inst.modifiers & (Modifier.Neg0 << index)) for (let i = 0; i < laneCount; i++) out[i] = -out[i];
}

function readFloats({ lanes, laneCount }: Wave, floats: Float32Array, limit: number, out: Float64Array): void {
  for (let i = 0; i < laneCount; i++) out[i] = flush(floats[lanes[i]], limit);
}

const maskWords = new Int32Array(2);

/** A lane mask, whose bits need to have been written only for the active lanes. */
export function readMask(wave: Wave, step: Step, index: number): Int32Array {
  for (let half = 0; half < 2; half++) {
    wave.checkLanes(step.inst.source(index) + half, half, wave.unwrittenSourceBits(step, index, half));
    maskWords[half] = wave.scalarSource(step, index, half);
  }
  return maskWords;
}

/** Sets a bit for each active lane whose flag is not zero. The bits of the other lanes are cleared. */
export function writeMask(wave: Wave, code: number, flags: Uint8Array): void {
  const { lanes, laneCount } = wave;
  maskWords.fill(0);
  for (let i = 0; i < laneCount; i++) maskWords[lanes[i] >> 5] |= +(flags[i] !== 0) << lanes[i];
  wave.setScalar(code, maskWords[0]);
  if (wave.size > 32) wave.setScalar(code + 1, maskWords[1]);
}

export function writeResult(wave: Wave, step: Step, denormals: Denormals, values: Float64Array): void {
  const { inst } = step;
  const { lanes, laneCount } = wave;
  const type = resultType(inst.mnemonic);
  const row = wave.row(inst.dst);
  if (!isFloat(type)) {
    const kept = type === OperandType.Bits16 ? 0xffff : -1;
    for (let i = 0; i < laneCount; i++) row[lanes[i]] = values[i] & kept;
    return;
  }
  if (inst.modifiers & (Modifier.Div2 | Modifier.Clamp)) modifyOutput(wave, step, type, values);
  const limit = flushLimit(wave, type, denormals, true);
  if (type === OperandType.Float32) {
    const floats = wave.floatRow(inst.dst);
    for (let i = 0; i < laneCount; i++) floats[lanes[i]] = flush(Math.fround(values[i]), limit);
  } else if (type === OperandType.Float16) {
    for (let i = 0; i < laneCount; i++) row[lanes[i]] = halfBits(flush(toHalf(halfBits(values[i])), limit));
  } else {
    const highRow = wave.row(inst.dst + 1);
    for (let i = 0; i < laneCount; i++) {
      double[0] = flush(values[i], limit);
      row[lanes[i]] = doubleWords[0];
      highRow[lanes[i]] = doubleWords[1];
    }
  }
}

function modifyOutput(wave: Wave, { inst }: Step, type: OperandType, values: Float64Array): void {
  // The hardware ignores the scale while the mode keeps denormals.
  const scales = flushLimit(wave, type, Denormals.AsModeSays, true) !== 0;
  const scale = scales ? OUTPUT_SCALES[(inst.modifiers >> OMOD_SHIFT) & 3] : 1;
  for (let i = 0; i < wave.laneCount; i++) {
    const value = values[i] * scale;
    const clamps = inst.modifiers & Modifier.Clamp && (wave.mode & Mode.Dx10Clamp || !Number.isNaN(value));
    values[i] = clamps ? saturate(value) : value;
  }
}
