import { countBits } from "../../semantics/integer.ts";
import { type Chip, Feature, Generation } from "./chip.ts";
import { Format } from "./formats.ts";
import { Mnemonic } from "./mnemonic.ts";
import { Reg } from "./registers.ts";
import { OperandType, Trait } from "./row.ts";
import { formatOf, is16Bit, resultSize, resultType, sourceSize, sourceType, traitsOf } from "./table.ts";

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
  Dlc = 1 << 21,
  /** An image's address, or its data, is in halves, two to a register. */
  A16 = 1 << 22,
  D16 = 1 << 23,
  /** These three come with a control word in `imm`. See operand-controls.ts. */
  Dpp = 1 << 24,
  Dpp8 = 1 << 25,
  Sdwa = 1 << 26,
  AnyExtension = 7 << 24,
  /** All that only VOP3 can hold. */
  AnyVop3 = (1 << 9) - 1,
}

/** The `mask` of a vector ALU instruction. */
export enum OpSel {
  /** `High0 << n`: source n is the high half of its register. A packed instruction takes that for its low result. */
  High0 = 1 << 0,
  HighResult = 1 << 3,
  /** `LowForHigh0 << n`: a packed instruction's high result takes the low half of source n. */
  LowForHigh0 = 1 << 4,
  /** `MixHalf0 << n`: source n of a mixed multiply-add is a half. */
  MixHalf0 = LowForHigh0,
  /** Of `v_permlane16_b32` and `v_permlanex16_b32`. */
  FetchInactive = High0,
  ZeroFill = 1 << 1,
}

export const ABS_SHIFT = 3;
export const OMOD_SHIFT = 6;
export const HIGH_HALF_VGPR = 128;
const BEYOND_DPP = Modifier.Neg2 | Modifier.Abs2 | Modifier.Div2 | Modifier.Clamp;

/**
 * One machine instruction. Operands are `Reg` codes; a run of registers is named by its first.
 *
 * | Format | `dst` | `src0` | `src1` | `src2` | `src3` | `imm` |
 * |---|---|---|---|---|---|---|
 * | SOPK | the register, if written | the register, if only read | | | | the constant |
 * | SOPP | | | | | | the constant; a branch counts words from the next instruction |
 * | SMRD | result | address or descriptor | byte offset, or none | | | byte offset (GFX6: only without `src1`) |
 * | VOP | result or lane mask | a | b | c, carry in or select mask | | DPP or SDWA controls |
 * | VINTERP | result | a | b | c | | `wait_exp` |
 * | VINTRP | result | I or J | | | | attribute * 4 + channel |
 * | LDSDIR | result | | | | | attribute * 4 + channel |
 * | DS | result | address (swizzle: data) | data | second data | | offset, or first + 256 * second |
 * | MUBUF, MTBUF | result | address, or none | descriptor | scalar offset | data | offset |
 * | GLOBAL, SCRATCH | result | address (an offset, with a base), or none | scalar base, or none | | data | signed offset |
 * | MIMG | result | address | descriptor | sampler | data | words in the address, if known |
 * | EXP | | x (`Compr`: xy) | y (`Compr`: zw) | z | w | target |
 *
 * - A short vector form implies VCC for a compare's `dst`, for `sdst` and for a mask in `src2`; they may be left out.
 * - Where `v_cmpx_*` writes nothing but EXEC, that is its `dst`.
 * - In a packed instruction, `Neg0` negates the low half and `Abs0` the high half.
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
  /** The channels of an image instruction or an export, or a set of `OpSel` bits. */
  mask = 0;
  /**
   * MTBUF: what `formatCode` gives. MIMG from GFX10: a `Dimension`. `v_interp_mov_f32`: an `InterpolationParameter`.
   * LDSDIR: `wait_vdst`.
   */
  format = 0;
  /** The registers after `src0` of a scattered image address. */
  addresses: readonly number[] | undefined = undefined;
  /** For the compiler: see `MachineInstruction`. */
  origin = 0;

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
    this.addresses = undefined;
    return this;
  }

  source(index: number): number {
    if (index < 2) return index === 0 ? this.src0 : this.src1;
    return index === 2 ? this.src2 : this.src3;
  }

  hasLiteral(): boolean {
    return this.src0 === Reg.Literal || this.src1 === Reg.Literal || this.src2 === Reg.Literal;
  }

  /** Dwords written at `dst`, where modifiers, the mask and the chip's `maskWords` have a say too. */
  resultWords(maskWords = 2): number {
    const { mnemonic, modifiers } = this;
    if (this.dst === Reg.None) return 0;
    const type = resultType(mnemonic);
    if (type === OperandType.LaneMask) return maskWords;
    let words = resultSize(mnemonic);
    if (type === OperandType.Variable) {
      const compares = mnemonic === Mnemonic.image_atomic_cmpswap || mnemonic === Mnemonic.image_atomic_fcmpswap;
      words = countBits(this.mask) >> (compares ? 1 : 0);
    }
    return (modifiers & Modifier.D16 ? (words + 1) >> 1 : words) + (modifiers & Modifier.Tfe ? 1 : 0);
  }

  /** Dwords read at a source. Before GFX10 a decoded image address counts as 1: only the descriptor tells its length. */
  sourceWords(index: number, maskWords = 2): number {
    const { mnemonic, modifiers } = this;
    if (this.source(index) === Reg.None) return 0;
    const type = sourceType(mnemonic, index);
    if (type !== OperandType.Variable) return type === OperandType.LaneMask ? maskWords : sourceSize(mnemonic, index);
    const format = formatOf(mnemonic);
    if (format === Format.GLOBAL) return this.src1 === Reg.None ? 2 : 1;
    if (format !== Format.MIMG) {
      return modifiers & Modifier.Addr64 ? 2 : countBits(modifiers & (Modifier.Offen | Modifier.Idxen));
    }
    if (index === 0) return this.addresses ? 1 : this.imm || 1;
    return modifiers & Modifier.D16 ? (countBits(this.mask) + 1) >> 1 : countBits(this.mask);
  }
}

