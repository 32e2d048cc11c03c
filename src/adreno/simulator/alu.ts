// Categories 1 to 4: widths, modifiers and repeats around the operations.
import { floatBits, halfBits, toFloat, toHalf } from "../../semantics/bits.ts";
import { saturate } from "../../semantics/float.ts";
import { isHalfResult, isHalfSource } from "../isa/footprint.ts";
import { type Instruction, isHalfType, Modifier, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Kind, kindOf, Reg } from "../isa/operands.ts";
import { Trait, traitsOf } from "../isa/table.ts";
import { convert, floatIn, nearestFloat } from "./numbers.ts";
import { COMPARISONS, dotProduct, OPERATIONS, type Operation, OUTCOMES } from "./operations.ts";
import type { Action } from "./step.ts";
import type { Row, Wave } from "./wave.ts";
import { WORD_OPERATIONS, type WordOperation, wordComparison } from "./word-operations.ts";

const COMPARES = [M.cmps_f, M.cmps_u, M.cmps_s];
const COMPARES_TO_MASK = [M.cmpv_f, M.cmpv_u, M.cmpv_s];
/** Their full result has more than the low 16 bits, even from half sources. */
const WIDENING = [M.mul_u24, M.mul_s24, M.mad_u16, M.mad_s16];

const sources = [0, 1, 2].map(() => new Float64Array(128));

type Bits = (value: number) => number;

/** From a source's bits to the numbers that the operation takes. One class, so that its lane loops stay monomorphic. */
class Reader {
  private readonly isFloat: boolean;
  private readonly isSigned: boolean;
  /** The bits above a source. */
  private readonly unused: number;
  private readonly kept: number = -1;
  private readonly flipped: number = 0;
  private readonly isAbsolute: boolean = false;
  private readonly factor: number = 1;
  /** Whether a register's bits are the source's. */
  private readonly isPlain: boolean;

  constructor({ mnemonic, modifiers }: Instruction, index: number, isHalf: boolean) {
    const traits = traitsOf(mnemonic);
    const isNegated = (modifiers & (Modifier.Neg0 << index)) !== 0;
    const isAbsolute = index < 2 && (modifiers & (Modifier.Abs0 << index)) !== 0;
    this.isFloat = (traits & Trait.Float) !== 0;
    this.isSigned = (traits & Trait.Signed) !== 0;
    this.unused = isHalf ? 16 : 0;
    this.isPlain = !isNegated && !isAbsolute && !(isHalf && this.isSigned);
    const sign = 1 << (31 - this.unused);
    if (this.isFloat || mnemonic === M.sel_b16 || mnemonic === M.sel_b32) {
      [this.kept, this.flipped] = [isAbsolute ? ~sign : -1, isNegated ? sign : 0];
    } else if (traits & Trait.Bitwise) this.flipped = isNegated ? -1 : 0;
    else [this.isAbsolute, this.factor] = [isAbsolute, isNegated ? -1 : 1];
  }

  /** An integer source with its modifiers applied, and extended to 32 bits. */
  words(wave: Wave, row: Row): Row {
    if (this.isPlain) return row;
    const { unused, flipped, isAbsolute, factor, isSigned } = this;
    const words = wave.spare();
    for (let lane = 0; lane < row.length; lane++) {
      const top = (row[lane] ^ flipped) << unused;
      const changed = Math.imul(isAbsolute ? Math.abs(top) : top, factor);
      words[lane] = isSigned ? changed >> unused : changed >>> unused;
    }
    return words;
  }

  read(wave: Wave, row: Row, lanes: readonly number[], count: number, values: Float64Array): void {
    if (this.isFloat) {
      const { unused, kept, flipped } = this;
      for (let i = 0; i < count; i++) values[i] = floatIn((row[lanes[i]] & kept) ^ flipped, unused > 0);
      return;
    }
    const words = this.words(wave, row);
    if (this.isSigned) for (let i = 0; i < count; i++) values[i] = words[lanes[i]];
    else for (let i = 0; i < count; i++) values[i] = words[lanes[i]] >>> 0;
  }
}

