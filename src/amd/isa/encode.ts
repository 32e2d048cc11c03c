import { InternalError } from "../../base/errors.ts";
import {
  DS,
  EXP,
  type Field,
  Format,
  MIMG,
  MTBUF,
  MUBUF,
  SMRD,
  SOP1,
  SOP2,
  SOPC,
  SOPK,
  SOPP,
  VINTRP,
  VOP1,
  VOP1_AS_VOP3,
  VOP2,
  VOP2_AS_VOP3,
  VOP3,
  VOPC,
} from "./formats.ts";
import { ABS_SHIFT, type Instruction, Modifier, needsE64, OMOD_SHIFT } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { isInlineConstant, Reg, usesConstantBus } from "./registers.ts";
import { OperandType, Trait } from "./row.ts";
import { formatOf, opcodeOf, resultSize, resultType, sourceCount, sourceSize, sourceType, traitsOf } from "./table.ts";

export type Words = Int32Array | Uint32Array;

/** In words. */
export function sizeOf(inst: Instruction): number {
  const format = formatOf(inst.mnemonic);
  if (format >= Format.VOP3) return format === Format.VINTRP ? 1 : 2;
  return inst.modifiers & Modifier.E64 || inst.hasLiteral() ? 2 : 1;
}

/** Writes the instruction at word `at`, and returns the index of the word after it. */
export function encode(inst: Instruction, out: Words, at: number): number {
  const format = formatOf(inst.mnemonic);
  const end = at + sizeOf(inst);
  if (end > out.length) fail(inst, "the output is full");
  if (format >= Format.VINTRP) encodeMemory(inst, format, out, at);
  else if (format === Format.VOP3 || inst.modifiers & Modifier.E64) encodeVop3(inst, format, out, at);
  else {
    out[at] = format < Format.VOP1 ? scalarWord(inst, format) : shortVectorWord(inst, format);
    if (end > at + 1) out[at + 1] = inst.literal;
  }
  return end;
}

function fail(inst: Instruction, cause: string): never {
  throw new InternalError(`cannot encode ${Mnemonic[inst.mnemonic]}: ${cause} in ${JSON.stringify(inst)}`);
}

function put(inst: Instruction, field: Field, value: number): number {
  if (value >>> (field >> 8) !== 0) fail(inst, `${value} does not fit ${field >> 8} bits`);
  return value << field;
}

function putFlag(inst: Instruction, field: Field, modifier: Modifier): number {
  return inst.modifiers & modifier ? 1 << field : 0;
}

function putVgpr(inst: Instruction, field: Field, code: number): number {
  if (code < Reg.V0) fail(inst, `operand ${code} is not a VGPR`);
  return put(inst, field, code - Reg.V0);
}

function putOptionalVgpr(inst: Instruction, field: Field, isUsed: boolean, code: number): number {
  return isUsed ? putVgpr(inst, field, code) : 0;
}

/** Pairs of scalar registers start at even numbers, and longer runs at multiples of four. */
function aligned(inst: Instruction, code: number, size: number): number {
  if (size > 1 && code < Reg.Zero && code & (size > 2 ? 3 : 1)) fail(inst, `operand ${code} is absent or misaligned`);
  return code;
}

function putSource(inst: Instruction, field: Field, index: number): number {
  const size = sourceSize(inst.mnemonic, index);
  return size === 0 ? 0 : put(inst, field, aligned(inst, inst.source(index), size));
}

function putScalarResult(inst: Instruction, field: Field): number {
  const size = resultSize(inst.mnemonic);
  return size === 0 ? 0 : put(inst, field, aligned(inst, inst.dst, size));
}

function putVectorResult(inst: Instruction, field: Field): number {
  if (traitsOf(inst.mnemonic) & Trait.ScalarResult) return putScalarResult(inst, field);
  return putOptionalVgpr(inst, field, resultType(inst.mnemonic) !== OperandType.None, inst.dst);
}

function putImmediate16(inst: Instruction, field: Field): number {
  if (traitsOf(inst.mnemonic) & Trait.UnsignedImmediate) return put(inst, field, inst.imm);
  if ((inst.imm << 16) >> 16 !== inst.imm) fail(inst, `${inst.imm} does not fit 16 signed bits`);
  return put(inst, field, inst.imm & 0xffff);
}

