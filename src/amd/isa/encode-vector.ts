// The vector ALU's encodings.
import { type Chip, Feature, Generation } from "./chip.ts";
import type { FieldWriter } from "./field-writer.ts";
import {
  DPP,
  EXTENDED_SOURCE,
  Extension,
  Format,
  longOpcodeOffset,
  readField,
  SDWA,
  VINTERP,
  VOP1,
  VOP2,
  VOP3,
  VOP3P,
  VOPC,
} from "./formats.ts";
import {
  ABS_SHIFT,
  HIGH_HALF_VGPR,
  type Instruction,
  Modifier,
  needsE64,
  OMOD_SHIFT,
  OpSel,
  writesOnlyExec,
} from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { DppControl } from "./operand-controls.ts";
import { Reg, usesConstantBus } from "./registers.ts";
import { OperandType, Trait } from "./row.ts";
import { isMix, resultSize, resultType, sourceCount, sourceSize, sourceType, traitsOf } from "./table.ts";

const NOTHING = -1;

/** Whether a vector ALU instruction reads more scalar values than the constant bus can carry. */
export function overloadsConstantBus(chip: Chip, inst: Instruction): boolean {
  const { mnemonic } = inst;
  const traits = traitsOf(mnemonic);
  const omitsMask = sourceType(mnemonic, 2) === OperandType.LaneMask && inst.src2 === Reg.None;
  const isWideShift = mnemonic >= Mnemonic.v_lshlrev_b64 && mnemonic <= Mnemonic.v_ashrrev_i64;
  let first = NOTHING;
  let second = NOTHING;
  if (traits & Trait.ReadsVcc || omitsMask) first = busValue(Reg.Vcc, chip.maskWords);
  else if (traits & Trait.ReadsM0) first = busValue(Reg.M0, 1);
  for (let index = sourceCount(mnemonic) - 1; index >= 0; index--) {
    const code = inst.source(index);
    // A lane number in M0 has a path of its own.
    if (!usesConstantBus(code) || (traits & Trait.OneLane && index === 1 && code === Reg.M0)) continue;
    const value = busValue(code, inst.sourceWords(index, chip.maskWords));
    if (first === NOTHING || first === value) first = value;
    else if (chip.constantBus === 1 || isWideShift || (second !== NOTHING && second !== value)) return true;
    else second = value;
  }
  return false;
}

/** `s0` and `s[0:1]` are different values. */
function busValue(code: number, size: number): number {
  return code | (size << 8);
}

export function hasDppControl(chip: Chip, control: number): boolean {
  if (control < DppControl.WaveShiftLeft) return control < DppControl.RowShiftLeft || (control & 15) !== 0;
  if (control === DppControl.RowMirror || control === DppControl.RowHalfMirror) return true;
  if (control >= DppControl.RowShare) return (chip.features & Feature.Dpp8) !== 0 && control < DppControl.RowXor + 16;
  const isKnown = control < DppControl.RowMirror ? (control & 3) === 0 : control <= DppControl.Broadcast31;
  return isKnown && (chip.features & Feature.DppAcrossRows) !== 0;
}

/** Whether the instruction has DPP and SDWA forms, on a chip with those features. */
export function takesExtensions(mnemonic: Mnemonic): boolean {
  if (traitsOf(mnemonic) & (Trait.ShortOnly | Trait.ReadsM0) || sourceCount(mnemonic) === 0) return false;
  if (mnemonic === Mnemonic.v_fmac_legacy_f32) return false;
  const isMaskOrWord = resultSize(mnemonic) === 1 || resultType(mnemonic) === OperandType.LaneMask;
  return isMaskOrWord && sourceSize(mnemonic, 0) === 1;
}

function checkSources(write: FieldWriter): void {
  const { inst, chip } = write;
  // Most instructions have at most one operand that could be on the bus.
  const mayOverload = usesConstantBus(inst.src0)
    ? usesConstantBus(inst.src1) || sourceCount(inst.mnemonic) !== 2
    : sourceCount(inst.mnemonic) > 2;
  if (mayOverload && overloadsConstantBus(chip, inst)) write.fail("too many scalar sources are on the constant bus");
  if (inst.src2 !== Reg.None && inst.src2 !== inst.dst && traitsOf(inst.mnemonic) & Trait.ReadsResult) {
    write.fail("the addend is not the destination");
  }
  if (writesOnlyExec(chip, inst.mnemonic) && inst.dst !== Reg.Exec) write.fail("the result is not EXEC");
}

