// Picks the shortest instruction for the same work, once its registers are known.
import type { Chip } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isScalarRegister, isVgpr, Reg } from "../isa/registers.ts";
import { hasInstruction } from "../isa/table.ts";

/** The forms that add to their result, that multiply by a literal, and that add one. */
function shortMultiplyAdds(mnemonic: M): readonly M[] | undefined {
  if (mnemonic === M.v_mad_f32) return MAD_FORMS;
  return mnemonic === M.v_fma_f32 ? FMA_FORMS : mnemonic === M.v_fma_f16 ? HALF_FMA_FORMS : undefined;
}
const MAD_FORMS = [M.v_mac_f32, M.v_madmk_f32, M.v_madak_f32];
const FMA_FORMS = [M.v_fmac_f32, M.v_fmamk_f32, M.v_fmaak_f32];
const HALF_FMA_FORMS = [M.v_fmac_f16];

/** Whether it would be shorter with its addend in its result's register. */
export function canAccumulate(chip: Chip, inst: Instruction): boolean {
  const forms = shortMultiplyAdds(inst.mnemonic);
  return forms !== undefined && inst.modifiers === 0 && inst.mask === 0 && hasInstruction(chip, forms[0]);
}

export function shortenMultiplyAdd(chip: Chip, inst: Instruction): void {
  if (!canAccumulate(chip, inst)) return;
  const forms = shortMultiplyAdds(inst.mnemonic) as readonly M[];
  const { src0, src1, src2 } = inst;
  const hasVgprFactor = isVgpr(src0) || isVgpr(src1);
  let second = isVgpr(src1) ? src1 : src0;
  if (hasVgprFactor && inst.dst === src2) {
    inst.mnemonic = forms[0];
    inst.src2 = Reg.None;
  } else if (forms.length === 1) return;
  else if (hasVgprFactor && src2 === Reg.Literal) inst.mnemonic = forms[2];
  else if (isVgpr(src2) && (src0 === Reg.Literal || src1 === Reg.Literal)) {
    inst.mnemonic = forms[1];
    second = Reg.Literal;
  } else return;
  inst.src0 = second === src1 ? src0 : src1;
  inst.src1 = second;
}

/** A comparison with a 16-bit constant needs no literal. */
export function shortenComparison(inst: Instruction): void {
  const { mnemonic, literal } = inst;
  const fits = mnemonic >= M.s_cmp_eq_u32 ? literal >>> 16 === 0 : literal === (literal << 16) >> 16;
  if (mnemonic > M.s_cmp_le_u32 || inst.src1 !== Reg.Literal || !isScalarRegister(inst.src0) || !fits) return;
  inst.reset(M.s_cmpk_eq_i32 + mnemonic - M.s_cmp_eq_i32, Reg.None, inst.src0).imm = literal;
}
