// Which instructions LLVM's assembler would refuse, or encode in another way, when given our text.

import { InternalError } from "../../base/errors.ts";
import { type Chip, Generation } from "./chip.ts";
import { encode, MAX_INSTRUCTION_WORDS } from "./encode.ts";
import { Format, readField, SDWA } from "./formats.ts";
import { Dimension, imageVariant } from "./image-variant.ts";
import { type Instruction, Modifier, OpSel } from "./instruction.ts";
import { Mnemonic as M } from "./mnemonic.ts";
import {
  inlineConstant,
  inlineConstant16,
  inlineConstant64,
  isInlineConstant,
  isScalarRegister,
  Reg,
  VGPR_COUNT,
} from "./registers.ts";
import { OperandType, Trait } from "./row.ts";
import {
  formatOf,
  formatOn,
  is16Bit,
  isFloat,
  isFloatSource,
  isMix,
  resultType,
  sourceCount,
  sourceType,
  traitsOf,
} from "./table.ts";

/** 1 / 2π as a float and as a half. */
const INVERSE_TWO_PI_BITS = [0x3e22f983, 0x3118];
/** The integer instructions that saturate under `clamp`, from GFX9. */
const SATURATING =
  /^v_(pk_\w+|dot\w+|(add|sub)[bc]?(rev)?(_nc)?_[iu](16|32)|mad_(legacy_)?[iu]\w+|mul_[iu]32_[iu]24|sad_\w+)$/;

const reencoded = new Int32Array(MAX_INSTRUCTION_WORDS);

/** `inst` is what the words from `at` decode to. */
export function hasExactText(chip: Chip, inst: Instruction, words: Int32Array, at: number): boolean {
  try {
    const size = encode(chip, inst, reencoded, 0);
    for (let n = 0; n < size; n++) if (reencoded[n] !== words[at + n]) return false;
  } catch (error) {
    if (error instanceof InternalError) return false;
    throw error;
  }
  if (meetsAssemblerGap(chip, inst) || overrunsFile(chip, inst.dst, inst.resultWords(chip.maskWords))) return false;
  for (let index = 0; index < 4; index++) {
    if (overrunsFile(chip, inst.source(index), inst.sourceWords(index, chip.maskWords))) return false;
  }
  const format = formatOf(inst.mnemonic);
  if (format === Format.EXP) return !(inst.modifiers & Modifier.Compr && (inst.mask ^ (inst.mask >> 1)) & 5);
  if (format === Format.MIMG) return inst.src2 === Reg.None || inst.format < Dimension.D2Multisampled;
  if (format >= Format.VOP1 && format <= Format.VOP3P && !hasExactModifiers(chip, inst)) return false;
  for (let index = Math.min(sourceCount(inst.mnemonic), 3) - 1; index >= 0; index--) {
    if (!hasExactSource(chip, inst, index)) return false;
  }
  return true;
}

/** Such as `s[104:107]`, which goes on into VCC. */
export function overrunsFile(chip: Chip, first: number, words: number): boolean {
  if (first >= Reg.V0) return first + words > Reg.V0 + VGPR_COUNT;
  if (first < chip.sgprs) return first + words > chip.sgprs;
  return first < Reg.Zero && words > ([Reg.M0, Reg.VccHigh, Reg.ExecHigh].includes(first) ? 1 : 2);
}

/** Forms that the hardware has, and the assembler lacks. */
function meetsAssemblerGap(chip: Chip, inst: Instruction): boolean {
  const { mnemonic, modifiers } = inst;
  if (inst.dst === Reg.M0 && traitsOf(mnemonic) & Trait.ScalarResult) return true;
  switch (mnemonic) {
    case M.v_alignbit_b32:
    case M.v_alignbyte_b32:
      return inst.src2 === Reg.Literal && inst.literal >>> 16 !== 0;
    case M.v_pk_fmac_f16:
      return isInlineConstant(inst.src0);
    case M.v_fmac_f16:
      return inst.mask !== 0;
    case M.v_div_fmas_f32:
      return [inst.src0, inst.src1, inst.src2].includes(Reg.Vcc);
    default: {
      const isBufferAtomic = formatOf(mnemonic) === Format.MUBUF && M[mnemonic].includes("atomic");
      if (isBufferAtomic) return chip.generation === Generation.Gfx10 && (modifiers & Modifier.Dlc) !== 0;
      return (modifiers & Modifier.Tfe) !== 0 && (modifiers & Modifier.D16) !== 0 && imageVariant(mnemonic).gather;
    }
  }
}

