import { countBits } from "../../semantics/integer.ts";
import { Format } from "./formats.ts";
import { Mnemonic } from "./mnemonic.ts";
import { Reg } from "./registers.ts";
import { OperandType, Trait } from "./row.ts";
import { formatOf, resultSize, resultType, sourceSize, sourceType, traitsOf } from "./table.ts";

export enum Modifier {
  /** `Neg0 << n` negates source n, and `Abs0 << n` takes its magnitude first. */
  Neg0 = 1 << 0,
  Neg1 = 1 << 1,
  Neg2 = 1 << 2,
  Abs0 = 1 << 3,
  Abs1 = 1 << 4,
  Abs2 = 1 << 5,
  Mul2 = 1 << 6,
  Mul4 = 2 << 6,
  Div2 = 3 << 6,
  Clamp = 1 << 8,
  /** The VOP3 form of an instruction that has a short one too. */
  E64 = 1 << 9,
  Glc = 1 << 10,
  Slc = 1 << 11,
  Offen = 1 << 12,
  Idxen = 1 << 13,
  Addr64 = 1 << 14,
  Da = 1 << 15,
  Unorm = 1 << 16,
  Done = 1 << 17,
  Compr = 1 << 18,
  Vm = 1 << 19,
  /** An image read gives one more dword, which is not zero if a texel is not resident. */
  Tfe = 1 << 20,
  /** All that only VOP3 can hold. */
  AnyVop3 = (1 << 9) - 1,
}

export const ABS_SHIFT = 3;
export const OMOD_SHIFT = 6;

/**
 * One machine instruction. Operands are `Reg` codes; a run of registers is named by its first.
 *
 * | Format | `dst` | `src0` | `src1` | `src2` | `src3` | `imm` |
 * |---|---|---|---|---|---|---|
 * | SOPK | the register, if written | the register, if only read | | | | the constant |
 * | SOPP | | | | | | the constant; a branch counts words from the next instruction |
 * | SMRD | result | address or descriptor | byte offset, or none | | | byte offset, if `src1` is none |
 * | VOP | result or lane mask | a | b | c, carry in or select mask | | |
 * | VINTRP | result | I or J | | | | attribute * 4 + channel |
 * | DS | result | address (swizzle: data) | data | second data | | offset, or first + 256 * second |
 * | MUBUF, MTBUF | result | address, or none | descriptor | scalar offset | data | offset |
 * | MIMG | result | address | descriptor | sampler | data | |
 * | EXP | | x (`Compr`: xy) | y (`Compr`: zw) | z | w | target |
 *
 * - A short vector form implies VCC for a compare's `dst`, for `sdst` and for a mask in `src2`; they may be left out.
 * - `v_madmk_f32` has `Reg.Literal` in `src1` and `v_madak_f32` has it in `src2`: both compute a * b + c.
 * - A buffer or image atomic returns a result under `Glc`, into its data registers: `dst` equals `src3`.
 */
export class Instruction {
  mnemonic: Mnemonic = Mnemonic.s_nop;
  dst: number = Reg.None;
  /** The carry out. */
  sdst: number = Reg.None;
  src0: number = Reg.None;
  src1: number = Reg.None;
  src2: number = Reg.None;
  src3: number = Reg.None;
  /** The bits of any source that is `Reg.Literal`. */
  literal = 0;
  imm = 0;
  /** A set of `Modifier` bits. */
  modifiers = 0;
  /** The channels of an image instruction or an export. */
  mask = 0;
  /** MTBUF: data format + 16 * number format. `v_interp_mov_f32`: an `InterpolationParameter`. */
  format = 0;

  /** Starts over as another instruction. */
  reset(mnemonic: Mnemonic, dst = -1, src0 = -1, src1 = -1, src2 = -1, src3 = -1): this {
    this.mnemonic = mnemonic;
    this.dst = dst;
    this.sdst = Reg.None;
    this.src0 = src0;
    this.src1 = src1;
    this.src2 = src2;
    this.src3 = src3;
    this.literal = 0;
    this.imm = 0;
    this.modifiers = 0;
    this.mask = 0;
    this.format = 0;
    return this;
  }

  source(index: number): number {
    if (index < 2) return index === 0 ? this.src0 : this.src1;
    return index === 2 ? this.src2 : this.src3;
  }

  hasLiteral(): boolean {
    return this.src0 === Reg.Literal || this.src1 === Reg.Literal || this.src2 === Reg.Literal;
  }

  /** Dwords written at `dst`, where modifiers and the mask have a say too. */
  resultWords(): number {
    const { mnemonic } = this;
    if (this.dst === Reg.None) return 0;
    const status = this.modifiers & Modifier.Tfe ? 1 : 0;
    if (resultType(mnemonic) !== OperandType.Variable) return resultSize(mnemonic) + status;
    const compares = mnemonic === Mnemonic.image_atomic_cmpswap || mnemonic === Mnemonic.image_atomic_fcmpswap;
    return (countBits(this.mask) >> (compares ? 1 : 0)) + status;
  }

  /** Dwords read at a source. An image address counts as 1, since only the descriptor tells its length. */
  sourceWords(index: number): number {
    const { mnemonic, modifiers } = this;
    if (this.source(index) === Reg.None) return 0;
    if (sourceType(mnemonic, index) !== OperandType.Variable) return sourceSize(mnemonic, index);
    if (formatOf(mnemonic) === Format.MIMG) return index === 0 ? 1 : countBits(this.mask);
    return modifiers & Modifier.Addr64 ? 2 : countBits(modifiers & (Modifier.Offen | Modifier.Idxen));
  }
}

/** Whether a VOP1, VOP2 or VOPC instruction's operands or modifiers rule out its short form. */
export function needsE64(inst: Instruction): boolean {
  const { mnemonic } = inst;
  if (inst.modifiers & Modifier.AnyVop3) return true;
  if (traitsOf(mnemonic) & Trait.ShortOnly) return false;
  if (inst.src1 !== Reg.None && inst.src1 < Reg.V0) return true;
  if (formatOf(mnemonic) === Format.VOPC) return !impliesVcc(inst.dst);
  return !impliesVcc(inst.sdst) || (sourceType(mnemonic, 2) === OperandType.LaneMask && !impliesVcc(inst.src2));
}

function impliesVcc(code: number): boolean {
  return code === Reg.Vcc || code === Reg.None;
}
