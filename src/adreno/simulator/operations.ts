// What categories 2 to 4 compute. Sources come as numbers: floats, or integers that are signed as the row says.
import { roundEven } from "../../semantics/bits.ts";
import { maxNumber, minNumber } from "../../semantics/float.ts";
import { countBits, leadingZeros, reverseBits, signed24, unsigned24 } from "../../semantics/integer.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { nearestFloat } from "./numbers.ts";

type Numbers = Float64Array;

/** Leaves its results in `a`, for `n` lanes. `width` is the bits in a source. */
export type Operation = (a: Numbers, b: Numbers, c: Numbers, n: number, width: number) => void;

/** This takes a call for each lane, so the common operations have loops of their own. */
function byLane(compute: (a: number, b: number, c: number, width: number) => number): Operation {
  return (a, b, c, n, width) => {
    for (let i = 0; i < n; i++) a[i] = compute(a[i], b[i], c[i], width);
  };
}

/** By `Condition`: what it gives if the first source is less, equal or greater, and if either is a NaN. */
export const OUTCOMES = [
  [1, 0, 0, 0],
  [1, 1, 0, 0],
  [0, 0, 1, 0],
  [0, 1, 1, 0],
  [0, 1, 0, 0],
  [1, 0, 1, 1],
];

export const COMPARISONS = OUTCOMES.map(
  ([less, equal, greater, unordered]): Operation =>
    (a, b, _c, n) => {
      for (let i = 0; i < n; i++) a[i] = a[i] < b[i] ? less : a[i] > b[i] ? greater : a[i] === b[i] ? equal : unordered;
    },
);

const same: Operation = () => {};
const add: Operation = (a, b, _c, n) => {
  for (let i = 0; i < n; i++) a[i] += b[i];
};
const subtract: Operation = (a, b, _c, n) => {
  for (let i = 0; i < n; i++) a[i] -= b[i];
};
/** The product is rounded before it is added. */
const floatMultiplyAdd: Operation = (a, b, c, n, width) => {
  for (let i = 0; i < n; i++) a[i] = nearestFloat(a[i] * b[i], width === 16) + c[i];
};
const min = byLane((a, b) => Math.min(a, b));
const max = byLane((a, b) => Math.max(a, b));
const multiplyAdd = byLane((a, b, c) => a * b + c);
const selectUnlessNegative = byLane((a, b, c) => (b >= 0 ? a : c));
const sum = byLane((a, b, c) => a + b + c);
const inverseRoot = byLane((a) => 1 / Math.sqrt(a));
const logarithm = byLane(Math.log2);
const power = byLane((a) => 2 ** a);
const zerosAbove = (a: number, width: number): number => (a === 0 ? -1 : leadingZeros(a) + width - 32);

export const OPERATIONS: Partial<Record<M, Operation>> = {
  [M.add_f]: add,
  [M.min_f]: byLane(minNumber),
  [M.max_f]: byLane(maxNumber),
  [M.mul_f](a, b, _c, n) {
    for (let i = 0; i < n; i++) a[i] = a[i] * b[i];
  },
  [M.sign_f]: byLane((a) => (Number.isNaN(a) ? 0 : Math.sign(a))),
  [M.absneg_f]: same,
  [M.floor_f]: byLane(Math.floor),
  [M.ceil_f]: byLane(Math.ceil),
  [M.rndne_f]: byLane(roundEven),
  [M.rndaz_f]: byLane((a) => Math.sign(a) * Math.round(Math.abs(a))),
  [M.trunc_f]: byLane(Math.trunc),
  [M.add_u]: add,
  [M.add_s]: add,
  [M.sub_u]: subtract,
  [M.sub_s]: subtract,
  [M.min_u]: min,
  [M.min_s]: min,
  [M.max_u]: max,
  [M.max_s]: max,
  [M.absneg_s]: same,
  [M.not_b]: byLane((a) => ~a),
  [M.mul_u24]: byLane((a, b) => unsigned24(a) * unsigned24(b)),
  [M.mul_s24]: byLane((a, b) => signed24(a) * signed24(b)),
  [M.bfrev_b]: byLane((a, _b, _c, width) => reverseBits(a) >>> (32 - width)),
  [M.clz_s]: byLane((a, _b, _c, width) => zerosAbove(a < 0 ? ~a : a, width)),
  [M.clz_b]: byLane((a, _b, _c, width) => zerosAbove(a, width)),
  [M.ashr_b]: byLane((a, b, _, width) => ((a << (32 - width)) >> (32 - width)) >> (b & (width - 1))),
  [M.mgen_b]: byLane((a, b, _, width) => ~(-1 << (a & (width - 1))) << (b & (width - 1))),
  [M.getbit_b]: byLane((a, b, _, width) => (a >>> (b & (width - 1))) & 1),
  [M.cbits_b]: byLane(countBits),
  [M.mad_u16]: multiplyAdd,
  [M.mad_s16]: multiplyAdd,
  [M.mad_u24](a, b, c, n) {
    for (let i = 0; i < n; i++) a[i] = unsigned24(a[i]) * unsigned24(b[i]) + c[i];
  },
  [M.mad_s24]: byLane((a, b, c) => signed24(a) * signed24(b) + c),
  [M.mad_f16]: floatMultiplyAdd,
  [M.mad_f32]: floatMultiplyAdd,
  [M.sel_s16]: selectUnlessNegative,
  [M.sel_s32]: selectUnlessNegative,
  [M.sel_f16]: selectUnlessNegative,
  [M.sel_f32]: selectUnlessNegative,
  [M.sad_s16]: sum,
  [M.sad_s32]: sum,
  [M.shrm]: byLane((a, b, c, width) => (b >>> (a & (width - 1))) & c),
  [M.shlm]: byLane((a, b, c, width) => (b << (a & (width - 1))) & c),
  [M.shrg]: byLane((a, b, c, width) => (b >>> (a & (width - 1))) | c),
  [M.shlg]: byLane((a, b, c, width) => (b << (a & (width - 1))) | c),
  [M.andg]: byLane((a, b, c) => (a & b) | c),
  [M.rcp]: byLane((a) => 1 / a),
  [M.rsq]: inverseRoot,
  [M.log2]: logarithm,
  [M.exp2]: power,
  [M.sin]: byLane(Math.sin),
  [M.cos]: byLane(Math.cos),
  [M.sqrt]: byLane(Math.sqrt),
  [M.hrsq]: inverseRoot,
  [M.hlog2]: logarithm,
  [M.hexp2]: power,
};

/** Of `count` bytes from byte `first` on. */
export function dotProduct(first: number, count: number, isASigned: boolean): Operation {
  const byte = (word: number, i: number, isSigned: boolean): number =>
    isSigned ? (word << (24 - 8 * i)) >> 24 : (word >>> (8 * i)) & 0xff;
  return byLane((a, b, c) => {
    let total = isASigned ? c | 0 : c;
    for (let i = first; i < first + count; i++) total += byte(a, i, isASigned) * byte(b, i, false);
    return total;
  });
}
