// Categories 1 to 4: widths, modifiers and repeats around the operations.
import { floatBits, halfBits, toFloat, toHalf } from "../../semantics/bits.ts";
import { saturate } from "../../semantics/float.ts";
import { isHalfResult, isHalfSource } from "../isa/footprint.ts";
import { type Instruction, isHalfType, Modifier, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Kind, kindOf, Reg } from "../isa/operands.ts";
import { Trait, traitsOf } from "../isa/table.ts";
import { convert, floatIn, nearestFloat } from "./numbers.ts";
import { COMPARISONS, dotProduct, OPERATIONS, type Operation } from "./operations.ts";
import type { Action } from "./step.ts";
import type { Row, Wave } from "./wave.ts";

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

  constructor({ mnemonic, modifiers }: Instruction, index: number, isHalf: boolean) {
    const traits = traitsOf(mnemonic);
    const isNegated = (modifiers & (Modifier.Neg0 << index)) !== 0;
    const isAbsolute = index < 2 && (modifiers & (Modifier.Abs0 << index)) !== 0;
    this.isFloat = (traits & Trait.Float) !== 0;
    this.isSigned = (traits & Trait.Signed) !== 0;
    this.unused = isHalf ? 16 : 0;
    const sign = 1 << (31 - this.unused);
    if (this.isFloat || mnemonic === M.sel_b16 || mnemonic === M.sel_b32) {
      [this.kept, this.flipped] = [isAbsolute ? ~sign : -1, isNegated ? sign : 0];
    } else if (traits & Trait.Bitwise) this.flipped = isNegated ? -1 : 0;
    else [this.isAbsolute, this.factor] = [isAbsolute, isNegated ? -1 : 1];
  }

  read(row: Row, lanes: readonly number[], count: number, values: Float64Array): void {
    const { unused, kept, flipped, isAbsolute, factor, isSigned } = this;
    if (this.isFloat) {
      for (let i = 0; i < count; i++) values[i] = floatIn((row[lanes[i]] & kept) ^ flipped, unused > 0);
      return;
    }
    for (let i = 0; i < count; i++) {
      const top = (row[lanes[i]] ^ flipped) << unused;
      const changed = Math.imul(isAbsolute ? Math.abs(top) : top, factor);
      values[i] = isSigned ? changed >> unused : changed >>> unused;
    }
  }
}

/** From the operation's number to the result's bits. It is worked out at the sources' width, and then converted. */
export function writer(inst: Instruction, isHalf: boolean): Bits {
  const { mnemonic, modifiers } = inst;
  const traits = traitsOf(mnemonic);
  const saturates = (modifiers & Modifier.Sat) !== 0;
  if (COMPARES.includes(mnemonic)) return (holds) => holds ^ +saturates;
  if (COMPARES_TO_MASK.includes(mnemonic)) return (holds) => -(holds ^ +saturates);
  if (traits & Trait.Float) {
    const toBits: Bits = isHalfResult(inst) ? (value) => halfBits(value, true) : floatBits;
    return (value) => toBits(nearestFloat(saturates ? saturate(value) : value, isHalf));
  }
  const isSigned =
    (traits & Trait.Signed) !== 0 || ((mnemonic === M.dp2acc || mnemonic === M.dp4acc) && inst.mode === 1);
  const unused = isHalf && !WIDENING.includes(mnemonic) ? 16 : 0;
  const least = isSigned ? -(2 ** (31 - unused)) : 0;
  if (saturates) return (value) => Math.min(Math.max(value, least), least + 2 ** (32 - unused) - 1);
  if (modifiers & Modifier.Ei) return (value) => Math.floor(value / 2);
  return isSigned ? (value) => (value << unused) >> unused : (value) => (value << unused) >>> unused;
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

export function arithmetic(inst: Instruction): Action | undefined {
  const operation = operationOf(inst);
  const isFloat = (traitsOf(inst.mnemonic) & Trait.Float) !== 0;
  const used = [inst.src0, inst.src1, inst.src2].filter((source) => source !== Reg.None);
  // Nothing tells what a float instruction makes of an integer.
  if (!operation || (isFloat && used.some((source) => kindOf(source) === Kind.Immediate))) return undefined;
  const isHalf = isHalfSource(inst, 0);
  const hasHalfResult = isHalfResult(inst);
  const readers = used.map((_, index) => new Reader(inst, index, isHalf));
  const toBits = writer(inst, isHalf);
  const [a, b, c] = sources;
  return (wave) => {
    const { list } = wave.active;
    const count = wave.step.isScalar ? 1 : list.length;
    for (let repeat = 0; repeat <= inst.repeat; repeat++) {
      for (let index = 0; index < readers.length; index++) {
        readers[index].read(repeatedSource(wave, index, repeat, isHalf, isFloat), list, count, sources[index]);
      }
      const result = wave.spare();
      for (let i = 0; i < count; i++) result[list[i]] = toBits(operation(a[i], b[i], c[i], isHalf ? 16 : 32));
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
    const source = wave.spare().fill(wave.read(inst.src0, isHalfType(inst.type))[lane % wave.isHelper.length]);
    wave.write(inst.dst, isHalfType(inst.resultType), converted(wave, inst, source));
  },
  [M.swz](wave, inst) {
    for (const [late, dst] of [inst.dst, inst.dst1].entries()) {
      const source = wave.read(inst.source(late), isHalfType(inst.type), late);
      wave.write(dst, isHalfType(inst.resultType), converted(wave, inst, source), 0, late);
    }
  },
  [M.movmsk](wave, { dst, repeat }) {
    const words = wave.active.words();
    for (let i = 0; i <= repeat; i++) wave.write(dst, false, wave.spare().fill(words[i]), i);
  },
};
