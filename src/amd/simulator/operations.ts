// What the vector ALU computes in one lane. Operands and results are numbers of the types in the instruction's row:
// an int32 for bits, and the value of a float of any width. vector.ts converts, flushes and rounds them.

import { halfBits, roundEven, toFloat } from "../../semantics/bits.ts";
import { cubeFace, cubeMajor, cubeS, cubeT } from "../../semantics/cube.ts";
import {
  binaryExponent,
  clamp,
  flush,
  fraction32,
  fusedMultiplyAdd32,
  fusedMultiplyAdd64,
  maxNumber,
  minNumber,
  SMALLEST_NORMAL_32,
  saturate,
  scaleByPowerOfTwo,
  significand,
  toInt32,
  toUint32,
} from "../../semantics/float.ts";
import {
  countBits,
  extractSigned,
  extractUnsigned,
  leadingZeros,
  maxUnsigned,
  minUnsigned,
  mulHighSigned,
  mulHighUnsigned,
  reverseBits,
  selectBits,
  signed24,
  trailingZeros,
  unsigned24,
} from "../../semantics/integer.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";

export type LaneOperation = (a: number, b: number, c: number, lane: number) => number;

const TURN = 2 * Math.PI;
/** Sine and cosine act as if the angle were 0 beyond this many turns. */
const MAX_TURNS = 256;

export const legacyProduct = (a: number, b: number): number => (a === 0 || b === 0 ? 0 : a * b);
/** The product is rounded and flushed before the addition. */
const multiplyAdd: LaneOperation = (a, b, c) => flush(Math.fround(a * b), SMALLEST_NORMAL_32) + c;
const legacyMultiplyAdd: LaneOperation = (a, b, c) => multiplyAdd(legacyProduct(a, b), 1, c, 0);
const angle = (turns: number): number => turns * (Math.abs(turns) > MAX_TURNS ? 0 : TURN);
export const packHalves = (low: number, high: number): number => (low & 0xffff) | (high << 16);
const snorm16 = (a: number): number => roundEven(clamp(a, -1, 1) * 0x7fff);
const unorm16 = (a: number): number => roundEven(saturate(a) * 0xffff);
const funnel = (high: number, low: number, count: number): number =>
  count & 31 ? (high << -count) | (low >>> count) : low;

type Choice = (a: number, b: number) => number;

function median(min: Choice, max: Choice): LaneOperation {
  return (a, b, c) => max(min(a, b), min(max(a, b), c));
}

const floatMedian = median(minNumber, maxNumber);

function sumOfDifferences(a: number, b: number, width: number): number {
  let sum = 0;
  for (let bit = 0; bit < 32; bit += width) {
    sum += Math.abs(extractUnsigned(a, bit, width) - extractUnsigned(b, bit, width));
  }
  return sum;
}

function averageBytes(a: number, b: number, rounding: number): number {
  let packed = 0;
  for (let bit = 0; bit < 32; bit += 8)
    packed |= ((((a >>> bit) & 255) + ((b >>> bit) & 255) + ((rounding >>> bit) & 1)) >> 1) << bit;
  return packed;
}

/** The last step of a division: `quotient` is trusted only for finite, non-zero operands. */
function fixDivision(quotient: number, denominator: number, numerator: number): number {
  const exact = numerator / denominator;
  if (exact === 0 || !Number.isFinite(exact)) return exact;
  // An overflow on the way leaves NaN.
  return Math.sign(exact) * (Number.isNaN(quotient) ? Number.POSITIVE_INFINITY : Math.abs(quotient));
}