function scalarWord(inst: Instruction, format: Format): number {
  const op = opcodeOf(inst.mnemonic);
  switch (format) {
    case Format.SOP1:
      return SOP1.prefix | (op << SOP1.op) | putScalarResult(inst, SOP1.dst) | putSource(inst, SOP1.src0, 0);
    case Format.SOP2:
      return (
        SOP2.prefix |
        (op << SOP2.op) |
        putScalarResult(inst, SOP2.dst) |
        putSource(inst, SOP2.src0, 0) |
        putSource(inst, SOP2.src1, 1)
      );
    case Format.SOPC:
      return SOPC.prefix | (op << SOPC.op) | putSource(inst, SOPC.src0, 0) | putSource(inst, SOPC.src1, 1);
    case Format.SOPK: {
      const takesLiteral = inst.mnemonic === Mnemonic.s_setreg_imm32_b32;
      if (takesLiteral !== inst.hasLiteral()) fail(inst, "a literal is missing or misplaced");
      const register = takesLiteral ? 0 : putScalarResult(inst, SOPK.register) | putSource(inst, SOPK.register, 0);
      return SOPK.prefix | (op << SOPK.op) | register | putImmediate16(inst, SOPK.imm);
    }
    case Format.SOPP:
      return SOPP.prefix | (op << SOPP.op) | putImmediate16(inst, SOPP.imm);
    default:
      return SMRD.prefix | (op << SMRD.op) | putScalarResult(inst, SMRD.dst) | scalarLoadAddress(inst);
  }
}

function scalarLoadAddress(inst: Instruction): number {
  const size = sourceSize(inst.mnemonic, 0);
  if (size === 0) return 0;
  const base = put(inst, SMRD.base, aligned(inst, inst.src0, size) >> 1);
  if (inst.src1 === Reg.None) {
    if (inst.imm & 3) fail(inst, "the offset is not a whole number of words");
    return base | (1 << SMRD.isImmediate) | put(inst, SMRD.offset, inst.imm >> 2);
  }
  if (inst.imm !== 0 || inst.src1 >= Reg.Zero) fail(inst, "the offset is either a register or an immediate");
  return base | put(inst, SMRD.offset, inst.src1);
}

function shortVectorWord(inst: Instruction, format: Format): number {
  const { mnemonic } = inst;
  const op = opcodeOf(mnemonic);
  if (needsE64(inst)) fail(inst, "the operands or modifiers need the VOP3 form");
  checkVectorSources(inst);
  if (format === Format.VOP1) {
    return VOP1.prefix | (op << VOP1.op) | putVectorResult(inst, VOP1.dst) | putSource(inst, VOP1.src0, 0);
  }
  if (format === Format.VOPC) {
    return VOPC.prefix | (op << VOPC.op) | putSource(inst, VOPC.src0, 0) | putVgpr(inst, VOPC.src1, inst.src1);
  }
  return (
    VOP2.prefix |
    (op << VOP2.op) |
    putVectorResult(inst, VOP2.dst) |
    putSource(inst, VOP2.src0, 0) |
    secondShortSource(inst)
  );
}

function secondShortSource(inst: Instruction): number {
  const { mnemonic } = inst;
  if (traitsOf(mnemonic) & Trait.OneLane) {
    if (inst.src1 === Reg.Literal) fail(inst, "the lane cannot be a literal");
    if (inst.src0 >= Reg.V0 !== (mnemonic === Mnemonic.v_readlane_b32)) fail(inst, "the source is in the wrong file");
    return put(inst, VOP2.src1, inst.src1);
  }
  const multipliesLiteral = mnemonic === Mnemonic.v_madmk_f32;
  if (multipliesLiteral ? inst.src1 !== Reg.Literal : mnemonic === Mnemonic.v_madak_f32 && inst.src2 !== Reg.Literal) {
    fail(inst, "the literal is missing");
  }
  return putVgpr(inst, VOP2.src1, multipliesLiteral ? inst.src2 : inst.src1);
}

