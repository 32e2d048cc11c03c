// Integer arithmetic on words.
import { InternalError } from "../../base/errors.ts";
import type { Code, Value } from "../../ir/code.ts";
import { LaneOp } from "../../lane/ops.ts";
import { significantBits } from "../../lane/range.ts";
import { ABSENT, isVirtual, type Operand } from "../../machine/program.ts";
import { Modifier, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { immediate, Kind, kindOf, valueIn } from "../isa/operands.ts";
import type { Selection } from "./selection.ts";

const MULTIPLIER_BITS = 24;
/** The widest mask that `shrm` holds. */
const MASK_BITS = 11;

const DIRECT = new Map<LaneOp, M>([
  [LaneOp.IAdd, M.add_u],
  [LaneOp.ISub, M.sub_u],
  [LaneOp.And, M.and_b],
  [LaneOp.Or, M.or_b],
  [LaneOp.Xor, M.xor_b],
  [LaneOp.SMin, M.min_s],
  [LaneOp.SMax, M.max_s],
  [LaneOp.UMin, M.min_u],
  [LaneOp.UMax, M.max_u],
  [LaneOp.Not, M.not_b],
  [LaneOp.Shl, M.shl_b],
  [LaneOp.UShr, M.shr_b],
  [LaneOp.SShr, M.ashr_b],
  [LaneOp.BitReverse, M.bfrev_b],
  [LaneOp.LeadingZeros, M.clz_b],
]);

export function selectInteger(s: Selection, inst: Value, op: LaneOp): Operand {
  const { code } = s;
  const x = code.operand(inst, 0);
  switch (op) {
    case LaneOp.IAdd:
      return add(s, inst, x, code.operand(inst, 1));
    case LaneOp.IMul:
      return multiply(s, x, code.operand(inst, 1));
    case LaneOp.And:
    case LaneOp.Or:
    case LaneOp.Xor:
      return logic(s, DIRECT.get(op) as M, inst);
    case LaneOp.UExtract:
    case LaneOp.SExtract:
      return extract(s, inst, op === LaneOp.SExtract);
    case LaneOp.SelectBits: {
      const clear = s.source(inst, 2);
      return s.alu(M.xor_b, s.alu(M.and_b, s.alu(M.xor_b, s.source(inst, 1), clear), s.operand(x)), clear);
    }
    case LaneOp.BitCount:
      return countBits(s, s.operand(x));
    case LaneOp.TrailingZeros:
      return s.alu(M.clz_b, s.alu(M.bfrev_b, s.operand(x)));
    default:
      return combineWords(s, op, s.operand(x), code.operandCount(inst) > 1 ? s.source(inst, 1) : ABSENT);
  }
}

/** An operation on words of which nothing is known. */
export function combineWords(s: Selection, op: LaneOp, a: Operand, b: Operand): Operand {
  if (op === LaneOp.IMul) return multiplyWords(s, a, 32, b, 32);
  const mnemonic = DIRECT.get(op);
  if (mnemonic === undefined) throw new InternalError(`Lane operation ${op} was not expanded for a740`);
  return s.alu(mnemonic, a, b);
}

/** The hardware counts 16 bits at a time. */
export function countBits(s: Selection, word: Operand): Operand {
  const value = s.register(word);
  const count = (half: Operand): Operand => s.alu(M.cbits_b, half, ABSENT, Modifier.Half | Modifier.HalfResult);
  const low = count(s.convert(value, Type.U32, Type.U16));
  return s.alu(M.add_u, low, count(s.aluWith(M.shr_b, value, 16, Modifier.HalfResult)), Modifier.Half);
}

function logic(s: Selection, mnemonic: M, inst: Value): Operand {
  const { code } = s;
  const x = code.operand(inst, 0);
  const y = code.operand(inst, 1);
  if (s.areInHalves(x, y))
    return s.fromHalf(inst, s.alu(mnemonic, s.half(x), s.half(y), Modifier.Half | Modifier.HalfResult));
  const joined = joinedLogic(s, mnemonic, inst, x, y) ?? joinedLogic(s, mnemonic, inst, y, x);
  if (joined !== undefined) return joined;
  const invertsX = code.opcode(x) === LaneOp.Not;
  const invertsY = code.opcode(y) === LaneOp.Not;
  const modifiers = (invertsX ? Modifier.Neg0 : 0) | (invertsY ? Modifier.Neg1 : 0);
  return s.alu(mnemonic, invertsX ? s.source(x, 0) : s.operand(x), invertsY ? s.source(y, 0) : s.operand(y), modifiers);
}

/** One instruction for a mask or a merge, and the shift `inner` that only it reads. */
function joinedLogic(s: Selection, mnemonic: M, inst: Value, inner: Value, other: Value): Operand | undefined {
  const { code } = s;
  const op = code.opcode(inner);
  if (s.uses.soleUser(inner) !== inst || mnemonic === M.xor_b) return undefined;
  const isMerge = mnemonic === M.or_b;
  let joined: M;
  if (op === LaneOp.Shl) joined = isMerge ? M.shlg : M.shlm;
  else if (op === LaneOp.UShr) joined = isMerge ? M.shrg : M.shrm;
  else return undefined;
  const [value, distance, last] = [s.source(inner, 0), s.source(inner, 1), s.operand(other)];
  if (!isVirtual(value) || !fitsShiftAndMask(distance) || !fitsShiftAndMask(last)) return undefined;
  return s.emitAfter(joined, distance, value, last).dst;
}

function fitsShiftAndMask(operand: Operand): boolean {
  return isVirtual(operand) || (kindOf(operand) === Kind.Immediate && valueIn(operand) >= 0);
}

function fitsSigned(code: Code, value: Value): boolean {
  const op = code.opcode(value);
  if (op === LaneOp.Const)
    return (code.immediate(value) << (32 - MULTIPLIER_BITS)) >> (32 - MULTIPLIER_BITS) === code.immediate(value);
  if (op !== LaneOp.SShr && op !== LaneOp.SExtract) return significantBits(code, value) < MULTIPLIER_BITS;
  const last = code.operand(value, op === LaneOp.SShr ? 1 : 2);
  if (code.opcode(last) !== LaneOp.Const) return false;
  const count = code.immediate(last) & 31;
  return (op === LaneOp.SShr ? 32 - count : count) <= MULTIPLIER_BITS;
}

/** The one instruction that multiplies the two, or -1. */
function shortProduct(code: Code, x: Value, y: Value): number {
  if (significantBits(code, x) <= MULTIPLIER_BITS && significantBits(code, y) <= MULTIPLIER_BITS) return M.mul_u24;
  return fitsSigned(code, x) && fitsSigned(code, y) ? M.mul_s24 : -1;
}

export function feedsIntegerMultiplyAdd({ code, uses }: Selection, product: Value): boolean {
  if (code.opcode(uses.soleUser(product)) !== LaneOp.IAdd) return false;
  return shortProduct(code, code.operand(product, 0), code.operand(product, 1)) >= 0;
}

function add(s: Selection, inst: Value, x: Value, y: Value): Operand {
  const { code } = s;
  const isFree = (value: Value): boolean => code.opcode(value) === LaneOp.IMul && s.isPending(value);
  const product = isFree(y) ? y : x;
  if (!isFree(product))
    return sumOfThree(s, inst, x, y) ?? sumOfThree(s, inst, y, x) ?? s.alu(M.add_u, s.operand(x), s.operand(y));
  const isSigned = shortProduct(code, code.operand(product, 0), code.operand(product, 1)) === M.mul_s24;
  return s.ternary(
    isSigned ? M.mad_s24 : M.mad_u24,
    s.source(product, 0),
    s.source(product, 1),
    s.operand(product === y ? x : y),
  );
}

/** `sad` adds three, where `inner` is a plain sum that has just been made, and that only `inst` reads. */
function sumOfThree(s: Selection, inst: Value, inner: Value, other: Value): Operand | undefined {
  if (s.code.opcode(inner) !== LaneOp.IAdd || s.uses.soleUser(inner) !== inst) return undefined;
  const step = s.program.instructions.at(-1);
  if (step?.mnemonic !== M.add_u || step.dst !== s.operand(inner) || !isVirtual(step.src0)) return undefined;
  return s.ternary(M.sad_s32, step.src1, step.src0, s.operand(other));
}

function multiply(s: Selection, x: Value, y: Value): Operand {
  const { code } = s;
  const short = shortProduct(code, x, y);
  if (short >= 0) return s.alu(short, s.operand(x), s.operand(y));
  return multiplyWords(s, s.operand(x), significantBits(code, x), s.operand(y), significantBits(code, y));
}

/** The product of the low halves, to which `madsh.m16` adds that of its first source's low and its second's high half. */
function multiplyWords(s: Selection, a: Operand, aBits: number, b: Operand, bBits: number): Operand {
  let product = s.alu(M.mull_u, a, b);
  if (aBits > 16) product = s.ternary(M.madsh_m16, b, a, product);
  return bBits > 16 ? s.ternary(M.madsh_m16, a, b, product) : product;
}

/** `x` times a number that is not negative. */
export function scale(s: Selection, x: Value, factor: number): Operand {
  const operand = s.operand(x);
  if ((factor & (factor - 1)) === 0)
    return factor === 1 ? operand : s.aluWith(M.shl_b, operand, 31 - Math.clz32(factor));
  const bits = significantBits(s.code, x);
  const factorBits = 32 - Math.clz32(factor);
  if (Math.max(bits, factorBits) <= MULTIPLIER_BITS) return s.aluWith(M.mul_u24, operand, factor);
  return multiplyWords(s, operand, bits, s.number(factor), factorBits);
}

function extract(s: Selection, inst: Value, isSigned: boolean): Operand {
  const { code } = s;
  const value = s.source(inst, 0);
  const fixedOffset = s.bitsOf(code.operand(inst, 1));
  const fixedCount = s.bitsOf(code.operand(inst, 2));
  if (fixedOffset !== undefined && fixedCount !== undefined)
    return extractFixed(s, value, fixedOffset & 31, fixedCount & 31, isSigned);
  const count = s.source(inst, 2);
  const shifted = s.alu(isSigned ? M.ashr_b : M.shr_b, value, s.source(inst, 1));
  if (!isSigned) return s.alu(M.and_b, shifted, s.alu(M.shl_b, immediate(-1), count), Modifier.Neg1);
  const rest = s.alu(M.sub_u, immediate(0), count);
  const extended = s.alu(M.ashr_b, s.alu(M.shl_b, shifted, rest), rest);
  return s.select(s.aluWith(M.and_b, count, 31), extended, immediate(0));
}

export function extractFixed(s: Selection, value: Operand, offset: number, count: number, isSigned: boolean): Operand {
  if (count === 0) return immediate(0);
  if (offset + count >= 32) return s.aluWith(isSigned ? M.ashr_b : M.shr_b, value, offset);
  if (isSigned) return s.aluWith(M.ashr_b, s.aluWith(M.shl_b, value, 32 - offset - count), 32 - count);
  const mask = 2 ** count - 1;
  if (offset === 0) return s.aluWith(M.and_b, value, mask);
  if (count > MASK_BITS) return s.aluWith(M.and_b, s.aluWith(M.shr_b, value, offset), mask);
  return s.emitAfter(M.shrm, immediate(offset), s.register(value), immediate(mask)).dst;
}
