import { type Chip, Feature, Generation } from "./chip.ts";
import { decodeMemory } from "./decode-memory.ts";
import { decodeExtension, decodeLongVector, decodeShortVector } from "./decode-vector.ts";
import { baseSize, sizeOf, type Words } from "./encode.ts";
import { FieldReader } from "./field-reader.ts";
import {
  DS,
  EXP,
  type Field,
  FLAT,
  Format,
  LDSDIR,
  longOpcodeOffset,
  MIMG,
  MTBUF,
  MUBUF,
  NONE,
  readField,
  Segment,
  SMRD,
  SOP1,
  SOP2,
  SOPC,
  SOPK,
  SOPP,
  VINTERP,
  VINTRP,
  VOP1,
  VOP2,
  VOP3,
  VOP3P,
  VOPC,
} from "./formats.ts";
import { type Instruction, Modifier } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { isInlineConstant, Reg } from "./registers.ts";
import { Trait } from "./row.ts";
import { formatOn, hasInstruction, MNEMONIC_COUNT, opcodeOn, sourceCount, traitsOf } from "./table.ts";

export const UNDECODABLE = -1;

interface Pattern {
  format: Format;
  prefix: number;
  /** The bits of the first word that must be those of the prefix. */
  fixed: number;
  op: Field;
}

interface Index {
  patterns: Pattern[];
  /** By format * 1024 + opcode. */
  mnemonics: Map<number, Mnemonic>;
}

const indexes: Index[] = [];

/** The longest prefixes come first, since shorter ones contain them. */
function patternsOf({ generation }: Chip): Pattern[] {
  const pattern = (format: Format, length: number, { prefix, op = NONE }: { prefix: number; op?: Field }): Pattern => ({
    format,
    prefix,
    fixed: -1 << (32 - length),
    op,
  });
  const { prefix, op, segment } = FLAT[generation];
  const flat = (format: Format, value: Segment): Pattern => ({
    format,
    prefix: prefix | (value << segment),
    fixed: (-1 << 26) | (3 << segment),
    op,
  });
  return [
    pattern(Format.SOP1, 9, SOP1),
    pattern(Format.SOPC, 9, SOPC),
    pattern(Format.SOPP, 9, SOPP),
    pattern(Format.VOP3P, 9, { prefix: VOP3P.prefixes[generation], op: VOP3P.op }),
    pattern(Format.VINTERP, 8, VINTERP),
    pattern(Format.LDSDIR, 8, LDSDIR),
    pattern(Format.VOP1, 7, VOP1),
    pattern(Format.VOPC, 7, VOPC),
    pattern(Format.VOP3, 6, VOP3[generation]),
    pattern(Format.VINTRP, 6, { prefix: VINTRP.prefixes[generation], op: VINTRP.op }),
    pattern(Format.DS, 6, DS[generation]),
    pattern(Format.MUBUF, 6, MUBUF[generation]),
    pattern(Format.MTBUF, 6, MTBUF[generation]),
    flat(Format.GLOBAL, Segment.Global),
    flat(Format.SCRATCH, Segment.Scratch),
    pattern(Format.MIMG, 6, MIMG[generation]),
    pattern(Format.EXP, 6, EXP[generation]),
    pattern(Format.SMRD, generation === Generation.Gfx6 ? 5 : 6, SMRD[generation]),
    pattern(Format.SOPK, 4, SOPK),
    pattern(Format.SOP2, 2, SOP2),
    pattern(Format.VOP2, 1, VOP2),
  ];
}

function buildIndex(chip: Chip): Index {
  const mnemonics = new Map<number, Mnemonic>();
  const formats = new Set<Format>();
  for (let mnemonic = 0; mnemonic < MNEMONIC_COUNT; mnemonic++) {
    if (!hasInstruction(chip, mnemonic)) continue;
    const format = formatOn(chip, mnemonic);
    const op = opcodeOn(chip, mnemonic);
    formats.add(format);
    mnemonics.set(1024 * format + op, mnemonic);
    if (format < Format.VOP1 || format >= Format.VOP3 || traitsOf(mnemonic) & Trait.ShortOnly) continue;
    mnemonics.set(1024 * Format.VOP3 + op + longOpcodeOffset(chip, format), mnemonic);
  }
  return { patterns: patternsOf(chip).filter(({ format }) => formats.has(format)), mnemonics };
}

