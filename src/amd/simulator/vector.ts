// The vector ALU's arithmetic and comparisons.

import { LANES } from "../../job/engine.ts";
import { highWord, joinWords, lowWord, SIGN_BIT } from "../../semantics/bits.ts";
import { clamp } from "../../semantics/float.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { saturates } from "../isa/exact-text.ts";
import { Format } from "../isa/formats.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { OperandType, Trait } from "../isa/row.ts";
import {
  formatOf,
  is16Bit,
  isFloat,
  isFloatSource,
  passingOutcomes,
  resultType,
  sourceCount,
  sourceType,
  traitsOf,
} from "../isa/table.ts";
import { type DivisionRange, DOUBLE_DIVISION, divisionFma, divisionScale, SINGLE_DIVISION } from "./division.ts";
import { operationOf } from "./later-operations.ts";
import { moveAction } from "./moves.ts";
import { readAddend, readSource, smallestNormal, sourceLanes, writeMask, writeResult } from "./operands.ts";
import { Denormals, denormalsOf, type LaneOperation, WIDE_OPERATIONS } from "./operations.ts";
import type { Action, MarkAware, Step } from "./step.ts";
import type { Wave } from "./wave.ts";

/** The low bits of a compare's opcode are a set of these. */
enum Outcome {
  Less = 1,
  Equal = 2,
  Greater = 4,
  Unordered = 8,
}

const sources = [new Float64Array(LANES), new Float64Array(LANES), new Float64Array(LANES)];
const results = new Float64Array(LANES);
const flags = new Uint8Array(LANES);

export function vectorAction(chip: Chip, inst: Instruction): Action | MarkAware | undefined {
  const { mnemonic } = inst;
  if (mnemonic === M.v_nop) return () => {};
  if (hasMeaninglessModifier(chip, inst)) return undefined;
  if (formatOf(mnemonic) === Format.VOPC) return compareAction(inst);
  const operation = operationOf(chip, inst);
  if (operation) return arithmeticAction(chip, inst, operation);
  if (mnemonic === M.v_div_scale_f32 || mnemonic === M.v_div_scale_f64) return scaleForDivision;
  if (mnemonic === M.v_div_fmas_f32 || mnemonic === M.v_div_fmas_f64) return undoDivisionScale;
  const wide = WIDE_OPERATIONS[mnemonic];
  if (wide) return inst.modifiers & Modifier.Clamp ? undefined : (wave, step) => computeWide(wave, step, wide);
  if (formatOf(mnemonic) === Format.VINTERP) return { markAware: interpolateInQuad };
  const move = moveAction(mnemonic);
  return move && { markAware: move };
}

function hasMeaninglessModifier(chip: Chip, { mnemonic, modifiers }: Instruction): boolean {
  const refused = Modifier.Div2 | (saturates(chip, mnemonic) ? 0 : Modifier.Clamp);
  if (modifiers & refused && !isFloat(resultType(mnemonic))) return true;
  const isModified = (index: number): number => modifiers & ((Modifier.Neg0 | Modifier.Abs0) << index);
  return (
    mnemonic !== M.v_mov_b32 &&
    mnemonic !== M.v_dot4_i32_iu8 &&
    [0, 1, 2].some((index) => isModified(index) && !isFloatSource(mnemonic, index))
  );
}

function arithmeticAction(chip: Chip, inst: Instruction, operation: LaneOperation): Action {
  const { mnemonic } = inst;
  const count = sourceCount(mnemonic);
  const traits = traitsOf(mnemonic);
  const denormals = denormalsOf(chip, mnemonic);
  const saturation =
    inst.modifiers & Modifier.Clamp && !isFloat(resultType(mnemonic)) ? integerRange(mnemonic) : undefined;
  return (wave, step) => {
    for (let index = 0; index < count; index++) readSource(wave, step, index, denormals, sources[index]);
    if (traits & Trait.ReadsResult) readAddend(wave, step, denormals, sources[2]);
    apply(wave, operation);
    if (traits & Trait.Carries) {
      for (let i = 0; i < wave.laneCount; i++) flags[i] = +(results[i] !== results[i] >>> 0);
      writeMask(wave, inst.sdst, flags);
    }
    for (let i = 0; saturation && i < wave.laneCount; i++) results[i] = clamp(results[i], saturation[0], saturation[1]);
    writeResult(wave, step, denormals, results);
  };
}