/** Whether a vector ALU instruction reads more scalar values than the one that the constant bus can carry. */
export function overloadsConstantBus(inst: Instruction): boolean {
  const { mnemonic } = inst;
  const traits = traitsOf(mnemonic);
  const omitsMask = sourceType(mnemonic, 2) === OperandType.LaneMask && inst.src2 === Reg.None;
  let carried: number = Reg.None;
  if (traits & Trait.ReadsVcc || omitsMask) carried = busValue(Reg.Vcc, 2);
  else if (traits & Trait.ReadsM0) carried = busValue(Reg.M0, 1);
  for (let index = sourceCount(mnemonic) - 1; index >= 0; index--) {
    const code = inst.source(index);
    // A lane number in M0 has a path of its own.
    if (!usesConstantBus(code) || (traits & Trait.OneLane && index === 1 && code === Reg.M0)) continue;
    const value = busValue(code, sourceSize(mnemonic, index));
    if (carried !== Reg.None && carried !== value) return true;
    carried = value;
  }
  return false;
}

/** `s0` and `s[0:1]` are different values. */
function busValue(code: number, size: number): number {
  return code | (size << 8);
}

function checkVectorSources(inst: Instruction): void {
  if (overloadsConstantBus(inst)) fail(inst, "more than one scalar source is on the constant bus");
  if (inst.src2 !== Reg.None && inst.src2 !== inst.dst && traitsOf(inst.mnemonic) & Trait.ReadsResult) {
    fail(inst, "the addend is not the destination");
  }
}

function encodeVop3(inst: Instruction, format: Format, out: Words, at: number): void {
  const { mnemonic, modifiers } = inst;
  const traits = traitsOf(mnemonic);
  if (format < Format.VOP1 || traits & Trait.ShortOnly) fail(inst, "there is no VOP3 form");
  if (inst.hasLiteral()) fail(inst, "VOP3 takes no literal");
  if (sourceType(mnemonic, 2) === OperandType.LaneMask && inst.src2 >= Reg.V0) fail(inst, "the mask is a VGPR");
  checkVectorSources(inst);
  const op = opcodeOf(mnemonic) + (format === Format.VOP2 ? VOP2_AS_VOP3 : format === Format.VOP1 ? VOP1_AS_VOP3 : 0);
  let shared = (((modifiers >> ABS_SHIFT) & 7) << VOP3.abs) | putFlag(inst, VOP3.clamp, Modifier.Clamp);
  if (traits & Trait.Carries) {
    if (shared !== 0) fail(inst, "the carry leaves no room for abs or clamp");
    shared = put(inst, VOP3.sdst, aligned(inst, inst.sdst, 2));
  }
  out[at] = VOP3.prefix | (op << VOP3.op) | shared | putVectorResult(inst, VOP3.dst);
  out[at + 1] =
    putSource(inst, VOP3.src0, 0) |
    putSource(inst, VOP3.src1, 1) |
    putSource(inst, VOP3.src2, 2) |
    (((modifiers >> OMOD_SHIFT) & 3) << VOP3.omod) |
    ((modifiers & 7) << VOP3.neg);
}

function encodeMemory(inst: Instruction, format: Format, out: Words, at: number): void {
  const { mnemonic } = inst;
  const op = opcodeOf(mnemonic);
  switch (format) {
    case Format.VINTRP:
      out[at] =
        VINTRP.prefix |
        (op << VINTRP.op) |
        putVgpr(inst, VINTRP.dst, inst.dst) |
        put(inst, VINTRP.attribute, inst.imm) |
        (mnemonic === Mnemonic.v_interp_mov_f32
          ? put(inst, VINTRP.src0, inst.format)
          : putVgpr(inst, VINTRP.src0, inst.src0));
      return;
    case Format.DS:
      out[at] = DS.prefix | (op << DS.op) | put(inst, DS.offset, inst.imm);
      out[at + 1] =
        putVectorResult(inst, DS.dst) |
        putVgpr(inst, DS.address, inst.src0) |
        putOptionalVgpr(inst, DS.data0, sourceCount(mnemonic) > 1, inst.src1) |
        putOptionalVgpr(inst, DS.data1, sourceCount(mnemonic) > 2, inst.src2);
      return;
    case Format.MUBUF:
      encodeBuffer(inst, MUBUF.prefix | (op << MUBUF.op), out, at);
      return;
    case Format.MTBUF:
      encodeBuffer(inst, MTBUF.prefix | (op << MTBUF.op) | put(inst, MTBUF.format, inst.format), out, at);
      return;
    case Format.MIMG:
      encodeImage(inst, op, out, at);
      return;
    default:
      encodeExport(inst, out, at);
  }
}

