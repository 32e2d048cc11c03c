// The vector ALU's encodings.
import { type Chip, Feature, Generation } from "./chip.ts";
import { hasDppControl, takesExtensions } from "./encode-vector.ts";
import { FieldReader } from "./field-reader.ts";
import { DPP, EXTENDED_SOURCE, Extension, Format, SDWA, VINTERP, VOP2, VOP3, VOP3P } from "./formats.ts";
import {
  ABS_SHIFT,
  HIGH_HALF_VGPR,
  type Instruction,
  Modifier,
  OMOD_SHIFT,
  OpSel,
  writesOnlyExec,
} from "./instruction.ts";
import { DPP_BITS, DPP8_BITS, SDWA_RESULT_BITS, SDWA_SOURCE_BITS, SdwaSelect, SdwaUnused } from "./operand-controls.ts";
import { Reg } from "./registers.ts";
import { OperandType, Trait } from "./row.ts";
import { formatOn, is16Bit, isMix, resultType, sourceCount, sourceType, traitsOf } from "./table.ts";

/** Moves the top bit of a short form's 16-bit VGPR, on GFX11, to the mask. Index 3 is the result. */
function splitHalf(chip: Chip, inst: Instruction, index: number, code: number): number {
  const type = index === 3 ? resultType(inst.mnemonic) : sourceType(inst.mnemonic, index);
  if (chip.generation !== Generation.Gfx11 || !is16Bit(type) || code < Reg.V0 + HIGH_HALF_VGPR) return code;
  inst.mask |= OpSel.High0 << index;
  return code - HIGH_HALF_VGPR;
}

export function decodeShortVector(read: FieldReader, inst: Instruction, format: Format): void {
  const { chip } = read;
  const { mnemonic } = inst;
  const traits = traitsOf(mnemonic);
  if (format === Format.VOPC) inst.dst = writesOnlyExec(chip, mnemonic) ? Reg.Exec : Reg.Vcc;
  else inst.dst = splitHalf(chip, inst, 3, read.result(VOP2.dst));
  inst.src0 = splitHalf(chip, inst, 0, read.source(VOP2.src0, 0));
  const second = read.source(VOP2.src1, 1, !(traits & Trait.OneLane));
  if (traits & Trait.LiteralFactor) {
    inst.src1 = Reg.Literal;
    inst.src2 = splitHalf(chip, inst, 2, second);
  } else inst.src1 = splitHalf(chip, inst, 1, second);
  if (traits & Trait.Carries) inst.sdst = Reg.Vcc;
  if (sourceType(mnemonic, 2) === OperandType.LaneMask) inst.src2 = Reg.Vcc;
  if (traits & Trait.LiteralAddend) inst.src2 = Reg.Literal;
}

export function decodeLongVector(read: FieldReader, inst: Instruction, format: Format): void {
  const { chip } = read;
  const { mnemonic } = inst;
  const fields = VOP3[chip.generation];
  const carries = (traitsOf(mnemonic) & Trait.Carries) !== 0;
  inst.dst = writesOnlyExec(chip, mnemonic) ? Reg.Exec : read.result(fields.dst);
  inst.src0 = read.source(fields.src0, 0);
  inst.src1 = read.source(fields.src1, 1);
  inst.src2 = read.source(fields.src2, 2);
  inst.modifiers = read.get(fields.neg) | (formatOn(chip, mnemonic) < Format.VOP3 ? Modifier.E64 : 0);
  if (!carries || chip.generation !== Generation.Gfx6) read.flag(fields.clamp, Modifier.Clamp);
  if (format === Format.VOP3) inst.modifiers |= read.get(fields.omod) << OMOD_SHIFT;
  if (carries) inst.sdst = read.operand(fields.sdst);
  else if (format === Format.VINTERP) {
    inst.imm = read.get(VINTERP.wait);
    read.refuse(fields.opSel);
  } else {
    inst.modifiers |= read.get(fields.abs) << ABS_SHIFT;
    inst.mask = format === Format.VOP3 ? read.get(fields.opSel) : packedSelection(read);
  }
}

function packedSelection(read: FieldReader): number {
  const { mnemonic } = read.inst;
  const used = (1 << sourceCount(mnemonic)) - 1;
  const high = (read.get(VOP3P.opSelHigh) | (read.get(VOP3P.opSelHigh2) << 2)) ^ (isMix(mnemonic) ? 0 : 7);
  return (read.get(VOP3P.opSel) & used) | ((high & used) << 4);
}

/** Takes in the DPP or SDWA word, if `src0` announces one. False if the chip has no such form. */
export function decodeExtension(chip: Chip, inst: Instruction, format: Format, word: number): boolean {
  const extension = inst.src0;
  if (!(extension in Extension)) return true;
  const isShort = format < Format.VOP3;
  const isSdwa = extension === Extension.Sdwa;
  const feature = isSdwa
    ? Feature.Sdwa
    : !isShort
      ? Feature.Vop3Dpp
      : extension === Extension.Dpp
        ? Feature.Dpp
        : Feature.Dpp8;
  if (!(chip.features & feature) || (isSdwa && !isShort) || !takesExtensions(inst.mnemonic)) return false;
  const read = new FieldReader(chip, inst, word, 0);
  inst.src0 = isShort ? splitHalf(chip, inst, 0, read.vgpr(EXTENDED_SOURCE)) : read.vgpr(EXTENDED_SOURCE);
  if (extension === Extension.Dpp8) {
    inst.modifiers |= Modifier.Dpp8;
    inst.imm = word & DPP8_BITS;
    return true;
  }
  const fields = isSdwa ? SDWA : DPP;
  for (let index = 0; index < Math.min(sourceCount(inst.mnemonic), 2) && isShort; index++) {
    read.flag(fields.neg[index], Modifier.Neg0 << index);
    read.flag(fields.abs[index], Modifier.Abs0 << index);
  }
  if (isSdwa) return decodeSdwa(read, inst, format, word);
  inst.modifiers |= Modifier.Dpp;
  inst.imm = word & DPP_BITS;
  return (
    hasDppControl(chip, read.get(DPP.control)) && (chip.generation > Generation.Gfx9 || !read.get(DPP.fetchInactive))
  );
}

function decodeSdwa(read: FieldReader, inst: Instruction, format: Format, word: number): boolean {
  inst.modifiers |= Modifier.Sdwa;
  inst.imm = word & SDWA_SOURCE_BITS[0];
  if (read.get(SDWA.isScalar[0])) inst.src0 -= Reg.V0;
  if (format !== Format.VOP1) {
    inst.imm |= word & SDWA_SOURCE_BITS[1];
    if (read.get(SDWA.isScalar[1])) inst.src1 -= Reg.V0;
    if (read.get(SDWA.select[1]) > SdwaSelect.Dword) return false;
  }
  if (format !== Format.VOPC) {
    inst.imm |= word & SDWA_RESULT_BITS;
    inst.modifiers |= read.get(SDWA.omod) << OMOD_SHIFT;
    read.flag(SDWA.clamp, Modifier.Clamp);
    if (read.get(SDWA.dstSelect) > SdwaSelect.Dword || read.get(SDWA.dstUnused) > SdwaUnused.Preserve) return false;
  } else if (read.get(SDWA.hasSdst) && inst.dst !== Reg.Exec) inst.dst = read.get(SDWA.sdst);
  return read.get(SDWA.select[0]) <= SdwaSelect.Dword;
}