export const OPERATIONS: Partial<Record<M, LaneOperation>> = {
  [M.v_add_f32]: (a, b) => a + b,
  [M.v_add_f64]: (a, b) => a + b,
  [M.v_sub_f32]: (a, b) => a - b,
  [M.v_subrev_f32]: (a, b) => b - a,
  [M.v_mul_f32]: (a, b) => a * b,
  [M.v_mul_f64]: (a, b) => a * b,
  [M.v_mul_legacy_f32]: legacyProduct,
  [M.v_mad_f32]: multiplyAdd,
  [M.v_mac_f32]: multiplyAdd,
  [M.v_madak_f32]: multiplyAdd,
  [M.v_madmk_f32]: multiplyAdd,
  [M.v_mad_legacy_f32]: legacyMultiplyAdd,
  [M.v_mac_legacy_f32]: legacyMultiplyAdd,
  [M.v_fma_f32]: (a, b, c) => toFloat(fusedMultiplyAdd32(a, b, c)),
  [M.v_fma_f64]: fusedMultiplyAdd64,
  [M.v_min_f32]: minNumber,
  [M.v_min_f64]: minNumber,
  [M.v_max_f32]: maxNumber,
  [M.v_max_f64]: maxNumber,
  // biome-ignore-start lint/complexity/useMathMinMax: a NaN gives the second operand
  [M.v_min_legacy_f32]: (a, b) => (a < b ? a : b),
  [M.v_max_legacy_f32]: (a, b) => (a > b ? a : b),
  // biome-ignore-end lint/complexity/useMathMinMax: as above
  [M.v_min3_f32]: (a, b, c) => minNumber(minNumber(a, b), c),
  [M.v_max3_f32]: (a, b, c) => maxNumber(maxNumber(a, b), c),
  [M.v_med3_f32]: (a, b, c) =>
    Number.isNaN(Math.min(a, b, c)) ? minNumber(minNumber(a, b), c) : floatMedian(a, b, c, 0),
  [M.v_fract_f32]: fraction32,
  // GFX6 does not keep this one below 1.
  [M.v_fract_f64]: (a) => a - Math.floor(a),
  [M.v_trunc_f32]: Math.trunc,
  [M.v_ceil_f32]: Math.ceil,
  [M.v_floor_f32]: Math.floor,
  [M.v_rndne_f32]: roundEven,
  [M.v_exp_f32]: (a) => 2 ** a,
  [M.v_log_f32]: Math.log2,
  [M.v_rcp_f32]: (a) => 1 / a,
  [M.v_rcp_iflag_f32]: (a) => 1 / a,
  [M.v_rcp_f64]: (a) => 1 / a,
  [M.v_rsq_f32]: (a) => 1 / Math.sqrt(a),
  [M.v_rsq_f64]: (a) => 1 / Math.sqrt(a),
  [M.v_sqrt_f32]: Math.sqrt,
  [M.v_sqrt_f64]: Math.sqrt,
  [M.v_sin_f32]: (a) => Math.sin(angle(a)),
  [M.v_cos_f32]: (a) => Math.cos(angle(a)),
  [M.v_ldexp_f32]: scaleByPowerOfTwo,
  [M.v_ldexp_f64]: scaleByPowerOfTwo,
  [M.v_frexp_exp_i32_f32]: binaryExponent,
  [M.v_frexp_exp_i32_f64]: binaryExponent,
  [M.v_frexp_mant_f32]: significand,
  [M.v_frexp_mant_f64]: significand,
  [M.v_div_fixup_f32]: fixDivision,
  [M.v_div_fixup_f64]: fixDivision,
  [M.v_cubeid_f32]: cubeFace,
  [M.v_cubesc_f32]: cubeS,
  [M.v_cubetc_f32]: cubeT,
  [M.v_cubema_f32]: (a, b, c) => 2 * cubeMajor(a, b, c),

  [M.v_cvt_f32_i32]: (a) => a,
  [M.v_cvt_f64_i32]: (a) => a,
  [M.v_cvt_f32_f16]: (a) => a,
  [M.v_cvt_f16_f32]: (a) => a,
  [M.v_cvt_f32_f64]: (a) => a,
  [M.v_cvt_f64_f32]: (a) => a,
  [M.v_cvt_f32_u32]: (a) => a >>> 0,
  [M.v_cvt_f64_u32]: (a) => a >>> 0,
  [M.v_cvt_i32_f32]: toInt32,
  [M.v_cvt_i32_f64]: toInt32,
  [M.v_cvt_u32_f32]: toUint32,
  [M.v_cvt_u32_f64]: toUint32,
  [M.v_cvt_rpi_i32_f32]: (a) => toInt32(Math.floor(a + 0.5)),
  [M.v_cvt_flr_i32_f32]: (a) => toInt32(Math.floor(a)),
  [M.v_cvt_off_f32_i4]: (a) => ((a << 28) >> 28) / 16,
  [M.v_cvt_f32_ubyte0]: (a) => a & 255,
  [M.v_cvt_f32_ubyte1]: (a) => (a >> 8) & 255,
  [M.v_cvt_f32_ubyte2]: (a) => (a >> 16) & 255,
  [M.v_cvt_f32_ubyte3]: (a) => a >>> 24,
  [M.v_cvt_pkrtz_f16_f32]: (a, b) => packHalves(halfBits(a, true), halfBits(b, true)),
  [M.v_cvt_pknorm_i16_f32]: (a, b) => packHalves(snorm16(a), snorm16(b)),
  [M.v_cvt_pknorm_u16_f32]: (a, b) => packHalves(unorm16(a), unorm16(b)),
  [M.v_cvt_pk_u16_u32]: (a, b) => packHalves(Math.min(a >>> 0, 0xffff), Math.min(b >>> 0, 0xffff)),
  [M.v_cvt_pk_i16_i32]: (a, b) => packHalves(clamp(a, -0x8000, 0x7fff), clamp(b, -0x8000, 0x7fff)),
  [M.v_cvt_pk_u8_f32]: (a, b, c) => selectBits(255 << (8 * b), roundEven(clamp(a, 0, 255)) << (8 * b), c),

  [M.v_and_b32]: (a, b) => a & b,
  [M.v_or_b32]: (a, b) => a | b,
  [M.v_xor_b32]: (a, b) => a ^ b,
  [M.v_not_b32]: (a) => ~a,
  [M.v_lshl_b32]: (a, b) => a << b,
  [M.v_lshr_b32]: (a, b) => a >>> b,
  [M.v_ashr_i32]: (a, b) => a >> b,
  [M.v_lshlrev_b32]: (a, b) => b << a,
  [M.v_lshrrev_b32]: (a, b) => b >>> a,
  [M.v_ashrrev_i32]: (a, b) => b >> a,
  [M.v_alignbit_b32]: funnel,
  [M.v_alignbyte_b32]: (a, b, c) => funnel(a, b, 8 * (c & 3)),
  [M.v_bfm_b32]: (a, b) => ~(-1 << a) << b,
  [M.v_bfe_u32]: extractUnsigned,
  [M.v_bfe_i32]: extractSigned,
  [M.v_bfi_b32]: selectBits,
  [M.v_bfrev_b32]: reverseBits,
  [M.v_ffbh_u32]: leadingZeros,
  [M.v_ffbh_i32]: (a) => leadingZeros(a ^ (a >> 31)),
  [M.v_ffbl_b32]: trailingZeros,
  [M.v_bcnt_u32_b32]: (a, b) => countBits(a) + b,
  [M.v_mbcnt_lo_u32_b32]: (a, b, _, lane) => countBits(lane < 32 ? a & ~(-1 << lane) : a) + b,
  [M.v_mbcnt_hi_u32_b32]: (a, b, _, lane) => countBits(lane < 32 ? 0 : a & ~(-1 << lane)) + b,
  [M.v_min_i32]: (a, b) => Math.min(a, b),
  [M.v_max_i32]: (a, b) => Math.max(a, b),
  [M.v_min_u32]: minUnsigned,
  [M.v_max_u32]: maxUnsigned,
  [M.v_min3_i32]: (a, b, c) => Math.min(a, b, c),
  [M.v_max3_i32]: (a, b, c) => Math.max(a, b, c),
  [M.v_min3_u32]: (a, b, c) => Math.min(a >>> 0, b >>> 0, c >>> 0),
  [M.v_max3_u32]: (a, b, c) => Math.max(a >>> 0, b >>> 0, c >>> 0),
  [M.v_med3_i32]: median(Math.min, Math.max),
  [M.v_med3_u32]: median(minUnsigned, maxUnsigned),
  [M.v_mul_lo_u32]: Math.imul,
  [M.v_mul_lo_i32]: Math.imul,
  [M.v_mul_hi_u32]: mulHighUnsigned,
  [M.v_mul_hi_i32]: mulHighSigned,
  [M.v_mul_i32_i24]: (a, b) => signed24(a) * signed24(b),
  [M.v_mul_u32_u24]: (a, b) => unsigned24(a) * unsigned24(b),
  [M.v_mul_hi_i32_i24]: (a, b) => mulHighSigned(signed24(a), signed24(b)),
  [M.v_mul_hi_u32_u24]: (a, b) => mulHighUnsigned(unsigned24(a), unsigned24(b)),
  [M.v_mad_i32_i24]: (a, b, c) => signed24(a) * signed24(b) + c,
  [M.v_mad_u32_u24]: (a, b, c) => unsigned24(a) * unsigned24(b) + (c >>> 0),
  [M.v_lerp_u8]: averageBytes,
  [M.v_sad_u8]: (a, b, c) => sumOfDifferences(a, b, 8) + c,
  [M.v_sad_hi_u8]: (a, b, c) => (sumOfDifferences(a, b, 8) << 16) + c,
  [M.v_sad_u16]: (a, b, c) => sumOfDifferences(a, b, 16) + c,
  [M.v_sad_u32]: (a, b, c) => Math.abs((a >>> 0) - (b >>> 0)) + c,

  // These give the exact unsigned result. Whether it fits 32 bits is the carry.
  [M.v_add_i32]: (a, b) => (a >>> 0) + (b >>> 0),
  [M.v_sub_i32]: (a, b) => (a >>> 0) - (b >>> 0),
  [M.v_subrev_i32]: (a, b) => (b >>> 0) - (a >>> 0),
  [M.v_addc_u32]: (a, b, carry) => (a >>> 0) + (b >>> 0) + carry,
  [M.v_subb_u32]: (a, b, borrow) => (a >>> 0) - (b >>> 0) - borrow,
  [M.v_subbrev_u32]: (a, b, borrow) => (b >>> 0) - (a >>> 0) - borrow,
};