/**
 * Fills `inst` from word `at`, and returns the index of the word after it. Implied VCC operands are spelled out, and
 * unused fields are ignored. Gives `UNDECODABLE` for words that are cut off or that an `Instruction` cannot hold.
 */
export function decode(chip: Chip, words: Words, at: number, inst: Instruction): number {
  indexes[chip.generation] ??= buildIndex(chip);
  const { patterns, mnemonics } = indexes[chip.generation];
  const first = words[at];
  const match = patterns.find(({ prefix, fixed }) => ((first ^ prefix) & fixed) === 0);
  if (at >= words.length || !match) return UNDECODABLE;
  const { format } = match;
  const mnemonic = mnemonics.get(1024 * format + readField(match.op, first));
  if (mnemonic === undefined) return UNDECODABLE;
  const read = new FieldReader(chip, inst.reset(mnemonic), first, words[at + 1] | 0);
  if (format < Format.VOP1) decodeScalar(read, inst, format);
  else if (format < Format.VOP3) decodeShortVector(read, inst, format);
  else if (format < Format.VINTRP) decodeLongVector(read, inst, format);
  else decodeMemory(read, format, words.subarray(at + 2));
  const extra = words[at + baseSize(chip, inst, format)] | 0;
  if (format >= Format.VOP1 && format < Format.VINTERP && !decodeExtension(chip, inst, format, extra))
    return UNDECODABLE;
  if (inst.hasLiteral()) {
    const isLong = format === Format.VOP3 || format === Format.VOP3P;
    const takesLiteral = isLong ? chip.features & Feature.Vop3Literal : format < Format.VOP3 && format !== Format.SMRD;
    if (!takesLiteral || inst.modifiers & Modifier.AnyExtension) return UNDECODABLE;
    inst.literal = extra;
  }
  const end = at + sizeOf(chip, inst);
  const hasKnownOperands = [inst.dst, inst.sdst, inst.src0, inst.src1, inst.src2].every((code) =>
    isOperandCode(chip, code),
  );
  return end > words.length || read.hasUnknownBits || !hasKnownOperands ? UNDECODABLE : end;
}

function isOperandCode(chip: Chip, code: number): boolean {
  if (code === Reg.Null) return (chip.features & Feature.NullRegister) !== 0;
  if (code === Reg.InverseTwoPi) return chip.generation !== Generation.Gfx6;
  if (code === Reg.Vccz || code === Reg.Execz) return chip.generation !== Generation.Gfx11;
  if (code < Math.max(chip.sgprs, Reg.FlatScratch + 2) || code >= Reg.Literal || isInlineConstant(code)) return true;
  return [Reg.Vcc, Reg.VccHigh, Reg.M0, Reg.Exec, Reg.ExecHigh, Reg.Scc].includes(code);
}

function decodeScalar(read: FieldReader, inst: Instruction, format: Format): void {
  if (format === Format.SMRD) decodeScalarLoad(read, inst);
  else if (format <= Format.SOPC) {
    inst.dst = read.result(SOP2.dst);
    inst.src0 = read.source(SOP2.src0, 0);
    inst.src1 = read.source(SOP2.src1, 1);
  } else {
    inst.dst = read.result(SOPK.register);
    inst.src0 = inst.mnemonic === Mnemonic.s_setreg_imm32_b32 ? Reg.Literal : read.source(SOPK.register, 0);
    inst.imm = traitsOf(inst.mnemonic) & Trait.UnsignedImmediate ? read.get(SOPK.imm) : read.signed(SOPK.imm);
  }
}

function decodeScalarLoad(read: FieldReader, inst: Instruction): void {
  const { generation } = read.chip;
  const fields = SMRD[generation];
  inst.dst = read.result(fields.dst);
  if (sourceCount(inst.mnemonic) === 0) return;
  inst.src0 = 2 * read.get(fields.base);
  read.flag(fields.glc, Modifier.Glc);
  read.flag(fields.dlc, Modifier.Dlc);
  const hasBoth = fields.isImmediate === NONE;
  if (hasBoth || read.get(fields.isImmediate)) {
    inst.imm = generation === Generation.Gfx6 ? 4 * read.get(fields.offset) : read.signed(fields.offset);
  } else inst.src1 = read.get(fields.offset) & 255;
  if (hasBoth || read.get(fields.hasRegister)) inst.src1 = read.operand(fields.register);
  if (hasBoth && inst.src1 === Reg.Null) inst.src1 = Reg.None;
}