/** Buffer and image instructions have one field for the data and the result. */
function dataRegister(inst: Instruction): number {
  const traits = traitsOf(inst.mnemonic);
  if (!(traits & Trait.Stores)) return inst.dst;
  if (traits & Trait.Loads && inst.modifiers & Modifier.Glc && inst.dst !== inst.src3) {
    fail(inst, "an atomic's result must replace its data");
  }
  return inst.src3;
}

function encodeBuffer(inst: Instruction, head: number, out: Words, at: number): void {
  out[at] = head;
  out[at + 1] = 0;
  if (sourceCount(inst.mnemonic) === 0) return;
  const addressing = inst.modifiers & (Modifier.Offen | Modifier.Idxen | Modifier.Addr64);
  if (addressing > Modifier.Addr64) fail(inst, "addr64 excludes offen and idxen");
  if (inst.src2 >= Reg.Zero && !isInlineConstant(inst.src2))
    fail(inst, "the scalar offset is no SGPR or inline constant");
  out[at] =
    head |
    put(inst, MUBUF.offset, inst.imm) |
    putFlag(inst, MUBUF.offen, Modifier.Offen) |
    putFlag(inst, MUBUF.idxen, Modifier.Idxen) |
    putFlag(inst, MUBUF.addr64, Modifier.Addr64) |
    putFlag(inst, MUBUF.glc, Modifier.Glc);
  out[at + 1] =
    putOptionalVgpr(inst, MUBUF.address, addressing !== 0, inst.src0) |
    putVgpr(inst, MUBUF.data, dataRegister(inst)) |
    put(inst, MUBUF.resource, aligned(inst, inst.src1, 4) >> 2) |
    put(inst, MUBUF.soffset, inst.src2) |
    putFlag(inst, MUBUF.slc, Modifier.Slc);
}

function encodeImage(inst: Instruction, op: number, out: Words, at: number): void {
  if (inst.mask === 0) fail(inst, "no channel is selected");
  const sampler = sourceSize(inst.mnemonic, 2) === 0 ? 0 : aligned(inst, inst.src2, 4) >> 2;
  out[at] =
    MIMG.prefix |
    (op << MIMG.op) |
    put(inst, MIMG.mask, inst.mask) |
    putFlag(inst, MIMG.unorm, Modifier.Unorm) |
    putFlag(inst, MIMG.glc, Modifier.Glc) |
    putFlag(inst, MIMG.da, Modifier.Da) |
    putFlag(inst, MIMG.tfe, Modifier.Tfe) |
    putFlag(inst, MIMG.slc, Modifier.Slc);
  out[at + 1] =
    putVgpr(inst, MIMG.address, inst.src0) |
    putVgpr(inst, MIMG.data, dataRegister(inst)) |
    put(inst, MIMG.resource, aligned(inst, inst.src1, 8) >> 2) |
    put(inst, MIMG.sampler, sampler);
}

/** The bits of an export's mask that a source supplies. */
export function exportedChannels(inst: Instruction, index: number): number {
  return inst.mask & (inst.modifiers & Modifier.Compr ? 3 << (2 * index) : 1 << index);
}

function encodeExport(inst: Instruction, out: Words, at: number): void {
  out[at] =
    EXP.prefix |
    put(inst, EXP.mask, inst.mask) |
    put(inst, EXP.target, inst.imm) |
    putFlag(inst, EXP.compr, Modifier.Compr) |
    putFlag(inst, EXP.done, Modifier.Done) |
    putFlag(inst, EXP.vm, Modifier.Vm);
  out[at + 1] =
    putOptionalVgpr(inst, EXP.src0, exportedChannels(inst, 0) !== 0, inst.src0) |
    putOptionalVgpr(inst, EXP.src1, exportedChannels(inst, 1) !== 0, inst.src1) |
    putOptionalVgpr(inst, EXP.src2, exportedChannels(inst, 2) !== 0, inst.src2) |
    putOptionalVgpr(inst, EXP.src3, exportedChannels(inst, 3) !== 0, inst.src3);
}