/** Sources come zero-extended. A result outside 64 unsigned bits sets the carry, where there is one. */
export const WIDE_OPERATIONS: Partial<Record<M, (a: bigint, b: bigint, c: bigint) => bigint>> = {
  [M.v_lshl_b64]: (a, count) => a << (count & 63n),
  [M.v_lshr_b64]: (a, count) => a >> (count & 63n),
  [M.v_ashr_i64]: (a, count) => BigInt.asIntN(64, a) >> (count & 63n),
  [M.v_lshlrev_b64]: (count, a) => a << (count & 63n),
  [M.v_lshrrev_b64]: (count, a) => a >> (count & 63n),
  [M.v_ashrrev_i64]: (count, a) => BigInt.asIntN(64, a) >> (count & 63n),
  [M.v_mad_u64_u32]: (a, b, c) => a * b + c,
  [M.v_mad_i64_i32]: (a, b, c) => BigInt.asIntN(32, a) * BigInt.asIntN(32, b) + BigInt.asIntN(64, c),
};

export enum Denormals {
  AsModeSays,
  AlwaysFlushed,
  /** Before GFX9, a minimum or maximum passes an operand through untouched. */
  AlwaysKept,
}

export function denormalsOf(chip: Chip, mnemonic: M): Denormals {
  const name = M[mnemonic];
  if (/^v_ma(d|c).*_f16$/.test(name)) return Denormals.AlwaysFlushed;
  if (/^v_(mad|mac|exp|log|rcp|rsq|sqrt).*_f32$/.test(name)) return Denormals.AlwaysFlushed;
  return chip.generation === Generation.Gfx6 && /^v_(min|max|med)/.test(name)
    ? Denormals.AlwaysKept
    : Denormals.AsModeSays;
}
