// What follows the operands of a vector ALU instruction.
import { DPP, DPP8, Format, readField, SDWA } from "./formats.ts";
import { ABS_SHIFT, type Instruction, Modifier, OMOD_SHIFT, OpSel } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { DppControl, SdwaUnused } from "./operand-controls.ts";
import { flags, hex, named } from "./print-operands.ts";
import { formatOf, isMix, sourceCount } from "./table.ts";

const DPP_NAMES: Record<number, string> = {
  [DppControl.WaveShiftLeft]: "wave_shl:1",
  [DppControl.WaveRotateLeft]: "wave_rol:1",
  [DppControl.WaveShiftRight]: "wave_shr:1",
  [DppControl.WaveRotateRight]: "wave_ror:1",
  [DppControl.RowMirror]: "row_mirror",
  [DppControl.RowHalfMirror]: "row_half_mirror",
  [DppControl.Broadcast15]: "row_bcast:15",
  [DppControl.Broadcast31]: "row_bcast:31",
};
const DPP_FAMILIES: Record<number, string> = {
  [DppControl.RowShiftLeft]: "row_shl",
  [DppControl.RowShiftRight]: "row_shr",
  [DppControl.RowRotateRight]: "row_ror",
  [DppControl.RowShare]: "row_share",
  [DppControl.RowXor]: "row_xmask",
};
const SDWA_SELECTS = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];

function list(name: string, packed: number, count: number, width = 1): string {
  return ` ${name}:[${Array.from({ length: count }, (_, n) => (packed >> (width * n)) & ~(-1 << width))}]`;
}

export function printVectorModifiers(inst: Instruction, isLong: boolean): string {
  const { modifiers, imm } = inst;
  const scale = ["", " mul:2", " mul:4", " div:2"][(modifiers >> OMOD_SHIFT) & 3];
  const text = (isLong ? printSelection(inst) : "") + flags(inst, Modifier.Clamp) + scale;
  if (modifiers & Modifier.Dpp) return text + printDpp(imm);
  if (modifiers & Modifier.Dpp8) return text + list("dpp8", readField(DPP8.lanes, imm), 8, 3);
  if (modifiers & Modifier.Sdwa) return text + printSdwa(inst);
  return formatOf(inst.mnemonic) === Format.VINTERP ? `${text} wait_exp:${imm}` : text;
}

function printSelection({ mnemonic, mask, modifiers }: Instruction): string {
  const count = sourceCount(mnemonic);
  if (formatOf(mnemonic) !== Format.VOP3P) {
    if (mask === 0) return "";
    if (mnemonic === Mnemonic.v_permlane16_b32 || mnemonic === Mnemonic.v_permlanex16_b32)
      return list("op_sel", mask, 2);
    return list("op_sel", (mask & 7) | (mask & OpSel.HighResult ? 1 << count : 0), count + 1);
  }
  const optional = (name: string, bits: number, flipped = 0): string =>
    bits & 7 ? list(name, bits ^ flipped, count) : "";
  if (isMix(mnemonic)) return optional("op_sel", mask) + optional("op_sel_hi", mask >> 4);
  const negations = optional("neg_lo", modifiers) + optional("neg_hi", modifiers >> ABS_SHIFT);
  return optional("op_sel", mask) + optional("op_sel_hi", mask >> 4, 7) + negations;
}

function printDpp(imm: number): string {
  const control = readField(DPP.control, imm);
  const pattern =
    control < DppControl.RowShiftLeft
      ? list("quad_perm", control, 4, 2)
      : ` ${DPP_NAMES[control] ?? `${DPP_FAMILIES[control & ~15]}:${control & 15}`}`;
  const masks = ` row_mask:${hex(readField(DPP.rowMask, imm))} bank_mask:${hex(readField(DPP.bankMask, imm))}`;
  return (
    pattern + masks + named("bound_ctrl", readField(DPP.zeroFill, imm)) + named("fi", readField(DPP.fetchInactive, imm))
  );
}

function printSdwa({ mnemonic, imm }: Instruction): string {
  const unused = readField(SDWA.dstUnused, imm);
  const rest = unused === SdwaUnused.SignExtend ? "SEXT" : SdwaUnused[unused].toUpperCase();
  let text =
    formatOf(mnemonic) === Format.VOPC
      ? ""
      : ` dst_sel:${SDWA_SELECTS[readField(SDWA.dstSelect, imm)]} dst_unused:UNUSED_${rest}`;
  for (let index = 0; index < Math.min(sourceCount(mnemonic), 2); index++) {
    text += ` src${index}_sel:${SDWA_SELECTS[readField(SDWA.select[index], imm)]}`;
  }
  return text;
}