function extensionOf({ modifiers }: Instruction): Extension {
  return modifiers & Modifier.Sdwa ? Extension.Sdwa : modifiers & Modifier.Dpp ? Extension.Dpp : Extension.Dpp8;
}

/** What a short form adds to a VGPR's number for its high half. `needsE64` has ruled that out before GFX11. */
function half(inst: Instruction, selector: number): number {
  return inst.mask & selector ? HIGH_HALF_VGPR : 0;
}

export function encodeShortVector(write: FieldWriter, format: Format, op: number): void {
  const { inst } = write;
  const traits = traitsOf(inst.mnemonic);
  const isSdwa = (inst.modifiers & Modifier.Sdwa) !== 0;
  if (!isSdwa && needsE64(write.chip, inst)) write.fail("the operands or modifiers need the VOP3 form");
  checkSources(write);
  if (format === Format.VOP2) write.first = VOP2.prefix | (op << VOP2.op);
  else write.first = format === Format.VOP1 ? VOP1.prefix | (op << VOP1.op) : VOPC.prefix | (op << VOPC.op);
  if (format === Format.VOP1 && inst.mnemonic === Mnemonic.v_nop) return;

  // VOP1 and VOPC keep the operands that they have where VOP2 does.
  if (!(traits & Trait.ScalarResult)) write.vgpr(VOP2.dst, inst.dst + half(inst, OpSel.HighResult));
  else if (format !== Format.VOPC) write.scalarResult(VOP2.dst);
  write.put(
    VOP2.src0,
    inst.modifiers & Modifier.AnyExtension ? extensionOf(inst) : write.sourceCode(0) + half(inst, OpSel.High0),
  );
  if (format === Format.VOP1) return;
  if (traits & Trait.OneLane) checkLaneAccess(write);
  if (
    traits & Trait.LiteralFactor ? inst.src1 !== Reg.Literal : traits & Trait.LiteralAddend && inst.src2 !== Reg.Literal
  ) {
    write.fail("the literal is missing");
  }
  if (traits & Trait.OneLane || (isSdwa && inst.src1 < Reg.V0)) write.source(VOP2.src1, 1);
  else if (traits & Trait.LiteralFactor) write.vgpr(VOP2.src1, inst.src2 + half(inst, OpSel.High0 << 2));
  else write.vgpr(VOP2.src1, inst.src1 + half(inst, OpSel.High0 << 1));
}

function checkLaneAccess(write: FieldWriter): void {
  const { src0, src1, mnemonic } = write.inst;
  if (src1 >= Reg.Literal) write.fail("the lane cannot be a literal or a VGPR");
  if (src0 >= Reg.V0 !== (mnemonic === Mnemonic.v_readlane_b32)) write.fail("the source is in the wrong file");
}

export function encodeLongVector(write: FieldWriter, format: Format, op: number): void {
  const { inst, chip } = write;
  const { mnemonic, modifiers } = inst;
  const traits = traitsOf(mnemonic);
  const fields = VOP3[chip.generation];
  if (format < Format.VOP3 && traits & Trait.ShortOnly) write.fail("there is no VOP3 form");
  if (inst.hasLiteral() && !(chip.features & Feature.Vop3Literal)) write.fail("VOP3 takes no literal");
  if (sourceType(mnemonic, 2) === OperandType.LaneMask && inst.src2 >= Reg.V0) write.fail("the mask is a VGPR");
  if (traits & Trait.OneLane) checkLaneAccess(write);
  checkSources(write);
  const abs = (modifiers >> ABS_SHIFT) & 7;
  const omod = (modifiers >> OMOD_SHIFT) & 3;
  if (format === Format.VOP3P) encodePacked(write, op, omod);
  else if (format === Format.VINTERP) {
    if (abs | omod || Math.min(inst.src0, inst.src1, inst.src2) < Reg.V0)
      write.fail("it takes VGPRs, neg and clamp alone");
    write.first = VINTERP.prefix | (op << VINTERP.op);
    write.put(VINTERP.wait, inst.imm);
  } else {
    write.first = fields.prefix | ((op + longOpcodeOffset(chip, format)) << fields.op);
    write.put(fields.opSel, inst.mask);
    write.put(fields.omod, omod);
  }
  if (traits & Trait.Carries) {
    const losesClamp = modifiers & Modifier.Clamp && chip.generation === Generation.Gfx6;
    if (abs | inst.mask || losesClamp) write.fail("the carry leaves no room for abs or clamp");
    write.put(fields.sdst, write.code(inst.sdst, chip.maskWords));
  }
  write.put(fields.abs, abs);
  write.put(fields.neg, modifiers & 7);
  write.flag(fields.clamp, Modifier.Clamp);
  if (traits & Trait.ScalarResult) write.scalarResult(fields.dst);
  else if (mnemonic !== Mnemonic.v_nop) write.vgpr(fields.dst, inst.dst);
  if (modifiers & Modifier.AnyExtension) write.put(fields.src0, extensionOf(inst));
  else write.source(fields.src0, 0);
  write.source(fields.src1, 1);
  write.source(fields.src2, 2);
}

