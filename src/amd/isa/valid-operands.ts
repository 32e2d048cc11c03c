// Words can hold operands that their instruction does not take. No compiler writes those, but any bytes may be listed.
import { countBits } from "../../semantics/integer.ts";
import { type Chip, Feature } from "./chip.ts";
import { overrunsFile } from "./exact-text.ts";
import { Format, InterpolationParameter } from "./formats.ts";
import { imageAddressWords, imageVariant } from "./image-variant.ts";
import { type Instruction, Modifier } from "./instruction.ts";
import { Mnemonic as M } from "./mnemonic.ts";
import { isScalarRegister, isVgpr, Reg } from "./registers.ts";
import { Trait } from "./row.ts";
import { formatOf, traitsOf } from "./table.ts";

/** Those whose first source can only be a register of one file. */
const READS_VGPR = /^v_(read(first)?lane|movrels|swap|permlane)/;
const READS_SGPR = /^s_(movrels|setpc|swappc)/;
const LACKS_DPP = /^v_(pk_(?!fmac)|div_\w+_f32|mul_(lo|hi)_[iu]32$|fma_(legacy|dx9_zero)_f32|permlane)/;
const LAST_ATTRIBUTE = 32;

export function hasValidOperands(chip: Chip, inst: Instruction): boolean {
  const { mnemonic, imm, dst, src0, src1 } = inst;
  if (dst >= Reg.Zero && !isVgpr(dst)) return false;
  const format = formatOf(mnemonic);
  switch (format) {
    case Format.SOP1:
      return isScalarRegister(src0) || !READS_SGPR.test(M[mnemonic]);
    case Format.SOPK:
      return mnemonic !== M.s_waitcnt_vscnt || src0 === Reg.Null;
    case Format.SOPP:
      return imm === 0 || takesImmediate(mnemonic);
    case Format.SMRD:
      return dst < Reg.M0 || dst === Reg.Null;
    case Format.VINTRP:
      return imm >> 2 <= LAST_ATTRIBUTE && (src0 !== Reg.None || inst.format <= InterpolationParameter.P0);
    case Format.LDSDIR:
      return imm >> 2 <= LAST_ATTRIBUTE;
    case Format.GLOBAL:
    case Format.SCRATCH:
      return src1 !== Reg.Exec && src1 !== Reg.ExecHigh;
    case Format.MIMG:
      return hasValidImageOperands(chip, inst);
    default:
      return format < Format.VOP1 || format > Format.VOP3P || hasValidVectorOperands(chip, inst);
  }
}

function takesImmediate(mnemonic: M): boolean {
  if (mnemonic === M.s_waitcnt || mnemonic === M.s_waitcnt_depctr || mnemonic === M.s_delay_alu) return true;
  return (traitsOf(mnemonic) & (Trait.Branch | Trait.UnsignedImmediate)) !== 0;
}

function hasValidVectorOperands(chip: Chip, { mnemonic, modifiers, sdst, src0, src1, src2 }: Instruction): boolean {
  if (sdst >= Reg.Zero || overrunsFile(chip, sdst, chip.maskWords)) return false;
  const isDpp = (modifiers & (Modifier.Dpp | Modifier.Dpp8)) !== 0;
  if (isDpp && (LACKS_DPP.test(M[mnemonic]) || (src1 !== Reg.None && !isVgpr(src1)))) return false;
  const selectsLanes = mnemonic === M.v_permlane16_b32 || mnemonic === M.v_permlanex16_b32;
  if (selectsLanes && (isVgpr(src1) || isVgpr(src2))) return false;
  return isVgpr(src0) || !READS_VGPR.test(M[mnemonic]);
}

function hasValidImageOperands(chip: Chip, { mnemonic, mask, modifiers, src0 }: Instruction): boolean {
  const name = M[mnemonic];
  const variant = imageVariant(mnemonic);
  if (variant.gather && countBits(mask) !== 1) return false;
  if (modifiers & Modifier.D16 && /atomic|get_|_pck/.test(name)) return false;
  if (name.includes("atomic") && mask !== 3 && mask !== 15 && (mask !== 1 || name.endsWith("cmpswap"))) return false;
  return (chip.features & Feature.ImageDimension) !== 0 || !overrunsFile(chip, src0, imageAddressWords(variant, 1, 1));
}
