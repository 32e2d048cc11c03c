// The hardware's operand codes. Destinations use them too, so a VGPR is always 256 and up.

export enum Reg {
  None = -1,
  /** SGPR n has the code n. */
  S0 = 0,
  /** A pair, on GFX9 alone. */
  FlatScratch = 102,
  Vcc = 106,
  VccHigh = 107,
  /** GFX11 exchanges these two codes, which only the encoder and the decoder know. */
  M0 = 124,
  Null = 125,
  Exec = 126,
  ExecHigh = 127,
  /** The integers 0 to 64, then -1 to -16. */
  Zero = 128,
  MinusOne = 193,
  /** 0.5, -0.5, 1, -1, 2, -2, 4, -4. */
  Half = 240,
  /** From GFX9. */
  InverseTwoPi = 248,
  Vccz = 251,
  Execz = 252,
  Scc = 253,
  Literal = 255,
  V0 = 256,
}

export const VGPR_COUNT = 256;

/** The hardware's double, which is one step below the nearest. */
const INVERSE_TWO_PI = 0.15915494309189532;

export function isVgpr(code: number): boolean {
  return code >= Reg.V0;
}

/** An SGPR, VCC, M0, EXEC or the null register. */
export function isScalarRegister(code: number): boolean {
  return code >= 0 && code < Reg.Zero;
}

export function isInlineConstant(code: number): boolean {
  return (code >= Reg.Zero && code < Reg.MinusOne + 16) || (code >= Reg.Half && code <= Reg.InverseTwoPi);
}

export function usesConstantBus(code: number): boolean {
  return (isScalarRegister(code) && code !== Reg.Null) || (code >= Reg.Vccz && code <= Reg.Literal);
}

/** The source code that gives these 32 bits for free, or `Reg.None`. */
export function inlineConstant(bits: number): number {
  const value = bits | 0;
  if (value >= -16 && value <= 64) return value >= 0 ? Reg.Zero + value : Reg.MinusOne - 1 - value;
  return value & 0x7fffff ? Reg.None : inlineFloat(value >>> 31, ((value >>> 23) & 0xff) - 127);
}

/** The same for a 64-bit operand, where the float codes give doubles. */
export function inlineConstant64(low: number, high: number): number {
  const value = low | 0;
  if ((high | 0) === value >> 31 && value >= -16 && value <= 64) return inlineConstant(value);
  return value !== 0 || high & 0xfffff ? Reg.None : inlineFloat(high >>> 31, ((high >>> 20) & 0x7ff) - 1023);
}

/** The same for a half float. */
export function inlineConstant16(bits: number): number {
  const value = (bits << 16) >> 16;
  if (value >= -16 && value <= 64) return inlineConstant(value);
  return value & 0x3ff ? Reg.None : inlineFloat(value >>> 31, ((value >> 10) & 31) - 15);
}

function inlineFloat(sign: number, exponent: number): number {
  return exponent >= -1 && exponent <= 2 ? Reg.Half + 2 * (exponent + 1) + sign : Reg.None;
}

/** The integer or float that an inline constant stands for. */
export function inlineValue(code: number): number {
  if (code < Reg.Half) return code < Reg.MinusOne ? code - Reg.Zero : Reg.MinusOne - 1 - code;
  if (code === Reg.InverseTwoPi) return INVERSE_TWO_PI;
  return (code & 1 ? -0.5 : 0.5) * (1 << ((code - Reg.Half) >> 1));
}