/** Whether the operands or modifiers rule out the short form of an instruction that has one on the chip. */
export function needsE64(chip: Chip, inst: Instruction): boolean {
  const { mnemonic, modifiers } = inst;
  if (modifiers & (modifiers & Modifier.Dpp ? BEYOND_DPP : Modifier.AnyVop3)) return true;
  if (chip.generation === Generation.Gfx11 ? !fitsHalfRegisters(inst) : inst.mask !== 0) return true;
  if (traitsOf(mnemonic) & Trait.ShortOnly) return false;
  if (inst.src1 !== Reg.None && inst.src1 < Reg.V0) return true;
  if (formatOf(mnemonic) === Format.VOPC) return !impliesVcc(inst.dst) && !writesOnlyExec(chip, mnemonic);
  return !impliesVcc(inst.sdst) || (sourceType(mnemonic, 2) === OperandType.LaneMask && !impliesVcc(inst.src2));
}

export function writesOnlyExec(chip: Chip, mnemonic: Mnemonic): boolean {
  const compares = (chip.features & Feature.ExecOnlyCompare) !== 0 && formatOf(mnemonic) === Format.VOPC;
  return compares && (traitsOf(mnemonic) & Trait.WritesExec) !== 0;
}

/** GFX11's short forms spend the top bit of a 16-bit operand's VGPR number on the choice of its half. */
function fitsHalfRegisters(inst: Instruction): boolean {
  for (let index = 0; index < 4; index++) {
    const type = index === 3 ? resultType(inst.mnemonic) : sourceType(inst.mnemonic, index);
    const code = index === 3 ? inst.dst : inst.source(index);
    const isHalfVgpr = is16Bit(type) && code >= Reg.V0;
    if (isHalfVgpr ? code >= Reg.V0 + HIGH_HALF_VGPR : (inst.mask >> index) & 1) return false;
  }
  return true;
}

function impliesVcc(code: number): boolean {
  return code === Reg.Vcc || code === Reg.None;
}
