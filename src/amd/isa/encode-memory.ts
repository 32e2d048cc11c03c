// The encodings of interpolation, LDS, vector memory and exports.
import { Generation } from "./chip.ts";
import type { FieldWriter } from "./field-writer.ts";
import {
  DS,
  EXP,
  ExportTarget,
  type Field,
  FLAT,
  Format,
  isDualSource,
  LDSDIR,
  MIMG,
  MTBUF,
  MUBUF,
  NO_SCRATCH_REGISTERS,
  NONE,
  Segment,
  VINTRP,
} from "./formats.ts";
import { dimensionAddressWords } from "./image-variant.ts";
import { type Instruction, Modifier } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { isInlineConstant, Reg } from "./registers.ts";
import { Trait } from "./row.ts";
import { resultSize, sourceCount, sourceSize, traitsOf } from "./table.ts";

export function encodeMemory(write: FieldWriter, format: Format, op: number): void {
  const { inst } = write;
  switch (format) {
    case Format.VINTRP:
      write.first = VINTRP.prefixes[write.chip.generation] | (op << VINTRP.op);
      write.vgpr(VINTRP.dst, inst.dst);
      write.put(VINTRP.attribute, inst.imm);
      if (inst.mnemonic === Mnemonic.v_interp_mov_f32) write.put(VINTRP.src0, inst.format);
      else write.vgpr(VINTRP.src0, inst.src0);
      return;
    case Format.LDSDIR:
      write.first = LDSDIR.prefix | (op << LDSDIR.op);
      write.vgpr(LDSDIR.dst, inst.dst);
      write.put(LDSDIR.attribute, inst.imm);
      write.put(LDSDIR.wait, inst.format);
      return;
    case Format.DS:
      encodeLds(write, op);
      return;
    case Format.MUBUF:
    case Format.MTBUF:
      encodeBuffer(write, (format === Format.MUBUF ? MUBUF : MTBUF)[write.chip.generation], op);
      return;
    case Format.MIMG:
      encodeImage(write, op);
      return;
    case Format.EXP:
      encodeExport(write);
      return;
    default:
      encodeFlat(write, format === Format.SCRATCH, op);
  }
}

function encodeLds(write: FieldWriter, op: number): void {
  const { inst } = write;
  const fields = DS[write.chip.generation];
  write.first = fields.prefix | (op << fields.op);
  write.put(fields.offset, inst.imm);
  write.vgpr(fields.address, inst.src0);
  if (resultSize(inst.mnemonic) > 0) write.vgpr(fields.dst, inst.dst);
  if (sourceCount(inst.mnemonic) > 1) write.vgpr(fields.data0, inst.src1);
  if (sourceCount(inst.mnemonic) > 2) write.vgpr(fields.data1, inst.src2);
}

function putCachePolicy(write: FieldWriter, glc: Field, slc: Field, dlc: Field): void {
  write.flag(glc, Modifier.Glc);
  write.flag(slc, Modifier.Slc);
  write.flag(dlc, Modifier.Dlc);
}

/** Buffer and image instructions have one field for the data and the result. */
function dataRegister(write: FieldWriter): number {
  const { inst } = write;
  const traits = traitsOf(inst.mnemonic);
  if (!(traits & Trait.Stores)) return inst.dst;
  if (traits & Trait.Loads && inst.modifiers & Modifier.Glc && inst.dst !== inst.src3) {
    write.fail("an atomic's result must replace its data");
  }
  return inst.src3;
}

function encodeBuffer(write: FieldWriter, fields: (typeof MUBUF)[number], op: number): void {
  const { inst } = write;
  write.first = fields.prefix | (op << fields.op);
  if (sourceCount(inst.mnemonic) === 0) return;
  const addressing = inst.modifiers & (Modifier.Offen | Modifier.Idxen | Modifier.Addr64);
  if (addressing > Modifier.Addr64) write.fail("addr64 excludes offen and idxen");
  if (inst.src2 >= Reg.Zero && !isInlineConstant(inst.src2))
    write.fail("the scalar offset is no SGPR or inline constant");
  if (fields.format !== NONE) write.put(fields.format, inst.format);
  write.put(fields.offset, inst.imm);
  write.flag(fields.offen, Modifier.Offen);
  write.flag(fields.idxen, Modifier.Idxen);
  write.flag(fields.addr64, Modifier.Addr64);
  putCachePolicy(write, fields.glc, fields.slc, fields.dlc);
  if (addressing !== 0) write.vgpr(fields.address, inst.src0);
  write.vgpr(fields.data, dataRegister(write));
  write.put(fields.resource, write.sourceCode(1) >> 2);
  write.source(fields.soffset, 2);
}