/** From the operation's numbers to the result's bits. They are worked out at the sources' width, and then converted. */
export class Writer {
  private readonly isFloat: boolean;
  private readonly hasHalfResult: boolean;
  private readonly saturates: boolean;
  private readonly isSigned: boolean;
  private readonly halves: boolean;
  /** The bits above an integer result. */
  private readonly unused: number;
  /** What a comparison gives where it holds, or 0 for any other instruction. */
  private readonly truth: number;

  constructor(
    inst: Instruction,
    private readonly isHalf: boolean,
  ) {
    const { mnemonic, modifiers } = inst;
    const traits = traitsOf(mnemonic);
    this.isFloat = (traits & Trait.Float) !== 0;
    this.hasHalfResult = isHalfResult(inst);
    this.saturates = (modifiers & Modifier.Sat) !== 0;
    this.isSigned =
      (traits & Trait.Signed) !== 0 || ((mnemonic === M.dp2acc || mnemonic === M.dp4acc) && inst.mode === 1);
    this.halves = (modifiers & Modifier.Ei) !== 0;
    this.unused = isHalf && !WIDENING.includes(mnemonic) ? 16 : 0;
    this.truth = COMPARES.includes(mnemonic) ? 1 : COMPARES_TO_MASK.includes(mnemonic) ? -1 : 0;
  }

  write(values: Float64Array, lanes: readonly number[], count: number, row: Row): void {
    const { saturates, truth, unused, isSigned } = this;
    if (truth !== 0) {
      for (let i = 0; i < count; i++) row[lanes[i]] = (values[i] !== 0) !== saturates ? truth : 0;
    } else if (this.isFloat) {
      this.writeFloats(values, lanes, count, row);
    } else if (saturates) {
      const least = isSigned ? -(2 ** (31 - unused)) : 0;
      const most = least + 2 ** (32 - unused) - 1;
      for (let i = 0; i < count; i++) row[lanes[i]] = Math.min(Math.max(values[i], least), most);
    } else if (this.halves) {
      for (let i = 0; i < count; i++) row[lanes[i]] = Math.floor(values[i] / 2);
    } else {
      const kept = isSigned || unused === 0 ? -1 : 0xffff;
      for (let i = 0; i < count; i++) row[lanes[i]] = ((values[i] << unused) >> unused) & kept;
    }
  }

  private writeFloats(values: Float64Array, lanes: readonly number[], count: number, row: Row): void {
    const { isHalf, hasHalfResult, saturates } = this;
    for (let i = 0; i < count; i++) {
      const value = nearestFloat(saturates ? saturate(values[i]) : values[i], isHalf);
      row[lanes[i]] = hasHalfResult ? halfBits(value, true) : floatBits(value);
    }
  }
}

function operationOf({ mnemonic, mode, imm, modifiers }: Instruction): Operation | undefined {
  if (COMPARES.includes(mnemonic) || COMPARES_TO_MASK.includes(mnemonic)) return COMPARISONS[mode];
  if (mnemonic !== M.dp2acc && mnemonic !== M.dp4acc) return OPERATIONS[mnemonic];
  // Mesa does not trust this chip with two signed sources, nor to saturate an unsigned sum.
  if ((mnemonic === M.dp4acc && imm === 1) || (mode === 0 && modifiers & Modifier.Sat)) return undefined;
  return dotProduct(2 * imm, mnemonic === M.dp2acc ? 2 : 4, mode === 1);
}

/** A source in one of an instruction's repeats. */
export function repeatedSource(wave: Wave, index: number, repeat: number, isHalf: boolean, isFloat: boolean): Row {
  const { inst, traits } = wave.step;
  const late = repeat + (index === 2 && traits & Trait.ReadsThirdLate ? 1 : 0);
  return wave.operand(inst.source(index), isHalf, isFloat, wave.steps(index) ? repeat : 0, late);
}

function wordOperationOf({ mnemonic, mode }: Instruction): WordOperation | undefined {
  if (mnemonic !== M.cmps_s && mnemonic !== M.cmps_u) return WORD_OPERATIONS[mnemonic];
  return OUTCOMES[mode] && wordComparison(OUTCOMES[mode], mnemonic === M.cmps_s);
}