function encodePacked(write: FieldWriter, op: number, omod: number): void {
  const { mnemonic, mask } = write.inst;
  if (omod !== 0) write.fail("a packed result takes no scale");
  const high = (mask >> 4) ^ (isMix(mnemonic) ? 0 : 7);
  write.first = VOP3P.prefixes[write.chip.generation] | (op << VOP3P.op);
  write.put(VOP3P.opSel, mask & 15);
  write.put(VOP3P.opSelHigh, high & 3);
  write.put(VOP3P.opSelHigh2, high >> 2);
}

/** The word that follows under DPP or SDWA. It starts `write` anew. */
export function extensionWord(write: FieldWriter, format: Format, isShort: boolean): number {
  const { inst, chip } = write;
  const { modifiers } = inst;
  const isSdwa = (modifiers & Modifier.Sdwa) !== 0;
  const feature = isSdwa
    ? Feature.Sdwa
    : !isShort
      ? Feature.Vop3Dpp
      : modifiers & Modifier.Dpp
        ? Feature.Dpp
        : Feature.Dpp8;
  if (!(chip.features & feature) || (isSdwa && !isShort) || !takesExtensions(inst.mnemonic) || inst.hasLiteral()) {
    write.fail("there is no such DPP or SDWA form");
  }
  write.first = inst.imm;
  if (isSdwa) encodeSdwa(write, format);
  else {
    if (format === Format.VOPC && chip.generation < Generation.Gfx11) write.fail("a comparison has no DPP form");
    if (modifiers & Modifier.Dpp && !hasDppControl(chip, readField(DPP.control, inst.imm)))
      write.fail("the chip lacks the DPP control");
    write.vgpr(EXTENDED_SOURCE, inst.src0 + (isShort ? half(inst, OpSel.High0) : 0));
  }
  const fields = isSdwa ? SDWA : DPP;
  for (let index = 0; index < 2 && isShort; index++) {
    write.flag(fields.neg[index], Modifier.Neg0 << index);
    write.flag(fields.abs[index], Modifier.Abs0 << index);
  }
  return write.first;
}

function encodeSdwa(write: FieldWriter, format: Format): void {
  const { inst, chip } = write;
  const masks = [inst.sdst, inst.src2];
  if (
    inst.mask !== 0 ||
    traitsOf(inst.mnemonic) & Trait.ReadsResult ||
    masks.some((code) => code !== Reg.None && code !== Reg.Vcc)
  ) {
    write.fail("there is no such SDWA form");
  }
  write.put(EXTENDED_SOURCE, write.sourceCode(0) & 255);
  for (let index = 0; index < Math.min(sourceCount(inst.mnemonic), 2); index++) {
    write.put(SDWA.isScalar[index], +(inst.source(index) < Reg.V0));
  }
  if (format !== Format.VOPC) {
    write.flag(SDWA.clamp, Modifier.Clamp);
    write.put(SDWA.omod, (inst.modifiers >> OMOD_SHIFT) & 3);
  } else if (inst.dst !== Reg.Vcc && inst.dst !== Reg.None && !writesOnlyExec(chip, inst.mnemonic)) {
    write.put(SDWA.hasSdst, 1);
    write.scalarResult(SDWA.sdst);
  }
}