function encodeFlat(write: FieldWriter, isScratch: boolean, op: number): void {
  const { inst } = write;
  const { generation } = write.chip;
  const fields = FLAT[generation];
  const traits = traitsOf(inst.mnemonic);
  const hasAddress = !isScratch || inst.src0 !== Reg.None;
  const hasBase = inst.src1 !== Reg.None;
  if (isScratch && hasAddress === hasBase && generation < (hasBase ? Generation.Gfx11 : Generation.Gfx10)) {
    write.fail("the scratch address is either a VGPR or an SGPR");
  }
  write.first = fields.prefix | (op << fields.op);
  write.put(fields.segment, isScratch ? Segment.Scratch : Segment.Global);
  write.signed(fields.offset, inst.imm);
  putCachePolicy(write, fields.glc, fields.slc, fields.dlc);
  if (hasAddress) write.vgpr(fields.address, inst.src0);
  if (isScratch && fields.hasAddress !== NONE) write.put(fields.hasAddress, +hasAddress);
  if (hasBase) write.source(fields.base, 1);
  else write.put(fields.base, hasAddress || generation === Generation.Gfx11 ? fields.noBase : NO_SCRATCH_REGISTERS);
  if (traits & Trait.Stores) write.vgpr(fields.data, inst.src3);
  if (traits & Trait.Loads && (!(traits & Trait.Stores) || inst.modifiers & Modifier.Glc))
    write.vgpr(fields.dst, inst.dst);
}

function encodeImage(write: FieldWriter, op: number): void {
  const { inst, chip } = write;
  const { addresses } = inst;
  const fields = MIMG[chip.generation];
  if (inst.mask === 0) write.fail("no channel is selected");
  write.first = fields.prefix | (op << fields.op);
  write.put(fields.mask, inst.mask);
  if (fields.dimension !== NONE) {
    write.put(fields.dimension, inst.format);
    const words = addresses ? 1 + addresses.length : inst.imm;
    if (words !== dimensionAddressWords(inst)) write.fail("the address has not the length that the dimension asks for");
  }
  if (addresses) {
    if (addresses.length >= chip.scatteredAddresses) write.fail("the address is too long to scatter");
    write.put(fields.nsa, (addresses.length + 3) >> 2);
  }
  write.flag(fields.unorm, Modifier.Unorm);
  write.flag(fields.da, Modifier.Da);
  write.flag(fields.tfe, Modifier.Tfe);
  write.flag(fields.a16, Modifier.A16);
  write.flag(fields.d16, Modifier.D16);
  putCachePolicy(write, fields.glc, fields.slc, fields.dlc);
  write.vgpr(fields.address, inst.src0);
  write.vgpr(fields.data, dataRegister(write));
  write.put(fields.resource, write.sourceCode(1) >> 2);
  if (sourceSize(inst.mnemonic, 2) > 0) write.put(fields.sampler, write.sourceCode(2) >> 2);
}

/** One of the words that follow an image instruction with a scattered address. */
export function scatteredWord(write: FieldWriter, index: number): number {
  const { addresses = [] } = write.inst;
  let word = 0;
  for (let n = 4 * index; n < Math.min(addresses.length, 4 * index + 4); n++) {
    if (addresses[n] < Reg.V0) write.fail(`operand ${addresses[n]} is not a VGPR`);
    word |= (addresses[n] - Reg.V0) << (8 * n);
  }
  return word;
}

/** The bits of an export's mask that a source supplies. */
export function exportedChannels(inst: Instruction, index: number): number {
  return inst.mask & (inst.modifiers & Modifier.Compr ? 3 << (2 * index) : 1 << index);
}

export function hasExportTarget(generation: Generation, target: number): boolean {
  if (target <= ExportTarget.Depth || (target >= ExportTarget.Position && target < ExportTarget.Position + 4))
    return true;
  if (target === ExportTarget.Null || target >= ExportTarget.Parameter) return generation < Generation.Gfx11;
  if (isDualSource(target)) return generation === Generation.Gfx11;
  return target === ExportTarget.Primitive && generation >= Generation.Gfx10;
}

function encodeExport(write: FieldWriter): void {
  const { inst } = write;
  const fields = EXP[write.chip.generation];
  if (!hasExportTarget(write.chip.generation, inst.imm)) write.fail("the chip lacks the target");
  write.first = fields.prefix;
  write.put(fields.mask, inst.mask);
  write.put(fields.target, inst.imm);
  write.flag(fields.compr, Modifier.Compr);
  write.flag(fields.done, Modifier.Done);
  write.flag(fields.vm, Modifier.Vm);
  for (let index = 0; index < 4; index++) {
    if (exportedChannels(inst, index) !== 0) write.vgpr(fields.sources[index], inst.source(index));
  }
}