function onWords(inst: Instruction, operation: WordOperation, readers: readonly Reader[]): Action {
  const isHalf = isHalfSource(inst, 0);
  const hasHalfResult = isHalfResult(inst);
  const extendsResult = isHalf && !hasHalfResult && !WIDENING.includes(inst.mnemonic);
  const kept = traitsOf(inst.mnemonic) & Trait.Signed ? -1 : 0xffff;
  const source = (wave: Wave, index: number, repeat: number): Row =>
    readers[index].words(wave, repeatedSource(wave, index, repeat, isHalf, false));
  return (wave) => {
    const { list } = wave.active;
    const end = list[list.length - 1] + 1;
    for (let repeat = 0; repeat <= inst.repeat; repeat++) {
      const a = source(wave, 0, repeat);
      const b = source(wave, 1, repeat);
      const result = wave.spare();
      operation(result, a, b, readers.length > 2 ? source(wave, 2, repeat) : b, end, isHalf ? 16 : 32);
      if (extendsResult) for (let lane = 0; lane < end; lane++) result[lane] = ((result[lane] << 16) >> 16) & kept;
      wave.write(inst.dst, hasHalfResult, result, repeat);
    }
  };
}

export function arithmetic(inst: Instruction): Action | undefined {
  const operation = operationOf(inst);
  const isFloat = (traitsOf(inst.mnemonic) & Trait.Float) !== 0;
  const used = [inst.src0, inst.src1, inst.src2].filter((source) => source !== Reg.None);
  const isHalf = isHalfSource(inst, 0);
  const hasHalfResult = isHalfResult(inst);
  const readers = used.map((_, index) => new Reader(inst, index, isHalf));
  const wordOperation = wordOperationOf(inst);
  if (wordOperation && !(inst.modifiers & (Modifier.Sat | Modifier.Ei))) return onWords(inst, wordOperation, readers);
  // Nothing tells what a float instruction makes of an integer.
  if (!operation || (isFloat && used.some((source) => kindOf(source) === Kind.Immediate))) return undefined;
  const writer = new Writer(inst, isHalf);
  const [a, b, c] = sources;
  return (wave) => {
    const { list } = wave.active;
    const count = wave.step.isScalar ? 1 : list.length;
    for (let repeat = 0; repeat <= inst.repeat; repeat++) {
      for (let index = 0; index < readers.length; index++) {
        readers[index].read(wave, repeatedSource(wave, index, repeat, isHalf, isFloat), list, count, sources[index]);
      }
      const result = wave.spare();
      operation(a, b, c, count, isHalf ? 16 : 32);
      writer.write(a, list, count, result);
      wave.write(inst.dst, hasHalfResult, result, repeat);
    }
  };
}

function converted(wave: Wave, { type, resultType, mode, modifiers }: Instruction, source: Row): Row {
  const result = wave.spare();
  if (type === resultType) result.set(source);
  else for (const lane of wave.active.list) result[lane] = convert(source[lane], type, resultType, mode);
  if (!(modifiers & Modifier.Sat)) return result;
  if (resultType > Type.F32) wave.stop("unsupported", "saturates a move to an integer");
  const clamp: Bits =
    resultType === Type.F16 ? (bits) => halfBits(saturate(toHalf(bits))) : (bits) => floatBits(saturate(toFloat(bits)));
  return result.map(clamp);
}

export const MOVE_ACTIONS: Partial<Record<M, Action>> = {
  [M.mov](wave, inst) {
    for (let repeat = 0; repeat <= inst.repeat; repeat++) {
      const source = repeatedSource(wave, 0, repeat, isHalfType(inst.type), inst.type === Type.F16);
      wave.write(inst.dst, isHalfType(inst.resultType), converted(wave, inst, source), repeat);
    }
  },
  [M.movs](wave, inst) {
    const lane = wave.uniform(wave.operand(inst.src1, true));
    const source = wave.spare().fill(wave.read(inst.src0, isHalfType(inst.type))[lane % wave.size]);
    wave.write(inst.dst, isHalfType(inst.resultType), converted(wave, inst, source));
  },
  [M.swz](wave, inst) {
    for (const [late, dst] of [inst.dst, inst.dst1].entries()) {
      const source = wave.read(inst.source(late), isHalfType(inst.type), late);
      wave.write(dst, isHalfType(inst.resultType), converted(wave, inst, source), 0, late);
    }
  },
  [M.movmsk](wave, { dst, repeat }) {
    const words = wave.active.words;
    for (let i = 0; i <= repeat; i++) wave.write(dst, false, wave.spare().fill(words[i]), i);
  },
};
