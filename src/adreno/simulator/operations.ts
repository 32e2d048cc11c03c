// What categories 2 to 4 compute. Sources come as numbers: floats, or integers that are signed as the row says.
import { roundEven } from "../../semantics/bits.ts";
import { maxNumber, minNumber } from "../../semantics/float.ts";
import { countBits, leadingZeros, reverseBits, signed24, unsigned24 } from "../../semantics/integer.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { nearestFloat } from "./numbers.ts";

/** `width` is the bits in a source. */
export type Operation = (a: number, b: number, c: number, width: number) => number;

export const COMPARISONS: readonly Operation[] = [
  (a, b) => +(a < b),
  (a, b) => +(a <= b),
  (a, b) => +(a > b),
  (a, b) => +(a >= b),
  (a, b) => +(a === b),
  (a, b) => +(a !== b),
];

const same: Operation = (a) => a;
const add: Operation = (a, b) => a + b;
const subtract: Operation = (a, b) => a - b;
const min: Operation = (a, b) => Math.min(a, b);
const max: Operation = (a, b) => Math.max(a, b);
const multiplyAdd: Operation = (a, b, c) => a * b + c;
/** The product is rounded before it is added. */
const floatMultiplyAdd: Operation = (a, b, c, width) => nearestFloat(a * b, width === 16) + c;
const selectIfSet: Operation = (a, b, c) => (b !== 0 ? a : c);
const selectUnlessNegative: Operation = (a, b, c) => (b >= 0 ? a : c);
const sum: Operation = (a, b, c) => a + b + c;
const inverseRoot: Operation = (a) => 1 / Math.sqrt(a);
const logarithm: Operation = (a) => Math.log2(a);
const power: Operation = (a) => 2 ** a;
const zerosAbove = (a: number, width: number): number => (a === 0 ? -1 : leadingZeros(a) + width - 32);

export const OPERATIONS: Partial<Record<M, Operation>> = {
  [M.add_f]: add,
  [M.min_f]: minNumber,
  [M.max_f]: maxNumber,
  [M.mul_f]: (a, b) => a * b,
  [M.sign_f]: (a) => (Number.isNaN(a) ? 0 : Math.sign(a)),
  [M.absneg_f]: same,
  [M.floor_f]: Math.floor,
  [M.ceil_f]: Math.ceil,
  [M.rndne_f]: roundEven,
  [M.rndaz_f]: (a) => Math.sign(a) * Math.round(Math.abs(a)),
  [M.trunc_f]: Math.trunc,
  [M.add_u]: add,
  [M.add_s]: add,
  [M.sub_u]: subtract,
  [M.sub_s]: subtract,
  [M.min_u]: min,
  [M.min_s]: min,
  [M.max_u]: max,
  [M.max_s]: max,
  [M.absneg_s]: same,
  [M.and_b]: (a, b) => a & b,
  [M.or_b]: (a, b) => a | b,
  [M.not_b]: (a) => ~a,
  [M.xor_b]: (a, b) => a ^ b,
  [M.mul_u24]: (a, b) => unsigned24(a) * unsigned24(b),
  [M.mul_s24]: (a, b) => signed24(a) * signed24(b),
  [M.mull_u]: (a, b) => (a & 0xffff) * (b & 0xffff),
  [M.bfrev_b]: (a, _b, _c, width) => reverseBits(a) >>> (32 - width),
  [M.clz_s]: (a, _b, _c, width) => zerosAbove(a < 0 ? ~a : a, width),
  [M.clz_b]: (a, _b, _c, width) => zerosAbove(a, width),
  [M.shl_b]: (a, b, _, width) => a << (b & (width - 1)),
  [M.shr_b]: (a, b, _, width) => a >>> (b & (width - 1)),
  [M.ashr_b]: (a, b, _, width) => ((a << (32 - width)) >> (32 - width)) >> (b & (width - 1)),
  [M.mgen_b]: (a, b, _, width) => ~(-1 << (a & (width - 1))) << (b & (width - 1)),
  [M.getbit_b]: (a, b, _, width) => (a >>> (b & (width - 1))) & 1,
  [M.cbits_b]: countBits,
  [M.mad_u16]: multiplyAdd,
  [M.mad_s16]: multiplyAdd,
  [M.madsh_m16]: (a, b, c) => (Math.imul(a & 0xffff, b >>> 16) << 16) + c,
  [M.mad_u24]: (a, b, c) => unsigned24(a) * unsigned24(b) + c,
  [M.mad_s24]: (a, b, c) => signed24(a) * signed24(b) + c,
  [M.mad_f16]: floatMultiplyAdd,
  [M.mad_f32]: floatMultiplyAdd,
  [M.sel_b16]: selectIfSet,
  [M.sel_b32]: selectIfSet,
  [M.sel_s16]: selectUnlessNegative,
  [M.sel_s32]: selectUnlessNegative,
  [M.sel_f16]: selectUnlessNegative,
  [M.sel_f32]: selectUnlessNegative,
  [M.sad_s16]: sum,
  [M.sad_s32]: sum,
  [M.shrm]: (a, b, c, width) => (b >>> (a & (width - 1))) & c,
  [M.shlm]: (a, b, c, width) => (b << (a & (width - 1))) & c,
  [M.shrg]: (a, b, c, width) => (b >>> (a & (width - 1))) | c,
  [M.shlg]: (a, b, c, width) => (b << (a & (width - 1))) | c,
  [M.andg]: (a, b, c) => (a & b) | c,
  [M.rcp]: (a) => 1 / a,
  [M.rsq]: inverseRoot,
  [M.log2]: logarithm,
  [M.exp2]: power,
  [M.sin]: Math.sin,
  [M.cos]: Math.cos,
  [M.sqrt]: Math.sqrt,
  [M.hrsq]: inverseRoot,
  [M.hlog2]: logarithm,
  [M.hexp2]: power,
};

/** Of `count` bytes from byte `first` on. */
export function dotProduct(first: number, count: number, isASigned: boolean): Operation {
  const byte = (word: number, i: number, isSigned: boolean): number =>
    isSigned ? (word << (24 - 8 * i)) >> 24 : (word >>> (8 * i)) & 0xff;
  return (a, b, c) => {
    let total = isASigned ? c | 0 : c;
    for (let i = first; i < first + count; i++) total += byte(a, i, isASigned) * byte(b, i, false);
    return total;
  };
}
