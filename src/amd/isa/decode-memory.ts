// The encodings of interpolation, LDS, vector memory and exports.
import { Generation } from "./chip.ts";
import type { Words } from "./encode.ts";
import { exportedChannels, hasExportTarget } from "./encode-memory.ts";
import type { FieldReader } from "./field-reader.ts";
import {
  DS,
  EXP,
  type Field,
  FLAT,
  Format,
  LDSDIR,
  MIMG,
  MTBUF,
  MUBUF,
  NO_SCRATCH_REGISTERS,
  NONE,
  VINTRP,
} from "./formats.ts";
import { dimensionAddressWords } from "./image-variant.ts";
import { type Instruction, Modifier } from "./instruction.ts";
import { Reg } from "./registers.ts";
import { Trait } from "./row.ts";
import { sourceCount, sourceSize, traitsOf } from "./table.ts";

/** `following` are the words after the first two. */
export function decodeMemory(read: FieldReader, format: Format, following: Words): void {
  const { inst } = read;
  const { generation } = read.chip;
  if (format === Format.VINTRP) {
    inst.dst = read.vgpr(VINTRP.dst);
    inst.src0 = read.source(VINTRP.src0, 0, true);
    inst.imm = read.get(VINTRP.attribute);
    if (inst.src0 === Reg.None) inst.format = read.get(VINTRP.src0);
  } else if (format === Format.LDSDIR) {
    inst.dst = read.vgpr(LDSDIR.dst);
    inst.imm = read.get(LDSDIR.attribute);
    inst.format = read.get(LDSDIR.wait);
  } else if (format === Format.DS) {
    const fields = DS[generation];
    inst.dst = read.result(fields.dst);
    inst.src0 = read.vgpr(fields.address);
    inst.src1 = read.source(fields.data0, 1, true);
    inst.src2 = read.source(fields.data1, 2, true);
    inst.imm = read.get(fields.offset);
    read.refuse(fields.gds);
  } else if (format === Format.MIMG) decodeImage(read, inst, following);
  else if (format === Format.EXP) decodeExport(read, inst);
  else if (format >= Format.GLOBAL) decodeFlat(read, inst, format === Format.SCRATCH);
  else if (sourceCount(inst.mnemonic) > 0)
    decodeBuffer(read, inst, (format === Format.MUBUF ? MUBUF : MTBUF)[generation]);
}

/** The cache policy, and the data and the result, which it decides for an atomic. */
function decodeAccess(
  read: FieldReader,
  fields: Record<"glc" | "slc" | "dlc" | "data", Field>,
  result = fields.data,
): void {
  const { inst } = read;
  read.flag(fields.glc, Modifier.Glc);
  read.flag(fields.slc, Modifier.Slc);
  read.flag(fields.dlc, Modifier.Dlc);
  const stores = traitsOf(inst.mnemonic) & Trait.Stores;
  if (stores) inst.src3 = read.vgpr(fields.data);
  if (!stores || inst.modifiers & Modifier.Glc) inst.dst = read.result(result);
}

function decodeBuffer(read: FieldReader, inst: Instruction, fields: (typeof MUBUF)[number]): void {
  read.flag(fields.offen, Modifier.Offen);
  read.flag(fields.idxen, Modifier.Idxen);
  if (inst.modifiers === 0) read.flag(fields.addr64, Modifier.Addr64);
  else read.refuse(fields.addr64);
  if (inst.modifiers !== 0) inst.src0 = read.vgpr(fields.address);
  decodeAccess(read, fields);
  inst.src1 = 4 * read.get(fields.resource);
  inst.src2 = read.operand(fields.soffset);
  inst.imm = read.get(fields.offset);
  inst.format = read.get(fields.format);
  read.refuse(fields.lds, fields.tfe);
}

function decodeFlat(read: FieldReader, inst: Instruction, isScratch: boolean): void {
  const { generation } = read.chip;
  const fields = FLAT[generation];
  const base = read.get(fields.base);
  if (base !== fields.noBase && base !== NO_SCRATCH_REGISTERS) inst.src1 = read.operand(fields.base);
  const hasScratchAddress = generation === Generation.Gfx11 ? read.get(fields.hasAddress) : base === fields.noBase;
  if (!isScratch || hasScratchAddress) inst.src0 = read.vgpr(fields.address);
  decodeAccess(read, fields, fields.dst);
  inst.imm = read.signed(fields.offset);
  read.refuse(fields.lds);
}

function decodeImage(read: FieldReader, inst: Instruction, following: Words): void {
  const fields = MIMG[read.chip.generation];
  read.flag(fields.unorm, Modifier.Unorm);
  read.flag(fields.da, Modifier.Da);
  read.flag(fields.a16, Modifier.A16);
  read.flag(fields.d16, Modifier.D16);
  decodeAccess(read, fields);
  inst.src0 = read.vgpr(fields.address);
  inst.src1 = 4 * read.get(fields.resource);
  if (sourceSize(inst.mnemonic, 2) > 0) inst.src2 = 4 * read.get(fields.sampler);
  inst.mask = read.get(fields.mask);
  if (inst.src3 === Reg.None) read.flag(fields.tfe, Modifier.Tfe);
  else read.refuse(fields.tfe);
  read.refuse(fields.r128, fields.lwe, fields.opHigh);
  if (fields.dimension === NONE) return;
  inst.format = read.get(fields.dimension);
  inst.imm = dimensionAddressWords(inst);
  const scatteredWords = read.get(fields.nsa);
  if (scatteredWords === 0) return;
  read.hasUnknownBits ||= scatteredWords !== (inst.imm + 2) >> 2;
  inst.addresses = Array.from({ length: inst.imm - 1 }, (_, n) => Reg.V0 + ((following[n >> 2] >>> (8 * n)) & 255));
}

function decodeExport(read: FieldReader, inst: Instruction): void {
  const fields = EXP[read.chip.generation];
  read.flag(fields.compr, Modifier.Compr);
  read.flag(fields.done, Modifier.Done);
  read.flag(fields.vm, Modifier.Vm);
  read.refuse(fields.row);
  inst.mask = read.get(fields.mask);
  inst.imm = read.get(fields.target);
  read.hasUnknownBits ||= !hasExportTarget(read.chip.generation, inst.imm);
  [inst.src0, inst.src1, inst.src2, inst.src3] = fields.sources.map((field, index) =>
    exportedChannels(inst, index) ? read.vgpr(field) : Reg.None,
  );
}
