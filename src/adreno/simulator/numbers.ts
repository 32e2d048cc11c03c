// Between the bits in a register and the numbers that they stand for. The chip has no 32-bit denormals.
import { floatBits, halfBits, roundEven, toFloat, toHalf } from "../../semantics/bits.ts";
import { flush, SMALLEST_NORMAL_32 } from "../../semantics/float.ts";
import { isHalfType, Rounding, Type } from "../isa/instruction.ts";

export function floatIn(bits: number, isHalf: boolean): number {
  return isHalf ? toHalf(bits) : flush(toFloat(bits), SMALLEST_NORMAL_32);
}

export function nearestFloat(value: number, isHalf: boolean): number {
  return isHalf ? toHalf(halfBits(value)) : flush(Math.fround(value), SMALLEST_NORMAL_32);
}

function roundedBits(value: number, isHalf: boolean, rounding: Rounding): number {
  const bits = isHalf ? halfBits(value) : floatBits(value);
  const nearest = isHalf ? toHalf(bits) : toFloat(bits);
  if (rounding === Rounding.Even || nearest === value || Number.isNaN(value)) return bits;
  const goesOutward = rounding === (value > 0 ? Rounding.Up : Rounding.Down);
  if (Math.abs(nearest) > Math.abs(value) === goesOutward) return bits;
  return goesOutward ? bits + 1 : bits - 1;
}

const TO_WHOLE = [Math.trunc, roundEven, Math.ceil, Math.floor];

function numberIn(bits: number, type: Type): number {
  if (type <= Type.F32) return floatIn(bits, type === Type.F16);
  if (type >= Type.U8) return (bits << 24) >> 24;
  if (type === Type.S16) return (bits << 16) >> 16;
  return type === Type.S32 ? bits : bits >>> 0;
}

/** What `cov` does. A byte is taken as signed. */
export function convert(bits: number, from: Type, to: Type, rounding: Rounding): number {
  if (from === to) return bits;
  const value = numberIn(bits, from);
  if (to <= Type.F32) return roundedBits(value, to === Type.F16, rounding);
  if (to >= Type.U8) return value & 0xff;
  if (from > Type.F32) return value;
  const range = isHalfType(to) ? 2 ** 16 : 2 ** 32;
  const least = to === Type.S16 || to === Type.S32 ? -range / 2 : 0;
  return Math.min(Math.max(TO_WHOLE[rounding](value), least), least + range - 1) | 0;
}

/** From a component of a texel to a register of `type`, and back. */
export function narrowed(bits: number, type: Type): number {
  return type === Type.F16 ? halfBits(toFloat(bits)) : bits;
}

export function widened(bits: number, type: Type): number {
  if (type === Type.F16) return floatBits(toHalf(bits));
  return type === Type.S16 ? (bits << 16) >> 16 : bits;
}