/** The least and the greatest result under `clamp`. The instructions that carry are unsigned, whatever their names. */
function integerRange(mnemonic: M): [number, number] {
  const size = is16Bit(resultType(mnemonic)) ? 2 ** 16 : 2 ** 32;
  const isSigned = /_i\d/.test(M[mnemonic]) && !(traitsOf(mnemonic) & Trait.Carries);
  return isSigned ? [-size / 2, size / 2 - 1] : [0, size - 1];
}

/** A quad's first three lanes hold P0, P10 and P20, which it reads whether they are on or not. */
function interpolateInQuad(wave: Wave, step: Step): void {
  const { mnemonic, dst, src0, src1, src2, modifiers } = step.inst;
  const isFirst = mnemonic === M.v_interp_p10_f32;
  const read = (index: number, code: number, lane: number, from: number): number => {
    wave.checkLanes(code, lane >> 5, ((wave.unwrittenLanesOf(code, from >> 5) >>> from) & 1) << lane);
    return wave.floatRow(code)[from] * (modifiers & (Modifier.Neg0 << index) ? -1 : 1);
  };
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const slope = read(0, src0, lane, (lane & ~3) + (isFirst ? 1 : 2));
    results[i] = slope * read(1, src1, lane, lane) + read(2, src2, lane, isFirst ? lane & ~3 : lane);
  }
  writeResult(wave, step, Denormals.AsModeSays, results);
  for (let half = 0; half < 2; half++) wave.markLanes(dst, half, wave.exec(half), 0);
}

function apply({ lanes, laneCount }: Wave, operation: LaneOperation): void {
  const a = sources[0];
  const b = sources[1];
  const c = sources[2];
  for (let i = 0; i < laneCount; i++) results[i] = operation(a[i], b[i], c[i], lanes[i]);
}

function readDivisionSources(wave: Wave, step: Step): DivisionRange {
  for (let index = 0; index < 3; index++) readSource(wave, step, index, Denormals.AlwaysKept, sources[index]);
  return resultType(step.inst.mnemonic) === OperandType.Float64 ? DOUBLE_DIVISION : SINGLE_DIVISION;
}

function scaleForDivision(wave: Wave, step: Step): void {
  const range = readDivisionSources(wave, step);
  for (let i = 0; i < wave.laneCount; i++) {
    const [scaled, isRescaled] = divisionScale(range, sources[0][i], sources[1][i], sources[2][i]);
    results[i] = scaled;
    flags[i] = +isRescaled;
  }
  writeResult(wave, step, Denormals.AlwaysKept, results);
  writeMask(wave, step.inst.sdst, flags);
  // On GFX6 the flag of the double form cannot be trusted, so using it is a stop.
  if (range === DOUBLE_DIVISION && wave.around.chip.generation === Generation.Gfx6)
    wave.unwrittenBits.fill(-1, step.inst.sdst, step.inst.sdst + 2);
}

function undoDivisionScale(wave: Wave, step: Step): void {
  const range = readDivisionSources(wave, step);
  for (let i = 0; i < wave.laneCount; i++) {
    results[i] = divisionFma(
      range,
      sources[0][i],
      sources[1][i],
      sources[2][i],
      wave.laneBit(Reg.Vcc, wave.lanes[i]) === 1,
    );
  }
  writeResult(wave, step, Denormals.AsModeSays, results);
}

