// What the vector instructions that GFX6 lacks compute in one lane. A 16-bit integer comes zero-extended. Those that
// `clamp` can saturate give their exact result.

import { halfBits, toHalf } from "../../semantics/bits.ts";
import {
  binaryExponent,
  clamp,
  flush,
  maxNumber,
  minNumber,
  scaleByPowerOfTwo,
  toInt32,
  toUint32,
} from "../../semantics/float.ts";
import { extractSigned, extractUnsigned, maxUnsigned, minUnsigned, signed16 } from "../../semantics/integer.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { type LaneOperation, legacyProduct, OPERATIONS, packHalves } from "./operations.ts";

const halfMultiplyAdd: LaneOperation = (a, b, c) => flush(toHalf(halfBits(a * b)), 2 ** -14) + c;
const fma = OPERATIONS[M.v_fma_f32] as LaneOperation;
const legacyFma: LaneOperation = (a, b, c) => (legacyProduct(a, b) === 0 ? 0 + c : fma(a, b, c, 0));
const turns = (a: number): number => 2 * Math.PI * (a % 1);
const halfDot: LaneOperation = (a, b, c) =>
  toHalf(a & 0xffff) * toHalf(b & 0xffff) + toHalf(a >>> 16) * toHalf(b >>> 16) + c;

function dot(width: number, isSignedA: boolean, isSignedB: boolean, isSignedSum: boolean): LaneOperation {
  const [first, second] = [isSignedA, isSignedB].map((isSigned) => (isSigned ? extractSigned : extractUnsigned));
  return (a, b, c) => {
    let sum = isSignedSum ? c : c >>> 0;
    for (let bit = 0; bit < 32; bit += width) sum += first(a, bit, width) * second(b, bit, width);
    return sum;
  };
}

/** Selectors 0 to 7 pick a byte, 8 to 11 spread the sign of an odd one, 12 gives zeros and the rest ones. */
function permuteBytes(high: number, low: number, selectors: number): number {
  let result = 0;
  for (let bit = 0; bit < 32; bit += 8) {
    const selector = (selectors >>> bit) & 255;
    let byte = selector === 12 ? 0 : 255;
    if (selector < 8) byte = (selector < 4 ? low : high) >>> (8 * selector);
    else if (selector < 12) byte = extractSigned(selector < 10 ? low : high, selector & 1 ? 31 : 15, 1);
    result |= (byte & 255) << bit;
  }
  return result;
}

