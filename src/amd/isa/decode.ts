import { exportedChannels, sizeOf, type Words } from "./encode.ts";
import {
  DS,
  EXP,
  type Field,
  Format,
  MIMG,
  MTBUF,
  MUBUF,
  readField,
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
import { ABS_SHIFT, type Instruction, Modifier, OMOD_SHIFT } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { Reg } from "./registers.ts";
import { OperandType, Trait } from "./row.ts";
import {
  formatOf,
  MNEMONIC_COUNT,
  opcodeOf,
  resultType,
  sourceCount,
  sourceSize,
  sourceType,
  traitsOf,
} from "./table.ts";

export const UNDECODABLE = -1;

/** Each format with the length of its prefix, the longest first, since shorter prefixes contain them. */
const PREFIXES: [Format, number, { prefix: number; op?: Field }][] = [
  [Format.SOP1, 9, SOP1],
  [Format.SOPC, 9, SOPC],
  [Format.SOPP, 9, SOPP],
  [Format.VOP1, 7, VOP1],
  [Format.VOPC, 7, VOPC],
  [Format.VOP3, 6, VOP3],
  [Format.VINTRP, 6, VINTRP],
  [Format.DS, 6, DS],
  [Format.MUBUF, 6, MUBUF],
  [Format.MTBUF, 6, MTBUF],
  [Format.MIMG, 6, MIMG],
  [Format.EXP, 6, EXP],
  [Format.SMRD, 5, SMRD],
  [Format.SOPK, 4, SOPK],
  [Format.SOP2, 2, SOP2],
  [Format.VOP2, 1, VOP2],
];

let mnemonics: Map<number, Mnemonic> | undefined;

function indexMnemonics(): Map<number, Mnemonic> {
  const index = new Map<number, Mnemonic>();
  const longOffsets = new Map([
    [Format.VOPC, 0],
    [Format.VOP2, VOP2_AS_VOP3],
    [Format.VOP1, VOP1_AS_VOP3],
  ]);
  for (let mnemonic = 0; mnemonic < MNEMONIC_COUNT; mnemonic++) {
    index.set((formatOf(mnemonic) << 9) | opcodeOf(mnemonic), mnemonic);
    const offset = longOffsets.get(formatOf(mnemonic));
    if (offset === undefined || traitsOf(mnemonic) & Trait.ShortOnly) continue;
    index.set((Format.VOP3 << 9) | (opcodeOf(mnemonic) + offset), mnemonic);
  }
  return index;
}

/**
 * Fills `inst` from word `at`, and returns the index of the word after it. Implied VCC operands are spelled out, and
 * unused fields are ignored. Gives `UNDECODABLE` for words that are cut off or that an `Instruction` cannot hold.
 */
export function decode(words: Words, at: number, inst: Instruction): number {
  mnemonics ??= indexMnemonics();
  const first = words[at];
  const match = PREFIXES.find(([, length, { prefix }]) => (first ^ prefix) >>> (32 - length) === 0);
  if (at >= words.length || !match) return UNDECODABLE;
  const [format, , { op }] = match;
  const mnemonic = mnemonics.get((format << 9) | (op === undefined ? 0 : readField(op, first)));
  if (mnemonic === undefined) return UNDECODABLE;
  const second = words[at + 1] | 0;
  const reader = new FieldReader(inst.reset(mnemonic), first, second);
  if (format < Format.VOP1) decodeScalar(reader, inst, format);
  else if (format < Format.VOP3) decodeShortVector(reader, inst, format);
  else if (format === Format.VOP3) decodeVop3(reader, inst);
  else decodeMemory(reader, inst, format);
  if (inst.hasLiteral()) {
    if (format >= Format.VOP3 || format === Format.SMRD) return UNDECODABLE;
    inst.literal = second;
  }
  const end = at + sizeOf(inst);
  return end > words.length || reader.hasUnknownBits ? UNDECODABLE : end;
}

class FieldReader {
  hasUnknownBits = false;

  constructor(
    private readonly inst: Instruction,
    private readonly first: number,
    private readonly second: number,
  ) {}

  get(field: Field): number {
    return readField(field, this.first, this.second);
  }

  vgpr(field: Field): number {
    return Reg.V0 + this.get(field);
  }

  source(field: Field, index: number, base = 0): number {
    return index < sourceCount(this.inst.mnemonic) ? base + this.get(field) : Reg.None;
  }

  result(field: Field): number {
    const { mnemonic } = this.inst;
    if (resultType(mnemonic) === OperandType.None) return Reg.None;
    const isScalar = formatOf(mnemonic) < Format.VOP1 || traitsOf(mnemonic) & Trait.ScalarResult;
    return isScalar ? this.get(field) : this.vgpr(field);
  }

  immediate16(field: Field): number {
    return traitsOf(this.inst.mnemonic) & Trait.UnsignedImmediate ? this.get(field) : (this.get(field) << 16) >> 16;
  }

  flag(field: Field, modifier: Modifier): void {
    if (this.get(field)) this.inst.modifiers |= modifier;
  }

  refuse(...fields: Field[]): void {
    this.hasUnknownBits ||= fields.some((field) => this.get(field) !== 0);
  }

  /** The one field that buffer and image instructions have for the data and the result. */
  data(field: Field): void {
    const { inst } = this;
    const stores = traitsOf(inst.mnemonic) & Trait.Stores;
    if (stores) inst.src3 = this.vgpr(field);
    if (!stores || inst.modifiers & Modifier.Glc) inst.dst = this.result(field);
  }
}

function decodeScalar(read: FieldReader, inst: Instruction, format: Format): void {
  if (format === Format.SOPP) inst.imm = read.immediate16(SOPP.imm);
  else if (format === Format.SOPK) {
    inst.dst = read.result(SOPK.register);
    inst.src0 = inst.mnemonic === Mnemonic.s_setreg_imm32_b32 ? Reg.Literal : read.source(SOPK.register, 0);
    inst.imm = read.immediate16(SOPK.imm);
  } else if (format === Format.SMRD) {
    inst.dst = read.result(SMRD.dst);
    if (sourceCount(inst.mnemonic) === 0) return;
    inst.src0 = 2 * read.get(SMRD.base);
    if (read.get(SMRD.isImmediate)) inst.imm = 4 * read.get(SMRD.offset);
    else inst.src1 = read.get(SMRD.offset);
  } else {
    // SOP1 and SOPC keep the operands that they have where SOP2 does.
    inst.dst = read.result(SOP2.dst);
    inst.src0 = read.source(SOP2.src0, 0);
    inst.src1 = read.source(SOP2.src1, 1);
  }
}

function decodeShortVector(read: FieldReader, inst: Instruction, format: Format): void {
  const { mnemonic } = inst;
  inst.dst = format === Format.VOPC ? Reg.Vcc : read.result(VOP2.dst);
  inst.src0 = read.source(VOP2.src0, 0);
  inst.src1 = read.source(VOP2.src1, 1, traitsOf(mnemonic) & Trait.OneLane ? 0 : Reg.V0);
  if (traitsOf(mnemonic) & Trait.Carries) inst.sdst = Reg.Vcc;
  if (sourceType(mnemonic, 2) === OperandType.LaneMask) inst.src2 = Reg.Vcc;
  if (mnemonic === Mnemonic.v_madak_f32) inst.src2 = Reg.Literal;
  if (mnemonic === Mnemonic.v_madmk_f32) {
    inst.src2 = inst.src1;
    inst.src1 = Reg.Literal;
  }
}

function decodeVop3(read: FieldReader, inst: Instruction): void {
  inst.dst = read.result(VOP3.dst);
  inst.src0 = read.source(VOP3.src0, 0);
  inst.src1 = read.source(VOP3.src1, 1);
  inst.src2 = read.source(VOP3.src2, 2);
  inst.modifiers = read.get(VOP3.neg) | (read.get(VOP3.omod) << OMOD_SHIFT);
  if (formatOf(inst.mnemonic) !== Format.VOP3) inst.modifiers |= Modifier.E64;
  if (traitsOf(inst.mnemonic) & Trait.Carries) inst.sdst = read.get(VOP3.sdst);
  else {
    inst.modifiers |= read.get(VOP3.abs) << ABS_SHIFT;
    read.flag(VOP3.clamp, Modifier.Clamp);
  }
}

function decodeMemory(read: FieldReader, inst: Instruction, format: Format): void {
  if (format === Format.VINTRP) {
    inst.dst = read.vgpr(VINTRP.dst);
    inst.src0 = read.source(VINTRP.src0, 0, Reg.V0);
    inst.imm = read.get(VINTRP.attribute);
    if (inst.src0 === Reg.None) inst.format = read.get(VINTRP.src0);
  } else if (format === Format.DS) {
    inst.dst = read.result(DS.dst);
    inst.src0 = read.vgpr(DS.address);
    inst.src1 = read.source(DS.data0, 1, Reg.V0);
    inst.src2 = read.source(DS.data1, 2, Reg.V0);
    inst.imm = read.get(DS.offset);
    read.refuse(DS.gds);
  } else if (format === Format.MIMG) decodeImage(read, inst);
  else if (format === Format.EXP) decodeExport(read, inst);
  else if (sourceCount(inst.mnemonic) > 0) decodeBuffer(read, inst, format);
}

function decodeBuffer(read: FieldReader, inst: Instruction, format: Format): void {
  read.flag(MUBUF.offen, Modifier.Offen);
  read.flag(MUBUF.idxen, Modifier.Idxen);
  if (inst.modifiers === 0) read.flag(MUBUF.addr64, Modifier.Addr64);
  else read.refuse(MUBUF.addr64);
  if (inst.modifiers !== 0) inst.src0 = read.vgpr(MUBUF.address);
  read.flag(MUBUF.glc, Modifier.Glc);
  read.flag(MUBUF.slc, Modifier.Slc);
  read.data(MUBUF.data);
  inst.src1 = 4 * read.get(MUBUF.resource);
  inst.src2 = read.get(MUBUF.soffset);
  inst.imm = read.get(MUBUF.offset);
  if (format === Format.MTBUF) inst.format = read.get(MTBUF.format);
  else read.refuse(MUBUF.lds);
  read.refuse(MUBUF.tfe);
}

function decodeImage(read: FieldReader, inst: Instruction): void {
  read.flag(MIMG.unorm, Modifier.Unorm);
  read.flag(MIMG.glc, Modifier.Glc);
  read.flag(MIMG.slc, Modifier.Slc);
  read.flag(MIMG.da, Modifier.Da);
  read.data(MIMG.data);
  inst.src0 = read.vgpr(MIMG.address);
  inst.src1 = 4 * read.get(MIMG.resource);
  if (sourceSize(inst.mnemonic, 2) > 0) inst.src2 = 4 * read.get(MIMG.sampler);
  inst.mask = read.get(MIMG.mask);
  if (inst.src3 === Reg.None) read.flag(MIMG.tfe, Modifier.Tfe);
  else read.refuse(MIMG.tfe);
  read.refuse(MIMG.r128, MIMG.lwe);
}

function decodeExport(read: FieldReader, inst: Instruction): void {
  read.flag(EXP.compr, Modifier.Compr);
  read.flag(EXP.done, Modifier.Done);
  read.flag(EXP.vm, Modifier.Vm);
  inst.mask = read.get(EXP.mask);
  inst.imm = read.get(EXP.target);
  if (exportedChannels(inst, 0)) inst.src0 = read.vgpr(EXP.src0);
  if (exportedChannels(inst, 1)) inst.src1 = read.vgpr(EXP.src1);
  if (exportedChannels(inst, 2)) inst.src2 = read.vgpr(EXP.src2);
  if (exportedChannels(inst, 3)) inst.src3 = read.vgpr(EXP.src3);
}