function computeWide(wave: Wave, step: Step, operation: (a: bigint, b: bigint, c: bigint) => bigint): void {
  const { inst } = step;
  const rows = [0, 1, 2].map((index) =>
    [0, 1].slice(0, inst.sourceWords(index)).map((word) => sourceLanes(wave, step, index, word)),
  );
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const [a, b, c] = rows.map(([low, high]) => joinWords(low?.[lane] ?? 0, high?.[lane] ?? 0));
    const result = operation(a, b, c);
    flags[i] = +(result >> 64n !== 0n);
    wave.row(inst.dst)[lane] = lowWord(result);
    wave.row(inst.dst + 1)[lane] = highWord(result);
  }
  if (step.traits & Trait.Carries) writeMask(wave, inst.sdst, flags);
}

function compareAction(inst: Instruction): Action {
  const name = M[inst.mnemonic];
  const passing = passingOutcomes(inst.mnemonic);
  const signFlip = /_u(16|32|64)$/.test(name) ? SIGN_BIT : 0;
  let setFlags: Action = (wave, step) => compareIntegers(wave, step, passing, signFlip);
  if (name.includes("class")) setFlags = classify;
  else if (isFloatSource(inst.mnemonic, 0)) setFlags = (wave, step) => compareFloats(wave, step, passing);
  return (wave, step) => {
    setFlags(wave, step);
    writeMask(wave, inst.dst, flags);
    if (!(step.traits & Trait.WritesExec)) return;
    wave.setExec(wave.scalars[inst.dst], wave.scalars[inst.dst + 1]);
  };
}

function order(a: number, b: number): Outcome {
  if (a === b) return Outcome.Equal;
  return a < b ? Outcome.Less : a > b ? Outcome.Greater : Outcome.Unordered;
}

function compareFloats(wave: Wave, step: Step, passing: number): void {
  readSource(wave, step, 0, Denormals.AsModeSays, sources[0]);
  readSource(wave, step, 1, Denormals.AsModeSays, sources[1]);
  for (let i = 0; i < wave.laneCount; i++) flags[i] = passing & order(sources[0][i], sources[1][i]);
}

/** Flipping the sign bits makes a signed comparison order unsigned words. */
function compareIntegers(wave: Wave, step: Step, passing: number, signFlip: number): void {
  const top = step.inst.sourceWords(0) - 1;
  const widen = (row: Int32Array): Int32Array =>
    is16Bit(sourceType(step.inst.mnemonic, 0)) ? row.map((word) => word << 16) : row;
  const a = widen(sourceLanes(wave, step, 0, top));
  const b = widen(sourceLanes(wave, step, 1, top));
  const lowA = top ? sourceLanes(wave, step, 0) : a;
  const lowB = top ? sourceLanes(wave, step, 1) : b;
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const outcome =
      a[lane] === b[lane]
        ? order(lowA[lane] ^ SIGN_BIT, lowB[lane] ^ SIGN_BIT)
        : order(a[lane] ^ signFlip, b[lane] ^ signFlip);
    flags[i] = passing & outcome;
  }
}

/** Bits 0 and 1 pass signalling and quiet NaNs. Bits 2 to 9 pass the other classes, from -infinity up. */
function classify(wave: Wave, step: Step): void {
  const type = sourceType(step.inst.mnemonic, 0);
  const isDouble = type === OperandType.Float64;
  readSource(wave, step, 0, Denormals.AlwaysKept, sources[0]);
  const topWords = sourceLanes(wave, step, 0, +isDouble);
  const classes = sourceLanes(wave, step, 1);
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const value = sources[0][i];
    const magnitude = Math.abs(value);
    const rank = +(magnitude > 0) + +(magnitude >= smallestNormal(type)) + +(magnitude === Number.POSITIVE_INFINITY);
    const isQuiet = (topWords[lane] >> (isDouble ? 19 : is16Bit(type) ? 9 : 22)) & 1;
    const bit = Number.isNaN(value) ? isQuiet : value < 0 || Object.is(value, -0) ? 5 - rank : 6 + rank;
    flags[i] = (classes[lane] >> bit) & 1;
  }
}