const LATER_OPERATIONS: Partial<Record<M, LaneOperation>> = {
  [M.v_sin_f32]: (a) => Math.sin(turns(a)),
  [M.v_cos_f32]: (a) => Math.cos(turns(a)),
  [M.v_fract_f64]: (a) => Math.min(a - Math.floor(a), 1 - 2 ** -53),
  [M.v_fmac_f32]: fma,
  [M.v_fmamk_f32]: fma,
  [M.v_fmaak_f32]: fma,
  [M.v_fma_legacy_f32]: legacyFma,
  [M.v_fmac_legacy_f32]: legacyFma,
  [M.v_maxmin_f32]: (a, b, c) => minNumber(maxNumber(a, b), c),
  [M.v_minmax_f32]: (a, b, c) => maxNumber(minNumber(a, b), c),
  [M.v_maxmin_i32]: (a, b, c) => Math.min(Math.max(a, b), c),
  [M.v_minmax_i32]: (a, b, c) => Math.max(Math.min(a, b), c),
  [M.v_maxmin_u32]: (a, b, c) => minUnsigned(maxUnsigned(a, b), c),
  [M.v_minmax_u32]: (a, b, c) => maxUnsigned(minUnsigned(a, b), c),
  [M.v_add_nc_u32]: (a, b) => (a >>> 0) + (b >>> 0),
  [M.v_sub_nc_u32]: (a, b) => (a >>> 0) - (b >>> 0),
  [M.v_subrev_nc_u32]: (a, b) => (b >>> 0) - (a >>> 0),
  [M.v_add_nc_i32]: (a, b) => a + b,
  [M.v_sub_nc_i32]: (a, b) => a - b,
  [M.v_add3_u32]: (a, b, c) => a + b + c,
  [M.v_lshl_add_u32]: (a, b, c) => (a << b) + c,
  [M.v_add_lshl_u32]: (a, b, c) => (a + b) << c,
  [M.v_lshl_or_b32]: (a, b, c) => (a << b) | c,
  [M.v_and_or_b32]: (a, b, c) => (a & b) | c,
  [M.v_or3_b32]: (a, b, c) => a | b | c,
  [M.v_xor3_b32]: (a, b, c) => a ^ b ^ c,
  [M.v_xad_u32]: (a, b, c) => (a ^ b) + c,
  [M.v_xnor_b32]: (a, b) => ~(a ^ b),
  [M.v_perm_b32]: permuteBytes,

  [M.v_mad_f16]: halfMultiplyAdd,
  [M.v_mad_legacy_f16]: halfMultiplyAdd,
  [M.v_mac_f16]: halfMultiplyAdd,
  [M.v_madmk_f16]: halfMultiplyAdd,
  [M.v_madak_f16]: halfMultiplyAdd,
  [M.v_fract_f16]: (a) => Math.min(a - Math.floor(a), 1 - 2 ** -11),
  [M.v_ldexp_f16]: (a, b) => scaleByPowerOfTwo(a, signed16(b)),
  [M.v_frexp_exp_i16_f16]: binaryExponent,
  [M.v_cvt_f16_u16]: (a) => a,
  [M.v_cvt_f16_i16]: signed16,
  [M.v_cvt_u16_f16]: (a) => Math.min(toUint32(a) >>> 0, 0xffff),
  [M.v_cvt_i16_f16]: (a) => clamp(toInt32(a), -0x8000, 0x7fff),
  [M.v_cvt_u32_u16]: (a) => a,
  [M.v_cvt_i32_i16]: signed16,
  [M.v_pack_b32_f16]: (a, b) => packHalves(halfBits(a), halfBits(b)),
  [M.v_mov_b16]: (a) => a,
  [M.v_mul_lo_u16]: (a, b) => a * b,
  [M.v_lshlrev_b16]: (a, b) => b << (a & 15),
  [M.v_lshrrev_b16]: (a, b) => b >>> (a & 15),
  [M.v_ashrrev_i16]: (a, b) => signed16(b) >> (a & 15),
  [M.v_mad_u32_u16]: (a, b, c) => a * b + (c >>> 0),
  [M.v_mad_i32_i16]: (a, b, c) => signed16(a) * signed16(b) + c,
  [M.v_dot2_f32_f16]: halfDot,
  [M.v_dot2c_f32_f16]: halfDot,
  [M.v_dot2_i32_i16]: dot(16, true, true, true),
  [M.v_dot2_u32_u16]: dot(16, false, false, false),
  [M.v_dot4_i32_i8]: dot(8, true, true, true),
  [M.v_dot4c_i32_i8]: dot(8, true, true, true),
  [M.v_dot4_u32_u8]: dot(8, false, false, false),
};

export function operationOf(chip: Chip, { mnemonic, modifiers }: Instruction): LaneOperation | undefined {
  if (chip.generation === Generation.Gfx6) return OPERATIONS[mnemonic];
  if (mnemonic === M.v_dot4_i32_iu8)
    return dot(8, (modifiers & Modifier.Neg0) !== 0, (modifiers & Modifier.Neg1) !== 0, true);
  const own = LATER_OPERATIONS[mnemonic] ?? OPERATIONS[mnemonic];
  if (own) return own;
  // The rest do what their 32-bit namesakes do. A double holds their products exactly.
  const name = M[mnemonic];
  const namesake = M[name.replace(/(16|(?<=_f)64)$/, "32") as keyof typeof M];
  const operation =
    /^v_(fma|mad_)/.test(name) && name.endsWith("16")
      ? (a: number, b: number, c: number): number => a * b + c
      : (LATER_OPERATIONS[namesake] ?? OPERATIONS[namesake]);
  return operation && name.endsWith("_i16")
    ? (a, b, c, lane) => operation(signed16(a), signed16(b), signed16(c), lane)
    : operation;
}