export function saturates(chip: Chip, mnemonic: M): boolean {
  return chip.generation !== Generation.Gfx6 && SATURATING.test(M[mnemonic]);
}

function hasExactModifiers(chip: Chip, inst: Instruction): boolean {
  const { mnemonic, modifiers } = inst;
  const givesFloat = isFloat(resultType(mnemonic));
  if (modifiers & Modifier.Div2 && !givesFloat) return false;
  if (modifiers & Modifier.Clamp && !givesFloat && !saturates(chip, mnemonic)) return false;
  const isPacked = formatOf(mnemonic) === Format.VOP3P;
  for (let index = 0; index < 3; index++) {
    const takesSign =
      isFloatSource(mnemonic, index) || (isPacked && sourceType(mnemonic, index) === OperandType.PackedFloat16);
    if (modifiers & ((Modifier.Neg0 | Modifier.Abs0) << index) && !takesSign && !signsBytes(inst, index)) return false;
    if (index < 2 && modifiers & Modifier.Sdwa && takesSign && readField(SDWA.signExtend[index], inst.imm))
      return false;
  }
  if (isPacked) return inst.mask === 0 || !M[mnemonic].startsWith("v_dot");
  return (inst.mask & ~selectableHalves(chip, mnemonic)) === 0;
}

/** `v_dot4_i32_iu8` reads a source as signed if it is negated. */
function signsBytes({ mnemonic, modifiers }: Instruction, index: number): boolean {
  return mnemonic === M.v_dot4_i32_iu8 && index < 2 && !(modifiers & (Modifier.Abs0 << index));
}

/** The `OpSel` bits that an unpacked instruction takes on the chip. */
export function selectableHalves(chip: Chip, mnemonic: M): number {
  if (mnemonic === M.v_permlane16_b32 || mnemonic === M.v_permlanex16_b32) return OpSel.FetchInactive | OpSel.ZeroFill;
  const isSelectable =
    chip.generation === Generation.Gfx11 ||
    (formatOn(chip, mnemonic) === Format.VOP3 && !M[mnemonic].includes("legacy"));
  let bits = is16Bit(resultType(mnemonic)) ? OpSel.HighResult : 0;
  for (let index = 0; index < 3; index++) if (is16Bit(sourceType(mnemonic, index))) bits |= OpSel.High0 << index;
  return isSelectable ? bits : 0;
}

function hasExactSource(chip: Chip, inst: Instruction, index: number): boolean {
  const { literal } = inst;
  const code = inst.source(index);
  const type = isMix(inst.mnemonic) ? OperandType.Float16 : sourceType(inst.mnemonic, index);
  if (type === OperandType.LaneMask) return isScalarRegister(code);
  const isShort = is16Bit(type);
  // It has no halves on GFX6, and takes a float among 16-bit integers as a literal.
  if (isShort && chip.generation === Generation.Gfx6) return code !== Reg.Literal && !isInlineConstant(code);
  if (type === OperandType.Bits16 && isInlineConstant(code)) return code < Reg.Half;
  if (code !== Reg.Literal) return true;
  if (type === OperandType.Float64 && inst.modifiers & ((Modifier.Neg0 | Modifier.Abs0) << index)) return false;
  // It also shortens a literal that has an inline form.
  if (chip.generation !== Generation.Gfx6 && INVERSE_TWO_PI_BITS.includes(literal)) return false;
  if (isShort && literal >>> 16 !== 0) return false;
  if (type >= OperandType.Bits16 || isShort) {
    if (literal >>> 16 === 0 && inlineConstant16(literal) !== Reg.None) return false;
  } else if (type === OperandType.Float64 && inlineConstant64(0, literal) !== Reg.None) return false;
  return inlineConstant(literal) === Reg.None;
}
